"""A plan file and its progress log as a source of tasks. Only Ralph ticks, and the file is read anew at each step."""

import os
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from ralph import plans
from ralph.errors import RalphError
from ralph.journal.events import CallStarted, Landed, Notice, TaskDecided
from ralph.loop.session.session import Session
from ralph.loop.sources import progress
from ralph.loop.sources.source import Files, Source
from ralph.plans import Plan, Task
from ralph.system import files
from ralph.system.repo.custody import Edits
from ralph.text import listing
from ralph.verify.rules import secrets


class PlanFile(Source):
    def __init__(self, session: Session, path: Path, *, replanning: bool = False) -> None:
        self.path = path.resolve()
        self.name = self.key = Path(os.path.relpath(path, session.folder)).as_posix()
        self.log = progress.locate(session.folder, self.path).resolve()
        self._session = session
        self._replanning = replanning
        self._plan_path, self._log_path = map(session.checkout.relative, (self.path, self.log))
        self.pinned = frozenset({self._plan_path, self._log_path})
        self._reading = threading.RLock()  # git replaces a file in two steps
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
        with self._reading:
            data = plans.read(self.path)
            if not self._parsed or self._parsed[0] != data:
                self._parsed = data, plans.parse(data, self.name)
            return self._parsed[1]

    def identity(self, task: Task) -> str:
        """A story may be reworded. A checklist's ids shift with its lines."""
        return f"{task.id}\n{branch}" if (branch := self.plan().branch) else super().identity(task)

    def subject(self, task: Task) -> str:
        return self._session.config.loop.commit_subject.replace("{id}", task.id).replace("{title}", task.title)

    def lessons(self) -> str:
        with self._reading:
            return progress.lessons(files.read(self.log))

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self._reading, files.locked(self._session.checkout.state / "plan.lock"):
            yield

    def absorb(self, edits: Edits) -> tuple[str, ...]:
        edits = {path: (before, _without_secrets(before, after)) for path, (before, after) in edits.items()}
        if others := edits.keys() - self.pinned:
            self._session.emit(Notice(f"Only Ralph writes {listing(sorted(others))}; the agent's edit is undone."))
        with self.writing():
            if self._log_path in edits:
                self._merge_log(*edits[self._log_path])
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

    def _merge_log(self, before: bytes | None, after: bytes | None) -> None:
        decided = self._decisions()
        before, after, present = (
            log and progress.corrected(log, decided) for log in (before, after, files.read(self.log))
        )
        if log := progress.merged(before, after, present):
            files.write(self.log, log)

    def _reconcile(self, before: bytes, after: bytes | None) -> tuple[str, ...]:
        decided, data = self._decisions(), plans.read(self.path)
        result = plans.reconcile(
            self._with(decided, before) if data == before else before, after, self.name, replanning=self._replanning
        )
        if data == before:
            data = result.data
        else:  # the agent had a copy in a worktree, and the plan has moved on
            known = {task.title for version in (before, data) for task in plans.parse(version, self.name).tasks}
            added = [task for task in plans.parse(result.data, self.name).tasks if task.title not in known]
            taken = {task.id for task in self.plan().tasks}
            data = plans.add(data, self.name, [replace(task, id="") if task.id in taken else task for task in added])
        files.write(self.path, self._with(decided, data))
        quiet = {f"Task {id} was ticked." for id in self._session.history.active}
        if undone := [sentence for sentence in result.undone if sentence not in quiet]:
            copy = self._session.logs / f"edited-{time.time_ns()}-{self.path.name}"
            files.write(copy, after or b"")
            text = f"Edits to {self.name} during the agent's call are undone (copy: {copy}). {' '.join(undone[:10])}"
            self._session.emit(Notice(text, "warning"))
        return result.ticked

    def _with(self, decided: Sequence[TaskDecided], data: bytes) -> bytes:
        for decision in decided:
            with suppress(RalphError):  # the task is not in this version
                data = plans.decide(data, self.name, decision.task, decision.decision)
        return data

    def _decisions(self) -> list[TaskDecided]:
        """What `ralph task` wrote during the calls that have just ended looks like the agent's doing."""
        journal = self._session.journal
        calls = journal.read(CallStarted, last=self._session.config.loop.jobs)
        since = journal.read(TaskDecided, after=calls[0].seq if calls else 0)
        return [each.event for each in since if each.event.plan == self.name]


def _without_secrets(before: bytes | None, after: bytes | None) -> bytes | None:
    """What an agent adds to these files is committed, and no diff rule reads it."""
    if after is None:
        return None
    return secrets.masked(after.decode(errors="surrogateescape"), (before or b"").decode(errors="replace")).encode(
        errors="surrogateescape"
    )
