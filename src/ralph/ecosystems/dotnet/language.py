"""C#."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from ralph.ecosystems.language import Language
from ralph.ecosystems.syntax.build_files import BuildFile, line_entries, xml_entries
from ralph.ecosystems.syntax.dialect import (
    ASSERTION,
    EXPECTED_FIRST,
    FALSE,
    SET_ASIDE,
    TRUE,
    UNEXPECTED_FIRST,
    Dialect,
    each_of,
    erased,
)
from ralph.ecosystems.syntax.mutation import Mutations, pairs
from ralph.ecosystems.syntax.outline import Body, Statement, compiled_if
from ralph.ecosystems.syntax.reader import Reader
from ralph.ecosystems.syntax.trees import Grammar, field, line_of, parts
from ralph.ecosystems.syntax.words import Words

if TYPE_CHECKING:
    from tree_sitter import Node

_DIALECT = Dialect(
    roles={
        **each_of("compilation_unit global_statement arrow_expression_clause using_statement lock_statement", "block"),
        **each_of("local_function_statement property_declaration", "function"),
        **each_of("namespace_declaration file_scoped_namespace_declaration struct_declaration", "suite"),
        **each_of("switch_section", "arm"),
        **each_of("using_directive", "imports"),
        **each_of("local_declaration_statement", "declarations"),
        **each_of("anonymous_method_expression", "lambda"),
    },
    respellings=each_of("preproc_region preproc_endregion preproc_pragma preproc_nullable", erased),
    rewrites={
        r"this \.": "",
        r"Should \( \) \. Be": "ShouldBe",
        r"\( expected : (<argument>) , actual :": r"( \1 ,",
        r"ClassicAssert": "Assert",
        r"\. ConfigureAwait \( \w+ \)": "",
        r"^Assert \. That \( (<argument>) , Is \. EqualTo \((…)\)(?: , \$?\"\S*)? \)$": r"Assert . Equal ( \2 , \1 )",
        r"^Assert \. That \( (<argument>) , Is \. (True|False|Null) \)$": r"Assert . \2 ( \1 )",
        r"^([^{}]+) \. ShouldBe \( (<argument>)(?: , \"\S*)? \)$": r"Assert . Equal ( \2 , \1 )",
    },
    assertion=ASSERTION
    + r"|\. (?:Should\w*|Verify\w*|Received|DidNotReceive\w*|MustHaveHappened\w*|Assert\w*) [(<]|^Verify \(",
    forms={
        **each_of("Equal AreEqual", EXPECTED_FIRST),
        **each_of("NotEqual AreNotEqual", UNEXPECTED_FIRST),
        **each_of("True IsTrue", TRUE),
        **each_of("False IsFalse", FALSE),
        **each_of("Null IsNull", "( {0} ) == null"),
        **each_of("NotNull IsNotNull", "( {0} ) != null"),
    },
    needs_await=r"Throws?\w*Async ",
    failure=r"throw\b(?! new \w*(?:Skip|Ignore|Inconclusive))|Assert \. Fail \(",
    skip=r"Assert \. (?:Ignore|Inconclusive|Pass|Skip\w*) \(|(?:Skip|Assume) \. |throw new |Environment \. Exit",
    in_place=r"Assert \. Multiple\w* \(",
    each="ForEach",
    test_mark=r"(?:\w*(?:Fact|Theory)|Test|TestCase|TestCaseSource|(?:Data)?TestMethod) ",
    skip_mark=r"(?:Ignore|Explicit|Skip|Platform) |(?:\w*(?:Fact|Theory)|TestFixture) .*\b(?:Skip\w*|Ignore|Explicit) ="
    rf"|(?:Trait|(?:Test)?Category) .*{SET_ASIDE}",
    set_up_mark=r"(?:(?:OneTime)?(?:SetUp|TearDown)|(?:Test|Class)(?:Initialize|Cleanup)) ",
    throws_mark="ExpectedException ",
    row_mark=r"(?:InlineData|TestCase|DataRow|Arguments) \( [^)]",
    provider_mark=r"(?:MemberData|ClassData|TestCaseSource|DynamicData|MethodDataSource) ",
)


class _Reader(Reader):
    dialect = _DIALECT

    def body(self, nodes: Iterable[Node]) -> Body:
        """The grammar leaves `#if` and `#endif` between the statements, and they may enclose tests."""
        open_parts: list[tuple[Node | None, list[Statement]]] = [(None, [])]
        for node in nodes:
            if node.type in ("preproc_endif", "preproc_else", "preproc_elif") and len(open_parts) > 1:
                self._close(open_parts)
            if node.type in ("preproc_if", "preproc_else", "preproc_elif"):
                open_parts.append((node, []))
            open_parts[-1][1].extend(self.statements(node))
        while len(open_parts) > 1:
            self._close(open_parts)
        return tuple(open_parts[0][1])

    def _close(self, open_parts: list[tuple[Node | None, list[Statement]]]) -> None:
        directive, inside = open_parts.pop()
        if directive:
            condition = ("#if", *self.source.words(field(directive, "condition")))
            open_parts[-1][1].append(compiled_if(line_of(directive), condition, tuple(inside)))

    def statements(self, node: Node) -> Iterable[Statement]:
        if node.type.startswith("preproc"):
            return self.body(part for part in parts(node) if part != field(node, "condition"))
        return super().statements(node)

    def body_of(self, node: Node) -> Node | None:
        if node.type == "file_scoped_namespace_declaration":
            return None
        return field(node, "value") if node.type == "property_declaration" else super().body_of(node)

    def suite(self, node: Node) -> Iterator[Statement]:
        """Read a class or a namespace.

        A namespace is no part of a test's title, so that it can be renamed or written in the other way.
        """
        if "namespace" in node.type:
            yield from self.inside(node) or self.body(parts(node)[1:])
        else:
            yield from super().suite(node)

    def is_set_up(self, name: str, node: Node) -> bool:
        return node.type == "constructor_declaration"

    def hidden_by(self, node: Node, header: Words) -> str:
        if "public" not in header:
            return "not public"
        if node.type != "class_declaration":
            return "async void" if "async" in header and "void" in header else ""
        if "TestClass" not in header and "[TestMethod" in self.source.tree.text(node):
            return "no test class"
        return "abstract" if "abstract" in header else ""


_PROJECT = r"[^/]*\.(?:csproj|props|targets)"
_BUILD_FILES = (
    BuildFile(
        _PROJECT,
        xml_entries,
        excluding=r"/(Compile@(?:Remove|Exclude) = (?!(?:bin|obj)\W).*(?:(?i:test|spec)|\*\.cs).*"
        r"|VSTestTestCaseFilter = .+"
        r"|(?:IsTestProject|EnableDefault(?:Compile)?Items) = (?i:false))",
        running=r"PackageReference@Include = (Microsoft\.NET\.Test\.Sdk|xunit\.runner\.visualstudio"
        r"|\w+\.?TestAdapter)$",
        listing=r"/Compile@Include = (?:.*[\\/])?(.*Tests?\.cs)$",
    ),
    BuildFile(r"[^/]*\.runsettings", xml_entries, excluding=r"/((?:TestCaseFilter|Where) = .+)"),
    BuildFile(r"[^/]*\.sln[xf]?", line_entries, listing=r"([\w.-]*(?i:test|spec)[\w.-]*\.csproj)"),
)


class CSharp(Language):
    name = "csharp"
    suffixes = (".cs",)
    grammar = Grammar("tree_sitter_c_sharp")
    mutations = Mutations(
        swaps=pairs("Min Max, ToUpper ToLower, Floor Ceiling, StartsWith EndsWith") | {"Trim": "TrimStart"},
        counts=("Count", "Sum"),
    )
    reader = _Reader
    test_modules = (
        r"[^/]*(?:Tests?|Facts|_test|_spec)\.cs|[^/]*(?i:tests?|specs?)/(?:.*/)?[^/]*(?:Specs?|Should|Fixture)\.cs"
    )
    test_support = r"[^/]*(?:[a-z.]Tests?|\.Specs?)/.*\.cs"
    build_files = _BUILD_FILES
