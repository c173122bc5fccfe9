"""Using the packages that are installed in the user's checkout for the code in another folder."""

import contextlib
import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote

from ralph.ecosystems.catalog import PACKAGES
from ralph.ecosystems.python import environments
from ralph.system import artifacts, files
from ralph.system.repo.git import Git

# Launchers and the files of an editable install name their project by its absolute path.
_POINTER = re.compile(f"/(?:{'|'.join(pattern for each in PACKAGES.values() for pattern in each.pointers)})$")
_INTERPRETER = re.compile(r"/bin/(?:python|pypy)[^/]*$")  # it finds its library beside the file that the link leads to
_LARGEST_POINTER = 2**17
_LINKED = "ralph-linked"  # in the copy of an environment: the copies of the folders that it had used where they are
_FIXED = re.compile(r"HOME|TMPDIR|_|(?:OLD)?PWD|(?:XDG|RALPH|GIT)_.*")
WRITTEN_IN_USE = ("__pycache__", ".cache", ".vite", ".vite-temp", ".tmp", ".lock")


def clone(source_root: Path, root: Path, path: str) -> None:
    """Give `root` a copy of what an install left at `path` in `source_root`, pointing at the code in `root`.

    A link or an editable install that leads out of the project, as to a package that the user also works on, is copied
    as what it leads to. One that leads to a folder above the project then leads nowhere.
    """
    copies = {source_root: root}  # each folder that the new one has a copy of, and where
    left_out: set[str] = set()

    def copy(source: Path, target: Path) -> None:
        if source.is_symlink():
            follow(Path(os.path.normpath(source.parent / source.readlink())), target)
        elif source.is_dir():
            target.mkdir(parents=True)
            for child in source.iterdir():
                is_history = child.name == ".git" and source in copies
                if not (child.name in WRITTEN_IN_USE or is_history or str(child) in left_out):
                    copy(child, target / child.name)
        elif source.is_file() and _POINTER.search(target.as_posix()):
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
    target = root / path
    if source.is_file():
        copy_relocated(source, target, source_root, root)
        return
    copies[source.resolve()] = target
    copy(source.resolve(), target)

    moves = {root: root}
    for folder in environments.editable_folders(target):
        if not folder.is_relative_to(root):
            place = files.make_private(target / _LINKED / files.slug(str(folder))) / folder.name
            left_out |= _not_code_in(folder.resolve())
            follow(folder.resolve(), place)
            moves[folder] = place.resolve()
    _repoint(target, moves)


def stamp(root: Path, path: str) -> tuple[int, int, int]:
    """Count the files that `clone` would copy, and add up their sizes and times. Any edit changes that."""
    if (root / path).is_file():
        return 1, (root / path).stat().st_size, (root / path).stat().st_mtime_ns
    count = size = time = 0
    pending = [os.fspath(root / path)]
    followed = set()

    def follow(there: Path) -> None:
        if not (there in followed or there.is_relative_to(root) or root.is_relative_to(there)):
            followed.add(there)
            pending.append(str(there))

    left_out: set[str] = set()
    for folder in environments.editable_folders(root / path):
        if not folder.is_relative_to(root):
            left_out |= _not_code_in(folder.resolve())
            follow(folder.resolve())
    while pending:
        with contextlib.suppress(OSError), os.scandir(pending.pop()) as entries:
            for entry in entries:
                if entry.name in WRITTEN_IN_USE or entry.name == ".git" or entry.path in left_out:
                    continue
                if entry.is_dir(follow_symlinks=False):
                    pending.append(entry.path)
                    continue
                status = entry.stat(follow_symlinks=False)
                count += 1
                size += status.st_size
                time += status.st_mtime_ns
                if entry.is_symlink():
                    follow(Path(os.path.realpath(entry)))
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
        target.write_bytes(os.fsencode(_relocated(os.fsdecode(data), {old: new})))
        shutil.copymode(source, target)


def _repoint(environment: Path, moves: Mapping[Path, Path]) -> None:
    """Have the editable installs of an environment follow some folders to their new places."""
    for pointer in environments.pointers(environments.site_packages(environment)):
        text = files.read_text(pointer)
        if not pointer.is_symlink() and (moved := _relocated(text, moves)) != text:
            files.write(pointer, moved)


def _relocated(text: str, moves: Mapping[Path, Path]) -> str:
    """Replace the names of some folders in a text, also as a URL spells them. The innermost folder counts."""
    spellings = {quote(bytes(old)): quote(bytes(new)) for old, new in moves.items()}
    spellings |= {str(old): str(new) for old, new in moves.items()}
    names = "|".join(map(re.escape, sorted(spellings, reverse=True)))
    return re.sub(rf"(?<![\w.-])(?:{names})(?![\w.-])", lambda found: spellings[found[0]], text)


def _not_code_in(project: Path) -> set[str]:
    """Name what those who import a project do not need: its packages, its caches, and the folders that git ignores."""
    children = list(project.glob("*"))
    left_out = {str(child) for child in children if artifacts.is_remade(project, child.name)}
    if (project / ".git").exists() and (git := Git.find(project)):
        ignored = git.ignored_among(child.name for child in children if child.is_dir())
        left_out.update(str(project / name) for name in ignored)
    return left_out
