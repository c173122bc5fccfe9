"""Changes that an agent made and that a commit cannot hold. They must not be dropped in silence."""

from collections.abc import Iterator
from pathlib import Path

from ralph.journal.events import Concern, Finding
from ralph.run.workspace.drafts import Draft
from ralph.run.workspace.main_checkout import MainCheckout
from ralph.system import files
from ralph.system.repo import merging, obstacles, submodules
from ralph.system.repo.checkout import Checkout
from ralph.system.repo.git import Git
from ralph.system.repo.submodule_work import is_published, snapshot_parent
from ralph.text import listing
from ralph.verify.rules import hidden

_LARGEST_FILE = 100 * 2**20


def objections(checkout: Checkout, draft: Draft) -> list[Finding]:
    """Find what the work needs that its commit could not hold."""
    cure = "Resolve the conflict so that both sides work."
    unresolved = merging.unresolved(checkout.git, draft.tree, draft.conflicts)
    found = [Finding("merge", f"{path} still holds conflict markers.", cure) for path in unresolved]
    if not checkout.is_user_repo:
        return found
    found += _edits_to_the_users_files(checkout, draft)
    if edited := [path for path, inner, commit in _moved_submodules(checkout, draft) if snapshot_parent(inner, commit)]:
        cure = "A commit here cannot hold them. Commit them inside the submodule if the task needs them, or undo them."
        found.append(Finding("submodule", f"There are uncommitted edits in the submodule {listing(edited)}.", cure))
    if huge := _huge(checkout, draft):
        cure = "Forges refuse such a file, and history keeps it for good. Delete it, or have git ignore it."
        found.append(Finding("size", f"{listing(huge)} is larger than {_LARGEST_FILE // 2**20} MB.", cure))
    if draft.hidden:
        found.append(hidden.finding(list(draft.hidden)))
    return found


def clashes(main: MainCheckout, draft: Draft) -> list[Finding]:
    """Find the new files that could not land, since the user has an untracked one in that place."""
    new = [each for each in main.checkout.changes(draft.base.tree, draft.tree) if each.old is None]
    found = set(obstacles.in_files(main.checkout, new).values()) - main.checkout.pinned
    if not found:
        return []
    with main.lock:  # a landing may be bringing such a file
        theirs = sorted(path for path in found if not main.git.resolve(f"{main.tip.tree}:{path}"))
    cure = "Use another name. If the task needs this one, end with <Blocked>, so that the user moves their file."
    return [
        Finding("untracked", f"{path} is the user's untracked file, which the work would overwrite.", cure)
        for path in theirs
    ]


def concerns(checkout: Checkout, draft: Draft) -> list[Concern]:
    """Name the submodule commits that a fresh clone could not fetch."""
    return [
        Concern("environment", f"The commit {commit[:7]} of the submodule {path} is on no remote. Push it first.")
        for path, inner, commit in _moved_submodules(checkout, draft)
        if not is_published(inner, commit)
    ]


def _edits_to_the_users_files(checkout: Checkout, draft: Draft) -> list[Finding]:
    found = []
    for path, copy in draft.borrowed.items():
        if files.read(checkout.root / path) == files.read(Path(copy)):
            continue
        if path in checkout.masked:
            why = "holds edits that the user hides from git"
        elif path in checkout.foreign:
            why = "is the user's untracked file"
        else:
            continue
        cure = f"Restore it from {copy}, and put your code in another file."
        found.append(Finding("untracked", f"{path} {why}, so a change to it cannot be committed.", cure))
    return found


def _moved_submodules(checkout: Checkout, draft: Draft) -> Iterator[tuple[str, Git, str]]:
    for change in checkout.changes(draft.base.tree, draft.tree):
        if change.new and change.new.is_submodule and (inner := submodules.at(checkout.root / change.path)):
            yield change.path, inner, change.new.blob


def _huge(checkout: Checkout, draft: Draft) -> list[str]:
    """List the new files that are too large by what git stores of them, which with LFS is little."""
    changes = checkout.changes(draft.base.tree, draft.tree)
    added = {each.path: each.new.blob for each in changes if each.new and not each.old}
    return [path for path, blob in added.items() if (checkout.git.size(blob) or 0) > _LARGEST_FILE]
