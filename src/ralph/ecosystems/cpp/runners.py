"""CTest, which is read from what it prints, and GoogleTest, which `GTEST_OUTPUT` asks for a report.

Neither names a test's file reliably, so that is looked up in the sources.
"""

import functools
import re
import shlex
from pathlib import PurePosixPath

from ralph.commands.survey import Survey
from ralph.ecosystems.results import Case
from ralph.ecosystems.runners import junit
from ralph.ecosystems.runners.launch import Launch
from ralph.ecosystems.runners.runner import PrintedResults, Runner
from ralph.ecosystems.runners.wrapping import wrap

_TEST_SOURCE = r"(?i).*(?:test|spec).*\.(?:c|cc|cpp|cxx|cu)"
_GOOGLETEST = re.compile(r"^\s*(?:TYPED_)?TEST(?:_[FP])?\s*\(\s*(\w+)\s*,\s*(\w+)", re.MULTILINE)
_CATCH = re.compile(r'^\s*TEST_CASE\s*\(\s*"([^"]+)"', re.MULTILINE)
_SUITE_AND_TEST = re.compile(r"(?:\w+/)?([A-Za-z_]\w*)(?:/\d+)?\.(\w+)")  # without what a parameter or type adds
_RESULT = re.compile(r"\s*\d+/\d+ Test +#\d+: (.+?) \.+ *(?:\*\*\*)?([A-Z].*?) +[\d.]+ sec$")
_CHOOSES = r"ctest.* (?:-[RE]|--(?:tests|exclude)-regex|--preset)\b"
_LONGEST_PATTERN = 5000  # CMake's regular expressions are limited in size


def _choose(launch: Launch, option: str, pattern: str) -> None:
    """Give CTest a pattern for its tests, unless it has one."""
    if len(pattern) < _LONGEST_PATTERN and not launch.mentions(_CHOOSES):
        wrap(launch, "ctest", add=shlex.join([option, pattern]))


@functools.lru_cache(maxsize=8)
def _sources(survey: Survey) -> dict[str, str]:
    """Map the name of each test that a macro declares to its file."""
    found: dict[str, str] = {}
    for path in survey.find(_TEST_SOURCE):
        text = survey.text(path)
        found |= {f"{suite}.{name}": path for suite, name in _GOOGLETEST.findall(text)}
        found |= dict.fromkeys(_CATCH.findall(text), path)
    return found


def _plain(name: str) -> str:
    """The name as the source gives it."""
    found = _SUITE_AND_TEST.match(name)
    return f"{found[1]}.{found[2]}" if found else name


class _CTestOutput(PrintedResults):
    """With `--repeat`, the last run of a test decides."""

    def feed(self, line: str) -> None:
        if result := _RESULT.match(line):
            self.speaker = self._locate(result[1])
            self.statuses[self.speaker] = self.runner.statuses.get(result[2], "failed")
            self.hear(result[2])
        elif line.startswith("Test project "):
            self.report.from_runner = True
        elif re.match(r"\s+Start +\d+: |\d+% tests passed", line):
            self.speaker = None
        else:
            self.hear(line)

    def cause(self, said: str) -> str:
        """Take CTest's own word for the ending, such as `Failed` or `Timeout`."""
        return said.partition("\n")[0]

    def finish(self) -> None:
        super().finish()
        listed = {_plain(case.name) for case in self.statuses}

        def identify(element: junit.Element) -> Case | None:
            """A mere list of tests, which CMake asks for as it builds, has no status."""
            name = f"{element.get('classname')}.{element.get('name')}"
            return self._locate(name) if "status" in element.attributes and _plain(name) not in listed else None

        for path in sorted(self.launch.scratch.glob("googletest/*.xml")):
            junit.read(path, self.report, identify)

    def _locate(self, name: str) -> Case:
        files = _sources(self.launch.survey)
        return Case(files.get(name) or files.get(_plain(name), "."), name)


class CTest(Runner, frozen=True):
    reader = _CTestOutput

    def narrow(self, launch: Launch) -> None:
        """Leave out the suites of GoogleTest that are not wanted. Of any other test, the file is not known."""
        if not any(path.endswith(self.suffixes) or path == "." for path in launch.only.all_files):
            return
        names = [case.name for case in launch.only.cases]
        if not launch.only.files and all(case.file == "." for case in launch.only.cases):
            _choose(launch, "-R", f"^({'|'.join(map(re.escape, names))})$")
            return
        sources = {name: path for name, path in _sources(launch.survey).items() if _SUITE_AND_TEST.fullmatch(name)}
        files = launch.selected_sources(self.suffixes)
        wanted = [*map(_plain, names), *(name for name, path in sources.items() if path in files)]
        others = sorted({name.partition(".")[0] for name in sources} - {name.partition(".")[0] for name in wanted})
        pattern = f"^([A-Za-z0-9_]+/)?({'|'.join(others)})[./]"
        if others and len(pattern) < _LONGEST_PATTERN:
            launch.env.setdefault("GTEST_FILTER", "-" + ":".join(f"{suite}.*:*/{suite}.*" for suite in others))
            _choose(launch, "-E", pattern)

    def holds(self, path: str, case: Case) -> bool:
        return case.file == "."

    def is_all_of(self, path: str, case: Case) -> bool:
        return path.endswith(self.suffixes) and case == (".", PurePosixPath(path).stem)
