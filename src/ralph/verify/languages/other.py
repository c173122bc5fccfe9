"""Any language without a file of its own."""

from ralph.verify.languages.model import Language


class Other(Language):
    name = ""
    suffixes = (
        ".scala",
        ".swift",
        ".ex",
        ".exs",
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
        r"[^/]*(?:Tests?|_tests?|_spec|_SUITE)\.(?:scala|swift|exs|dart|lua|groovy|mm?|fs|vb|hs|ml|clj|erl|zig|cr|sh)"
        r"|[Tt]ests?/(?:.*/)?(?:[^/]*(?:Spec|Suite)\.(?:scala|swift|groovy|hs)|test[^/]*\.(?:R|jl|nim|sh|lua))"
        r"|[^/]*\.(?:bats|t|t\.sol|Tests\.ps1)"
    )
