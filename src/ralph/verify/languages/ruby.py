"""Ruby."""

from ralph.verify.languages.model import Language
from ralph.verify.languages.toolchains.bundler import BUNDLER


class Ruby(Language):
    name = "ruby"
    suffixes = (".rb",)
    toolchains = (BUNDLER,)
    test_modules = r"[^/]*(?:Tests?|_test|_spec)\.rb"
