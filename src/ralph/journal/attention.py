"""What needs a person, worst first. The end of a run, the report and the page all show this one list."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ralph.journal import concerns
from ralph.journal import events as e
from ralph.journal.history import last_reviews
from ralph.journal.state import RunState, events_in
from ralph.journal.task_record import TaskRecord
from ralph.text import listing, plural

# Worst first.
LABELS: dict[str, str] = {
    "undropped": "Not dropped",
    "blocked": "Blocked",
    "objection": "Review failed",
    "rejected": "Rejected code",
    "unfinished": "Not finished",
    "reopened": "Sent back",
    "dropping": "To be dropped",
    "overruled": "Done by the user",
    **concerns.LABELS,
}


class Need(NamedTuple):
    """One thing that a person should look at."""

    kind: str
    message: str

    @property
    def label(self) -> str:
        return LABELS[self.kind]

    @property
    def rank(self) -> int:
        return list(LABELS).index(self.kind)


def gather(tasks: Iterable[TaskRecord], runs: Sequence[RunState]) -> list[tuple[Need, list[str]]]:
    """List each distinct need once, worst first, with the ids of the tasks that have it."""
    found: dict[Need, list[str]] = {need: [] for need in of_runs(runs)}
    for task in tasks:
        for need in of_task(task):
            found.setdefault(need, []).append(task.id)
    return sorted(found.items(), key=lambda item: item[0].rank)


def of_task(task: TaskRecord) -> Iterator[Need]:
    if isinstance(task.drop, e.DropRefused):
        yield Need("undropped", task.drop.reason)
    elif task.drop:
        yield Need("dropping", "A run takes its change out before it starts another task, or `ralph task drop` does.")
    match task.end:
        case e.Landed():
            yield from (Need(concern.kind, concern.message) for concern in task.concerns)
        case e.Blocked(reason=reason):
            yield Need("blocked", reason)
        case e.TaskDecided(decision="done"):
            yield Need("overruled", "It was marked done by the user. Ralph did not verify it.")
        case e.TaskDecided(decision="skip") if task.commits:
            yield Need("rejected", "It was sent back and then skipped, but its code is still on the branch. Drop it.")
        case _ if task.commits:
            yield Need("reopened", "The user sent it back. Its code is still on the branch.")
        case None if attempts := task.attempts:
            ended = attempts[-1].ended
            last = ended.findings[0].message if ended and ended.findings else ""
            yield Need("unfinished", f"It has had {plural(len(attempts), 'attempt')}. {last}".strip())


def of_runs(runs: Sequence[RunState]) -> Iterator[Need]:
    """List what belongs to no one task."""
    for review in last_reviews(runs):
        if review.blocks and review.verdict != "pass":
            yield Need("objection", f"The reviewer `{review.reviewer}` does not pass the work.")
    yield from (Need(concern.kind, concern.message) for run in runs for concern in run.concerns)
    named = {name for landed in events_in(runs, e.Landed) for name in landed.flaky}
    seen = (name for gate in events_in(runs, e.GateRan) for name in gate.flaky)
    if flaky := dict.fromkeys(name for name in seen if name not in named):
        yield Need("flaky", f"Failed and then passed on the same code: {listing(flaky, 20)}")


def unchecked(runs: Sequence[RunState]) -> tuple[str, ...]:
    """List what the last final check left unchecked, unless more has landed since."""
    for run in reversed(runs):
        if check := run.last(e.Checked):
            return check.unchecked
        if run.landed:
            break
    return ()


def no_gate_ran(runs: Sequence[RunState]) -> str:
    """Give a warning if these runs accepted work although no gate ever ran."""
    labels = {landed.evidence for landed in events_in(runs, e.Landed)}
    is_gated = any(survey.is_gated for survey in events_in(runs, e.Surveyed))
    has_run = any(gate.status != "not_applicable" for gate in events_in(runs, e.GateRan))
    return "" if not labels or labels & {"proven", "checked"} or is_gated or has_run else concerns.NO_GATE_RAN
