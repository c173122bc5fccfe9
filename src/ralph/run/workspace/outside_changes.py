"""Noticing changes to the user's checkout while the agents work elsewhere. One of them may have gone astray."""

import os

from msgspec import Struct

from ralph.system import artifacts, files
from ralph.system.repo.checkout import Checkout
from ralph.text import listing
from ralph.workspace.adoption import shown


class _State(Struct, frozen=True):
    uncommitted: dict[str, tuple[int, int] | None]  # by path, with size and time
    ignored: set[str]
    moves: int  # of HEAD, by anyone but Ralph


class OutsideChanges:
    """Watches the user's checkout, from the time that it is made."""

    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self._state = _look(checkout)

    def take_news(self) -> list[str]:
        """Say what has changed since the last time."""
        before = self._state
        now = _look(self._checkout)
        self._state = now
        root = self._checkout.root
        changed = {path for path, _ in before.uncommitted.items() ^ now.uncommitted.items()}
        changed |= {path for path in before.ignored - now.ignored if not os.path.lexists(root / path)}
        names = list(map(shown, sorted(changed)))
        if now.moves != before.moves:
            names.append("HEAD")
        if not names:
            return []
        return [
            f"{listing(names)} changed in your checkout while the agent worked. If that was not you, the "
            "agent left its workspace, and Ralph has verified none of it."
        ]


def _look(checkout: Checkout) -> _State:
    options = "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignored=matching"
    uncommitted = {}
    ignored = set()
    for line in checkout.git.fields("status", *options):
        path = line[3:]
        if path in checkout.pinned or artifacts.is_never_committed(path):
            continue
        if line.startswith("!!"):
            ignored.add(path)
        else:
            uncommitted[path] = files.stamp(checkout.root / path)
    reflog = files.read_text(checkout.git.dir / "logs" / "HEAD")
    return _State(uncommitted, ignored, moves=reflog.count("\n") - reflog.count("\tralph: "))
