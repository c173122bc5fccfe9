"""Repositories inside the work tree that git does not know yet. It lists each as one folder, and looks no further."""

import os

from ralph.system import artifacts, files
from ralph.system.repo import submodules
from ralph.system.repo.git import Git


def contents(git: Git, folder: str) -> list[str]:
    """List what a tree should hold for such a folder. A submodule is one entry; a fresh `git init` is just files."""
    if folder.rstrip("/") in submodules.declared(git):
        return [folder.rstrip("/")]
    found = _files(git, folder)
    ignored = git.ignored_among(found)  # the outer repository's rules hold in there too
    return [path for path in found if path not in ignored]


def _files(git: Git, folder: str) -> list[str]:
    inner = submodules.at(git.root / folder)
    if inner is None or inner.common != inner.dir:  # a linked worktree holds some other branch
        return []
    options = "--cached", "--others", "--exclude-standard", *artifacts.EXCLUDE_OPTIONS
    found = []
    for path in inner.fields("ls-files", "-z", *options, check=False):
        file = inner.root / path
        if files.is_folder(file):
            found += _files(git, f"{folder}{path.rstrip('/')}/")
        elif os.path.lexists(file):
            found.append(folder + path)
    return found
