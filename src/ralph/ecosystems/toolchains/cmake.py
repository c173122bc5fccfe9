"""C and C++ with CMake and CTest."""

import re
import shlex
from collections.abc import Iterator

from ralph.commands.survey import Survey
from ralph.ecosystems.toolchains.model import Offer, Toolchain, offer

_LISTS = r"(?:[^/]*/){0,2}CMakeLists\.txt"
_HAS_TESTS = r"(?i)^\s*(?:enable_testing\s*\(|include\s*\(\s*CTest|add_test\s*\(|\w+_discover_tests\s*\()"
_TEST_OPTION = re.compile(r"(?im)^\s*option\s*\(\s*(\w*?(?:BUILD|ENABLE|WITH)_?\w*?_?TEST(?:S|ING)?|\w+_TESTS?)\s")
_SPECIAL_TESTS = re.compile(r"(?i)fuzz|cuda|valgrind|bench|perf|cover|extra|slow|long|stress|module|saniti")


def offers(survey: Survey) -> Iterator[Offer]:
    """The checks of a CMake project. The build is part of the test command, since CTest builds nothing."""
    if "CMakeLists.txt" not in survey.paths:
        return
    names = _TEST_OPTION.findall(survey.text("CMakeLists.txt"))
    options = "".join(f" -D{name}=ON" for name in dict.fromkeys(names) if not _SPECIAL_TESTS.search(name))
    # Some projects keep scripts of their own in build/.
    folder = shlex.quote("cmake-build" if survey.find(r"build/[^/]*\.(?:sh|py|in)") else "build")
    build = f"cmake -S . -B {folder}{options} && cmake --build {folder}"
    has_tests = survey.says(_LISTS, _HAS_TESTS)
    yield offer("types", build, in_use=not has_tests)
    yield offer("tests", f"{build} && ctest --test-dir {folder} --output-on-failure", in_use=has_tests)


CMAKE = Toolchain(name="cmake", manifests=r"CMakeLists\.txt", offers=offers)
