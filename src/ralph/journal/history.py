"""Runs together, and what has become of each task over all of them."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import Literal, Self

from msgspec.structs import replace

from ralph.journal import concerns
from ralph.journal import events as e
from ralph.journal.state import AttemptRecord, RunState, TaskState
from ralph.journal.store import Journal, Record

Listing = tuple[tuple[str, str, bool], ...]  # each task's id, its title and whether it is done
Fate = Literal["open", "done", "blocked", "skipped", "dropped"]
# The events that say where each task stands. Attempts and costs need all the others too.
OUTLINE: tuple[type[e.Event], ...] = (
    e.RunStarted, e.Planned, e.IterationStarted, e.Landed, e.Reassessed, e.Blocked, e.Reviewed, *e.DECISIONS,
)  # fmt: skip
_LASTING = ("waived", "instructions", "skipped", "note")
_DECIDED: dict[str, Fate] = {"done": "done", "skip": "skipped", "drop": "dropped"}


@dataclass(slots=True, eq=False)
class TaskRecord:
    """One task over all runs, with what the user has said of it."""

    id: str
    title: str
    plan: str  # that of the run, though the task may be a fix that stands in no file
    is_planned: bool = False  # it stands in that plan
    run: str = ""  # the last that worked on it
    seq: int = 0  # of the last news of it
    parts: dict[str, TaskState] = field(default_factory=dict)  # by run
    end: e.Landed | e.Blocked | e.TaskDecided | None = None
    landings: list[e.Landed] = field(default_factory=list)  # on the branch; a task that was sent back has several
    approved: bool = False
    checked_by_hand: set[int] = field(default_factory=set)
    objections: list[e.Remark] = field(default_factory=list)  # what the last acceptance found against its work
    faults_in_use: list[str] = field(default_factory=list)  # what any acceptance did
    drop: e.DropAsked | e.DropRefused | None = None  # a request to drop it that is not carried out
    from_user: list[e.TaskDecided | e.Steered] = field(default_factory=list)  # reasons for reopening, and hints
    comments: dict[str, e.Commented] = field(default_factory=dict)  # by id
    answers: dict[str, str] = field(default_factory=dict)  # for a comment's id, the commit that landed next

    @property
    def state(self) -> Fate:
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
        """Give its last landing if that stands, with what earlier ones left and what was found or checked since."""
        if not isinstance(self.end, e.Landed):
            return None
        landed = _with_checks(_with_earlier(self.end, self.landings[:-1]), self.checked_by_hand)
        return _with_objections(landed, self.objections, self.faults_in_use)

    @property
    def commits(self) -> list[str]:
        """List its commits on the branch, oldest first."""
        return list(dict.fromkeys(landed.commit for landed in self.landings if landed.commit))

    @property
    def is_taken_back(self) -> bool:
        """Tell whether the user has sent its work back or dropped it."""
        return self.state == "dropped" or (bool(self.commits) and self.state == "open")

    @property
    def concerns(self) -> list[e.Concern]:
        landed = self.landed
        return concerns.of_task(landed) if landed else []

    @property
    def attempts(self) -> list[AttemptRecord]:
        return [attempt for part in self.parts.values() for attempt in part.attempts]

    @property
    def usage(self) -> e.Usage:
        return sum((part.total for part in self.parts.values()), e.Usage())

    @property
    def accepted(self) -> AttemptRecord | None:
        """Find the attempt that landed last."""
        return next((attempt for attempt in reversed(self.attempts) if attempt.outcome == "accepted"), None)

    @property
    def summaries(self) -> list[str]:
        """List what the agent first said of its work, and then of its last few repairs."""
        said = [each.proposed.summary for each in self.attempts if each.proposed and each.proposed.claim != "blocked"]
        every = list(dict.fromkeys(filter(None, [*said, *(landed.summary for landed in self.landings)])))
        return every[:1] + every[1:][-5:]

    @property
    def unsent(self) -> list[e.Commented]:
        return [comment for comment in self.comments.values() if not comment.sent]

    @property
    def refused(self) -> list[AttemptRecord]:
        return [attempt for attempt in self.attempts if attempt.outcome == "refused"]

    @property
    def seconds(self) -> float:
        return sum(attempt.ended.seconds for attempt in self.attempts if attempt.ended)

    @property
    def kept_at(self) -> str:
        """Name the ref that holds its last work."""
        if isinstance(self.end, e.Blocked | e.TaskDecided) and self.end.ref:
            return self.end.ref
        refs = (attempt.ended.ref for attempt in reversed(self.attempts) if attempt.ended)
        return next(filter(None, refs), "")

    def take(self, event: e.Event) -> None:
        match event:
            case e.IterationStarted():
                self._end(None)
            case e.Blocked():
                self._end(event)
            case e.Landed():
                self._end(event)
                self.landings.append(event)
                self.objections, self.faults_in_use = [], []
                self.answers = {id: event.commit for id, each in self.comments.items() if each.sent} | self.answers
            case e.Reassessed() if isinstance(self.end, e.Landed) and self.end.commit == event.commit:
                self.end = self.landings[-1] = event.applied_to(self.end)
            case e.TaskDecided():
                self._end(event)
                if event.decision == "drop":
                    self.landings = []
                if event.decision == "reopen" and event.reason:
                    self.from_user.append(event)
            case e.Steered():
                self.from_user.append(event)
            case e.Commented(text=""):
                self.comments.pop(event.id, None)
            case e.Commented():
                self.comments[event.id] = event
            case e.Approved():
                self.approved = event.approved
                self.drop = None
            case e.CriterionChecked(checked=True):
                self.checked_by_hand.add(event.number)
            case e.CriterionChecked():
                self.checked_by_hand.discard(event.number)
            case e.DropAsked() | e.DropRefused():
                self.drop = event

    def _end(self, end: e.Landed | e.Blocked | e.TaskDecided | None) -> None:
        """Set the task's outcome. What the user said of the earlier work does not hold for the new."""
        self.end = end
        self.approved = False
        self.checked_by_hand = set()
        self.drop = None


