"""Any language without a file of its own."""

from ralph.ecosystems.language import Language
from ralph.ecosystems.syntax.build_files import BuildFile, line_entries


class Other(Language):
    name = ""
    suffixes = (
        ".scala",
        ".swift",
        ".dart",
        ".lua",
        ".vue",
        ".svelte",
        ".sh",
        ".bash",
        ".bats",
        ".zsh",
        ".groovy",
        ".m",
        ".mm",
        ".fs",
        ".vb",
        ".pl",
        ".pm",
        ".t",
        ".hs",
        ".ml",
        ".clj",
        ".erl",
        ".zig",
        ".jl",
        ".R",
        ".nim",
        ".cr",
        ".sol",
        ".ps1",
    )
    test_modules = (
        r"[^/]*(?:Tests?|_tests?|_spec|_SUITE)\.(?:scala|swift|dart|lua|groovy|mm?|fs|vb|hs|ml|clj|erl|zig|cr|sh)"
        r"|[Tt]ests?/(?:.*/)?(?:[^/]*(?:Spec|Suite)\.(?:scala|swift|groovy|hs)|test[^/]*\.(?:R|jl|nim|sh|lua))"
        r"|[^/]*\.(?:bats|t|t\.sol|Tests\.ps1)"
    )
    run_wide = r"test_helper\.bash"
    build_files = (
        BuildFile(r"Package\.swift", line_entries, excluding=r"exclude:.*Tests?\.swift.*", running=r"\.testTarget"),
        BuildFile(r"dart_test\.yaml", line_entries, excluding=r"\b(?:(?:ex|in)clude_tags|skip|filename):.*"),
        BuildFile(r"build\.sbt", line_entries, excluding=r"Tests\.(?:Filter|Exclude).*|\btest := .*"),
    )
