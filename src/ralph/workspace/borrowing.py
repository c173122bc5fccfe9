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
_INTERPRETER = re.compile(r"/bin/(?:python|pypy)[^/]*$")  # it finds its library beside the file that the link leads to
_LARGEST_POINTER = 2**17
_FIXED = re.compile(r"HOME|TMPDIR|_|(?:OLD)?PWD|(?:XDG|RALPH|GIT)_.*")
WRITTEN_IN_USE = ("__pycache__", ".cache", ".vite", ".vite-temp", ".tmp", ".lock")


def clone(source_root: Path, root: Path, path: str) -> None:
    """Give `root` a copy of what an install left at `path` in `source_root`, pointing at the code in `root`.

    A link that leads out of the project, as to a package that the user also works on, is copied as what it leads to.
    """
    copies = {source_root: root}  # each folder that the new one has a copy of, and where

    def copy(source: Path, target: Path) -> None:
        if source.is_symlink():
            follow(Path(os.path.normpath(source.parent / source.readlink())), target)
        elif source.is_dir():
            target.mkdir(parents=True)
            for child in source.iterdir():
                if child.name not in WRITTEN_IN_USE and not (child.name == ".git" and source in copies):
                    copy(child, target / child.name)
        elif source.is_file() and _POINTER.search(source.as_posix()):
            copy_relocated(source, target, source_root, root)
        elif source.is_file():
            files.copy(source, target)

    def follow(destination: Path, link: Path) -> None:
        if original := next((each for each in (destination, *destination.parents) if each in copies), None):
            link.symlink_to(os.path.relpath(copies[original] / destination.relative_to(original), link.parent))
        elif _INTERPRETER.search(link.as_posix()):
            link.symlink_to(destination)
        elif not (source_root.is_relative_to(destination) or root.is_relative_to(destination)):
            copies[destination] = link
            copy(destination, link)

    source = source_root / path
    if source.is_file():
        copy_relocated(source, root / path, source_root, root)
    else:
        copies[source.resolve()] = root / path
        copy(source.resolve(), root / path)


def stamp(root: Path, path: str) -> tuple[int, int, int]:
    """Count the files that `clone` would copy, and add up their sizes and times. Any edit changes that."""
    if (root / path).is_file():
        return 1, (root / path).stat().st_size, (root / path).stat().st_mtime_ns
    count = size = time = 0
    pending, followed = [os.fspath(root / path)], set()
    while pending:
        with contextlib.suppress(OSError), os.scandir(pending.pop()) as entries:
            for entry in (each for each in entries if each.name not in WRITTEN_IN_USE):
                if entry.is_dir(follow_symlinks=False):
                    pending.append(entry.path)
                    continue
                status = entry.stat(follow_symlinks=False)
                count, size, time = count + 1, size + status.st_size, time + status.st_mtime_ns
                if entry.is_symlink() and (there := os.path.realpath(entry)) not in followed:
                    followed.add(there)
                    if not (Path(there).is_relative_to(root) or root.is_relative_to(there)):
                        pending.append(there)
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
        mention = rb"(?<![\w.-])" + re.escape(os.fsencode(old)) + rb"(?![\w.-])"
        target.write_bytes(re.sub(mention, lambda _: os.fsencode(new), data))
        shutil.copymode(source, target)
