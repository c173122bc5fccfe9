"""Commands that the app starts and that take a while. Each goes on if the app is closed."""

import shlex
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ralph.errors import RalphError
from ralph.system import process

JobKind = Literal["run", "drop"]
_TAIL_LINES = 12


@dataclass(frozen=True)
class Errand:
    kind: JobKind
    command: str  # as one would type it
    child: "subprocess.Popen[bytes]"
    log: Path

    @property
    def code(self) -> int | None:
        """Its exit code, or None while it runs."""
        return self.child.poll()

    @property
    def output(self) -> str:
        """The last lines that it printed."""
        if not self.log.is_file():
            return ""
        with self.log.open(errors="replace") as file:
            return "".join(deque(file, maxlen=_TAIL_LINES)).strip()


class Jobs:
    """The latest job of each kind."""

    def __init__(self, folder: Path, logs: Path) -> None:
        self._folder = folder
        self._logs = logs
        self._latest: dict[JobKind, Errand] = {}
        self._lock = threading.Lock()

    def all(self) -> list[Errand]:
        with self._lock:
            return list(self._latest.values())

    def version(self) -> str:
        return ",".join(f"{job.child.pid}:{job.code}" for job in self.all())

    def start(self, kind: JobKind, arguments: Sequence[str], settings: Mapping[str, str] = {}) -> None:
        with self._lock:
            last = self._latest.get(kind)
            if last and last.code is None:
                raise RalphError(f"`{last.command}` is still going.", "Wait for it to end.")
            log = self._logs / f"ui-{time.time_ns()}" / f"{kind}.log"
            log.parent.mkdir(parents=True)
            with log.open("wb") as output:
                child = subprocess.Popen(
                    [sys.executable, "-P", "-m", "ralph", *arguments],  # -P keeps the project's modules out
                    cwd=self._folder,
                    env=process.environment(**settings),
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                )
            self._latest[kind] = Errand(kind, shlex.join(["ralph", *arguments]), child, log)

    def dismiss(self) -> None:
        """Forget the jobs that have ended."""
        with self._lock:
            self._latest = {kind: job for kind, job in self._latest.items() if job.code is None}
