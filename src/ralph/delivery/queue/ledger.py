"""What the queue has spent, by day and by issue."""

import time
from pathlib import Path

from ralph.config.queue import Queue
from ralph.journal.events import Usage
from ralph.run.session.stop import Stop
from ralph.system import files
from ralph.system.files import StateFile

KEPT_DAYS = 90

Entries = dict[str, Usage]  # by "DAY ISSUE TURN". A turn is one machine's, so two ledgers merge without a conflict.


class DayIsSpent(Stop):
    """The day's budget is spent. Unlike other stops, this one ends by itself."""


class Ledger:
    def __init__(self, folder: Path, caps: Queue) -> None:
        self._note = StateFile(folder / "spent", Entries)
        self._caps = caps
        self.capped = any((caps.max_issue_cost, caps.max_issue_tokens, caps.max_daily_cost, caps.max_daily_tokens))

    def add(self, issue: str, turn: str, usage: Usage) -> None:
        key = f"{_day()} {issue} {turn}"
        self.merge({key: self._entries().get(key, Usage()) + usage})

    def merge(self, theirs: Entries) -> Entries:
        """Take in other entries, and return all. Of two for one turn, the larger counts."""
        with files.locked(self._note.path.with_suffix(".lock")):
            both = sorted(
                [*self._entries().items(), *theirs.items()], key=lambda each: (each[1].tokens, each[1].cost or 0)
            )
            entries = {key: usage for key, usage in both if key >= _day(KEPT_DAYS)}
            self._note.put(entries)
        return entries

    def total(self, of: str) -> Usage:
        """Add up what was spent on a day, on an issue or in a turn."""
        return sum((usage for key, usage in self._entries().items() if of in key.split()), Usage())

    def _entries(self) -> Entries:
        return self._note.get() or {}

    def check(self, issue: str) -> None:
        """Raise `Stop` at or over a cap."""
        caps = self._caps
        if cap := _reached(self.total(issue), caps.max_issue_cost, caps.max_issue_tokens):
            raise Stop("budget", f"This issue's budget of {cap} is spent. The work is kept; raise the budget to go on.")
        if cap := _reached(self.total(_day()), caps.max_daily_cost, caps.max_daily_tokens):
            raise DayIsSpent("budget", f"the day's budget of {cap} is spent; the work goes on at 00:00 UTC")


def _reached(spent: Usage, dollars: float | None, tokens: int | None) -> str:
    if dollars and (spent.cost or 0) >= dollars:
        return f"{dollars:,.2f} dollars"
    return f"{tokens:,} tokens" if tokens and spent.tokens >= tokens else ""


def _day(ago: int = 0) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(time.time() - ago * 86400))
