"""Merges that touch no work tree."""

from msgspec import Struct

from ralph.errors import RalphError
from ralph.system.repo import trees
from ralph.system.repo.git import Git


class Merged(Struct, frozen=True):
    tree: str  # a file in conflict holds both sides between markers
    conflicts: tuple[str, ...] = ()


def merge(git: Git, ours: str, theirs: str) -> Merged:
    """Merge two commits, from their common ancestor."""
    output = git("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs, check=False)
    tree, *paths = output.split("\0")
    if not paths:
        raise RalphError(
            f"git could not merge {theirs[:12]} into {ours[:12]}.",
            "Merging needs git 2.38 or newer, and commits with a common ancestor.",
        )
    return Merged(tree, tuple(dict.fromkeys(filter(None, paths))))


def replay(git: Git, base: str, work: str, onto: str) -> Merged:
    """Apply to the tree `onto` what the tree `work` changed since the commit `base`."""
    done = {each.path: each.new for each in trees.changes(git, base, work)}
    if all(each.old and each.new and each.path not in done for each in trees.changes(git, base, onto)):
        return Merged(trees.overlay(git, onto, done))  # the other side has only edited other files
    ours, theirs = (git.commit(tree, [base], side) for side, tree in (("branch", onto), ("work", work)))
    return merge(git, ours, theirs)


def unresolved(git: Git, tree: str, paths: tuple[str, ...]) -> list[str]:
    """Pick those of `paths` that still hold conflict markers."""
    if not paths:
        return []
    found = git.fields("grep", "-l", "-z", "-E", "^(<{7}|>{7}) ", tree, "--", *paths, check=False)
    return [name.partition(":")[2] for name in found]
