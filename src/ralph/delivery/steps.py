"""The steps that change an issue's code. Each may run twice, and on another machine than the one before it.

Each raises `Stop` when it cannot get its commit.
"""

import hashlib
from collections.abc import Iterable

from ralph.delivery import branch, objective, planning, pulls
from ralph.delivery.forges import reviews
from ralph.delivery.forges.model import PullRequest, Thread
from ralph.delivery.worktree import CommitRequest, IssueWorktree
from ralph.journal.markdown import prose
from ralph.plans import Task
from ralph.run.session.stop import Stop
from ralph.text import clip, one_line, plural, printable

_LONGEST_THREAD = 30_000


def implement(worktree: IssueWorktree, plan: str | None = None) -> None:
    """Commit the work and its plan: by default the plan in `.wralph/plans/`, if there is one."""
    topic = worktree.topic
    pull = pulls.require_unfinished(topic)
    branch.sync(worktree)
    squashed = pull and reviews.MARK in pull.body and topic.commits()  # by someone, and the trailers with it
    if not (topic.landed(topic.key) or squashed):
        wanted = topic.fetch_objective()
        objective.require_open(wanted)
        plan = printable(planning.read(topic) if plan is None else plan)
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