class History:
    """The runs and the tasks of some records, which must come in order. More can be added at any time.

    A task is known by its plan, id and title, since a new plan in the same file uses the old ids again.
    """

    def __init__(self, records: Iterable[Record[e.Event]] = ()) -> None:
        self.runs: dict[str, RunState] = {}  # the one that started or resumed last comes last
        self.findings_taken: dict[str, str] = {}  # for a reviewer's finding, by its key, the task that is to fix it
        self.marks: dict[tuple[str, str], bool] = {}  # whether it is read, by name and version; the latest last
        self.seq = 0  # of the last record
        self._tasks: dict[tuple[str, str, str], TaskRecord] = {}
        self._in_run: dict[tuple[str, str], TaskRecord] = {}  # by run and id
        self._latest: dict[tuple[str, str], TaskRecord] = {}  # by plan and id
        self._by_commit: dict[tuple[str, str], TaskRecord] = {}  # and by id
        self._listings: dict[str, Listing] = {}  # by plan
        for record in records:
            self.take(record)

    @classmethod
    def outline(cls, journal: Journal) -> Self:
        """Read where each task stands, without the attempts and costs that make up most of a journal."""
        return cls(journal.read(*OUTLINE))

    @classmethod
    def of_runs(cls, journal: Journal, ids: Iterable[str], after: int = 0) -> Self:
        """Read these runs whole, with the user's decisions, which are filed under whichever run came last."""
        ids = dict.fromkeys(ids)
        records: list[Record[e.Event]] = [each for each in journal.read(*e.DECISIONS) if each.run not in ids]
        for id in ids:
            records += journal.read(run=id, after=after)
        history = cls(sorted(records, key=lambda record: record.seq))
        history.runs = {id: run for id, run in history.runs.items() if id in ids}
        return history

    def get(self, plan: str, id: str, title: str) -> TaskRecord | None:
        return self._tasks.get((plan, id, title))

    def worked_on(self) -> list[TaskRecord]:
        """List the tasks that some run took up, in the order in which they first appeared."""
        return [task for task in dict.fromkeys(self._tasks.values()) if task.parts]

    def relist(self, plan: str, tasks: Listing) -> bool:
        """Take a plan's present tasks, and tell whether some that were done have been reworded or renumbered.

        They keep their records if they stand in their old places and are still ticked, as those of a new plan are not.
        """
        before, self._listings[plan] = self._listings.get(plan, tasks), tasks
        if before == tasks:
            return False
        titles = [title for _, title, _ in before], [title for _, title, _ in tasks]
        pairs: list[tuple[tuple[str, str, bool], tuple[str, str, bool]]] = []
        for tag, start, stop, new_start, new_stop in SequenceMatcher(None, *titles, autojunk=False).get_opcodes():
            old, new = before[start:stop], tasks[new_start:new_stop]
            if len(old) == len(new) and (tag == "equal" or all(done for _, _, done in new)):
                pairs += zip(old, new, strict=True)
        is_changed = False
        for (old_id, old_title, _), (id, title, done) in pairs:
            task = self.get(plan, old_id, old_title)
            if task and task.landed and done and not self.get(plan, id, title):
                task.id, task.title = id, title
                self._tasks[plan, id, title] = self._latest[plan, id] = task
                is_changed = True
        return is_changed

    def take(self, record: Record[e.Event]) -> None:
        event = record.event
        self.seq = record.seq
        run = self.runs.get(record.run) or RunState(record.run)
        if isinstance(event, e.RunStarted):
            self.runs.pop(run.id, None)
        self.runs[run.id] = run
        run.take(record)
        if event.task and (task := self._subject(run, event)):
            task.seq = record.seq
            task.take(event)
        if isinstance(event, e.Relisted):
            self.relist(event.plan, event.tasks)
        elif isinstance(event, e.Planned) and run.start and run.start.plan:
            self.relist(run.start.plan, event.tasks)
        elif isinstance(event, e.Reviewed) and event.reviewer == e.ACCEPTANCE and event.verdict != "none" and run.start:
            for task in (task for (plan, _), task in self._latest.items() if plan == run.start.plan):
                task.objections = [remark for remark in event.findings if task.id in remark.tasks]
                task.faults_in_use += (remark.message for remark in task.objections)
        elif isinstance(event, e.Marked):
            self.marks.pop((event.name, event.version), None)
            self.marks[event.name, event.version] = event.read
        elif isinstance(event, e.TaskDecided) and event.finding:
            self.findings_taken[event.finding] = event.task

    def _subject(self, run: RunState, event: e.Event) -> TaskRecord | None:
        """Find or make the task that an event speaks of."""
        if isinstance(event, e.IterationStarted | e.Landed | e.Blocked):
            plan = run.start.plan if run.start else ""
            # A fix has no plan of its own, which shows only when it ends.
            own_plan = plan if isinstance(event, e.IterationStarted) else event.plan
            task = self._named(own_plan or plan, event.task, event.title)
            task.run = run.id
            task.is_planned = bool(own_plan)
            task.parts[run.id] = run.tasks[event.task]
            self._in_run[run.id, event.task] = task
            if isinstance(event, e.Landed):
                self._by_commit[event.commit, event.task] = task
            return task
        if isinstance(event, e.Reassessed):
            return self._by_commit.get((event.commit, event.task))
        if isinstance(event, e.TaskDecided | e.AboutTask | e.Steered):
            if event.title:
                return self._named(event.plan, event.task, event.title)
            return self._latest.get((event.plan, event.task))
        return self._in_run.get((run.id, event.task))

    def _named(self, plan: str, id: str, title: str) -> TaskRecord:
        if (plan, id, title) not in self._tasks:
            self._tasks[plan, id, title] = TaskRecord(id, title, plan)
        self._latest[plan, id] = self._tasks[plan, id, title]
        return self._latest[plan, id]


