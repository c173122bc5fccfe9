"""Git's lock files, which a git that was killed leaves behind."""

import contextlib
import re
import time
from pathlib import Path

from ralph.errors import RalphError
from ralph.system import files, interrupt

_GRACE_SECONDS = 1
_PATIENCE_SECONDS = 30
_TAKEN = re.compile(r"(?:Unable to create '|could not lock config file )(.+?)(?:\.lock')?: File exists")


def named_in(error: str) -> Path | None:
    """Find the lock that one of git's errors complains of."""
    match = _TAKEN.search(error)
    return Path(f"{match[1]}.lock") if match else None


def wait(lock: Path, root: Path) -> None:
    """Wait until a lock of the checkout at `root` is free, and remove it if no git runs that could hold it.

    An editor may hold it for a moment, and `git commit` for as long as its message takes.
    """
    began = time.monotonic()
    while lock.exists():
        waited = time.monotonic() - began
        if waited > _GRACE_SECONDS:
            if not _git_runs_in(_users_of(lock, root)):
                lock.unlink(missing_ok=True)
                return
            interrupt.check()
        if waited > _PATIENCE_SECONDS:
            cure = "Let it finish, or delete that file if none is at work, and start again. The work is kept."
            raise RalphError(f"Another git command holds {lock}.", cure)
        time.sleep(0.05)


def _users_of(lock: Path, root: Path) -> list[Path]:
    """List the folders in which a git could hold a lock. Most are shared by all of a repository's worktrees."""
    common = next((folder for folder in lock.parents if (folder / "objects").is_dir()), None)
    if common is None or lock.name in ("index.lock", "HEAD.lock"):
        return [root]
    return [root, common.parent, *(Path(files.read_text(file)).parent for file in common.glob("worktrees/*/gitdir"))]


def _git_runs_in(roots: list[Path]) -> bool:
    import psutil

    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if process.name() == "git" and any(map(Path(process.cwd()).is_relative_to, roots)):
                return True
    return False
