"""Calling an agent until it answers: the budget comes first, and limits and outages are waited out."""

import itertools
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, replace

from ralph import agents, prompts
from ralph.agents.model import Failure, Reply, Request
from ralph.config import Config, Role
from ralph.config.agent import Choice
from ralph.errors import RalphError
from ralph.gates.services import hosting
from ralph.journal.events import AgentChosen, CallEnded, CallStarted, Emit, Notice, Waiting, Window
from ralph.journal.state import RunState
from ralph.run.session import budget
from ralph.run.session.steering import Steering
from ralph.system import files, interrupt
from ralph.system.sandbox import Sandbox

_AFTER_RESET_SECONDS = 3
_OUTAGE_PAUSES = (2, 120)  # the first, which is doubled each time where the agent names no time, and the longest
_LIMIT_PAUSES = (60, 1800)
_LIMIT_PROBES = 54  # about a day
_UPDATE_PAUSES = (1, 2, 4, 8, 15)  # for a program that is away


class RoleCall(Struct, frozen=True):
    """One request to an agent, which may have to be made several times."""

    role: Role
    prompt: Callable[[], str]  # asked for anew after each wait
    folder: Path
    around: Callable[[], AbstractContextManager[object]] = nullcontext  # entered for the call, and not for a wait
    task: str = ""
    attempt: int = 0
    read_only: bool = True
    timeout: float | None = None
    choice: Choice = Choice()  # laid over the role's
    env: Mapping[str, str] = {}  # laid over the agent's environment
    in_copy: bool = False  # `folder` is a throwaway copy of the project
    served: Config | None = None  # the settings whose services run beside it, if not the run's


