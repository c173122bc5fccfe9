"""Finding the user's untracked and ignored files after an agent has moved them. They are still the user's."""

import contextlib
import filecmp
import hashlib
import os
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from ralph.system.repo.call import backups
from ralph.system.repo.checkout import Checkout
from ralph.system.repo.foreign import behind_links, parents

_MOST_NAMESAKES = 20  # a name that is more common than this says nothing of where its folder went


def find(checkout: Checkout, gone: list[str]) -> dict[str, str]:
    """Map the places that the `gone` paths were moved to, to those paths."""
    if not gone:
        return {}
    new = checkout.new_files()
    found = _with_same_content(checkout, gone, new) | _in_renamed_folders(checkout, gone, new)
    for path in behind_links(checkout.root, gone):  # if it was removed, it is put back where the link leads
        file = checkout.root / path
        found[os.path.relpath(file.parent.resolve() / file.name, checkout.root)] = path
    return found


def undo(root: Path, moved: Mapping[str, str]) -> None:
    """Move files back. One whose original was put back meanwhile is deleted, if it is no different."""
    for new, old in moved.items():
        file, original = root / new, root / old
        with contextlib.suppress(OSError):  # then it stays where the user was told that it is
            if not os.path.lexists(original):
                os.renames(file, original)
            elif not file.samefile(original) and filecmp.cmp(file, original, shallow=False):
                file.unlink()
                os.removedirs(file.parent)


def _with_same_content(checkout: Checkout, gone: list[str], new: list[str]) -> dict[str, str]:
    by_size = defaultdict(list)
    for path in gone:
        backup = backups.find(checkout, path)
        if backup and (size := _size(backup)):
            by_size[size].append((path, backup))
    candidates = {path: size for path in new if (size := _size(checkout.root / path)) in by_size}
    originals = {_digest(backup): path for size in set(candidates.values()) for path, backup in by_size[size]}
    digests = {path: _digest(checkout.root / path) for path in candidates}
    return {path: originals[digest] for path, digest in digests.items() if digest in originals}


def _in_renamed_folders(checkout: Checkout, gone: list[str], new: list[str]) -> dict[str, str]:
    """This also finds the files that were edited after the move, are empty or have no backup."""
    renamed = _renamed_folders(backups.gone(checkout, checkout.modified()), new)
    found: dict[str, str] = {}
    for path in gone:
        for folder in parents(path):
            places = (target + path.removeprefix(folder) for target in renamed.get(folder, ()))
            found |= {place: path for place in places if os.path.lexists(checkout.root / place)}
    return found


def _renamed_folders(missing: list[str], new: list[str]) -> dict[str, set[str]]:
    """Tell from the tracked files where each folder may have gone."""
    by_name = defaultdict(list)
    for path in new:
        by_name[path.rpartition("/")[2]].append(path)
    renamed = defaultdict(set)
    for path in missing:
        namesakes = by_name.get(path.rpartition("/")[2], [])
        if len(namesakes) > _MOST_NAMESAKES:
            continue
        for namesake in namesakes:
            for source, target in zip(reversed(parents(path)), reversed(parents(namesake)), strict=False):
                if path.removeprefix(source) == namesake.removeprefix(target):
                    renamed[source].add(target)
    return renamed


def _size(file: Path) -> int:
    return file.stat().st_size if file.is_file() and os.access(file, os.R_OK) else 0


def _digest(file: Path) -> bytes:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").digest()
