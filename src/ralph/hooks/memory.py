"""What is remembered of one agent's session between the calls of its hook."""

import contextlib
import time
from pathlib import Path

from msgspec import Struct

from ralph.system.files import StateFile, slug

_LIFETIME_SECONDS = 14 * 86400  # git keeps a tree that no ref reaches for as long


class Memory(Struct):
    folder: bytes  # the project; the agent's working directory may wander
    base: str  # the tree or commit that the work is compared with; empty before the first commit
    head: str  # HEAD when `base` was last brought up to date
    moves: int  # and the length of its reflog then
    settled: str  # the files when the last turn ended, as a tree or a commit
    stamp: str = ""  # and as `glance` saw them
    in_turn: bool = False  # it stays set if the user interrupts a turn, whose work is then still the agent's
    refusals: int = 0  # in a row
    declared: list[str] = []  # the findings for which the agent has given its reason


def file(git_dir: Path, agent: str, session: str) -> StateFile[Memory]:
    return StateFile(_folder(git_dir) / slug(f"{agent}-{session}"), Memory)


def forget_old(git_dir: Path) -> None:
    for each in _folder(git_dir).glob("*"):
        with contextlib.suppress(FileNotFoundError):  # another session is at it too
            if time.time() - each.stat().st_mtime > _LIFETIME_SECONDS:
                each.unlink()


def _folder(git_dir: Path) -> Path:
    return git_dir / "ralph" / "hook" / "sessions"
