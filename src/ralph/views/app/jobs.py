"""Commands that the app starts and that take a while. Each goes on if the app is closed."""

import shlex
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence

from ralph.decisions.project import Project
from ralph.errors import RalphError
from ralph.system import files, process

_TAIL_LINES = 12


class Errand:
    """One command of Ralph's, running or ended."""

    def __init__(self, project: Project, arguments: Sequence[str], settings: Mapping[str, str] = {}) -> None:
        self.command = shlex.join(["ralph", *arguments])
        self._log = project.journal.home / "runs" / f"ui-{time.time_ns()}" / f"{arguments[0]}.log"
        self._log.parent.mkdir(parents=True)
        with self._log.open("wb") as output:
            self.child = subprocess.Popen(
                [sys.executable, "-P", "-m", "ralph", *arguments],  # -P keeps the project's modules out
                cwd=project.folder,
                env=process.environment(**settings),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    @property
    def code(self) -> int | None:
        """Give its exit code, or None while it runs."""
        return self.child.poll()

    @property
    def output(self) -> str:
        """Give the last lines that it printed."""
        lines = (files.read(self._log) or b"").splitlines()
        return b"\n".join(lines[-_TAIL_LINES:]).decode(errors="replace").strip()


Jobs = dict[str, Errand]  # the latest "run" and the latest "drop"


def require_free(jobs: Jobs, kind: str) -> None:
    if kind in jobs and jobs[kind].code is None:
        raise RalphError(f"`{jobs[kind].command}` is still going.", "Wait for it to end.")
