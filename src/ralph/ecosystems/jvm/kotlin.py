"""Kotlin."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from ralph.ecosystems.jvm.java import BUILD_FILES, JUNIT, JUnitReader
from ralph.ecosystems.language import Language
from ralph.ecosystems.syntax import marks
from ralph.ecosystems.syntax.dialect import FUNCTION, TRUE, each_of
from ralph.ecosystems.syntax.marks import Mark
from ralph.ecosystems.syntax.mutation import Mutations, pairs
from ralph.ecosystems.syntax.outline import Body, Statement
from ralph.ecosystems.syntax.trees import Grammar, line_of, parts
from ralph.ecosystems.syntax.words import Words, find

if TYPE_CHECKING:
    from tree_sitter import Node

_DIALECT = replace(
    JUNIT,
    roles={
        **each_of("function_body finally_block anonymous_initializer companion_object", "block"),
        **each_of("object_declaration", "suite"),
        **each_of("try_expression", "attempt"),
        **each_of("catch_block", "handler"),
        **each_of("when_expression", "switch"),
        **each_of("when_entry", "arm"),
        **each_of("import", "imports"),
        **each_of("property_declaration", "binding"),
        **each_of("lambda_literal", "lambda"),
        **each_of("package_header modifiers lambda_parameters", "nothing"),
    },
    rewrites={
        **{pattern: spelling for pattern, spelling in JUNIT.rewrites.items() if not pattern.startswith("^assert (")},
        r"\( expected = (<argument>) , actual =": r"( \1 ,",
        # Kotest's styles, all as `test("title") { … }`
        rf'^("\S*) (?=(?:\. config \(…\) )?{FUNCTION}$)(.*)': r"test ( \1 ) \2",
        rf'^("\S*) (?:should|When|-) {FUNCTION}$': rf"context ( \1 ) {FUNCTION}",
        r'^(\w+) \( "!(\S*)': r'x\1 ( "\2',
        r'^(\w+) \( "f:(\S*)': r'f\1 ( "\2',
        r"^([^{}]*) shouldBe ([^{}]*)$": r"assertEquals ( \2 , \1 )",
    },
    assertion=JUNIT.assertion + rf"|\bshould[A-Z]?\w* |^(?:co)?[vV]erify\w* |^assert\w* {FUNCTION}|` should",
    forms={**JUNIT.forms, "assert": TRUE},
    in_place=r"(?:assertAll|assertSoftly|runTest|runBlocking\w*|run|with|withClue|testApplication|(?:before|after)\w*) "
    r"|.* \. (?:use|apply|also|run) <",
    declaration=r"(?i:[xf]?(?:(?P<test>test|it|should|then|scenario|expect)|describe|context|given|feature|and)) \( \"",
    skipped=r"^x|\benabled = (?!true)|\benabled(?:OrReason)?If\b",
    focused=r"^f(?!eature)",
)


class _Reader(JUnitReader):
    dialect = _DIALECT

    def statements(self, node: Node) -> Iterable[Statement]:
        if node.type == "annotated_expression":  # the grammar takes some annotations of a class for this
            return [*marks.skips(self._marks_in(node), self.dialect), *self.body(parts(node)[1:])]
        return super().statements(node)

    def _marks_in(self, node: Node) -> list[Mark]:
        return [Mark.of(self.source.words(part), line_of(part)) for part in parts(node) if part.type == "annotation"]

    def inside(self, node: Node) -> Body:
        """A lambda holds its statements itself. Kotest's tests stand in a lambda in the header of their class."""
        if node.type == "lambda_literal":
            return self.body(parts(node))
        specs = (part for part in parts(node) if part.type == "delegation_specifiers")
        declared = (
            each for spec in specs for function in self.source.functions_in(spec) for each in self.inside(function)
        )
        return (*declared, *super().inside(node))

    def body_of(self, node: Node) -> Node | None:
        return parts(node)[-1] if node.type == "for_statement" else super().body_of(node)

    def parameters(self, function: Node) -> Words:
        return super().parameters(function) or (("it",) if function.type == "lambda_literal" else ())

    def is_test_name(self, name: str, node: Node) -> bool:
        owner = node.parent.parent if node.parent else None
        return name.startswith("test") and owner is not None and "TestCase" in self.header(owner)

    def hidden_by(self, node: Node, header: Words) -> str:
        if "inner" in header[: find(header, "class")] and "Nested" not in header:
            return "not nested"
        modifiers = header[: find(header, "class", "fun", "object")]
        return next((word for word in ("private", "abstract") if word in modifiers), "")


class Kotlin(Language):
    name = "kotlin"
    suffixes = (".kt", ".kts")
    grammar = Grammar("tree_sitter_kotlin")
    mutations = Mutations(
        swaps=pairs("minOf maxOf, min max, any all, uppercase lowercase, floor ceil, startsWith endsWith"),
        counts=("count", "sum"),
    )
    reader = _Reader
    test_modules = r"[^/]*(?:Tests?|[a-z]IT|_test|_spec)\.kt|\w*[tT]est/(?:.*/)?(?:Test[^/]*|[^/]*Spec)\.kt"
    test_support = r"src/\w+Test/.*\.kt"
    build_files = BUILD_FILES
