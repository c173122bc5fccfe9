"""Gitea and Forgejo. Their API looks like GitHub's, and differs where this module says so."""

from collections.abc import Callable
from functools import partial
from itertools import count, islice
from typing import ClassVar, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ralph.delivery.forges.http import Refused, segment, unless_refused
from ralph.delivery.forges.hub import Hub, HubReview, Label, Note, Pull, User
from ralph.delivery.forges.model import IssueAccess, Permission, PullRequest, Thread
from ralph.delivery.forges.reviews import PullReview, summary_threads

T = TypeVar("T")
_RECENT_PAGES = 4  # of closed pull requests


class _Object(Struct):
    sha: str


class _Ref(Struct):
    object: _Object


class _TimelineEvent(Struct):
    type: str
    body: str = ""  # of a label event: "1" if it was added
    user: User | None = None
    label: Label | None = None


class _LineComment(Note, kw_only=True):
    path: str
    pull_request_review_id: int
    position: int = 0
    original_position: int = 0
    resolver: User | None = None


class Gitea(Hub):
    PAGE: ClassVar[dict[str, str | int]] = {"limit": 50}

    def permissions(self, base: str, issues: IssueAccess) -> list[Permission]:
        create, path = self.client.try_creating, f"{self.repo}/issues"
        needs = [
            Permission("read its own account", "the scope `read:user`", self.me),
            Permission("open pull requests", "the scope `write:repository`", partial(create, f"{self.repo}/pulls")),
        ]
        if issues == "read":
            needs.append(Permission("read issues", "the scope `write:issue`", partial(self.client.get, path, object)))
        # A pull request's conversation counts as an issue's.
        loss = "" if issues == "write" else "Ralph cannot answer a review's summary"
        return [*needs, Permission("write comments", "the scope `write:issue`", self._try_commenting, loss)]

    def _try_commenting(self) -> None:
        with unless_refused(404):  # the repository has no issue tracker
            self.client.try_creating(f"{self.repo}/issues")

    def can_write(self, user: str) -> bool:
        with unless_refused(403):
            return self._has_write_role(user)
        # Only a repository's admins may ask about others. Its assignees are those with write access,
        # except in an organisation, where they include teams that merely read.
        assignees = self.client.get(f"{self.repo}/assignees", list[User])
        return User(user) in assignees and not self._belongs_to_organisation()

    def _labellings(self, issue: str) -> list[tuple[str, str | None]]:
        timeline = self.client.get(f"{self.repo}/issues/{segment(issue)}/timeline", object) or []  # null if empty
        added = (
            event for event in msgspec.convert(timeline, list[_TimelineEvent]) if event.type == "label" and event.body
        )
        return [(each.label.name, each.user.login if each.user else None) for each in added if each.label]

    def find_pull(self, branch: str, base: str) -> PullRequest | None:
        best = super().find_pull(branch, base)
        return self._as_it_ended(best) if best else None

    def _pulls(self, branch: str, base: str) -> list[PullRequest]:
        # `?head=` is ignored, and this gives the first pull request between the two branches, not the latest.
        first = self.client.optional(f"{self.repo}/pulls/{segment(base)}/{segment(self.head_label(branch))}", Pull)
        if first and first.state == "open":
            return [first.parsed()]
        path = f"{self.repo}/pulls"
        listed = self.client.every(path, list[Pull], state="open", **self.PAGE)
        if first:
            pages = self.client.pages(path, list[Pull], state="closed", sort="recentupdate", optional=False, limit=50)
            listed += [first, *(pull for page in islice(pages, _RECENT_PAGES) for pull in page)]
        return [pull.parsed() for pull in listed if pull is first or self._is_from(pull, branch)]

    def _is_from(self, pull: Pull, branch: str) -> bool:
        """Tell by the label, which unlike the ref still names a branch that was deleted."""
        source = (self.fork or f"{self.owner}/{self.name}").casefold()
        return pull.head.label == branch and bool(pull.head.repo and pull.head.repo.full_name.casefold() == source)

    def _as_it_ended(self, pull: PullRequest) -> PullRequest:
        """Give a finished pull request its own last commit. Gitea reports wherever its branch has gone since."""
        if pull.state == "open":
            return pull
        found = self.client.optional(f"{self.repo}/git/refs/pull/{pull.number}/head", object) or []
        refs = msgspec.convert(found if isinstance(found, list) else [found], list[_Ref])
        return replace(pull, head=refs[0].object.sha) if refs else pull

    def threads(self, number: int) -> list[Thread]:
        path = f"{self.repo}/pulls/{number}/reviews"
        listed = every_page(lambda page: self.client.get(path, list[HubReview], page=page, **self.PAGE))
        reviews = [review for review in listed if review.state not in ("PENDING", "REQUEST_REVIEW")]
        remarks = [
            remark
            for review in reviews
            if review.comments_count
            for remark in self.client.get(f"{path}/{review.id}/comments", list[_LineComment])
        ]
        # There are no threads, only comments on the same line. Lines of the old version count down from zero.
        lines: dict[tuple[str, int], list[_LineComment]] = {}
        for remark in sorted(remarks, key=lambda remark: remark.id):
            lines.setdefault((remark.path, remark.position or -remark.original_position), []).append(remark)
        inline = [
            Thread(f"{file}:{line}", tuple(remark.parsed() for remark in open_remarks), file, abs(line))
            for (file, line), on_line in lines.items()
            if (open_remarks := _unresolved(on_line))
        ]
        verdicts = [PullReview(r.parsed("review-"), r.state == "APPROVED") for r in reviews if not r.dismissed]
        return [*summary_threads(self, number, verdicts), *inline]

    def reply(self, number: int, thread: Thread, body: str) -> None:
        if not thread.path:
            self.comment(str(number), body)
            return
        line = int(thread.id.rpartition(":")[2])
        remark = {"path": thread.path, "body": body, "new_position" if line > 0 else "old_position": abs(line)}
        self.client.tell("POST", f"{self.repo}/pulls/{number}/reviews", event="COMMENT", comments=[remark])

    def _pull_fields(self, title: str, *, draft: bool) -> dict[str, object]:
        return {"title": f"WIP: {title}" if draft else title}

    def _belongs_to_organisation(self) -> bool:
        try:
            self.client.get(f"orgs/{segment(self.owner)}", dict)
        except Refused as refusal:
            return refusal.status != 404
        return True


def every_page(fetch: Callable[[int], list[T] | None]) -> list[T]:
    """Read all of a list whose pages carry no links, and whose page size the server may have lowered."""
    items: list[T] = []
    for page in count(1):
        found = fetch(page)
        if not found or found[0] in items:
            break
        items += found
    return items


def _unresolved(remarks: list[_LineComment]) -> list[_LineComment]:
    """Leave out resolved comments. Resolving marks one, and stands for the replies in the same review."""
    resolved = {remark.pull_request_review_id for remark in remarks if remark.resolver}
    return [remark for remark in remarks if remark.pull_request_review_id not in resolved]
