"""Verifying a branch or a commit outside a run, and showing the result."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import asdict

from ralph.cli import common
from ralph.errors import RalphError
from ralph.journal.events import Event, Finding, GateRan
from ralph.loop.session.opening import LARGEST_FILE, open_session
from ralph.loop.sources import plan_checks
from ralph.system.repo.checkout import Checkout, Entry
from ralph.system.repo.git import Git
from ralph.text import clip, listing, one_line, plural
from ralph.ui import style
from ralph.ui.style import dim
from ralph.ui.terminal import Terminal, narration
from ralph.verify import waivers
from ralph.verify.compare.comparison import capped
from ralph.verify.gates import definitions
from ralph.verify.model import Verdict

_DETAIL_LIMIT = 500


class Target(NamedTuple):
    """A commit to verify in place of the user's files."""

    commit: str
    own_files: Mapping[str, Entry | None]  # Ralph's own files, which it may lack; those that define the gates count


def check(
    folder: Path, start: str | None, target: Target | None = None, *, allow_test_changes: bool, as_json: bool = False
) -> int:
    """Verify the work since the commit `start`, show the result, and return the exit code."""
    ran: list[GateRan] = []
    narrates = not as_json or sys.stderr.isatty() or common.verbose()  # a caller may read both streams as one
    with Terminal(common.verbose(), stderr=as_json) as terminal, open_session(folder, "verify") as session:

        def emit(event: Event) -> None:
            if isinstance(event, GateRan):
                ran.append(event)
            if narrates:
                terminal(event)

        checkout, verifier = session.checkout, session.verifier(plan_checks.of(folder), emit=emit)
        checkout.reset(start)
        before, tree = checkout.indexed(), _work_tree(checkout)
        head = target.commit if target else checkout.git.resolve("HEAD")
        if target:
            before, tree = (_with_gates(checkout, each, target) for each in (before, checkout.git.tree(target.commit)))
        changed = plural(len(checkout.changes(before, tree)), "changed file")
        if narrates:
            style.echo(dim(f"{changed} since {start[:7] if start else 'the start'}"), err=as_json)
        verifier.preflight(checkout, before)
        verdict = verifier.audit(checkout, before, tree)
        allowed: set[str] = set()
        if head and verdict.findings:
            allowed = waivers.known(session.journal, checkout, session.config, start=start, head=head, tree=tree)
    waived = [each for each in verdict.findings if each.waivable and (allow_test_changes or each.message in allowed)]
    refusals = [finding for finding in verdict.findings if finding not in waived]
    named = {(finding.check, finding.message) for finding in refusals}
    red = verdict.standing.red if verdict.standing else ()
    old = [finding for finding in red if (finding.check, finding.message) not in named]
    if as_json:
        common.print_json(_document(start, verdict, refusals, waived, old, ran))
    else:
        _tell(verdict, refusals, waived, old)
    return 2 if refusals or old else 0


def fork_point(folder: Path, base: str | None) -> str | None:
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
    related, fork = git.ask("merge-base", commit, "HEAD")
    if not related:
        raise RalphError(
            f"HEAD and `{one_line(base)}` share no history.", "In a shallow clone, run `git fetch --unshallow` first."
        )
    return fork


def _work_tree(checkout: Checkout) -> str:
    """Snapshot the files. New ones are part of the work, since an agent may not have added them; huge ones are data."""
    checkout.reset(checkout.git.resolve("HEAD"))
    checkout.foreign.add(path for path in checkout.untracked() if (checkout.root / path).lstat().st_size > LARGEST_FILE)
    return checkout.snapshot()


def _with_gates(checkout: Checkout, tree: str, target: Target) -> str:
    """Give a tree the gates and the accepted failures that the work was done under."""
    names = {checkout.relative(name) for name in (*definitions.sources(checkout, tree), "AGENTS.md")}
    return checkout.overlay(tree, {path: entry for path, entry in target.own_files.items() if path in names})


def _tell(verdict: Verdict, refusals: list[Finding], waived: list[Finding], old: list[Finding]) -> None:
    if waived:
        style.echo(style.WARN, "Allowed")
        style.show(narration.findings(waived, common.verbose()))
    if old:
        style.echo(style.FAIL, "Red, but not through this change")
        style.show(narration.findings(capped(old), common.verbose()))
        style.echo(style.NEXT, "Fix these, or accept them with `ralph baseline accept`.")
    if refusals:
        style.echo(style.FAIL, style.bad("Refused"))
        for finding in refusals:
            style.echo("  ", dim(f"{one_line(finding.check)}: "), one_line(finding.message, 400))
            detail = finding.detail if common.verbose() else clip(finding.detail, _DETAIL_LIMIT)
            style.show(("    ", dim(line)) for line in detail.splitlines())
        style.show(("  ", dim(f"log: {log}")) for log in dict.fromkeys(each.log for each in refusals if each.log))
        if any(finding.waivable for finding in refusals):
            style.echo(style.NEXT, "If the changes to tests and checks are meant, add --allow-test-changes.")
    elif not old:
        checked = verdict.standing and verdict.standing.checked
        proof = f"  red to green: {listing(verdict.proof, 3)}" if verdict.proof else ""
        note = proof if checked else "  by the diff rules alone: no gate had anything to check"
        style.echo(style.PASS, style.good("Verified"), dim(note))


def _document(
    start: str | None,
    verdict: Verdict,
    refusals: list[Finding],
    waived: list[Finding],
    old: list[Finding],
    ran: list[GateRan],
) -> dict[str, object]:
    last = {event.name: event for event in ran if event.stage == "baseline"}
    last |= {event.name: event for event in ran if event.stage in ("first", "attempt") or event.flaky}
    keys = ("name", "status", "summary", "required", "seconds", "log")
    return {
        "passed": not (refusals or old),
        "base": start,
        "tree": verdict.tree,
        "findings": list(map(asdict, refusals)),
        "waived": list(map(asdict, waived)),
        "red": list(map(asdict, old)),
        "gates": [{key: getattr(event, key) for key in keys} for event in last.values()],
        "proof": verdict.proof,
        "flaky": verdict.flaky,
    }
