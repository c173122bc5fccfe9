"""Issues, pull requests and reviews on GitHub and GitHub Enterprise."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any, Generic, TypeVar

import msgspec
from msgspec import Struct

from ralph.delivery.forges.http import Refused, Unavailable, unless_refused
from ralph.delivery.forges.hub import Hub, HubReview
from ralph.delivery.forges.model import ForgeComment, PullRequest, Thread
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
_STATUS_OF_ERROR = {"FORBIDDEN": 403, "INSUFFICIENT_SCOPES": 403, "NOT_FOUND": 404}


class _Problem(Struct):
    message: str
    type: str = ""


class _Answer(Struct):
    data: dict[str, Any] = {}
    errors: list[_Problem] = []


class _Page(Struct, Generic[T]):
    nodes: list[T]
    has_next: bool
    cursor: str = ""

    def with_rest(self, ask: "Callable[..., _Page[T]]") -> Iterator[T]:
        """Go through these nodes and those of all later pages."""
        yield from self.nodes
        if self.has_next:
            yield from ask(after=self.cursor).with_rest(ask)


class _Remark(HubReview, frozen=True):
    author_kind: str = ""


class _Thread(Struct, rename="camel"):
    id: str
    is_resolved: bool
    path: str
    comments: _Page[_Remark]
    line: int | None = None


class GitHub(Hub):
    @cached_property
    def me(self) -> str:
        with unless_refused(403, 404):  # an app's token has no /user
            return super().me
        return self.query("{ viewer { login } }", "viewer_login", str)

    def can_write(self, user: str) -> bool:
        """Tell whether a user may push. `author_association` says only how someone is related."""
        with unless_refused(403):  # only those who may push may ask, as a fork's owner may not
            return self._has_write_role(user)
        return user.casefold() == self.owner.casefold()

    def threads(self, number: int) -> list[Thread]:
        ask = partial(self.query, _THREADS, "repository_pullRequest_reviewThreads", _Page[_Thread], number=number)
        inline = [self._parsed(thread) for thread in ask().with_rest(ask) if not thread.is_resolved]
        return self._summaries(number, self.client.each(f"pulls/{number}/reviews", HubReview)) + inline

    def reply(self, number: int, thread: Thread, body: str) -> None:
        if thread.path:
            self.query(_REPLY, "", object, id=thread.id, body=body)
        else:
            self.comment(str(number), body)

    def _pulls(self, branch: str, base: str) -> Iterator[PullRequest]:
        head = self.head_label(branch) if self.fork else f"{self.owner}:{branch}"
        return self.client.each("pulls", PullRequest, head=head, state="all")

    def _parsed(self, thread: _Thread) -> Thread:
        ask = partial(self.query, _MORE_COMMENTS, "node_comments", _Page[_Remark], id=thread.id)
        # REST calls an app "name[bot]". Without the suffix it would pass for the person of that name.
        comments = tuple(
            ForgeComment(each.id, each.author + ("[bot]" if each.author_kind == "Bot" else ""), each.body)
            for each in thread.comments.with_rest(ask)
            if each.state != "PENDING"
        )
        return Thread(thread.id, comments, thread.path, thread.line)

    def query(self, text: str, where: str, shape: type[T], /, **variables: object) -> T:
        """Make a GraphQL request, which may use `$owner` and `$name`, and give one field of its data.

        A field that is absent reads as empty text.
        """
        # Enterprise serves REST at /api/v3 and GraphQL at /api/graphql.
        path = "/../graphql" if self.client.url.endswith("/v3") else "/graphql"
        variables.update(owner=self.owner, name=self.name)
        answer = self.client.post(path, _Answer, query=text, variables=variables)
        for problem in answer.errors:  # they come with HTTP 200
            cause = f"GitHub refused a GraphQL request: {one_line(problem.message)}"
            if problem.type in ("RATE_LIMIT", "RATE_LIMITED"):
                raise Unavailable(cause, "Try again later.")
            raise Refused(cause, status=_STATUS_OF_ERROR.get(problem.type, 0))
        return msgspec.convert(answer.data.get(where, ""), shape, strict=False)
