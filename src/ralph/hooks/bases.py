"""What a session's work is compared with: the files at its start, and what others have changed since."""

import contextlib
import os
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from ralph.hooks import glance
from ralph.hooks.glance import Glance
from ralph.hooks.memory import Memory
from ralph.system import slots
from ralph.system.repo import work_tree
from ralph.system.repo.checkout import Change, Checkout, Entry
from ralph.system.repo.git import Git

# In the reflog: a commit that was written here, as against a move of HEAD to one that existed.
_WRITTEN = re.compile(
    r"(?:commit(?! \(merge)|cherry-pick|revert|am)\b|[^:]*\((?:pick|squash|fixup|reword|edit|continue)\):"
)


@contextlib.contextmanager
def own_checkout(folder: Path) -> Iterator[Checkout]:
    """Give a view of the user's files that shares no index and no lock with a run or another hook."""
    git = Git.require(folder)
    with slots.first_free(git.dir / "ralph" / "hook" / "views") as state:
        yield Checkout(git, folder, state=state)


def take_in_outside_changes(known: Memory, seen: Glance) -> None:
    """Add to the base what has changed while the agent was not at work, so that it does not answer for that."""
    with own_checkout(Path(os.fsdecode(known.folder))) as checkout:
        tree = work_tree.snapshot(checkout)
        changes = checkout.changes(_tree(checkout, known.settled), tree)
        known.base = checkout.overlay(_tree(checkout, known.base), {each.path: each.new for each in changes})
    known.head, known.moves = seen.head, glance.moves(seen.root)
    known.settled, known.stamp = tree, seen.stamp


def follow_head(known: Memory, seen: Glance, checkout: Checkout) -> None:
    """Add to the base what a pull, a merge or another branch has brought. The session's own commits stay its work."""
    brought: dict[str, Entry | None] = {}
    own: set[tuple[str, Entry | None]] = set()
    if seen.head != known.head:
        for is_written, changes in _moves(checkout, known):
            if is_written:
                own |= {(each.path, each.new) for each in changes}
            else:
                brought |= {each.path: each.new for each in changes if (each.path, each.new) not in own}
    known.base = checkout.overlay(_tree(checkout, known.base), brought)
    known.head, known.moves = seen.head, glance.moves(seen.root)


def _moves(checkout: Checkout, known: Memory) -> Iterator[tuple[bool, list[Change]]]:
    """Give each move of HEAD since the base was brought up to date. There is none if the reflog is off or pruned."""
    _, reflog = checkout.git.ask("log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", "HEAD", "--")
    oldest_first = [line.partition(" ") for line in reversed(reflog.split("\n"))]
    recent = oldest_first[known.moves - 1 :] if known.moves else []
    if recent and recent[0][0] == known.head:
        for (old, _, _), (new, _, subject) in pairwise(recent):
            yield bool(_WRITTEN.match(subject)), checkout.changes(old, new)


def _tree(checkout: Checkout, revision: str) -> str:
    """HEAD stands in for a tree that git has collected."""
    git = checkout.git
    found = revision and (git.resolve(f"{revision}^{{tree}}") or git.resolve("HEAD^{tree}"))
    return found or git("mktree")
