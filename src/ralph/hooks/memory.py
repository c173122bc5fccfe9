"""What is remembered of one agent's session between the calls of its hook."""

import contextlib
import os
import time
from pathlib import Path

from msgspec import Struct

from ralph.hooks.glance import Glance, Stamp
from ralph.system.files import StateFile, slug

_LIFETIME_SECONDS = 14 * 86400  # git keeps a tree that no ref reaches for as long


class Watched(Struct):
    """A checkout in which the session works: the project's, or another worktree of its repository."""

    path: bytes  # of the project in it
    base: str  # the tree or commit that the work is compared with; empty before the first commit
    head: str  # HEAD when `base` was last brought up to date
    branch: bytes  # and its branch
    settled: str  # the files when they were last checked or taken in, as a tree or a commit
    stamp: Stamp  # the files when the agent last rested
    sides: tuple[str, ...] = ()  # the trees that `base` joins, until their merge has passed
    may_check_prose: bool = True  # until the gates have been looked at

    @property
    def folder(self) -> Path:
        return Path(os.fsdecode(self.path))


Seen = list[tuple[Watched, Glance]]  # checkouts, each as it is now


class Memory(Struct):
    checkouts: list[Watched] = []  # the project's comes first
    tips: list[str] = []  # of the branches, when the turn began
    began: float = 0
    own: list[str] = []  # the commits that the session has made
    in_turn: bool = False  # it stays set if the user interrupts a turn, whose work is then still the agent's
    refusals: int = 0  # in a row


def file(git_dir: Path, agent: str, session: str) -> StateFile[Memory]:
    return StateFile(_folder(git_dir) / slug(f"{agent}-{session}"), Memory)


def forget_old(git_dir: Path) -> None:
    for each in _folder(git_dir).glob("*"):
        with contextlib.suppress(FileNotFoundError):  # another session is at it too
            if time.time() - each.stat().st_mtime > _LIFETIME_SECONDS:
                each.unlink()


def _folder(git_dir: Path) -> Path:
    return git_dir / "ralph" / "hook" / "sessions"
