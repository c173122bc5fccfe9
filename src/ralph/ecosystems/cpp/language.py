"""C and C++."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from ralph.ecosystems.language import Language
from ralph.ecosystems.syntax import trees
from ralph.ecosystems.syntax.build_files import BuildFile, line_entries
from ralph.ecosystems.syntax.dialect import ASSERTION, EQUAL, FALSE, TRUE, UNEQUAL, Dialect, each_of
from ralph.ecosystems.syntax.mutation import Mutations, pairs
from ralph.ecosystems.syntax.outline import Statement, compiled_if
from ralph.ecosystems.syntax.reader import Reader
from ralph.ecosystems.syntax.trees import Grammar, ParseError, field, line_of, parts
from ralph.ecosystems.syntax.words import Words, cells, without_text

if TYPE_CHECKING:
    from tree_sitter import Node

_STRING = rb'"(?:\\.|[^"\\\n])*+"'
_ARGUMENTS = rb"\((?:%b|[^(){};\"]|\((?:%b|[^(){};\"])*+\))*+\)" % (_STRING, _STRING)
_MACRO = rb"(?!TEST_METHOD)[A-Z][A-Z_\d]{2,}|Test|\w+(?i:for_?each)\w*"
_MACRO_WITH_BLOCK = re.compile(rb"(?m)(?:^|(?<=[{}]))[ \t]*+((?:%b)[ \t]*%b)(?=\s*\{)" % (_MACRO, _ARGUMENTS))
_LONE_MACRO = re.compile(rb"(?m)^(?:\} *)?([A-Z]+(?:_[A-Z\d]+)+)[ \t]*\r?$")
_PREPROCESSED = re.compile(
    r"(?m)\b[A-Z][A-Z\d]*_\w*|\b[A-Z]{3,}|\b_\w|[@^]|^\s*#|\btemplate\b|\boperator\b|\b(?:asm|va_arg|typeof)\b"
)


def _mask_macros(data: bytes) -> bytes:
    """Show the parser `if(0) {` for `TEST(a, b) {`, and nothing for a macro that stands alone on its line."""
    masked = bytearray(data)
    for pattern, shown in (_MACRO_WITH_BLOCK, b"if(0)"), (_LONE_MACRO, b""):
        for match in pattern.finditer(data):
            blank = re.sub(rb"[^\n]", b" ", match[1])
            masked[match.start(1) : match.end(1)] = shown + blank[len(shown) :]
    return bytes(masked)


_TEST_MACRO = re.compile(r"(?!.*(?:SUITE|CLASS|GROUP|SETUP|TEAR))(?:\w*TEST\w*|SCENARIO\w*)")
_DIALECT = Dialect(
    roles={
        **each_of("translation_unit field_declaration_list template_declaration linkage_specification", "block"),
        **each_of("class_specifier struct_specifier", "suite"),
        **each_of("for_range_loop", "loop"),
        **each_of("declaration", "declarations"),
        **each_of("init_declarator function_declarator", "binding"),
        **each_of("preproc_include using_declaration type_definition template_parameter_list", "nothing"),
    },
    rewrites={
        r"this ->|(?::: )?testing ::": "",
        r"NULL": "nullptr",
        r"(\"\S*)\" \"(\S*\")": r"\1\2",
        r"^(?:EXPECT|ASSERT)_(\w+ \(…\))(?: < < .*)?$": r"ASSERT_\1",
        r"^(?:REQUIRE|CHECK)(\w*)": r"CHECK\1",
    },
    assertion=ASSERTION
    + r"|^\w*(?:ASSERT|EXPECT|CHECK|REQUIRE|VERIFY|COMPARE|_EQUAL)\w* \(|^(?:RUN_\w+|BOOST_TEST\w*) \("
    r"|^(?:INSTANTIATE_\w+|(?:cr|ck|mu|g|munit)_(?:expect|check)\w*|ok|is) \(",
    forms={
        **each_of("ASSERT_EQ CHECK_EQ BOOST_CHECK_EQUAL", EQUAL),
        "ASSERT_NE": UNEQUAL,
        **each_of("ASSERT_TRUE CHECK assert TEST_ASSERT TEST_ASSERT_TRUE", TRUE),
        **each_of("ASSERT_FALSE CHECK_FALSE TEST_ASSERT_FALSE", FALSE),
    },
    failure=r"throw |(?:\w*FAIL\w*|fail(?:_msg)?|abort|ck_abort\w*) \(|exit \( (?!0 |77 |EXIT_SUCCESS)",
    skip=r"(?:\w*SKIP|TEST_(?:IGNORE|PASS)\w*|skip|cr_skip\w*|g_test_skip|_?exit) \(",
    focus=r"(?:GTEST_FLAG \( filter \) =|GTEST_FLAG_SET \( filter|FLAGS_gtest_filter =)",
)


class _Reader(Reader):
    dialect = _DIALECT

    def statements(self, node: Node) -> Iterable[Statement]:
        if node.type in ("preproc_if", "preproc_ifdef", "preproc_elif", "preproc_else"):
            return self._preprocessed(node)
        if node.type in ("preproc_def", "preproc_function_def"):
            return self._definition(node)
        if node.type == "if_statement" and self.source.first_word(node) != "if":
            return self._macro_with_block(node)
        if node.type in ("expression_statement", "declaration", "return_statement"):
            return [*self._registrations(node), *self._simple(node)]
        return super().statements(node)

    def _simple(self, node: Node) -> Iterable[Statement]:
        words = self.source.words(node)
        if self.dialect.matches(self.dialect.focus, without_text(words)):
            return [self.at("focus", node, words)]
        if words[:1] and words[0].startswith("INSTANTIATE_"):
            return self._instantiation(node, words)
        if words[:1] == ("return",) and words[1:] in (("1",), ("-", "1"), ("EXIT_FAILURE",)):
            return [self.at("fail", node)]
        return super().statements(node)

    def _instantiation(self, node: Node, words: Words) -> list[Statement]:
        """Each value of `INSTANTIATE_TEST_SUITE_P(Title, Suite, Values(…))` is a run of the suite's tests."""
        arguments = cells(words, 1)
        if len(arguments) < 3:
            return [self.at("assert", node, words)]
        values = arguments[2][2:-1] if arguments[2][0] == "ValuesIn" else arguments[2]
        claim = Statement("assert", line_of(node), ("runs", *arguments[1], "with", "row"))
        skips = [self.at("skip", node, ("DISABLED",))] if arguments[0][0].startswith("DISABLED_") else []
        return [
            Statement(
                "suite", line_of(node), body=(*skips, Statement("loop", claim.line, values, (claim,), names=("row",)))
            )
        ]

    def _registrations(self, node: Node) -> list[Statement]:
        """A plain test function runs only while something calls it or puts it on a list."""
        words = self.source.words(node)
        is_prototype = node.type == "declaration" and "=" not in words
        named = [] if is_prototype else [word for word in words if word in self._test_functions]
        return [self.at("assert", node, ("runs", name)) for name in named]

    @functools.cached_property
    def _test_functions(self) -> set[str]:
        pattern = rb"(?m)^(?:static\s+)?(?:void|int|bool|char ?\*)\s*(\w+)\s*\(\s*(?:void(?: ?\*\* ?\w+)?)?\s*\)\s*\{"
        data = self.source.tree.data
        registered = set(re.findall(rb"(?i)\w*test\w*\((?:[^()]*, *)?(\w+)\)", data))
        names = (
            name for name in re.findall(pattern, data) if re.search(rb"(?i)^test|tests?$", name) or name in registered
        )
        return {name.decode() for name in (*names, *re.findall(rb"START_TEST ?\((\w+)\)", data))}

    def _preprocessed(self, node: Node) -> list[Statement]:
        condition, otherwise = field(node, "condition", "name"), field(node, "alternative")
        words = (self.source.tree.text(node).split(None, 1)[0], *self.source.words(condition))
        body = self.body(part for part in parts(node) if part not in (condition, otherwise))
        return [compiled_if(line_of(node), words, body), *(self.statements(otherwise) if otherwise else ())]

    def _definition(self, node: Node) -> list[Statement]:
        """A macro is a constant or a stand-in, and `NDEBUG` turns every `assert` off."""
        name, value = super().name(node), self.source.words(field(node, "value"))
        if name == "NDEBUG" or re.fullmatch(r"assert|(?:TEST_)?(?:ASSERT|EXPECT)_(?:EQ|TRUE|EQUAL\w*)|REQUIRE", name):
            return [Statement("skip", line_of(node), (name,))]
        if node.type == "preproc_def":
            return [Statement("bind", line_of(node), value, names=(name,))]
        checks = (
            (Statement("assert", line_of(node), value),) if self.is_assertion(value) or "FAIL" in str(value) else ()
        )
        return [Statement("helper", line_of(node), body=checks, name=name, names=self.parameters(node))]

    def _macro_with_block(self, node: Node) -> Iterator[Statement]:
        """Read `TEST(Suite, name) { … }`, `SECTION("title") { … }` and the like, which were masked as an `if`."""
        block = field(node, "consequence")
        head = self.source.between(node.start_byte, block.start_byte if block else node.end_byte)
        line, body = line_of(node), self.body([block] if block else [])
        arguments = [" ".join(cell) for cell in cells(head, 1)]
        marking = re.search(
            r"\bDISABLED_|\[(?:\.|!(?:hide|mayfail|shouldfail))|\b(?:skip|disabled|may_fail|should_fail) [(=]",
            " ".join(head),
        )
        if marking or head[0].startswith("IGNORE_"):
            body = (Statement("skip", line, (marking[0] if marking else "IGNORE",)), *body)
        titles = [each for each in arguments if not each.startswith(('"[', "*", "."))][:2]
        name = ".".join(title.partition('" *')[0].strip('"').replace("DISABLED_", "") for title in titles)
        if _TEST_MACRO.fullmatch(head[0]) or head[0] == "Test":
            yield Statement("test", line, body=body, name=name)
        elif re.search("SECTION|SUBCASE|GIVEN|WHEN|THEN|SUITE|CLASS|GROUP", head[0]):
            yield Statement("suite", line, body=body, name=name)
        else:
            yield Statement("guard", line, head, body)

    def _declarator(self, node: Node) -> Node | None:
        declarator = field(node, "declarator")
        while declarator and declarator.type != "function_declarator":
            declarator = field(declarator, "declarator") or next(iter(parts(declarator)), None)
        return declarator

    def name(self, node: Node) -> str:
        declarator = self._declarator(node) if node.type == "function_definition" else None
        words = self.source.words(declarator)
        if words[:1] == ("TEST_METHOD",):
            return "".join(words[2:-1])
        return "".join(self.source.words(field(declarator, "declarator"))) if declarator else super().name(node)

    def parameters(self, function: Node) -> Words:
        return super().parameters(self._declarator(function) or field(function, "declarator") or function)

    def is_test_name(self, name: str, node: Node) -> bool:
        return name in self._test_functions or self.source.first_word(node) == "TEST_METHOD"

    def hidden_by(self, node: Node, header: Words) -> str:
        """A runner that is generated, or in another file, cannot call a static function."""
        is_hidden = "static" in header and self._uses[self.name(node)] < 2
        return "static" if is_hidden else ""

    def suite(self, node: Node) -> Iterator[Statement]:
        if node.type == "namespace_definition":  # it is no part of a test's title
            yield from self.inside(node)
        else:
            yield from super().suite(node)


