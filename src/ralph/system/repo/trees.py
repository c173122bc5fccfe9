"""Git's trees: what they hold, how two differ, and making one from another.

A tree never changes, so each is read once. None of this starts a process or needs an index.
"""

import functools
import os
import re
import stat
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping

from msgspec import Struct

from ralph.system.repo.git import Git, GitError

SUBMODULE = "160000"
_FOLDER = "40000"
_NOT_NAMES = {b"", b".", b"..", b".git"}


class Entry(Struct, frozen=True, gc=False):
    mode: str
    blob: str  # for a submodule, its commit

    @property
    def is_submodule(self) -> bool:
        return self.mode == SUBMODULE


class FileChange(Struct, frozen=True):
    path: str
    old: Entry | None
    new: Entry | None


Entries = Mapping[str, Entry | None]  # by path; None removes one
_Listing = dict[bytes, bytes]  # a tree's records by name; that of a folder ends in a slash, which is how git sorts them

_last_files: dict[Git, tuple[str, dict[str, Entry]]] = {}


def changes(git: Git, old: str, new: str) -> list[FileChange]:
    """List the differences between two trees or commits, given by id. An empty id stands for no files."""
    return list(_changes(git.shared, old, new))


@functools.lru_cache(maxsize=2)
def files(git: Git, tree: str) -> Mapping[str, Entry]:
    """Give all that a tree or commit holds, by path. After the first, that takes only a look at what has changed."""
    known, found = _last_files.get(git.shared, ("", {}))
    found = dict(found)
    for change in _differences(git.shared, known, tree, b""):
        if change.new:
            found[change.path] = change.new
        else:
            del found[change.path]
    _last_files[git.shared] = tree, found
    return found


def overlay(git: Git, tree: str, entries: Entries) -> str:
    """Make the tree that is `tree` with some paths replaced or, for None, removed. No file changes."""
    if not entries:
        return tree
    encoded = {os.fsencode(path): entry for path, entry in entries.items()}
    store = functools.partial(git.save, "tree")
    return store(_overlaid(git.shared, tree, encoded, store))


@functools.lru_cache(maxsize=64)
def digest_without(git: Git, tree: str, paths: frozenset[str]) -> str:
    """Name what a tree holds besides some paths. No object is written."""

    def digest(content: bytes) -> str:
        return git.new_hash(content).hexdigest()

    return digest(_overlaid(git, tree, dict.fromkeys(map(os.fsencode, paths)), digest))


@functools.lru_cache(maxsize=32)
def _changes(git: Git, old: str, new: str) -> list[FileChange]:
    return sorted(_differences(git, old, new, b""), key=lambda change: os.fsencode(change.path))


def _differences(git: Git, old: str, new: str, folder: bytes) -> Iterator[FileChange]:
    if old == new:
        return
    before = _listing(git, old)
    after = _listing(git, new)
    for name in sorted({name for name, _ in before.items() ^ after.items()}):
        was = _entry(before.get(name))
        now = _entry(after.get(name))
        if name.endswith(b"/"):
            yield from _differences(git, was.blob if was else "", now.blob if now else "", folder + name)
        elif was != now:
            yield FileChange(os.fsdecode(folder + name), was, now)


def _overlaid(git: Git, tree: str, entries: Mapping[bytes, Entry | None], id_for: Callable[[bytes], str]) -> bytes:
    """Lay entries over a tree. A file and a folder of one name replace each other, and an emptied folder goes."""
    listing = dict(_listing(git, tree))
    below: dict[bytes, dict[bytes, Entry | None]] = defaultdict(dict)
    for path, entry in entries.items():
        name, slash, rest = path.partition(b"/")
        if name in _NOT_NAMES:
            continue
        if slash:
            below[name][rest] = entry
        elif entry:
            listing.pop(name + b"/", None)
            listing[name] = _record(name, entry)
        else:
            listing.pop(name, None)
    for name, inside in below.items():
        folder = _entry(listing.pop(name + b"/", None))
        if inner := _overlaid(git, folder.blob if folder else "", inside, id_for):
            listing.pop(name, None)
            listing[name + b"/"] = _record(name, Entry(_FOLDER, id_for(inner)))
    return b"".join([listing[name] for name in sorted(listing)])


@functools.lru_cache(maxsize=24)
def _listing(git: Git, tree: str) -> _Listing:
    if not tree:
        return {}
    data = git.load(f"{tree}^{{tree}}", "tree")
    if data is None:
        raise GitError(f"git has no tree {tree}.")
    records = re.findall(rb"(?s)((?:(0?40000)|\d+) ([^\0]+)\0.{%d})" % git.new_hash().digest_size, data)
    return {name + b"/" if is_folder else name: record for record, is_folder, name in records}


def _record(name: bytes, entry: Entry) -> bytes:
    return b"%s %s\0%s" % (entry.mode.encode(), name, bytes.fromhex(entry.blob))


def _entry(record: bytes | None) -> Entry | None:
    if record is None:
        return None
    mode = record.partition(b" ")[0].decode()
    if mode.startswith("100"):  # early versions of git stored the group's permissions too
        mode = "100755" if int(mode, 8) & stat.S_IXUSR else "100644"
    return Entry(mode, record.partition(b"\0")[2].hex())
