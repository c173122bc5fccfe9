"""Issues, pull requests and reviews on GitHub and GitHub Enterprise."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, ClassVar, Generic, TypeVar

import msgspec
from msgspec import Struct, field

from ralph.delivery.forges.http import Refused, Unavailable, segment, unless_refused
from ralph.delivery.forges.hub import Hub, HubReview, Label, Pull, User
from ralph.delivery.forges.model import ForgeComment, IssueAccess, Permission, PullRequest, Thread
from ralph.delivery.forges.reviews import PullReview, summary_threads
from ralph.text import one_line

T = TypeVar("T")

_PAGE_INFO = "pageInfo { hasNextPage endCursor }"
_COMMENTS = f"{_PAGE_INFO} nodes {{ id body state author {{ __typename login }} }}"
_THREADS = f"""query($owner: String!, $name: String!, $number: Int!, $after: String) {{
  repository(owner: $owner, name: $name) {{ pullRequest(number: $number) {{
    reviewThreads(first: 50, after: $after) {{
      {_PAGE_INFO} nodes {{ id isResolved path line comments(first: 50) {{ {_COMMENTS} }} }}
}} }} }} }}"""
_MORE_COMMENTS = f"""query($id: ID!, $after: String) {{
  node(id: $id) {{ ... on PullRequestReviewThread {{ comments(first: 100, after: $after) {{ {_COMMENTS} }} }} }}
}}"""
_REPLY = """mutation($id: ID!, $body: String!) {
  addPullRequestReviewThreadReply(input: {pullRequestReviewThreadId: $id, body: $body}) { comment { id } }
}"""
_ROLLUP = """query($owner: String!, $name: String!, $commit: String!) {
  repository(owner: $owner, name: $name) {
    object(expression: $commit) { ... on Commit { statusCheckRollup { state } } }
} }"""
_STATUS_OF_ERROR = {"FORBIDDEN": 403, "INSUFFICIENT_SCOPES": 403, "NOT_FOUND": 404}


class _Rollup(Struct):
    state: str


class _RolledUpCommit(Struct, rename="camel"):
    status_check_rollup: _Rollup | None = None


class _IssueEvent(Struct):
    event: str
    actor: User | None = None
    label: Label | None = None


class _Problem(Struct):
    message: str
    type: str = ""


class _Answer(Struct):
    data: Any = None
    errors: list[_Problem] = []


class _PageInfo(Struct, rename="camel"):
    has_next_page: bool
    end_cursor: str | None


class _Page(Struct, Generic[T], rename="camel"):
    page_info: _PageInfo
    nodes: list[T]

    def with_rest(self, ask: "Callable[..., _Page[T]]") -> list[T]:
        """List these nodes and those of all later pages."""
        info = self.page_info
        return self.nodes + (ask(after=info.end_cursor).with_rest(ask) if info.has_next_page else [])


class _Author(Struct):
    login: str
    kind: str = field(name="__typename", default="User")


class _Remark(Struct):
    id: str
    body: str
    author: _Author | None
    state: str = "SUBMITTED"

    def parsed(self) -> ForgeComment:
        # REST calls an app "name[bot]". Without the suffix it would pass for the person of that name.
        author = self.author and self.author.login + ("[bot]" if self.author.kind == "Bot" else "")
        return ForgeComment(self.id, author or "", self.body)


class _Thread(Struct, rename="camel"):
    id: str
    is_resolved: bool
    path: str
    line: int | None
    comments: _Page[_Remark]


class GitHub(Hub):
    PAGE: ClassVar[dict[str, str | int]] = {"per_page": 100}

    @cached_property
    def _login(self) -> str:
        # An app's token has no /user.
        return (self.client.if_allowed("user", User) or self._query("{ viewer { login } }", "viewer", User)).login

    def permissions(self, base: str, issues: IssueAccess) -> list[Permission]:
        get, create = partial(self.client.get, shape=object), self.client.try_creating
        needs = [
            Permission("read branches", grant("Contents: read"), partial(get, f"{self.repo}/branches/{segment(base)}")),
            Permission("open pull requests", grant("Pull requests: write"), partial(create, f"{self.repo}/pulls")),
            Permission(
                "see who has write access",
                "an account with write access",
                partial(get, f"{self.repo}/collaborators/{segment(self.me())}/permission"),
                loss="only your own comments and the owner's count",
            ),
        ]
        if self.me().endswith("[bot]"):  # an app is nobody's collaborator, and may always ask
            needs.pop()
        if issues == "read":
            needs.append(Permission("read issues", grant("Issues: read"), partial(get, f"{self.repo}/issues")))
        elif issues == "write":
            needs.append(Permission("write in issues", grant("Issues: write"), partial(create, f"{self.repo}/issues")))
        return needs

    def overall_state(self, commit: str) -> str:
        """Ask for the sum of a commit's checks, which a token may read even if it may not list them. Empty if none."""
        found = self._query(
            _ROLLUP, "repository.object", _RolledUpCommit, owner=self.owner, name=self.name, commit=commit
        )
        return found.status_check_rollup.state if found.status_check_rollup else ""

    def can_write(self, user: str) -> bool:
        """Tell whether a user may push. `author_association` says only how someone is related."""
        with unless_refused(403):  # only those who may push may ask, as a fork's owner may not
            return self._has_write_role(user)
        return user.casefold() == self.owner.casefold()

    def _labellings(self, issue: str) -> list[tuple[str, str | None]]:
        events = self.client.every(f"{self.repo}/issues/{segment(issue)}/events", list[_IssueEvent], **self.PAGE)
        return [(e.label.name, e.actor.login if e.actor else None) for e in events if e.event == "labeled" and e.label]

    def _pulls(self, branch: str, base: str) -> list[PullRequest]:
        head = self.head_label(branch) if self.fork else f"{self.owner}:{branch}"
        pulls = self.client.every(f"{self.repo}/pulls", list[Pull], head=head, state="all", **self.PAGE)
        return [pull.parsed() for pull in pulls]

    def threads(self, number: int) -> list[Thread]:
        where = "repository.pullRequest.reviewThreads"
        ask = partial(self._query, _THREADS, where, _Page[_Thread], owner=self.owner, name=self.name, number=number)
        inline = [self._parsed(thread) for thread in ask(after=None).with_rest(ask) if not thread.is_resolved]
        reviews = [
            PullReview(review.parsed("review-"), approves=review.state == "APPROVED")
            for review in self.client.every(f"{self.repo}/pulls/{number}/reviews", list[HubReview], **self.PAGE)
            if review.state not in ("PENDING", "DISMISSED")
        ]
        return [*summary_threads(self, number, reviews), *inline]

    def reply(self, number: int, thread: Thread, body: str) -> None:
        if thread.path:
            self._query(_REPLY, "addPullRequestReviewThreadReply", object, id=thread.id, body=body)
        else:
            self.comment(str(number), body)

    def _pull_fields(self, title: str, *, draft: bool) -> dict[str, object]:
        # `head_repo` tells a fork from the repository where one organisation owns both.
        return {"title": title, "draft": draft, **({"head_repo": self.fork} if self.fork else {})}

    def _parsed(self, thread: _Thread) -> Thread:
        remarks = thread.comments.with_rest(
            partial(self._query, _MORE_COMMENTS, "node.comments", _Page[_Remark], id=thread.id)
        )
        comments = tuple(remark.parsed() for remark in remarks if remark.state != "PENDING")
        return Thread(thread.id, comments, thread.path, thread.line)

    def _query(self, query: str, where: str, shape: type[T], /, **variables: object) -> T:
        # Enterprise serves REST at /api/v3 and GraphQL at /api/graphql.
        path = "../graphql" if self.client.url.endswith("/v3") else "graphql"
        answer = self.client.send("POST", path, _Answer, query=query, variables=variables)
        if answer.errors:  # they come with HTTP 200
            first = answer.errors[0]
            cause = f"GitHub refused a GraphQL request: {one_line(first.message)}"
            if first.type in ("RATE_LIMIT", "RATE_LIMITED"):
                raise Unavailable(cause, "Try again later.")
            raise Refused(cause, status=_STATUS_OF_ERROR.get(first.type, 0))
        found = answer.data
        for key in where.split("."):
            found = found[key]
        return msgspec.convert(found or {}, shape)


def grant(permission: str) -> str:
    """Name a permission of a fine-grained token or an app, with the scope that a classic token has for it."""
    return f"`{permission}` (classic: `repo`)"
