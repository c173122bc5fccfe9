"""What comes next for an issue. A look asks the forge, never waits for anything, and needs no worker."""

import time

from msgspec.structs import replace

from ralph.delivery import pulls, removal, watching
from ralph.delivery.queue import handover
from ralph.delivery.queue.comments import IssueComments, digest
from ralph.delivery.queue.context import QueueContext
from ralph.delivery.queue.issue_state import IssueState
from ralph.delivery.watching import Watch
from ralph.errors import explain
from ralph.forges import reviews
from ralph.forges.http import Refused, Unavailable
from ralph.forges.model import Forge, Issue, PullRequest
from ralph.text import one_line

QUEUED = "waiting for a worker"


def look(desk: QueueContext, case: IssueState) -> IssueState:
    """One turn of a case that needs no worker. A failure is part of the result."""
    try:
        case = _look(desk, case)
    except Exception as error:
        case = desk.hold(case, explain(error), counts=not isinstance(error, Unavailable))
    return desk.tell(case)


def cancel(desk: QueueContext, case: IssueState) -> IssueState:
    """It stays so until someone asks for the issue again."""
    return desk.tell(desk.caught_up(case).to("cancelled"))


def read_issue(forge: Forge, case: IssueState) -> Issue:
    """One that was deleted or transferred counts as closed."""
    try:
        return forge.issue(case.issue)
    except Refused as refusal:
        if refusal.status not in (301, 404, 410):
            raise
        return Issue(case.issue, "", "", open=False)


def withdrawn(issue: Issue, case: IssueState) -> str:
    """Why the work is not wanted any more, if so."""
    if not issue.open:
        return "the issue is closed"
    return "the label was removed" if case.label and not issue.has_label(case.label) else ""


def wording(issue: Issue) -> str:
    return digest(issue.title, issue.body)


def _look(desk: QueueContext, case: IssueState) -> IssueState:
    forge = desk.site.forge
    issue = read_issue(forge, case)
    if case.stage == "new" and (case := admit(forge, case, issue)).is_over:
        return case
    pull = forge.pull(case.watch.pull) if case.watch else None
    if pull and pull.state != "open":
        return _clean(desk, case, pull)
    if why := withdrawn(issue, case):
        return case.to("stopped", why)
    if case.needs_worker:
        return case.to(case.stage, QUEUED)
    if pull and case.watch and case.stage in ("ci", "review", "failed"):
        case = _follow(desk, case, case.watch, pull)
        return _attend(desk, case, pull) if case.needs_person else case
    talk = IssueComments(forge, case.issue)
    if case.stage == "failed" and not talk.orders(case.heard):
        return case.to("failed", case.detail)
    if case.stage != "approval" and (pull := pulls.find(desk.ticket(case))):
        return case.to("ci", watch=Watch.of(pull, pull.head), heard=talk.latest)
    return _start(desk, case, issue, talk)


def admit(forge: Forge, case: IssueState, issue: Issue) -> IssueState:
    """Go on from what the status comment has on record, so that a restart or another clone repeats nothing."""
    wanted = not withdrawn(issue, case)
    if wanted and case.label and (who := _outsider(forge, issue, case.label)):
        return case.to("ignored", f"it was labelled by {who}")
    talk = IssueComments(forge, case.issue) if issue.url else None
    if not talk or not (record := talk.record()):
        return case if wanted else case.to("ignored", withdrawn(issue, case))
    record = replace(record, label=case.label, yes=case.yes)
    asked = talk.orders(record.heard) or (not case.label and record.stage != "merged")
    if wanted and (record.stage == "stopped" or (asked and (record.is_over or record.stage == "failed"))):
        if record.stage == "failed" and talk.wishes(record.heard):
            return record
        return replace(case, spent=record.spent)
    if record.stage == "ci" and record.watch:  # the build's time starts anew
        return replace(record, watch=replace(record.watch, since=time.time()))
    return record


def _start(desk: QueueContext, case: IssueState, issue: Issue, talk: IssueComments) -> IssueState:
    """Before there is a pull request, the comments tell all."""
    forge, label = desk.site.forge, desk.settings.approval_label
    posted, plan = talk.plan()
    if not plan or talk.wishes(posted):
        return case.to("planning", QUEUED, wording=wording(issue))
    by_comment = any(order.verb == "approve" for order in talk.orders(posted))
    if case.yes or by_comment or (issue.has_label(label) and not _outsider(forge, issue, label)):
        # An edit since the last look may have come after the approval.
        seen = case.wording if case.stage == "approval" else wording(issue)
        return case.to("implementing", QUEUED, wording=seen, heard=talk.latest)
    return case.to("approval", wording=wording(issue))


def _follow(desk: QueueContext, case: IssueState, watch: Watch, pull: PullRequest) -> IssueState:
    """CI, which a push or a conflict makes a question again."""
    ticket = desk.ticket(case)
    if case.stage != "ci":
        if pull.head == watch.commit and not (pull.conflicted and case.stage == "review"):
            return case.to(case.stage, case.detail)
        watch = replace(watch, since=time.time()) if pull.head == watch.commit else Watch.of(pull, pull.head)
    case = replace(case, watch=(watch := watching.look(ticket, watch)))
    if watch.pending or watch.state in ("merged", "closed"):
        return case.to("ci", watch.detail if watch.state == "approval" else "")
    if watch.repairable:
        return case.to("repairing", QUEUED)
    if watch.state == "green":
        return case.to("review")
    stop = watching.conclusion(ticket, watch)
    return desk.fail(case, "CI gave no verdict", stop.why)


def _attend(desk: QueueContext, case: IssueState, pull: PullRequest) -> IssueState:
    """What people have said about an open pull request."""
    forge = desk.site.forge
    talk, threads = IssueComments(forge, case.issue), reviews.unanswered(forge, pull.number)
    asked = digest(*(comment.id for thread in threads for comment in reviews.open_comments(thread)))
    retry = case.stage == "failed" and talk.orders(case.heard)
    if talk.wishes(case.heard) or (threads and (asked != case.threads or retry)):
        return case.to("answering", QUEUED, threads=asked)
    return case.to("ci", watch=Watch.of(pull, pull.head), heard=talk.latest) if retry else case


def _clean(desk: QueueContext, case: IssueState, pull: PullRequest) -> IssueState:
    ticket = desk.ticket(case)
    if desk.shared:
        (ref := handover.work_ref(ticket)).fetch()
        ref.delete()
    removal.remove(ticket, desk.view.listener(case.issue))
    return desk.caught_up(case).to("merged" if pull.state == "merged" else "closed")


def _outsider(forge: Forge, issue: Issue, label: str) -> str:
    """Who applied the label, unless they have write access."""
    who = forge.labeller(issue.id, label)
    if who and (who == forge.me() or forge.can_write(who)):
        return ""
    return f"{one_line(who, 60)}, who has no write access" if who else "someone whom the forge does not name"
