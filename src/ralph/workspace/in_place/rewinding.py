"""What happened to the user's repository during an agent's call, and the way back. No file is touched.

Ralph cannot tell the agent's git commands from the user's. So it rewinds only the branch that the run works on.
"""

import os
import re
import shutil

from msgspec import Struct
from msgspec.structs import replace

from ralph.system import files
from ralph.system.repo import locks, position
from ralph.system.repo.git import Git
from ralph.system.repo.position import Position

_AUTOSTASHES = ("MERGE_AUTOSTASH", "rebase-merge/autostash", "rebase-apply/autostash")
_REFLOG_LINE = re.compile(r"^(\w+) (\w+) [^\t\n]*\t(\w+)", re.MULTILINE)  # old commit, new commit, command


class Events(Struct, frozen=True):
    """What happened to a repository during a call."""

    now: Position
    base: str  # where the run's branch belongs: its old tip, or where a pull took that
    commits: list[str]  # tips made during the call that no branch will hold
    dropped: list[str] = []  # stashes, and old tips of other branches, that no branch holds
    moved: list[str] = []  # the other branches that were made, moved or deleted


def since(git: Git, before: Position, private_commits: list[str] | None = None) -> Events:
    """Find out what happened. `private_commits` are those of an agent that had no way to the real refs."""
    now = position.look(git)
    logged = (files.read(git.dir / "logs" / "HEAD") or b"")[before.reflog_size :]
    reflog = _REFLOG_LINE.findall(os.fsdecode(logged))
    made = [old for old, _, command in reflog if command in ("reset", "checkout")]
    made += [files.read_text(git.dir / name).strip() for name in _AUTOSTASHES if not before.unfinished]
    if private_commits is not None:
        commits = _unreachable(git, made + private_commits, before.commit, before.branch)
        return Events(replace(now, branch=before.branch, tips=before.tips), before.commit, commits)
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
    return ["--not", f"--exclude={branch.removeprefix('refs/heads/')}", "--branches", *base.split()]


def _unreachable(git: Git, commits: list[str], base: str, branch: str) -> list[str]:
    """Pick the fewest of `commits` that hold all that would be on no branch once `branch` is back at `base`."""
    candidates = {commit for commit in commits if commit.strip("0") and commit != base}
    if not candidates:
        return []
    listed = git("rev-list", "--parents", "--ignore-missing", *sorted(candidates), *held_by_branches(base, branch))
    return position.tips_among(listed)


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
    lock = git.dir / "index.lock"
    locks.wait(lock, git.root)
    if not position.index_changed(git):
        return []
    conflicts = position.unmerged(git)
    if position.saved_index(git).exists():
        shutil.copy2(position.saved_index(git), lock)
        lock.replace(git.dir / "index")
    else:
        (git.dir / "index").unlink()
    return conflicts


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
