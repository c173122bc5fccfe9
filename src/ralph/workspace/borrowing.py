"""Giving a workspace packages that are installed elsewhere, so that no link or pointer in them leads to the user's."""

import contextlib
import os
import re
import shutil
import stat
from collections.abc import Collection, Mapping
from pathlib import Path
from urllib.parse import quote

from ralph.ecosystems.catalog import PACKAGES
from ralph.ecosystems.python import environments
from ralph.system import artifacts, files
from ralph.system.repo import submodules

# Launchers and the files of an editable install name their project by its absolute path.
_POINTER = re.compile(f"/(?:{'|'.join(pattern for each in PACKAGES.values() for pattern in each.pointers)})$")
_INTERPRETER = re.compile(r"/bin/(?:python|pypy)[^/]*$")  # it finds its library beside the file that the link leads to
_LARGEST_POINTER = 2**17
_LINKED = ".ralph-linked"  # in a folder of packages: the copies of the outside folders that it leads to
_FIXED = re.compile(r"HOME|TMPDIR|_|(?:OLD)?PWD|(?:XDG|RALPH|GIT)_.*")
CACHES = (".cache", ".vite", ".vite-temp", ".tmp", ".lock")
WRITTEN_IN_USE = ("__pycache__", *CACHES)
BLOCK = 4096  # the least room that a file takes

Listing = dict[str, os.stat_result]  # a path and all below it, each folder before its content


def clone(origin: Path, root: Path, path: str, room: int = 0, *, is_there: bool = False) -> dict[str, int]:
    """Give `root` its own copy of what an install left at `path` in `origin`, or make its own what `is_there`.

    A link or an editable install that leads into `origin` then leads into `root`. One that leads elsewhere, as to a
    package that the user also works on, leads to a copy, or nowhere if that takes more bytes than there is `room` for.
    Returns those outside folders, each with the size of its copy or with 0.
    """
    source = ((root if is_there else origin) / path).resolve()
    target = root / path
    # Bytecode comes along, which spares a slow first run. That of the pointers would keep their old paths.
    of_pointers = (f"{site}/__pycache__" for site in environments.site_packages(source))
    found = _reached(source, [origin, root], [*CACHES, *of_pointers])
    places = {folder: target / _LINKED / files.slug(str(folder)) / folder.name for folder in found}
    places |= {origin: root, root: root, source: target}

    def moved(path: Path) -> Path:
        known = _holder(path, places)
        return places[known] / path.relative_to(known) if known else target / _LINKED / "nowhere"

    def copy(file: Path, mode: int, place: Path) -> None:
        if stat.S_ISLNK(mode):
            old = _destination(file)
            is_python = _INTERPRETER.search(str(file)) and not old.is_relative_to(source)
            new = old if is_python else moved(old)
            if (place, new) != (file, old):
                place.unlink(missing_ok=True)
                place.symlink_to(new if is_python else os.path.relpath(new, place.parent))
        elif place == file:
            return
        elif stat.S_ISDIR(mode):
            place.mkdir()
        elif place == target or _POINTER.search(str(place)):
            copy_relocated(file, place, origin, root)
        else:
            files.copy(file, place)

    sizes = {}
    for folder, listing in found.items():
        if folder != source:
            files.remove(places[folder])
            size = sum(max(status.st_size, BLOCK) for status in listing.values())
            sizes[str(folder)] = size if size <= room else 0
            if size > room:
                continue
            room -= size
        places[folder].parent.mkdir(parents=True, exist_ok=True)
        for name, status in listing.items():
            with contextlib.suppress(FileNotFoundError):  # a program at work there has renamed or removed it
                copy(Path(name), status.st_mode, Path(name.replace(str(folder), str(places[folder]), 1)))

    moves = {folder: moved(folder.resolve()) for folder in (root, *environments.editable_folders(target))}
    for pointer in environments.pointers(environments.site_packages(target)):
        text = files.read_text(pointer)
        is_record = is_there and pointer.suffix == ".json"  # `uv run` would install again what it finds moved
        if not (is_record or pointer.is_symlink()) and (repointed := _relocated(text, moves)) != text:
            files.write(pointer, repointed)
    return sizes


