"""Submodules for linked worktrees, made from the objects that the user's checkout has. Nothing uses the network."""

import functools
import os
import shutil
from dataclasses import astuple
from pathlib import Path

from msgspec import Struct

from ralph.system import files
from ralph.system.repo.git import Git
from ralph.system.repo.trees import SUBMODULE

_ORIGIN = "ralph-origin"  # in the git directory of a copy: where the original is
_NOT_COPIED = {"objects", "modules", "worktrees", "lfs", "logs", "index", "ralph", _ORIGIN}
# Only `git push` reads this setting, and it stops at a value that it does not know, whatever the address.
NO_PUSH = "\n[push]\n\trecurseSubmodules = only-ralph-pushes\n"


class Submodule(Struct, frozen=True):
    name: str
    path: str
    commit: str


def populate(worktree: Git, origin: Git, tree: str) -> None:
    """Check out in `worktree`, recursively, the commits that `tree` pins. Its other files must be there already.

    Edits and untracked files in the submodules are discarded; ignored files stay. One is left empty if the checkout
    `origin` does not have its commit.
    """
    for submodule in pinned(worktree, tree):
        inner = attach(worktree, origin, submodule)
        if inner is None:
            if stale := at(worktree.root / submodule.path):
                files.remove_folder(stale.root)
                stale.root.mkdir()
            continue
        if not _is_exactly(inner, submodule.commit):
            (inner.dir / "index.lock").unlink(missing_ok=True)
            inner("checkout", "--quiet", "--force", "--detach", submodule.commit)
            inner("clean", "-ffdq")
        populate(inner, original(inner) or inner, submodule.commit)


def pinned(git: Git, tree: str) -> list[Submodule]:
    """List the submodules of a tree or commit, given by id. Without a .gitmodules in the files, git is not asked."""
    return _pinned(git, tree) if (git.root / ".gitmodules").exists() else []


def at(folder: Path) -> Git | None:
    """Find the repository that is checked out in exactly this folder."""
    directory = folder / ".git"
    if pointer := files.read_text(directory):
        directory = (folder / pointer.removeprefix("gitdir:").strip()).resolve()
    if not (directory / "HEAD").is_file():
        return None
    common = files.read_text(directory / "commondir").strip()
    return Git(folder, directory, (directory / common).resolve() if common else directory)


def original(inner: Git) -> Git | None:
    """Find the user's repository of which a worktree's submodule is a copy."""
    if noted := files.read_text(inner.dir / _ORIGIN):
        root, directory, common = map(Path, noted.split("\0"))
        if directory.is_dir():
            return Git(root if root.is_dir() else directory, directory, common)
    return None


def attach(outer: Git, origin: Git, submodule: Submodule) -> Git | None:
    """Give a submodule's folder a repository that has its commit, if there is one to be had. No file is checked out."""
    folder = outer.root / submodule.path
    inner = at(folder)
    if inner and _has(inner, submodule.commit):
        return inner
    source = next((each for each in _sources(origin, submodule) if _has(each, submodule.commit)), None)
    if source is None:
        return None
    if inner and not (inner.dir / _ORIGIN).exists():
        fetch(inner, source, submodule.commit)
        return inner
    directory = outer.dir / "modules" / submodule.name
    if source.dir != directory:
        if (directory / "HEAD").exists() and not (directory / _ORIGIN).exists():  # it may hold somebody's work
            fetch(Git.bare(directory), source, submodule.commit)
        else:
            _copy(source, directory)
    folder.mkdir(parents=True, exist_ok=True)
    inner = Git(folder, directory, directory)
    inner("config", "core.worktree", os.path.relpath(folder, directory))
    files.write(folder / ".git", f"gitdir: {os.path.relpath(directory, folder)}\n")
    return inner


def fetch(target: Git, source: Git, commit: str, ref: str = "") -> None:
    """Bring a commit from one repository on this machine into another, under a ref."""
    options = "--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--update-shallow"
    allowed = "-c", "protocol.file.allow=always", "-c", "protocol.version=2"
    ref = ref or f"refs/ralph/kept/{commit[:12]}"
    target(*allowed, "fetch", *options, "--", str(source.dir), f"+{commit}:{ref}")


def declared(git: Git, source: str = "--file=.gitmodules") -> dict[str, str]:
    """Read the submodules' names, by path, from a .gitmodules."""
    names = {}
    for key, path in git.settings(source, "--get-regexp", r"^submodule\..*\.path$"):
        name = key.removeprefix("submodule.").removesuffix(".path")
        if _stays_inside(name) and _stays_inside(path):
            names[path.rstrip("/")] = name
    return names


@functools.lru_cache(maxsize=64)
def _pinned(git: Git, tree: str) -> list[Submodule]:
    names = declared(git, f"--blob={tree}:.gitmodules")
    if not names:
        return []
    found = []
    for line in git.fields("ls-tree", "-z", tree, "--", *names):
        entry, _, path = line.partition("\t")
        mode, _, commit = entry.split()
        if mode == SUBMODULE and path in names:
            found.append(Submodule(names[path], path, commit))
    return found


def _stays_inside(path: str) -> bool:
    return bool(path) and not path.startswith("/") and ".." not in path.split("/")


def _sources(origin: Git, submodule: Submodule) -> list[Git]:
    """List the repositories that may have a submodule's commit. Git keeps one that is no longer checked out."""
    homes = dict.fromkeys([origin.dir, origin.common, (original(origin) or origin).dir])
    kept = [Git.bare(home / "modules" / submodule.name) for home in homes]
    found = [each for each in (at(origin.root / submodule.path), *kept) if each and (each.dir / "HEAD").is_file()]
    return [original(each) or each for each in found] + found


def _copy(source: Git, directory: Path) -> None:
    """Make a repository with the refs and settings of `source`, which reads that one's objects where they are.

    A linked worktree of `source` would be simpler, but `git submodule update` in one redirects the user's checkout.
    """

    def not_copied(folder: str, names: list[str]) -> list[str]:
        is_top = Path(folder) == source.common
        return [name for name in names if name.endswith(".lock") or (is_top and name in _NOT_COPIED)]

    draft = directory.with_name(f"{directory.name}.ralph-tmp")
    files.remove_folder(draft)
    shutil.copytree(source.common, draft, symlinks=True, ignore=not_copied)
    files.write(draft / "objects/info/alternates", f"{source.common}/objects\n")
    files.write(draft / _ORIGIN, "\0".join(map(str, astuple(source))))
    files.write(draft / "config", files.read_text(draft / "config") + NO_PUSH)
    files.remove_folder(directory)
    draft.rename(directory)


def _is_detached_at(git: Git, commit: str) -> bool:
    return files.read_text(git.dir / "HEAD").strip() == commit


def _has(git: Git, commit: str) -> bool:
    return _is_detached_at(git, commit) or git.ask("cat-file", "-e", commit)[0]


def _is_exactly(inner: Git, commit: str) -> bool:
    status = "status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=dirty"
    return _is_detached_at(inner, commit) and inner.ask(*status) == (True, "")
