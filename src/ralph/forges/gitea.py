"""Gitea and Forgejo. Their API looks like GitHub's, and differs where this module says so."""

from collections.abc import Callable
from itertools import count
from typing import ClassVar, TypeVar

import msgspec
from msgspec import Struct

from ralph.forges.http import Refused, segment
from ralph.forges.hub import Hub, Label, Note, Permission, Pull, User
from ralph.forges.model import Builds, Check, CheckState, Failure, PullRequest, Thread, expecting
from ralph.forges.reviews import Review, summary_threads

T = TypeVar("T")

_STATES: dict[str, CheckState] = {
    "success": "passed",
    "warning": "skipped",
    "skipped": "skipped",
    "failure": "failed",
    "error": "broken",
}


class _Event(Struct):
    type: str
    body: str = ""  # of a label event: "1" if it was added
    user: User | None = None
    label: Label | None = None


class _Review(Note, kw_only=True):
    state: str
    dismissed: bool = False
    comments_count: int = 0


class _Remark(Note, kw_only=True):
    path: str
    pull_request_review_id: int
    position: int = 0
    original_position: int = 0
    resolver: User | None = None


class _Status(Struct):
    id: int
    context: str
    status: str
    description: str = ""
    target_url: str = ""


class _Statuses(Struct):
    statuses: list[_Status] | None = None


class _Branch(Struct):
    enable_status_check: bool = False
    status_check_contexts: list[str] | None = None


class _Step(Struct):
    name: str
    conclusion: str = ""


class _Job(Struct):
    id: int
    html_url: str = ""
    steps: list[_Step] | None = None


class _Listing(Struct):
    workflow_runs: list[_Job] | None = None
    jobs: list[_Job] | None = None


class Gitea(Hub, Builds):
    PAGE: ClassVar[dict[str, str | int]] = {"limit": 50}

    def can_write(self, user: str) -> bool:
        try:
            return self.client.get(f"{self.repo}/collaborators/{segment(user)}/permission", Permission).writes
        except Refused as refusal:
            if refusal.status not in (403, 404):
                raise
            # Only a repository's admins may ask about others. Its assignees are those with write access,
            # except in an organisation, where they include teams that merely read.
            return (
                refusal.status == 403
                and User(user) in self.client.get(f"{self.repo}/assignees", list[User])
                and not self._belongs_to_organisation()
            )

    def labeller(self, issue: str, label: str) -> str | None:
        events = self.client.get(f"{self.repo}/issues/{segment(issue)}/timeline", object)
        for event in reversed(msgspec.convert(events or [], list[_Event])):  # an empty timeline is null
            if event.type == "label" and event.body and event.label and event.label.name.casefold() == label.casefold():
                return event.user.login if event.user else None
        return None

    def find_pull(self, branch: str, base: str) -> PullRequest | None:
        # `?head=` is ignored, and this gives the first pull request between the two branches, not the latest.
        first = self.client.optional(f"{self.repo}/pulls/{segment(base)}/{segment(branch)}", Pull)
        if first and first.state == "open":
            return first.parsed()
        others = self.client.every(f"{self.repo}/pulls", list[Pull], state="open", **self.PAGE)
        found = next(
            (pull for pull in others if pull.head.ref == branch and pull.head.repo_id == pull.base.repo_id), first
        )
        return found.parsed() if found else None

    def threads(self, number: int) -> list[Thread]:
        path = f"{self.repo}/pulls/{number}/reviews"
        listed = _unlinked(lambda page: self.client.get(path, list[_Review], page=page, **self.PAGE))
        reviews = [review for review in listed if review.state not in ("PENDING", "REQUEST_REVIEW")]
        remarks = [
            remark
            for review in reviews
            if review.comments_count
            for remark in self.client.get(f"{path}/{review.id}/comments", list[_Remark])
        ]
        # There are no threads, only comments on the same line. Lines of the old version count down from zero.
        lines: dict[tuple[str, int], list[_Remark]] = {}
        for remark in sorted(remarks, key=lambda remark: remark.id):
            lines.setdefault((remark.path, remark.position or -remark.original_position), []).append(remark)
        inline = [
            Thread(f"{file}:{line}", tuple(remark.parsed() for remark in open_remarks), file, abs(line))
            for (file, line), on_line in lines.items()
            if (open_remarks := _unresolved(on_line))
        ]
        verdicts = [Review(r.parsed("review-"), r.state == "APPROVED") for r in reviews if not r.dismissed]
        return [*summary_threads(self, number, verdicts), *inline]

    def reply(self, number: int, thread: Thread, body: str) -> None:
        if not thread.path:
            self.comment(str(number), body)
            return
        line = int(thread.id.rpartition(":")[2])
        remark = {"path": thread.path, "body": body, "new_position" if line > 0 else "old_position": abs(line)}
        self.client.tell("POST", f"{self.repo}/pulls/{number}/reviews", event="COMMENT", comments=[remark])

    def checks(self, pull: PullRequest, commit: str) -> list[Check]:
        """Actions report as statuses too, so one source is enough."""
        path = f"{self.repo}/commits/{commit}/status"
        statuses = _unlinked(lambda page: self.client.get(path, _Statuses, page=page, **self.PAGE).statuses)
        branch = self.client.optional(f"{self.repo}/branches/{segment(pull.base)}", _Branch)
        required = branch.status_check_contexts if branch and branch.enable_status_check else None
        checks = [Check(s.context, _state(s), str(s.id), s.target_url, s.description, commit) for s in statuses]
        return expecting(checks, required or ())

    def failure(self, check: Check) -> Failure:
        """Only the forge's own Actions have a log to read. A status links to its run, and to the job by position."""
        run_page, _, position = check.url.rpartition("/jobs/")
        if "/actions/runs/" not in run_page or not position.isdecimal():
            return Failure()
        listing = self.client.optional(f"{self.repo}/actions/runs", _Listing, head_sha=check.details, **self.PAGE)
        if listing is None:
            return Failure(withheld="Gitea lists a commit's runs only for an owner's token.")
        for run in listing.workflow_runs or ():
            if run.html_url.endswith(run_page):
                listing = self.client.optional(f"{self.repo}/actions/runs/{run.id}/jobs", _Listing, **self.PAGE)
                for job in (listing and listing.jobs) or ():
                    if job.html_url.endswith(check.url):
                        log = self.client.download(f"{self.repo}/actions/jobs/{job.id}/logs")
                        step = next((step.name for step in job.steps or () if step.conclusion == "failure"), "")
                        return Failure(log.decode(errors="replace"), step)
        return Failure()

    def rerun(self, handle: str) -> None:
        raise Refused("Gitea's API cannot run a job again.")

    def _belongs_to_organisation(self) -> bool:
        try:
            self.client.get(f"orgs/{segment(self.owner)}", dict)
        except Refused as refusal:
            return refusal.status != 404
        return True


def _unlinked(fetch: Callable[[int], list[T] | None]) -> list[T]:
    """All of a list whose pages carry no links, and whose page size the server may have lowered."""
    items: list[T] = []
    for page in count(1):
        found = fetch(page)
        if not found or found[0] in items:
            break
        items += found
    return items


def _unresolved(remarks: list[_Remark]) -> list[_Remark]:
    """Resolving marks one comment, and stands for the replies that belong to the same review."""
    resolved = {remark.pull_request_review_id for remark in remarks if remark.resolver}
    return [remark for remark in remarks if remark.pull_request_review_id not in resolved]


def _state(status: _Status) -> CheckState:
    """Actions tell a cancelled job from a failed one only in words."""
    if status.description == "Has been cancelled":
        return "broken"
    return _STATES.get(status.status, "running")
