"""C and C++."""

from ralph.verify.languages.model import Language


class Cpp(Language):
    name = "cpp"
    suffixes = (".c", ".h", ".cc", ".cpp", ".hpp")
    test_modules = r"[^/]*(?:Tests?|_test|_spec)\.(?:c|cc|cpp)"
