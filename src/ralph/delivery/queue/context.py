"""What the issues of one process share, and how a turn's outcome becomes known."""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Protocol

from msgspec.structs import replace

from ralph import agents, config
from ralph.config import Role
from ralph.delivery.hosted_repo import HostedRepo
from ralph.delivery.issues.issue_branch import IssueBranch
from ralph.delivery.queue import comments
from ralph.delivery.queue.issue_state import IssueState
from ralph.delivery.queue.ledger import Ledger
from ralph.errors import RalphError
from ralph.journal.events import Emit, Notice
from ralph.system.sandbox import Sandbox
from ralph.system.state import project_folder

MOST_SETBACKS = 3


class QueueView(Protocol):
    def listener(self, issue: str) -> Emit:
        """Make a listener for the events of one run on an issue."""

    def changed(self, state: IssueState, why: str) -> None: ...


class QueueContext:
    """The settings, ledger and view of one queue or worker. With `shared`, other machines work on the same issues."""

    def __init__(self, repo: HostedRepo, flags: Mapping[str, object], view: QueueView, *, shared: bool = False) -> None:
        self.repo = repo
        self.flags = flags
        self.view = view
        self.shared = shared
        self.config = config.load(repo.root, flags, repo.defaults)
        self.settings = self.config.queue
        self.folder = project_folder(repo.root, repo.git) / "queue"
        self.ledger = Ledger(self.folder, self.settings)
        self._reasons: dict[str, str] = {}  # by issue. They may quote a log, so no state holds them.
        self._announced: dict[str, str] = {}

    def check(self) -> None:
        """Find out now what would make every issue fail."""
        for warning in self.repo.probe("write"):
            self.warn("", warning)
        Sandbox(self.config.sandbox, self.repo.root).check()
        roles: list[Role] = ["plan", "work"]
        if self.config.judge.when != "never":
            roles.append("judge")
        for choice in dict.fromkeys(map(self.config.choice, roles)):
            identity = agents.identify(choice.agent, self.config, choice.model, self.repo.root)
            if (self.settings.max_issue_cost or self.settings.max_daily_cost) and not identity.reports_cost:
                raise RalphError(
                    f"{choice.agent} reports no cost, so a budget in dollars cannot hold.",
                    f"Give its prices under [prices.{choice.agent}] in ralph.toml, or set the budget in tokens.",
                )

    def topic(self, state: IssueState) -> IssueBranch:
        return IssueBranch(self.repo, state.issue)

    def warn(self, issue: str, text: str) -> None:
        self.view.listener(issue)(Notice(text, "warning"))

    def fail(self, state: IssueState, kind: str, why: str) -> IssueState:
        self._reasons[state.issue] = why
        return self.caught_up(state).to("failed", kind)

    def caught_up(self, state: IssueState) -> IssueState:
        """Count all comments so far as heard: an order from before an end is no answer to it."""
        with contextlib.suppress(RalphError):
            return replace(state, heard=comments.IssueComments(self.repo.forge, state.issue).latest)
        return state

    def hold(self, state: IssueState, error: RalphError, *, counts: bool) -> IssueState:
        """Try the same again later. If it `counts`, only so often."""
        if counts and state.setbacks + 1 >= MOST_SETBACKS and state.stage not in ("new", "failed"):
            return self.fail(state, "error", error.cause)
        if not state.held:
            self.warn(state.issue, f"{error.cause} Ralph will try again.")
        return replace(state, held=True, setbacks=state.setbacks + counts)

    def tell(self, state: IssueState) -> IssueState:
        """Bring the status comment up to date, and set the time of the next turn."""
        why = self._reasons.get(state.issue, "") if state.stage == "failed" else ""
        outline = comments.outline(state)
        if state.stage != "new" and self._announced.get(state.issue) != outline:
            self._announced[state.issue] = outline
            self.view.changed(state, why)
        if state.stage not in ("new", "ignored") and outline != state.shown:
            with self.tolerating(state.issue):
                shown = replace(state, shown=outline)
                comments.post_status(self.repo.forge, shown, self._public(why))
                state = shown
        if state.held or state.needs_person:
            return replace(state, pause=self.settings.poll_interval)
        return replace(state, pause=self.repo.settings.ci.poll_interval if state.stage == "ci" else 0)

    @contextlib.contextmanager
    def tolerating(self, issue: str) -> Iterator[None]:
        """Only warn of a failure in the block, which a later turn can make up for."""
        try:
            yield
        except RalphError as error:
            self.warn(issue, error.cause)

    def _public(self, why: str) -> str:
        """Cut a reason down for a comment: without a program's output, and without this machine's paths."""
        first, _, rest = why.partition("\n")
        said = f"{first} … The log of Ralph's machine has the rest." if rest.strip() else first
        return said.replace(f"{self.repo.root}/", "").replace(f"{Path.home()}/", "~/")
