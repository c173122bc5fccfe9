"""The queue as a log: one line at a time, each with its issue, since it often goes to a file or to journald."""

import threading
import time
from collections.abc import Iterable, Iterator

from ralph.delivery.queue.comments import HEADLINES, outline
from ralph.delivery.queue.issue_state import IssueState, Stage
from ralph.journal.board import Board
from ralph.journal.events import Activity, Blocked, Emit, Event, RunStarted, RunStopped, Waiting
from ralph.ui import style
from ralph.ui.notify import Notifier
from ralph.ui.style import ACTIVE, FAIL, NEXT, OPEN, PASS, SKIP, WARN, Line, Toned, bold, dim, dotted
from ralph.ui.terminal.narration import narrate

_MARKS: dict[Stage, Toned] = {"review": PASS, "merged": PASS, "failed": FAIL, "approval": NEXT, "ignored": WARN}


class Log:
    """Call it from any thread."""

    def __init__(self, verbose: bool) -> None:
        self.notifier: Notifier | None = None
        self._verbose = verbose
        self._lock = threading.Lock()

    def listener(self, issue: str) -> Emit:
        board = Board()

        def take(event: Event) -> None:
            board.take(event, time.time())
            if self.notifier and isinstance(event, Waiting):
                self.notifier(event)
            if self._verbose or not isinstance(event, Activity | RunStarted | RunStopped):
                self._show(
                    issue, (("  " * bool(issue), *line) for line in narrate(event, board, self._verbose) if line)
                )

        return take

    def changed(self, case: IssueState, why: str) -> None:
        headline = HEADLINES[case.stage]
        first: Line = _mark(case), bold(headline), dim(f"  {dotted(case.detail, case.url)}")
        self._show(case.issue, [first, *(("  ", line) for line in why.splitlines())])
        if self.notifier and case.needs_person and outline(case) != case.shown:  # not again after a restart
            self.notifier(_as_event(case, why))

    def _show(self, issue: str, lines: Iterable[Line]) -> None:
        lead = dim(time.strftime("%H:%M:%S ")), style.accent(f"#{issue} " if issue else "")
        with self._lock:
            style.show([(*lead, *line) for line in lines])


def table(rows: Iterable[tuple[IssueState, str]]) -> Iterator[Line]:
    """Each case with a remark."""
    return style.columns(
        (
            Toned(f"{_mark(case).text}#{case.issue}", _mark(case).tone),
            HEADLINES[case.stage],
            style.money(case.spent.cost),
            dim(dotted(remark, case.url)),
        )
        for case, remark in rows
    )


def _as_event(case: IssueState, why: str) -> Event:
    name = f"Issue {case.issue}"
    if case.stage == "review":
        return RunStopped("complete", f"{name} is green: {case.url}", iterations=1, done=(name,), usage=case.spent)
    return Blocked(HEADLINES[case.stage], why or "see the issue", task=name)


def _mark(case: IssueState) -> Toned:
    return _MARKS.get(case.stage, SKIP if case.is_over else ACTIVE if case.needs_worker and not case.detail else OPEN)
