"""The steps of the work on an issue: planning, implementing and working in feedback.

Each may run twice, and on another machine than the one before it. Each raises `Stop` when it cannot get its commit.
"""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from ralph import prompts
from ralph.authoring import asking
from ralph.delivery import branch, pulls
from ralph.delivery.flow import patiently, see_through
from ralph.delivery.forges import reviews
from ralph.delivery.forges.model import PullRequest, Thread
from ralph.delivery.issues import objective
from ralph.delivery.issues.issue_branch import IssueBranch, IssueWorktree
from ralph.delivery.issues.objective import Objective
from ralph.delivery.worktree import CommitRequest
from ralph.errors import RalphError
from ralph.plans import Task
from ralph.report.markup import prose
from ralph.run.session.stop import Stop
from ralph.system import files
from ralph.text import clip, one_line, plural, printable
from ralph.workspace.folder import throwaway

_LARGEST_PLAN = 200_000
_LONGEST_THREAD = 30_000


def draft_plan(worktree: IssueWorktree, objective: Objective, answers: str = "") -> str:
    """Have the agent write the plan, and save it. With `answers`, it revises the one that is there."""
    topic, session = worktree.topic, worktree.session
    earlier = read_plan(topic) if answers else ""
    prompt = prompts.render(session.folder, "issue-plan", objective=objective.text, earlier=earlier, answers=answers)
    with throwaway(session.checkout, topic.git.tree(topic.ref), head=topic.git("rev-parse", topic.ref)) as copy:
        file = copy.root / topic.plan_path
        file.unlink(missing_ok=True)  # the branch may hold an earlier plan
        plan = asking.ask(session, prompt, lambda reply: _plan_in(file, reply), copy=copy.root)
    if replaced := files.read(topic.repo.root / topic.plan_path):  # it may hold the user's edits
        files.write(topic.state_folder / "previous-plan.md", replaced)
    files.write(topic.repo.root / topic.plan_path, plan)
    return plan


def read_plan(topic: IssueBranch) -> str:
    """Read the plan as the user left it. It is empty if there is none."""
    file = topic.repo.root / topic.plan_path
    if not file.is_file():
        return ""
    if file.stat().st_size > _LARGEST_PLAN:
        raise RalphError(
            f"{topic.plan_path} is larger than {_LARGEST_PLAN // 1000} kB.", "Shorten it, or split the issue."
        )
    try:
        text = file.read_text("utf-8-sig").strip()
    except UnicodeError as error:
        raise RalphError(f"{topic.plan_path} is not UTF-8 text.", "Save it as UTF-8.") from error
    return text and f"{text}\n"


def _plan_in(file: Path, reply: str) -> str:
    """Take the plan from its file if the agent wrote that itself, and else from its reply."""
    text = (files.read(file) or b"").decode("utf-8-sig", "replace").strip()
    return f"{text}\n" if text else asking.document(reply, "plan")


def implement(worktree: IssueWorktree, plan: str | None = None) -> None:
    """Commit the work and its plan: by default the plan in `.wralph/plans/`, if there is one."""
    topic = worktree.topic
    pull = pulls.require_unfinished(topic)
    branch.sync(worktree)
    squashed = pull and reviews.MARK in pull.body and topic.commits()  # by someone, and the trailers with it
    if not (topic.landed(topic.key) or squashed):
        wanted = topic.fetch_objective()
        objective.require_open(wanted)
        plan = printable(read_plan(topic) if plan is None else plan)
        task = Task(topic.key, wanted.issue.title, worktree.render("issue", objective=wanted.text, plan=plan))
        subject = worktree.session.config.loop.commit_subject.replace("{id}", task.id).replace("{title}", task.title)
        worktree.do(CommitRequest(task, subject, {topic.plan_path: plan.encode()} if plan else {}))
    changed = topic.git.fields("diff", "-z", "--name-only", "--no-ext-diff", f"{topic.refs}/base...{topic.ref}", "--")
    if set(changed) <= {topic.plan_path}:
        why = f"Nothing needed changing, so there is no pull request. {topic.commits()[0].summary}"
        raise Stop("blocked", why, f"close the issue, then {topic.command('remove')}")


