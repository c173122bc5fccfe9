"""C#."""

from ralph.ecosystems.language import Language
from ralph.ecosystems.syntax.build_files import BuildFile, line_entries, xml_entries
from ralph.ecosystems.syntax.mutation import Mutations, pairs
from ralph.ecosystems.syntax.trees import Grammar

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
    grammar = Grammar("tree_sitter_c_sharp", ("dotnet/csharp.scm",))
    mutations = Mutations(
        swaps=pairs("Min Max, ToUpper ToLower, Floor Ceiling, StartsWith EndsWith") | {"Trim": "TrimStart"},
        counts=("Count", "Sum"),
    )
    synonyms = {
        **dict.fromkeys(("this .", ". ConfigureAwait ( false )", ". ConfigureAwait ( true )"), ""),
        "ClassicAssert": "Assert",
        "( expected :": "(",
        ", actual :": ",",
    }
    test_modules = (
        r"[^/]*(?:Tests?|Facts|_test|_spec)\.cs|[^/]*(?i:tests?|specs?)/(?:.*/)?[^/]*(?:Specs?|Should|Fixture)\.cs"
    )
    test_support = r"[^/]*(?:[a-z.]Tests?|\.Specs?)/.*\.cs"
    build_files = _BUILD_FILES


LANGUAGES = (CSharp(),)
