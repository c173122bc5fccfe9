"""Work inside submodules, as part of a snapshot.

A tree can only pin a commit. Edits that are not committed in a submodule are therefore pinned as a snapshot commit,
which is on no branch and has the submodule's HEAD as its parent. Such a tree can be kept and shown, but must not land.
"""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec import Struct

from ralph.system import artifacts
from ralph.system.repo import kept, submodules, trees
from ralph.system.repo.git import Git, identity_for, joined
from ralph.system.repo.index import PrivateIndex
from ralph.system.repo.submodules import Submodule
from ralph.system.repo.trees import SUBMODULE, Entry

_MESSAGE = "Uncommitted edits, kept by Ralph"
# The same edits must give the same commit.
_AUTHOR = identity_for(["AUTHOR", "COMMITTER"], DATE="@1000000000 +0000")
_FIELDS_BEFORE_PATH = {"1": 8, "u": 10}  # in a line of `git status --porcelain=v2`

Adopts = Callable[[str], bool]  # whether a new file belongs to the snapshot


class _Status(Struct, frozen=True):
    head: str
    changed: list[str]
    new: list[str]


def left_to_git(index: PrivateIndex, paths: list[str]) -> list[str]:
    """Leave out of some changed paths the submodules that `follow` sees to, and keep the commit of each other one.

    So the index never pins a commit that is not kept, whenever Ralph dies.
    """
    left = []
    for path in paths:
        inner = submodules.at(index.root / path)
        if inner and any(each.path == path for each in submodules.pinned(index.git, index.indexed())):
            continue
        if inner and (head := inner.resolve("HEAD")):
            _keep(inner, head)
        left.append(path)
    return left


def follow(index: PrivateIndex, adopts: Adopts) -> None:
    """Set the submodules' entries to what is in them now.

    Their commits are kept in the user's repositories, where they outlive a worktree.
    """
    index.assume(_differing(index.git, index.indexed(), adopts))


def untracked(outer: Git, tree: str) -> list[str]:
    """List the new files in the submodules that `tree` does not hold."""
    found = []
    for submodule, inner in _checked_out(outer, tree):
        new = [*_status(inner, submodule.commit).new, *untracked(inner, submodule.commit)]
        found += [f"{submodule.path}/{path}" for path in new]
    return found


def modified(outer: Git, tree: str) -> list[str]:
    """List the tracked files in the submodules that have changed or are gone."""
    found = []
    for submodule, inner in _checked_out(outer, tree):
        changed = [*inner.fields("ls-files", "-z", "--modified"), *modified(inner, submodule.commit)]
        found += [f"{submodule.path}/{path}" for path in changed]
    return found


def move(outer: Git, old: str | None, new: Submodule) -> None:
    """Change a submodule's files from the commit `old` to a pin. One that the user has not checked out stays empty."""
    folder = outer.root / new.path
    is_wanted = old is None or submodules.at(folder) or not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    inner = submodules.attach(outer, outer, new) if is_wanted else None
    if inner is None:
        return
    before = {}
    if old:
        before = {each.path: each.commit for each in submodules.pinned(inner, old)}
        inner.ask("read-tree", "--reset", old)
    inner("read-tree", "--reset", "-u", new.commit)
    head = snapshot_parent(inner, new.commit) or new.commit
    if inner.resolve("HEAD") != head:
        inner("update-ref", "--no-deref", "-m", "ralph: follow the pin", "HEAD", head)
    inner("read-tree", "--reset", head)
    for submodule in submodules.pinned(inner, new.commit):
        if submodule.commit != before.get(submodule.path):
            move(inner, before.get(submodule.path), submodule)


def remove(folder: Path, commit: str) -> None:
    """Take away a submodule's files, as `commit` has them. Its repository and any other files stay."""
    inner = submodules.at(folder)
    if inner and (folder / ".git").is_file():
        for submodule in submodules.pinned(inner, commit):
            remove(folder / submodule.path, submodule.commit)
        inner("read-tree", "--reset", commit)
        inner("read-tree", "--reset", "-u", inner("mktree"))
        (folder / ".git").unlink()


