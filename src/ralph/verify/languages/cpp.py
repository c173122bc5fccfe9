"""C and C++."""

from ralph.verify.languages.model import Language
from ralph.verify.languages.toolchains.cmake import CMAKE


class Cpp(Language):
    name = "cpp"
    suffixes = (".c", ".h", ".cc", ".cpp", ".hpp")
    toolchains = (CMAKE,)
    test_modules = r"[^/]*(?:Tests?|_test|_spec)\.(?:c|cc|cpp)"
