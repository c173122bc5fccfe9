"""C and C++ with CMake and CTest."""

import re

from ralph.commands import ci
from ralph.commands.survey import Survey
from ralph.ecosystems.toolchain import Toolchain

_TEST_OPTION = re.compile(r"(?im)^\s*option\s*\(\s*(\w*?(?:BUILD|ENABLE|WITH)_?\w*?_?TEST(?:S|ING)?|\w+_TESTS?)\s")
_SPECIAL_TESTS = re.compile(r"(?i)fuzz|cuda|valgrind|bench|perf|cover|extra|slow|long|stress|module|saniti")
_SWITCH = re.compile(r"-D ?(\w+)=(?i:on|true|1)\b")
_SPECIAL_BUILD = re.compile(r"(?i)^CMAKE_|sani|[atm]san|valgrind|cover|fuzz|bench|cuda|werror|stack|static|shared|doc")


class CMakeToolchain(Toolchain, frozen=True):
    def words(self, package: Survey) -> dict[str, str]:
        """Turn on the project's own switches for its ordinary tests, and those of its first build in CI."""
        names = [
            name for name in _TEST_OPTION.findall(package.text("CMakeLists.txt")) if not _SPECIAL_TESTS.search(name)
        ]
        for job in ci.required(package.project):
            script = "\n".join(step.script for step in job.steps)
            if re.search(r"(?m)(?:^|[;&]) *cmake ", script):
                names += [name for name in _SWITCH.findall(script) if not _SPECIAL_BUILD.search(name)]
                break
        return super().words(package) | {"options": "".join(f" -D{name}=ON" for name in dict.fromkeys(names))}
