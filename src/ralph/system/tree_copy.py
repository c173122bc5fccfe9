"""Throwaway copies of a tree, for agents that look at work and must not touch it.

A copy is a folder that stays between calls, and only the files that differ are written when it is used again. Git
fills it from the project's repository through an index that lies outside the folder, so nothing that an agent does
in it can mislead the next use, and the project has no worktree or ref that knows of it.
"""

import contextlib
import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ralph.system import files, slots
from ralph.system.repo import submodules
from ralph.system.repo.git import Git, GitError
from ralph.system.state import user_folder

_SHA256_LENGTH = 64


@dataclass(frozen=True)
class _Part:
    """The files that one repository gives a copy: the project's, or a submodule's."""

    git: Git  # that repository, with the copy as its work tree
    index: Path

    @property
    def env(self) -> dict[str, str]:
        return {"GIT_INDEX_FILE": str(self.index)}


@dataclass(frozen=True)
class TreeCopy:
    root: Path
    parts: list[_Part]

    def changed(self) -> list[str]:
        """List the tree's files that have been edited or removed. New files do not count."""
        found = []
        for part in self.parts:
            if not part.git.root.is_dir():
                return [part.git.root.name]
            for path in part.git.fields("ls-files", "-z", "--modified", env=part.env):
                found.append((part.git.root / path).relative_to(self.root).as_posix())
        return found


@contextlib.contextmanager
def of(git: Git, tree: str, head: str = "") -> Iterator[TreeCopy]:
    """Hold a folder with exactly the files of a tree, in a repository of its own whose HEAD is the commit `head`."""
    with slots.first_free(_folder(git)) as slot:
        root = slot / "tree"
        try:
            parts = _fill(git, tree, root, slot)
        except (GitError, OSError):  # an agent has left a read-only folder, or a power cut half an index
            files.remove_folder(slot)
            parts = _fill(git, tree, root, slot)
        _add_repository(parts[0], tree, head)
        yield TreeCopy(root, parts)


def remove_unused(git: Git) -> int:
    """Delete the repository's copies that no run holds, and count them."""
    return slots.remove_unused(_folder(git))


def create_repository(root: Path, source: Git, tree: str) -> Git:
    """Give a folder a new repository, which reads the objects of `source`, such as `tree`, where they are."""
    own = Git(root, root / ".git", root / ".git")
    files.remove(own.dir)
    own.dir.mkdir()
    own("init", "--quiet", "--template=", f"--object-format={'sha256' if len(tree) == _SHA256_LENGTH else 'sha1'}")
    if (source.common / "shallow").exists():
        shutil.copy2(source.common / "shallow", own.dir)
    files.write(own.dir / "objects" / "info" / "alternates", os.fsencode(source.common / "objects") + b"\n")
    return own


def _folder(git: Git) -> Path:
    """Outside the checkout, or an agent would find the checkout's instructions in a parent folder."""
    return user_folder().resolve() / "copies" / files.slug(str(git.common))


def _fill(source: Git, tree: str, folder: Path, slot: Path) -> list[_Part]:
    """Bring a folder to a tree, and those of its submodules that `source` has checked out."""
    part = _Part(Git(folder, source.dir, source.common), slot / f"{files.slug(str(folder))}.index")
    files.remove(folder / ".git")
    folder.mkdir(parents=True, exist_ok=True)
    part.index.with_suffix(".index.lock").unlink(missing_ok=True)
    part.git("read-tree", "--reset", "-u", tree, env=part.env)
    part.git("clean", "-ffdxq", env=part.env)
    parts = [part]
    for submodule in submodules.pinned(part.git, tree):
        inner = submodules.at(source.root / submodule.path)
        if inner and inner.resolve(f"{submodule.commit}^{{commit}}"):
            parts += _fill(inner, submodule.commit, folder / submodule.path, slot)
        else:
            files.remove(folder / submodule.path)
            (folder / submodule.path).mkdir(parents=True)
    return parts


def _add_repository(part: _Part, tree: str, head: str) -> None:
    """Let `git log` and `git diff HEAD` work in the copy. Agents also look no further up for settings than `.git`."""
    own = create_repository(part.git.root, part.git, tree)
    shutil.copy2(part.index, own.dir / "index")
    if head:
        files.write(own.dir / "HEAD", f"{head}\n")
