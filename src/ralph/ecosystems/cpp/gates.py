"""C and C++ with CMake and CTest."""

import re

from ralph.commands.survey import Survey
from ralph.ecosystems.toolchain import Toolchain

_TEST_OPTION = re.compile(r"(?im)^\s*option\s*\(\s*(\w*?(?:BUILD|ENABLE|WITH)_?\w*?_?TEST(?:S|ING)?|\w+_TESTS?)\s")
_SPECIAL_TESTS = re.compile(r"(?i)fuzz|cuda|valgrind|bench|perf|cover|extra|slow|long|stress|module|saniti")


class CMakeToolchain(Toolchain, frozen=True):
    def words(self, package: Survey) -> dict[str, str]:
        """Turn on the project's own switches for its ordinary tests."""
        names = dict.fromkeys(_TEST_OPTION.findall(package.text("CMakeLists.txt")))
        options = "".join(f" -D{name}=ON" for name in names if not _SPECIAL_TESTS.search(name))
        return super().words(package) | {"options": options}


TOOLCHAINS = {"cmake": CMakeToolchain}
