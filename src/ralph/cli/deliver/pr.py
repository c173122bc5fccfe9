"""The command `ralph pr`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ralph.cli import common

if TYPE_CHECKING:
    from ralph.config.loop import Budget
    from ralph.delivery.pr.proposal import BranchProposal
    from ralph.journal.events import RunStopped


@dataclass(frozen=True)
class PullOptions:
    """What the user has asked of `ralph pr`."""

    branch: str | None = None
    push: bool = True
    draft: bool = False
    with_plan: bool = False
    allow_test_changes: bool = False
    ci: Mapping[str, object] = field(default_factory=dict)

    def arguments(self) -> list[str]:
        """List the flags that the command needs to go on after a stop."""
        flags = {
            "--no-push": not self.push,
            "--draft": self.draft,
            "--with-plan": self.with_plan,
            "--allow-test-changes": self.allow_test_changes,
        }
        named = ["--branch", self.branch] if self.branch else []
        project = ["--project", str(common.project())] if common.project() != Path.cwd() else []
        return [*project, *named, *(flag for flag, given in flags.items() if given)]


@click.command(epilog=common.examples("ralph pr", "ralph pr --draft --branch cart", "ralph pr --no-push"))
@click.option("--branch", metavar="NAME", help="The branch to make; by default the last one, or BRANCH-pr.")
@click.option("--no-push", is_flag=True, help="Only make and verify the branch. It needs no remote and calls no agent.")
@click.option("--draft", is_flag=True, help="Open the pull request as a draft.")
@click.option("--with-plan", is_flag=True, help="Add the plan and Ralph's other files, in a last commit.")
@click.option("--allow-test-changes", is_flag=True, help="Let your own changes to tests and checks pass.")
@common.ci_options
@common.agent_options()
@common.budget_options
def pr_command(
    branch: str | None, no_push: bool, draft: bool, with_plan: bool, allow_test_changes: bool, **ci: object
) -> int:
    """Make the branch that one would merge, open or update its pull request, and fix it until CI is green.

    The branch has a commit for each task, on the default branch, without Ralph's bookkeeping, and is verified at its
    tip. Run it again after more tasks or any stop. Exits 0 if it is verified and green, and 2 if not.
    """
    if draft and no_push:
        raise click.UsageError("`--draft` is for a pull request, and `--no-push` opens none.")
    request = PullOptions(
        branch, push=not no_push, draft=draft, with_plan=with_plan, allow_test_changes=allow_test_changes, ci=ci
    )
    return deliver(request)


def check_access() -> None:
    """Find out before a loop spends anything whether its pull request can be made."""
    from ralph.cli.deliver import issue_flow

    repo = issue_flow.open_repo(common.project(), set_up=False)
    if repo.has_forge:
        issue_flow.probe(repo, "none")
    repo.rehearse_push()


def deliver(request: PullOptions, flags: Mapping[str, object] = {}) -> int:
    """Carry out `ralph pr`, and return its exit code. `flags` are settings for the agent's fixes."""
    from ralph.cli.deliver import issue_flow
    from ralph.delivery.pr import proposal
    from ralph.delivery.pr.plan_branch import PlanBranch
    from ralph.run.session.stop import Stop
    from ralph.system.repo.checkout import Checkout
    from ralph.system.repo.git import Git

    folder = common.project().resolve()
    git, journal = Git.require(folder), common.journal()
    repo = issue_flow.open_repo(folder, set_up=False, **request.ci)
    if request.push and repo.has_forge:
        issue_flow.probe(repo, "none")
    source = proposal.source_branch(git, journal, folder, proposal.base_name(repo, online=request.push))
    name = request.branch or proposal.last_name(git, source).get() or f"{source}-pr"
    topic = PlanBranch(repo, name, folder.relative_to(git.root), request.arguments(), draft=request.draft)
    try:
        with topic.claimed():
            checkout = Checkout(git, folder)
            checkout.state.mkdir(exist_ok=True)
            proposed = proposal.propose(
                topic, checkout, journal, source, online=request.push, with_plan=request.with_plan
            )
            _verify(proposed, request)
            proposal.adopt(proposed, issue_flow.show_notice)
        if request.push and repo.has_forge:
            return _follow(proposed, flags)
        if request.push:
            _push(proposed, flags)
        return _end_locally(proposed)
    except Stop as stop:
        return _end(stop.why, stop.next, passed=stop.reason == "complete")


