"""Issues, pull requests and checks. The first two are read straight from a forge's answers."""

import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from typing import TypeVar

from msgspec import Struct, field
from msgspec.structs import replace

from ralph.delivery.forges.services import FACTS, CheckState

BAD = {"failed", "broken", "blocked"}


class ForgeComment(Struct, frozen=True):
    id: str
    author: str = ""
    body: str = ""
    system: bool = False  # GitLab lists its own notes among the comments


class Named(Struct, frozen=True):
    name: str


class Issue(Struct, frozen=True):
    id: str = field(name="number")
    title: str = ""
    body: str = ""
    url: str = ""  # empty for an objective that is not on the forge
    state: str = "open"
    labels: tuple[Named | str, ...] = ()
    pull_request: object = None  # GitHub and Gitea list pull requests among the issues

    def has_label(self, label: str) -> bool:
        names = (own.name if isinstance(own, Named) else own for own in self.labels)
        return label.casefold() in map(str.casefold, names)


class PullRequest(Struct):
    number: int
    url: str
    state: str  # open, merged or closed
    branch: str
    base: str
    head: str = ""
    body: str = ""
    merged_at: str = ""
    mergeable: bool = True
    has_conflicts: bool = False  # GitLab has these two in place of `mergeable`
    detailed_merge_status: str = ""

    def __post_init__(self) -> None:
        if self.merged_at:
            self.state = "merged"
        elif self.state not in ("merged", "closed"):  # GitLab's "locked" is the moment of merging, which can fail
            self.state = "open"

    @property
    def conflicted(self) -> bool:
        """A hint: forges work it out some seconds after a push."""
        if self.detailed_merge_status in ("checking", "unchecked", "preparing"):
            return False
        return self.has_conflicts or not self.mergeable or self.detailed_merge_status == "conflict"


class Thread(Struct, frozen=True):
    id: str
    comments: tuple[ForgeComment, ...]
    path: str = ""  # empty for a remark on the whole pull request
    line: int | None = None


class CiCheck(Struct, frozen=True):
    name: str
    state: CheckState
    id: str = ""  # of this execution: a rerun has another
    url: str = ""
    summary: str = ""
    details: str = ""  # the adapter's own handle for the log
    rerun: str = ""  # the adapter's own handle for a rerun; empty if the service offers none
    workflow: str = ""  # what it ran in: a workflow's file, or the source of a pipeline
    step: str = ""  # that failed, if the list of checks tells


class Execution(Struct, kw_only=True):
    """What every service says of a workflow, a job, a step or a commit status."""

    id: str = ""
    name: str = ""
    status: str = ""
    conclusion: str = ""  # on GitHub and Gitea, once the status is "completed"
    url: str = ""
    summary: str = ""
    steps: "list[Execution] | None" = None

    @property
    def state(self) -> CheckState:
        return FACTS.states.get(self.conclusion if self.status == "completed" else self.status, "running")

    def as_check(self, **more: object) -> CiCheck:
        """Make a check of this execution, with `more` of its fields given or changed."""
        return replace(CiCheck(self.name, self.state, self.id, self.url, self.summary), **more)

    def with_jobs(self, jobs: list[CiCheck], **more: object) -> list[CiCheck]:
        """List the checks of a run's jobs, and one of the run itself unless they explain its state.

        Only the run tells of jobs that are yet to start, a workflow that cannot start, and a wait for approval.
        """
        run = self.as_check(summary=f"Its status is {self.conclusion or self.status}.", **more)
        if any(job.state == run.state or {job.state, run.state} <= BAD for job in jobs):
            return jobs
        return [*jobs, run]

    @property
    def failed_step(self) -> str:
        return next((step.name for step in self.steps or () if step.state in BAD), "")


class ReportedTest(Struct):
    name: str
    status: str
    classname: str = ""
    message: object = None  # text, or the attributes of an element such as `<skipped message=…/>`


def failed_tests(tests: Iterable[ReportedTest]) -> tuple[str, ...]:
    failed = (test for test in tests if test.status in ("failed", "failure", "error"))
    return tuple(f"{test.classname} {test.name}: {test.message or test.status}".strip() for test in failed)


class CheckFailure(Struct, frozen=True):
    log: str = ""
    step: str = ""
    tests: tuple[str, ...] = ()  # one entry for each failing test or annotation
    withheld: str = ""  # why there is no log, where the user can do something about it


class Pushed(Struct, frozen=True):
    """What git knows of a pushed commit, and CI decides by."""

    base_commit: str  # the tip of the base branch
    ci_files: Mapping[str, bytes]  # by path; without those that the base has changed since the branch left it
    changed: list[str]  # the paths of the whole pull request
    last_changed: list[str]  # those of its last commit


Numbered = TypeVar("Numbered", bound=Issue | ForgeComment | Execution)


def oldest_first(listed: Iterable[Numbered]) -> list[Numbered]:
    return sorted(listed, key=lambda each: int(each.id))


def expecting(checks: list[CiCheck], required: Iterable[str]) -> list[CiCheck]:
    """Add a `missing` check for each required name or pattern that nothing has reported."""
    absent = [name for name in dict.fromkeys(required) if not any(matches(check.name, name) for check in checks)]
    return [*checks, *(CiCheck(name, "missing") for name in absent)]


def matches(name: str, pattern: str) -> bool:
    """Tell whether a check's name is the pattern, or fits it as a glob, in which `{a,b}` is a choice."""
    if name != pattern and (braces := re.search(r"\{([^{}]*)\}", pattern)):
        return any(matches(name, pattern.replace(braces[0], choice, 1)) for choice in braces[1].split(","))
    return name == pattern or fnmatchcase(name, pattern)
