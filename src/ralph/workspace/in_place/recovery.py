"""Tidying a checkout when a run ends, or has died. The watchdog runs this module."""

import sys
from contextlib import AbstractContextManager
from dataclasses import astuple
from pathlib import Path

from ralph.system import watchdog
from ralph.system.repo import rewrites
from ralph.system.repo.checkout import Checkout
from ralph.system.repo.git import Git
from ralph.workspace.in_place import ownership
from ralph.workspace.in_place.agent_call import AgentCall


def watched(checkout: Checkout, lock_fd: int) -> AbstractContextManager[None]:
    """Have a checkout tidied when the block ends, or when Ralph dies in it."""
    paths = [str(path) for git in (checkout.git, checkout.host) if git for path in astuple(git)]
    return watchdog.watched(lambda: tidy(checkout), [sys.executable, "-P", "-m", __name__, *paths], lock_fd)


def tidy(checkout: Checkout) -> None:
    """Finish or undo whatever was under way in a checkout."""
    if checkout.state.exists():  # a worktree may have been removed
        checkout.recover()
        rewrites.undo(checkout)
        AgentCall(checkout).end()
        ownership.agent_is_gone(checkout)


if __name__ == "__main__":
    given = [Path(argument) for argument in sys.argv[1:]]
    tidy(Checkout(Git(*given[:3]), host=Git(*given[3:]) if given[3:] else None))
