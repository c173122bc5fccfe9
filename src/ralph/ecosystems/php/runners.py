"""PHPUnit and Pest. A file that PHP runs before each script adds the options for a JUnit report."""

import re
from pathlib import PurePosixPath

from ralph.ecosystems.results import Case
from ralph.ecosystems.runners import junit
from ralph.ecosystems.runners.launch import Launch
from ralph.ecosystems.runners.probing import ProbedRunner
from ralph.ecosystems.runners.runner import ResultReader

_SETTINGS = r"(?:.*/)?phpunit(?:\.dist)?\.xml(?:\.dist)?"
_STOPS = r"""stopOn(?:Failure|Error|Defect)\s*=\s*["']true"""


class PHPUnit(ProbedRunner, frozen=True):
    def prepare(self, launch: Launch) -> ResultReader:
        return _PHPUnitReports(launch, self, patterns=["<scratch>/php-*.xml"], naming=_identify)

    def narrow(self, launch: Launch) -> None:
        cases = [case for case in launch.only.cases if case.file.endswith(self.suffixes)]
        patterns = [rf"::{re.escape(case.function)}\b" for case in cases]
        for path in launch.selected_sources(self.suffixes):
            names = re.findall(r"\bclass (\w+)", launch.survey.text(path))
            patterns += [rf"\b{re.escape(name)}::" for name in {PurePosixPath(path).stem, *names}]
        # Pest selects by names that it makes up.
        if patterns and all(case.function.isidentifier() for case in cases) and not launch.mentions(r"\bpest\b"):
            launch.write("php.filter", f"/{'|'.join(sorted(patterns))}/")


class _PHPUnitReports(junit.ReportFiles):
    def finish(self) -> None:
        super().finish()
        if self.report.has_failed and self.launch.survey.says(_SETTINGS, _STOPS):
            self.report.stopped = (
                "stops PHPUnit, and hides the tests after it. Take `stopOnFailure` out of its settings."
            )


def _identify(element: junit.Element) -> Case:
    """Pest puts the description after the file. PHPUnit stands in for a broken data provider with a test of no file."""
    file = element.get("file").partition("::")[0]
    group = element.get("classname")
    return Case(file or group or ".", "::".join(filter(None, [group if file else "", element.get("name")])))