def stamp(root: Path, path: str) -> tuple[int, int, int]:
    """Count the files that `clone` would copy, and add up their sizes and times. Any edit changes that."""
    listings = _reached((root / path).resolve(), [root], (*WRITTEN_IN_USE, ".git")).values()
    found = [status for listing in listings for status in listing.values() if not stat.S_ISDIR(status.st_mode)]
    return len(found), sum(each.st_size for each in found), sum(each.st_mtime_ns for each in found)


def redirected(env: Mapping[str, str], origin: Path, root: Path) -> dict[str, str]:
    """Give the variables that lead into the checkout `origin`, as `PATH` or a database's address may, led into `root`.

    A path stays as it is if only the checkout has what it names.
    """

    def moved(found: re.Match[str]) -> str:
        there = f"{root}{found[1]}"
        return there if os.path.lexists(there) or not os.path.lexists(found[0]) else found[0]

    mention = re.compile(rf"(?<![\w.-]){re.escape(str(origin))}(?![\w.-])([^\s:;,?\"']*)")
    changed = {name: mention.sub(moved, value) for name, value in env.items() if not _FIXED.fullmatch(name)}
    return dict(changed.items() - env.items())


def copy_relocated(source: Path, target: Path, old: Path, new: Path) -> None:
    """Copy a file. If it is a small text that names the folder `old`, the copy names `new` in its place."""
    if source.is_symlink() or source.stat().st_size >= _LARGEST_POINTER or b"\0" in (data := source.read_bytes()):
        files.copy(source, target)
    else:
        target.write_bytes(os.fsencode(_relocated(os.fsdecode(data), {old: new})))
        shutil.copymode(source, target)


def _reached(packages: Path, projects: list[Path], skipped: Collection[str]) -> dict[Path, Listing]:
    """List a folder of packages, and each folder beside the projects that its links and editable installs lead to."""
    editable = [folder.resolve() for folder in environments.editable_folders(packages)]
    found: dict[Path, Listing] = {}
    covered = set(projects)
    above = {folder for each in projects for folder in each.parents}
    pending = [packages, *editable]
    for folder in pending:
        if found and (_holder(folder, covered) or folder in above or not folder.exists()):
            continue
        covered.add(folder)
        left_out = _not_code_in(folder) if folder in editable else ()
        found[folder] = dict(files.walk(str(folder), {*skipped, *left_out, f"{folder}/.git"}))
        links = (name for name, status in found[folder].items() if stat.S_ISLNK(status.st_mode))
        pending += sorted(_destination(Path(link)) for link in links if not _INTERPRETER.search(link))
    return found


def _holder(path: Path, folders: Collection[Path]) -> Path | None:
    """Find the innermost of some folders that a path is, or lies in."""
    return next((each for each in (path, *path.parents) if each in folders), None)


def _destination(link: Path) -> Path:
    return Path(os.path.normpath(link.parent / link.readlink()))


def _relocated(text: str, moves: Mapping[Path, Path]) -> str:
    """Replace the names of some folders in a text, also as a URL spells them. The innermost folder counts."""
    spellings = {quote(bytes(old)): quote(bytes(new)) for old, new in moves.items()}
    spellings |= {str(old): str(new) for old, new in moves.items()}
    names = "|".join(map(re.escape, sorted(spellings, reverse=True)))
    return re.sub(rf"(?<![\w.-])(?:{names})(?![\w.-])", lambda found: spellings[found[0]], text)


def _not_code_in(project: Path) -> list[str]:
    """Name what those who import a project do not need: its packages, its caches, and the folders that git ignores."""
    folders = [child.name for child in project.glob("*/")]
    git = submodules.at(project)
    ignored = git.ignored_among(folders) if git else ()
    return [f"{project}/{name}" for name in folders if name in ignored or artifacts.is_remade(project, name)]
