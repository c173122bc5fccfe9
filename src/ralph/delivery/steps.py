"""The steps that change code. Each may run twice, and on another machine than the one before it.

Each raises `Stop` when it cannot get its commit.
"""

import hashlib
import itertools
from collections.abc import Iterable

from ralph.delivery import branch, failures, objective, planning, pulls
from ralph.delivery.issue_worktree import Errand, IssueWorktree
from ralph.delivery.ticket import Ticket
from ralph.delivery.watching import Watch, conclusion
from ralph.forges import reviews
from ralph.forges.model import PullRequest, Thread
from ralph.journal.markdown import prose
from ralph.loop.session.stop import Stop
from ralph.plans import Task
from ralph.text import clip, one_line, plural, printable

_LONGEST_THREAD = 30_000


def implement(shop: IssueWorktree, plan: str | None = None) -> None:
    """One commit with the work and its plan: by default the plan in `.wralph/plans/`, if there is one."""
    ticket = shop.ticket
    pull = pulls.require_unfinished(ticket)
    branch.sync(shop)
    squashed = pull and reviews.MARK in pull.body and ticket.commits()  # by someone, and the trailers with it
    if not (ticket.landed(ticket.key) or squashed):
        wanted = objective.fetch(ticket)
        objective.require_open(wanted)
        plan = printable(planning.read(ticket) if plan is None else plan)
        task = Task(ticket.key, wanted.issue.title, shop.render("issue", objective=wanted.text, plan=plan))
        subject = shop.session.config.loop.commit_subject.replace("{id}", task.id).replace("{title}", task.title)
        shop.do(Errand(task, subject, {ticket.plan_path: plan.encode()} if plan else {}))
    changed = ticket.git.fields(
        "diff", "-z", "--name-only", "--no-ext-diff", f"{ticket.refs}/base...{ticket.ref}", "--"
    )
    if set(changed) <= {ticket.plan_path}:
        why = f"Nothing needed changing, so there is no pull request. {ticket.commits()[0].summary}"
        raise Stop("blocked", why, f"close the issue, then {ticket.command('remove')}")


def repair(shop: IssueWorktree, watch: Watch) -> None:
    """Answer a watch that is `repairable` with a commit. Nothing happens if the branch has moved on since."""
    ticket, site = shop.ticket, shop.ticket.site
    branch.sync(shop)
    if ticket.tip() != watch.commit:
        return
    if watch.state == "broken":
        _restart(shop, watch)
        return
    if (fixes := fixes_made(ticket)) >= site.settings.ci.max_fixes:
        why = f"{watch.url} is not green after {fixes:,} {'fix' if fixes == 1 else 'fixes'}: {watch.detail}."
        more = f"{ticket.command('execute')} --max-fixes {fixes + 5}"
        raise Stop("red", why, f"{ticket.command('feedback')} with a hint, or {more}")
    pull = site.forge.pull(watch.pull)
    if watch.state == "conflict":
        branch.merge(shop, ticket.fetch_base(pull.base), pull.base)
    else:
        _fix(shop, pull, watch.commit, fixes + 1)


def fixes_made(ticket: Ticket) -> int:
    """Fixes and merges since the implementation, the last feedback or a person's commit."""
    kinds = (commit.task.removeprefix(ticket.key) for commit in ticket.commits())
    repairs = itertools.takewhile(lambda kind: kind.startswith(("-ci-", "-merge-", "-rerun-")), kinds)
    return sum(not kind.startswith("-rerun-") and "." not in kind for kind in repairs)  # a dot marks a part


def revise(shop: IssueWorktree, message: str, since: str) -> None:
    """Work in the user's own words. `since` is the commit that they are about."""
    branch.sync(shop)
    shop.do(_feedback(shop, [since, message], message, printable(message), place=""))


