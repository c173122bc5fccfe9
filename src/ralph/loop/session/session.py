"""One process's hold on a checkout: its lock, its settings, its run in the journal and its calls to agents."""

import contextlib
import os
import secrets
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path

from msgspec.structs import replace

from ralph.agents.model import Reply
from ralph.config import Config, Role
from ralph.errors import RalphError
from ralph.journal.events import Emit, Event, IterationEnded, Landed, Phase, Planned, RunStarted, RunStopped
from ralph.journal.store import Journal, Record
from ralph.loop.session import summary
from ralph.loop.session.calls import Call, Caller
from ralph.loop.session.history import History
from ralph.loop.session.steering import Steering
from ralph.loop.session.stop import Stop
from ralph.loop.workspace.agent_changes import Guard
from ralph.loop.workspace.main_checkout import MainCheckout
from ralph.plans import Plan
from ralph.system import interrupt
from ralph.system.repo.checkout import Checkout
from ralph.system.repo.custody import Edits
from ralph.verify.verifier import Verifier

_SIDE_BY_SIDE = 8


class Session:
    """Made by `opening.open_session`. The run begins with `start`, which the first call or task implies."""

    def __init__(
        self,
        home: MainCheckout,
        journal: Journal,
        configure: Callable[[], Config],
        command: str,
        env: Mapping[str, str],
    ) -> None:
        self.home = home
        self.checkout = home.checkout
        self.folder = home.checkout.folder
        self.journal = journal
        self.configure = configure  # reads the settings and the prompts anew
        self.config = configure()
        self.command = command
        self.again = f"ralph {command}"  # what goes on after a stop
        self.fresh = False
        self.run = f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"
        self.history = History()
        self.resumed: list[Landed] = []  # by an earlier process of this run
        self.listeners: list[Emit] = []
        self.absorb: Callable[[Edits], object] = lambda _: None  # takes an agent's edits to the plan
        self.started: RunStarted | None = None
        self.stopped: RunStopped | None = None
        self._env = env
        self._opened = self._began = time.time()  # a resumed run began earlier
        self._early: list[Event] = []
        self._lock = threading.RLock()
        self._tasks: dict[str, dict[str, tuple[str, str, bool]]] = {}
        self._verifiers: dict[bool, Verifier] = {}

    @property
    def logs(self) -> Path:
        return self.journal.home / "runs" / self.run

    def start(self, plan: str = "", phase: Phase = "build", limit: int | None = None, jobs: int = 1) -> None:
        """A run on the same plan that was cut off goes on under its id, with what it has spent."""
        if self.started:
            return
        last = self.journal.last_run(self.folder)
        end = self.journal.latest(RunStopped, run=last.run) if last else None
        cut_off = last and (not end or end.seq < last.seq or end.event.reason == "interrupted")
        resumed = bool(
            last and cut_off and not self.fresh and (last.event.command, last.event.plan) == (self.command, plan)
        )
        if last and resumed:
            past: list[Record[Event]] = self.journal.read(run=last.run)
            self.run = last.run
            self._began = past[0].at
            for record in past:
                self.history.apply(record.event)
            self.resumed = list(self.history.landed)
        branch = (
            (self.checkout.host or self.checkout.git).branch()
            if self.checkout.is_user_repo or self.checkout.host
            else ""
        )
        self.logs.mkdir(parents=True, exist_ok=True)
        self.started = RunStarted(
            self.command, str(self.folder), os.getpid(), plan, phase, branch or "", limit, jobs, resumed
        )
        self.steering = Steering(self.journal, self.run, self._record(self.started), self.emit)
        self.caller = Caller(self.config, self.emit, self.history, self.steering, self.folder, self.logs, self._env)
        for event in self._early:
            self.emit(event)

    def emit(self, event: Event) -> None:
        if self.started:
            self._record(event)
        else:
            self._early.append(event)

    def announce(self, source: str, plan: Plan) -> None:
        """Say what there is to do, if that is news."""
        queued = {task.id for task in plan.queue}
        tasks = {task.id: (task.id, task.title, task.done) for task in plan.tasks if task.done or task.id in queued}
        with self._lock:
            known, self._tasks[source] = self._tasks.get(source, {}), tasks
            if known != tasks:
                self.emit(Planned(tuple(task for each in self._tasks.values() for task in each.values())))

    def verifier(self, checks: Sequence[str] = (), *, local_gates: bool = True) -> Verifier:
        """One for the session, so that later work is held to the first plan's `checks` and shares its results."""
        if local_gates not in self._verifiers:
            made = Verifier(self.config, self.emit, self.logs, checks=checks, local_gates=local_gates)
            self._verifiers[local_gates] = made
        return self._verifiers[local_gates]

    def use_agent(self, name: str) -> None:
        if name != self.config.agent.name:
            self.config = replace(self.config, agent=replace(self.config.agent, name=name, model=""))
            self.caller.config = self.config

    def check(self) -> None:
        """Raises `Stop` if the user has asked for one or the budget is spent, and waits out a pause."""
        self.start()
        interrupt.check()
        self.steering.wait_while_paused()
        self.caller.check_budget()

    def guard(self, checkout: Checkout | None = None) -> Guard:
        return Guard(checkout or self.checkout, self.emit, self.absorb)

    def ask(
        self, role: Role, prompt: str, *, task: str = "", read_only: bool = True, timeout: float | None = None
    ) -> Reply:
        """One call whose result is its reply. Whatever it does to the files is undone."""
        self.check()
        call = Call(role, lambda: prompt, self.folder, self.guard(), task, read_only=read_only, timeout=timeout)
        return self.caller.call(call)

    def ask_all(
        self,
        role: Role,
        prompts: Sequence[str],
        each: Callable[[int, Reply], None] = lambda *_: None,
        checkout: Checkout | None = None,
    ) -> list[Reply]:
        """Several such calls side by side. `each` gets a reply and its index as soon as it is there.

        If the files were changed, the replies speak of some other tree, and come back empty.
        """
        self.check()
        guard = self.guard(checkout)

        def ask(index: int) -> Reply:
            reply = self.caller.call(Call(role, lambda: prompts[index], guard.checkout.folder, guard))
            with self._lock:
                each(index, reply)
            return reply

        # Calls in flight cannot be stopped at a cap, so under one they go in turn.
        capped = self.config.budget.max_cost or self.config.budget.max_tokens
        with interrupt.pool(1 if capped else _SIDE_BY_SIDE) as pool:
            asked = [interrupt.submit(pool, partial(ask, index)) for index in range(len(prompts))]
            replies = [future.result() for future in asked]
        return [replace(reply, text="") for reply in replies] if guard.violated else replies

    def finish(self, stop: Stop) -> RunStopped:
        self.start()
        if not self.stopped:
            done = tuple(landed.task for landed in self.history.landed)
            tasks = (task for each in self._tasks.values() for task in each.values())
            unfinished = stop.reason not in ("complete", "planned", "error")
            self.stopped = RunStopped(
                stop.reason,
                stop.why,
                stop.next or (self.again if unfinished else ""),
                self.history.iterations,
                done,
                sum(not is_done for _, _, is_done in tasks),
                self.history.usage,
                time.time() - self._opened,
            )
            with contextlib.suppress(OSError, RalphError):  # a full disk may be why the run ends
                self._store(self.stopped)
            self._say(self.stopped)
        return self.stopped

    def leave(self) -> None:
        """Say what was found even if no run began."""
        for event in [] if self.started else self._early:
            self._say(event)

    def _record(self, event: Event) -> int:
        with self._lock:
            self.history.apply(event)
            for tasks in self._tasks.values() if isinstance(event, Landed) else ():
                if event.task in tasks:
                    tasks[event.task] = (*tasks[event.task][:2], True)
            seq = self._store(event)
            self._say(event)
            return seq

    @cached_property
    def _owns_summary(self) -> bool:
        """A file that the project tracks is the user's: writing it would count as their uncommitted edit."""
        return not self.checkout.git.resolve(f"HEAD:{self.checkout.relative(summary.FILE)}")

    def _store(self, event: Event) -> int:
        seq, start = self.journal.append(self.run, event).seq, self.started
        if start and start.plan and isinstance(event, RunStarted | IterationEnded | RunStopped) and self._owns_summary:
            summary.write(self.folder, self.run, start, self._began, self.history, self.stopped)
        return seq

    def _say(self, event: Event) -> None:
        for listener in self.listeners:
            listener(event)