def budget_left(budget: "Budget", stopped: "RunStopped") -> dict[str, object]:
    """Give what a loop has left of its budget as flags, so that the fixes after it do not get the whole again."""
    spent = {"max_cost": stopped.usage.cost or 0, "max_tokens": stopped.usage.tokens, "max_time": stopped.seconds}
    least = {"max_cost": 0.01, "max_tokens": 1, "max_time": 1}  # a budget of nothing cannot be set
    caps = {name: getattr(budget, name) for name in spent}
    return {f"budget.{name}": max(cap - spent[name], least[name]) for name, cap in caps.items() if cap}


def _verify(proposed: "BranchProposal", request: PullOptions) -> None:
    """Show the new version and verify its tip. Raises `Stop` if it does not pass."""
    from ralph.checking.branch import Target
    from ralph.cli.check import verifying
    from ralph.run.session.stop import Stop
    from ralph.text import listing, one_line
    from ralph.views import style

    topic, work, tip = proposed.topic, proposed.work, proposed.version.tip
    style.echo(style.bold(topic.branch), style.dim(f"  from {work.name}"))
    span = f"{work.base}..{tip}"
    for line in topic.git.fields("log", "-z", "--reverse", "--no-show-signature", "--format=%h %s", span):
        commit, _, subject = line.partition(" ")
        style.echo("  ", style.dim(f"{commit} "), one_line(subject))
    left_out = {} if request.with_plan else work.bookkeeping()
    if left_out:
        style.echo("  ", style.dim(one_line(f"Left out: {listing(left_out, 6)}", 400)))
    for warning in proposed.version.warnings:
        style.echo(style.WARN, warning)
    target = Target(tip, work.bookkeeping())
    if verifying.check(common.project(), proposed.fork, target, allow_test_changes=request.allow_test_changes):
        why = f"{topic.branch} stays as it was, because {tip[:7]} does not pass."
        raise Stop("red", why, f"merge the base into {work.name}, put it right there, then {topic.advice.resume}")


def _push(proposed: "BranchProposal", flags: Mapping[str, object]) -> None:
    """Push to a remote that has no forge."""
    from ralph import config
    from ralph.delivery import branch
    from ralph.views import style

    topic = proposed.topic
    is_sandboxed = config.load(topic.project, {**common.flags(), **flags}).sandbox.enabled
    branch.replace_remote(topic, proposed.remote or "", hooks_in=None if is_sandboxed else topic.git)
    name = topic.repo.upstream.name
    style.echo(style.PASS, f"Pushed {topic.branch} to {name}.")
    style.echo(style.WARN, f"Ralph finds no forge at {name}, so it opens no pull request and follows no CI.")


def _end_locally(proposed: "BranchProposal") -> int:
    from ralph.text import listing

    topic = proposed.topic
    if conflicts := proposed.conflicts():
        why = f"{topic.branch} is verified, but conflicts with the base in {listing(conflicts)}."
        return _end(why, f"merge the base into {proposed.work.name}, then {topic.advice.resume}", passed=False)
    return _end(f"{topic.branch} is ready to merge, at {proposed.version.tip[:7]}.", "", passed=True)


def _follow(proposed: "BranchProposal", flags: Mapping[str, object]) -> int:
    """Push and follow CI in a worktree, which stays only if work is unfinished in it."""
    from ralph.cli.deliver import issue_flow
    from ralph.delivery import branch, flow, removal
    from ralph.delivery.worktree import Worktree
    from ralph.run.session.stop import Stop

    topic, unfinished = proposed.topic, True

    def follow(worktree: Worktree) -> Stop:
        nonlocal unfinished
        try:
            if proposed.remote and proposed.rewrites_remote:
                known = proposed.remote
                flow.patiently(worktree, lambda _: branch.replace_remote(topic, known, branch.hooks_in(worktree)))
            return flow.see_through(worktree)
        finally:
            unfinished = bool(worktree.session.main.drafts.all())

    code = issue_flow.work(topic, "pr", follow, flags)
    if not unfinished:
        with topic.claimed():
            removal.remove_worktree(topic, issue_flow.show_notice)
    return code


def _end(why: str, next: str, *, passed: bool) -> int:
    from ralph.views import style

    style.echo(style.PASS if passed else style.FAIL, why)
    if next:
        style.echo(style.NEXT, next)
    return 0 if passed else 2
