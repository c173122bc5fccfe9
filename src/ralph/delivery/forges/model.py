"""What Ralph needs from an issue tracker, a code host and a CI service."""

import re
from collections.abc import Callable, Iterable, Mapping
from fnmatch import fnmatchcase
from typing import Literal, Protocol

from msgspec import Struct

from ralph.delivery.forges.http import Refused


class ForgeComment(Struct, frozen=True):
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
    comments: tuple[ForgeComment, ...]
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
    "expected",  # not required, but a workflow or the base branch says that it should have reported
    "blocked",  # the service will not run it, or will not show it to this token: `summary` says why
]


class CiCheck(Struct, frozen=True):
    name: str
    state: CheckState
    id: str = ""  # of this execution: a rerun has another
    url: str = ""
    summary: str = ""
    details: str = ""  # the adapter's own handle for the log
    rerun: str = ""  # the adapter's own handle for a rerun; empty if the service offers none
    workflow: str = ""  # what it ran in: a workflow's file, or the source of a pipeline


class CheckFailure(Struct, frozen=True):
    log: str = ""
    step: str = ""
    tests: tuple[str, ...] = ()  # one entry for each failing test or annotation
    withheld: str = ""  # why there is no log, where the user can do something about it


class Pushed(Struct, frozen=True):
    """What git knows of a pushed commit, and CI decides by."""

    base_commit: str  # the tip of the base branch
    ci_files: Mapping[str, bytes]  # by path; without those that the base has changed since the branch left it
    changed: tuple[str, ...]  # the paths of the whole pull request
    last_changed: tuple[str, ...]  # those of its last commit


class Permission(Struct, frozen=True):
    """Something that the token must be allowed, and a request that tries it without changing anything."""

    purpose: str  # completes "The token may not …"
    grant: str  # what the service calls it
    attempt: Callable[[], object]
    loss: str = ""  # if Ralph can work without it: what is then lost


IssueAccess = Literal["none", "read", "write"]


class Builds(Protocol):
    def permissions(self, base: str) -> list[Permission]:
        """List what reading builds needs."""
        return []

    def checks(self, pull: PullRequest, commit: str) -> list[CiCheck]:
        """List every check of that very commit, leaving out executions that a rerun has replaced."""

    def unreported(self, pull: PullRequest, pushed: Pushed, checks: list[CiCheck]) -> list[CiCheck]:
        """List what the CI files and the base branch lead one to expect, and `checks` lacks."""
        return []

    def failure(self, check: CiCheck) -> CheckFailure: ...

    def rerun(self, handle: str) -> None:
        """Start again what `CiCheck.rerun` names."""


class Forge(Protocol):
    """Issues, pull requests and reviews. The methods with a body are the same on every forge."""

    def permissions(self, base: str, issues: IssueAccess) -> list[Permission]:
        """List what issues, pull requests and reviews need."""

    def issue(self, issue: str) -> Issue: ...

    def me(self) -> str:
        """Name the account that the token belongs to."""

    def can_write(self, user: str) -> bool: ...

    def labelled(self, label: str) -> list[Issue]:
        """List the open issues, oldest first. A forge may answer a label that it does not know with every issue."""
        listed = sorted(self._open_issues(label), key=lambda issue: int(issue.id))
        return [issue for issue in listed if issue.has_label(label)]

    def labeller(self, issue: str, label: str) -> str | None:
        """Name the user who applied the label last."""
        return {name.casefold(): user for name, user in self._labellings(issue)}.get(label.casefold())

    def comments(self, issue: str) -> list[ForgeComment]:
        """List everyone's comments, oldest first. Pass them through `reviews.trusted` before acting on them."""

    def comment(self, issue: str, body: str) -> ForgeComment: ...

    def edit_comment(self, issue: str, comment: str, body: str) -> None: ...

    def find_pull(self, branch: str, base: str) -> PullRequest | None:
        """Find the open pull request from the branch, or else its latest."""
        return max(self._pulls(branch, base), key=lambda pull: (pull.state == "open", pull.number), default=None)

    def pull(self, number: int) -> PullRequest: ...

    def open_pull(self, branch: str, base: str, title: str, body: str, *, draft: bool = False) -> PullRequest:
        """Open a pull request, or return the open one that the branch has already."""
        try:
            return self._create_pull(branch, base, title, body, draft)
        except Refused as refusal:
            twin = self.find_pull(branch, base) if refusal.status in (409, 422) else None
            if twin and twin.state == "open":
                return twin
            raise

    def describe_pull(self, number: int, body: str) -> None: ...

    def threads(self, number: int) -> list[Thread]:
        """List the unresolved review threads, by anyone. `reviews.unanswered` picks those to act on."""

    def reply(self, number: int, thread: Thread, body: str) -> None: ...

    def _open_issues(self, label: str) -> list[Issue]: ...

    def _labellings(self, issue: str) -> list[tuple[str, str | None]]:
        """List each label that was added to an issue, with the user who added it, oldest first."""

    def _pulls(self, branch: str, base: str) -> list[PullRequest]: ...

    def _create_pull(self, branch: str, base: str, title: str, body: str, draft: bool) -> PullRequest: ...


def expecting(checks: list[CiCheck], required: Iterable[str]) -> list[CiCheck]:
    """Add a `missing` check for each required name or pattern that nothing has reported."""
    absent = [name for name in dict.fromkeys(required) if not any(matches(check.name, name) for check in checks)]
    return [*checks, *(CiCheck(name, "missing") for name in absent)]


def matches(name: str, pattern: str) -> bool:
    """Tell whether a check's name is the pattern, or fits it as a glob, in which `{a,b}` is a choice."""
    return name == pattern or any(fnmatchcase(name, each) for each in _without_braces(pattern))


def _without_braces(pattern: str) -> list[str]:
    innermost = re.search(r"\{([^{}]*)\}", pattern)
    if not innermost:
        return [pattern]
    before, after = pattern[: innermost.start()], pattern[innermost.end() :]
    return [each for choice in innermost[1].split(",") for each in _without_braces(before + choice + after)]
