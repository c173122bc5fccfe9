"""The part of GitHub's REST API that Gitea and Forgejo share."""

from abc import abstractmethod
from functools import cached_property
from typing import ClassVar, Generic, Literal, TypeVar

from msgspec import Struct

from ralph.delivery.forges.http import ApiClient, segment, unless_refused
from ralph.delivery.forges.model import Builds, CheckState, CiCheck, Forge, ForgeComment, Issue, PullRequest, Pushed
from ralph.delivery.forges.workflows import Workflow
from ralph.errors import RalphError


class User(Struct):
    login: str


class Label(Struct):
    name: str


class _Role(Struct):
    permission: str


class Note(Struct):
    id: int
    user: User | None = None
    body: str | None = None

    def parsed(self, prefix: str = "") -> ForgeComment:
        return ForgeComment(f"{prefix}{self.id}", self.user.login if self.user else "", self.body or "")


class HubReview(Note, kw_only=True):
    state: str
    dismissed: bool = False  # on GitHub that is a state
    comments_count: int = 0  # only Gitea tells


class CommitStatus(Struct):
    id: int
    context: str
    state: str = ""  # GitHub's word
    status: str = ""  # Gitea's
    description: str | None = None
    target_url: str | None = None

    def parsed(self, state: CheckState) -> CiCheck:
        return CiCheck(self.context, state, str(self.id), self.target_url or "", self.description or "")


class _KnownWorkflow(Struct):
    state: str
    id: int | str  # on Gitea, the file's name
    path: str = ""


class _Issue(Struct):
    number: int
    title: str
    state: str
    html_url: str
    body: str | None = None
    labels: list[Label] | None = None
    pull_request: object = None

    def parsed(self) -> Issue:
        labels = tuple(label.name for label in self.labels or ())
        return Issue(str(self.number), self.title, self.body or "", self.html_url, self.state == "open", labels)


class _Repository(Struct):
    full_name: str
    fork: bool = False


class _End(Struct):
    ref: str
    sha: str
    label: str | None = None
    repo: _Repository | None = None


class Pull(Struct):
    number: int
    html_url: str
    state: str
    head: _End
    base: _End
    body: str | None = None
    merged_at: str | None = None
    mergeable: bool | None = None

    def parsed(self) -> PullRequest:
        ended: Literal["merged", "closed"] = "merged" if self.merged_at else "closed"
        return PullRequest(
            self.number,
            self.html_url,
            "open" if self.state == "open" else ended,
            self.head.ref,
            self.base.ref,
            self.head.sha,
            self.body or "",
            conflicted=self.mergeable is False,
        )


class Hub(Forge):
    PAGE: ClassVar[dict[str, str | int]]

    def __init__(self, client: ApiClient, repository: str, pushed_to: str = "") -> None:
        self.client = client
        self._pushed_to = pushed_to
        self.owner, _, self.name = repository.partition("/")
        self.repo = f"repos/{segment(self.owner)}/{segment(self.name)}"

    @abstractmethod
    def _pull_fields(self, title: str, *, draft: bool) -> dict[str, object]:
        """Give the fields of a new pull request that the forges spell differently."""

    @cached_property
    def fork(self) -> str:
        """The fork that holds the branches, as `owner/name`. It is empty if they are in the repository itself."""
        if not self._pushed_to:
            return ""
        found = self.client.optional(f"repos/{'/'.join(map(segment, self._pushed_to.split('/')))}", _Repository)
        return found.full_name if found and found.fork else ""

    def head_label(self, branch: str) -> str:
        return f"{self.fork.partition('/')[0]}:{branch}" if self.fork else branch

    def me(self) -> str:
        return self._login

    @cached_property
    def _login(self) -> str:
        return self.client.get("user", User).login

    def _has_write_role(self, user: str) -> bool:
        """Ask for a user's role. Raises `Refused` with 403 if the token's account may not ask."""
        with unless_refused(404):
            role = self.client.get(f"{self.repo}/collaborators/{segment(user)}/permission", _Role)
            return role.permission in ("owner", "admin", "write")
        return False

    def issue(self, issue: str) -> Issue:
        found = self.client.get(f"{self.repo}/issues/{segment(issue)}", _Issue)
        if found.pull_request is not None:
            raise RalphError(f"#{issue} is a pull request, not an issue.", "Give the number of the issue.")
        return found.parsed()

    def _open_issues(self, label: str) -> list[Issue]:
        listed = self.client.every(f"{self.repo}/issues", list[_Issue], labels=label, state="open", **self.PAGE)
        return [each.parsed() for each in listed if each.pull_request is None]

    def comments(self, issue: str) -> list[ForgeComment]:
        notes = self.client.every(f"{self.repo}/issues/{segment(issue)}/comments", list[Note], **self.PAGE)
        return [note.parsed() for note in notes]

    def comment(self, issue: str, body: str) -> ForgeComment:
        return self.client.send("POST", f"{self.repo}/issues/{segment(issue)}/comments", Note, body=body).parsed()

    def edit_comment(self, issue: str, comment: str, body: str) -> None:
        self.client.tell("PATCH", f"{self.repo}/issues/comments/{segment(comment)}", body=body)

    def pull(self, number: int) -> PullRequest:
        return self.client.get(f"{self.repo}/pulls/{number}", Pull).parsed()

    def _create_pull(self, branch: str, base: str, title: str, body: str, draft: bool) -> PullRequest:
        fields = {"head": self.head_label(branch), "base": base, "body": body, **self._pull_fields(title, draft=draft)}
        return self.client.send("POST", f"{self.repo}/pulls", Pull, **fields).parsed()

    def describe_pull(self, number: int, body: str) -> None:
        self.client.tell("PATCH", f"{self.repo}/pulls/{number}", body=body)


H = TypeVar("H", bound=Hub)


class HubChecks(Builds, Generic[H]):
    """The part of reading builds that GitHub and Gitea share: which checks to expect."""

    def __init__(self, forge: H) -> None:
        self._forge, self._client, self._repo = forge, forge.client, forge.repo

    @abstractmethod
    def _of_other_services(self, commit: str) -> set[str]:
        """Name a commit's checks that are not the forge's own Actions."""

    @abstractmethod
    def _last_merged(self, base_commit: str) -> Pull | None: ...

    def _expected(
        self, absent: list[Workflow], why: str, pull: PullRequest, pushed: Pushed, checks: list[CiCheck]
    ) -> list[CiCheck]:
        """Expect the enabled ones of the `absent` workflows, and other services' checks that report on the base."""
        disabled = self._disabled() if absent else set()
        enabled = [each for each in absent if not {each.path, each.file} & disabled]
        usual = self._of_other_services(pushed.base_commit)
        if merged := usual and self._last_merged(pushed.base_commit):  # a deployment reports on the base alone
            usual &= self._of_other_services(merged.head.sha)
        silent = sorted(usual - {check.name for check in checks})
        return [
            *(CiCheck(each.name, "expected", summary=why, workflow=each.path) for each in enabled),
            *(CiCheck(name, "expected", summary=f"it reports on {pull.base}") for name in silent),
        ]

    def _disabled(self) -> set[int | str]:
        with unless_refused(403):
            path = f"{self._repo}/actions/workflows"
            known = self._client.listed(path, "workflows", _KnownWorkflow, optional=True, **self._forge.PAGE)
            return {name for each in known if each.state != "active" for name in (each.id, each.path)}
        return set()
