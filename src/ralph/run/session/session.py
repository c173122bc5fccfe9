"""One process's hold on a checkout: its lock, its settings, its run in the journal and its calls to agents."""

import contextlib
import os
import secrets
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from msgspec.structs import replace

from ralph.agents.model import Reply
from ralph.config import Config, Role
from ralph.errors import RalphError
from ralph.journal import runs
from ralph.journal.events import (
    CallEnded,
    Emit,
    Event,
    IterationEnded,
    Landed,
    Phase,
    Planned,
    Resumed,
    RunStarted,
    RunStopped,
)
from ralph.journal.state import RunState
from ralph.journal.store import Journal, Record
from ralph.plans import Plan
from ralph.run.session import summary
from ralph.run.session.calls import Caller, RoleCall
from ralph.run.session.steering import Steering
from ralph.run.session.stop import Stop
from ralph.run.workspace.in_place import guarded
from ralph.run.workspace.main_checkout import MainCheckout
from ralph.system import interrupt
from ralph.system.repo.checkout import Checkout
from ralph.system.repo.git import Git
from ralph.verify.base_trees import BaseTrees
from ralph.verify.hooks import Hooks
from ralph.workspace.model import Edits


@dataclass(eq=False, repr=False)
class Session:
    """One process's hold on a checkout, made by `opening.open_session`.

    The run begins with `start`, which the first call or task implies. Only from then on is there a `steering` and a
    `caller`.
    """

    main: MainCheckout
    journal: Journal
    command: str  # its name in the journal
    resume_command: str  # what to type to go on after a stop
    fresh: bool  # whether to set unfinished work aside, and not resume it
    origin: Path | None  # the user's project, if the session is in a worktree of Ralph's
    load_config: Callable[[], Config]
    listeners: list[Emit]

    def __post_init__(self) -> None:
        self.config = self.load_config()
        self.folder = self.checkout.folder
        self.run = f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"
        self.history = RunState(self.run)
        self.resumed: list[Landed] = []  # by an earlier process of this run
        self.started: RunStarted | None = None
        self.stopped: RunStopped | None = None
        self._opened = time.time()
        self._early_events: list[Event] = []
        self._lock = threading.RLock()
        self._tasks: dict[str, dict[str, tuple[str, str, bool]]] = {}
        self._trees: dict[bool, BaseTrees] = {}
        self._hooks: dict[Path, Hooks] = {}

    @property
    def checkout(self) -> Checkout:
        """Where the run's branch is checked out."""
        return self.main.checkout

    @property
    def logs(self) -> Path:
        return self.journal.home / "runs" / self.run

    def start(self, plan: str = "", phase: Phase = "build", limit: int | None = None, jobs: int = 1) -> None:
        """Begin the run. One on the same plan that was cut off goes on under its id, with what it has spent."""
        if self.started:
            return
        cut_off = self._cut_off_run(plan)
        if cut_off:
            self._resume(cut_off)
        self.logs.mkdir(parents=True, exist_ok=True)
        started = RunStarted(
            command=self.command,
            folder=str(self.folder),
            pid=os.getpid(),
            plan=plan,
            phase=phase,
            branch=self._branch(),
            limit=limit,
            jobs=jobs,
            resumed=bool(cut_off),
        )
        self.steering: Steering = Steering(self.journal, self.run, self._record(started), self.emit)
        self.caller: Caller = Caller(self.config, self.emit, self.history, self.steering, self.folder, self.logs)
        self.started = started
        for event in self._early_events:
            self.emit(event)
        if self.config.budget.max_window and (last := self.journal.latest(CallEnded)):
            self.caller.spare_windows(last.event.agent, last.event.windows)

    def reload_config(self) -> None:
        """Read the settings and the prompts anew, as after a switch to another branch."""
        self.config = self.load_config()

    def emit(self, event: Event) -> None:
        if self.started:
            self._record(event)
        else:
            self._early_events.append(event)

    def announce(self, source: str, plan: Plan) -> None:
        """Say what there is to do, if that is news."""
        tasks = {task[0]: task for task in plan.listing}
        with self._lock:
            known = self._tasks.get(source, {})
            self._tasks[source] = tasks
            if known != tasks:
                self.emit(Planned(self._listed()))

    def trees(self, checks: Sequence[str] = (), *, local_gates: bool = True, emit: Emit | None = None) -> BaseTrees:
        """Give what the session knows of trees, so that later work is held to the first `checks` and shares results.

        A command that begins no run gives `emit`, which then gets the events in place of the journal.
        """
        if local_gates not in self._trees:
            self._trees[local_gates] = BaseTrees(
                self.checkout,
                self.config,
                emit or self.emit,
                self.logs,
                checks=checks,
                local_gates=local_gates,
                origin=Checkout(Git.require(self.origin), self.origin) if self.origin else None,
            )
        return self._trees[local_gates]

    def hooks(self, checkout: Checkout) -> Hooks:
        """Give a checkout's commit hooks, as they were at the first call."""
        if checkout.root not in self._hooks:
            self._hooks[checkout.root] = Hooks(checkout, self.config, self.logs)
        return self._hooks[checkout.root]

    def record(self, event: Event) -> None:
        """Emit an event or, in a command that is no run, file it under the last run, which stays resumable."""
        if self.started:
            self.emit(event)
        else:
            self.journal.record(event)

    def use_agent(self, name: str) -> None:
        if name != self.config.agent.name:
            self.config = replace(self.config, agent=replace(self.config.agent, name=name, model="", effort=""))
            self.caller.config = self.config

    def check(self) -> None:
        """Wait out a pause, and raise `Stop` if the user has asked for one or the budget is spent."""
        self.start()
        interrupt.check()
        self.steering.wait_while_paused()
        self.caller.check_budget()

    def guard(self, absorb: Callable[[Edits], object] | None = None) -> Callable[[], AbstractContextManager[None]]:
        """A guard that undoes what a call changes. `absorb` gets edits to the plan; by default they wait for a run."""
        return partial(guarded, self.checkout, self.emit, absorb or self.main.hold)

    def ask(self, role: Role, prompt: str, *, timeout: float | None = None, copy: Path | None = None) -> Reply:
        """Make one call whose result is its reply: in a throwaway `copy`, or here with its changes undone."""
        self.check()
        if copy:
            return self.caller.call(RoleCall(role, lambda: prompt, copy, timeout=timeout, in_copy=True))
        return self.caller.call(RoleCall(role, lambda: prompt, self.folder, self.guard(), timeout=timeout))

    def finish(self, stop: Stop) -> RunStopped:
        self.start()
        if not self.stopped:
            unfinished = stop.reason not in ("complete", "planned", "error")
            self.stopped = RunStopped(
                reason=stop.reason,
                why=stop.why,
                next=stop.next or (self.resume_command if unfinished else ""),
                iterations=self.history.iterations,
                done=tuple(landed.task for landed in self.history.landed),
                left=sum(not is_done for _, _, is_done in self._listed()),
                usage=self.history.usage,
                seconds=time.time() - self._opened,
            )
            self.history.apply(self.stopped)
            with contextlib.suppress(OSError, RalphError):  # a full disk may be why the run ends
                self._store(self.stopped)
            self._notify(self.stopped)
        return self.stopped

    def leave(self) -> None:
        """Say what was found even if no run began."""
        if not self.started:
            for event in self._early_events:
                self._notify(event)

    def _cut_off_run(self, plan: str) -> str | None:
        """The id of the last run here, if it was this command on this plan and did not end by itself."""
        last = self.journal.last_run()
        if not last or self.fresh or (last.event.command, last.event.plan) != (self.command, plan):
            return None
        return last.run if runs.is_unfinished(self.journal, last) else None

    def _resume(self, run: str) -> None:
        past: list[Record[Event]] = self.journal.read(run=run)
        self.run = self.history.id = run
        for record in past:
            self.history.take(record)
        self.resumed = self.history.landed
        self._notify(Resumed(tuple((record.at, record.event) for record in past)))

    def _branch(self) -> str:
        git = self.checkout.git if self.checkout.is_user_repo else self.checkout.host
        return (git and git.branch()) or ""

    def _record(self, event: Event) -> int:
        with self._lock:
            self.history.apply(event)
            if isinstance(event, Landed):
                self._mark_done(event.task)
            seq = self._store(event)
            self._notify(event)
            return seq

    def _listed(self) -> tuple[tuple[str, str, bool], ...]:
        return tuple(task for each in self._tasks.values() for task in each.values())

    def _mark_done(self, id: str) -> None:
        for tasks in self._tasks.values():
            if id in tasks:
                tasks[id] = (id, tasks[id][1], True)

    @cached_property
    def _owns_summary(self) -> bool:
        """A file that the project tracks is the user's: writing it would count as their uncommitted edit."""
        return not self.checkout.git.resolve(f"HEAD:{self.checkout.relative(summary.FILE)}")

    def _store(self, event: Event) -> int:
        seq = self.journal.append(self.run, event)
        start = event if isinstance(event, RunStarted) else self.started
        if start and start.plan and isinstance(event, RunStarted | IterationEnded | RunStopped) and self._owns_summary:
            summary.write(self.folder, start, self.history)
        return seq

    def _notify(self, event: Event) -> None:
        for listener in self.listeners:
            listener(event)
