"""What has become of one task over all runs, and what the user has said of it."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from ralph.journal import concerns
from ralph.journal import events as e
from ralph.journal.store import Record
from ralph.journal.task_state import AttemptRecord, TaskState

Fate = Literal["open", "done", "blocked", "skipped", "dropped"]
End = e.Landed | e.Blocked | e.TaskDecided | None
_LASTING = ("waived", "instructions", "skipped", "note")
_DECIDED: dict[str, Fate] = {"done": "done", "skip": "skipped", "drop": "dropped"}


class TaskRecord(Struct, eq=False):
    """One task over all runs."""

    id: str
    title: str
    plan: str  # that of the run, though the task may be a fix that stands in no file
    is_planned: bool = False  # it stands in that plan
    run: str = ""  # the last that worked on it
    records: list[Record[e.Event]] = []  # the news of it
    parts: dict[str, TaskState] = {}  # by run
    state: Fate = "open"
    end: End = None
    landings: list[e.Landed] = []  # on the branch; a task that was sent back has several
    approved: bool = False
    checked_by_hand: dict[int, bool] = {}  # by the criterion's number
    faults: dict[str, e.Severity | None] = {}  # what acceptance found in its work; None if the last one did not
    tried: tuple[e.Criterion, ...] = ()  # the criteria that the last acceptance saw hold
    drop: e.DropAsked | e.DropRefused | None = None  # a request to drop it that is not carried out
    from_user: list[e.TaskDecided | e.Steered] = []  # reasons for reopening, and hints
    comments: dict[str, e.Commented] = {}  # by id
    answers: dict[str, str] = {}  # for a comment's id, the commit that landed next

    @property
    def seq(self) -> int:
        return self.records[-1].seq

    @property
    def landed(self) -> e.Landed | None:
        """Give its last landing if that stands, with what earlier ones left and what was found or checked since."""
        if not isinstance(self.end, e.Landed):
            return None
        landed = self.end
        if len(self.landings) > 1:  # work that was sent back stays
            files = (path for each in self.landings for path in each.files)
            landed = replace(landed, files=tuple(dict.fromkeys(files)))
        if self.checked_by_hand or self.tried:
            criteria = (self._as_checked(number, each) for number, each in enumerate(landed.criteria, 1))
            landed = replace(landed, criteria=tuple(criteria))
        if landed.evidence == "proven" and "error" in self.faults.values():
            landed = replace(landed, evidence="checked")
        return landed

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
        """List the concerns about its work, worst first."""
        landed = self.landed
        if not landed:
            return []
        found = concerns.of_task(landed)
        for earlier in self.landings[:-1]:
            found += [concern for concern in concerns.of_task(earlier) if concern.kind in _LASTING]
        for text, severity in self.faults.items():  # its tests missed a fault, even if that is repaired
            found.append(e.Concern("acceptance", text if severity else f"{text} (no longer found)"))
        return sorted(dict.fromkeys(found), key=lambda concern: list(concerns.LABELS).index(concern.kind))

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
        said += [landed.summary for landed in self.landings]
        every = list(dict.fromkeys(filter(None, said)))
        del every[1:-5]
        return every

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
                self._end("open", None)
            case e.Landed():
                self._end("done", event)
                self.landings.append(event)
                self.faults = {}
                self.tried = ()
                self.answers = {id: event.commit for id, each in self.comments.items() if each.sent} | self.answers
            case e.Blocked():
                self._end("blocked", event)
            case e.Reassessed() if isinstance(self.end, e.Landed) and self.end.commit == event.commit:
                self.end = self.landings[-1] = event.applied_to(self.end)
            case e.Reviewed():
                found = {remark.message: remark.severity for remark in event.findings if self.id in remark.tasks}
                self.faults = dict.fromkeys(self.faults) | found
                self.tried = tuple(criterion for id, criterion in event.tried if id == self.id)
            case e.TaskDecided():
                self._end(_DECIDED.get(event.decision, "open"), event)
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
            case e.CriterionChecked():
                self.checked_by_hand[event.number] = event.checked
            case e.DropAsked() | e.DropRefused():
                self.drop = event

    def _end(self, state: Fate, end: End) -> None:
        """Set the task's outcome. What the user said of the earlier work does not hold for the new."""
        self.state = state
        self.end = end
        self.approved = False
        self.checked_by_hand = {}
        self.drop = None

    def _as_checked(self, number: int, criterion: e.Criterion) -> e.Criterion:
        """Give a criterion with what the user or acceptance has checked since the task landed."""
        if criterion.state in ("proven", "checked"):
            return criterion
        if self.checked_by_hand.get(number):
            return replace(criterion, state="checked", note="Checked by hand.")
        return next((each for each in self.tried if each.text == criterion.text), criterion)
