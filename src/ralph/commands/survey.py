"""A look at a project's files, on disk or in a tree."""

import json
import os
import posixpath
import re
import shutil
import tomllib
from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property, lru_cache, partial, reduce
from pathlib import Path
from typing import Any

from ralph.commands import shell
from ralph.system import artifacts, files
from ralph.system.loose_json import at, table
from ralph.system.repo import trees
from ralph.system.repo.git import Git
from ralph.text import decoded

_SURVEYED = (".github", ".gitea", ".forgejo", ".gitlab", ".circleci", ".ci", ".changeset", ".changes", ".mvn")
_MOST_FILES = 50_000
_LARGEST_DOCUMENT = 1_000_000

Table = dict[str, Any]


class Survey:
    """The files of a project, or of one package in it. Paths are relative to `folder`, where its tools are."""

    def __init__(
        self,
        folder: Path,
        list_paths: Callable[[], Iterable[str]],
        read: Callable[[str], bytes | None],
    ) -> None:
        self.folder = folder
        self._list_paths = list_paths
        self.place = ""  # the package's folder in the project; empty for the project itself
        self.project = self
        self._read = cache(read)
        self._packages = {"": self}

    @classmethod
    def of_folder(cls, folder: Path) -> "Survey":
        """Survey the files on disk, without most hidden folders, dependencies and build output."""
        return cls(folder, lambda: _walk(folder), lambda path: files.read(folder / path))

    @classmethod
    def of_tree(cls, git: Git, tree: str, folder: Path) -> "Survey":
        """Survey a folder of a repository as it is in a tree."""
        whole = cls(
            folder=git.root,
            list_paths=lambda: [path for path, entry in trees.files(git, tree).items() if not entry.is_submodule],
            read=partial(git.read, tree),
        )
        return whole if folder == git.root else whole._part(folder.relative_to(git.root).as_posix())

    @cached_property
    def paths(self) -> frozenset[str]:
        """Its files. They are listed when they are first needed."""
        return frozenset(self._list_paths())

    def at(self, place: str) -> "Survey":
        """Survey the folder that has this path in the project."""
        packages = self.project._packages
        if place not in packages:
            package = packages[place] = self.project._part(place)
            package.project = self.project
            package.place = place
        return packages[place]

    def entering(self, folders: Iterable[str]) -> "Survey":
        """Survey the folder that a command is in after `cd` to each of these."""
        return self.at(reduce(shell.moved, folders, self.place))

    def _part(self, folder: str) -> "Survey":
        """Survey a folder as if it were a project."""
        prefix = f"{folder}/"
        return Survey(
            folder=self.folder / folder,
            list_paths=lambda: (path.removeprefix(prefix) for path in self.paths if path.startswith(prefix)),
            read=lambda path: self._read(prefix + path),
        )

    def upwards(self) -> Iterator["Survey"]:
        """This folder and then each one above it, up to the project's."""
        yield self
        if self.place:
            yield from self.at(posixpath.dirname(self.place)).upwards()

    def find(self, pattern: str) -> list[str]:
        """List the paths that match a regular expression as a whole. Only those that are new to it are tried."""
        earlier, found = _last_found.get((self.place, pattern), (None, []))
        found = [path for path in found if path in self.paths]
        found += filter(re.compile(pattern).fullmatch, _added(earlier, self))
        _last_found[self.place, pattern] = self, found
        return sorted(found)

    def folders(self, pattern: str) -> list[str]:
        """List the folders of the paths that match a regular expression."""
        return list(dict.fromkeys(map(posixpath.dirname, self.find(pattern))))

    def texts(self, pattern: str) -> str:
        """Join the texts of the files whose paths match a regular expression."""
        return "\n".join(map(self.text, self.find(pattern)))

    def text(self, path: str) -> str:
        """A file's text with plain line ends, or nothing if there is no such file."""
        try:
            return decoded(self._read(path) or b"")
        except (OSError, ValueError):
            return ""

    def says(self, paths: str, pattern: str) -> bool:
        """Whether a file whose path matches `paths` holds a match of `pattern`."""
        return any(re.search(pattern, self.text(path), re.MULTILINE) for path in self.find(paths))

    def table(self, path: str, *keys: str) -> Table:
        """The table under `keys` in a JSON, TOML or YAML file. It is empty if the file is missing or broken."""
        return as_table(self.value(path, *keys))

    def value(self, path: str, *keys: str) -> Any:
        """Whatever stands under `keys` in such a file, or None."""
        return at(parse(path, self.text(path)), *keys)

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
    """Look up a table. Anything else is an empty one."""
    return table(at(node, *keys))


def as_list(node: object, *keys: str) -> list[Any]:
    """Look up what may be a list, a single value or missing."""
    found = at(node, *keys)
    if isinstance(found, list):
        return found
    return [] if found in (None, "") else [found]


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

    room = _LARGEST_DOCUMENT

    def written_out(node: Any) -> Any:
        """Copy what aliases name, and merge what `<<` names. A few lines of them can stand for gigabytes."""
        nonlocal room
        room -= 1 + len(node)
        if room < 0:
            raise ValueError("too large")
        if isinstance(node, str):
            return node
        if isinstance(node, list):
            return list(map(written_out, node))
        own = {key: written_out(value) for key, value in node.items()}
        parents = as_list(own.pop("<<", None))
        return dict(ChainMap(own, *map(table, parents)))

    try:
        *_, last = yaml.load_all(text, yaml.BaseLoader)
    except yaml.YAMLError:
        return {}
    return as_table(written_out(last))
