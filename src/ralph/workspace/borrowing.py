"""Using the packages that are installed in the user's checkout for the code in another folder."""

import json
import os
import re
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

from ralph.system import files, process
from ralph.workspace import managers

# Launchers and the files of an editable install name their project by its absolute path.
_POINTER = re.compile(r"(?:^|.*/)(?:\.?bin/[^/]+|site-packages/[^/]+\.(?:pth|egg-link|py)|direct_url\.json)|[^/]+")
_LARGEST_POINTER = 2**17
_SEARCH_PATHS = ("PATH", "PYTHONPATH", "NODE_PATH", "VIRTUAL_ENV")
_ASK_FOR_SITES = "import json, site; print(json.dumps([*site.getsitepackages(), site.getusersitepackages()]))"


def clone(source_root: Path, root: Path, path: str) -> None:
    """Give `root` the folder of packages that `source_root` has at `path`, pointing at the code in `root`.

    The files are hard links, so this takes no space, and installing into the clone leaves the original alone.
    """
    source, target = source_root / path, root / path
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_symlink():
        target.symlink_to(source.resolve())
        return
    old, new = os.fsencode(source_root), os.fsencode(root)
    for parent, folders, names in os.walk(source):
        inside = Path(parent).relative_to(source)
        (target / inside).mkdir()
        if not inside.name:
            folders[:] = [name for name in folders if name not in (".cache", ".vite")]
        for name in (*names, *(name for name in folders if Path(parent, name).is_symlink())):
            _clone_file(source / inside / name, target / inside / name, (inside / name).as_posix(), old, new)


def contents(folder: Path) -> list[str]:
    """List what is installed in a folder of packages, well enough to notice a change."""
    places = managers.site_packages(folder) or [folder, *folder.glob("@*")]
    names = [
        each.name for place in places for each in place.iterdir() if not each.name.startswith((".", "__pycache__"))
    ]
    records = (folder / name for name in (".package-lock.json", ".modules.yaml", "composer/installed.json"))
    return sorted(names) + [str(record.stat().st_size) for record in records if record.exists()]


def redirected(env: Mapping[str, str], origin: Path, root: Path) -> dict[str, str]:
    """Point the search paths that lead into the checkout `origin`, as an activated environment's do, at `root`."""

    def moved(entry: str) -> str:
        if not Path(entry).is_relative_to(origin):
            return entry
        there = root / Path(entry).relative_to(origin)
        return str(there) if there.exists() else entry

    return {name: os.pathsep.join(map(moved, env[name].split(os.pathsep))) for name in _SEARCH_PATHS if name in env}


def shared_sites(words: Iterable[str], origin: Path) -> list[Path]:
    """Find the package folders of the Pythons that commands with these words may start and no room gets."""
    programs = [Path(word) for word in words if re.fullmatch(r"/.*/bin/[^/]+", word)]
    if found := shutil.which("python3"):
        active = Path(found)
        is_provided = active.is_relative_to(origin) and active.parent.parent.name in managers.PYTHON.folders
        if not is_provided:
            programs.insert(0, active)
    sites = []
    for python in dict.fromkeys(program.with_name("python3") for program in programs):
        if python.exists():
            answer = process.run(process.Command([str(python), "-I", "-c", _ASK_FOR_SITES], origin))
            if answer.ok and answer.stdout.startswith("["):
                sites += json.loads(answer.stdout)
    return [Path(site) for site in dict.fromkeys(sites)]


def editable_roots(sites: Iterable[Path], origin: Path) -> list[Path]:
    """Find the folders of the checkout that editable installs put on the import path, relative to it."""
    mention = re.compile(rf"{re.escape(str(origin))}(/[^'\"\n]*)?(?=['\"\n]|$)")
    roots = []
    for site in sites:
        for pointer in (*site.glob("*.pth"), *site.glob("*.egg-link"), *site.glob("*editable*.py")):
            for inside in mention.findall(os.fsdecode(files.read(pointer) or b"")):
                named = Path(inside.lstrip("/"))
                roots.append(named.parent if pointer.suffix == ".py" else named)  # a finder names the package itself
    return list(dict.fromkeys(roots))


def _clone_file(source: Path, target: Path, name: str, old: bytes, new: bytes) -> None:
    def moved(text: bytes) -> bytes:
        return re.sub(re.escape(old) + rb"(?![\w.-])", lambda _: new, text)

    if source.is_symlink():
        destination = Path(os.path.normpath(source.parent / source.readlink()))
        leaves_checkout = not destination.is_relative_to(os.fsdecode(old))
        target.symlink_to(destination if leaves_checkout else os.fsdecode(moved(os.fsencode(source.readlink()))))
    elif _POINTER.fullmatch(name) and source.stat().st_size < _LARGEST_POINTER:
        data = source.read_bytes()
        target.write_bytes(data if b"\0" in data else moved(data))
        shutil.copymode(source, target)
    else:
        try:
            target.hardlink_to(source)
        except OSError:  # another file system
            shutil.copy2(source, target)
