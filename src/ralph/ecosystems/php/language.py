"""PHP."""

from ralph.ecosystems.language import Language
from ralph.ecosystems.syntax.build_files import BuildFile, xml_entries
from ralph.ecosystems.syntax.mutation import Mutations, pairs
from ralph.ecosystems.syntax.trees import Grammar

_BUILD_FILES = (
    BuildFile(
        r"phpunit(?:\.dist)?\.xml(?:\.dist)?",
        xml_entries,
        excluding=r"^(?!.*/(?:source|coverage|filter)/).*/(exclude(?:/\w+)? = .+|phpunit@defaultTestSuite = .+)"
        r"|/testsuite/(directory@(?:prefix = .+|suffix = (?!(?:Test)?\.phpt?$).+))",
        running=r"/phpunit@(failOn\w+ = true)",
        globs=r"/testsuite/(?:directory|file) = (.+)",
        tags=r"/groups/include/group = (.+)",
    ),
)


class Php(Language):
    name = "php"
    suffixes = (".php",)
    grammar = Grammar("tree_sitter_php", ("php/php.scm",), "language_php")
    mutations = Mutations(
        swaps=pairs("min max, strtoupper strtolower, floor ceil, str_starts_with str_ends_with") | {"trim": "ltrim"},
        counts=("count", "strlen", "array_sum", "abs", "round"),
        concatenation=".",
    )
    synonyms = {
        **dict.fromkeys(("$this ->", "self ::", "static ::", "parent ::", "Assert ::", "\\"), ""),
        **dict.fromkeys(("->", "? ->", "::"), "."),
        **{word: word.lower() for word in ("TRUE", "FALSE", "NULL")},
        "assertRegExp": "assertMatchesRegularExpression",
    }
    stricter = {"==": "==="}
    build_files = _BUILD_FILES
    script_files = ("composer.json",)
    test_modules = r"[^/]*(?:Tests?|_test|_spec)\.php"


LANGUAGES = (Php(),)
