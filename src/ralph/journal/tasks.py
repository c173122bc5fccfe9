"""Everything that happened to each task, folded from events. Status, the report and the pages all read this."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from msgspec.structs import replace

from ralph.journal import concerns
from ralph.journal import events as e
from ralph.journal.store import Record

State = Literal["open", "done", "blocked", "skipped", "dropped"]
# The events that say where a task stands. Attempts and costs need all the others too.
VERDICTS: tuple[type[e.Event], ...] = (e.RunStarted, e.IterationStarted, e.Landed, e.Blocked, *e.DECISIONS)
_LASTING = ("waived", "instructions", "skipped", "note")
_DECIDED: dict[str, State] = {"done": "done", "skip": "skipped", "drop": "dropped"}


@dataclass(slots=True)
class Attempt:
    """One attempt, from its start to its outcome."""

    number: int  # counts the task's attempts over all runs
    run: str
    at: float
    proposed: e.Proposed | None = None
    gates: list[e.GateRan] = field(default_factory=list)
    judged: e.Judged | None = None
    pages: Record[e.PagesSeen] | None = None
    ended: e.AttemptEnded | None = None

    @property
    def outcome(self) -> str:
        return self.ended.outcome if self.ended else "unfinished"

    @property
    def last_gates(self) -> list[e.GateRan]:
        """Each gate's last run on this attempt's own code."""
        own = (gate for gate in self.gates if gate.stage in ("attempt", "rerun", "merge"))
        return list({gate.name: gate for gate in own}.values())


@dataclass(slots=True)
class Task:
    """One task's history."""

    id: str
    title: str
    plan: str  # that of the run, though the task may be a fix that stands in no file
    is_planned: bool = False  # it stands in that plan
    run: str = ""  # the last that worked on it
    seq: int = 0  # of the last news of it
    attempts: list[Attempt] = field(default_factory=list)
    usage: e.Usage = field(default_factory=e.Usage)
    end: e.Landed | e.Blocked | e.TaskDecided | None = None
    landings: list[e.Landed] = field(default_factory=list)  # on the branch; a task that was sent back has several
    approved: bool = False
    checked_by_hand: set[int] = field(default_factory=set)
    drop: e.DropAsked | e.DropRefused | None = None  # a request to drop it that is not carried out
    from_user: list[e.TaskDecided | e.Steered] = field(default_factory=list)  # reasons for reopening, and hints

    @property
    def state(self) -> State:
        match self.end:
            case e.Landed():
                return "done"
            case e.Blocked():
                return "blocked"
            case e.TaskDecided(decision=decision):
                return _DECIDED.get(decision, "open")
        return "open"

    @property
    def landed(self) -> e.Landed | None:
        """Its last landing if that still stands, with what earlier ones left and what the user checked by hand."""
        if not isinstance(self.end, e.Landed):
            return None
        return _with_checks(_with_earlier(self.end, self.landings[:-1]), self.checked_by_hand)

    @property
    def commits(self) -> list[str]:
        """Its commits on the branch, oldest first."""
        return list(dict.fromkeys(landed.commit for landed in self.landings if landed.commit))

    @property
    def is_taken_back(self) -> bool:
        """Whether the user has sent its work back or dropped it."""
        return self.state == "dropped" or (bool(self.commits) and self.state == "open")

    @property
    def concerns(self) -> list[e.Concern]:
        landed = self.landed
        return concerns.of_task(landed) if landed else []

    @property
    def accepted(self) -> Attempt | None:
        """The attempt that landed last."""
        return next((attempt for attempt in reversed(self.attempts) if attempt.outcome == "accepted"), None)

    @property
    def refused(self) -> list[Attempt]:
        return [attempt for attempt in self.attempts if attempt.outcome == "refused"]

    @property
    def seconds(self) -> float:
        return sum(attempt.ended.seconds for attempt in self.attempts if attempt.ended)

    @property
    def kept_at(self) -> str:
        """The ref that holds its last work."""
        if isinstance(self.end, e.Blocked | e.TaskDecided) and self.end.ref:
            return self.end.ref
        refs = (attempt.ended.ref for attempt in reversed(self.attempts) if attempt.ended)
        return next(filter(None, refs), "")


