"""What a session's work is compared with: its last turn that passed, merged with what came from outside."""

import contextlib
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ralph.errors import RalphError
from ralph.hooks.glance import Glance
from ralph.hooks.memory import Memory, Watched
from ralph.system import slots
from ralph.system.repo import merging, work_tree
from ralph.system.repo.checkout import Checkout
from ralph.system.repo.git import Git

_MOST_BRANCHES = 10  # that are tried as the source of a squash


class TurnBase(NamedTuple):
    tree: str
    sides: tuple[str, ...] = ()  # the trees that it joins, if it is none of them


@contextlib.contextmanager
def own_checkout(folder: Path) -> Iterator[Checkout]:
    """Give a view of the user's files that shares no index and no lock with a run or another hook."""
    git = Git.require(folder)
    with slots.first_free(git.dir / "ralph" / "hook" / "views") as state:
        yield Checkout(git, folder, state=state)


def take_in_outside_changes(watched: Watched) -> None:
    """Merge into the base what has changed while the agent was not at work, so that it does not answer for that."""
    with own_checkout(watched.folder) as checkout:
        git = checkout.git
        now = work_tree.snapshot(checkout)
        settled = git.commit(tree_of(git, watched.settled), [], "settled")
        # The base differs from that if the last turn left work that does not pass.
        watched.base = _resolved(checkout, merging.replay(git, settled, now, tree_of(git, watched.base)), now)
    watched.settled = now


def for_turn(checkout: Checkout, known: Memory, watched: Watched, seen: Glance, tree: str) -> TurnBase:
    """Merge into the base the commits of others that the turn has brought. The session's own stay its work."""
    git = checkout.git
    base = tree_of(git, watched.base)
    old, head = watched.head, seen.stamp.head
    if not (head and old and git.resolve(f"{old}^{{commit}}")):
        return TurnBase(base)
    start, brought = _foreign_commits(git, old, head, set(known.own))
    # A squash and a rebase copy a branch, and leave no trace of it but its files.
    copied = [tip for tip in known.tips[:_MOST_BRANCHES] if tip not in known.own and not git.contains(old, tip)]
    joined = _joined(checkout, git.commit(base, [old], "base"), brought, copied, tree)

    if start and start != old:  # HEAD may have left its commits behind, as in a switch or a hard reset
        moved = _resolved(checkout, merging.replay(git, old, base, git.tree(start)), base)
        is_nearer = len(checkout.changes(moved, tree)) < len(checkout.changes(joined.tree, tree))
        if is_nearer and (seen.branch != watched.branch or moved == tree):
            return TurnBase(moved)
    return joined


def _joined(checkout: Checkout, commit: str, brought: Sequence[str], copied: Sequence[str], tree: str) -> TurnBase:
    """Merge into a commit those that were `brought`, and those of the `copied` whose every change `tree` has."""
    git = checkout.git
    joined = git.tree(commit)
    sides = [joined]
    for other in dict.fromkeys([*brought, *copied]):
        try:
            merged = _resolved(checkout, merging.merge(git, commit, other), joined)
        except RalphError:  # it shares no history
            continue
        if other in brought or checkout.entries(joined, merged).keys().isdisjoint(checkout.entries(merged, tree)):
            commit = git.commit(merged, [commit, other], "base")
            joined = merged
            sides.append(git.tree(other))
    return TurnBase(joined, () if joined in sides else tuple(sides))


def _foreign_commits(git: Git, old: str, head: str, own: Collection[str]) -> tuple[str, list[str]]:
    """Find the commit that the session's new ones start from, and the newest commits of others that `old` lacks."""
    heads = head, git.resolve("MERGE_HEAD") or head
    rows = git("rev-list", "--topo-order", "--reverse", "--parents", *heads, f"^{old}", "--").splitlines()
    parents = {commit: others for commit, *others in map(str.split, rows)}
    ours: set[str] = set()
    for commit, others in parents.items():
        if commit in own or not ours.isdisjoint(others):
            ours.add(commit)
    start = head
    while start in ours:
        start = next(iter(parents[start]), "")
    edge = [*heads, *(parent for commit in parents if commit in ours for parent in parents[commit])]
    return start, [commit for commit in edge if commit in parents and commit not in ours]


def _resolved(checkout: Checkout, merged: merging.Merged, winner: str) -> str:
    """Give a merge's tree, with the files in conflict as the tree `winner` has them."""
    entries = checkout.entries(merged.tree, winner)
    return checkout.overlay(merged.tree, {path: entries[path] for path in merged.conflicts if path in entries})


def tree_of(git: Git, revision: str) -> str:
    """Give a revision's tree. HEAD stands in for one that git has collected, and the empty tree for none."""
    found = revision and (git.resolve(f"{revision}^{{tree}}") or git.resolve("HEAD^{tree}"))
    return found or git("mktree")
