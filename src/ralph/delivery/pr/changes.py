"""Changes that can be put on any commit, and how a task's several commits become one. No file is touched."""

import hashlib
from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct

from ralph.delivery.commits import Commit
from ralph.system.repo import merging
from ralph.system.repo.checkout import Checkout
from ralph.system.repo.directives import disarm
from ralph.system.repo.git import Git

_TRAILER = "Ralph-"
_OF_THE_LAST = ("Ralph-Task:", "Ralph-Evidence:")


class Patch(Struct, frozen=True):
    """The step from one tree to another, which is to be one commit."""

    commits: tuple[Commit, ...]  # that it is made of
    before: str
    after: str

    @property
    def key(self) -> str:
        """A name that stays the same for as long as the change does."""
        return hashlib.sha256(f"{self.before} {self.after} {self.message}".encode(errors="replace")).hexdigest()[:16]

    @property
    def message(self) -> str:
        """A person's message as it is, or one for the whole of a task."""
        first, last = self.commits[0], self.commits[-1]
        if not first.task:
            return first.message
        paragraphs, trailers = [], []
        for commit in self.commits:
            body, found, footer = commit.message.strip().partition("\n")[2].partition(f"\n{_TRAILER}Task:")
            paragraphs.append(disarm(body.strip()))  # an earlier version of Ralph may have written it
            lines = f"{found}{footer}".strip().splitlines()
            trailers += [line for line in lines if commit is last or not line.startswith(_OF_THE_LAST)]
        trailers.sort(key=lambda line: not line.startswith(_OF_THE_LAST))
        parts = [first.subject, *dict.fromkeys(paragraphs), "\n".join(dict.fromkeys(trailers))]
        return "\n\n".join(filter(None, parts)) + "\n"


class Conflict(Exception):
    """A change does not fit where it was to go."""

    def __init__(self, change: Patch, paths: Sequence[str]) -> None:
        self.change = change
        self.paths = paths


def of_commit(checkout: Checkout, commit: Commit, is_left_out: Callable[[str], bool] = lambda _: False) -> Patch:
    """Take what a commit changed against its first parent, but for the paths that are left out."""
    before = checkout.git.tree(commit.parents[0]) if commit.parents else checkout.git("mktree")
    undone = {each.path: each.old for each in checkout.changes(before, commit.tree) if is_left_out(each.path)}
    return Patch((commit,), before, checkout.overlay(commit.tree, undone))


def apply(git: Git, changes: Iterable[Patch], tree: str) -> str:
    """Put changes on a tree, and return the new tree. Raises `Conflict`."""
    for change in changes:
        if tree == change.before:
            tree = change.after
            continue
        merged = merging.replay(git, git.commit(change.before, [], "before"), change.after, tree)
        if merged.conflicts:
            raise Conflict(change, merged.conflicts)
        tree = merged.tree
    return tree


def one_for_each_task(git: Git, changes: Iterable[Patch]) -> list[Patch]:
    """Fold a task's later commits into its first, so that a dropped task vanishes. What will not fold stays apart."""
    kept: list[Patch] = []
    for change in changes:
        for place in _places_of_task(kept, change.commits[0]):
            if folded := _fold(git, kept[place], kept[place + 1 :], change):
                kept[place] = folded
                break
        else:
            kept.append(change)
        kept = [each for each in kept if each.before != each.after or each.commits[0].is_merge]
    return kept


def _places_of_task(earlier: Sequence[Patch], commit: Commit) -> list[int]:
    """List the changes that a commit may do again or drop, the latest first."""
    tasks = [(place, each.commits[0]) for place, each in enumerate(earlier) if each.commits[0].task][::-1]
    if commit.trailer("Dropped"):  # a checklist's ids shift with its lines, so the change that it undoes tells
        return [place for place, _ in tasks]
    # A new plan uses the old ids again, so the subject counts too.
    return [place for place, first in tasks if (first.task, first.subject) == (commit.task, commit.subject)][:1]


def _fold(git: Git, first: Patch, between: Sequence[Patch], later: Patch) -> Patch | None:
    """Move `later` back into `first`, if the code then ends up the same."""
    try:
        after = apply(git, [later], first.after)
        if later.commits[0].trailer("Dropped") and after != first.before:
            return None  # it is another task, or something of this one is left and its message would mislead
        if apply(git, between, after) != apply(git, [*between, later], first.after):
            return None
    except Conflict:
        return None
    return Patch((*first.commits, *later.commits), first.before, after)