def _cmake_entries(text: str) -> Iterator[str]:
    """Give each command on one line, less those that an `if` or a `return` has turned off."""
    code = re.sub(r'(?s)("(?:\\.|[^"\\])*+")|#\[(=*)\[.*?\]\2\]|#[^\n]*', lambda match: match[1] or "", text)
    conditions: list[bool] = []
    for command in re.finditer(r'(\w+)\s*\(((?:"(?:\\.|[^"\\])*+"|[^()"]|\([^()]*+\))*+)\)', code):
        name, arguments = command[1].lower(), " ".join(command[2].replace('"', "").split())
        if name == "if":
            conditions.append(arguments.upper() not in ("0", "OFF", "FALSE", "NO"))
        elif name in ("function", "macro"):
            conditions.append(True)
        elif name in ("endif", "endfunction", "endmacro") and conditions:
            conditions.pop()
        elif name in ("else", "elseif") and conditions:
            conditions[-1] = True
        elif name == "return" and not conditions:
            return
        elif (name, arguments) == ("include", "CTest") and all(conditions):
            yield "enable_testing()"
        elif all(conditions):
            yield f"{name}({re.sub(r'[$]<TARGET_FILE:(.*?)>', lambda target: target[1], arguments)})"


_FILTERS = r"(?i:gtest_(?:filter|list_tests))[^ )]*|--(?:run_test|test-case(?:-exclude)?|skip)[ =][^ )]*|~\[\w+\]"
_TEST_FILE = r"[\w./-]*?([\w.-]*test[\w.-]*\.c(?:c|pp|xx)?)\b"
_BUILD_FILES = (
    BuildFile(
        r"CMakeLists\.txt|[^/]*\.cmake",
        _cmake_entries,
        excluding=rf"{_FILTERS}|\b(?:(?:DISABLED|WILL_FAIL) (?i:true|on|1|yes)|TEST_(?:FILTER|SPEC) [^ )]+"
        r"|SKIP_RETURN_CODE (?!77)\d+|(?:SKIP|PASS)_REGULAR_EXPRESSION [^ )]+|CTEST_CUSTOM_TESTS_IGNORE.*)"
        r"|^(?:set|option)\(BUILD_TESTING\b.* (?i:off|false|0)\)|^list\((?:REMOVE_ITEM|FILTER) .*(?i:test).*",
        running=r"^add_test\((?:NAME .*?COMMAND|\S+) ([^ )]+)|^(\w+_(?:discover|add)_tests\((?:TARGET )?[^ )]+)"
        r"|^(?!add_test|set_)(\w*(?:add\w*test|test\w*add)\w*\([^ )]+)|^(enable_testing)"
        r"|^option\((\w*TEST\w*) .* ON\)",
        listing=rf"^add_subdirectory\(([^ )$]*(?i:test)[^ )$]*)|(?<=[ (]){_TEST_FILE}",
    ),
    BuildFile(
        r"CMake(?:User)?Presets\.json",
        line_entries,
        excluding=r'"(?:exclude|filter)":.*|"BUILD_TESTING": "?(?i:off|false)',
    ),
    BuildFile(r"meson\.build", line_entries, excluding=rf"{_FILTERS}|should_fail ?: ?true", running=r"^test\([^,]*"),
    BuildFile(r"Makefile\.am", line_entries, excluding=r"^XFAIL_TESTS.*", running=r"^TESTS\b", listing=_TEST_FILE),
)


