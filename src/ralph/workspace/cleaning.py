"""Freeing the room that workspaces and the copies of the user's files take."""

import contextlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import Struct

from ralph.errors import RalphError
from ralph.system import files, slots, state, watchdog
from ralph.system.repo.git import Git
from ralph.workspace import folder, worker

_COPIES = ("local-files", "untracked", "linked", "stand-in")  # in a checkout's state; only a living run needs them


class Freed(Struct, frozen=True):
    folders: int
    bytes: int


def free(repositories: Iterable[Git], *, dry_run: bool) -> Freed:
    """Delete the workspaces of some repositories, and of projects that are gone. Those that are in use stay."""
    sizes = []
    for path in _unneeded(list(repositories)):
        if size := files.size(path):
            sizes.append(size)
        if not dry_run:
            files.remove_folder(path)
    return Freed(len(sizes), sum(sizes))


def _unneeded(repositories: list[Git]) -> Iterator[Path]:
    """Give each folder that can go, while holding the lock that guards it."""
    names = {files.slug(str(git.common)) for git in repositories}
    for pool in (*folder.home().glob("*/*/"), *state.held_out_folder().glob("*/rooms/")):
        for slot in slots.unused(pool):
            if _is_orphan(slot) or (pool.parent.name in names and not (slot / worker.LOAN).exists()):
                yield slot
        yield from pool.glob("*.remains-*")
    for kind in "rooms", "copies":  # Ralph 1.1 had one pool for a project in each
        for pool in state.user_folder().glob(f"{kind}/*/"):
            yield from slots.unused(pool)
    for git in repositories:
        for checkout_state in git.dir / "ralph", *git.common.glob("worktrees/*/ralph"):
            is_in_call = (checkout_state / "loan").exists()  # the next run puts files back from the copies
            if checkout_state.is_dir() and not is_in_call:
                with contextlib.suppress(RalphError), watchdog.lock(checkout_state):  # a run may hold it
                    yield from (checkout_state / name for name in _COPIES)


def _is_orphan(slot: Path) -> bool:
    """Tell whether the project of a workspace is gone."""
    named = files.read_text(slot / "git" / "commondir").removesuffix("\n")
    return not (named and Path(named).exists())
