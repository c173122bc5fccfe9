"""What comes next for an issue. A look asks the forge, never waits for anything, and needs no worker."""

import time

from msgspec.structs import replace

from ralph.delivery import pulls, removal, watching
from ralph.delivery.commits import digest
from ralph.delivery.forges import reviews
from ralph.delivery.forges.adapters import Forge
from ralph.delivery.forges.http import Unavailable, unless_refused
from ralph.delivery.forges.model import Issue, PullRequest
from ralph.delivery.issues.issue_branch import IssueBranch
from ralph.delivery.queue import handover
from ralph.delivery.queue.comments import IssueComments
from ralph.delivery.queue.context import QueueContext
from ralph.delivery.queue.issue_state import IssueState
from ralph.delivery.watching import BuildWatch
from ralph.errors import explain
from ralph.text import one_line

QUEUED = "waiting for a worker"


def look(context: QueueContext, state: IssueState) -> IssueState:
    """Take one turn of an issue that needs no worker. A failure is part of the result."""
    try:
        state = _look(context, state)
    except Exception as error:
        state = context.hold(state, explain(error), counts=not isinstance(error, Unavailable))
    return context.tell(state)


def cancel(context: QueueContext, state: IssueState) -> IssueState:
    """Cancel the work on an issue, until someone asks for the issue again."""
    return context.tell(context.caught_up(state).to("cancelled"))


def read_issue(forge: Forge, state: IssueState) -> Issue:
    """Read the issue. One that was deleted or transferred counts as closed."""
    with unless_refused(301, 404, 410):
        return forge.issue(state.issue)
    return Issue(state.issue, state="closed")


def withdrawn(issue: Issue, state: IssueState) -> str:
    """Say why the work is not wanted any more, if so."""
    if issue.state == "closed":
        return "the issue is closed"
    return "the label was removed" if state.label and not issue.has_label(state.label) else ""


def taken(topic: IssueBranch) -> str:
    """Say so if someone else has a branch of the issue's name. Nobody has asked the queue to build on that."""
    local = topic.tip()
    remote = topic.fetch()
    if local or remote:
        topic.fetch_base()
    if (local and not topic.has_own_branch()) or (remote and not topic.is_own(remote)):
        pull = pulls.find(topic)
        if not (pull and reviews.MARK in pull.body):  # someone has squashed Ralph's commits, or had it adopt theirs
            cure = f"Rename it, or have Ralph build on it with `{topic.resume}`."
            return f"There is a branch {topic.branch} that Ralph did not make. {cure}"
    return ""


def wording(issue: Issue) -> str:
    return digest(issue.title, issue.body)


def _look(context: QueueContext, state: IssueState) -> IssueState:
    forge = context.repo.forge
    issue = read_issue(forge, state)
    if state.stage == "new":
        state = admit(forge, state, issue)
        if state.is_over:
            return state
    pull = forge.pull(state.watch.pull) if state.watch else None
    if pull and pull.state != "open":
        return _clean(context, state, pull)
    if why := withdrawn(issue, state):
        return state.to("stopped", why)
    if state.needs_worker:
        return state.to(state.stage, QUEUED)
    if pull and state.watch and state.stage in ("ci", "review", "failed"):
        state = _follow(context, state, state.watch, pull)
        return _attend(context, state, pull) if state.needs_person else state
    comments = IssueComments(forge, state.issue)
    if state.stage == "failed" and not comments.orders(state.heard):
        return state.to("failed", state.detail)
    if state.stage != "approval":
        if why := taken(context.topic(state)):
            return context.fail(state, "its branch is taken", why)
        if pull := pulls.find(context.topic(state)):
            return state.to("ci", watch=BuildWatch.of(pull), heard=comments.latest)
    return _start(context, state, issue, comments)


