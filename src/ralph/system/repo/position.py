"""Where a repository stood before an agent's call, what happened to it since, and the way back. No file is touched.

Ralph cannot tell the agent's git commands from the user's. So it rewinds only the branch that the run works on.
"""

import os
import re
import shutil
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ralph.system import files
from ralph.system.repo import locks
from ralph.system.repo.git import Git

_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply", "sequencer")
_AUTOSTASHES = ("MERGE_AUTOSTASH", "rebase-merge/autostash", "rebase-apply/autostash")
_REFLOG_LINE = re.compile(r"^(\w+) (\w+) [^\t\n]*\t(\w+)", re.MULTILINE)  # old commit, new commit, command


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


class Events(Struct, frozen=True):
    """What happened to a repository during a call."""

    now: Position
    base: str  # where the run's branch belongs: its old tip, or where a pull took that
    commits: list[str]  # tips made during the call that no branch will hold
    dropped: list[str]  # stashes, and old tips of other branches, that no branch holds
    moved: list[str]  # the other branches that were made, moved or deleted


def look(git: Git) -> Position:
    shape = "%(if)%(HEAD)%(then)*%(end) %(objectname) %(if)%(worktreepath)%(then)+%(end) %(refname)"
    listed = [line.split(" ") for line in git("for-each-ref", f"--format={shape}", "refs/heads").splitlines()]
    tips = {name: commit for _, commit, _, name in listed}
    branch = next((name for current, _, _, name in listed if current), "")
    if not branch:
        branch = git.ask("symbolic-ref", "--quiet", "HEAD")[1] or "HEAD"
    if branch == "HEAD":
        tips["HEAD"] = git("rev-parse", "HEAD")
    reflog = git.dir / "logs" / "HEAD"
    return Position(
        branch=branch,
        tips=tips,
        reflog_size=reflog.stat().st_size if reflog.exists() else 0,
        unfinished=unfinished(git),
        in_use=[name for _, _, used, name in listed if used],
        stashes=stashes(git.common),
    )


def unfinished(git: Git) -> list[str]:
    """List the merges, rebases and the like that are under way."""
    return [name for name in _UNFINISHED if (git.dir / name).exists()]


def stashes(common: Path) -> list[str]:
    entries = (files.read(common / "logs" / "refs" / "stash") or b"").splitlines()
    return [entry.split()[1].decode() for entry in entries]


def record(git: Git) -> Position:
    """Save the index, and give the rest of the position."""
    saved_index(git).unlink(missing_ok=True)
    if (git.dir / "index").exists():
        saved_index(git).parent.mkdir(exist_ok=True)
        shutil.copy2(git.dir / "index", saved_index(git))
    return look(git)


def saved_index(git: Git) -> Path:
    return git.dir / "ralph" / "index-before"


def index_changed(git: Git) -> bool:
    return files.read(saved_index(git)) != files.read(git.dir / "index")


def since(git: Git, before: Position, private_commits: list[str] | None = None) -> Events:
    """Find out what happened. `private_commits` are those of an agent that had no way to the real refs."""
    now = look(git)
    reflog = _reflog_since(git, before) if now.reflog_size != before.reflog_size else []
    made = [old for old, _, command in reflog if command in ("reset", "checkout")]
    made += [_text(git.dir / name) for name in _AUTOSTASHES if not before.unfinished]
    if private_commits is not None:
        commits = _unreachable(git, made + private_commits, before.commit, before.branch)
        return Events(replace(before, unfinished=now.unfinished), before.commit, commits, dropped=[], moved=[])
    base = _after_pulls(git, before, now, reflog)
    made += [now.commit, now.tips.get(before.branch, "")]
    others = (before.tips.keys() | now.tips.keys()) - {"HEAD", before.branch}
    elsewhere = set(now.in_use) - {now.branch}
    moved = sorted(name for name in others - elsewhere if now.tips.get(name) != before.tips.get(name))
    old_tips = _unreachable(git, [before.tips.get(name, "") for name in moved], base, before.branch)
    return Events(
        now=now,
        base=base,
        commits=_unreachable(git, [commit for commit in made if commit != before.commit], base, before.branch),
        dropped=old_tips + [stash for stash in before.stashes if stash not in now.stashes],
        moved=moved,
    )


