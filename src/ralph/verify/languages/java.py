"""Java."""

from ralph.verify.languages.model import Language
from ralph.verify.languages.toolchains.jvm import JVM


class Java(Language):
    name = "java"
    suffixes = (".java",)
    toolchains = (JVM,)
    test_modules = r"[^/]*(?:Tests?|_test|_spec)\.java"
