"""Changes that an agent made and that a commit cannot hold. They must not be dropped in silence."""

from collections.abc import Iterator
from pathlib import Path

from ralph.journal.events import Concern, Finding
from ralph.run.workspace.drafts import Draft
from ralph.run.workspace.main_checkout import MainCheckout
from ralph.system import files
from ralph.system.repo import merging, obstacles, submodules
from ralph.system.repo.checkout import Checkout, FileChange
from ralph.system.repo.git import Git
from ralph.system.repo.submodule_work import is_published, snapshot_parent
from ralph.text import listing
from ralph.verify.rules import hidden

_LARGEST_FILE = 100 * 2**20


def objections(checkout: Checkout, draft: Draft) -> Iterator[Finding]:
    """Find what the work needs that its commit could not hold."""
    for path in merging.unresolved(checkout.git, draft.tree, draft.conflicts):
        yield Finding("merge", f"{path} still holds conflict markers.", "Resolve the conflict so that both sides work.")
    if not checkout.is_user_repo:
        return
    for path, copy in draft.borrowed.items():
        is_masked = path in checkout.masked
        if (is_masked or path in checkout.foreign) and files.read(checkout.root / path) != files.read(Path(copy)):
            why = "holds edits that the user hides from git" if is_masked else "is the user's untracked file"
            cure = f"Restore it from {copy}, and put your code in another file."
            yield Finding("untracked", f"{path} {why}, so a change to it cannot be committed.", cure)
    if edited := [path for path, inner, commit in _moved_submodules(checkout, draft) if snapshot_parent(inner, commit)]:
        cure = "A commit here cannot hold them. Commit them inside the submodule if the task needs them, or undo them."
        yield Finding("submodule", f"There are uncommitted edits in the submodule {listing(edited)}.", cure)
    # What counts is what git stores of a file, which with LFS is little.
    added = _added(checkout, draft)
    if huge := [each.path for each in added if each.new and (checkout.git.size(each.new.blob) or 0) > _LARGEST_FILE]:
        cure = "Forges refuse such a file, and history keeps it for good. Delete it, or have git ignore it."
        yield Finding("size", f"{listing(huge)} is larger than {_LARGEST_FILE // 2**20} MB.", cure)
    if draft.hidden:
        yield hidden.finding(list(draft.hidden))


def clashes(main: MainCheckout, draft: Draft) -> list[Finding]:
    """Find the new files that could not land, since the user has an untracked one in that place."""
    checkout = main.checkout
    found = set(obstacles.in_files(checkout, _added(checkout, draft)).values()) - checkout.pinned
    if not found:
        return []
    with main.lock:  # a landing may be bringing such a file
        theirs = sorted(path for path in found if not main.git.resolve(f"{main.tip.tree}:{path}"))
    cure = "Use another name. If the task needs this one, end with <Blocked>, so that the user moves their file."
    return [
        Finding("untracked", f"{path} is the user's untracked file, which the work would overwrite.", cure)
        for path in theirs
    ]


def concerns(checkout: Checkout, draft: Draft) -> tuple[Concern, ...]:
    """Name the submodule commits that a fresh clone could not fetch."""
    return tuple(
        Concern("environment", f"The commit {commit[:7]} of the submodule {path} is on no remote. Push it first.")
        for path, inner, commit in _moved_submodules(checkout, draft)
        if not is_published(inner, commit)
    )


def _added(checkout: Checkout, draft: Draft) -> list[FileChange]:
    return [each for each in checkout.changes(draft.base.tree, draft.tree) if each.old is None]


def _moved_submodules(checkout: Checkout, draft: Draft) -> Iterator[tuple[str, Git, str]]:
    for change in checkout.changes(draft.base.tree, draft.tree):
        if change.new and change.new.is_submodule and (inner := submodules.at(checkout.root / change.path)):
            yield change.path, inner, change.new.blob