def revise(worktree: IssueWorktree, message: str, since: str) -> None:
    """Work in the user's own words. `since` is the commit that they are about."""
    branch.sync(worktree)
    worktree.do(_feedback(worktree, [since, message], message, printable(message), place=""))


def answer_threads(worktree: IssueWorktree, pull: PullRequest) -> tuple[int, int]:
    """Give each open thread a commit and a reply. Returns how many were answered, and how many of them declined."""
    forge = worktree.topic.repo.forge
    branch.sync(worktree)
    outcomes = [(thread, *_address(worktree, thread)) for thread in reviews.unanswered(forge, pull.number)]
    if outcomes:
        pulls.publish(worktree)  # before any reply names a commit
        worktree.say(f"Answering {plural(len(outcomes), 'review thread')}.")
    for thread, reply, _ in outcomes:
        reviews.answer(forge, pull.number, thread, reply)
    return len(outcomes), sum(declined for _, _, declined in outcomes)


def _address(worktree: IssueWorktree, thread: Thread) -> tuple[str, bool]:
    git, asked = worktree.topic.git, reviews.open_comments(thread)
    conversation = printable(clip("\n\n".join(f"{c.author}: {c.body}" for c in thread.comments), _LONGEST_THREAD))
    place = one_line(f"{thread.path}:{thread.line}" if thread.line else thread.path) or "the whole pull request"
    request = _feedback(worktree, (comment.id for comment in asked), asked[0].body, conversation, place)
    try:
        commit = worktree.do(request)
    except Stop as stop:
        if stop.reason != "blocked":
            raise
        return (
            f"Ralph left this as it is: {prose(worktree.session.history.blocked[request.task.id].reason, 1500)}",
            True,
        )
    changed = git.tree(commit.id) != git.tree(f"{commit.id}^")
    outcome = f"Addressed in {commit.id}" if changed else "No change is needed"
    return f"{outcome}: {prose(commit.summary, 1500)}", False


def _feedback(worktree: IssueWorktree, identity: Iterable[str], title: str, text: str, place: str) -> CommitRequest:
    digest = hashlib.sha256("\0".join(identity).encode(errors="replace")).hexdigest()[:7]
    description = worktree.render("issue-feedback", feedback=text, place=place, **worktree.topic.background())
    # A title is shown as Ralph's own words, so a reviewer's stay out of it.
    brief = f"Address the review of {place}" if place else one_line(title, 60)
    return CommitRequest(Task(f"{worktree.topic.key}-feedback-{digest}", brief, description), f"fix(review): {brief}")


class PendingFeedback(Struct, frozen=True):
    """The user's words, noted until CI has spoken on them."""

    message: str
    since: str


def take_feedback(worktree: IssueWorktree, pull: PullRequest, message: str, *, threads: bool) -> Stop:
    """Work in the message, the review threads or both, and follow CI. With no message, one that was cut off goes on."""
    topic, note = worktree.topic, worktree.topic.state_file("feedback", PendingFeedback)
    worktree.session.begin_step(topic.command("feedback") + (" --from-pr" if threads else ""))
    earlier = note.get()
    if message and not (earlier and earlier.message == message):
        note.put(PendingFeedback(message, pull.head))
    if given := note.get():
        try:
            revise(worktree, given.message, given.since)
        except Stop as stop:
            if stop.reason == "blocked":
                note.clear()
            raise
    answered, declined = patiently(worktree, answer_threads, pull) if threads else (0, 0)
    if threads and not answered:
        worktree.say("No review thread by someone with write access waits for an answer.")
    worktree.session.begin_step(topic.command("execute"))
    outcome = see_through(worktree)
    note.clear()
    if declined and outcome.reason == "complete":
        why = f"{outcome.why} The agent declined {plural(declined, 'review thread')}, and says why there."
        return Stop("blocked", why, f"reply there, then {topic.command('feedback')} --from-pr")
    return outcome
