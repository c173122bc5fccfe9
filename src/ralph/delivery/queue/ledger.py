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
        self._lock = folder / "spent.lock"
        self._caps = caps
        self.capped = any((caps.max_issue_cost, caps.max_issue_tokens, caps.max_daily_cost, caps.max_daily_tokens))

    def add(self, issue: str, turn: str, usage: Usage) -> None:
        key = f"{_day()} {issue} {turn}"
        with files.locked(self._lock):
            entries = self._note.get() or {}
            self._note.put(_recent(entries | {key: entries.get(key, Usage()) + usage}))

    def merge(self, theirs: Entries) -> Entries:
        """Take in another machine's entries, and return all."""
        with files.locked(self._lock):
            both = [*(self._note.get() or {}).items(), *theirs.items()]
            entries = _recent(dict(sorted(both, key=lambda entry: (entry[1].tokens, entry[1].cost or 0))))
            self._note.put(entries)
        return entries

    def of_issue(self, issue: str) -> Usage:
        return sum((usage for key, usage in (self._note.get() or {}).items() if key.split()[1] == issue), Usage())

    def of_today(self) -> Usage:
        return sum((usage for key, usage in (self._note.get() or {}).items() if key.startswith(_day())), Usage())

    def check(self, issue: str) -> None:
        """Raise `Stop` at or over a cap."""
        caps = self._caps
        if cap := _reached(self.of_issue(issue), caps.max_issue_cost, caps.max_issue_tokens):
            raise Stop("budget", f"This issue's budget of {cap} is spent. The work is kept; raise the budget to go on.")
        if cap := _reached(self.of_today(), caps.max_daily_cost, caps.max_daily_tokens):
            raise DayIsSpent("budget", f"the day's budget of {cap} is spent; the work goes on at 00:00 UTC")


def _reached(spent: Usage, dollars: float | None, tokens: int | None) -> str:
    if dollars and (spent.cost or 0) >= dollars:
        return f"{dollars:,.2f} dollars"
    return f"{tokens:,} tokens" if tokens and spent.tokens >= tokens else ""


def _recent(entries: Entries) -> Entries:
    oldest = _day(KEPT_DAYS)
    return {key: usage for key, usage in entries.items() if key >= oldest}


def _day(ago: int = 0) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(time.time() - ago * 86400))
