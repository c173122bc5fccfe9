"""`dotnet test` with VSTest or with Microsoft.Testing.Platform. Both write TRX reports."""

import glob
import re
from pathlib import Path

from ralph.ecosystems.dotnet.gates import ON_TESTING_PLATFORM
from ralph.ecosystems.results import DETAIL_LIMIT, Case, RunnerReport, Status
from ralph.ecosystems.runners import classes, junit
from ralph.ecosystems.runners.launch import Launch
from ralph.ecosystems.runners.runner import ResultReader, Runner
from ralph.ecosystems.runners.wrapping import wrap

_SUFFIXES = (".cs", ".fs", ".vb")
_OUTCOMES: dict[str, Status] = {
    "Passed": "passed",
    "NotExecuted": "skipped",
    "Inconclusive": "skipped",
    "Failed": "failed",
}
_BUILD_FILE = r".*\.(?:[cf]sproj|vbproj|props)"
_TRX_WRITER = re.compile(r'(?i)"(?:(?P<xunit>xunit\.v3[\w.-]*)|(?P<other>MSTest(?:\.Sdk\S*)?|TUnit|\S*\.TrxReport))"')
_THROUGH_VSTEST = re.compile(r"(?i)<TestingPlatformDotnetTestSupport>true|Sdk=.MSTest\.Sdk(?![^\0]*<UseVSTest>true)")
_OWN_FOLDER = re.compile(r"""--results-directory[= ]["']?([^\s"';&|]+)""")


class DotnetTest(Runner):
    program = re.compile(r"\bdotnet test\b")
    manifests = ("*.sln", "*.slnx", "*.csproj")

    def prepare(self, launch: Launch) -> ResultReader:
        folder = launch.scratch / "dotnet"
        own = [str(Path(launch.place, name)) for name in _OWN_FOLDER.findall(launch.scripts)]
        launch.env |= {"VSTestLogger": "trx", "VSTestResultsDirectory": str(folder)}
        if launch.mentions(r"dotnet test.* (?:--logger|-l)\b"):  # the option overrules the variable
            wrap(launch, "dotnet test", add=["--logger", "trx"])
        _ask_platform(launch, [] if own else ["--results-directory", str(folder)])
        return _TrxReports(launch, [f"{place}/**/*.trx" for place in (glob.escape(str(folder)), *own)])

    def narrow(self, launch: Launch) -> None:
        names = []
        for name, methods in classes.selected(launch, _SUFFIXES).items():
            names += [f"{name}.{method}" for method in methods] or [name]
        if names:
            launch.env.setdefault("VSTestTestCaseFilter", "|".join(f"FullyQualifiedName~{name}" for name in names))

    def holds(self, path: str, case: Case) -> bool:
        return classes.holds(path, case, _SUFFIXES)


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
        self.report.number_namesakes()
        junit.parse(path, _Trx(self.report))


class _Trx(junit.XmlHandler):
    """A report lists the results first, and then the tests with their classes."""

    def __init__(self, report: RunnerReport) -> None:
        self._report = report
        self._results: dict[str, list[junit.Attributes]] = {}
        self._result: junit.Attributes = {}
        self._test = ""
        self._in_error = False

    def start(self, tag: str, attributes: junit.Attributes) -> None:
        if tag == "TestRun":
            self._report.from_runner = True
        elif tag == "UnitTestResult":
            self._result = attributes | {"detail": ""}
            self._results.setdefault(attributes.get("testId", ""), []).append(self._result)
        elif tag == "ErrorInfo":
            self._in_error = True
        elif tag == "UnitTest":
            self._test = attributes.get("id", "")
        elif tag == "TestMethod":
            group = attributes.get("className", "").partition(",")[0]
            for result in self._results.pop(self._test, []):
                name = result.get("testName", "").removeprefix(f"{group}.")  # xUnit gives the whole name
                status = _OUTCOMES.get(result.get("outcome", ""), "errored")
                self._report.add_case(group, name, status, result["detail"], cause=result["detail"])

    def text(self, data: str) -> None:
        if self._in_error:
            self._result["detail"] = (self._result.get("detail", "") + data)[:DETAIL_LIMIT]

    def end(self, tag: str) -> None:
        if tag == "ErrorInfo":
            self._in_error = False


RUNNERS = (DotnetTest(),)
