"""Java and Kotlin."""

import re

from ralph.ecosystems.language import Language
from ralph.ecosystems.syntax.build_files import (
    IS_ON,
    BuildFile,
    block_entries,
    line_entries,
    option_entries,
    xml_entries,
)
from ralph.ecosystems.syntax.captures import Capture
from ralph.ecosystems.syntax.mutation import Mutations, pairs
from ralph.ecosystems.syntax.spelling import Spell
from ralph.ecosystems.syntax.trees import Grammar, text_of
from ralph.ecosystems.syntax.words import WORD, Words, joined

_RUNNER = r"^(?!.*/profile/)(?=.*\[maven-(?:surefire|failsafe)-plugin\]).*/"
_TEST_TASK = (
    r"^(?!.*(?:(?i:jacoco|kover|resources|logging)|dependencies|Implementation|configurations))(?=[^=]*(?i:test)).*?"
)
_SKIPS = r"skip(?:Tests|ITs|Exec)|maven\.test\.(?:skip(?:\.exec)?|failure\.ignore)|testFailureIgnore"
_BUILD_FILES = (
    BuildFile(
        r"pom\.xml",
        xml_entries,
        excluding=rf"^(?!.*/profile/).*/((?:{_SKIPS}){IS_ON}.*)|^(?!.*/profile/).*/properties/((?:test"
        r"|excludedGroups) = .+)"
        rf"|{_RUNNER}(skip{IS_ON}.*|(?:exclude|excludes|excludesFile|excludedGroups|test) = .+|phase = none)"
        rf"|^.*\[maven-compiler-plugin\].*/(testExclude = .+|skip{IS_ON}.*)|^(?!.*(?:\[|/profile/"
        r"|esource)).*/(exclude = .*Test.*)"
        r"|/(testSourceDirectory = (?!.*src/test/).+)",
        listing=r"/modules/module = (.+)",
        globs=rf"{_RUNNER}include = (.+)",
        tags=rf"{_RUNNER}groups = (.+)",
    ),
    BuildFile(
        r"\.mvn/(?:maven|jvm)\.config",
        option_entries,
        excluding=rf"-D ?(?:{_SKIPS})(?!=false)\S*|-D ?(?:test|groups|excludedGroups|surefire\.(?:in|ex)cludes\w*)=.*"
        r"|-fn|--fail-never",
    ),
    BuildFile(
        r"[^/]*\.gradle(?:\.kts)?",
        block_entries,
        excluding=rf"{_TEST_TASK}\b(exclude(?:Tags|Engines|Categories|Groups|Tests?\w*)?\b(?![ (]+(?:group|module)).*"
        r"|(?:is|set)?[eE]nabled\W+false|onlyIf.*|(?:set)?[iI]gnoreFailures\W+true|dryRun\W+true)"
        r"|(excludedTaskNames.*)",
        running=r"useJUnitPlatform|useTestNG",
        listing=r'(?:^include\W+|^include.*, )":?([\w-]+)"',
        globs=rf'{_TEST_TASK}\binclude[ (]+"([^"]+)',
        tags=rf"{_TEST_TASK}\b(include(?:Tags|Categories|Groups|Tests?\w*)\b.*)",
    ),
    BuildFile(
        r"testng[^/]*\.xml",
        xml_entries,
        excluding=r"/(exclude@name = .+|test@enabled = false)",
        running=r"/((?:class|package)@name = .+)",
        tags=r"/include@name = (.+)",
    ),
    BuildFile(r"junit-platform\.properties", line_entries, excluding=r".*dryRun\.enabled ?= ?true"),
)


def _csv_row(line: str) -> Words:
    values = [cell.strip().strip("'") for cell in re.split("[,|]", line)]
    spelled = [tuple(re.findall(WORD, v)) if re.fullmatch(r"-?[\d.]+|true|false", v) else (f'"{v}"',) for v in values]
    return joined(spelled, "()")


class Java(Language):
    name = "java"
    suffixes: tuple[str, ...] = (".java",)
    grammar = Grammar("tree_sitter_java", ("jvm/java.scm",))
    mutations = Mutations(
        swaps=pairs("min max, anyMatch allMatch, toUpperCase toLowerCase, floor ceil, startsWith endsWith"),
        counts=("size", "length", "count", "sum"),
    )
    synonyms = {
        **dict.fromkeys(("this .", "Assert .", "Assertions .", "Assume .", "Assumptions .", "Mockito ."), ""),
        **dict.fromkeys(("MatcherAssert .", "Truth ."), ""),
        "( expected =": "(",
        ", actual =": ",",
        "Arrays . asList": "asList",
        "List . of": "asList",
    }
    test_modules = r"[^/]*(?:Tests?|TestCase|[a-z]IT|_test|_spec)\.java|test/(?:.*/)?Test[^/]*\.java"
    test_support = r"src/\w+Test/.*\.java"
    build_files = _BUILD_FILES

    def respell(self, capture: Capture, spell: Spell) -> Words:
        """Read a string of `@CsvSource` as a row, and a text block as a table with a row on each line."""
        text = text_of(capture.node)
        lines = (line.strip() for line in text.strip('"').split("\n"))
        rows = [_csv_row(line) for line in lines if not line.startswith("#") and (line or "\n" not in text)]
        return joined(rows) if "\n" in text else joined(rows)[1:-1]


class Kotlin(Java):
    name = "kotlin"
    suffixes = (".kt", ".kts")
    grammar = Grammar("tree_sitter_kotlin", ("jvm/kotlin.scm",))
    mutations = Mutations(
        swaps=pairs("minOf maxOf, min max, any all, uppercase lowercase, floor ceil, startsWith endsWith"),
        counts=("count", "sum"),
    )
    test_modules = r"[^/]*(?:Tests?|[a-z]IT|_test|_spec)\.kt|\w*[tT]est/(?:.*/)?(?:Test[^/]*|[^/]*Spec)\.kt"
    test_support = r"src/\w+Test/.*\.kt"


LANGUAGES = (
    Java(),
    Kotlin(),
)
