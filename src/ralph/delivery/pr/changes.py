"""Changes that can be put on any commit, and how a task's several commits become one. No file is touched."""

import contextlib
from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from ralph.delivery.commits import Commit, digest
from ralph.system.repo import merging, trees
from ralph.system.repo.directives import disarm
from ralph.system.repo.git import Git
from ralph.text import listing, one_line

_OF_THE_LAST = ("Ralph-Task:", "Ralph-Evidence:")


class Patch(Struct, frozen=True):
    """The step from one tree to another, which is to be one commit."""

    commits: tuple[Commit, ...]  # that it is made of
    before: str
    after: str

    @property
    def first(self) -> Commit:
        return self.commits[0]

    def __str__(self) -> str:
        return f"{self.first.id[:7]} ({one_line(self.first.subject, 60)})"

    @property
    def key(self) -> str:
        """A name that stays the same for as long as the change does."""
        return digest(f"{self.before} {self.after} {self.message}")

    @property
    def message(self) -> str:
        """A person's message as it is, or one for the whole of a task."""
        if not self.first.task:
            return self.first.message
        paragraphs = []
        trailers = []
        for commit in self.commits:
            body, found, footer = commit.message.strip().partition("\n")[2].partition("\nRalph-Task:")
            paragraphs.append(disarm(body.strip()))  # an earlier version of Ralph may have written it
            lines = f"{found}{footer}".strip().splitlines()
            trailers += [line for line in lines if commit is self.commits[-1] or not line.startswith(_OF_THE_LAST)]
        trailers.sort(key=lambda line: not line.startswith(_OF_THE_LAST))
        parts = [self.first.subject, *dict.fromkeys(paragraphs), "\n".join(dict.fromkeys(trailers))]
        return "\n\n".join(filter(None, parts)) + "\n"


class Conflict(Exception):
    """A change does not fit where it was to go."""


def of_commit(
    git: Git, commit: Commit, is_left_out: Callable[[str], bool] = lambda _: False, before: str = ""
) -> Patch:
    """Take what a commit changed against a tree, by default its first parent's, but for the paths that are left out."""
    before = before or (git.tree(commit.parents[0]) if commit.parents else git("mktree"))
    undone = {each.path: each.old for each in trees.changes(git, before, commit.tree) if is_left_out(each.path)}
    return Patch((commit,), before, trees.overlay(git, commit.tree, undone))


def of_merge(git: Git, commit: Commit) -> Patch:
    """Take what a merge commit changed besides merging and resolving conflicts, as an ordinary commit."""
    merged = merging.merge(git, *commit.parents[:2])
    return of_commit(git, replace(commit, parents=[]), merged.conflicts.__contains__, merged.tree)


def apply(git: Git, changes: Iterable[Patch], tree: str) -> str:
    """Put changes on a tree, and return the new tree. Raises `Conflict`."""
    for change in changes:
        if tree == change.before:
            tree = change.after
            continue
        merged = merging.replay(git, git.commit(change.before, [], "before"), change.after, tree)
        if merged.conflicts:
            raise Conflict(f"{change} conflicts in {listing(merged.conflicts)}")
        tree = merged.tree
    return tree


def one_for_each_task(git: Git, changes: Iterable[Patch]) -> list[Patch]:
    """Fold a task's later commits into its first, so that a dropped task vanishes. What will not fold stays apart."""
    kept: list[Patch] = []
    for change in changes:
        for place in reversed(range(len(kept))):
            if folded := _fold(git, kept[place], kept[place + 1 :], change):
                kept[place] = folded
                break
        else:
            kept.append(change)
        kept = [each for each in kept if each.before != each.after or each.first.is_merge]
    return kept


def _fold(git: Git, earlier: Patch, between: Sequence[Patch], later: Patch) -> Patch | None:
    """Move `later` back into `earlier`, if it drops that task or does it again, and the code then ends up the same."""
    is_drop = later.first.trailer("Dropped")  # a checklist's ids shift with its lines, so what it undoes tells
    # A new plan uses the old ids again, so the subject counts too.
    is_same_task = (earlier.first.task, earlier.first.subject) == (later.first.task, later.first.subject)
    if not (earlier.first.task and (is_drop or is_same_task)):
        return None
    with contextlib.suppress(Conflict):
        after = apply(git, [later], earlier.after)
        if is_drop and after != earlier.before:
            return None  # it is another task, or something of this one is left and its message would mislead
        if apply(git, between, after) == apply(git, [*between, later], earlier.after):
            return Patch(earlier.commits + later.commits, earlier.before, after)
    return None


def patch_ids(git: Git, commits: Iterable[str]) -> dict[str, str]:
    """Map each commit that exists and changes something to an id of its change, which a rebase leaves the same."""
    options = ("--no-walk", "--ignore-missing", "--stdin", "--patch", "--binary", "--no-ext-diff", "--no-textconv")
    patches = git.raw("log", *options, "--format=commit %H", stdin="\n".join(commits).encode())
    pairs = map(str.split, git("patch-id", "--stable", stdin=patches).splitlines())
    return {commit: patch for patch, commit in pairs}
