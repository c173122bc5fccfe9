"""A quick look at a checkout, which tells whether its files have changed since the last one.

Git is started directly, since `system.repo` takes longer to import than all of this takes to run.
"""

import hashlib
import os
import re
import stat
import subprocess
from pathlib import Path
from typing import NamedTuple

_TIMEOUT_SECONDS = 60
_PLACES = ("--path-format=absolute", "--show-toplevel", "--git-common-dir", "--git-path", "FETCH_HEAD")
_STATUS = ("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=none")
_GIT_LOCATION = ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE", "GIT_COMMON_DIR")
_DOCUMENT = re.compile(r"(?i)\.(?:md|markdown|rst|adoc)$")
# These documents define the gates, or are data that tests read.
_READ_BY_CHECKS = re.compile(
    r"(?i)(?:^|/)(?:CLAUDE|AGENTS)\.md$|(?:^|/)_*(?:tests?|e2e|test[_-]?data|fixtures|snapshots|goldens?)_*/"
    r"|\.(?:approved|expected)\."
)


class Stamp(NamedTuple):
    """Two are equal only while the files are. A digest is empty if no such file differs from HEAD."""

    head: str  # empty before the first commit
    code: str = ""
    prose: str = ""


class Glance(NamedTuple):
    root: Path
    common: Path  # the git directory that all worktrees share
    fetched: Path  # the file that a fetch writes
    branch: bytes
    stamp: Stamp
    prose: list[str]  # the documents that differ from HEAD


def take(folder: Path) -> Glance | None:
    """Look at the checkout that holds a folder. None if there is none."""
    is_checkout, found = _git(folder, "rev-parse", *_PLACES, "--revs-only", "HEAD", "--abbrev-ref", "HEAD")
    if not is_checkout:
        return None
    lines = [*found.splitlines(), "", ""]  # before the first commit, HEAD gives none
    root, common, fetched = map(Path, lines[:3])
    head, branch = lines[3:5]
    is_known, status = _git(root, *_STATUS)
    paths = sorted(record[3:] for record in status.split("\0")[:-1])
    code = _digest(root, [path for path in paths if not is_prose(path)]) if is_known else _unknown()
    prose = list(filter(is_prose, paths))
    return Glance(root, common, fetched, os.fsencode(branch), Stamp(head, code, _digest(root, prose)), prose)


def is_prose(path: str) -> bool:
    return bool(_DOCUMENT.search(path)) and not _READ_BY_CHECKS.search(path)


def changed_prose(seen: Glance, before: Stamp) -> list[str] | None:
    """List the documents that may have changed since a stamp. None if anything else has changed or been committed."""
    if seen.stamp.code != before.code:
        return None
    if seen.stamp.head == before.head:
        return seen.prose
    is_known, committed = _git(seen.root, "diff-tree", "-r", "-z", "--name-only", before.head, seen.stamp.head, "--")
    paths = committed.split("\0")[:-1]
    return seen.prose + paths if is_known and all(map(is_prose, paths)) else None


def tips(seen: Glance) -> list[str]:
    """List HEAD and the commits that the branches are at, the newest first."""
    branches = ("refs/heads", "refs/remotes")
    _, listed = _git(seen.root, "for-each-ref", "--sort=-committerdate", "--format=%(objectname)", *branches)
    return list(dict.fromkeys(f"{seen.stamp.head} {listed}".split()))


def written(seen: Glance, now: list[str], before: list[str], since: float) -> list[str]:
    """List the commits that were made here between two lists of `tips`, of which the first is from the time `since`.

    If anything was fetched since, a commit that a remote has counts only if the user made it after that time.
    """

    def new(*limits: str) -> list[str]:
        between = "\n".join([*now, *(f"^{tip}" for tip in before), ""])
        return _git(seen.root, "rev-list", "--ignore-missing", "--stdin", *limits, stdin=between)[1].split()

    if set(now).issubset(before):
        return []
    if not seen.fetched.exists() or seen.fetched.stat().st_mtime < since:
        return new()
    user = "".join(re.findall("<.*>", _git(seen.root, "var", "GIT_COMMITTER_IDENT")[1]))
    mine = new("--fixed-strings", f"--committer={user}", f"--max-age={int(since) + 1}")
    return new("--not", "--remotes", "FETCH_HEAD") + mine


def _digest(root: Path, paths: list[str]) -> str:
    stamps = [(path, _stamp(root / path)) for path in paths]
    return hashlib.sha256(ascii(stamps).encode()).hexdigest() if paths else ""


def _stamp(file: Path) -> object:
    try:
        status = file.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    if stat.S_ISDIR(status.st_mode):  # a submodule or another repository, whose files git does not list
        return _unknown()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _unknown() -> str:
    """Make a stamp that equals no other."""
    return os.urandom(16).hex()


def _git(folder: Path, *args: str, stdin: str = "") -> tuple[bool, str]:
    """Tell whether a command succeeded, and give its output."""
    env = {name: value for name, value in os.environ.items() if name not in _GIT_LOCATION}
    argv = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", "-C", str(folder), *args]
    done = subprocess.run(argv, input=stdin.encode(), env=env, capture_output=True, timeout=_TIMEOUT_SECONDS)
    return not done.returncode, os.fsdecode(done.stdout)
