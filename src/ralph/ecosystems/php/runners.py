"""PHPUnit and Pest. A file that PHP runs before each script adds the options for a JUnit report."""

import glob
import os
import re
from pathlib import PurePosixPath

from ralph.ecosystems.results import Case
from ralph.ecosystems.runners import junit, probing
from ralph.ecosystems.runners.launch import Launch
from ralph.ecosystems.runners.runner import ResultReader, Runner

_SETTINGS = r"(?:.*/)?phpunit(?:\.dist)?\.xml(?:\.dist)?"


class PHPUnit(Runner):
    program = re.compile(r"\b(?:phpunit|pest|artisan test)\b")
    manifests = ("composer.json", "phpunit*.xml*")

    def prepare(self, launch: Launch) -> ResultReader:
        probing.brief(launch, "php")
        probe = launch.probe("phpunit.php")
        settings = launch.write("php/ralph.ini", f'auto_prepend_file="{probe}"\n')
        # An empty entry stands for the folder that PHP was built with.
        launch.env["PHP_INI_SCAN_DIR"] = f"{launch.env.get('PHP_INI_SCAN_DIR', '')}{os.pathsep}{settings.parent}"
        return _PHPUnitReports(launch, patterns=[f"{glob.escape(str(launch.scratch))}/php-*.xml"], naming=_identify)

    def narrow(self, launch: Launch) -> None:
        cases = [case for case in launch.only.cases if case.file.endswith(".php")]
        patterns = [rf"::{re.escape(case.function)}\b" for case in cases]
        for path in launch.selected_sources(".php"):
            names = re.findall(r"\bclass (\w+)", launch.survey.text(path))
            patterns += [rf"\b{re.escape(name)}::" for name in {PurePosixPath(path).stem, *names}]
        # Pest selects by names that it makes up.
        if patterns and all(case.function.isidentifier() for case in cases) and not launch.mentions(r"\bpest\b"):
            launch.write("php.filter", f"/{'|'.join(sorted(patterns))}/")


class _PHPUnitReports(junit.ReportFiles):
    def finish(self) -> None:
        super().finish()
        self.report.excused = probing.excused(self.launch, "php")
        is_red = self.report.has_failed or self.report.excused
        if is_red and self.launch.survey.says(_SETTINGS, r"""stopOn(?:Failure|Error|Defect)\s*=\s*["']true"""):
            self.report.stopped = (
                "stops PHPUnit, and hides the tests after it. Take `stopOnFailure` out of its settings."
            )


def _identify(element: junit.Element) -> Case:
    """Pest puts the description after the file. PHPUnit stands in for a broken data provider with a test of no file."""
    file = element.get("file").partition("::")[0]
    group = element.get("classname")
    return Case(file or group or ".", "::".join(filter(None, [group if file else "", element.get("name")])))


RUNNERS = (PHPUnit(),)
