"""`dotnet test` with VSTest or with Microsoft.Testing.Platform. Both write TRX reports."""

import re
from collections import defaultdict
from pathlib import Path

from ralph.ecosystems.dotnet.gates import ON_TESTING_PLATFORM
from ralph.ecosystems.runners import junit
from ralph.ecosystems.runners.classes import ClassRunner
from ralph.ecosystems.runners.launch import Launch
from ralph.ecosystems.runners.runner import ResultReader
from ralph.ecosystems.runners.wrapping import wrap

_BUILD_FILE = r".*\.(?:[cf]sproj|vbproj|props)"
_TRX_WRITER = re.compile(r'(?i)"(?:(?P<xunit>xunit\.v3[\w.-]*)|(?P<other>MSTest(?:\.Sdk\S*)?|TUnit|\S*\.TrxReport))"')
_THROUGH_VSTEST = re.compile(r"(?i)<TestingPlatformDotnetTestSupport>true|Sdk=.MSTest\.Sdk(?![^\0]*<UseVSTest>true)")


class DotnetTest(ClassRunner, frozen=True):
    def prepare(self, launch: Launch) -> ResultReader:
        own = launch.named_paths("--results-directory")
        _ask_platform(launch, "" if own else "--results-directory <scratch>/dotnet")
        return _TrxReports(launch, self, patterns=[f"{place}/**/*.trx" for place in ("<scratch>/dotnet", *own)])

    def narrow(self, launch: Launch) -> None:
        names = []
        for name, methods in self.selected(launch).items():
            names += [f"{name}.{method}" for method in methods] or [name]
        if names:
            launch.env.setdefault("VSTestTestCaseFilter", "|".join(f"FullyQualifiedName~{name}" for name in names))


def _ask_platform(launch: Launch, options: str) -> None:
    """Ask Microsoft.Testing.Platform for a report. It ignores VSTest's settings, and refuses an unknown option."""
    survey = launch.survey.at(launch.place)
    texts = [survey.text(path) for path in survey.find(_BUILD_FILE)]
    texts += [place.text(path) for place in survey.upwards() for path in place.find(r"Directory\.\w+\.props")]
    known = {found.lastgroup for text in texts if (found := _TRX_WRITER.search(text))}
    if len(known) != 1:
        return
    option = "--report-xunit-trx" if known == {"xunit"} else "--report-trx"
    if not launch.mentions(option):
        options = f"{option} {options}"
    if ON_TESTING_PLATFORM.is_in(survey):
        wrap(launch, "dotnet test", add=options)
    elif any(map(_THROUGH_VSTEST.search, texts)):
        wrap(launch, "dotnet test", trailing=options)


class _TrxReports(junit.ReportFiles):
    def feed(self, line: str) -> None:
        if line.startswith("The active test run was aborted"):
            self.report.add_case("The test host", "", "failed", line)

    def read(self, path: Path) -> None:
        """Read one report. It lists the results first, and then the tests with their classes."""
        self.report.number_namesakes()
        results = defaultdict(list)
        for element in junit.elements(path, "TestRun", "UnitTestResult", "UnitTest"):
            self.report.from_runner = True
            if element.tag == "UnitTestResult":
                results[element.get("testId")].append(element)
            elif method := element.child("TestMethod"):
                for result in results.pop(element.get("id"), []):
                    self._add(method.get("className").partition(",")[0], result)

    def _add(self, group: str, result: junit.Element) -> None:
        name = result.get("testName").removeprefix(f"{group}.")  # xUnit gives the whole name
        status = self.runner.statuses.get(result.get("outcome"), "errored")
        output = result.child("Output")
        error = output and output.child("ErrorInfo")
        detail = "\n".join(part.text for part in error.children) if error else ""
        self.report.add_case(group, name, status, detail, cause=detail)
