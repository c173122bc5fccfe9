"""Kotlin."""

from ralph.verify.languages.model import Language


class Kotlin(Language):
    name = "kotlin"
    suffixes = (".kt", ".kts")
    test_modules = r"[^/]*(?:Tests?|_test|_spec)\.kt"
