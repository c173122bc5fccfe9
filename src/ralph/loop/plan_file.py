"""A plan file and its progress log as a source of tasks. Only Ralph ticks, and the file is read anew at each step."""

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from msgspec.structs import replace

from ralph import plans
from ralph.errors import RalphError
from ralph.journal.events import CallStarted, Landed, Notice, TaskDecided
from ralph.loop import progress
from ralph.loop.session import Session
from ralph.loop.sources import Files, Source
from ralph.plans import Plan, Task
from ralph.system import files
from ralph.system.custody import Edits
from ralph.text import listing, redact


class PlanFile(Source):
    def __init__(self, session: Session, path: Path, *, replanning: bool = False) -> None:
        self.path = path.resolve()
        self.name = self.key = Path(os.path.relpath(path, session.folder)).as_posix()
        self.log = progress.locate(session.folder, self.path).resolve()
        self._session = session
        self._replanning = replanning
        self._plan_path, self._log_path = map(session.checkout.relative, (self.path, self.log))
        self.pinned = frozenset({self._plan_path, self._log_path})
        self._parsed: tuple[bytes, Plan] | None = None

    @property
    def text(self) -> str:
        return plans.read(self.path).decode(errors="replace")

    @text.setter
    def text(self, text: str) -> None:
        plans.parse(text.encode(), self.name)
        with self.writing():
            files.write(self.path, text)

    def plan(self) -> Plan:
        data, parsed = plans.read(self.path), self._parsed
        if not parsed or parsed[0] != data:
            parsed = self._parsed = data, plans.parse(data, self.name)
        return parsed[1]

    def subject(self, task: Task) -> str:
        return self._session.config.loop.commit_subject.replace("{id}", task.id).replace("{title}", task.title)

    def lessons(self) -> str:
        return progress.lessons(files.read(self.log))

    def writing(self) -> AbstractContextManager[object]:
        return files.locked(self._session.checkout.state / "plan.lock")

    def absorb(self, edits: Edits) -> tuple[str, ...]:
        if others := edits.keys() - self.pinned:
            self._session.emit(Notice(f"Only Ralph writes {listing(sorted(others))}; the agent's edit is undone."))
        with self.writing():
            if self._log_path in edits and (log := progress.merged(*edits[self._log_path], files.read(self.log))):
                files.write(self.log, redact(log.decode(errors="surrogateescape")).encode(errors="surrogateescape"))
            before, after = edits.get(self._plan_path, (None, None))
            return self._reconcile(before, after) if before is not None else ()

    def split(self, task: Task, parts: Sequence[Task]) -> None:
        with self.writing():
            files.write(self.path, plans.add(plans.read(self.path), self.name, parts, before=task.id))

    def record(self, landed: Landed, entry: str, so_far: Files) -> Files:
        plan = so_far.get(self._plan_path) or plans.read(self.path)
        return {
            self._plan_path: plans.mark(plan, self.name, landed.task),
            self._log_path: progress.appended(so_far.get(self._log_path) or files.read(self.log), entry),
        }

    def recover(self, landed: Landed) -> None:
        """A plan that git does not track is ticked after the commit, so a crash can come between the two."""
        with self.writing(), suppress(RalphError):
            if landed.plan == self.name:
                files.write(self.path, plans.mark(plans.read(self.path), self.name, landed.task))

    def _reconcile(self, before: bytes, after: bytes | None) -> tuple[str, ...]:
        result = plans.reconcile(before, after, self.name, replanning=self._replanning)
        data = plans.read(self.path)
        if data == before:
            data = result.data
        else:  # the agent had a copy in a worktree, and the plan has moved on
            known = {task.title for version in (before, data) for task in plans.parse(version, self.name).tasks}
            added = [task for task in plans.parse(result.data, self.name).tasks if task.title not in known]
            taken = {task.id for task in self.plan().tasks}
            data = plans.add(data, self.name, [replace(task, id="") if task.id in taken else task for task in added])
        decided = self._decisions()
        for decision in decided:
            with suppress(RalphError):  # the user has removed the task since
                data = plans.decide(data, self.name, decision.task, decision.decision)
        files.write(self.path, data)
        quiet = {f"Task {id} was ticked." for id in (*self._session.history.active, *(each.task for each in decided))}
        if undone := [sentence for sentence in result.undone if sentence not in quiet]:
            copy = self._session.logs / f"edited-{len(self._session.history.recent)}-{self.path.name}"
            files.write(copy, after or b"")
            text = f"Edits to {self.name} during the agent's call are undone (copy: {copy}). {' '.join(undone[:10])}"
            self._session.emit(Notice(text, "warning"))
        return result.ticked

    def _decisions(self) -> list[TaskDecided]:
        """What `ralph task` wrote during the calls that have just ended looks like the agent's doing."""
        journal = self._session.journal
        calls = journal.read(CallStarted, last=self._session.config.loop.jobs)
        since = journal.read(TaskDecided, after=calls[0].seq if calls else 0)
        return [each.event for each in since if each.event.plan == self.name]
