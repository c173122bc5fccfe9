"""Backups of the user's untracked and ignored files, kept outside git, so that a `git clean` loses nothing.

A small file is copied. A large one gets a hard link, which costs nothing and undoes a removal, though not an edit.
"""

import contextlib
import filecmp
import os
import time
from collections.abc import Collection, Iterator, Mapping
from itertools import islice
from pathlib import Path

from msgspec import Struct

from ralph.system import artifacts, files
from ralph.system.repo.checkout import Checkout
from ralph.text import listing
from ralph.workspace import local_files
from ralph.workspace.adoption import gone, shown
from ralph.workspace.local_files import Files, LocalFile

FILE_LIMIT = 20 * 2**20
IGNORED_FILE_LIMIT = 2**20
TOTAL_LIMIT = 500 * 2**20
FOLDER_LIMIT = 2000  # files in one ignored folder
IGNORED_LIMIT = 10_000  # ignored files in all


class Saved(Struct, frozen=True):
    """The user's paths to look at afterwards. Not all have a backup."""

    untracked: list[str]
    ignored: list[str]


class Damage(Struct, frozen=True):
    """What became of the user's files."""

    restored: list[str] = []
    changed: dict[str, str] = {}  # each with the place of its old version
    lost: list[str] = []

    def warnings(self, during: str = "the agent's call") -> Iterator[str]:
        if self.restored:
            yield shown(f"Your {listing(self.restored)} was removed during {during}; Ralph put it back.")
        if self.lost:
            yield shown(f"Your {listing(self.lost, 20)} was removed during {during}, and Ralph has no copy.")
        if self.changed:
            (path, copy), *more = self.changed.items()
            place = f"versions are in {copy.removesuffix(path)}" if more else f"version is {copy}"
            yield shown(f"Your {listing(self.changed)} changed during {during}. The old {place}.")


def save(checkout: Checkout, untracked: list[str]) -> Saved:
    """Bring the backups up to date: of `untracked`, of the other foreign files, and of edits hidden from git."""
    loose = _files_among(checkout, [*untracked, *checkout.masked])
    listed: list[str] = []
    without_backup = []
    for entry in sorted(set(checkout.foreign) - loose.keys() - checkout.pinned):
        found = list(islice(_walk(checkout.root, entry), FOLDER_LIMIT + 1))
        if len(found) > min(FOLDER_LIMIT, IGNORED_LIMIT - len(listed)):
            without_backup.append(entry)
        else:
            listed += found
    without_backup += [path for path in listed if path.endswith("/")]
    if ignored := _files_among(checkout, listed):  # a foreign path may have been committed since
        tracked = checkout.tracked()
        ignored = {path: file for path, file in ignored.items() if path not in tracked}
    present = ignored | loose
    small = {}
    for path, file in present.items():
        if file.size <= (FILE_LIMIT if path in loose else IGNORED_FILE_LIMIT):
            small[path] = file
    small = local_files.within(small, TOTAL_LIMIT)
    _drop_all_but(checkout, small)
    for path in present.keys() - local_files.store(_copies(checkout), small):
        _link(checkout.root / path, _links(checkout) / path)
    return Saved(list(loose), [*ignored, *sorted(without_backup)])


@contextlib.contextmanager
def protecting(checkout: Checkout) -> Iterator[list[str]]:
    """Put back the user's files that the gates in the block remove. Gives a list that then holds what to say."""
    loose = [path for path in checkout.untracked() if path not in checkout.pinned]
    checkout.foreign.add([*loose, *checkout.ignored()])
    saved = save(checkout, loose)
    said: list[str] = []
    try:
        yield said
    finally:
        missing = gone(checkout, saved.untracked + saved.ignored)
        theirs = [path for path in missing if path not in checkout.foreign.made_by_gates]
        said += put_back(checkout, theirs).warnings("the checks")


def find(checkout: Checkout, path: str) -> Path | None:
    """Give the backup of a path, if it has one."""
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


def put_back(checkout: Checkout, paths: list[str], may_grow: Collection[str] = ()) -> Damage:
    """Restore the files that are gone, and keep the old version of those that changed. This can be repeated."""
    damage = Damage()
    old_versions = checkout.git.common / "ralph" / "overwritten" / str(time.time_ns())
    for path in paths:
        file = checkout.root / path
        is_gone = not os.path.lexists(file)
        backup = find(checkout, path)
        if backup is None:
            if is_gone:
                damage.lost.append(path)
        elif is_gone and _restore(checkout, backup, file):
            damage.restored.append(path)
        elif not _is_intact(file, backup, path in may_grow) and _restore(checkout, backup, old_versions / path):
            damage.changed[path] = str(old_versions / path)
    files.remove_folder(_links(checkout))
    return damage


def _files_among(checkout: Checkout, paths: list[str]) -> Files:
    found = {}
    for path in paths:
        file = checkout.root / path
        if not path.endswith("/") and (stamp := files.stamp(file)):
            found[path] = LocalFile(file, *stamp)
    return found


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


def _drop_all_but(checkout: Checkout, wanted: Files) -> None:
    """Delete the backups that are out of date or no longer needed, since one may hold a secret."""
    files.remove_folder(_links(checkout))
    copies = _copies(checkout)
    stamps = {copies / path: (file.size, file.time) for path, file in wanted.items()}
    for copy in sorted(copies.glob("**/*"), reverse=True):
        if files.is_folder(copy):
            with contextlib.suppress(OSError):
                copy.rmdir()
        elif files.stamp(copy) != stamps.get(copy):
            copy.unlink()


def _restore(checkout: Checkout, backup: Path, target: Path) -> bool:
    """Restore a backup so that a kill leaves no half of it. Returns False if a file stands in place of a folder."""
    if backup.is_relative_to(_links(checkout)):
        return _link(backup, target)
    draft = target.with_name(".copy.ralph-tmp")
    with contextlib.suppress(FileExistsError, NotADirectoryError, PermissionError):
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.unlink(missing_ok=True)
        files.copy(backup, draft)
        draft.replace(target)
        return True
    return False


def _copies(checkout: Checkout) -> Path:
    return checkout.state / "untracked"


def _links(checkout: Checkout) -> Path:
    return checkout.state / "linked"


def _is_intact(file: Path, backup: Path, may_grow: bool) -> bool:
    if files.stamp(file) == files.stamp(backup):
        return True
    with contextlib.suppress(OSError):
        if may_grow and backup.stat().st_size <= IGNORED_FILE_LIMIT:
            old = backup.read_bytes()
            with file.open("rb") as stream:
                return stream.read(len(old)) == old
        return filecmp.cmp(file, backup, shallow=False)
    return False


def _link(source: Path, target: Path) -> bool:
    """Make a hard link. Returns False across file systems, and on those that have none."""
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        os.link(source, target, follow_symlinks=False)
    except OSError:
        return False
    return True
