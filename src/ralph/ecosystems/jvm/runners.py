"""The JVM's build tools as test runners."""

import glob
import posixpath
import re

from ralph.ecosystems.results import Case
from ralph.ecosystems.runners import junit, probing
from ralph.ecosystems.runners.classes import ClassRunner
from ralph.ecosystems.runners.launch import Launch
from ralph.ecosystems.runners.runner import ResultReader

_CLASS_FAILURES = ("classMethod", "initializationError", "executionError")
_POM = r"(?:.*/)?pom\.xml"
_OWN_PATTERNS = r"(?s)maven-surefire-plugin(?:(?!</plugin>).)*<(?:in|ex)clude"
_FORK_DIED = re.compile(r"The forked VM terminated without properly saying goodbye|There was a timeout.* in the fork")
_RUN_BY_SUREFIRE = re.compile(r"Test\w*|\w*Test(?:s|Case)?")
_MAY_BE_EMPTY = "-Dsurefire.failIfNoSpecifiedTests=false -DfailIfNoTests=false"
_BUILD_FILE = r"(?:.*/)?(?:[^/]*\.gradle(?:\.kts)?)"


class Maven(ClassRunner, frozen=True):
    """Maven's Surefire and Failsafe, which write JUnit reports unasked and take their settings from `MAVEN_OPTS`."""

    def prepare(self, launch: Launch) -> ResultReader:
        patterns = _below(launch.survey.folders(_POM), "target/*-reports/TEST-*.xml")
        return _MavenReports(launch, self, patterns=patterns, naming=_identify)

    def narrow(self, launch: Launch) -> None:
        selected = self.selected(launch)
        # `test` overrules Surefire's patterns, so it would run a class that the gate leaves out.
        if (
            not selected
            or not all(map(_RUN_BY_SUREFIRE.fullmatch, selected))
            or launch.survey.says(_POM, _OWN_PATTERNS)
        ):
            return
        tests = [f"{name}#{'+'.join(methods)}" if methods else f"{name}*" for name, methods in selected.items()]
        launch.add_options("MAVEN_OPTS", f"-Dtest={','.join(tests)} {_MAY_BE_EMPTY}")


class _MavenReports(junit.ReportFiles):
    _has_stopped: bool = False

    def feed(self, line: str) -> None:
        if "Failed to execute goal" in line and "There are test failures" in line:
            self._has_stopped = True
        elif re.match(r"\[INFO\] .* \.* ?SKIPPED$", line):
            self.report.stopped = "keeps Maven from the later modules. Take `testFailureIgnore` out of the pom."
        elif _FORK_DIED.search(line):
            # Surefire 2 ignores this too when it is told to ignore failed tests.
            self.report.add_case("Surefire's JVM", "", "failed", line)

    def finish(self) -> None:
        super().finish()
        if self.launch.goes_on and not self._has_stopped:
            self.report.excuse_all()


class Gradle(ClassRunner, frozen=True):
    """Gradle, which an init script watches. Where that does not reach, its JUnit reports are read."""

    def is_likely(self, launch: Launch) -> bool:
        return not launch.lists_findings and super().is_likely(launch)

    def prepare(self, launch: Launch) -> ResultReader:
        return _GradleReports(launch, self, patterns=_report_patterns(launch), naming=_identify)

    def narrow(self, launch: Launch) -> None:
        patterns = []
        for name, methods in self.selected(launch).items():
            patterns += [f"*{name}.{method}" for method in methods] or [f"*{name}*"]
        launch.write("gradle/tests", "\n".join(patterns))


def _report_patterns(launch: Launch) -> list[str]:
    """A subproject has a build file or sources of its own. Those of other gates' folders are left alone."""
    projects = set(launch.survey.folders(_BUILD_FILE))
    projects |= {path.partition("/src/")[0] for path in launch.survey.find(r".+/src/.*\.(?:java|kt|groovy|scala)")}
    own = [each for each in sorted(projects) if f"{each}/".startswith(posixpath.join(launch.place, ""))]
    return _below(own, "build/test-results/*/TEST-*.xml")


def _below(folders: list[str], pattern: str) -> list[str]:
    return [posixpath.join(glob.escape(folder), pattern) for folder in folders]


def _identify(element: junit.Element) -> Case:
    """Name a test in a report. A class that could not be set up is reported under a made-up name."""
    group, name = element.get("classname"), element.get("name")
    return Case(group or name, "" if name in (group, *_CLASS_FAILURES) else name)


class _GradleReports(junit.ReportFiles):
    def __post_init__(self) -> None:
        # A task that is up to date writes no report. Without the old one, it runs again or comes from the cache.
        for old in self.written():
            old.unlink(missing_ok=True)
        super().__post_init__()

    def finish(self) -> None:
        probing.Records(self.launch, self.runner, self.report).finish()
        if not self.report.from_runner:
            super().finish()
        if (self.launch.scratch / "gradle/ignored").exists():
            self.report.excuse_all()
        elif self.report.has_failed and len(self.patterns) > 1:
            self.report.stopped = "may keep Gradle from other projects. Let the gate's own command start `./gradlew`."
