"""Putting a checkpoint's files back. No branch moves, and whatever is overwritten is kept first."""

from collections.abc import Collection
from pathlib import Path

from msgspec import Struct

from ralph.checkpoints.catalog import Checkpoint
from ralph.errors import RalphError
from ralph.run.session.opening import open_session
from ralph.run.workspace.main_checkout import MainCheckout
from ralph.system.repo import kept, obstacles, position
from ralph.workspace.adoption import shown


class Restored(Struct, frozen=True):
    """What restoring changed. The field names are the JSON of `ralph checkpoint restore`."""

    id: str
    files: list[str]
    left_alone: list[str]  # the user's untracked files that stand where the checkpoint has one
    saved: str | None  # the checkpoint that holds the files as they were
    uncommitted: bool  # whether they now differ from the branch


def restore(folder: Path, checkpoint: Checkpoint, spared: Collection[str] = ()) -> Restored:
    """Make the files those of a checkpoint. The `spared` files stay even though it lacks them."""
    shadow = checkpoint.shadow
    with open_session(Path(shadow or folder), "checkpoint restore", shadow=bool(shadow)) as session:
        checkout = session.checkout
        git = checkout.git
        tip = session.main.tip
        if position.unfinished(git) or git("ls-files", "--unmerged"):
            raise RalphError("A merge or rebase is under way in this checkout.", "Finish or abort it, then restore.")
        staged = git("write-tree")
        present = _present(session.main, staged)
        wanted = git.tree(kept.whole(git, checkpoint.git_hash))
        leaving = (each for each in checkout.changes(present, wanted) if each.new is None)
        wanted = checkout.overlay(wanted, {each.path: each.old for each in leaving if each.path in spared})
        changes = checkout.changes(present, wanted)
        left_alone = obstacles.in_files(checkout, changes)
        target = checkout.overlay(wanted, {each.path: each.old for each in changes if each.path in left_alone})
        paths = [change.path for change in checkout.changes(present, target)]
        saved = None
        if paths:
            if staged not in (tip.tree, present) and not shadow:
                checkout.rescue(staged, f"What was staged before restoring {checkpoint.id}")
            saved = git("rev-parse", "--short", checkout.rescue(present, f"The files before restoring {checkpoint.id}"))
            checkout.shift(present, target)
            git("read-tree", "--reset", target)  # staged, its new files do not pass for the user's untracked ones
        return Restored(
            id=checkpoint.id,
            files=list(map(shown, paths)),
            left_alone=list(map(shown, left_alone)),
            saved=saved,
            uncommitted=target != tip.tree,
        )


def _present(main: MainCheckout, staged: str) -> str:
    """The tracked files, with those that are staged or belong to an unfinished attempt."""
    checkout = main.checkout
    draft = main.drafts.in_place()
    known = {change.path for change in checkout.changes(draft.base.tree, draft.tree)} if draft else set()
    checkout.reset(staged)
    return checkout.snapshot(adopt=False, include=known.__contains__)