def held_by_branches(base: str, branch: str) -> list[str]:
    """Give the arguments of `git rev-list` that leave out what the branches hold once `branch` is back at `base`."""
    others = [f"--exclude={branch.removeprefix('refs/heads/')}", "--branches"]
    return ["--not", *others, *([base] if base else [])]


def _unreachable(git: Git, commits: list[str], base: str, branch: str) -> list[str]:
    """Pick the fewest of `commits` that hold all that would be on no branch once `branch` is back at `base`."""
    candidates = {commit for commit in commits if commit.strip("0") and commit != base}
    if not candidates:
        return []
    listed = git("rev-list", "--parents", "--ignore-missing", *sorted(candidates), *held_by_branches(base, branch))
    return tips_among(listed)


def tips_among(listed: str) -> list[str]:
    """Pick from the output of `git rev-list --parents` the commits that are no other's parent."""
    rows = [line.split() for line in listed.splitlines()]
    parents = {parent for row in rows for parent in row[1:]}
    return [row[0] for row in rows if row[0] not in parents]


def restore(git: Git, before: Position, events: Events) -> list[str]:
    """Put back the index, HEAD and the run's branch. Returns the files of a merge that was left in conflict."""
    conflicts = _restore_index(git)
    was_pulled = events.base != before.commit
    if was_pulled and not git.ask("read-tree", "-m", "-i", before.commit, events.base)[0]:
        git("read-tree", "--reset", events.base)
    for name in set(events.now.unfinished) - set(before.unfinished):
        files.remove(git.dir / name)
    _restore_head(git, before.branch, events)
    return conflicts


def _restore_index(git: Git) -> list[str]:
    locks.wait(git.dir / "index.lock", git.root)
    if not index_changed(git):
        return []
    conflicts = unmerged(git)
    if saved_index(git).exists():
        shutil.copy2(saved_index(git), git.dir / "index.lock")
        (git.dir / "index.lock").replace(git.dir / "index")
    else:
        (git.dir / "index").unlink()
    return conflicts


def unmerged(git: Git) -> list[str]:
    """List the files of a merge that was left in conflict."""
    entries = git.ask("ls-files", "-z", "--unmerged")[1].split("\0")[:-1]
    return sorted({entry.partition("\t")[2] for entry in entries})


def _restore_head(git: Git, branch: str, events: Events) -> None:
    if events.now.branch != branch and branch != "HEAD":
        git("symbolic-ref", "HEAD", branch)
    if events.now.tips.get(branch, "") == events.base:
        return
    if events.base:
        git("update-ref", "--no-deref", "-m", "ralph: fold into the attempt", branch, events.base)
    else:
        git("update-ref", "-d", branch)


def _after_pulls(git: Git, before: Position, now: Position, reflog: list[tuple[str, str, str]]) -> str:
    """Follow the pulls that came before any commit. What a remote has is not the attempt's work, whoever pulled it."""
    base = before.commit
    for old, new, command in reflog:
        if old == base and command in ("pull", "merge"):
            base = new
    if base == before.commit or not git.contains(now.tips.get(before.branch, before.commit), base):
        return before.commit
    new_commits = "--no-merges", "--cherry-pick", "--right-only", f"{before.commit}...{base}"
    return before.commit if git("rev-list", *new_commits, "--not", "--remotes") else base


def _reflog_since(git: Git, before: Position) -> list[tuple[str, str, str]]:
    return _REFLOG_LINE.findall(os.fsdecode((files.read(git.dir / "logs" / "HEAD") or b"")[before.reflog_size :]))


def _text(file: Path) -> str:
    return os.fsdecode(files.read(file) or b"").strip()
