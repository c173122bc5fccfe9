"""Maven's Surefire and Failsafe, which write JUnit reports unasked and take their settings from `MAVEN_OPTS`."""

import glob
import posixpath
import re

from ralph.gates.runners import junit
from ralph.gates.runners.launch import Launch
from ralph.gates.runners.model import Case
from ralph.gates.runners.runner import Reader, Runner
from ralph.gates.runners.tools import classes

_POM = r"(?:.*/)?pom\.xml"
_OWN_PATTERNS = r"(?s)maven-surefire-plugin(?:(?!</plugin>).)*<(?:in|ex)clude"
_FORK_DIED = re.compile(r"The forked VM terminated without properly saying goodbye|There was a timeout.* in the fork")
_RUN_BY_SUREFIRE = re.compile(r"Test\w*|\w*Test(?:s|Case)?")


class Maven(Runner):
    program = re.compile(r"(?i)\bmvn[wd]?\b")
    manifests = ("pom.xml",)

    def prepare(self, launch: Launch) -> Reader:
        launch.add_options("MAVEN_OPTS", "-Dsurefire.skipAfterFailureCount=0")
        # A module with a failed test keeps the later ones from being built. Ralph tells new failures by their names.
        goes_on = bool(launch.accepted or launch.only)
        if goes_on:
            launch.add_options("MAVEN_OPTS", "-Dmaven.test.failure.ignore=true")
        return _Reports(launch, goes_on=goes_on)

    def narrow(self, launch: Launch) -> None:
        selected = classes.selected(launch, classes.JVM_SUFFIXES)
        # `test` overrules Surefire's patterns, so it would run a class that the gate leaves out.
        if (
            not selected
            or not all(map(_RUN_BY_SUREFIRE.fullmatch, selected))
            or launch.survey.says(_POM, _OWN_PATTERNS)
        ):
            return
        tests = [f"{name}#{'+'.join(methods)}" if methods else f"{name}*" for name, methods in selected.items()]
        may_be_empty = "-Dsurefire.failIfNoSpecifiedTests=false -DfailIfNoTests=false"
        launch.add_options("MAVEN_OPTS", f"-Dtest={','.join(tests)}", may_be_empty)

    def holds(self, path: str, case: Case) -> bool:
        return classes.holds(path, case, classes.JVM_SUFFIXES)


class _Reports(junit.Files):
    def __init__(self, launch: Launch, *, goes_on: bool) -> None:
        modules = [posixpath.dirname(path) for path in launch.survey.find(_POM)]
        patterns = [posixpath.join(glob.escape(each), "target/*-reports/TEST-*.xml") for each in modules]
        super().__init__(launch, patterns, classes.identify)
        self._goes_on = goes_on

    def feed(self, line: str) -> None:
        if "Failed to execute goal" in line and "There are test failures" in line:
            self._goes_on = False
        elif re.match(r"\[INFO\] .* \.* ?SKIPPED$", line):
            self.report.stopped = "keeps Maven from the later modules. Take `testFailureIgnore` out of the pom."
        elif _FORK_DIED.search(line):
            # Surefire 2 ignores this too when it is told to ignore failed tests.
            self.report.add_case("Surefire's JVM", "", "failed", line)

    def finish(self) -> None:
        super().finish()
        if self._goes_on:
            self.report.excuse_all()
