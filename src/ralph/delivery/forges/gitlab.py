"""Issues, merge requests and discussions on GitLab."""

from functools import cached_property, partial
from typing import Literal

from msgspec import Struct

from ralph.delivery.forges.http import ApiClient, segment
from ralph.delivery.forges.hub import Label
from ralph.delivery.forges.model import Forge, ForgeComment, Issue, IssueAccess, Permission, PullRequest, Thread

_DEVELOPER = 30
# "locked" is the moment of merging, which can still fail.
_STATES: dict[str, Literal["merged", "closed"]] = {"merged": "merged", "closed": "closed"}
GRANT = "the scope `api`, and at least the role Developer"


class _User(Struct):
    username: str
    access_level: int = 0


class _GitLabIssue(Struct):
    iid: int
    title: str
    state: str
    web_url: str
    description: str | None = None
    labels: tuple[str, ...] = ()

    def parsed(self) -> Issue:
        return Issue(
            str(self.iid), self.title, self.description or "", self.web_url, self.state == "opened", self.labels
        )


class _NotePosition(Struct):
    new_path: str | None = None
    new_line: int | None = None


class _Note(Struct):
    id: int
    body: str
    author: _User
    system: bool = False
    resolvable: bool = False
    resolved: bool | None = None
    position: _NotePosition | None = None

    def parsed(self) -> ForgeComment:
        return ForgeComment(str(self.id), self.author.username, self.body)


class _Discussion(Struct):
    id: str
    notes: list[_Note]


class _LabelEvent(Struct):
    action: str
    user: _User | None = None
    label: Label | None = None


class _MergeRequest(Struct):
    iid: int
    web_url: str
    state: str
    source_branch: str
    target_branch: str
    sha: str | None = None
    description: str | None = None
    detailed_merge_status: str = ""
    has_conflicts: bool = False
    source_project_id: int | None = None
    target_project_id: int | None = None

    def parsed(self) -> PullRequest:
        settled = self.detailed_merge_status not in ("checking", "unchecked", "preparing")
        return PullRequest(
            self.iid,
            self.web_url,
            _STATES.get(self.state, "open"),
            self.source_branch,
            self.target_branch,
            self.sha or "",
            self.description or "",
            conflicted=settled and (self.has_conflicts or self.detailed_merge_status == "conflict"),
        )


class _Project(Struct):
    id: int
    forked_from_project: object = None


class GitLab(Forge):
    def __init__(self, client: ApiClient, repository: str, pushed_to: str = "") -> None:
        self.client = client
        self.project = f"projects/{segment(repository)}"
        self._pushed_to = pushed_to

    @cached_property
    def fork(self) -> int | None:
        """The id of the fork that holds the branches, unless they are in the project itself."""
        found = self.client.optional(f"projects/{segment(self._pushed_to)}", _Project) if self._pushed_to else None
        return found.id if found and found.forked_from_project else None

    @property
    def source_project(self) -> str:
        return f"projects/{self.fork}" if self.fork else self.project

    def permissions(self, base: str, issues: IssueAccess) -> list[Permission]:
        get, create = partial(self.client.get, shape=object, per_page=1), self.client.try_creating
        needs = [
            Permission("read its own account", GRANT, self.me),
            Permission("open merge requests", GRANT, lambda: create(f"{self.source_project}/merge_requests")),
            Permission("list the project's members", GRANT, partial(get, f"{self.project}/members/all")),
        ]
        if issues != "none":  # whoever may read one may comment on it
            needs.append(Permission("read issues", GRANT, partial(get, f"{self.project}/issues")))
        return needs

    def me(self) -> str:
        return self._username

    @cached_property
    def _username(self) -> str:
        return self.client.get("user", _User).username

    def can_write(self, user: str) -> bool:
        members = self.client.every(f"{self.project}/members/all", list[_User], query=user, per_page=100)
        return any(member.username == user and member.access_level >= _DEVELOPER for member in members)

    def issue(self, issue: str) -> Issue:
        return self.client.get(self._issue(issue), _GitLabIssue).parsed()

    def _open_issues(self, label: str) -> list[Issue]:
        listed = self.client.every(
            f"{self.project}/issues", list[_GitLabIssue], labels=label, state="opened", per_page=100
        )
        return [each.parsed() for each in listed]

    def _labellings(self, issue: str) -> list[tuple[str, str | None]]:
        events = self.client.every(f"{self._issue(issue)}/resource_label_events", list[_LabelEvent], per_page=100)
        return [(e.label.name, e.user.username if e.user else None) for e in events if e.action == "add" and e.label]

    def comments(self, issue: str) -> list[ForgeComment]:
        notes = self.client.every(f"{self._issue(issue)}/notes", list[_Note], sort="asc", per_page=100)
        return [note.parsed() for note in notes if not note.system]

    def comment(self, issue: str, body: str) -> ForgeComment:
        return self.client.send("POST", f"{self._issue(issue)}/notes", _Note, body=_inert(body)).parsed()

    def edit_comment(self, issue: str, comment: str, body: str) -> None:
        self.client.tell("PUT", f"{self._issue(issue)}/notes/{segment(comment)}", body=_inert(body))

    def _pulls(self, branch: str, base: str) -> list[PullRequest]:
        path = f"{self.project}/merge_requests"
        listed = self.client.every(path, list[_MergeRequest], source_branch=branch, per_page=100)
        return [each.parsed() for each in listed if each.source_project_id == (self.fork or each.target_project_id)]

    def pull(self, number: int) -> PullRequest:
        return self.client.get(f"{self.project}/merge_requests/{number}", _MergeRequest).parsed()

    def _create_pull(self, branch: str, base: str, title: str, body: str, draft: bool) -> PullRequest:
        fields: dict[str, object] = {
            "source_branch": branch,
            "target_branch": base,
            "title": f"Draft: {title}" if draft else title,
            "description": _inert(body),
        }
        if self.fork:
            fields["target_project_id"] = self.client.get(self.project, _Project).id
        return self.client.send("POST", f"{self.source_project}/merge_requests", _MergeRequest, **fields).parsed()

    def describe_pull(self, number: int, body: str) -> None:
        self.client.tell("PUT", f"{self.project}/merge_requests/{number}", description=_inert(body))

    def threads(self, number: int) -> list[Thread]:
        path = f"{self.project}/merge_requests/{number}/discussions"
        threads = []
        for discussion in self.client.every(path, list[_Discussion], per_page=100):
            if any(note.resolvable and not note.resolved for note in discussion.notes):
                at = discussion.notes[0].position or _NotePosition()
                comments = tuple(note.parsed() for note in discussion.notes if not note.system)
                threads.append(Thread(discussion.id, comments, at.new_path or "", at.new_line))
        return threads

    def reply(self, number: int, thread: Thread, body: str) -> None:
        path = f"{self.project}/merge_requests/{number}/discussions/{segment(thread.id)}/notes"
        self.client.tell("POST", path, body=_inert(body))

    def _issue(self, issue: str) -> str:
        return f"{self.project}/issues/{segment(issue)}"


def _inert(text: str) -> str:
    """Indent lines such as /merge or /close, which GitLab would carry out as the token's owner."""
    return "\n".join(f" {line}" if line.lstrip("\r").startswith("/") else line for line in text.split("\n"))
