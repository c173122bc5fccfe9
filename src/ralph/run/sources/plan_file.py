"""A plan file and its progress log as a source of tasks. Only Ralph ticks, and the file is read anew at each step."""

import os
import threading
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from ralph import plans
from ralph.errors import RalphError
from ralph.journal.events import CallStarted, Landed, Notice, TaskDecided
from ralph.plans import ChosenTasks, Origin, Plan, Task
from ralph.plans.reconciling import with_new_tasks
from ralph.run.session.session import Session
from ralph.run.sources import progress, reading
from ralph.run.sources.source import Files, Source
from ralph.run.workspace.drafts import Draft
from ralph.system import files
from ralph.text import listing, printable
from ralph.verify.rules import secrets
from ralph.workspace.model import Edits


class _Move(NamedTuple):
    """What becomes of a plan that an agent has removed."""

    archive: Path | None  # its new place, unless it is put back
    leftover: Path | None  # a file that no commit removes, since none holds it


class PlanFile(Source):
    def __init__(
        self, session: Session, path: Path, *, replanning: bool = False, selection: ChosenTasks | None = None
    ) -> None:
        self._path = path.resolve()
        self.name = self.key = os.path.relpath(path, session.folder)
        self._log = progress.locate(session.folder, self._path).resolve()
        self._session = session
        self._named = path
        self._replanning = replanning
        self._may_ask = not replanning  # which lines are the tasks, once
        self._selection = selection or ChosenTasks()
        self._log_path = session.checkout.relative(self.log)
        self.pinned = self._own_files()
        self._removed = files.StateFile(session.checkout.state / "plan-removed", str)  # by an agent, and put back
        self._moves: dict[str, _Move] = {}  # by task; one takes effect only when its task is done
        self.lock = threading.RLock()
        self._parsed: tuple[tuple[bytes, ChosenTasks], Plan] | None = None

    @property
    def path(self) -> Path:
        return self._session.main.locate(self._path)

    @property
    def log(self) -> Path:
        return self._session.main.locate(self._log)

    @cached_property
    def origin(self) -> Origin:
        """How the plan is read. It holds for the whole run, so that no agent can change it."""
        return plans.origin(self._session.folder, self._named, self._session.config)

    @property
    def text(self) -> str:
        """The plan for the user to edit. A folder has no single text."""
        return "" if self.path.is_dir() else self._read().decode(errors="replace")

    @text.setter
    def text(self, text: str) -> None:
        if self.path.is_dir():
            raise RalphError(f"{self.name} is a folder.", "Edit the files in it.")
        plans.parse(text.encode(), self.origin)
        with self.writing(), self.lock:
            files.write(self.path, text)

    def plan(self) -> Plan:
        self._session.main.follow_branch()
        with self.lock:
            version = self._read(), self._selection
            if not self._parsed or self._parsed[0] != version:
                self._parsed = version, self.parse(version[0])
            return self._parsed[1]

    def parse(self, data: bytes) -> Plan:
        """Read a version of the plan as this run sees it."""
        plan = plans.follow(data, self.origin).plan
        plan = reading.in_project(plan, self._session.folder, self._named, self._session.config)
        try:
            return self._selection.narrow(plans.with_tasks(plan, self.name), self.name)
        except RalphError:
            if self._may_ask and not plan.is_certain:  # the agent may yet find the tasks
                return plan
            raise

    def begin(self) -> None:
        session = self._session
        if self._may_ask and not self.plan().is_certain:
            self.origin = reading.ask(session, self._named, self._read(), self.origin)
        self._may_ask = False
        self._parsed = None
        plan = self.plan()
        reading.announce(session, plan)
        if plan.queue and session.checkout.is_user_repo and not self._log_path.startswith("../"):
            progress.let_entries_merge(session.checkout.git, self._log_path)
            if not self.log.exists():  # a task's commit that made the file could not be reverted alone
                files.write(self.log, progress.HEADER)
                session.main.settle(pinned=True)

    def draft_key(self, task: Task) -> str:
        """A story may be reworded, so its branch stands for its title. A checklist's ids shift with its lines."""
        parsed = self._parsed  # the task came from it, and this is asked for every task
        plan = parsed[1] if parsed else self.plan()
        return f"{self.key}\n{task.id}\n{plan.branch or task.title}"

    def subject(self, task: Task) -> str:
        form = self._session.config.loop.commit_subject
        if not task.named:  # its id would only repeat the title
            form = form.replace("{id} - {title}", "{title}")
        return form.replace("{id}", task.id).replace("{title}", task.title)

    def lessons(self) -> str:
        with self.lock:
            return progress.lessons(files.read(self.log))

    def writing(self) -> AbstractContextManager[None]:
        return files.locked(self._session.checkout.state / "plan.lock")

    def absorb(self, edits: Edits) -> tuple[str, ...]:
        edits = {path: (before, _fit_to_commit(before, after)) for path, (before, after) in edits.items()}
        if others := edits.keys() - self.pinned:
            self._session.emit(Notice(f"Only Ralph writes {listing(sorted(others))}; the agent's edit is undone."))
        with self.writing(), self.lock:
            if self._log_path in edits:
                self._merge_log(*edits[self._log_path])
            own = {path: edits[path] for path in edits.keys() & self.pinned - {self._log_path}}
            if not own:
                return ()
            before = self._version({path: old for path, (old, _) in own.items()})
            after = self._version({path: new for path, (_, new) in own.items()})
            if before is None:
                return ()
            if after is None:
                self._removed.put(self.name)
                plan = self.plan()
                if len(plan.queue) + len(plan.left_out) == 1:  # it may have been moved, which `record` finds out
                    return ()
            return self._reconcile(before, after)

    def split(self, task: Task, parts: Sequence[Task]) -> None:
        with self.writing(), self.lock:
            known = {each.id for each in self.plan().tasks}
            plans.write(self.path, plans.add(self._read(), self.origin, parts, before=task.id))
            self._pin()
            if self._selection.only:
                new = [each.id for each in self.plan().tasks if each.id not in known]
                self._selection = replace(self._selection, only=(*self._selection.only, *new))

    def record(self, landed: Landed, entry: str, so_far: Files, draft: Draft) -> Files:
        checkout = self._session.checkout
        earlier = {path: data for path, data in so_far.items() if path != self._log_path}
        new = self._new_task_files(draft)
        # The agent's own task files are held to the same rules as tasks that it adds to a single file.
        known = self._version(earlier | dict.fromkeys(new)) or self._read()
        data = plans.reconcile(known, self._version(earlier | new), self.origin).data if new else known
        data = plans.mark(data, self.origin, landed.task)
        written = earlier | {
            checkout.relative(file): text for file, text in plans.contents(self.path, data, known).items()
        }
        if self._removed.get() == self.name:
            self._moves[landed.task], moved = self._move(data, draft)
            written |= moved
        written[self._log_path] = progress.appended(so_far.get(self._log_path) or files.read(self.log), entry)
        return written

    def done(self, landed: Landed) -> None:
        with self.lock:
            self._removed.clear()
            if move := self._moves.pop(landed.task, None):
                self._finish_move(move)
            self._pin()

    def recover(self, landed: Landed) -> None:
        """Tick a task that landed just before a crash.

        A plan that git does not track is ticked after the commit, so a crash can come between the two.
        """
        with self.writing(), self.lock, suppress(RalphError):
            if landed.plan == self.name:
                plans.write(self.path, plans.mark(self._read(), self.origin, landed.task))

    def _read(self) -> bytes:
        for move in list(self._moves.values()):
            if move.archive and not self.path.exists():
                return plans.read(move.archive)
        return plans.read(self.path)

    def _own_files(self) -> frozenset[str]:
        return frozenset({self._log_path, *map(self._session.checkout.relative, plans.members(self.path))})

    def _pin(self) -> None:
        """A folder gains a file with each new task."""
        self.pinned = self._own_files()
        self._session.checkout.pinned |= self.pinned

    def _version(self, changed: Files) -> bytes | None:
        """Return the plan as it would be with these files changed."""
        return plans.read_with(self.path, {self._session.checkout.root / path: changed[path] for path in changed})

    def _added(self, draft: Draft) -> list[str]:
        return [each.path for each in self._session.checkout.changes(draft.base.tree, draft.tree) if not each.old]

    def _new_task_files(self, draft: Draft) -> Files:
        """Return the files that the work adds to a plan that is a folder."""
        if not self.path.is_dir():
            return {}
        checkout = self._session.checkout
        inside = [path for path in self._added(draft) if (checkout.root / path).parent == self.path]
        return {path: checkout.git.read(draft.tree, path) for path in inside if path.endswith(".md")}

    def _move(self, ticked: bytes, draft: Draft) -> tuple[_Move, Files]:
        """Complete the move of a finished plan, or undo that of another. The work holds only the new copy."""
        checkout = self._session.checkout
        copy = self._find_copy(draft)
        if not copy:
            return _Move(None, None), {}
        if plans.parse(ticked, self.origin).queue:
            return _Move(None, checkout.root / copy if draft.in_place else None), {copy: None}
        return _Move(checkout.root / copy, self.path), {checkout.relative(self.path): None, copy: ticked}

    def _finish_move(self, move: _Move) -> None:
        if move.leftover:
            move.leftover.unlink(missing_ok=True)
        if move.archive:
            self._session.emit(Notice(f"The plan is now {os.path.relpath(move.archive, self._session.folder)}."))
            self._path = self._session.main.home.root / self._session.checkout.relative(move.archive)
        else:
            text = f"{self.name} stays where it is. Only its last task may move it, and none may delete it."
            self._session.emit(Notice(text, "warning"))

    def _find_copy(self, draft: Draft) -> str | None:
        """Return the file that the work adds with all of the plan's tasks in it, if it adds one."""
        ids = {task.id for task in self.plan().tasks}
        for path in self._added(draft):
            if path.endswith(self.path.suffix):
                data = self._session.checkout.git.read(draft.tree, path) or b""
                with suppress(RalphError):
                    if ids <= {task.id for task in plans.parse(data, self.origin).tasks}:
                        return path
        return None

    def _merge_log(self, before: bytes | None, after: bytes | None) -> None:
        decided = self._decisions()
        before, after, present = (
            log and progress.corrected(log, decided) for log in (before, after, files.read(self.log))
        )
        if log := progress.merged(before, after, present):
            files.write(self.log, log)

    def _reconcile(self, before: bytes, after: bytes | None) -> tuple[str, ...]:
        decided = self._decisions()
        data = self._read()
        original = self._with(decided, before) if data == before else before
        result = plans.reconcile(original, after, self.origin, replanning=self._replanning)
        if data == before:
            data = result.data
        else:  # the agent had a copy in a worktree, and the plan has moved on
            known = {task.title for version in (before, data) for task in plans.parse(version, self.origin).tasks}
            added = [task for task in plans.parse(result.data, self.origin).tasks if task.title not in known]
            data = with_new_tasks(data, self.origin, added)
        plans.write(self.path, self._with(decided, data))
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
                data = plans.decide(data, self.origin, decision.task, decision.decision)
        return data

    def _decisions(self) -> list[TaskDecided]:
        """What `ralph task` wrote during the calls that have just ended looks like the agent's doing."""
        journal = self._session.journal
        calls = journal.read(CallStarted, last=self._session.config.loop.jobs)
        since = journal.read(TaskDecided, after=calls[0].seq if calls else 0)
        return [each.event for each in since if each.event.plan == self.name]


def _fit_to_commit(before: bytes | None, after: bytes | None) -> bytes | None:
    """Take secrets and escape codes out of the lines that an agent added. No diff rule reads these files."""
    if after is None:
        return None
    old = set((before or b"").splitlines())
    lines = []
    for line in after.splitlines(keepends=True):
        words = line.rstrip(b"\r\n")
        clean = words if words in old else printable(words.decode(errors="replace")).encode()
        lines.append(clean + line[len(words) :])
    text = b"".join(lines).decode(errors="surrogateescape")
    return secrets.masked(text, (before or b"").decode(errors="replace")).encode(errors="surrogateescape")
