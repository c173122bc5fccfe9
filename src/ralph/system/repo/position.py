"""Where a repository stands: its branches, stash and index, and the merges that are under way."""

import contextlib
import re
import shutil
from pathlib import Path

from msgspec import Struct

from ralph.system import files
from ralph.system.repo.git import Git

_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply", "sequencer")


class Position(Struct, frozen=True):
    branch: str  # a full ref, or "HEAD" when detached
    tips: dict[str, str]
    reflog_size: int
    unfinished: list[str]
    in_use: list[str] = []  # the branches of all work trees
    stashes: list[str] = []
    remotes: dict[str, str] = {}  # the tips of the remote branches
    settings: bytes | None = None  # the repository's own

    @property
    def commit(self) -> str:
        return self.tips.get(self.branch, "")


def look(git: Git) -> Position:
    shape = "%(refname) %(objectname) %(if)%(worktreepath)%(then)+%(end)"
    tips: dict[str, str] = {}
    remotes = {}
    in_use = []
    for line in git("for-each-ref", f"--format={shape}", "refs/heads", "refs/remotes").splitlines():
        name, commit, is_used = line.split(" ")
        if name.startswith("refs/remotes/"):
            remotes[name] = commit
        else:
            tips[name] = commit
        if is_used:
            in_use.append(name)
    branch = "HEAD"
    if current := git.branch():
        branch = f"refs/heads/{current}"
    else:
        tips[branch] = git("rev-parse", "HEAD")
    return Position(
        branch=branch,
        tips=tips,
        reflog_size=files.size(git.dir / "logs" / "HEAD"),
        unfinished=unfinished(git),
        in_use=in_use,
        stashes=stashes(git.common),
        remotes=remotes,
        settings=files.read(git.common / "config"),
    )


def unfinished(git: Git) -> list[str]:
    """List the merges, rebases and the like that are under way."""
    return [name for name in _UNFINISHED if (git.dir / name).exists()]


def stashes(common: Path) -> list[str]:
    """List the commits in the stash, from its log."""
    return re.findall(r"(?m)^\w+ (\w+) ", files.read_text(common / "logs" / "refs" / "stash"))


def save_index(git: Git) -> None:
    """Copy the index as it is before an agent's call."""
    saved = saved_index(git)
    saved.parent.mkdir(exist_ok=True)
    saved.unlink(missing_ok=True)
    with contextlib.suppress(FileNotFoundError):
        shutil.copy2(git.dir / "index", saved)


def saved_index(git: Git) -> Path:
    return git.dir / "ralph" / "index-before"


def index_changed(git: Git) -> bool:
    return files.read(saved_index(git)) != files.read(git.dir / "index")


def tips_among(listed: str) -> list[str]:
    """Pick from the output of `git rev-list --parents` the commits that are no other's parent."""
    rows = [line.split() for line in listed.splitlines()]
    parents = {parent for row in rows for parent in row[1:]}
    return [row[0] for row in rows if row[0] not in parents]


def unmerged(git: Git) -> list[str]:
    """List the files of a merge that was left in conflict."""
    entries = git.fields("ls-files", "-z", "--unmerged", check=False)
    return sorted({entry.partition("\t")[2] for entry in entries})
