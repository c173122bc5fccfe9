"""A quick look at a checkout, which tells whether any file has changed since the last one."""

import hashlib
import os
import stat
import subprocess
from pathlib import Path
from typing import NamedTuple

_TIMEOUT_SECONDS = 60
_STATUS = ("status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames", "--untracked-files=all")
_FIELDS_BEFORE_PATH = {b"1": 8, b"u": 10, b"?": 1}
_GIT_LOCATION = ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE", "GIT_COMMON_DIR")


class Glance(NamedTuple):
    root: Path
    git_dir: Path
    head: str  # empty before the first commit
    is_clean: bool
    stamp: str  # the same only while the files are; empty if that cannot be told


def take(folder: Path) -> Glance | None:
    """Look at the checkout that holds a folder. None if there is none.

    Git is started directly, since `system.repo` takes longer to import than all of this takes to run.
    """
    found = _git(folder, "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-dir")
    if found.returncode:
        return None
    root, git_dir = map(Path, os.fsdecode(found.stdout).splitlines())
    status = _git(root, *_STATUS, "--ignore-submodules=none")
    records = status.stdout.split(b"\0")[:-1]
    head = next((record.split()[-1].decode() for record in records if record.startswith(b"# branch.oid ")), "")
    paths = [record.split(b" ", _FIELDS_BEFORE_PATH[record[:1]])[-1] for record in records if record[:1] != b"#"]
    stamps = [_stamp(root / os.fsdecode(path)) for path in paths]
    is_known = status.returncode == 0 and None not in stamps
    stamp = hashlib.sha256(repr((head, paths, stamps)).encode()).hexdigest() if is_known else ""
    return Glance(root, git_dir, "" if head == "(initial)" else head, is_known and not paths, stamp)


def moves(root: Path) -> int:
    """Count the entries in the reflog of HEAD."""
    return int(_git(root, "rev-list", "--walk-reflogs", "--count", "HEAD", "--").stdout or 0)


def _stamp(file: Path) -> tuple[int, ...] | None:
    """None for a submodule or another repository, whose files git does not list."""
    try:
        status = file.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return ()
    return None if stat.S_ISDIR(status.st_mode) else (status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def _git(folder: Path, *args: str) -> subprocess.CompletedProcess[bytes]:
    env = {name: value for name, value in os.environ.items() if name not in _GIT_LOCATION}
    argv = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", *args]
    return subprocess.run(argv, cwd=folder, env=env, capture_output=True, timeout=_TIMEOUT_SECONDS, check=False)
