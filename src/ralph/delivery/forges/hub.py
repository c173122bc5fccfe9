"""The part of GitHub's REST API that Gitea and Forgejo share."""

from abc import abstractmethod
from collections.abc import Iterable
from functools import cached_property
from posixpath import basename

from msgspec import Struct
from msgspec.structs import replace

from ralph.delivery.forges import reviews, workflows
from ralph.delivery.forges.adapters import Builds, Forge
from ralph.delivery.forges.http import segment
from ralph.delivery.forges.model import CiCheck, ForgeComment, PullRequest, Pushed, Thread


class HubRepository(Struct):
    full_name: str = ""
    fork: bool = False
    has_actions: bool = False  # only Gitea tells


class HubReview(ForgeComment, frozen=True):
    state: str = ""
    dismissed: bool = False  # on GitHub that is a state
    comments_count: int = 0  # only Gitea tells


class _KnownWorkflow(Struct):
    state: str
    file: str


class Hub(Forge):
    @cached_property
    def fork(self) -> str:
        """The fork that holds the branches, as `owner/name`. It is empty if they are in the repository itself."""
        found = self.client.optional(f"/repos/{self._pushed_to}", HubRepository) if self._pushed_to else None
        return found.full_name if found and found.fork else ""

    def head_label(self, branch: str) -> str:
        return f"{self.fork.partition('/')[0]}:{branch}" if self.fork else branch

    def _create_pull(self, branch: str, base: str, title: str, body: str, draft: bool) -> PullRequest:
        """Post a pull request. Gitea passes over `draft` and `head_repo`."""
        head = {"head": self.head_label(branch)}
        if self.fork:  # it tells a fork from the repository where one organisation owns both
            head["head_repo"] = self.fork
        return self.client.post("pulls", PullRequest, **head, base=base, title=title, body=body, draft=draft)

    def _has_write_role(self, user: str) -> bool:
        """Ask for a user's role. Raises `Refused` with 403 if the token's account may not ask."""
        role = self.client.optional(f"collaborators/{segment(user)}/permission", str, "permission")
        return role in ("owner", "admin", "write")

    def _summaries(self, number: int, listed: Iterable[HubReview]) -> list[Thread]:
        """Make a thread of what a reviewer wrote about the whole change, unless they approved it later."""
        standing: list[HubReview] = []
        for review in listed:
            if review.dismissed or review.state in ("PENDING", "DISMISSED", "REQUEST_REVIEW"):
                continue
            if review.state == "APPROVED":
                standing = [each for each in standing if each.author != review.author]
            elif review.body.strip():
                standing.append(replace(review, id=f"review-{review.id}"))
        conversation = self.comments(str(number)) if standing else []
        return [
            Thread(each.id, (each, *(comment for comment in conversation if each.id in reviews.answered_by(comment))))
            for each in standing
        ]


class HubChecks(Builds):
    """The part of reading builds that GitHub and Gitea share: which checks to expect."""

    def __init__(self, forge: Hub) -> None:
        self.forge = forge
        self.client = forge.client

    def unreported(self, pull: PullRequest, pushed: Pushed, checks: list[CiCheck]) -> list[CiCheck]:
        """Expect the enabled workflows that have not started, and other services' checks that report on the base."""
        due = workflows.started(self._workflow_folders(pushed), pull, pushed, from_fork=bool(self.forge.fork))
        if absent := self._not_started(due, checks):
            known = self.client.each("actions/workflows", _KnownWorkflow, "workflows", absent=(403, 404))
            disabled = {basename(each.file) for each in known if each.state != "active"}
            absent = [each for each in absent if basename(each.workflow) not in disabled]
        if absent and self.forge.me == "github-actions[bot]":
            why = "what a workflow's own GITHUB_TOKEN pushes starts no workflow"
            absent = [replace(each, summary=why) for each in absent]
        usual = self._of_other_services(pushed.base_commit)
        if merged := usual and self._last_merged(pushed.base_commit):  # a deployment reports on the base alone
            usual &= self._of_other_services(merged.head)
        silent = sorted(usual - {check.name for check in checks})
        return absent + [CiCheck(name, "expected", summary=f"it reports on {pull.base}") for name in silent]

    def _workflow_folders(self, pushed: Pushed) -> list[str]:
        return [".github/workflows"]

    @abstractmethod
    def _not_started(self, due: Iterable[CiCheck], checks: list[CiCheck]) -> list[CiCheck]: ...

    @abstractmethod
    def _of_other_services(self, commit: str) -> set[str]:
        """Name a commit's checks that are not the forge's own Actions."""

    @abstractmethod
    def _last_merged(self, base_commit: str) -> PullRequest | None: ...
