"""The lock on the user's index, which a git that was killed leaves behind."""

import contextlib
import time
from pathlib import Path

from ralph.errors import RalphError
from ralph.system.repo.git import Git

_GRACE_SECONDS, _PATIENCE_SECONDS = 1, 30


def wait(git: Git) -> None:
    """An editor may hold it for a moment, and `git commit` for as long as its message takes. A stale one is removed."""
    lock, began = git.dir / "index.lock", time.monotonic()
    while lock.exists():
        waited = time.monotonic() - began
        if waited > _GRACE_SECONDS and not _git_runs_in(git.root):
            lock.unlink(missing_ok=True)
        elif waited > _PATIENCE_SECONDS:
            raise RalphError(f"Another git command holds {lock}.", "Let it finish, and start again. The work is kept.")
        time.sleep(0.05)


def _git_runs_in(root: Path) -> bool:
    import psutil

    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if process.name() == "git" and Path(process.cwd()).is_relative_to(root):
                return True
    return False
