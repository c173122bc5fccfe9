"""The files of a tree that decide which packages are installed: manifests and lock files."""

import contextlib
import functools
import os
import posixpath
import re
from collections.abc import Iterable
from pathlib import Path

import msgspec

from ralph.ecosystems.catalog import PACKAGES
from ralph.ecosystems.model import Packages
from ralph.system.repo import trees
from ralph.system.repo.git import Git

_WORD = re.compile(r"[\w./@+-]+")

Blobs = dict[str, str]  # the id of each file, by path


class Manifests:
    """Reads the manifests of one repository's trees."""

    def __init__(self, git: Git) -> None:
        self.text = functools.cache(lambda blob: os.fsdecode(git.load(blob) or b"").removeprefix("\ufeff"))
        self.of = functools.lru_cache(maxsize=16)(self._of)
        self._git = git

    def _of(self, tree: str) -> Blobs:
        """Find all the manifests and lock files."""
        return {path: entry.blob for path, entry in trees.files(self._git, tree).items() if _is_manifest(path)}

    def below(self, tree: str, packages: Packages, folder: str = ".") -> Blobs:
        """Pick one ecosystem's manifests and lock files in a folder and below it, by their paths from there."""
        found = {path: blob for path, blob in self.of(tree).items() if Path(path).is_relative_to(folder)}
        return {posixpath.relpath(path, folder): blob for path, blob in found.items() if packages.reads(path)}

    def inputs(self, tree: str, packages: Packages, folder: str) -> Blobs:
        """Name what an install in a folder reads of those files. A manifest's description, say, is no part of that."""
        found = self.below(tree, packages, folder)
        for name in packages.unread.keys() & found.keys():
            with contextlib.suppress(msgspec.DecodeError, UnicodeError):  # the install will say what is wrong
                fields = msgspec.json.decode(self.text(found[name]), type=dict[str, object])
                found[name] = ascii({key: value for key, value in fields.items() if key not in packages.unread[name]})
        return found

    def texts(self, tree: str, packages: Packages, folder: str = ".") -> dict[str, str]:
        """Read those of them that are no lock files."""
        locks = tuple(manager.lock for manager in packages.managers)
        found = self.below(tree, packages, folder)
        return {path: self.text(blob) for path, blob in found.items() if not path.endswith(locks)}

    def scripts(self, tree: str, folder: str, commands: Iterable[str]) -> Blobs:
        """Find the files that some commands name. Any of their words may be one."""
        held = trees.files(self._git, tree)
        return {path: held[path].blob for path in _resolved(folder, _WORD.findall(" ".join(commands))) if path in held}

    def named(self, tree: str, folder: str, names: Iterable[str]) -> Blobs:
        """Give the ids of files and whole folders, named from a folder."""
        paths = (path.removesuffix(".") for path in _resolved(folder, names))  # git's name for the root is empty
        return {path: id for path in paths if (id := self._git.resolve(f"{tree}:{path}"))}


@functools.cache
def _is_manifest(path: str) -> bool:
    return any(packages.reads(path) for packages in PACKAGES.values())


def _resolved(folder: str, names: Iterable[str]) -> list[str]:
    """Turn names into paths from the repository's root. Those outside the tree are left out."""
    paths = (posixpath.normpath(posixpath.join(folder, name)) for name in names)
    return [path for path in paths if not path.startswith(("/", ".."))]
