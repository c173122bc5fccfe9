"""JavaScript and TypeScript."""

import re
from itertools import cycle
from pathlib import PurePosixPath

from ralph.ecosystems.language import Language, Tool
from ralph.ecosystems.syntax.captures import Capture
from ralph.ecosystems.syntax.mutation import Mutations, pairs
from ralph.ecosystems.syntax.outline import Keys
from ralph.ecosystems.syntax.spelling import Spell
from ralph.ecosystems.syntax.trees import Grammar, parts, text_of
from ralph.ecosystems.syntax.words import Words, joined

_SCRIPT = r"\.[cm]?[jt]sx?"
_TYPED = ("javascript/javascript.scm", "javascript/typescript.scm")


class JavaScript(Language):
    name = "javascript"
    suffixes = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
    grammar = Grammar("tree_sitter_javascript", ("javascript/javascript.scm",))
    mutations = Mutations(
        swaps=pairs("min max, some every, toUpperCase toLowerCase, floor ceil, startsWith endsWith")
        | {"trim": "trimStart"},
        counts=("abs", "round", "indexOf", "parseInt", "parseFloat"),
    )
    synonyms = {
        **dict.fromkeys(("window .", "globalThis .", "global ."), ""),
        "Number . parseInt": "parseInt",
        "Number . parseFloat": "parseFloat",
        "Number . isNaN": "isNaN",
        "String (": "str (",
        "toBeCalled": "toHaveBeenCalled",
        "toBeCalledWith": "toHaveBeenCalledWith",
        "toBeCalledTimes": "toHaveBeenCalledTimes",
        "toThrowError": "toThrow",
    }
    stricter = {"==": "===", "<equal>": "<strictly-equal>"}
    type_nodes = (
        "type_(?:annotation|parameters|arguments)|(?:interface|type_alias|ambient)_declaration|function_signature"
    )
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
            return Grammar("tree_sitter_typescript", _TYPED, "language_tsx")
        return Grammar("tree_sitter_typescript", _TYPED, "language_typescript") if path.endswith("ts") else self.grammar

    def respell(self, capture: Capture, spell: Spell) -> Words:
        """Read a table in a template, which has its column names in the first line and a row in each other."""
        columns = re.findall(r"\w+", text_of(capture.node).partition("${")[0])
        values = [spell(value) for hole in parts(capture.node) for value in parts(hole)]
        entries = [(column, ":", *value) for column, value in zip(cycle(columns), values)]
        width = len(columns) or 1
        return joined([joined(entries[start : start + width], "{}") for start in range(0, len(entries), width)])


LANGUAGES = (JavaScript(),)