def answer_threads(shop: IssueWorktree, pull: PullRequest) -> tuple[int, int]:
    """One commit and one reply for each open thread. Returns how many were answered, and how many of them declined."""
    forge = shop.ticket.site.forge
    branch.sync(shop)
    outcomes = [(thread, *_address(shop, thread)) for thread in reviews.unanswered(forge, pull.number)]
    if outcomes:
        pulls.publish(shop)  # before any reply names a commit
        shop.say(f"Answering {plural(len(outcomes), 'review thread')}.")
    for thread, reply, _ in outcomes:
        reviews.answer(forge, pull.number, thread, reply)
    return len(outcomes), sum(declined for _, _, declined in outcomes)


def _address(shop: IssueWorktree, thread: Thread) -> tuple[str, bool]:
    git, asked = shop.ticket.git, reviews.open_comments(thread)
    talk = printable(clip("\n\n".join(f"{c.author}: {c.body}" for c in thread.comments), _LONGEST_THREAD))
    place = one_line(f"{thread.path}:{thread.line}" if thread.line else thread.path) or "the whole pull request"
    errand = _feedback(shop, (comment.id for comment in asked), asked[0].body, talk, place)
    try:
        commit = shop.do(errand)
    except Stop as stop:
        if stop.reason != "blocked":
            raise
        return f"Ralph left this as it is: {prose(shop.session.history.blocked[errand.task.id].reason, 1500)}", True
    changed = git.tree(commit.id) != git.tree(f"{commit.id}^")
    return f"{f'Addressed in {commit.id}' if changed else 'No change is needed'}: {prose(commit.summary, 1500)}", False


def _feedback(shop: IssueWorktree, identity: Iterable[str], title: str, text: str, place: str) -> Errand:
    digest = hashlib.sha256("\0".join(identity).encode(errors="replace")).hexdigest()[:7]
    description = shop.render("issue-feedback", feedback=text, place=place, **_background(shop.ticket))
    # A title is shown as Ralph's own words, so a reviewer's stay out of it.
    brief = f"Address the review of {place}" if place else one_line(title, 60)
    return Errand(Task(f"{shop.ticket.key}-feedback-{digest}", brief, description), f"fix(review): {brief}")


def _fix(shop: IssueWorktree, pull: PullRequest, commit: str, number: int) -> None:
    ticket, builds = shop.ticket, shop.ticket.site.builds
    red = [check for check in builds.checks(pull, commit) if check.state == "failed"]
    if not red:  # someone has started them again
        return
    found = [(check, builds.failure(check)) for check in red[: failures.MOST_CHECKS]]
    file = f"tmp/{ticket.key}_failure_details_{number}_{number}.txt"
    failures.save(shop.session.folder / file, found)
    shop.say(f"Fix {number} of {ticket.site.settings.ci.max_fixes}. The details are in {shop.session.folder / file}")
    for reason in {failure.withheld for _, failure in found} - {""}:
        shop.warn(f"The agent gets no log. {reason}")
    behind = not ticket.git.contains(commit, ticket.fetch_base(pull.base))
    text = shop.render(
        "issue-ci",
        failures=failures.digest(found),
        more=len(red) - len(found),
        file=file,
        base=f"{ticket.refs}/base" if behind else "",
        **_background(ticket),
    )
    task = Task(f"{ticket.key}-ci-{commit[:7]}", "Make CI pass", text)
    shop.do(Errand(task, f"fix(ci): make {one_line(red[0].name, 50)} pass"))


def _restart(shop: IssueWorktree, watch: Watch) -> None:
    """An empty commit starts a build on any service."""
    ticket, git = shop.ticket, shop.ticket.git
    if ticket.commits()[0].task.startswith(f"{ticket.key}-rerun-"):
        raise conclusion(ticket, watch)
    message = f"ci: run the build again\n\nRalph-Task: {ticket.key}-rerun-{watch.commit[:7]}\n"
    shop.move(git.commit(git.tree(watch.commit), [watch.commit], message, sign=True), "run the build again")


def _background(ticket: Ticket) -> dict[str, str]:
    planned = ticket.git.resolve(f"{ticket.ref}:{ticket.plan_path}")
    work = ticket.landed(ticket.key)
    return {"plan": ticket.plan_path if planned else "", "work": work.id[:12] if work else ""}
