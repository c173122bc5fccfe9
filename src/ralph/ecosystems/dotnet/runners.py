"""`dotnet test` with VSTest or with Microsoft.Testing.Platform. Both write TRX reports."""

import glob
import re
from collections import defaultdict
from pathlib import Path

from ralph.ecosystems.dotnet.gates import ON_TESTING_PLATFORM
from ralph.ecosystems.results import Status
from ralph.ecosystems.runners import junit
from ralph.ecosystems.runners.classes import ClassRunner
from ralph.ecosystems.runners.launch import Launch
from ralph.ecosystems.runners.runner import ResultReader
from ralph.ecosystems.runners.wrapping import wrap

_OUTCOMES: dict[str, Status] = {
    "Passed": "passed",
    "NotExecuted": "skipped",
    "Inconclusive": "skipped",
    "Failed": "failed",
}
_BUILD_FILE = r".*\.(?:[cf]sproj|vbproj|props)"
_TRX_WRITER = re.compile(r'(?i)"(?:(?P<xunit>xunit\.v3[\w.-]*)|(?P<other>MSTest(?:\.Sdk\S*)?|TUnit|\S*\.TrxReport))"')
_THROUGH_VSTEST = re.compile(r"(?i)<TestingPlatformDotnetTestSupport>true|Sdk=.MSTest\.Sdk(?![^\0]*<UseVSTest>true)")


class DotnetTest(ClassRunner):
    program = re.compile(r"\bdotnet test\b")
    manifests = ("*.sln", "*.slnx", "*.csproj")
    suffixes = (".cs", ".fs", ".vb")

    def prepare(self, launch: Launch) -> ResultReader:
        folder = launch.scratch / "dotnet"
        own = launch.named_paths("--results-directory")
        launch.env |= {"VSTestLogger": "trx", "VSTestResultsDirectory": str(folder)}
        if launch.mentions(r"dotnet test.* (?:--logger|-l)\b"):  # the option overrules the variable
            wrap(launch, "dotnet test", add=["--logger", "trx"])
        _ask_platform(launch, [] if own else ["--results-directory", str(folder)])
        return _TrxReports(launch, patterns=[f"{place}/**/*.trx" for place in (glob.escape(str(folder)), *own)])

    def narrow(self, launch: Launch) -> None:
        names = []
        for name, methods in self.selected(launch).items():
            names += [f"{name}.{method}" for method in methods] or [name]
        if names:
            launch.env.setdefault("VSTestTestCaseFilter", "|".join(f"FullyQualifiedName~{name}" for name in names))


def _ask_platform(launch: Launch, options: list[str]) -> None:
    """Ask Microsoft.Testing.Platform for a report. It ignores VSTest's settings, and refuses an unknown option."""
    survey = launch.survey.at(launch.place)
    texts = [survey.text(path) for path in survey.find(_BUILD_FILE)]
    texts += [place.text(path) for place in survey.upwards() for path in place.find(r"Directory\.\w+\.props")]
    known = {found.lastgroup for text in texts if (found := _TRX_WRITER.search(text))}
    if len(known) != 1:
        return
    option = "--report-xunit-trx" if known == {"xunit"} else "--report-trx"
    if not launch.mentions(option):
        options = [option, *options]
    if ON_TESTING_PLATFORM.is_in(survey):
        wrap(launch, "dotnet test", add=options)
    elif any(_THROUGH_VSTEST.search(text) for text in texts):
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
        status = _OUTCOMES.get(result.get("outcome"), "errored")
        output = result.child("Output")
        error = output and output.child("ErrorInfo")
        detail = "\n".join(part.text for part in error.children) if error else ""
        self.report.add_case(group, name, status, detail, cause=detail)


RUNNERS = (DotnetTest(),)
