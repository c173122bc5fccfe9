"""Calling an agent until it answers: the budget comes first, and limits and outages are waited out."""

import itertools
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from ralph import agents
from ralph.agents.model import Failure, Reply, Request
from ralph.config import Config, Role
from ralph.config.agent import Choice
from ralph.errors import RalphError
from ralph.journal.events import AgentChosen, CallEnded, CallStarted, Emit, Notice, Waiting
from ralph.loop.session import budget
from ralph.loop.session.history import History
from ralph.loop.session.steering import Steering
from ralph.system import files, interrupt
from ralph.system.sandbox import Sandbox

_AFTER_RESET_SECONDS = 3
_FIRST_PAUSE = {"outage": 2, "limit": 60}  # doubled each time, where the agent names no time
_LONGEST_PAUSE = {"outage": 120, "limit": 1800}
_LIMIT_PROBES = 54  # about a day


@dataclass(frozen=True)
class Call:
    role: Role
    prompt: Callable[[], str]  # asked for anew after each wait
    folder: Path
    loan: Callable[[], AbstractContextManager[object]]  # held during the call, and not during a wait
    task: str = ""
    attempt: int = 0
    read_only: bool = True
    timeout: float | None = None
    model: str = ""  # in place of the role's


@dataclass
class Caller:
    """Shared by the workers, so that what one learns about a limit holds for all."""

    config: Config
    emit: Emit
    history: History
    steering: Steering
    folder: Path
    logs: Path
    env: Mapping[str, str]
    started: float = field(default_factory=time.time)
    check_shared_budget: Callable[[], None] = lambda: None  # one that other runs spend from too; raises `Stop`
    _limited: dict[str, float] = field(default_factory=dict)  # by agent, until when
    _known: set[str] = field(default_factory=set)
    _warned: bool = False
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def __post_init__(self) -> None:
        self._numbers = itertools.count(len(list(self.logs.glob("*.jsonl"))) + 1)

    def check_budget(self, wait: float = 0) -> None:
        budget.check(self.config.budget, self.history.usage, time.time() + wait - self.started)
        self.check_shared_budget()

    def introduce(self, *roles: Role) -> None:
        """Make sure that the agents for these roles can run, and say who pays."""
        with self._lock:
            first = not self._known
            for choice in (choice for role in roles for choice in self._choices(role)):
                if choice.agent not in self._known:
                    self._identify(choice)
            if first and self.config.sandbox.enabled:
                Sandbox(self.config.sandbox, self.folder).check()
            if "work" in roles and not (self.config.sandbox.enabled or self._warned):
                self._warned = True
                self.emit(Notice("The agent runs with your full rights. `--sandbox` confines its writes."))

    def call(self, call: Call) -> Reply:
        """A failure that comes back is the task's. One that no wait can cure is raised."""
        self.introduce(call.role)
        failures = {"outage": 0, "limit": 0}
        answered = time.time()
        while True:
            choice = self._available(call)
            self.check_budget()
            with call.loan():
                reply = self._once(call, choice)
            failure = reply.failure
            if failure and failure.kind == "fatal":
                raise RalphError(failure.cause, failure.cure)
            if not failure or failure.kind not in failures:
                return reply
            pause = min(_FIRST_PAUSE[failure.kind] << failures[failure.kind], _LONGEST_PAUSE[failure.kind])
            failures[failure.kind] += 1
            if failure.kind == "limit":
                self._note_limit(choice, failure, pause, failures["limit"], call.task)
                failures["outage"] = 0
                continue
            answered = time.time() if failures["outage"] == 1 else answered
            if (left := answered + self.config.agent.outage_timeout - time.time()) <= 0:
                raise RalphError(
                    f"{choice.agent} has not been reachable for {time.time() - answered:,.0f} s. {failure.cause}",
                    "Check the network and the provider's status, and start again. The work is kept.",
                )
            asked = max(pause, (failure.resets_at or 0) - time.time())
            self._wait(Waiting("outage", failure.cause, time.time() + min(asked, left), task=call.task))

    def _choices(self, role: Role) -> list[Choice]:
        own, settings = self.config.choice(role), self.config.agent
        has_fallback = settings.fallback and settings.fallback != own.agent
        return [own, *([Choice(agent=settings.fallback, model=settings.fallback_model)] if has_fallback else [])]

    def _identify(self, choice: Choice) -> None:
        identity = agents.identify(choice.agent, self.config, choice.model, self.folder)
        self._known.add(choice.agent)
        self.emit(AgentChosen(choice.agent, identity.version, identity.billing, choice.model))
        if self.config.budget.max_cost and not identity.reports_cost:
            cure = f"Give its prices under [prices.{choice.agent}] in ralph.toml, or use --max-tokens."
            self.emit(Notice(f"{choice.agent} reports no cost, so the cost cap cannot hold. {cure}", "warning"))

    def _available(self, call: Call) -> Choice:
        own, *others = self._choices(call.role)
        choices = [replace(own, model=call.model or own.model), *others]
        while True:
            free = {choice: self._limited.get(choice.agent, 0) for choice in choices}
            if choice := next((choice for choice in choices if free[choice] <= time.time()), None):
                return choice
            reason = f"{own.agent} has reached its usage limit."
            self._wait(Waiting("limit", reason, min(free.values()), task=call.task))

    def _note_limit(self, choice: Choice, failure: Failure, pause: float, count: int, task: str) -> None:
        if count > _LIMIT_PROBES:
            raise RalphError(f"The usage limit does not lift. {failure.cause}", "Check the account, and start again.")
        reset = (failure.resets_at or 0) + _AFTER_RESET_SECONDS
        stated = failure.resets_at and (reset > time.time() or count == 1)
        self._limited[choice.agent] = reset if stated else time.time() + pause
        fallback = self.config.agent.fallback
        if fallback not in ("", choice.agent) and self._limited.get(fallback, 0) <= time.time():
            self.emit(Notice(f"{choice.agent} has reached its usage limit, so {fallback} takes over.", task=task))

    def _wait(self, waiting: Waiting) -> None:
        until = waiting.until or 0
        self.check_budget(until - time.time())
        self.emit(waiting)
        while (left := until - time.time()) > 0:
            self.steering.check()
            interrupt.sleep(min(left, 1))

    def _once(self, call: Call, choice: Choice) -> Reply:
        name = "-".join(filter(None, [f"{next(self._numbers):04}", call.task and files.slug(call.task), call.role]))
        transcript, prompt = self.logs / f"{name}.jsonl", call.prompt()
        files.write(self.logs / f"{name}.prompt.md", prompt.encode(errors="replace"))
        request = Request(
            prompt,
            call.folder,
            transcript,
            call.timeout or self.config.agent.timeout,
            self.config.agent.idle_timeout,
            choice.model,
            call.read_only,
            {**self.env, "RALPH_ROLE": call.role, "RALPH_TASK_ID": call.task, "RALPH_ATTEMPT": str(call.attempt or 1)},
        )
        self.emit(CallStarted(call.role, choice.agent, str(transcript), choice.model, task=call.task))
        started = time.monotonic()
        reply = agents.call(
            choice.agent, self.config, request, lambda seen: self.emit(replace(seen, task=call.task, role=call.role))
        )
        failure = reply.failure.kind if reply.failure else ""
        seconds = time.monotonic() - started
        self.emit(
            CallEnded(
                call.role, choice.agent, seconds, reply.usage, choice.model, failure, reply.windows, task=call.task
            )
        )
        return reply
