"""C#."""

from ralph.verify.languages.model import Language
from ralph.verify.languages.toolchains.dotnet import DOTNET
from ralph.verify.syntax.mutation import Mutations, pairs
from ralph.verify.syntax.trees import Grammar


class CSharp(Language):
    name = "csharp"
    suffixes = (".cs",)
    grammar = Grammar("tree_sitter_c_sharp")
    mutations = Mutations(
        swaps=pairs("Min Max, ToUpper ToLower, Floor Ceiling, StartsWith EndsWith") | {"Trim": "TrimStart"},
        counts=("Count", "Sum"),
    )
    toolchains = (DOTNET,)
    test_modules = r"[^/]*(?:Tests?|_test|_spec)\.cs"
