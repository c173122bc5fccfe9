"""Where Ralph keeps what it knows about a project, out of reach of `git clean`."""

import contextlib
import os
from pathlib import Path

from ralph.system.files import make_private, slug
from ralph.system.repo.git import Git


def user_folder() -> Path:
    """Give the folder for all projects. Only the user can open it, since workspaces hold copies of `.env` files."""
    with contextlib.suppress(OSError):  # whoever needs to write there reports it
        make_private(_user_path())
    return _user_path()


def _user_path() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state") / "ralph"


def held_out_folder() -> Path:
    """Name the folder in which held-out tests run and leave their output. The sandbox hides it."""
    return user_folder().resolve() / "held-out"


def project_folder(folder: Path, git: Git | None) -> Path:
    """Name the folder of the journal and the logs. A repository's worktrees share them."""
    return git.common / "ralph" if git else _user_path() / "projects" / slug(str(folder.resolve()))


def checkout_folder(folder: Path, git: Git | None) -> Path:
    """Name the folder of the lock and the notes of one work tree."""
    return git.dir / "ralph" if git else project_folder(folder, None)
