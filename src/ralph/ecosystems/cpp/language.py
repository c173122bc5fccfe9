"""C and C++."""

import re
from collections.abc import Iterator

from ralph.ecosystems.language import Language
from ralph.ecosystems.syntax import trees
from ralph.ecosystems.syntax.build_files import (
    BuildFile,
    line_entries,
)
from ralph.ecosystems.syntax.mutation import Mutations, pairs
from ralph.ecosystems.syntax.trees import Grammar, ParseError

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
    grammar = Grammar("tree_sitter_cpp", ("cpp/c.scm", "cpp/cpp.scm"), mask=_mask_macros)
    mutations = Mutations(
        never="({}) && 0", swaps=pairs("min max, fmin fmax, toupper tolower, floor ceil, any_of all_of")
    )
    synonyms = {**dict.fromkeys(("this ->", ":: testing ::", "testing ::"), ""), "NULL": "nullptr"}
    test_modules = (
        r"(?:[^/]*(?:Tests?|[._-](?:unit)?tests?|_spec)|tests?(?:_[^/]*)?|tests?/(?:.*/)?[^/]*)\.(?:c|cc|cpp|cxx)"
    )
    build_files = _BUILD_FILES

    def grammar_of(self, path: str) -> Grammar:
        return Grammar("tree_sitter_c", ("cpp/c.scm",), mask=_mask_macros) if path.endswith(".c") else self.grammar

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


LANGUAGES = (Cpp(),)
