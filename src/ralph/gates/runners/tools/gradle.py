"""Gradle, which writes JUnit reports unasked. An init script keeps it going and narrows it."""

import glob
import posixpath
import re
import shlex

from ralph.gates.runners import junit
from ralph.gates.runners.launch import Launch
from ralph.gates.runners.model import Case
from ralph.gates.runners.runner import Reader, Runner
from ralph.gates.runners.tools import classes
from ralph.gates.runners.wrapping import wrap

_BUILD_FILE = r"(?:.*/)?(?:[^/]*\.gradle(?:\.kts)?)"


class Gradle(Runner):
    program = re.compile(r"(?i)\bgradlew?\b")
    manifests = ("*.gradle", "*.gradle.kts")

    def is_used(self, launch: Launch) -> bool:
        return not launch.gate.lists_findings and super().is_used(launch)

    def prepare(self, launch: Launch) -> Reader:
        words = ["--init-script", str(launch.probe("init.gradle", "gradle/init.gradle"))]
        wrap(launch, "gradle", add=words, drop=["--fail-fast"])
        launch.command = re.sub(r"/gradlew(?= )", lambda found: f"{found[0]} {shlex.join(words)}", launch.command)
        if "/gradlew " in launch.command:
            launch.command = launch.command.replace(" --fail-fast", "")
        if launch.accepted or launch.only:  # Ralph tells new failures by their names
            launch.write("gradle/ignore-failures", "")
        patterns = _report_patterns(launch)
        # A task that is up to date writes no report. Without the old one, it runs again or comes from the cache.
        for pattern in patterns:
            for old in launch.folder.glob(pattern):
                old.unlink(missing_ok=True)
        return _Reports(launch, patterns, classes.identify)

    def narrow(self, launch: Launch) -> None:
        patterns = []
        for name, methods in classes.selected(launch, classes.JVM_SUFFIXES).items():
            patterns += [f"*{name}.{method}" for method in methods] or [f"*{name}*"]
        launch.write("gradle/tests", "\n".join(patterns))

    def holds(self, path: str, case: Case) -> bool:
        return classes.holds(path, case, classes.JVM_SUFFIXES)


def _report_patterns(launch: Launch) -> list[str]:
    """A subproject has a build file or sources of its own. Those of other gates' folders are left alone."""
    projects = {posixpath.dirname(path) for path in launch.survey.find(_BUILD_FILE)}
    projects |= {path.partition("/src/")[0] for path in launch.survey.find(r".+/src/.*\.(?:java|kt|groovy|scala)")}
    own = [each for each in sorted(projects) if f"{each}/".startswith(posixpath.join(launch.gate.folder, ""))]
    return [posixpath.join(glob.escape(each), "build/test-results/*/TEST-*.xml") for each in own]


class _Reports(junit.Files):
    def finish(self) -> None:
        super().finish()
        if (self.launch.scratch / "gradle/ignored").exists():
            self.report.excuse_all()
        elif self.report.has_failed and len(self._patterns) > 1:
            self.report.stopped = "may keep Gradle from other projects. Let the gate's own command start `./gradlew`."
