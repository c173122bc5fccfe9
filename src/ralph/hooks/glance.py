"""A quick look at a checkout, which tells whether its files have changed since the last one.

Git is started directly, since `system.repo` takes longer to import than all of this takes to run.
"""

import hashlib
import os
import re
import stat
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

_TIMEOUT_SECONDS = 60
_STATUS = ("status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames", "--untracked-files=all")
_FIELDS_BEFORE_VALUE = {"#": 2, "1": 8, "u": 10, "?": 1}
_GIT_LOCATION = ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE", "GIT_COMMON_DIR")
_BRANCHES = ("refs/heads", "refs/remotes")
_DOCUMENT = re.compile(r"\.(?:md|markdown|rst|adoc)$", re.IGNORECASE)
# These documents define the gates, or are data that tests read.
_READ_BY_CHECKS = re.compile(
    r"(?:^|/)(?:CLAUDE|AGENTS)\.md$|(?:^|/)_*(?:tests?|e2e|test[_-]?data|fixtures|snapshots|goldens?)_*/"
    r"|\.(?:approved|expected)\.",
    re.IGNORECASE,
)


class Stamp(NamedTuple):
    """Two are equal only while the files are. A digest is empty if no such file differs from HEAD."""

    head: str  # empty before the first commit
    code: str = ""
    prose: str = ""


class Glance(NamedTuple):
    root: Path
    common: Path  # the git directory that all worktrees share
    branch: bytes
    stamp: Stamp
    prose: list[str]  # the documents that differ from HEAD


def take(folder: Path) -> Glance | None:
    """Look at the checkout that holds a folder. None if there is none."""
    found = _git(folder, "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir")
    if found.returncode:
        return None
    root, common = map(Path, os.fsdecode(found.stdout).splitlines())
    status = _git(root, *_STATUS, "--ignore-submodules=none")
    headers = {}
    paths = []
    for record in os.fsdecode(status.stdout).split("\0")[:-1]:
        *fields, value = record.split(" ", _FIELDS_BEFORE_VALUE[record[0]])
        if record[0] == "#":
            headers[fields[1]] = value
        else:
            paths.append(value)
    paths.sort()
    code = _unknown() if status.returncode else _digest(root, [path for path in paths if not is_prose(path)])
    head = headers.get("branch.oid", "").replace("(initial)", "")
    prose = list(filter(is_prose, paths))
    branch = os.fsencode(headers.get("branch.head", ""))
    return Glance(root, common, branch, Stamp(head, code, _digest(root, prose)), prose)


def is_prose(path: str) -> bool:
    return bool(_DOCUMENT.search(path)) and not _READ_BY_CHECKS.search(path)


def changed_prose(seen: Glance, before: Stamp) -> list[str] | None:
    """List the documents that may have changed since a stamp. None if anything else has changed or been committed."""
    if seen.stamp.code != before.code:
        return None
    if seen.stamp.head == before.head:
        return seen.prose
    committed = _git(seen.root, "diff-tree", "-r", "-z", "--name-only", before.head, seen.stamp.head, "--")
    paths = os.fsdecode(committed.stdout).split("\0")[:-1]
    if committed.returncode or not all(map(is_prose, paths)):
        return None
    return seen.prose + paths


def tips(seen: Glance) -> list[str]:
    """List HEAD and the commits that the branches are at, the newest first."""
    listed = _words(seen.root, "for-each-ref", "--sort=-committerdate", "--format=%(objectname)", *_BRANCHES)
    return list(dict.fromkeys(filter(None, [seen.stamp.head, *listed])))


def written(seen: Glance, now: Sequence[str], before: Sequence[str], since: float) -> list[str]:
    """List the commits that were made here between two lists of `tips`, of which the first is from the time `since`.

    If anything was fetched since, a commit that a remote has counts only if the user made it after that time.
    """
    if set(now) <= set(before):
        return []
    new = "\n".join([*now, *(f"^{tip}" for tip in before), ""]).encode()
    listing = ("rev-list", "--ignore-missing", "--stdin")
    fetched = seen.root / os.fsdecode(_git(seen.root, "rev-parse", "--git-path", "FETCH_HEAD").stdout[:-1])
    if not fetched.exists() or fetched.stat().st_mtime < since:
        return _words(seen.root, *listing, stdin=new)
    user = re.search("<.*>", os.fsdecode(_git(seen.root, "var", "GIT_COMMITTER_IDENT").stdout))
    mine = ("--fixed-strings", f"--committer={user[0] if user else ''}", f"--max-age={int(since) + 1}")
    unshared = _words(seen.root, *listing, "--not", "--remotes", "FETCH_HEAD", stdin=new)
    return unshared + _words(seen.root, *listing, *mine, stdin=new)


def _digest(root: Path, paths: Sequence[str]) -> str:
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


def _words(folder: Path, *args: str, stdin: bytes = b"") -> list[str]:
    return _git(folder, *args, stdin=stdin).stdout.decode().split()


def _git(folder: Path, *args: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    env = {name: value for name, value in os.environ.items() if name not in _GIT_LOCATION}
    argv = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", "-C", str(folder), *args]
    return subprocess.run(argv, input=stdin, env=env, capture_output=True, timeout=_TIMEOUT_SECONDS, check=False)
