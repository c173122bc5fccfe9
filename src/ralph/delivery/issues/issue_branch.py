"""The branch of one issue."""

import shlex
from pathlib import Path

from ralph.config.delivery import FOLDER, IDENTIFIER
from ralph.delivery.forges.model import IssueAccess
from ralph.delivery.hosted_repo import HostedRepo
from ralph.delivery.issues import objective
from ralph.delivery.topic import Advice, Heading, TopicBranch
from ralph.delivery.worktree import TopicWorktree
from ralph.errors import RalphError
from ralph.report.markup import code
from ralph.system import files
from ralph.text import one_line


class IssueBranch(TopicBranch):
    """The branch for one issue.

    `name` is what the user typed: an issue's number, any other id, or the path of a Markdown file.
    """

    def __init__(self, repo: HostedRepo, name: str) -> None:
        self.name = name.strip()
        self.file = Path(self.name).expanduser() if self.name.lower().endswith((".md", ".markdown")) else None
        self.id = self.file.stem if self.file else self.name.removeprefix("#")
        if not self.id:
            raise RalphError("The issue's id is empty.", "Give its number, as in `ralph plan 42`.")
        self.slug = files.slug(self.id)
        self.plan_path = f"{FOLDER}/plans/plan_{self.slug}.md"
        super().__init__(
            repo,
            branch=repo.settings.repo.branch_name.replace(IDENTIFIER, self.slug),
            key=f"issue-{self.slug}",  # also the id of the task that implements it
            place=f"issues/{self.slug}",
            label=f"issue {one_line(self.id)}",
        )
        self.require_valid_name(f"Correct `repo.branch_name` in {FOLDER}/config.yaml.")

    def command(self, verb: str) -> str:
        return f"ralph {verb} {shlex.quote(self.name)}"

    @property
    def advice(self) -> Advice:
        return Advice(
            resume=self.command("execute"),
            green=f"review it; {self.command('feedback')} --from-pr takes your comments",
            red=f"{self.command('feedback')} with a hint",
            merged=self.command("remove"),
            closed=f"reopen it, or start anew after {self.command('remove')}",
        )

    @property
    def issue_access(self) -> IssueAccess:
        """What the token must be allowed to do with the forge's issues."""
        return "read" if objective.is_on_forge(self.repo, self.id, self.file) else "none"

    def fetch_objective(self) -> objective.Objective:
        return objective.fetch(self.repo, self.id, self.file)

    def heading(self) -> Heading:
        issue = self.fetch_objective().issue
        # The number of an objective from elsewhere would close some other issue.
        return Heading(issue.title, f"Fixes #{issue.id}" if issue.url else f"Implements {code(issue.id)}")

    def background(self) -> dict[str, str]:
        planned = self.git.resolve(f"{self.ref}:{self.plan_path}")
        work = self.landed(self.key)
        return {"plan": self.plan_path if planned else "", "work": work.id[:12] if work else ""}


IssueWorktree = TopicWorktree[IssueBranch]