@dataclass
class Caller:
    """Calls agents. Shared by the workers, so that what one learns about a limit holds for all."""

    config: Config
    emit: Emit
    history: RunState
    steering: Steering
    folder: Path
    logs: Path
    started: float = field(default_factory=time.time)
    check_shared_budget: Callable[[], None] = lambda: None  # one that other runs spend from too; raises `Stop`
    shares: budget.Shares = field(default_factory=budget.Shares)
    _limits: dict[str, Waiting] = field(default_factory=dict)  # by agent
    _answered: set[str] = field(default_factory=set)
    _known: set[str] = field(default_factory=set)
    _said: set[str] = field(default_factory=set)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def __post_init__(self) -> None:
        self._numbers = itertools.count(len(list(self.logs.glob("*.jsonl"))) + 1)

    def check_budget(self, wait: float = 0) -> None:
        budget.check(self.config.budget, self.history.usage, time.time() + wait - self.started)
        self.check_shared_budget()

    def introduce(self, *roles: Role) -> None:
        """Make sure that the agents for these roles can run, and say who pays."""
        if not self._known:
            for role in self.config.roles:  # a mistake for a later role is found before anything is spent
                self._check_effort(self.config.choice(role))
            if self.config.sandbox.enabled:
                Sandbox(self.config.sandbox, self.folder).check()
        for choice in (*map(self.config.choice, roles), *self._fallback()):
            self._introduce(choice)
        if "work" in roles and not self.config.sandbox.enabled:
            self._say_once(Notice("The agent runs with your full rights. `--sandbox` confines its writes."))

    def introduce_agent(self, choice: Choice) -> None:
        """Make sure that what a task or a rung of the ladder chooses can run."""
        self._introduce(choice.over(self.config.choice("work")))

    def call(self, call: RoleCall) -> Reply:
        """Call until there is an answer. A failure that comes back is the task's; one that no wait cures is raised."""
        own = call.choice.over(self.config.choice(call.role))
        self.introduce(call.role)
        self._introduce(own)
        limits = outages = 0
        unreachable_since = 0.0
        update_pauses = list(_UPDATE_PAUSES)
        cap = self.config.budget.max_cost
        wants_whole = not cap
        while True:
            choice = self._available(own, call.task)
            with self.shares.take(cap, self.history, is_work=call.role == "work", whole=wants_whole) as max_cost:
                self.check_budget()
                reply = self._once(call, choice, max_cost)
            self._note_reply(choice.agent, reply)
            failure = reply.failure
            if failure and failure.kind == "budget":
                self.check_budget()
                if not wants_whole:  # only its share is spent
                    wants_whole = True
                    continue
            if failure is None or failure.kind not in ("fatal", "limit", "outage"):
                return reply
            if failure.kind == "limit":
                limits += 1
                outages = 0
                self._note_limit(choice.agent, failure, limits)
            elif failure.kind == "outage":
                if not outages:
                    unreachable_since = time.time()
                outages += 1
                self._wait_out_outage(call, choice.agent, failure, outages, unreachable_since)
            elif update_pauses and self._may_be_updating(choice.agent, failure):
                reason = f"{failure.cause} It may be in the middle of an update."
                self._wait(Waiting("outage", reason, time.time() + update_pauses.pop(0), task=call.task))
            else:
                raise RalphError(failure.cause, failure.cure)

    def spare_windows(self, agent: str, windows: Sequence[Window]) -> None:
        """Rest an agent until the reset, if a window of its subscription is at `max_window`, or spent and billed."""
        settings = self.config.budget
        if any(window.is_paid for window in windows):
            then = "" if settings.extra_usage else " Ralph waits for the reset; `--extra-usage` allows the spending."
            text = f"{agent} has spent its subscription's window, and further work is billed as extra usage.{then}"
            self._say_once(Notice(text, "warning"))
        window = budget.full_window(settings, windows, time.time())
        if window and window.resets_at:
            reason = f"{agent} has used {window.used:.0%} of its {window.name.replace('_', '-')} window"
            reason += f", and --max-window is {settings.max_window:g}." if settings.max_window else "."
            self._rest(agent, reason, window.resets_at + _AFTER_RESET_SECONDS)

    def _say_once(self, notice: Notice) -> None:
        if notice.text not in self._said:
            self._said.add(notice.text)
            self.emit(notice)

    def _fallback(self) -> list[Choice]:
        settings = self.config.agent
        return [Choice(agent=settings.fallback, model=settings.fallback_model)] if settings.fallback else []

    def _check_effort(self, choice: Choice) -> None:
        if choice.effort and not agents.takes_effort(choice, self.config):
            self._say_once(Notice(f"{choice.agent} has no option for effort, so it works at its own.", "warning"))

    def _introduce(self, choice: Choice) -> None:
        with self._lock:
            self._check_effort(choice)
            if choice.agent in self._known:
                return
            identity = agents.identify(choice.agent, self.config, choice.model, self.folder)
            self._known.add(choice.agent)
            self.emit(AgentChosen(choice.agent, identity.version, identity.billing, choice.model))
        if self.config.budget.max_cost and not identity.reports_cost:
            cure = f"Give its prices under [prices.{choice.agent}] in ralph.toml, or use --max-tokens."
            self.emit(Notice(f"{choice.agent} reports no cost, so the cost cap cannot hold. {cure}", "warning"))

    def _available(self, own: Choice, task: str) -> Choice:
        """Return the call's own choice or else the fallback, as soon as either is not resting."""
        while True:
            now = time.time()
            first = min([own, *self._fallback()], key=lambda choice: max(self._free_at(choice.agent), now))
            if self._free_at(first.agent) <= now:
                return first
            self._wait(replace(self._limits[first.agent], task=task))

    def _free_at(self, agent: str) -> float:
        return (self._limits[agent].until or 0) if agent in self._limits else 0

    def _note_reply(self, agent: str, reply: Reply) -> None:
        self.spare_windows(agent, reply.windows)
        if reply.failure or agent in self._answered:
            return
        self._answered.add(agent)
        if self.config.budget.max_window and not any(window.resets_at for window in reply.windows):
            text = f"{agent} has reported no window of a subscription, and --max-window holds only once it does."
            self.emit(Notice(text, "warning"))

    def _note_limit(self, agent: str, failure: Failure, count: int) -> None:
        if count > _LIMIT_PROBES:
            raise RalphError(f"The usage limit does not lift. {failure.cause}", "Check the account, and start again.")
        until = (failure.resets_at or 0) + _AFTER_RESET_SECONDS
        if not failure.resets_at or (until <= time.time() and count > 1):
            until = time.time() + _pause(count, *_LIMIT_PAUSES)
        self._rest(agent, f"{agent} has reached its usage limit.", until)

    def _rest(self, agent: str, reason: str, until: float) -> None:
        if until <= self._free_at(agent):
            return
        self._limits[agent] = Waiting("limit", reason, until)
        fallback = self.config.agent.fallback
        if fallback not in ("", agent) and self._free_at(fallback) <= time.time():
            self.emit(Notice(f"{reason.removesuffix('.')}, so {fallback} takes over."))

    def _wait_out_outage(self, call: RoleCall, agent: str, failure: Failure, count: int, since: float) -> None:
        now = time.time()
        left = since + self.config.agent.outage_timeout - now
        if left <= 0:
            raise RalphError(
                f"{agent} has not been reachable for {now - since:,.0f} s. {failure.cause}",
                "Check the network and the provider's status, and start again. The work is kept.",
            )
        asked = max(_pause(count, *_OUTAGE_PAUSES), (failure.resets_at or 0) - now)
        self._wait(Waiting("outage", failure.cause, now + min(asked, left), task=call.task))

    def _may_be_updating(self, agent: str, failure: Failure) -> bool:
        """The program was there when the run began. Now it is gone, or has worked and no longer starts."""
        if not failure.at_start:
            return False
        return agent in self._answered or agent not in agents.installed(self.config, self.folder)

    def _wait(self, waiting: Waiting) -> None:
        until = waiting.until or 0
        self.check_budget(until - time.time())
        self.emit(waiting)
        while (left := until - time.time()) > 0:
            self.steering.check()
            interrupt.sleep(min(left, 1))

    def _once(self, call: RoleCall, choice: Choice, max_cost: float | None) -> Reply:
        """Make a call once. An agent that has a shell gets the project's services to try."""
        name = "-".join(filter(None, [f"{next(self._numbers):04}", call.task and files.slug(call.task), call.role]))
        served = Config() if call.read_only else call.served or self.config
        with call.around(), hosting.started(served, call.folder, self.logs, call.env) as hosted:
            prompt = call.prompt() + (prompts.render(self.folder, "services", hosted=hosted) if hosted else "")
            files.write(self.logs / f"{name}.prompt.md", prompt.encode(errors="replace"))
            own = {"RALPH_ROLE": call.role, "RALPH_TASK_ID": call.task, "RALPH_ATTEMPT": str(call.attempt or 1)}
            request = Request(
                prompt=prompt,
                folder=call.folder,
                transcript=self.logs / f"{name}.jsonl",
                timeout=call.timeout or self.config.agent.timeout,
                idle_timeout=self.config.agent.idle_timeout,
                model=choice.model,
                read_only=call.read_only,
                env={**call.env, **own, **hosting.variables(hosted)},
                copy_of=self.folder if call.in_copy else None,
                effort=choice.effort,
                max_cost=max_cost,
                extra_usage=self.config.budget.extra_usage,
            )
            about: dict[str, Any] = {"task": call.task, "role": call.role, "attempt": call.attempt, **asdict(choice)}
            self.emit(CallStarted(transcript=str(request.transcript), **about))
            started = time.monotonic()
            reply = agents.call(
                choice.agent,
                self.config,
                request,
                lambda seen: self.emit(replace(seen, task=call.task, role=call.role)),
            )
            seconds, failure = time.monotonic() - started, reply.failure.kind if reply.failure else ""
            self.emit(CallEnded(seconds=seconds, usage=reply.usage, failure=failure, windows=reply.windows, **about))
        return reply


def _pause(count: int, first: int, longest: int) -> float:
    return min(first << (count - 1), longest)
