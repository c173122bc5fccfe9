"""A look at a project's files, on disk or in a tree."""

import json
import os
import posixpath
import re
import shutil
import tomllib
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any

from ralph.system import artifacts, files
from ralph.system.repo import trees
from ralph.system.repo.git import Git

_SURVEYED = (".github", ".gitea", ".forgejo", ".gitlab", ".circleci", ".ci", ".changeset", ".changes", ".mvn")
_MOST_FILES = 50_000
_LARGEST_DOCUMENT = 1_000_000

Table = dict[str, Any]


class Survey:
    """The files of a project, or of one package in it. Paths are relative to `folder`, where its tools are."""

    def __init__(
        self,
        folder: Path,
        paths: Iterable[str],
        read: Callable[[str], bytes | None],
        *,
        project: "Survey | None" = None,
        place: str = "",
    ) -> None:
        self.folder = folder
        self._paths = paths
        self.place = place  # the package's folder in the project; empty for the project itself
        self.project: Survey = project or self
        self._read = cache(read)
        self._packages = {"": self}

    @classmethod
    def of_folder(cls, folder: Path) -> "Survey":
        """Survey the files on disk, without most hidden folders, dependencies and build output."""
        return cls(folder, _walk(folder), lambda path: files.read(folder / path))

    @classmethod
    def of_tree(cls, git: Git, tree: str, folder: Path) -> "Survey":
        """Survey a folder of a repository as it is in a tree."""
        prefix = "" if folder == git.root else f"{folder.relative_to(git.root).as_posix()}/"

        def paths() -> Iterator[str]:
            held = [path for path, entry in trees.files(git, tree).items() if entry.mode != trees.SUBMODULE]
            yield from [path.removeprefix(prefix) for path in held if path.startswith(prefix)] if prefix else held

        return cls(folder, paths(), lambda path: git.read(tree, prefix + path))

    @cached_property
    def paths(self) -> frozenset[str]:
        """Its files. They are listed when they are first needed."""
        return frozenset(self._paths)

    def at(self, place: str) -> "Survey":
        """Survey the folder that has this path in the project."""
        if self.place:
            return self.project.at(place)
        if place not in self._packages:
            prefix = f"{place}/"
            self._packages[place] = Survey(
                self.folder / place,
                self._below(prefix),
                lambda path: self._read(prefix + path),
                project=self,
                place=place,
            )
        return self._packages[place]

    def _below(self, prefix: str) -> Iterator[str]:
        yield from (path.removeprefix(prefix) for path in self.paths if path.startswith(prefix))

    def upwards(self) -> Iterator["Survey"]:
        """This folder and then each one above it, up to the project's."""
        yield self
        if self.place:
            yield from self.at(posixpath.dirname(self.place)).upwards()

    def path_to(self, path: Path) -> str:
        """How a command that runs in this folder names a file."""
        return os.path.relpath(path, self.folder)

    def find(self, pattern: str) -> list[str]:
        """List the paths that match a regular expression as a whole. Only those that are new to it are tried."""
        earlier, found = _last_found.get((self.place, pattern), (None, []))
        found = [path for path in found if path in self.paths]
        found += filter(re.compile(pattern).fullmatch, _added(earlier, self))
        _last_found[self.place, pattern] = self, found
        return sorted(found)

    def text(self, path: str) -> str:
        """A file's text with plain line ends, or nothing if there is no such file."""
        try:
            data = self._read(path) or b""
        except (OSError, ValueError):
            return ""
        return data.decode("utf-8-sig", "replace").replace("\r\n", "\n")

    def says(self, paths: str, pattern: str) -> bool:
        """Whether a file whose path matches `paths` holds a match of `pattern`."""
        return any(re.search(pattern, self.text(path), re.MULTILINE) for path in self.find(paths))

    def table(self, path: str, *keys: str) -> Table:
        """The table under `keys` in a JSON, TOML or YAML file. It is empty if the file is missing or broken."""
        return as_table(parse(path, self.text(path)), *keys)

    def lacks(self, program: str) -> str:
        """Give back the name of a program if a command that runs in this folder would not find it."""
        if "/" in program:
            is_there = (self.folder / program).exists() or program.removeprefix("./") in self.paths
            return "" if is_there else program
        return "" if shutil.which(program) else program


_last_found: dict[tuple[str, str], tuple[Survey, list[str]]] = {}  # by place and pattern, since trees differ little


@lru_cache(maxsize=4)
def _added(earlier: Survey | None, later: Survey) -> frozenset[str]:
    return later.paths - earlier.paths if earlier else later.paths


def as_table(node: object, *keys: str) -> Table:
    """Give a node of a document, or the one under `keys` in it, if that is a table. Otherwise give an empty one."""
    if not isinstance(node, dict):
        return {}
    return as_table(node.get(keys[0]), *keys[1:]) if keys else node


def as_list(node: object) -> list[Any]:
    """A node of a document that may be a list, a single value or missing."""
    if isinstance(node, list):
        return node
    return [] if node in (None, "") else [node]


def _walk(folder: Path) -> Iterator[str]:
    count = 0
    for parent, folders, names in os.walk(folder):
        wanted = [name for name in folders if name in _SURVEYED or not (name[0] == "." or artifacts.is_foreign(name))]
        folders[:] = sorted(wanted) if count < _MOST_FILES else []
        count += len(names)
        yield from (os.path.relpath(Path(parent, name), folder) for name in names)


@lru_cache(maxsize=512)
def parse(path: str, text: str) -> Table:
    """Read a JSON, TOML or YAML file. It is empty if it is broken or too large."""
    if not text or len(text) > _LARGEST_DOCUMENT:
        return {}
    try:
        if path.endswith((".toml", "Pipfile", "/config")):
            return tomllib.loads(text)
        if path.endswith((".yml", ".yaml")):
            return _parse_yaml(text)
        return as_table(json.loads(re.sub(r"(?m)^\s*//.*", "", text)))
    except (ValueError, RecursionError):
        return {}


def _parse_yaml(text: str) -> Table:
    """Read every value as text, or `on` would be a boolean and Python 3.10 a number. GitLab's tags are ignored."""
    import yaml

    try:
        documents = list(yaml.load_all(text, yaml.BaseLoader))
    except yaml.YAMLError:
        return {}
    if not documents or _size(documents[-1], {}) > _LARGEST_DOCUMENT:
        return {}
    return as_table(documents[-1])


def _size(node: object, known: dict[int, int]) -> int:
    """The length of a document with its aliases written out. A few lines of them can stand for gigabytes."""
    if not isinstance(node, dict | list):
        return len(str(node)) + 1
    if id(node) not in known:
        children = node.values() if isinstance(node, dict) else node
        known[id(node)] = 1 + sum(_size(each, known) for each in children)
    return known[id(node)]
