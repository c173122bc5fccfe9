"""Java."""

from ralph.verify.languages.model import Language


class Java(Language):
    name = "java"
    suffixes = (".java",)
    test_modules = r"[^/]*(?:Tests?|_test|_spec)\.java"
