"""Java."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ralph.ecosystems.language import Language
from ralph.ecosystems.syntax.build_files import (
    IS_ON,
    BuildFile,
    block_entries,
    line_entries,
    option_entries,
    xml_entries,
)
from ralph.ecosystems.syntax.dialect import (
    ASSERTION,
    EXPECTED_FIRST,
    FALSE,
    SET_ASIDE,
    TRUE,
    UNEXPECTED_FIRST,
    Dialect,
    each_of,
)
from ralph.ecosystems.syntax.mutation import Mutations, pairs
from ralph.ecosystems.syntax.reader import Reader
from ralph.ecosystems.syntax.trees import Grammar
from ralph.ecosystems.syntax.words import Words

if TYPE_CHECKING:
    from tree_sitter import Node

# Kotlin has the same frameworks and build tools.
JUNIT = Dialect(
    roles={
        **each_of("constructor_body static_initializer enum_body_declarations", "block"),
        **each_of("enhanced_for_statement", "loop"),
        **each_of("try_with_resources_statement", "attempt"),
        **each_of("switch_block_statement_group switch_rule", "arm"),
        **each_of("local_variable_declaration resource_specification", "declarations"),
        **each_of("resource", "binding"),
        **each_of("package_declaration", "nothing"),
    },
    rewrites={
        r"(?:this|(?:\w+ \. )*(?:Assert|Assertions|Assume|Assumptions|MatcherAssert|Truth|Mockito)) \.": "",
        r"(new \w+) < [\w ,.?]*>": r"\1",
        r"(?:Arrays \. asList|List \. of)": "asList",
        r"\. (?:as|describedAs|withFailMessage) \(…\)(?= \.)": "",
        r"^assertThat \((…)\) \. isEqualTo \((…)\)$": r"assertEquals ( \2 , \1 )",
        r"^assertThat \((…)\) \. is(True|False|Null|NotNull) \( \)$": r"assert\2 ( \1 )",
        r"^assertThat \((…)\) \. hasSize \((…)\)$": r"assertEquals ( \2 , \1 . size ( ) )",
        r"is \( (?![a-z]\w* \()(…)\)(?= \)$)": r"equalTo ( \1 )",
        r"^assertThat \( (<argument>) , equalTo \((…)\) \)$": r"assertEquals ( \2 , \1 )",
        r"^assert ([^:]*)(?: : .*)?$": r"assertTrue ( \1 )",
    },
    assertion=ASSERTION
    + r"|\. (?:andExpect\w*|expect[A-Z]\w*|expect|verify\w*|assert\w*|should\w*|statusCode) \(|^then\w* \(",
    forms={
        "assertEquals": EXPECTED_FIRST,
        "assertNotEquals": UNEXPECTED_FIRST,
        "assertTrue": TRUE,
        "assertFalse": FALSE,
        "assertNull": "( {0} ) == null",
        "assertNotNull": "( {0} ) != null",
        "assertSame": "assertSame ( {0} , {1} )",
        "assertArrayEquals": "assertArrayEquals ( {0} , {1} )",
        "assertThrows": "assertThrows ( {0} , {1} )",
    },
    has_leading_messages=True,
    failure=r"throw (?!(?:new )?(?:Skip|TestAborted|AssumptionViolated))|fail \(",
    skip=r"(?:assum(?:e[A-Z]\w*|ingThat)|abort|System \. exit|exitProcess) \(|throw (?:new )?(?:Skip|TestAborted"
    r"|Assump)",
    in_place=r"(?:assertAll|(?:SoftAssertions \. )?assertSoftly) \(",
    test_mark=r"(?:Test|ParameterizedTest|RepeatedTest|TestFactory|TestTemplate|Theory|Property|ArchTest) ",
    skip_mark=rf"(?:Disabled\w*|Enabled\w+|Ignored?|IfProfileValue) |Test .*\benabled = (?!true)|(?:Tag"
    rf"|Category) .*{SET_ASIDE}",
    set_up_mark=r"(?:Before|After)(?:Each|All|Class|Method|Test)? ",
    throws_mark=r"Test .*\bexpected(?:Exceptions)? =",
    table_mark=r"(?:Value|Csv|CsvFile|Enum|Null|Empty|NullAndEmpty|Arguments)Source ",
    provider_mark=r"(?:Method|Field)Source |Test .*\bdataProvider =",
)
_RUNNER = r"^(?!.*/profile/)(?=.*\[maven-(?:surefire|failsafe)-plugin\]).*/"
_TEST_TASK = (
    r"^(?!.*(?:(?i:jacoco|kover|resources|logging)|dependencies|Implementation|configurations))(?=[^=]*(?i:test)).*?"
)
_SKIPS = r"skip(?:Tests|ITs|Exec)|maven\.test\.(?:skip(?:\.exec)?|failure\.ignore)|testFailureIgnore"
BUILD_FILES = (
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


class JUnitReader(Reader):
    dialect = JUNIT

    def is_test_name(self, name: str, node: Node) -> bool:
        """JUnit 3 goes by the name. In TestNG, a marked class makes tests of its public methods."""
        if not node.parent or not (owner := node.parent.parent) or "public" not in self.header(node):
            return False
        if "Test" in (mark.name for mark in self.marks(owner)):
            return not self.marks(node)
        return name.startswith("test") and any(word.endswith("TestCase") for word in self.header(owner)[-2:])

    def hidden_by(self, node: Node, header: Words) -> str:
        is_class = self.roles[node.type] == "suite"
        is_inner = node.parent is not None and node.parent.type == "class_body"
        if is_class and is_inner and not {"Nested", "static"}.intersection(header):
            return "not nested"
        hiding = ("private", "abstract") if is_class else ("private", "static")
        return next((word for word in hiding if word in header), "")


class Java(Language):
    name = "java"
    suffixes = (".java",)
    grammar = Grammar("tree_sitter_java")
    mutations = Mutations(
        swaps=pairs("min max, anyMatch allMatch, toUpperCase toLowerCase, floor ceil, startsWith endsWith"),
        counts=("size", "length", "count", "sum"),
    )
    reader = JUnitReader
    test_modules = r"[^/]*(?:Tests?|TestCase|[a-z]IT|_test|_spec)\.java|test/(?:.*/)?Test[^/]*\.java"
    test_support = r"src/\w+Test/.*\.java"
    build_files = BUILD_FILES
