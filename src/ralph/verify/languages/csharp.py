"""C#."""

from ralph.verify.languages.model import Language
from ralph.verify.languages.toolchains.dotnet import DOTNET


class CSharp(Language):
    name = "csharp"
    suffixes = (".cs",)
    toolchains = (DOTNET,)
    test_modules = r"[^/]*(?:Tests?|_test|_spec)\.cs"
