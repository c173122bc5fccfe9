"""Issues, merge requests and discussions on GitLab."""

import re
from functools import cached_property

from msgspec import Struct

from ralph.delivery.forges.adapters import Account, Forge
from ralph.delivery.forges.http import segment
from ralph.delivery.forges.model import ForgeComment, PullRequest, Thread

_DEVELOPER = 30


class _Note(ForgeComment, frozen=True):
    resolvable: bool = False
    resolved: bool = False
    position_new_path: str = ""
    position_new_line: int | None = None


class _Discussion(Struct):
    id: str
    notes: list[_Note]


class _MergeRequest(PullRequest):
    source_project_id: int = 0
    target_project_id: int = 0


class _Project(Struct):
    id: int
    forked_from_project: object = None


class GitLab(Forge):
    PULLS = "merge_requests"
    COMMENTS = "notes"
    EVENTS = "resource_label_events"
    OPEN = "opened"
    DRAFT = "Draft: "

    @cached_property
    def fork(self) -> int:
        """The id of the fork that holds the branches, or 0 if they are in the project itself."""
        found = self.client.optional(f"/projects/{segment(self._pushed_to)}", _Project) if self._pushed_to else None
        return found.id if found and found.forked_from_project else 0

    @property
    def source_project(self) -> str:
        return f"/projects/{self.fork}" if self.fork else self.client.scope

    def can_write(self, user: str) -> bool:
        members = self.client.each("members/all", Account, query=user)
        return any(member.login == user and member.access_level >= _DEVELOPER for member in members)

    def comment(self, issue: str, body: str) -> None:
        super().comment(issue, _inert(body))

    def edit_comment(self, issue: str, comment: str, body: str) -> None:
        self.client.send("PUT", f"issues/{issue}/notes/{comment}", body=_inert(body))

    def describe_pull(self, number: int, body: str) -> None:
        self.client.send("PUT", f"merge_requests/{number}", description=_inert(body))

    def threads(self, number: int) -> list[Thread]:
        threads = []
        for discussion in self.client.each(f"merge_requests/{number}/discussions", _Discussion):
            notes = tuple(note for note in discussion.notes if not note.system)
            if any(note.resolvable and not note.resolved for note in notes):
                threads.append(Thread(discussion.id, notes, notes[0].position_new_path, notes[0].position_new_line))
        return threads

    def reply(self, number: int, thread: Thread, body: str) -> None:
        self.client.send("POST", f"merge_requests/{number}/discussions/{thread.id}/notes", body=_inert(body))

    def _pulls(self, branch: str, base: str) -> list[PullRequest]:
        listed = self.client.each("merge_requests", _MergeRequest, source_branch=branch)
        return [each for each in listed if each.source_project_id == (self.fork or each.target_project_id)]

    def _create_pull(self, branch: str, base: str, title: str, body: str, draft: bool) -> PullRequest:
        target = {"target_project_id": self.client.get("", int, "id")} if self.fork else {}
        return self.client.post(
            f"{self.source_project}/merge_requests",
            PullRequest,
            source_branch=branch,
            target_branch=base,
            title=title,
            description=_inert(body),
            **target,
        )


def _inert(text: str) -> str:
    """Indent lines such as /merge or /close, which GitLab would carry out as the token's owner."""
    return re.sub(r"(?m)^(?=\r*/)", " ", text)
