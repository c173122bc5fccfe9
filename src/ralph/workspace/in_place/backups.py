"""Backups of the user's untracked and ignored files, kept outside git, so that a `git clean` loses nothing.

A small file is copied. A large one gets a hard link, which costs nothing and undoes a removal, though not an edit.
"""

import contextlib
import filecmp
import os
import shutil
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

from ralph.system import artifacts, files
from ralph.system.repo.checkout import Checkout
from ralph.text import listing
from ralph.workspace.adoption import gone, shown

FILE_LIMIT = 20 * 2**20
IGNORED_FILE_LIMIT = 2**20
TOTAL_LIMIT = 500 * 2**20
FOLDER_LIMIT = 2000  # files in one ignored folder
IGNORED_LIMIT = 10_000  # ignored files in all


def save(checkout: Checkout, untracked: list[str]) -> tuple[list[str], list[str]]:
    """Bring the backups up to date: of `untracked`, of the other foreign files, and of edits hidden from git.

    Returns the untracked and the ignored paths to look at afterwards. Not all have a backup.
    """
    loose = [path for path in (*untracked, *checkout.masked) if not path.endswith("/")]
    ignored: list[str] = []
    without_backup: list[str] = []
    for entry in sorted(set(checkout.foreign) - set(loose) - checkout.pinned):
        found = list(islice(_walk(checkout.root, entry), FOLDER_LIMIT + 1))
        if len(found) > FOLDER_LIMIT or len(ignored) + len(found) > IGNORED_LIMIT:
            without_backup.append(entry)
        else:
            ignored += [path for path in found if not path.endswith("/")]
            without_backup += [path for path in found if path.endswith("/")]
    if ignored:  # a foreign path may have been committed since
        tracked = checkout.tracked()
        ignored = [path for path in ignored if path not in tracked]
    limits = dict.fromkeys(ignored, IGNORED_FILE_LIMIT) | dict.fromkeys(loose, FILE_LIMIT)
    stamps = {path: stamp for path in limits if (stamp := files.stamp(checkout.root / path))}
    small = set()
    total = 0
    for path in sorted(stamps, key=stamps.__getitem__):
        size = stamps[path][0]
        if size <= limits[path] and total + size <= TOTAL_LIMIT:
            small.add(path)
            total += size
    _drop_all_but(checkout, small)
    for path, stamp in stamps.items():
        file = checkout.root / path
        copy = _copies(checkout) / path
        with contextlib.suppress(PermissionError, FileNotFoundError):
            if path in small and files.stamp(copy) != stamp:
                _copy(file, copy)
        if path not in small or not os.path.lexists(copy):
            _link(file, _links(checkout) / path)
    return [path for path in loose if path in stamps], [path for path in ignored if path in stamps] + without_backup


@contextlib.contextmanager
def protecting(checkout: Checkout) -> Iterator[list[str]]:
    """Put back the user's files that the gates in the block remove. Gives a list that then holds what to say."""
    loose = [path for path in checkout.untracked() if path not in checkout.pinned]
    checkout.foreign.add([*loose, *checkout.ignored()])
    untracked, ignored = save(checkout, loose)
    said: list[str] = []
    try:
        yield said
    finally:
        theirs = [path for path in gone(checkout, untracked + ignored) if not checkout.foreign.made_by_gate(path)]
        said += warnings("the checks", *put_back(checkout, theirs))


def find(checkout: Checkout, path: str) -> Path | None:
    """Give the backup of a path, if it has one."""
    if path.endswith("/"):
        return None
    return next(filter(files.stamp, (_copies(checkout) / path, _links(checkout) / path)), None)


def move_back(root: Path, moved: Mapping[str, str]) -> None:
    """Move files back. One whose original was put back meanwhile is deleted, if it is no different."""
    for new, old in moved.items():
        file = root / new
        original = root / old
        with contextlib.suppress(OSError):  # then it stays where the user was told that it is
            if not os.path.lexists(original):
                os.renames(file, original)
            elif not file.samefile(original) and filecmp.cmp(file, original, shallow=False):
                file.unlink()
                os.removedirs(file.parent)


