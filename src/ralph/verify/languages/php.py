"""PHP."""

from ralph.verify.languages.model import Language


class Php(Language):
    name = "php"
    suffixes = (".php",)
    test_modules = r"[^/]*(?:Tests?|_test|_spec)\.php"
