"""What the cases of one process share, and how a turn's outcome becomes known."""

import contextlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Protocol

from msgspec.structs import replace

from ralph import agents, config
from ralph.config import Role
from ralph.delivery.queue import comments
from ralph.delivery.queue.issue_state import IssueState
from ralph.delivery.queue.ledger import Ledger
from ralph.delivery.site import Site
from ralph.delivery.ticket import Ticket
from ralph.errors import RalphError
from ralph.journal.events import Emit, Notice
from ralph.system import state
from ralph.system.sandbox import Sandbox

MOST_SETBACKS = 3


class View(Protocol):
    def listener(self, issue: str) -> Emit:
        """For the events of one run on an issue."""

    def changed(self, case: IssueState, why: str) -> None: ...


class QueueContext:
    """With `shared`, other machines work on the same issues."""

    def __init__(self, site: Site, flags: Mapping[str, object], view: View, *, shared: bool = False) -> None:
        self.site = site
        self.flags = flags
        self.view = view
        self.shared = shared
        self.config = config.load(site.root, flags, site.defaults)
        self.settings = self.config.queue
        self.folder = state.project_folder(site.root, site.git) / "queue"
        self.ledger = Ledger(self.folder, self.settings)
        self._reasons: dict[str, str] = {}  # by issue. They may quote a log, so no case holds them.
        self._announced: dict[str, str] = {}

    def check(self) -> None:
        """Find out now what would make every issue fail."""
        self.site.check()
        Sandbox(self.config.sandbox, self.site.root).check()
        roles: tuple[Role, ...] = ("plan", "work", *(("judge",) if self.config.judge.when != "never" else ()))
        for choice in dict.fromkeys(map(self.config.choice, roles)):
            identity = agents.identify(choice.agent, self.config, choice.model)
            if (self.settings.max_issue_cost or self.settings.max_daily_cost) and not identity.reports_cost:
                raise RalphError(
                    f"{choice.agent} reports no cost, so a budget in dollars cannot hold.",
                    f"Give its prices under [prices.{choice.agent}] in ralph.toml, or set the budget in tokens.",
                )

    def ticket(self, case: IssueState) -> Ticket:
        return Ticket(self.site, case.issue)

    def warn(self, issue: str, text: str) -> None:
        self.view.listener(issue)(Notice(text, "warning"))

    def fail(self, case: IssueState, kind: str, why: str) -> IssueState:
        self._reasons[case.issue] = why
        return self.caught_up(case).to("failed", kind)

    def caught_up(self, case: IssueState) -> IssueState:
        """An order from before an end is no answer to it."""
        with contextlib.suppress(RalphError):
            return replace(case, heard=comments.IssueComments(self.site.forge, case.issue).latest)
        return case

    def hold(self, case: IssueState, error: RalphError, *, counts: bool) -> IssueState:
        """Try the same again later. If it `counts`, only so often."""
        if counts and case.setbacks + 1 >= MOST_SETBACKS and case.stage not in ("new", "failed"):
            return self.fail(case, "error", error.cause)
        if not case.held:
            self.warn(case.issue, f"{error.cause} Ralph will try again.")
        return replace(case, held=True, setbacks=case.setbacks + counts)

    def tell(self, case: IssueState) -> IssueState:
        """Bring the status comment up to date, and set the time of the next turn."""
        why = self._reasons.get(case.issue, "") if case.stage == "failed" else ""
        outline = comments.outline(case)
        if case.stage != "new" and self._announced.get(case.issue) != outline:
            self._announced[case.issue] = outline
            self.view.changed(case, why)
        if case.stage not in ("new", "ignored") and outline != case.shown:
            shown = replace(case, shown=outline)
            if self.tolerate(case.issue, lambda: comments.post_status(self.site.forge, shown, self._public(why))):
                case = shown
        if case.held or case.needs_person:
            return replace(case, pause=self.settings.poll_interval)
        return replace(case, pause=self.site.settings.ci.poll_interval if case.stage == "ci" else 0)

    def tolerate(self, issue: str, act: Callable[[], object]) -> bool:
        """For what a later turn makes up for. Tells whether it worked."""
        try:
            act()
        except RalphError as error:
            self.warn(issue, error.cause)
            return False
        return True

    def _public(self, why: str) -> str:
        """Further lines are a program's output, and this machine's layout is nobody else's business."""
        first, _, rest = why.partition("\n")
        said = f"{first} … The log of Ralph's machine has the rest." if rest.strip() else first
        return said.replace(f"{self.site.root}/", "").replace(f"{Path.home()}/", "~/")
