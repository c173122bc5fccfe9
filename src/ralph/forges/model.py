"""What Ralph needs from an issue tracker, a code host and a CI service."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Literal, Protocol

from msgspec import Struct


class Comment(Struct, frozen=True):
    id: str
    author: str
    body: str


class Issue(Struct, frozen=True):
    id: str
    title: str
    body: str
    url: str = ""  # empty for an objective that is not on the forge
    open: bool = True
    labels: tuple[str, ...] = ()

    def has_label(self, label: str) -> bool:
        return label.casefold() in (own.casefold() for own in self.labels)


class PullRequest(Struct, frozen=True):
    number: int
    url: str
    state: Literal["open", "merged", "closed"]
    branch: str
    base: str
    head: str
    body: str = ""
    conflicted: bool = False  # a hint: forges work it out some seconds after a push


class Thread(Struct, frozen=True):
    id: str
    comments: tuple[Comment, ...]
    path: str = ""  # empty for a remark on the whole pull request
    line: int | None = None


CheckState = Literal[
    "passed",
    "skipped",
    "failed",
    "broken",  # cancelled, or the infrastructure failed: it says nothing about the code
    "running",
    "approval",  # waits for a person
    "missing",  # required, and not reported yet
]


class Check(Struct, frozen=True):
    name: str
    state: CheckState
    id: str = ""  # of this execution: a rerun has another
    url: str = ""
    summary: str = ""
    details: str = ""  # the adapter's own handle for the log
    rerun: str = ""  # the adapter's own handle for a rerun; empty if the service offers none


class Failure(Struct, frozen=True):
    log: str = ""
    step: str = ""
    tests: tuple[str, ...] = ()  # one entry for each failing test or annotation
    withheld: str = ""  # why there is no log, where the user can do something about it


class Builds(Protocol):
    def verify(self) -> None:
        """Raise if the token or the project is wrong, where the forge's own answer does not show that."""
        return

    def checks(self, pull: PullRequest, commit: str) -> list[Check]:
        """Every check of that very commit, leaving out executions that a rerun has replaced."""

    def failure(self, check: Check) -> Failure: ...

    def rerun(self, handle: str) -> None:
        """Start again what `Check.rerun` names."""


class Forge(Protocol):
    def issue(self, issue: str) -> Issue: ...

    def me(self) -> str:
        """The account that the token belongs to."""

    def can_write(self, user: str) -> bool: ...

    def labelled(self, label: str) -> list[Issue]:
        """Open issues, oldest first."""

    def labeller(self, issue: str, label: str) -> str | None:
        """Who applied the label last."""

    def comments(self, issue: str) -> list[Comment]:
        """Everyone's, oldest first: pass them through `reviews.trusted` before acting on them."""

    def comment(self, issue: str, body: str) -> Comment: ...

    def edit_comment(self, issue: str, comment: str, body: str) -> None: ...

    def find_pull(self, branch: str, base: str) -> PullRequest | None:
        """The open pull request from the branch, or else its latest."""

    def pull(self, number: int) -> PullRequest: ...

    def open_pull(self, branch: str, base: str, title: str, body: str) -> PullRequest:
        """If the branch has an open one already, that one."""

    def describe_pull(self, number: int, body: str) -> None: ...

    def threads(self, number: int) -> list[Thread]:
        """The unresolved ones, by anyone: `reviews.unanswered` picks those to act on."""

    def reply(self, number: int, thread: Thread, body: str) -> None: ...


def expecting(checks: list[Check], required: Iterable[str]) -> list[Check]:
    """Adds a `missing` check for each required name or pattern that nothing has reported."""
    absent = (
        name
        for name in dict.fromkeys(required)
        if not any(check.name == name or fnmatchcase(check.name, name) for check in checks)
    )
    return [*checks, *(Check(name, "missing") for name in absent)]
