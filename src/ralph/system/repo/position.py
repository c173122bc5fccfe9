"""Where a repository stood before an agent ran, and the way back. The files are not touched."""

import os
import re
import shutil
from pathlib import Path

from msgspec import Struct

from ralph.system import files
from ralph.system.repo import index_lock
from ralph.system.repo.git import Git

_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply", "sequencer")
_SWITCH = re.compile(r"\tcheckout: moving from (\S+) to (\S+)$", re.MULTILINE)


class Position(Struct, frozen=True):
    branch: str  # a full ref, or "HEAD" when detached
    tips: dict[str, str]
    reflog_size: int
    unfinished: list[str]
    in_use: list[str] = []  # the branches of all work trees
    stashes: list[str] = []

    @property
    def commit(self) -> str:
        return self.tips.get(self.branch, "")


class Undone(Struct, frozen=True):
    commits: list[str]  # taken off their branches
    orphans: list[str]  # earlier tips and stashes that may have no ref left
    unmerged: list[str]  # the files of a merge that was left in conflict


def look(git: Git) -> Position:
    shape = "%(if)%(HEAD)%(then)*%(end) %(objectname) %(if)%(worktreepath)%(then)+%(end) %(refname)"
    listed = [line.split(" ") for line in git("for-each-ref", f"--format={shape}", "refs/heads").splitlines()]
    tips = {name: commit for _, commit, _, name in listed}
    branch = next((name for current, _, _, name in listed if current), "")
    if not branch:
        branch = git.ask("symbolic-ref", "--quiet", "HEAD")[1] or "HEAD"
        tips |= {"HEAD": git("rev-parse", "HEAD")} if branch == "HEAD" else {}
    reflog = git.dir / "logs" / "HEAD"
    stashes = (files.read(git.common / "logs" / "refs" / "stash") or b"").splitlines()
    return Position(
        branch,
        tips,
        reflog.stat().st_size if reflog.exists() else 0,
        unfinished(git),
        [name for _, _, used, name in listed if used],
        [entry.split()[1].decode() for entry in stashes],
    )


def unfinished(git: Git) -> list[str]:
    """The merges, rebases and the like that are under way."""
    return [name for name in _UNFINISHED if (git.dir / name).exists()]


def record(git: Git) -> Position:
    _saved_index(git).unlink(missing_ok=True)
    if (git.dir / "index").exists():
        _saved_index(git).parent.mkdir(exist_ok=True)
        shutil.copy2(git.dir / "index", _saved_index(git))
    return look(git)


def restore(git: Git, before: Position) -> Undone:
    """Put back HEAD, the index, and each branch that was used in this work tree or given a commit made in it."""
    now, unmerged = look(git), []
    index_lock.wait(git)
    if (saved := files.read(_saved_index(git))) != files.read(git.dir / "index"):
        unmerged = [entry.partition("\t")[2] for entry in git.ask("ls-files", "-z", "--unmerged")[1].split("\0")[:-1]]
        if saved is None:
            (git.dir / "index").unlink()
        else:
            Path(shutil.copy2(_saved_index(git), git.dir / "index.lock")).replace(git.dir / "index")
    for left in (git.dir / name for name in now.unfinished if name not in before.unfinished):
        shutil.rmtree(left) if left.is_dir() else left.unlink()
    used = {before.branch, now.branch} | (_visited(git, before) if now.reflog_size != before.reflog_size else set())
    moved = [name for name in used if now.tips.get(name) != before.tips.get(name)]
    made_here = {now.tips.get(name) for name in moved} - {None, *before.tips.values()}
    moved += [name for name in before.tips.keys() - {*moved, *now.in_use} if now.tips.get(name) in made_here]
    if now.branch != before.branch and before.branch != "HEAD":
        git("symbolic-ref", "HEAD", before.branch)
    for name in moved:
        (git.common / f"{name}.lock").unlink(missing_ok=True)
        if name in before.tips:
            git("update-ref", "--no-deref", "-m", "ralph: fold into the attempt", name, before.tips[name])
        elif name != "HEAD":
            git("update-ref", "-d", name)
    # The user may have moved or deleted these, in another terminal, so they are kept but not put back.
    others = (name for name in before.tips.keys() - {*moved, *now.in_use} if now.tips.get(name) != before.tips[name])
    orphans = [before.tips[name] for name in others] + [each for each in before.stashes if each not in now.stashes]
    return Undone([now.tips[name] for name in moved if name in now.tips], orphans, sorted(set(unmerged)))


def _visited(git: Git, since: Position) -> set[str]:
    entries = os.fsdecode((files.read(git.dir / "logs" / "HEAD") or b"")[since.reflog_size :])
    return {f"refs/heads/{name}" for pair in _SWITCH.findall(entries) for name in pair}


def _saved_index(git: Git) -> Path:
    return git.dir / "ralph" / "index-before"