def last_reviews(runs: Iterable[RunState]) -> list[e.Reviewed]:
    """List each reviewer's latest verdict in these runs."""
    return list({review.reviewer: review for run in runs for review in run.events(e.Reviewed)}.values())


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


def _with_objections(landed: e.Landed, objections: Sequence[e.Remark], faults: Sequence[str]) -> e.Landed:
    """Work that fails when it is used is not proven. Once it is repaired, it still shows that its tests missed that."""
    if landed.evidence == "proven" and any(remark.severity == "error" for remark in objections):
        landed = replace(landed, evidence="checked")
    standing = {remark.message for remark in objections}
    texts = (text if text in standing else f"{text} (no longer found)" for text in dict.fromkeys(faults))
    return replace(landed, concerns=(*landed.concerns, *(e.Concern("acceptance", text) for text in texts)))


def _with_checks(landed: e.Landed, numbers: set[int]) -> e.Landed:
    if not numbers:
        return landed
    criteria, remaining = list(landed.criteria), landed.concerns
    for index, criterion in enumerate(landed.criteria):
        if index + 1 in numbers and criterion.state in ("judged", "unverified"):
            criteria[index] = replace(criterion, state="checked", note="Checked by hand.")
            remaining = tuple(each for each in remaining if not concerns.is_about(each, criterion))
    return replace(landed, criteria=tuple(criteria), concerns=remaining)
