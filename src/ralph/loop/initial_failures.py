"""Failures that were there before any task. The user accepts them by name, or they are work to do."""

from collections.abc import Sequence

from ralph.errors import RalphError
from ralph.journal.events import Finding, Notice
from ralph.loop.session.session import Session
from ralph.loop.session.stop import Stop
from ralph.loop.sources.source import Source, TaskList
from ralph.loop.task.job import RunContext
from ralph.loop.workspace.workspaces import Workspace
from ralph.plans import Task
from ralph.system import files
from ralph.text import listing, plural
from ralph.verify.gates import baseline
from ralph.verify.verifier import Verifier

_NAMED = 30


def survey(work: RunContext, bench: Workspace) -> None:
    """Run the gates before anything is spent, and say what is red."""
    session, home, checkout = work.session, work.session.home, bench.checkout
    work.verifier.preflight(checkout, home.tip.tree)
    standing = work.verifier.standing(checkout, home.tip.tree)
    if not standing.red:
        return
    if not (bench.in_place or home.user_may_edit):
        _compare_with_checkout(work, standing.red)
    session.emit(Notice(f"Red before any work: {_named(standing.red)}", "warning"))
    if work.options.accept_red(standing):
        work.verifier.accept(checkout, home.tip.tree)
        files.write(session.folder / baseline.FILE, (checkout.folder / baseline.FILE).read_bytes())
        home.settle(pinned=True)
    else:
        session.emit(Notice("The run is not complete until that passes, or `ralph baseline accept` sets it aside."))


def now(work: RunContext, bench: Workspace) -> tuple[Finding, ...]:
    tip = work.session.home.settle()
    if not bench.in_place:
        bench.show(tip, tip.tree)
    return work.verifier.standing(bench.checkout, tip.tree).red


def errand(source: Source, failures: Sequence[Finding]) -> TaskList:
    described = "\n".join(f"- {finding.check}: {finding.message}" for finding in failures[:_NAMED])
    task = Task(
        "gates",
        "Fix the checks that still fail",
        f"Every task is done, but these failures remain:\n\n{described}",
        ("Every required check passes.", "The cause is fixed; no check is weakened or bypassed."),
    )
    return TaskList([task], lambda _: "fix: make the failing checks pass", source.plan().context, needs_green=True)


def stop(session: Session, failures: Sequence[Finding]) -> Stop:
    why = f"Every task is done, but {plural(len(failures), 'failure')} from before the work stayed: {_named(failures)}"
    return Stop("red", why, f"{session.again} to try again, or ralph baseline accept")


def _compare_with_checkout(work: RunContext, failures: Sequence[Finding]) -> None:
    session = work.session
    afresh = Verifier(session.config, lambda _: None, session.logs / "checkout", checks=work.source.plan().checks)
    failing = {finding.check for finding in afresh.standing(session.checkout, session.home.tip.tree).red}
    if only_there := [finding for finding in failures if finding.check not in failing]:
        raise RalphError(
            f"This passes in your checkout, but not in a new worktree: {_named(only_there)}",
            "Have `[worktree] setup` and `copy` in ralph.toml give a worktree its dependencies and local files.",
        )


def _named(failures: Sequence[Finding]) -> str:
    return listing(finding.message for finding in failures)
