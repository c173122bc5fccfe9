"""Repositories inside the work tree. Git does not look into them, but the gates do."""

import contextlib
from collections.abc import Mapping, Sequence

from ralph.system.repo.git import Git, GitError


def contents(git: Git, folder: str, options: Sequence[str]) -> list[str]:
    """What a tree should hold for a new one. A submodule is one entry; what `cargo new` made is just files."""
    if not (git.root / folder / ".git").is_dir():
        return [folder.rstrip("/")] if (git.root / ".gitmodules").exists() else []
    with contextlib.suppress(GitError):
        inner = Git(git.root / folder, git.root / folder / ".git", git.root / folder / ".git")
        listed = inner.fields("ls-files", "-z", "--cached", "--others", "--exclude-standard", *options)
        return [folder + path for path in listed if not path.endswith("/")]
    return []


def edited_submodules(git: Git, env: Mapping[str, str]) -> list[str]:
    if not (git.root / ".gitmodules").exists():
        return []
    fields = git.fields("diff-files", "-z", "--ignore-submodules=untracked", env=env)
    return [path for header, path in zip(fields[::2], fields[1::2], strict=True) if header.startswith(":160000 160000")]
