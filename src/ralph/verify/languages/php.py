"""PHP."""

from ralph.verify.languages.model import Language
from ralph.verify.languages.toolchains.composer import COMPOSER


class Php(Language):
    name = "php"
    suffixes = (".php",)
    toolchains = (COMPOSER,)
    test_modules = r"[^/]*(?:Tests?|_test|_spec)\.php"
