"""The tables of `ralph.toml`."""

from typing import Annotated

from msgspec import Meta

from ralph.config.agent import Agent, Choice, CustomAgent, Prices, Role, Rung, SandboxSettings
from ralph.config.loop import Budget, Loop, Notify, PlanSettings, Predictor, Review, Supervisor, Worktree
from ralph.config.quality import Judge, Quality
from ralph.config.queue import Fleet, Queue
from ralph.config.rules import Rules
from ralph.config.section import Section


class Config(Section):
    agent: Agent = Agent()
    roles: dict[Role, Choice] = {}
    ladder: Annotated[tuple[Rung, ...], Meta(min_length=1)] | None = None
    agents: dict[str, CustomAgent] = {}
    prices: dict[str, Prices] = {}
    sandbox: SandboxSettings = SandboxSettings()
    plan: PlanSettings = PlanSettings()
    loop: Loop = Loop()
    budget: Budget = Budget()
    quality: Quality = Quality()
    rules: Rules = Rules()
    judge: Judge = Judge()
    review: Review = Review()
    supervisor: Supervisor = Supervisor()
    predictor: Predictor = Predictor()
    worktree: Worktree = Worktree()
    notify: Notify = Notify()
    queue: Queue = Queue()
    fleet: Fleet = Fleet()

    def choice(self, role: Role) -> Choice:
        """Give a role's agent, model and effort."""
        own = self.roles.get(role, Choice())
        if role == "judge":
            own = Choice(agent=self.judge.agent or own.agent, model=self.judge.model or own.model, effort=own.effort)
        return own.over(Choice(agent=self.agent.name, model=self.agent.model, effort=self.agent.effort))
