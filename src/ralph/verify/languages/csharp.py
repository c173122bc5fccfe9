"""C#."""

from ralph.verify.languages.model import Language


class CSharp(Language):
    name = "csharp"
    suffixes = (".cs",)
    test_modules = r"[^/]*(?:Tests?|_test|_spec)\.cs"
