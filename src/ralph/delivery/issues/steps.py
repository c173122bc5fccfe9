"""The steps of the work on an issue: planning, implementing and working in feedback.

Each may run twice, and on another machine than the one before it. Each raises `Stop` when it cannot get its commit.
"""

from functools import partial
from pathlib import Path

from msgspec import Struct

from ralph.authoring import asking
from ralph.delivery import branch, pulls
from ralph.delivery.commits import digest
from ralph.delivery.flow import patiently, see_through
from ralph.delivery.forges import reviews
from ralph.delivery.forges.model import PullRequest, Thread
from ralph.delivery.issues.issue_branch import IssueBranch, Objective
from ralph.delivery.worktree import CommitRequest, WorkBranch
from ralph.plans import Task
from ralph.report.markup import prose
from ralph.run.session.stop import Stop
from ralph.system import files
from ralph.text import clip, decoded, one_line, plural, printable
from ralph.workspace.folder import throwaway

_LONGEST_THREAD = 30_000
_DECLINED = "Ralph left this as it is: "


def draft_plan(topic: IssueBranch, objective: Objective, answers: str = "") -> str:
    """Have the agent write the plan, and save it. With `answers`, it revises the one that is there."""
    prompt = topic.render("issue-plan", objective=objective.text, earlier=answers and topic.plan(), answers=answers)
    with throwaway(topic.session.checkout, topic.git.tree(topic.ref), topic.head()) as copy:
        file = copy.root / topic.plan_path
        file.unlink(missing_ok=True)  # the branch may hold an earlier plan
        plan = asking.ask(topic.session, prompt, partial(_plan_in, file), copy=copy.root)
    if replaced := files.read(topic.plan_file):  # it may hold the user's edits
        files.write(topic.state_folder / "previous-plan.md", replaced)
    files.write(topic.plan_file, plan)
    return plan


def _plan_in(file: Path, reply: str) -> str:
    """Take the plan from its file if the agent wrote that itself, and else from its reply."""
    text = decoded(files.read(file) or b"").strip()
    return f"{text}\n" if text else asking.document(reply, "plan")


def implement(topic: IssueBranch, plan: str) -> None:
    """Commit the work, and with it the plan if there is one."""
    plan = printable(plan)
    pull = pulls.require_unfinished(topic)
    branch.sync(topic)
    squashed = pull and reviews.MARK in pull.body and topic.commits()  # by someone, and the trailers with it
    if not (topic.landed(topic.key) or squashed):
        wanted = topic.objective()
        task = Task(topic.key, wanted.title, topic.render("issue", objective=wanted.text, plan=plan))
        subject = topic.session.config.loop.commit_subject.replace("{id}", task.id).replace("{title}", task.title)
        topic.do(CommitRequest(task, subject, {topic.plan_path: plan.encode()} if plan else {}))
    if set(topic.changed(f"{topic.base_ref}...{topic.ref}")) <= {topic.plan_path}:
        raise topic.ending("unchanged", summary=topic.commits()[0].summary)


def revise(topic: IssueBranch, message: str, since: str) -> None:
    """Work in the user's own words. `since` is the commit that they are about."""
    branch.sync(topic)
    topic.do(_feedback(topic, digest(since, message), one_line(message, 60), message))


def answer_threads(topic: WorkBranch, number: int) -> list[bool]:
    """Give each open thread of a pull request a commit and a reply. Tells of each whether the agent declined it."""
    forge = topic.repo.forge
    branch.sync(topic)
    replies = [(thread, _address(topic, thread)) for thread in reviews.unanswered(forge, number)]
    if replies:
        pulls.publish(topic)  # before any reply names a commit
        topic.say(f"Answering {plural(len(replies), 'review thread')}.")
    for thread, reply in replies:
        reviews.answer(forge, number, thread, reply)
    return [reply.startswith(_DECLINED) for _, reply in replies]


def _address(topic: WorkBranch, thread: Thread) -> str:
    """Have the agent work on a thread, and give the reply to it."""
    conversation = clip("\n\n".join(f"{c.author}: {c.body}" for c in thread.comments), _LONGEST_THREAD)
    place = one_line(f"{thread.path}:{thread.line}" if thread.line else thread.path) or "the whole pull request"
    asked = digest(*reviews.open_comments(thread))
    # A title is shown as Ralph's own words, so a reviewer's stay out of it.
    request = _feedback(topic, asked, f"Address the review of {place}", conversation, place)
    try:
        commit = topic.do(request)
    except Stop as stop:
        if stop.reason != "blocked":
            raise
        reason = topic.session.history.blocked[request.task.id].reason
        return _DECLINED + prose(reason, 1500)
    is_empty = commit.tree == topic.git.tree(commit.parents[0])
    outcome = "No change is needed" if is_empty else f"Addressed in {commit.id}"
    return f"{outcome}: {prose(commit.summary, 1500)}"


def _feedback(topic: WorkBranch, name: str, title: str, text: str, place: str = "") -> CommitRequest:
    description = topic.render("issue-feedback", feedback=printable(text), place=place, **topic.background())
    return CommitRequest(Task(f"{topic.key}-feedback-{name[:7]}", title, description), f"fix(review): {title}")


class PendingFeedback(Struct, frozen=True):
    """The user's words, noted until CI has spoken on them."""

    message: str
    since: str


def take_feedback(topic: IssueBranch, pull: PullRequest, message: str, *, threads: bool) -> Stop:
    """Work in the message, the review threads or both, and follow CI. With no message, one that was cut off goes on."""
    note = topic.state_file("feedback", PendingFeedback)
    topic.session.resume_command = f"ralph feedback {topic.name}{' --from-pr' if threads else ''}"
    earlier = note.get()
    if message and not (earlier and earlier.message == message):
        note.put(PendingFeedback(message, pull.head))
    if given := note.get():
        try:
            revise(topic, given.message, given.since)
        except Stop as stop:
            if stop.reason == "blocked":
                note.clear()
            raise
    declined = patiently(topic, partial(answer_threads, number=pull.number)) if threads else []
    if threads and not declined:
        topic.say("No review thread by someone with write access waits for an answer.")
    topic.session.resume_command = topic.resume
    outcome = see_through(topic)
    note.clear()
    if any(declined) and outcome.reason == "complete":
        return topic.ending("declined", outcome=outcome, threads=plural(sum(declined), "review thread"))
    return outcome
