"""Gitea and Forgejo. Their API looks like GitHub's, and differs where this module says so."""

from collections.abc import Iterable
from itertools import count, islice
from typing import TypeVar

from msgspec import Struct

from ralph.delivery.forges.adapters import Account
from ralph.delivery.forges.http import ApiClient, segment, unless_refused
from ralph.delivery.forges.hub import Hub, HubReview
from ralph.delivery.forges.model import ForgeComment, PullRequest, Thread, oldest_first

T = TypeVar("T")
_RECENT_PULLS = 200  # of the closed ones


class _Ref(Struct):
    object_sha: str


class _GiteaPull(PullRequest):
    head_label: str = ""  # unlike the ref, it still names a branch that was deleted
    head_repo_full_name: str = ""


class _LineComment(ForgeComment, frozen=True, kw_only=True):
    path: str
    pull_request_review_id: int
    position: int = 0
    original_position: int = 0
    resolver: object = None


class Gitea(Hub):
    EVENTS = "timeline"
    DRAFT = "WIP: "

    def can_write(self, user: str) -> bool:
        with unless_refused(403):
            return self._has_write_role(user)
        # Only a repository's admins may ask about others. Its assignees are those with write access,
        # except in an organisation, where they include teams that merely read.
        if Account(user) in self.client.get("assignees", list[Account]):
            with unless_refused(403):
                return self.client.optional(f"/orgs/{self.owner}", object) is None
        return False

    def find_pull(self, branch: str, base: str) -> PullRequest | None:
        """Give a finished pull request its own last commit. Gitea reports wherever its branch has gone since."""
        pull = super().find_pull(branch, base)
        if pull and pull.state != "open":
            with unless_refused(404):
                found: _Ref | list[_Ref] = self.client.get(f"git/refs/pull/{pull.number}/head", _Ref | list[_Ref])  # type: ignore[arg-type]
                for ref in found if isinstance(found, list) else [found]:
                    pull.head = ref.object_sha
        return pull

    def threads(self, number: int) -> list[Thread]:
        path = f"pulls/{number}/reviews"
        reviews = every_page(self.client, path, HubReview)
        remarks: list[_LineComment] = []
        for review in reviews:
            if review.comments_count and review.state not in ("PENDING", "REQUEST_REVIEW"):
                remarks += self.client.get(f"{path}/{review.id}/comments", list[_LineComment])
        # There are no threads, only comments on the same line. Lines of the old version count down from zero.
        lines: dict[tuple[str, int], list[_LineComment]] = {}
        for remark in oldest_first(remarks):
            lines.setdefault((remark.path, remark.position or -remark.original_position), []).append(remark)
        threads = self._summaries(number, reviews)
        for (file, line), on_line in lines.items():
            # Resolving marks one comment, and stands for the replies in the same review.
            resolved = {remark.pull_request_review_id for remark in on_line if remark.resolver}
            if left := tuple(remark for remark in on_line if remark.pull_request_review_id not in resolved):
                threads.append(Thread(f"{file}:{line}", left, file, abs(line)))
        return threads

    def reply(self, number: int, thread: Thread, body: str) -> None:
        if not thread.path:
            self.comment(str(number), body)
            return
        line = int(thread.id.rpartition(":")[2])
        remark = {"path": thread.path, "body": body, "new_position" if line > 0 else "old_position": abs(line)}
        self.client.send("POST", f"pulls/{number}/reviews", event="COMMENT", comments=[remark])

    def _pulls(self, branch: str, base: str) -> Iterable[PullRequest]:
        # `?head=` is ignored, and this gives the first pull request between the two branches, not the latest.
        first = self.client.optional(f"pulls/{segment(base)}/{segment(self.head_label(branch))}", PullRequest)
        if first and first.state == "open":
            return [first]
        listed = list(self.client.each("pulls", _GiteaPull, state="open"))
        if first:
            listed += islice(self.client.each("pulls", _GiteaPull, state="closed", sort="recentupdate"), _RECENT_PULLS)
        source = (self.fork or self.repository).casefold()
        own = (pull for pull in listed if pull.head_label == branch and pull.head_repo_full_name.casefold() == source)
        return filter(None, [*own, first])


def every_page(client: ApiClient, path: str, item: type[T], key: str = "") -> list[T]:
    """Read all of a list whose pages carry no links, and whose page size the server may have lowered."""
    items: list[T] = []
    for page in count(1):
        found = list(client.each(path, item, key, page=page))
        if not found or found[0] in items:
            break
        items += found
    return items