class Tasks:
    """The tasks of some records, which must come in order. More can be added at any time.

    A task is known by its plan, id and title, since a new plan in the same file uses the old ids again.
    """

    def __init__(self, records: Iterable[Record[e.Event]] = ()) -> None:
        self.starts: dict[str, e.RunStarted] = {}  # by run
        self.findings_taken: dict[str, str] = {}  # for a reviewer's finding, by its key, the task that is to fix it
        self._tasks: dict[tuple[str, str, str], Task] = {}
        self._in_run: dict[tuple[str, str], Task] = {}  # by run and id
        self._latest: dict[tuple[str, str], Task] = {}  # by plan and id
        for record in records:
            self.take(record)

    def get(self, plan: str, id: str, title: str) -> Task | None:
        return self._tasks.get((plan, id, title))

    def worked_on(self) -> list[Task]:
        """List the tasks that some run took up, in the order in which they first appeared."""
        return [task for task in self._tasks.values() if task.run]

    def take(self, record: Record[e.Event]) -> None:
        event = record.event
        if isinstance(event, e.RunStarted):
            self.starts[record.run] = event
        elif event.task and (task := self._subject(record)):
            task.seq = record.seq
            _follow_attempts(task, record)
            _follow_verdicts(task, event)
        if isinstance(event, e.TaskDecided) and event.finding:
            self.findings_taken[event.finding] = event.task

    def _subject(self, record: Record[e.Event]) -> Task | None:
        """Find or make the task that an event speaks of."""
        event = record.event
        if isinstance(event, e.IterationStarted | e.Landed | e.Blocked):
            start = self.starts.get(record.run)
            plan = start.plan if start else ""
            if not isinstance(event, e.IterationStarted):
                plan = event.plan or plan
            task = self._named(plan, event.task, event.title)
            task.run = record.run
            # A fix has no plan of its own, which shows only when it ends.
            task.is_planned = bool(plan if isinstance(event, e.IterationStarted) else event.plan)
            self._in_run[record.run, event.task] = task
            return task
        if isinstance(event, e.TaskDecided | e.AboutTask | e.Steered):
            if event.title:
                return self._named(event.plan, event.task, event.title)
            return self._latest.get((event.plan, event.task))
        return self._in_run.get((record.run, event.task))

    def _named(self, plan: str, id: str, title: str) -> Task:
        if (plan, id, title) not in self._tasks:
            self._tasks[plan, id, title] = Task(id, title, plan)
        self._latest[plan, id] = self._tasks[plan, id, title]
        return self._latest[plan, id]


def finding_key(remark: e.Remark) -> str:
    """Name a reviewer's finding in a way that does not change when other findings come and go."""
    text = "\n".join((remark.check, remark.place, remark.message))
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:6]


def _with_earlier(landed: e.Landed, earlier: Sequence[e.Landed]) -> e.Landed:
    """Work that was sent back stays on the branch, and so does what it did to tests and instructions."""
    if not earlier:
        return landed
    lasting = [concern for each in earlier for concern in concerns.of_task(each) if concern.kind in _LASTING]
    files = (path for each in (*earlier, landed) for path in each.files)
    return replace(
        landed,
        concerns=tuple(dict.fromkeys([*concerns.of_task(landed), *lasting])),
        files=tuple(dict.fromkeys(files)),
    )


def _with_checks(landed: e.Landed, numbers: set[int]) -> e.Landed:
    if not numbers:
        return landed
    criteria, remaining = list(landed.criteria), landed.concerns
    for index, criterion in enumerate(landed.criteria):
        if index + 1 in numbers and criterion.state in ("judged", "unverified"):
            criteria[index] = replace(criterion, state="checked", note="Checked by hand.")
            remaining = tuple(each for each in remaining if not concerns.is_about(each, criterion))
    return replace(landed, criteria=tuple(criteria), concerns=remaining)


def _follow_attempts(task: Task, record: Record[e.Event]) -> None:
    event = record.event
    if isinstance(event, e.CallEnded):
        task.usage += event.usage
    is_under_way = bool(task.attempts) and task.attempts[-1].ended is None
    if isinstance(event, e.AttemptStarted) or (isinstance(event, e.AttemptEnded) and not is_under_way):
        task.attempts.append(Attempt(len(task.attempts) + 1, record.run, record.at))
    if not task.attempts:
        return
    attempt = task.attempts[-1]
    match event:
        case e.Proposed():
            attempt.proposed = event
        case e.GateRan():
            attempt.gates.append(event)
        case e.PagesSeen(stage="attempt"):
            attempt.pages = Record(record.seq, record.at, record.run, event)
        case e.Judged():
            attempt.judged = event
        case e.AttemptEnded():
            attempt.ended = event


def _follow_verdicts(task: Task, event: e.Event) -> None:
    match event:
        case e.IterationStarted():
            _end(task, None)
        case e.Landed() | e.Blocked():
            _end(task, event)
            if isinstance(event, e.Landed):
                task.landings.append(event)
        case e.TaskDecided():
            _end(task, event)
            if event.decision == "drop":
                task.landings = []
            if event.decision == "reopen" and event.reason:
                task.from_user.append(event)
        case e.Steered():
            task.from_user.append(event)
        case e.Approved():
            task.approved = event.approved
            task.drop = None
        case e.CriterionChecked(checked=True):
            task.checked_by_hand.add(event.number)
        case e.CriterionChecked():
            task.checked_by_hand.discard(event.number)
        case e.DropAsked() | e.DropRefused():
            task.drop = event


def _end(task: Task, end: e.Landed | e.Blocked | e.TaskDecided | None) -> None:
    """What the user said of the earlier work does not hold for the new."""
    task.end = end
    task.approved = False
    task.checked_by_hand = set()
    task.drop = None
