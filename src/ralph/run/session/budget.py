"""The caps on a run's cost, tokens and time."""

import contextlib
import threading
from collections.abc import Callable, Iterator, Sequence

from ralph.config.loop import Budget
from ralph.journal.events import Usage, Window
from ralph.journal.state import RunState
from ralph.run.session.stop import Stop
from ralph.system import interrupt

_JUDGES_PART = 0.2  # of what is left, while the agent goes ahead
_LEAST_COST = 0.000001  # another call may have spent the rest since the check, and a CLI refuses a cap of nothing


class Shares:
    """Divides what is left of `max_cost` among the calls under way, so that together they keep to it."""

    def __init__(self) -> None:
        self.workers = 1
        self.has_claims: Callable[[], object] = lambda: False  # whose judges run beside the workers
        self._held: list[float] = []
        self._wanting_whole = 0  # these go first, or calls that overlap would keep them waiting all night
        self._changed = threading.Condition()

    @contextlib.contextmanager
    def take(self, cap: float | None, run: RunState, *, is_work: bool, whole: bool) -> Iterator[float | None]:
        """Hold a part of what no other call holds or, once no other is under way, the `whole`. None without a cap."""
        if not cap:
            yield None
            return

        def part() -> float:
            left = max(cap - (run.usage.cost or 0), _LEAST_COST)
            free = left - sum(self._held)
            if whole:
                return 0 if self._held else free
            for_judge = left * _JUDGES_PART if self.has_claims() else 0
            if is_work:
                return (free - for_judge) / max(self.workers - len(self._held), 1)
            return min(for_judge or free, free)

        with self._changed:
            self._wanting_whole += whole
            try:
                while (self._held and part() < _LEAST_COST) or (self._wanting_whole and not whole):
                    self._changed.wait(interrupt.POLL_SECONDS)
                    interrupt.check()
            finally:
                self._wanting_whole -= whole
            share = max(part(), _LEAST_COST)
            self._held.append(share)
        try:
            yield share
        finally:
            with self._changed:
                self._held.remove(share)
                self._changed.notify_all()


def check(budget: Budget, spent: Usage, seconds: float) -> None:
    if budget.max_cost and (spent.cost or 0) >= budget.max_cost:
        raise _reached(f"${spent.cost:,.2f} is spent, and the cap is ${budget.max_cost:,.2f}.", "--max-cost")
    if budget.max_tokens and spent.tokens >= budget.max_tokens:
        raise _reached(f"{spent.tokens:,} tokens are spent, and the cap is {budget.max_tokens:,}.", "--max-tokens")
    if budget.max_time and seconds >= budget.max_time:
        raise _reached(f"The run may take {budget.max_time:,.0f} s, and no call fits into what is left.", "--max-time")


def full_window(budget: Budget, windows: Sequence[Window], now: float) -> Window | None:
    """Return the window that may not be used further and resets last, if any has yet to reset."""

    def is_full(window: Window) -> bool:
        if budget.max_window and round(window.used * 100, 6) >= budget.max_window:
            return True
        return window.is_paid and not budget.extra_usage

    full = [window for window in windows if is_full(window) and (window.resets_at or 0) > now]
    return max(full, key=lambda window: window.resets_at or 0, default=None)


def _reached(why: str, flag: str) -> Stop:
    return Stop("budget", f"{why} The work is kept; a new run has a new budget ({flag}).")