def snapshot_parent(inner: Git, commit: str) -> str | None:
    """Give the submodule's HEAD at the time of a snapshot commit, or None for any other commit."""
    shown = inner("log", "-1", "--no-show-signature", "--format=%P %s", commit, check=False)
    parent, _, subject = shown.partition(" ")
    return parent if subject == _MESSAGE else None


def uncommit_snapshots(outer: Git, tree: str) -> None:
    """Turn the snapshot commits that are checked out in submodules back into uncommitted edits."""
    for submodule, inner in _checked_out(outer, tree):
        uncommit_snapshots(inner, submodule.commit)
        if head := snapshot_parent(inner, submodule.commit):
            inner("reset", "--quiet", head)


def is_published(inner: Git, commit: str) -> bool:
    """Tell whether a fresh clone could fetch a commit, as far as is known here."""
    return bool(inner("for-each-ref", "--count=1", f"--contains={commit}", "refs/remotes", "refs/tags", check=False))


def _checked_out(outer: Git, tree: str) -> Iterator[tuple[Submodule, Git]]:
    for submodule in submodules.pinned(outer, tree):
        if inner := submodules.at(outer.root / submodule.path):
            yield submodule, inner


def _differing(outer: Git, tree: str, adopts: Adopts) -> dict[str, Entry]:
    entries = {}
    for submodule, inner in _checked_out(outer, tree):
        commit = _commit_of_files(inner, submodule, adopts)
        if commit != submodule.commit:
            entries[submodule.path] = Entry(SUBMODULE, commit)
            _keep(inner, commit)
    return entries


def _commit_of_files(inner: Git, submodule: Submodule, adopts: Adopts) -> str:
    def adopts_inside(path: str) -> bool:
        return adopts(f"{submodule.path}/{path}")

    status = _status(inner, submodule.commit)
    paths = [*status.changed, *filter(adopts_inside, status.new)]
    below = _differing(inner, submodule.commit, adopts_inside)
    if not paths and not below and status.head == submodule.commit:
        return status.head
    with tempfile.TemporaryDirectory() as scratch:
        env = {"GIT_INDEX_FILE": f"{scratch}/index"}
        inner("read-tree", status.head, env=env)
        inner("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=joined(paths), env=env)
        unmoved = {each.path: Entry(SUBMODULE, each.commit) for each, _ in _checked_out(inner, submodule.commit)}
        tree = trees.overlay(inner, inner("write-tree", env=env), unmoved | below)
    if tree == inner.tree(status.head):
        return status.head
    return inner("commit-tree", "--no-gpg-sign", "-p", status.head, "-m", _MESSAGE, tree, env=_AUTHOR)


def _status(inner: Git, pin: str) -> _Status:
    """Read a submodule's status. A new file that the pinned snapshot holds already counts as changed."""
    options = "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames", "--ignore-submodules=dirty"
    head = pin
    changed = []
    new = set()
    for line in inner.fields("status", *options, "--untracked-files=all"):
        if line.startswith("# branch.oid ") and not line.endswith("(initial)"):
            head = line.split()[-1]
        elif line[0] in _FIELDS_BEFORE_PATH:
            changed.append(line.split(" ", _FIELDS_BEFORE_PATH[line[0]])[-1])
        elif line[0] == "?" and not line.endswith("/") and not artifacts.is_never_committed(line[2:]):
            new.add(line[2:])
    held = set()
    if new and head != pin and snapshot_parent(inner, pin):
        held = new.intersection(each.path for each in trees.changes(inner, head, pin))
    return _Status(head, [*changed, *held], sorted(new - held))


def _keep(inner: Git, commit: str) -> None:
    kept.point(inner, f"refs/ralph/kept/{commit[:12]}", commit)
    if original := submodules.original(inner) or _shared(inner):
        submodules.fetch(original, inner, commit)


def _shared(inner: Git) -> Git | None:
    """Find or make the main checkout's repository for a submodule that git itself cloned in a linked worktree."""
    for modules in inner.dir.parents:
        if modules.name == "modules" and modules.parent.parent.name == "worktrees":
            directory = modules.parents[2] / "modules" / inner.dir.relative_to(modules)
            if not (directory / "HEAD").exists():
                shutil.copytree(inner.dir, directory, symlinks=True, dirs_exist_ok=True)
                inner.ask("config", "--file", str(directory / "config"), "--unset", "core.worktree")
            return Git.bare(directory)
    return None
