"""Runs together, and which task each of their events speaks of."""

import hashlib
from collections.abc import Iterable
from difflib import SequenceMatcher
from operator import attrgetter
from typing import Self

from ralph.journal import events as e
from ralph.journal.runs import living
from ralph.journal.state import RunState, events_in
from ralph.journal.store import Journal, Record
from ralph.journal.task_record import TaskRecord

Listing = tuple[tuple[str, str, bool], ...]  # each task's id, its title and whether it is done
# The events that say where each task stands. Attempts and costs need all the others too.
OUTLINE: set[type[e.Event]] = {
    e.RunStarted, e.Planned, e.IterationStarted, e.Landed, e.Reassessed, e.Blocked, e.Reviewed, e.Steered, *e.DECISIONS,
}  # fmt: skip


class History:
    """The runs and the tasks of some records. Later ones can be added at any time.

    A task is known by its plan, id and title, since a new plan in the same file uses the old ids again.
    """

    def __init__(self, records: Iterable[Record[e.Event]] = ()) -> None:
        self.runs: dict[str, RunState] = {}  # the one that started or resumed last comes last
        self.findings_taken: dict[str, str] = {}  # for a reviewer's finding, by its key, the task that is to fix it
        self.marks: dict[tuple[str, str], bool] = {}  # whether it is read, by name and version; the latest last
        self.seq = 0  # of the last record
        self._tasks: dict[tuple[str, str, str], TaskRecord] = {}
        self._latest: dict[tuple[str, str], TaskRecord] = {}  # by plan and id
        self._by_commit: dict[tuple[str, str], TaskRecord] = {}  # and by id
        self._listings: dict[str, Listing] = {}  # by plan
        for record in sorted(records, key=attrgetter("seq")):
            self.take(record)

    @classmethod
    def outline(cls, journal: Journal) -> Self:
        """Read where each task stands, without the attempts and costs that make up most of a journal."""
        return cls(journal.read(*OUTLINE))

    @classmethod
    def of_runs(cls, journal: Journal, ids: Iterable[str], after: int = 0) -> Self:
        """Read these runs whole, with the user's decisions, which are filed under whichever run came last."""
        ids = set(ids)
        alive = {start.run for start in living(journal)}  # asked first, so that no last event is missed
        records: list[Record[e.Event]] = [each for each in journal.read(*e.DECISIONS) if each.run not in ids]
        for id in ids:
            records += journal.read(run=id, after=after)
        history = cls(records)
        history.runs = {id: run for id, run in history.runs.items() if id in ids}
        for run in history.runs.values():
            run.holds_lock = run.id in alive
        return history

    def get(self, plan: str, id: str, title: str) -> TaskRecord | None:
        return self._tasks.get((plan, id, title))

    def about(self, id: str, title: str) -> list[Record[e.Event]]:
        """List the news of a task in whichever plan, also from before it was reworded."""
        tasks = (task for name, task in self._tasks.items() if name[1:] == (id, title))
        return sorted((record for task in tasks for record in task.records), key=attrgetter("seq"))

    def worked_on(self) -> list[TaskRecord]:
        """List the tasks that some run took up, in the order in which they first appeared."""
        return [task for task in dict.fromkeys(self._tasks.values()) if task.parts]

    def relist(self, plan: str, tasks: Listing) -> bool:
        """Take a plan's present tasks, and tell whether some that were done have been reworded or renumbered.

        They keep their records if they stand in their old places and are still ticked, as those of a new plan are not.
        """
        before = self._listings.get(plan, tasks)
        self._listings[plan] = tasks
        if before == tasks:
            return False
        is_changed = False
        titles = [title for _, title, _ in before], [title for _, title, _ in tasks]
        for tag, start, stop, new_start, new_stop in SequenceMatcher(None, *titles, autojunk=False).get_opcodes():
            old, new = before[start:stop], tasks[new_start:new_stop]
            if len(old) != len(new) or not (tag == "equal" or all(done for _, _, done in new)):
                continue
            for (old_id, old_title, _), (id, title, done) in zip(old, new, strict=True):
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
        if type(event) is e.RunStarted:
            self.runs.pop(run.id, None)
        self.runs[run.id] = run
        run.take(record)
        if type(event) not in OUTLINE:
            return
        plan = run.start.plan if run.start else ""
        if event.task and (task := self._subject(run, plan, event)):
            task.records.append(record)
            task.take(event)
        match event:
            case e.Relisted():
                self.relist(event.plan, event.tasks)
            case e.Planned() if plan:
                self.relist(plan, event.tasks)
            case e.Reviewed(reviewer=e.ACCEPTANCE, verdict="pass" | "needs_work") if run.start:
                for task in self._latest.values():
                    if task.plan == plan:
                        task.take(event)
            case e.Marked():
                self.marks.pop((event.name, event.version), None)
                self.marks[event.name, event.version] = event.read
            case e.TaskDecided() if event.finding:
                self.findings_taken[event.finding] = event.task

    def _subject(self, run: RunState, plan: str, event: e.Event) -> TaskRecord | None:
        """Find or make the task that an event speaks of. `plan` is the run's."""
        match event:
            case e.IterationStarted() | e.Landed() | e.Blocked():
                own_plan = getattr(event, "plan", plan)  # a fix has none, which shows only when it ends
                task = self._named(own_plan or plan, event.task, event.title)
                task.run = run.id
                task.is_planned = bool(own_plan)
                task.parts[run.id] = run.tasks[event.task]
                if isinstance(event, e.Landed):
                    self._by_commit[event.commit, event.task] = task
                return task
            case e.Reassessed():
                return self._by_commit.get((event.commit, event.task))
            case e.TaskDecided() | e.AboutTask() | e.Steered():
                return self._named(event.plan, event.task, event.title)
        return None

    def _named(self, plan: str, id: str, title: str) -> TaskRecord:
        task = self._tasks.setdefault((plan, id, title), TaskRecord(id, title, plan))
        self._latest[plan, id] = task
        return task


def last_reviews(runs: Iterable[RunState]) -> list[e.Reviewed]:
    """List each reviewer's latest verdict in these runs."""
    return list({review.reviewer: review for review in events_in(runs, e.Reviewed)}.values())


def finding_key(remark: e.Remark) -> str:
    """Name a reviewer's finding in a way that does not change when other findings come and go."""
    text = "\n".join((remark.check, remark.place, remark.message))
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:6]
