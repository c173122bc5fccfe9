"""Noticing changes to the user's checkout while the agents work elsewhere. One of them may have gone astray."""

from collections.abc import Iterator

from ralph.system import artifacts, files
from ralph.system.repo.checkout import Checkout
from ralph.text import listing
from ralph.workspace.adoption import shown

_IGNORED = "ignored"  # such a file may come and change, as a log does


class OutsideChanges:
    """Watches the user's checkout, from the time that it is made."""

    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self._seen = dict(self._look())

    def take_news(self) -> list[str]:
        """Say what has changed since the last time."""
        before = self._seen
        self._seen = dict(self._look())
        differences = before.items() ^ self._seen.items()
        changed = {path for path, state in differences if state != _IGNORED or not self._checkout.has(path)}
        if not changed:
            return []
        return [
            f"{shown(listing(sorted(changed)))} changed in your checkout while the agent worked. If that was not you, "
            "the agent left its workspace, and Ralph has verified none of it."
        ]

    def _look(self) -> Iterator[tuple[str, object]]:
        """Give the size and time of each uncommitted file, and how often anyone but Ralph has moved HEAD."""
        checkout = self._checkout
        options = "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignored=matching"
        for line in checkout.git.fields("status", *options):
            path = line[3:]
            if path not in checkout.pinned and not artifacts.is_never_committed(path):
                yield path, _IGNORED if line.startswith("!!") else files.stamp(checkout.root / path)
        reflog = files.read_text(checkout.git.dir / "logs" / "HEAD")
        yield "HEAD", reflog.count("\n") - reflog.count("\tralph: ")
