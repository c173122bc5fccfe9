"""Copies of the user's untracked files, kept outside git, so that an agent's `git clean` loses nothing."""

import filecmp
import os
import shutil
import time
from collections.abc import Iterable
from pathlib import Path

from ralph.system.repo.checkout import Checkout

FILE_LIMIT = 20 * 2**20
TOTAL_LIMIT = 500 * 2**20


def protect(checkout: Checkout, paths: Iterable[str]) -> list[str]:
    """Bring the copies up to date, smallest file first, and return the paths that have one."""
    stamps = {path: stamp for path in paths if not path.endswith("/") and (stamp := _stamp(checkout.root / path))}
    protected, total = [], 0
    for path in sorted(stamps, key=stamps.__getitem__):
        size = stamps[path][0]
        total += size
        if size > FILE_LIMIT or total > TOTAL_LIMIT:
            break
        if _stamp(_copy_of(checkout, path)) != stamps[path]:
            if not os.access(checkout.root / path, os.R_OK, follow_symlinks=False):
                continue
            _copy(checkout.root / path, _copy_of(checkout, path))
        protected.append(path)
    return protected


def put_back(checkout: Checkout, paths: Iterable[str]) -> tuple[list[str], dict[str, str]]:
    """Restore the files that are gone. Returns them, and for each file that changed, where its old version is."""
    restored, changed = [], {}
    for path in paths:
        file, copy = checkout.root / path, _copy_of(checkout, path)
        if not os.path.lexists(file):
            _copy(copy, file)
            restored.append(path)
        elif _stamp(file) != _stamp(copy) and not _same(file, copy):
            earlier = checkout.git.common / "ralph" / "overwritten" / str(time.time_ns()) / path
            _copy(copy, earlier)
            changed[path] = str(earlier)
    copies = [_copy_of(checkout, path) for path in restored if (_stamp(_copy_of(checkout, path)) or (0,))[0]]
    for path in checkout.untracked() if copies else ():  # a file that was moved is still the user's
        if any(_same(checkout.root / path, copy) for copy in copies):
            checkout.foreign.add(path)
    return restored, changed


def _copy_of(checkout: Checkout, path: str) -> Path:
    return checkout.state / "untracked" / path


def _same(one: Path, other: Path) -> bool:
    return one.is_file() and other.is_file() and filecmp.cmp(one, other, shallow=False)


def _stamp(file: Path) -> tuple[int, int] | None:
    try:
        status = file.lstat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)
    shutil.copy2(source, target, follow_symlinks=False)
