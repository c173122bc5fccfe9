"""Carrying out `ralph pr`, by itself or after a loop."""

from ralph import config
from ralph.checking.branch import Target
from ralph.cli import common, running
from ralph.cli.check import verifying
from ralph.cli.deliver import issue_flow
from ralph.config.loop import Budget
from ralph.delivery import branch as pushing
from ralph.delivery import flow, removal
from ralph.delivery.pr import proposal
from ralph.delivery.pr.plan_branch import PlanBranch
from ralph.delivery.pr.proposal import BranchProposal
from ralph.errors import RalphError
from ralph.journal.events import RunStopped
from ralph.run.session.stop import Stop
from ralph.system.repo import merging
from ralph.system.repo.git import Git
from ralph.text import listing, one_line
from ralph.views.style import FAIL, NEXT, PASS, WARN, bold, dim, echo


def check_access() -> None:
    """Find out before a loop spends anything whether its pull request can be made."""
    repo = issue_flow.open_repo(set_up=False)
    if repo.has_forge:
        issue_flow.warn(*repo.probe("none"))
    repo.rehearse_push()


def deliver_after_loop(budget: Budget, stopped: RunStopped) -> int:
    """Carry out `ralph pr` with what a loop has left of its budget, so that the fixes do not get the whole again."""
    for key, cap, spent, least in (
        ("budget.max_cost", budget.max_cost, stopped.usage.cost or 0, 0.01),
        ("budget.max_tokens", budget.max_tokens, stopped.usage.tokens, 1),
        ("budget.max_time", budget.max_time, stopped.seconds, 1),
    ):
        if cap:
            common.flags()[key] = max(cap - spent, least)  # a budget of nothing cannot be set
    return deliver()


def deliver(
    *,
    branch: str | None = None,
    no_push: bool = False,
    draft: bool = False,
    with_plan: bool = False,
    allow_test_changes: bool = False,
    **ci: object,
) -> int:
    """Carry out `ralph pr`, and return its exit code."""
    folder = common.project()
    journal = common.journal()
    online = not no_push
    git = Git.require(folder)
    repo = issue_flow.open_repo(set_up=False, **ci)
    if opens_pull := online and repo.has_forge:
        issue_flow.warn(*repo.probe("none"))
    base = repo.base if online else repo.settings.repo.base_branch or repo.git.default_branch()
    if not base:
        raise RalphError("Ralph cannot tell the default branch.", "Set `repo.base_branch` in .wralph/config.yaml.")
    source = proposal.source_branch(git, journal, base)
    again = issue_flow.project_words() + running.words(
        branch=branch,
        no_push=no_push,
        draft=draft,
        with_plan=with_plan,
        allow_test_changes=allow_test_changes,
    )
    name = branch or proposal.last_name(git, source).get() or f"{source}-pr"
    topic = PlanBranch(repo, name, folder.relative_to(git.root), again, draft=draft)
    try:
        with topic.claimed():
            proposed = proposal.propose(topic, journal, source, base, online=online, with_plan=with_plan)
            _verify(proposed, allow_test_changes=allow_test_changes)
            proposal.adopt(proposed, issue_flow.show_notice)
        if opens_pull:
            return _follow(topic, proposed.remote)
        stop = _without_pull(proposed, push=online)
    except Stop as raised:
        stop = raised
    echo(PASS if stop.reason == "complete" else FAIL, stop.why)
    if stop.next:
        echo(NEXT, stop.next)
    return 0 if stop.reason == "complete" else 2


def _verify(proposed: BranchProposal, *, allow_test_changes: bool) -> None:
    """Show the new version and verify its tip. Raises `Stop` if it does not pass."""
    topic = proposed.topic
    work = proposed.work
    tip = proposed.version.tip
    echo(bold(topic.branch), dim(f"  from {work.name}"))
    for commit in reversed(topic.commits(tip)):
        echo("  ", dim(f"{commit.id[:7]} "), one_line(commit.subject))
    own_files = work.bookkeeping(work.fork, work.tip)
    if own_files and not work.with_plan:
        echo("  ", dim(one_line(f"Left out: {listing(own_files, 6)}", 400)))
    for warning in proposed.version.warnings:
        echo(WARN, warning)
    fork = topic.git("merge-base", work.base, tip)
    if verifying.check(work.folder, fork, Target(tip, own_files), allow_test_changes=allow_test_changes):
        raise topic.ending("refused", work=work, tip=tip)


def _without_pull(proposed: BranchProposal, *, push: bool) -> Stop:
    """Push to a remote that has no forge, if asked to, and say whether the branch can be merged."""
    topic = proposed.topic
    tip = proposed.version.tip
    if push:
        is_sandboxed = config.load(topic.project, common.flags()).sandbox.enabled
        pushing.send(topic, None if is_sandboxed else topic.git, replacing=proposed.remote or "")
        name = topic.repo.upstream.name
        echo(PASS, f"Pushed {topic.branch} to {name}.")
        echo(WARN, f"Ralph finds no forge at {name}, so it opens no pull request and follows no CI.")
    conflicts = merging.merge(topic.git, tip, proposed.work.base).conflicts
    return topic.ending(
        "unmergeable" if conflicts else "ready", work=proposed.work, tip=tip, conflicts=listing(conflicts)
    )


def _follow(topic: PlanBranch, remote: str | None) -> int:
    """Push and follow CI in a worktree, which stays only if work is unfinished in it."""

    def follow(topic: PlanBranch) -> Stop:
        if remote and not topic.git.contains(topic.ref, remote):  # it was made anew
            flow.patiently(topic, lambda _: pushing.send(topic, pushing.hooks_in(topic), replacing=remote))
        return flow.see_through(topic)

    code = issue_flow.work(topic, "pr", follow)
    if not topic.session.main.drafts.all():
        with topic.claimed():
            removal.remove_worktree(topic, issue_flow.show_notice)
    return code
