"""The untracked files that are no part of any attempt, and so of no commit."""

import contextlib
import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from ralph.system import files


class ForeignFiles:
    """The user's untracked and ignored files, and those that a gate made. A path that ends in a slash covers a folder.

    Only `add`, `release` and `forget_missing` change the set. No snapshot or other query does.
    """

    def __init__(self) -> None:
        self.listed: set[str] = set()  # the very paths that were added, and not those below them
        self.made_by_gates: set[str] = set()

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self.listed))

    def __contains__(self, path: str) -> bool:
        return not self.listed.isdisjoint(covering(path))

    def add(self, paths: Iterable[str], *, made_by_gate: bool = False) -> None:
        new = set(paths) - self.listed
        self.listed |= new
        if made_by_gate:
            self.made_by_gates |= new

    def release(self, paths: Iterable[str]) -> None:
        """Let snapshots take these paths again."""
        self.listed -= set(paths)
        self.made_by_gates &= self.listed

    def forget_missing(self, root: Path) -> None:
        """Release the names of files that are gone, so that an agent can use them."""
        self.release(path for path in self.listed if not os.path.lexists(root / path))


def behind_links(root: Path, paths: Collection[str]) -> set[str]:
    """Pick the paths that have a symbolic link in place of one of their folders."""
    folders = {folder for path in paths for folder in parents(path)}
    links = {folder for folder in folders if os.path.islink(root / folder)}  # noqa: PTH114 (it never raises)
    return {path for path in paths if links.intersection(parents(path))} if links else set()


def remove_inside(root: Path, paths: Collection[str]) -> None:
    """Remove files and folders, but none behind a link, which may lead to the user's own."""
    for path in set(paths) - behind_links(root, paths):
        with contextlib.suppress(OSError):
            files.remove(root / path)


def covering(path: str) -> list[str]:
    """List the entries of git's that stand for a path: itself, and each folder above it with a slash at the end."""
    return [path, *(f"{folder}/" for folder in parents(path))]


def parents(path: str) -> list[str]:
    """List the folders above a path in a tree, outermost first."""
    parts = path.rstrip("/").split("/")
    return ["/".join(parts[:length]) for length in range(1, len(parts))]
