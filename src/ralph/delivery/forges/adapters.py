"""What Ralph needs from a forge and from a CI service, and all that is the same on every one."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import cached_property

from msgspec import Struct

from ralph.delivery.forges.http import ApiClient, Refused, segment, unless_refused
from ralph.delivery.forges.model import (
    CheckFailure,
    CiCheck,
    ForgeComment,
    Issue,
    PullRequest,
    Pushed,
    Thread,
    oldest_first,
)
from ralph.delivery.forges.services import Permission
from ralph.errors import RalphError

_ADDED = ("labeled", "add", "1")  # a label, in the words of GitHub, GitLab and Gitea


class Account(Struct):
    login: str
    access_level: int = 0  # of a member on GitLab


class _LabelEvent(Struct):
    label_name: str = ""
    author: str = ""
    event: str = ""


class ServiceAdapter(ABC):
    client: ApiClient

    def attempt(self, permission: Permission, base: str) -> None:
        """Raise `Refused` if the token lacks a permission."""
        path = permission.path.format(adapter=self, base=segment(base))
        with unless_refused(*permission.harmless):
            if permission.creates:
                self.client.send("POST", path)
            else:
                self.client.get(path, object)


class Builds(ServiceAdapter):
    @abstractmethod
    def checks(self, pull: PullRequest, commit: str) -> list[CiCheck]:
        """List every check of that very commit, leaving out executions that a rerun has replaced."""

    def unreported(self, pull: PullRequest, pushed: Pushed, checks: list[CiCheck]) -> list[CiCheck]:
        """List what the CI files and the base branch lead one to expect, and `checks` lacks."""
        return []

    @abstractmethod
    def failure(self, check: CiCheck) -> CheckFailure: ...

    def rerun(self, handle: str) -> None:
        """Start again what `CiCheck.rerun` names: by default, a path to post to."""
        self.client.send("POST", handle)


class Forge(ServiceAdapter):
    """Issues, pull requests and reviews, in GitHub's words where forges differ.

    `pushed_to` names the repository with the branches, if that is another.
    """

    PULLS, COMMENTS, EVENTS, OPEN = "pulls", "comments", "events", "open"
    DRAFT = ""  # before a title, where that is what makes a pull request a draft

    def __init__(self, client: ApiClient, repository: str, pushed_to: str) -> None:
        self.client = client
        self.repository = repository
        self.owner, _, self.name = repository.partition("/")
        self._pushed_to = pushed_to

    @cached_property
    def me(self) -> str:
        """The account that the token belongs to."""
        return self.client.get("/user", str, "login")

    @abstractmethod
    def can_write(self, user: str) -> bool: ...

    def trusts(self, user: str) -> bool:
        """Tell whether a user's word counts: that of people with write access does, and that of Ralph's account."""
        return user == self.me or self.can_write(user)

    def issue(self, issue: str) -> Issue:
        found = self.client.get(f"issues/{segment(issue)}", Issue)
        if found.pull_request is not None:
            raise RalphError(f"#{issue} is a pull request, not an issue.", "Give the number of the issue.")
        return found

    def labelled(self, label: str) -> list[Issue]:
        """List the open issues, oldest first. A forge may answer a label that it does not know with every issue."""
        listed = self.client.each("issues", Issue, labels=label, state=self.OPEN)
        return oldest_first(issue for issue in listed if issue.pull_request is None and issue.has_label(label))

    def labeller(self, issue: str, label: str) -> str | None:
        """Name the user who applied the label last."""
        events = self.client.each(f"issues/{issue}/{self.EVENTS}", _LabelEvent)
        authors = {each.label_name.casefold(): each.author for each in events if each.event in _ADDED}
        return authors.get(label.casefold())

    def comments(self, issue: str) -> list[ForgeComment]:
        """List everyone's comments, oldest first. Pass them through `reviews.trusted` before acting on them."""
        listed = self.client.each(f"issues/{issue}/{self.COMMENTS}", ForgeComment)
        return oldest_first(each for each in listed if not each.system)

    def comment(self, issue: str, body: str) -> None:
        self.client.send("POST", f"issues/{issue}/{self.COMMENTS}", body=body)

    def edit_comment(self, issue: str, comment: str, body: str) -> None:
        self.client.send("PATCH", f"issues/comments/{comment}", body=body)

    def pull(self, number: int) -> PullRequest:
        return self.client.get(f"{self.PULLS}/{number}", PullRequest)

    def find_pull(self, branch: str, base: str) -> PullRequest | None:
        """Find the open pull request from the branch, or else its latest."""
        return max(self._pulls(branch, base), key=lambda pull: (pull.state == "open", pull.number), default=None)

    def open_pull(self, branch: str, base: str, title: str, body: str, *, draft: bool = False) -> PullRequest:
        """Open a pull request, or return the open one that the branch has already."""
        try:
            return self._create_pull(branch, base, self.DRAFT + title if draft else title, body, draft)
        except Refused as refusal:
            if refusal.status in (409, 422) and (twin := self.find_pull(branch, base)) and twin.state == "open":
                return twin
            raise

    def describe_pull(self, number: int, body: str) -> None:
        self.client.send("PATCH", f"pulls/{number}", body=body)

    @abstractmethod
    def threads(self, number: int) -> list[Thread]:
        """List the unresolved review threads, by anyone. `reviews.unanswered` picks those to act on."""

    @abstractmethod
    def reply(self, number: int, thread: Thread, body: str) -> None: ...

    @abstractmethod
    def _pulls(self, branch: str, base: str) -> Iterable[PullRequest]: ...

    @abstractmethod
    def _create_pull(self, branch: str, base: str, title: str, body: str, draft: bool) -> PullRequest: ...