def put_back(
    checkout: Checkout, paths: list[str], may_grow: Collection[str] = ()
) -> tuple[list[str], dict[str, str], list[str]]:
    """Restore the files that are gone, and keep the old version of those that changed. This can be repeated.

    Returns those that are restored, those that changed with the place of the old version, and those that are lost.
    """
    restored = []
    changed = {}
    lost = []
    old_versions = checkout.git.common / "ralph" / "overwritten" / str(time.time_ns())
    for path in paths:
        file = checkout.root / path
        backup = find(checkout, path)
        if backup is None:
            if not os.path.lexists(file):
                lost.append(path)
        elif not os.path.lexists(file) and _restore(checkout, backup, file):
            restored.append(path)
        elif _is_same(file, backup) or (path in may_grow and _only_grew(file, backup)):
            continue
        elif _restore(checkout, backup, old_versions / path):
            changed[path] = str(old_versions / path)
    files.remove_folder(_links(checkout))
    return restored, changed, lost


def warnings(during: str, restored: Sequence[str], changed: Mapping[str, str], lost: Sequence[str]) -> list[str]:
    """Say what became of the user's files. `during` names what ran."""
    found = []
    if restored:
        found.append(f"Your {listing(restored)} was removed during {during}; Ralph put it back.")
    if lost:
        found.append(f"Your {listing(lost, 20)} was removed during {during}, and Ralph has no copy.")
    if changed:
        path, copy = next(iter(changed.items()))
        place = f"version is {copy}" if len(changed) == 1 else f"versions are in {copy.removesuffix(path)}"
        found.append(f"Your {listing(changed)} changed during {during}. The old {place}.")
    return list(map(shown, found))


def _walk(root: Path, entry: str) -> Iterator[str]:
    """List the files that are worth a backup. A folder is listed whole if it is only worth a word once it is gone."""
    row = artifacts.find(root, entry)
    if row and row.kind == "cache":
        return
    if row and row.kind != "scratch":
        if entry.endswith("/"):
            yield entry
    elif not entry.endswith("/") or not os.access(root / entry, os.R_OK | os.X_OK):
        yield entry
    else:
        with os.scandir(root / entry) as children:
            for child in children:
                yield from _walk(root, entry + child.name + ("/" if child.is_dir(follow_symlinks=False) else ""))


def _drop_all_but(checkout: Checkout, paths: set[str]) -> None:
    """Delete the backups that are no longer needed, since one may hold a secret."""
    files.remove_folder(_links(checkout))
    for file in sorted(_copies(checkout).glob("**/*"), reverse=True):
        if files.is_folder(file):
            with contextlib.suppress(OSError):
                file.rmdir()
        elif file.relative_to(_copies(checkout)).as_posix() not in paths:
            file.unlink()


def _restore(checkout: Checkout, backup: Path, target: Path) -> bool:
    """Restore a backup. Returns False if a file now stands in place of one of its folders."""
    if backup.is_relative_to(_links(checkout)):
        return _link(backup, target)
    try:
        _copy(backup, target)
    except (FileExistsError, NotADirectoryError, PermissionError):
        return False
    return True


def _copies(checkout: Checkout) -> Path:
    return checkout.state / "untracked"


def _links(checkout: Checkout) -> Path:
    return checkout.state / "linked"


def _is_same(file: Path, backup: Path) -> bool:
    if files.stamp(file) == files.stamp(backup):
        return True
    with contextlib.suppress(OSError):
        return filecmp.cmp(file, backup, shallow=False)
    return False


def _only_grew(file: Path, backup: Path) -> bool:
    with contextlib.suppress(OSError):
        if backup.stat().st_size <= IGNORED_FILE_LIMIT:
            old = backup.read_bytes()
            with file.open("rb") as stream:
                return stream.read(len(old)) == old
    return False


def _copy(source: Path, target: Path) -> None:
    """Copy a file so that a kill leaves no half of it."""
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(".copy.ralph-tmp")
    draft.unlink(missing_ok=True)
    shutil.copy2(source, draft, follow_symlinks=False)
    draft.replace(target)


def _link(source: Path, target: Path) -> bool:
    """Make a hard link. Returns False across file systems, and on those that have none."""
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        os.link(source, target, follow_symlinks=False)
    except OSError:
        return False
    return True