def admit(forge: Forge, state: IssueState, issue: Issue) -> IssueState:
    """Go on from what the status comment has on record, so that a restart or another clone repeats nothing."""
    why = withdrawn(issue, state)
    if not why and state.label and (who := _outsider(forge, issue, state.label)):
        return state.to("ignored", f"it was labelled by {who}")
    if not issue.url:  # it is deleted
        return state.to("ignored", why)
    comments = IssueComments(forge, state.issue)
    if not (record := comments.record()):
        return state.to("ignored", why) if why else state
    record = replace(record, label=state.label, yes=state.yes)
    asked = comments.orders(record.heard) or (not state.label and record.stage != "merged")
    if not why and (record.stage == "stopped" or (asked and (record.is_over or record.stage == "failed"))):
        if record.stage == "failed" and comments.wishes(record.heard):
            return record
        return replace(state, spent=record.spent)
    if record.stage == "ci" and record.watch:  # the build's time starts anew
        return replace(record, watch=replace(record.watch, since=time.time()))
    return record


def _start(context: QueueContext, state: IssueState, issue: Issue, comments: IssueComments) -> IssueState:
    """Choose the stage of an issue that has no pull request yet, by its comments."""
    label = context.settings.approval_label
    posted, plan = comments.plan()
    if not plan or comments.wishes(posted):
        return state.to("planning", QUEUED, wording=wording(issue))
    by_comment = comments.orders(posted, "approve")
    if state.yes or by_comment or (issue.has_label(label) and not _outsider(context.repo.forge, issue, label)):
        # An edit since the last look may have come after the approval.
        seen = state.wording if state.stage == "approval" else wording(issue)
        return state.to("implementing", QUEUED, wording=seen, heard=comments.latest)
    return state.to("approval", wording=wording(issue))


def _follow(context: QueueContext, state: IssueState, watch: BuildWatch, pull: PullRequest) -> IssueState:
    """Follow CI, and again after a push or a conflict."""
    topic = context.topic(state)
    if state.stage != "ci":
        if pull.head == watch.commit and not (pull.conflicted and state.stage == "review"):
            return state.to(state.stage, state.detail)
        watch = replace(watch, since=time.time()) if pull.head == watch.commit else BuildWatch.of(pull)
    watch = watching.look(topic, watch)
    state = replace(state, watch=watch)
    if watch.pending or watch.state in ("merged", "closed"):
        return state.to("ci", watch.detail if watch.state == "approval" else "")
    if watch.repairable:
        return state.to("repairing", QUEUED)
    if watch.state == "green":
        return state.to("review")
    return context.fail(state, "CI gave no verdict", watching.conclusion(topic, watch).why)


def _attend(context: QueueContext, state: IssueState, pull: PullRequest) -> IssueState:
    """Act on what people have said about an open pull request."""
    forge = context.repo.forge
    comments = IssueComments(forge, state.issue)
    threads = reviews.unanswered(forge, pull.number)
    asked = digest(*(comment for thread in threads for comment in reviews.open_comments(thread)))
    retry = state.stage == "failed" and comments.orders(state.heard)
    if comments.wishes(state.heard) or (threads and (asked != state.threads or retry)):
        return state.to("answering", QUEUED, threads=asked)
    return state.to("ci", watch=BuildWatch.of(pull), heard=comments.latest) if retry else state


def _clean(context: QueueContext, state: IssueState, pull: PullRequest) -> IssueState:
    topic = context.topic(state)
    if context.shared:
        ref = handover.work_ref(topic)
        ref.fetch()
        ref.delete()
    removal.remove(topic, context.view.listener(state.issue))
    return context.caught_up(state).to("merged" if pull.state == "merged" else "closed")


def _outsider(forge: Forge, issue: Issue, label: str) -> str:
    """Name whoever applied the label, unless they have write access."""
    who = forge.labeller(issue.id, label)
    if not who:
        return "someone whom the forge does not name"
    return "" if forge.trusts(who) else f"{one_line(who, 60)}, who has no write access"
