"""The steps that change code. Each may run twice, and on another machine than the one before it.

Each raises `Stop` when it cannot get its commit.
"""

import hashlib
import itertools
from collections.abc import Iterable

from ralph.delivery import branch, failures, objective, planning, pulls
from ralph.delivery.topic import TopicBranch
from ralph.delivery.watching import Watch, conclusion
from ralph.delivery.worktree import CommitRequest, TopicWorktree
from ralph.forges import reviews
from ralph.forges.model import PullRequest, Thread
from ralph.journal.markdown import prose
from ralph.loop.session.stop import Stop
from ralph.plans import Task
from ralph.text import clip, one_line, plural, printable

_LONGEST_THREAD = 30_000


def implement(worktree: TopicWorktree, plan: str | None = None) -> None:
    """One commit with the work and its plan: by default the plan in `.wralph/plans/`, if there is one."""
    topic = worktree.topic
    pull = pulls.require_unfinished(topic)
    branch.sync(worktree)
    squashed = pull and reviews.MARK in pull.body and topic.commits()  # by someone, and the trailers with it
    if not (topic.landed(topic.key) or squashed):
        wanted = objective.fetch(topic)
        objective.require_open(wanted)
        plan = printable(planning.read(topic) if plan is None else plan)
        task = Task(topic.key, wanted.issue.title, worktree.render("issue", objective=wanted.text, plan=plan))
        subject = worktree.session.config.loop.commit_subject.replace("{id}", task.id).replace("{title}", task.title)
        worktree.do(CommitRequest(task, subject, {topic.plan_path: plan.encode()} if plan else {}))
    changed = topic.git.fields("diff", "-z", "--name-only", "--no-ext-diff", f"{topic.refs}/base...{topic.ref}", "--")
    if set(changed) <= {topic.plan_path}:
        why = f"Nothing needed changing, so there is no pull request. {topic.commits()[0].summary}"
        raise Stop("blocked", why, f"close the issue, then {topic.command('remove')}")


def repair(worktree: TopicWorktree, watch: Watch) -> None:
    """Answer a watch that is `repairable` with a commit. Nothing happens if the branch has moved on since."""
    topic, repo = worktree.topic, worktree.topic.repo
    branch.sync(worktree)
    if topic.tip() != watch.commit:
        return
    if watch.state == "broken":
        _restart(worktree, watch)
        return
    if (fixes := fixes_made(topic)) >= repo.settings.ci.max_fixes:
        why = f"{watch.url} is not green after {fixes:,} {'fix' if fixes == 1 else 'fixes'}: {watch.detail}."
        more = f"{topic.command('execute')} --max-fixes {fixes + 5}"
        raise Stop("red", why, f"{topic.command('feedback')} with a hint, or {more}")
    pull = repo.forge.pull(watch.pull)
    if watch.state == "conflict":
        branch.merge(worktree, topic.fetch_base(pull.base), pull.base)
    else:
        _fix(worktree, pull, watch.commit, fixes + 1)


def fixes_made(topic: TopicBranch) -> int:
    """Fixes and merges since the implementation, the last feedback or a person's commit."""
    kinds = (commit.task.removeprefix(topic.key) for commit in topic.commits())
    repairs = itertools.takewhile(lambda kind: kind.startswith(("-ci-", "-merge-", "-rerun-")), kinds)
    return sum(not kind.startswith("-rerun-") and "." not in kind for kind in repairs)  # a dot marks a part


def revise(worktree: TopicWorktree, message: str, since: str) -> None:
    """Work in the user's own words. `since` is the commit that they are about."""
    branch.sync(worktree)
    worktree.do(_feedback(worktree, [since, message], message, printable(message), place=""))


def answer_threads(worktree: TopicWorktree, pull: PullRequest) -> tuple[int, int]:
    """One commit and one reply for each open thread. Returns how many were answered, and how many of them declined."""
    forge = worktree.topic.repo.forge
    branch.sync(worktree)
    outcomes = [(thread, *_address(worktree, thread)) for thread in reviews.unanswered(forge, pull.number)]
    if outcomes:
        pulls.publish(worktree)  # before any reply names a commit
        worktree.say(f"Answering {plural(len(outcomes), 'review thread')}.")
    for thread, reply, _ in outcomes:
        reviews.answer(forge, pull.number, thread, reply)
    return len(outcomes), sum(declined for _, _, declined in outcomes)


def _address(worktree: TopicWorktree, thread: Thread) -> tuple[str, bool]:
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


def _feedback(worktree: TopicWorktree, identity: Iterable[str], title: str, text: str, place: str) -> CommitRequest:
    digest = hashlib.sha256("\0".join(identity).encode(errors="replace")).hexdigest()[:7]
    description = worktree.render("issue-feedback", feedback=text, place=place, **_background(worktree.topic))
    # A title is shown as Ralph's own words, so a reviewer's stay out of it.
    brief = f"Address the review of {place}" if place else one_line(title, 60)
    return CommitRequest(Task(f"{worktree.topic.key}-feedback-{digest}", brief, description), f"fix(review): {brief}")


def _fix(worktree: TopicWorktree, pull: PullRequest, commit: str, number: int) -> None:
    topic, builds = worktree.topic, worktree.topic.repo.builds
    red = [check for check in builds.checks(pull, commit) if check.state == "failed"]
    if not red:  # someone has started them again
        return
    found = [(check, builds.failure(check)) for check in red[: failures.MOST_CHECKS]]
    file = f"tmp/{topic.key}_failure_details_{number}_{number}.txt"
    failures.save(worktree.session.folder / file, found)
    worktree.say(
        f"Fix {number} of {topic.repo.settings.ci.max_fixes}. The details are in {worktree.session.folder / file}"
    )
    for reason in {failure.withheld for _, failure in found} - {""}:
        worktree.warn(f"The agent gets no log. {reason}")
    behind = not topic.git.contains(commit, topic.fetch_base(pull.base))
    text = worktree.render(
        "issue-ci",
        failures=failures.digest(found),
        more=len(red) - len(found),
        file=file,
        base=f"{topic.refs}/base" if behind else "",
        **_background(topic),
    )
    task = Task(f"{topic.key}-ci-{commit[:7]}", "Make CI pass", text)
    worktree.do(CommitRequest(task, f"fix(ci): make {one_line(red[0].name, 50)} pass"))


def _restart(worktree: TopicWorktree, watch: Watch) -> None:
    """An empty commit starts a build on any service."""
    topic, git = worktree.topic, worktree.topic.git
    if topic.commits()[0].task.startswith(f"{topic.key}-rerun-"):
        raise conclusion(topic, watch)
    message = f"ci: run the build again\n\nRalph-Task: {topic.key}-rerun-{watch.commit[:7]}\n"
    worktree.move(git.commit(git.tree(watch.commit), [watch.commit], message, sign=True), "run the build again")


def _background(topic: TopicBranch) -> dict[str, str]:
    planned = topic.git.resolve(f"{topic.ref}:{topic.plan_path}")
    work = topic.landed(topic.key)
    return {"plan": topic.plan_path if planned else "", "work": work.id[:12] if work else ""}
