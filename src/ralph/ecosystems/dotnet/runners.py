"""`dotnet test` with VSTest, which takes its settings from the environment and writes TRX reports."""

import glob
import re
from pathlib import Path

from ralph.ecosystems.results import DETAIL_LIMIT, Case, Report, Status
from ralph.ecosystems.runners import classes, junit
from ralph.ecosystems.runners.launch import Launch
from ralph.ecosystems.runners.runner import ResultReader, Runner
from ralph.ecosystems.runners.wrapping import wrap

_SUFFIXES = (".cs", ".fs", ".vb")
_OUTCOMES: dict[str, Status] = {"Passed": "passed", "NotExecuted": "skipped", "Inconclusive": "skipped"}
_OWN_FOLDER = re.compile(r"""--results-directory[= ]["']?([^\s"';&|]+)""")


class DotnetTest(Runner):
    program = re.compile(r"\bdotnet test\b")
    manifests = ("*.sln", "*.slnx", "*.csproj")

    def prepare(self, launch: Launch) -> ResultReader:
        folder = launch.scratch / "dotnet"
        launch.env |= {"VSTestLogger": "trx", "VSTestResultsDirectory": str(folder)}
        if launch.mentions(r"dotnet test.* (?:--logger|-l)\b"):  # the option overrules the variable
            wrap(launch, "dotnet test", add=["--logger", "trx"])
        own = [str(Path(launch.place, name)) for name in _OWN_FOLDER.findall(launch.scripts)]
        return _TrxReports(launch, [f"{place}/**/*.trx" for place in (glob.escape(str(folder)), *own)])

    def narrow(self, launch: Launch) -> None:
        names = []
        for name, methods in classes.selected(launch, _SUFFIXES).items():
            names += [f"{name}.{method}" for method in methods] or [name]
        if names:
            launch.env.setdefault("VSTestTestCaseFilter", "|".join(f"FullyQualifiedName~{name}" for name in names))

    def holds(self, path: str, case: Case) -> bool:
        return classes.holds(path, case, _SUFFIXES)


class _TrxReports(junit.ReportFiles):
    def feed(self, line: str) -> None:
        if line.startswith("The active test run was aborted"):
            self.report.add_case("The test host", "", "failed", line)

    def read(self, path: Path) -> None:
        junit.parse(path, _Trx(self.report))


class _Trx(junit.XmlHandler):
    """A report lists the results first, and then the tests with their classes."""

    def __init__(self, report: Report) -> None:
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
                self._report.add_case(group, name, _OUTCOMES.get(result.get("outcome", ""), "failed"), result["detail"])

    def text(self, data: str) -> None:
        if self._in_error:
            self._result["detail"] = (self._result.get("detail", "") + data)[:DETAIL_LIMIT]

    def end(self, tag: str) -> None:
        if tag == "ErrorInfo":
            self._in_error = False


RUNNERS = (DotnetTest(),)
