"""Ruby."""

from ralph.verify.languages.model import Language


class Ruby(Language):
    name = "ruby"
    suffixes = (".rb",)
    test_modules = r"[^/]*(?:Tests?|_test|_spec)\.rb"
