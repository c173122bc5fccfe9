"""The queue as a log: one line at a time, each with its issue, since it often goes to a file or to journald."""

import threading
import time
from collections.abc import Iterable, Iterator

from ralph.delivery.queue.comments import STAGES, outline
from ralph.delivery.queue.issue_state import IssueState, Stage
from ralph.journal.events import Activity, Blocked, Emit, Event, RunStarted, RunStopped, Waiting
from ralph.journal.state import RunState
from ralph.views import style
from ralph.views.style import (
    ACTIVE,
    FAIL,
    NEXT,
    OPEN,
    PASS,
    SKIP,
    WARN,
    Line,
    Toned,
    bold,
    dim,
    dotted,
    entry,
    indented,
)
from ralph.views.terminal.narration import narrate

_MARKS: dict[Stage, Toned] = {"review": PASS, "merged": PASS, "failed": FAIL, "approval": NEXT, "ignored": WARN}


class Log:
    """Prints what happens to the queue's issues. Call it from any thread."""

    def __init__(self, verbose: bool) -> None:
        self.notifier: Emit = lambda _: None
        self._verbose = verbose
        self._lock = threading.Lock()

    def listener(self, issue: str) -> Emit:
        run = RunState()

        def take(event: Event) -> None:
            run.apply(event)
            if isinstance(event, Waiting):
                self.notifier(event)
            if self._verbose or not isinstance(event, Activity | RunStarted | RunStopped):
                self._show(issue, indented(filter(None, narrate(event, run, self._verbose)), issue and "  "))

        return take

    def changed(self, state: IssueState, why: str) -> None:
        first = entry(_mark(state), bold(STAGES[state.stage]["headline"]), "", state.detail, state.url)
        self._show(state.issue, [first, *(("  ", line) for line in why.splitlines())])
        if state.needs_person and outline(state) != state.shown:  # not again after a restart
            self.notifier(_as_event(state, why))

    def _show(self, issue: str, lines: Iterable[Line]) -> None:
        lead = dim(time.strftime("%H:%M:%S ")), style.accent(f"#{issue} " if issue else "")
        with self._lock:
            style.show(indented(lines, *lead))


def table(states: Iterable[IssueState]) -> Iterator[Line]:
    return style.columns(
        (
            Toned(f"{_mark(state).text}#{state.issue}", _mark(state).tone),
            STAGES[state.stage]["headline"],
            style.money(state.spent.cost),
            dim(dotted(state.detail, state.url)),
        )
        for state in states
    )


def _as_event(state: IssueState, why: str) -> Event:
    name = f"Issue {state.issue}"
    if state.stage == "review":
        return RunStopped("complete", f"{name} is green: {state.url}", iterations=1, done=(name,), usage=state.spent)
    return Blocked(STAGES[state.stage]["headline"], why or "see the issue", task=name)


def _mark(state: IssueState) -> Toned:
    if state.stage in _MARKS:
        return _MARKS[state.stage]
    if state.is_over:
        return SKIP
    return ACTIVE if state.needs_worker and not state.detail else OPEN
