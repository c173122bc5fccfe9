"""Kotlin."""

from ralph.verify.languages.model import Language
from ralph.verify.languages.toolchains.jvm import JVM


class Kotlin(Language):
    name = "kotlin"
    suffixes = (".kt", ".kts")
    toolchains = (JVM,)
    test_modules = r"[^/]*(?:Tests?|_test|_spec)\.kt"
