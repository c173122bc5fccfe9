"""Deciding which of the files that an agent leaves belong to its work. The user's own never do, wherever they go."""

import contextlib
import functools
import hashlib
import os
import re
import stat
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path

from ralph.system import artifacts, files
from ralph.system.repo import position, trees
from ralph.system.repo.checkout import Checkout, Entry
from ralph.system.repo.foreign import behind_links, covering, parents
from ralph.system.repo.git import Git, PermissionDenied
from ralph.text import listing
from ralph.workspace.model import Edits, Pinned

Originals = Mapping[str, Path | None]  # the user's files, each with a copy if there is one

_TEST_DATA = re.compile(
    r"(?:^|/)_*(?:fixtures?|testdata|test_data|golden|snapshots?|samples?|examples?)_*/|(?:^|/)(?:tests?|specs?)/.*/"
)
_MOST_NAMESAKES = 20  # a name that is more common than this says nothing of where its folder went


def follow_index(
    checkout: Checkout,
    git: Git | None,
    untracked_before: Collection[str],
    warnings: list[str],
    *,
    base: str,
    refs: Git | None = None,
    is_the_users: Callable[[str], bool],
) -> list[str]:
    """Have the snapshots follow what an agent said only through the index of `git`: `git add -f` and `git rm --cached`.

    Returns the files that are still there and no longer tracked. The user's that it may not add join the `warnings`.

    If the agent took HEAD back before the commit `base`, the index lacks files that nobody meant to untrack, so only
    those count that git now ignores. An empty one says nothing. `refs` has the agent's HEAD, if `git` does not.
    """
    added = set[str]()
    untracked = set(untracked_before)
    if git and position.index_changed(git) and (after := set(git.fields("ls-files", "-z", check=False))):
        before = set(git.fields("ls-files", "-z", env={"GIT_INDEX_FILE": str(position.saved_index(git))}))
        forced = git.ignored_among(path for path in after - before if not artifacts.is_never_committed(path))
        added = {path for path in forced | (after & untracked) if files.stamp(git.root / path)}
        untracked = {path for path in before - after if files.stamp(git.root / path)}
        if not (refs or git).contains("HEAD", base):
            untracked &= git.ignored_among(untracked).union(untracked_before)
    if refused := set(filter(is_the_users, added.difference(untracked_before))):
        warnings.append(f"The agent added your ignored {_names(refused)} to git. That stays out of the commit.")
    checkout.foreign.release(set(untracked_before) - untracked)
    checkout.track(sorted(added - refused - checkout.pinned))
    untracked -= checkout.pinned | checkout.masked
    checkout.assume(dict.fromkeys(untracked))
    checkout.foreign.add(untracked)
    return sorted(untracked)


def gone(checkout: Checkout, paths: list[str]) -> list[str]:
    """Pick the paths that are no longer there, or only through a link that stands where their folder was."""
    linked = behind_links(checkout.root, paths)
    return [path for path in paths if path in linked or not checkout.has(path)]


def set_moved_aside(
    checkout: Checkout, users: list[str], copy_of: Callable[[str], Path | None], warnings: list[str]
) -> dict[str, str]:
    """Keep the user's files that have been moved out of the snapshots, and map their new places to the old."""
    missing = {path: copy_of(path) for path in gone(checkout, users)}
    if not missing:
        return {}
    new = checkout.new_files()
    found = _with_same_content(checkout, missing, new) | _in_renamed_folders(checkout, missing, new)
    for path in behind_links(checkout.root, missing):  # if it was removed, it is put back where the link leads
        file = checkout.root / path
        found[os.path.relpath(file.parent.resolve() / file.name, checkout.root)] = path
    if found:
        checkout.foreign.add(found)
        warnings.append(f"The agent moved files of yours to {_names(found)}. They stay out of the commit.")
    return found


def snapshot(checkout: Checkout, began: float, warnings: list[str]) -> str:
    """Make the tree of an agent's work. Each kind of new file that it leaves out joins the `warnings`."""
    before = checkout.indexed()
    try:
        if checkout.git.ignores_case:
            _follow_respellings(checkout, began)
        tree = checkout.snapshot()
    except PermissionDenied:  # a test of permissions or a container has left such files
        for path in checkout.modified():
            _allow(checkout.root, path)
        if unreadable := [path for path in checkout.new_files() if not _allow(checkout.root, path)]:
            checkout.foreign.add(unreadable)
            warnings.append(f"{_names(unreadable)} cannot be read by this user, and stays out of the commit.")
        tree = checkout.snapshot()
    new = [each.path for each in checkout.changes(before, tree) if each.old is None]
    if droppings := set(filter(_is_dropping, new)):
        warnings.append(f"{_names(droppings)} stays out of the commit, since running a program leaves such a file.")
    checkout.assume({path: None for path in new if path in droppings or _is_placeholder(checkout.root / path)})
    return checkout.indexed()