class Cpp(Language):
    name = "cpp"
    suffixes = (".c", ".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx")
    grammar = Grammar("tree_sitter_cpp", mask=_mask_macros)
    mutations = Mutations(
        never="({}) && 0", swaps=pairs("min max, fmin fmax, toupper tolower, floor ceil, any_of all_of")
    )
    reader = _Reader
    test_modules = (
        r"(?:[^/]*(?:Tests?|[._-](?:unit)?tests?|_spec)|tests?(?:_[^/]*)?|tests?/(?:.*/)?[^/]*)\.(?:c|cc|cpp|cxx)"
    )
    build_files = _BUILD_FILES

    def grammar_of(self, path: str) -> Grammar:
        return self.grammar._replace(module="tree_sitter_c") if path.endswith(".c") else self.grammar

    def syntax_error(self, path: str, text: str) -> ParseError | None:
        """Find an error that no macro can explain: braces that do not pair, or an error with no macro near it."""
        tree = self.parse(path, text)
        if tree is None or not tree.root.has_error:
            return None
        lines = text.split("\n")
        code = self.without(path, text, "comment", "string")
        is_unpaired = code.count("{") != code.count("}") and not re.search(r"(?m)^\s*#\s*(?:el|define.*[{}\\])", code)
        error = next(trees.errors(tree))
        nearby = "\n".join(lines[max(trees.line_of(error) - 3, 0) : trees.last_line_of(error) + 1])
        return trees.describe(tree, error) if is_unpaired or not _PREPROCESSED.search(nearby) else None
