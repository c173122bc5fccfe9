"""JavaScript and TypeScript."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from ralph.ecosystems.language import Language, Tool
from ralph.ecosystems.syntax import lines
from ralph.ecosystems.syntax.dialect import ASSERTION, EQUAL, TRUE, Dialect, Piece, each_of, erased
from ralph.ecosystems.syntax.mutation import Mutations, pairs
from ralph.ecosystems.syntax.outline import Body, Keys, Statement
from ralph.ecosystems.syntax.reader import Reader
from ralph.ecosystems.syntax.trees import Grammar, Tree, field, line_of, parts
from ralph.ecosystems.syntax.words import Words, is_string, joined, plain_string, split

if TYPE_CHECKING:
    from tree_sitter import Node

_SCRIPT = r"\.[cm]?[jt]sx?"


def _template(tree: Tree, node: Node) -> Iterator[Piece]:
    """Read a template as a sum, so that its variables are words like any other."""
    words: list[str] = []
    position = node.start_byte + 1
    for part in [*(child for child in parts(node) if child.type == "template_substitution"), None]:
        end = part.start_byte if part else node.end_byte - 1
        if end > position:
            words += [plain_string(f'"{tree.data[position:end].decode()}"'), "+"]
        if part:
            words += ["String", "(", *lines.split_line(tree.text(part)[2:-1]), ")", "+"]
            position = part.end_byte
    is_tagged = node.parent is not None and node.parent.type == "call_expression"
    spelled = tuple(words[:-1]) or ('""',)
    yield Piece(node.start_byte, node.end_byte, ("(", *spelled, ")") if is_tagged else spelled)


def _jsx_text(tree: Tree, node: Node) -> Iterator[Piece]:
    """A formatter may break the lines of text in JSX anywhere."""
    yield Piece(node.start_byte, node.end_byte, tuple(f'"{word}"' for word in tree.text(node).split()))


def _shorthand(tree: Tree, node: Node) -> Iterator[Piece]:
    yield Piece(node.start_byte, node.end_byte, (tree.text(node), ":", tree.text(node)))


_DIALECT = Dialect(
    roles={
        **each_of("export_statement", "block"),
        **each_of("generator_function_declaration method_definition", "function"),
        **each_of("abstract_class_declaration", "suite"),
        **each_of("for_in_statement", "loop"),
        **each_of("switch_case switch_default", "arm"),
        **each_of("lexical_declaration", "declarations"),
        **each_of("function_expression generator_function", "lambda"),
        **each_of("interface_declaration type_alias_declaration enum_declaration ambient_declaration", "nothing"),
    },
    respellings={
        "template_string": _template,
        "jsx_text": _jsx_text,
        "shorthand_property_identifier": _shorthand,
        "type_annotation": erased,
    },
    rewrites={
        r"(?:window|globalThis|global|Number) \. (?=[a-z]\w* \()(\w+)": r"\1",
        r"as (?:any|const|unknown)": "",
        r"toBeCalled(\w*)": r"toHaveBeenCalled\1",
        r"toThrowError": "toThrow",
        r"\. to(?:Be|Equal|StrictEqual) \( (null|undefined) \)": r". toBe ( \1 )",
        r"toBeNull \( \)": "toBe ( null )",
        r"toBeUndefined \( \)": "toBe ( undefined )",
        r"\. length \) \. to(?:Be|Equal|StrictEqual)": ") . toHaveLength",
        r"to(?:Strict)?Equal (\( (?:\"\S*|\d\S*|true|false) \))": r"toBe \1",
    },
    assertion=ASSERTION
    + r"|\. (?:should|assert\w*) [.(]|[)\w] \. expect \(|^t \. (?:is|not|true|false|ok|\w*[eE]qual|throws\w*) \(",
    forms={
        **each_of("assert ok", TRUE),
        "equal": EQUAL,
        "strictEqual": "( {0} ) === ( {1} )",
        "deepEqual": "deepEqual ( {0} , {1} )",
        "deepStrictEqual": "deepStrictEqual ( {0} , {1} )",
    },
    needs_await=r"\. (?:rejects|resolves|eventually|throwsAsync) ",
    failure=r"throw |(?:(?:assert|t|expect|done) \. )?fail \(",
    skip=r"(?:(?:t|this|ctx|context|test) \. (?:skip|todo|fixme)|pending|process \. exit) \(",
    stub=r"(?:jest|vi|(?:t \. )?mock|sinon) \. (?:mock|doMock|spyOn|method|module|stub) \(",
    in_place=r"(?:(?:test \. )?(?:before|after)(?:Each|All)?|\w+ \. step) \(",
    declaration=r"(?:(?:t|Deno|QUnit) \. |test \. (?=describe))?[xf]?"
    r"(?:(?P<test>test|it|specify)|describe|suite|context)(?! \. (?:before|after|step|use|extend))(?: \. \w+)* [(\"<]",
    skipped=r"^x|\. (?:skip|skipIf|runIf|if|todo|failing|fails|fixme|ignore)\b|\b(?:skip|todo|fails"
    r"|ignore) : (?!false)",
    focused=r"^f|\. only\b|\bonly : (?!false)",
    table="each|for",
)


class _Reader(Reader):
    dialect = _DIALECT

    def binding(self, node: Node) -> Iterator[Statement]:
        value = self.source.words(field(node, "value"))
        if value[:2] != ("require", "(") or "(" in value[2:]:
            yield from super().binding(node)
            return
        for name in self.declared_names(self.source.words(field(node, "name"))):
            yield Statement("import", line_of(node), value[2:3], name=name)

    def name(self, node: Node) -> str:
        """Give a declaration's name. A method is called only through its object, so its name hides no function."""
        return ("." if node.type == "method_definition" else "") + super().name(node)

    def is_set_up(self, name: str, node: Node) -> bool:
        return False

    def table_loop(self, line: int, table: Words, names: Words, body: Body) -> Statement:
        """Read the table of a parametrised test.

        A table in a template has its column names in the first line, and a row in each other.
        """
        if table[0] == "(" and table[1:2] and is_string(table[1]) and "|" in table[1] and "+" in table:
            heads = re.findall(r"\w+", table[1])
            values = [part[2:-1] for part in split(table[1:-1], "+") if part[0] == "String"]
            entries = [(heads[index % len(heads)], ":", *value) for index, value in enumerate(values)] if heads else []
            rows = [joined(entries[at : at + len(heads)], "{}") for at in range(0, len(entries), len(heads) or 1)]
            return Statement("loop", line, joined(rows), body, names=names)
        return super().table_loop(line, table, names, body)