def edits(checkout: Checkout, before: Pinned) -> Edits:
    """Find the pinned files that have changed."""
    return {path: (before[path], now) for path, now in checkout.contents(before).items() if now != before[path]}


def shown(path: str) -> str:
    """Make a file's name fit to show, even if it is not valid UTF-8."""
    return os.fsencode(path).decode(errors="replace")


def _names(paths: Iterable[str]) -> str:
    return shown(listing(sorted(paths)))


def _follow_respellings(checkout: Checkout, began: float) -> None:
    """Take in the renames since `began` that change only the case of a name, which git does not see on such a disk."""

    @functools.cache
    def names_in(folder: Path) -> set[str]:
        return {child.name for child in folder.glob("*")}

    @functools.cache
    def spelled(path: Path) -> Path:
        folder = checkout.root if path.parent == Path() else spelled(path.parent)
        if path.name not in names_in(folder):
            for name in names_in(folder):
                if name.lower() == path.name.lower() and (folder / name).lstat().st_ctime >= began:
                    return folder / name
        return folder / path.name

    entries: dict[str, Entry | None] = {}
    for path, entry in trees.files(checkout.git, checkout.indexed()).items():
        if (new := spelled(Path(path)).relative_to(checkout.root).as_posix()) != path:
            entries |= {path: None, new: entry}
    checkout.assume(entries)


def _is_dropping(path: str) -> bool:
    """Tell whether a new file is a database, a log or an agent's own note. Among tests, it may be their data."""
    return any(artifacts.by_name(each).is_dropping for each in covering(path)) and not _TEST_DATA.search(path)


def _is_placeholder(file: Path) -> bool:
    """Tell whether a file is one of the empty, read-only dotfiles that an agent's sandbox mounts over."""
    if not (file.name.startswith(".") or file.parent.name.startswith(".")) or not file.is_file():
        return False
    status = file.stat()
    return not status.st_size and not status.st_mode & stat.S_IWUSR


def _with_same_content(checkout: Checkout, missing: Originals, new: list[str]) -> dict[str, str]:
    copies = {copy: path for path, copy in missing.items() if copy}
    sizes = {_size(checkout.root / path) for path in new}.intersection(map(_size, copies)) - {0}
    originals = {_digest(copy): path for copy, path in copies.items() if _size(copy) in sizes}
    found = {}
    for path in new:
        file = checkout.root / path
        if _size(file) in sizes and (original := originals.get(_digest(file))):
            found[path] = original
    return found


def _in_renamed_folders(checkout: Checkout, missing: Originals, new: list[str]) -> dict[str, str]:
    """Find the files that went with their folder, even if they were then edited, are empty or have no copy."""
    renamed = _renamed_folders(gone(checkout, checkout.modified()), new)
    found = {}
    for path in missing:
        for folder in parents(path):
            for target in renamed[folder]:
                if checkout.has(place := target + path.removeprefix(folder)):
                    found[place] = path
    return found


def _renamed_folders(missing: list[str], new: list[str]) -> defaultdict[str, set[str]]:
    """Tell from the tracked files where each folder may have gone."""
    by_name = defaultdict(list)
    for path in new:
        by_name[Path(path).name].append(path)
    renamed = defaultdict(set)
    for path in missing:
        namesakes = by_name[Path(path).name]
        if len(namesakes) > _MOST_NAMESAKES:
            continue
        for namesake in namesakes:
            for source, target in zip(reversed(parents(path)), reversed(parents(namesake)), strict=False):
                if path.removeprefix(source) == namesake.removeprefix(target):
                    renamed[source].add(target)
    return renamed


def _size(file: Path) -> int:
    return file.stat().st_size if file.is_file() and os.access(file, os.R_OK) else 0


def _digest(file: Path) -> bytes:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").digest()


def _allow(root: Path, path: str) -> bool:
    for each in *parents(path), path:
        file = root / each
        with contextlib.suppress(OSError):
            mode = file.lstat().st_mode
            if stat.S_ISDIR(mode) and not os.access(file, os.R_OK | os.X_OK):
                file.chmod(mode | 0o700)
            elif stat.S_ISREG(mode) and not os.access(file, os.R_OK):
                file.chmod(mode | 0o600)
    return os.access(root / path, os.R_OK, follow_symlinks=False)
