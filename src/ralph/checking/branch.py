"""Checking a branch against the point where it left its base."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from ralph.checking import declarations, places, report
from ralph.checking.report import Report
from ralph.errors import RalphError
from ralph.gates import definitions
from ralph.journal.events import Concern, Emit, Event, Notice
from ralph.run.session.opening import open_session
from ralph.run.sources import plan_checks
from ralph.system.repo import work_tree
from ralph.system.repo.checkout import Checkout, Entry
from ralph.system.repo.git import Git
from ralph.text import one_line, plural
from ralph.verify import findings, ledger, obligations
from ralph.verify.base_trees import BaseTrees
from ralph.verify.change import Change
from ralph.verify.compare.tree_diff import TreeDiff
from ralph.verify.ledger import OnBranch
from ralph.verify.verdict import Verdict
from ralph.verify.verifier import Verifier


class Target(NamedTuple):
    """A commit to verify in place of the user's files."""

    commit: str
    own_files: Mapping[str, Entry | None]  # Ralph's own files, which it may lack; those that define the gates count


def check(folder: str | os.PathLike[str], base: str | None = None, *, allow_test_changes: bool = False) -> Report:
    """Check a branch with its uncommitted and new files: diff rules, gates, baseline and cross-check.

    The work is compared with the point where HEAD left `base`, by default the main branch. Nothing is printed or
    committed. Work that fails gives a report; `RalphError` is raised only if it cannot be checked.
    """
    project = Path(folder).expanduser().resolve()
    if not project.is_dir():
        raise RalphError(f"The project folder {project} does not exist.", "Check the path.")
    return since(project, fork_point(project, base), allow_test_changes=allow_test_changes)


def since(
    folder: Path,
    start: str | None,
    target: Target | None = None,
    *,
    allow_test_changes: bool,
    listener: Emit | None = None,
) -> Report:
    """Check the work since the commit `start`, and tell `listener` how that goes."""
    left_out: list[str] = []  # the report names these

    def emit(event: Event) -> None:
        if listener and not (isinstance(event, Notice) and event.text in left_out):
            listener(event)

    with open_session(folder, "verify") as session:
        checkout = session.checkout
        checkout.reset(start)
        before = checkout.indexed()
        tree = work_tree.snapshot(checkout)
        head = target.commit if target else checkout.git.resolve("HEAD")
        if target:
            before = _with_gates(checkout, before, target)
            tree = _with_gates(checkout, checkout.git.tree(target.commit), target)
        changed = plural(len(checkout.changes(before, tree)), "changed file")
        emit(Notice(f"{changed} since {start[:7] if start else 'the start'}"))
        trees = session.trees((*plan_checks.at(checkout, before), *plan_checks.of(folder)), emit=emit)
        left_out += trees.defined(before).left_out
        trees.preflight(before)
        landed = ledger.read(session.journal, checkout.git, start, head) if head else []
        change = Change(before, tree)
        found = reported(trees, change, _verdict(trees, change, landed), landed, allow_test_changes=allow_test_changes)
    return replace(found, base=start)


def _verdict(trees: BaseTrees, change: Change, landed: Sequence[OnBranch]) -> Verdict:
    """Check work that is no task, and hold it to the obligations of the tasks that have `landed` in it."""
    owed = obligations.in_force(each.landed for each in landed if each.commit)
    verdict = Verifier(trees).audit(replace(change, owed=obligations.commands(owed)), "fresh")
    unmet = obligations.unmet(owed, verdict.standing) if verdict.standing else []
    broken = [each for each in unmet if each.waivable and each.test not in verdict.ended]
    not_run = findings.shown(each for each in unmet if not each.waivable)
    return verdict.plus(broken, (Concern("skipped", each.message) for each in not_run))


def reported(
    trees: BaseTrees,
    change: Change,
    verdict: Verdict,
    landed: Sequence[OnBranch] = (),
    *,
    allow_test_changes: bool = False,
) -> Report:
    """Make a verdict's report. A change to a test passes if a judge allowed it or if it was declared, now or before."""
    diff = TreeDiff(trees.checkout, change.base, change.tree)
    waived = [each for each in verdict.findings if each.waivable]
    if change.declared:
        declarations.record(diff, waived)
    if waived and not allow_test_changes:
        config = trees.defined(change.base).config
        allowed = ledger.waived(landed, diff, config) | declarations.waived(diff, waived, config)
        waived = [each for each in waived if ledger.place(each.key) in allowed]
    return places.locate(trees.checkout, report.of(verdict, waived))


def pushed(folder: Path, base: str | None, old: str, new: str) -> tuple[str | None, Target]:
    """Give the start and the commit to check for a push that moves a branch of the remote from `old` to `new`."""
    new = Git.require(folder).resolve(f"{new}^{{commit}}") or new
    start = fork_point(folder, base, new)
    if base is None and start == new:  # the main branch, which would be compared with itself
        start = fork_point(folder, old, new)
    return start, Target(new, {})


def fork_point(folder: Path, base: str | None, head: str = "HEAD") -> str | None:
    """Find where HEAD left the base. A repository without a commit has no such place."""
    git = Git.require(folder)
    if base is None:
        if not git.resolve("HEAD"):
            return None
        guesses = (git.default_branch(), "origin/HEAD", "origin/main", "origin/master", git.branch())
        base = next((name for name in guesses if name and git.resolve(name)), None)
        if base is None:
            raise RalphError("HEAD is detached, and there is no main branch.", "Say what to compare with: --base REF.")
    if not (commit := git.resolve(f"{base}^{{commit}}")):
        raise RalphError(f"There is no commit or branch `{one_line(base)}`.", "Check `--base`, or fetch it first.")
    related, fork = git.ask("merge-base", commit, head)
    if not related:
        raise RalphError(
            f"HEAD and `{one_line(base)}` share no history.", "In a shallow clone, run `git fetch --unshallow` first."
        )
    return fork


def _with_gates(checkout: Checkout, tree: str, target: Target) -> str:
    """Give a tree the gates and the accepted failures that the work was done under."""
    names = {checkout.relative(name) for name in (*definitions.sources(checkout, tree), "AGENTS.md")}
    return checkout.overlay(tree, {path: entry for path, entry in target.own_files.items() if path in names})