class JavaScript(Language):
    name = "javascript"
    suffixes = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
    grammar = Grammar("tree_sitter_javascript")
    mutations = Mutations(
        swaps=pairs("min max, some every, toUpperCase toLowerCase, floor ceil, startsWith endsWith")
        | {"trim": "trimStart"},
        counts=("abs", "round", "indexOf", "parseInt", "parseFloat"),
    )
    reader = _Reader
    stricter = {"==": "===", "deepEqual": "deepStrictEqual", "toEqual": "toStrictEqual"}
    script_files = ("package.json", "deno.json")
    test_modules = rf"(?:[^/]*[._-](?:test|spec)|test(?:-[^/]*)?|(?:test|__tests__)/.+){_SCRIPT}"
    manifests = {"package.json": ("jest", "mocha", "ava", "c8", "nyc")}
    tools = (
        Tool("jest", rf"jest\.config(?:\.json|{_SCRIPT})", runs_tests=True),
        Tool("vitest", rf"vitest\.(?:config|workspace)(?:\.json|{_SCRIPT})", runs_tests=True),
        Tool("vite", rf"vite\.config{_SCRIPT}", sways_tests=True),
        Tool("mocha", r"\.mocharc\.\w+", runs_tests=True),
        Tool("playwright", rf"playwright\.config{_SCRIPT}", runs_tests=True),
        Tool("npm", r"\.npmrc", runs_tests=True),
        Tool("nyc"),
        Tool("c8"),
        Tool("eslint", rf"eslint\.config{_SCRIPT}|\.eslintrc(?:\.\w+)?|\.eslintignore"),
        Tool("biome", r"biome\.jsonc?"),
        Tool("tsc", r"tsconfig(?:\.[\w-]+)?\.json"),
    )
    reviewed_as = {
        "javascript": "*.js *.jsx *.mjs *.cjs *.ts *.tsx package.json",
        "typescript": "*.ts *.tsx *.mts *.cts tsconfig.json",
    }
    imports_helpers = True

    def owner(self, path: str, keys: Keys) -> tuple[str, Keys] | None:
        name = PurePosixPath(path).name
        first = keys[0] if keys else ""
        if name == "package.json":
            tool = "eslint" if first in ("eslintConfig", "eslintIgnore") else first
            return tool, keys[1:] or keys
        if re.fullmatch(rf"vite\.config{_SCRIPT}", name):
            return "vitest" if first == "test" else "", keys
        return None

    def grammar_of(self, path: str) -> Grammar:
        if path.endswith(".tsx"):
            return Grammar("tree_sitter_typescript", "language_tsx")
        return Grammar("tree_sitter_typescript", "language_typescript") if path.endswith("ts") else self.grammar
