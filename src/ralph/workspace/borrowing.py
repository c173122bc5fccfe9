"""Using the packages that are installed in the user's checkout for the code in another folder."""

import contextlib
import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from ralph.ecosystems.catalog import PACKAGES
from ralph.system import files

# Launchers and the files of an editable install name their project by its absolute path.
_POINTER = re.compile(f"/(?:{'|'.join(pattern for each in PACKAGES.values() for pattern in each.pointers)})$")
_LARGEST_POINTER = 2**17
_FIXED = re.compile(r"HOME|TMPDIR|_|(?:OLD)?PWD|(?:XDG|RALPH|GIT)_.*")
WRITTEN_IN_USE = ("__pycache__", ".cache", ".vite", ".vite-temp", ".tmp", ".lock")


def clone(source_root: Path, root: Path, path: str) -> None:
    """Give `root` a copy of what an install left at `path` in `source_root`, pointing at the code in `root`."""
    source, target = source_root / path, root / path
    if source.is_file():
        copy_relocated(source, target, source_root, root)
        return
    for parent, folders, names in os.walk(source):
        inside = Path(parent).relative_to(source)
        (target / inside).mkdir(parents=True)
        folders[:] = [name for name in folders if name not in WRITTEN_IN_USE]
        for name in (*names, *(name for name in folders if Path(parent, name).is_symlink())):
            _clone_file(source / inside / name, target / inside / name, source_root, root)


def stamp(path: Path) -> tuple[int, int, int]:
    """Give the number of files at a path, and the sums of their sizes and times. Any edit changes that."""
    if not path.is_dir() and (own := files.stamp(path)):
        return 1, *own
    count = size = time = 0
    pending = [os.fspath(path)]
    while pending:
        with contextlib.suppress(OSError), os.scandir(pending.pop()) as entries:
            for entry in (each for each in entries if each.name not in WRITTEN_IN_USE):
                if entry.is_dir(follow_symlinks=False):
                    pending.append(entry.path)
                else:
                    status = entry.stat(follow_symlinks=False)
                    count, size, time = count + 1, size + status.st_size, time + status.st_mtime_ns
    return count, size, time


def redirected(env: Mapping[str, str], origin: Path, root: Path) -> dict[str, str]:
    """Give the variables that lead into the checkout `origin`, as `PATH` or a database's address may, led into `root`.

    A path stays as it is if only the checkout has what it names.
    """

    def moved(found: re.Match[str]) -> str:
        there = f"{root}{found[1]}"
        return there if os.path.lexists(there) or not os.path.lexists(found[0]) else found[0]

    mention = re.compile(rf"(?<![\w.-]){re.escape(str(origin))}(?![\w.-])([^\s:;,?\"']*)")
    leading = {name: value for name, value in env.items() if mention.search(value) and not _FIXED.fullmatch(name)}
    return {name: mention.sub(moved, value) for name, value in leading.items()}


def copy_relocated(source: Path, target: Path, old: Path, new: Path) -> None:
    """Copy a file. If it is a small text that names the folder `old`, the copy names `new` in its place."""
    if source.is_symlink() or source.stat().st_size >= _LARGEST_POINTER or b"\0" in (data := source.read_bytes()):
        files.copy(source, target)
    else:
        target.write_bytes(_relocated(data, old, new))
        shutil.copymode(source, target)


def _clone_file(source: Path, target: Path, old: Path, new: Path) -> None:
    if source.is_symlink():
        destination = Path(os.path.normpath(source.parent / source.readlink()))
        inside = os.fsdecode(_relocated(os.fsencode(source.readlink()), old, new))
        target.symlink_to(inside if destination.is_relative_to(old) else destination)
    elif source.is_file() and _POINTER.search(source.as_posix()):
        copy_relocated(source, target, old, new)
    elif source.is_file():
        files.copy(source, target)


def _relocated(text: bytes, old: Path, new: Path) -> bytes:
    return re.sub(rb"(?<![\w.-])" + re.escape(os.fsencode(old)) + rb"(?![\w.-])", lambda _: os.fsencode(new), text)
