"""Where a repository stood before an agent ran, and the way back. The files are not touched."""

import os
import re
import shutil
from pathlib import Path

from msgspec import Struct

from ralph.system import files
from ralph.system.checkout import wait_for_index
from ralph.system.git import Git

_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply", "sequencer")
_SWITCH = re.compile(r"\tcheckout: moving from (\S+) to (\S+)$", re.MULTILINE)


class Position(Struct, frozen=True):
    branch: str  # a full ref, or "HEAD" when detached
    tips: dict[str, str]
    reflog_size: int
    unfinished: list[str]

    @property
    def commit(self) -> str:
        return self.tips.get(self.branch, "")


def look(git: Git) -> Position:
    listed = git("for-each-ref", "--format=%(HEAD)%(objectname) %(refname)", "refs/heads").splitlines()
    tips = {name: commit for commit, name in (line[1:].split(" ", 1) for line in listed)}
    branch = next((line[1:].split(" ", 1)[1] for line in listed if line[0] == "*"), "")
    if not branch:
        branch = git.ask("symbolic-ref", "--quiet", "HEAD")[1] or "HEAD"
        tips |= {"HEAD": git("rev-parse", "HEAD")} if branch == "HEAD" else {}
    reflog = git.dir / "logs" / "HEAD"
    return Position(branch, tips, reflog.stat().st_size if reflog.exists() else 0, unfinished(git))


def unfinished(git: Git) -> list[str]:
    """The merges, rebases and the like that are under way."""
    return [name for name in _UNFINISHED if (git.dir / name).exists()]


def record(git: Git) -> Position:
    _saved_index(git).unlink(missing_ok=True)
    if (git.dir / "index").exists():
        _saved_index(git).parent.mkdir(exist_ok=True)
        shutil.copy2(git.dir / "index", _saved_index(git))
    return look(git)


def restore(git: Git, before: Position) -> list[str]:
    """Put back HEAD, the index and each branch that was used in this work tree. Returns the commits taken off."""
    now = look(git)
    wait_for_index(git)
    if (saved := files.read(_saved_index(git))) != files.read(git.dir / "index"):
        if saved is None:
            (git.dir / "index").unlink()
        else:
            Path(shutil.copy2(_saved_index(git), git.dir / "index.lock")).replace(git.dir / "index")
    for left in (git.dir / name for name in now.unfinished if name not in before.unfinished):
        shutil.rmtree(left) if left.is_dir() else left.unlink()
    used = {before.branch, now.branch} | (_visited(git, before) if now.reflog_size != before.reflog_size else set())
    moved = [name for name in used if now.tips.get(name) != before.tips.get(name)]
    if now.branch != before.branch and before.branch != "HEAD":
        git("symbolic-ref", "HEAD", before.branch)
    for name in moved:
        (git.common / f"{name}.lock").unlink(missing_ok=True)
        if name in before.tips:
            git("update-ref", "--no-deref", "-m", "ralph: fold into the attempt", name, before.tips[name])
        elif name != "HEAD":
            git("update-ref", "-d", name)
    return [now.tips[name] for name in moved if name in now.tips]


def _visited(git: Git, since: Position) -> set[str]:
    entries = os.fsdecode((files.read(git.dir / "logs" / "HEAD") or b"")[since.reflog_size :])
    return {f"refs/heads/{name}" for pair in _SWITCH.findall(entries) for name in pair}


def _saved_index(git: Git) -> Path:
    return git.dir / "ralph" / "index-before"
