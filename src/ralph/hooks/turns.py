"""Whether a turn that has changed files may end, and what the agent and the user are told."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from ralph.checking.report import Report
from ralph.hooks import auditing, bases
from ralph.hooks.glance import Glance
from ralph.hooks.memory import Memory
from ralph.journal.events import Finding
from ralph.system.repo import work_tree
from ralph.text import one_line, plural, printable
from ralph.verify import feedback, markers

_LAST_REFUSAL = 3  # it is shown to the user, and does not block
_MOST_SHOWN = 5


def end(known: Memory, seen: Glance, message: str) -> dict[str, str]:
    """Check the session's work, note the outcome in `known`, and give the hook's reply."""
    reply: dict[str, str] = {}
    with bases.own_checkout(Path(os.fsdecode(known.folder))) as checkout:
        auditing.require_no_run(checkout)
        tree = work_tree.snapshot(checkout)
        bases.follow_head(known, seen, checkout)
        if tree not in (known.base, known.settled):
            reply = decide(known, auditing.audit(checkout, known.base, tree), markers.read(message))
    known.in_turn = "decision" in reply
    if not known.in_turn:
        known.settled, known.stamp, known.refusals = tree, seen.stamp, 0
    return reply


def decide(known: Memory, report: Report, said: markers.Said) -> dict[str, str]:
    """Give the reply to a report, and note declarations and refusals in `known`."""
    told: list[str] = []
    refusals = [each for each in report.findings if not (each.waivable and each.message in known.declared)]
    declared = [each for each in refusals if each.waivable and said.test_change]
    if declared:
        known.declared += [each.message for each in declared]
        refusals = [each for each in refusals if each not in declared]
        told += listed(f"The agent changed existing checks, and says: {one_line(said.test_change, 400)}", declared)

    if refusals and said.claim == "blocked":
        told += listed(f"The work does not pass, and the agent is blocked: {one_line(said.summary, 400)}", refusals)
    elif refusals:
        known.refusals += 1
        if known.refusals < _LAST_REFUSAL:
            told.append(f"Ralph: Sent back with {plural(len(refusals), 'finding')}.")
            return {"decision": "block", "reason": _reason(refusals), "systemMessage": "\n".join(told)}
        told += listed(f"The work was refused {_LAST_REFUSAL} times, and still does not pass.", refusals)
    told += remarks(report)
    return {"systemMessage": "\n".join(told)} if told else {}


def remarks(report: Report) -> Iterator[str]:
    """Give the lines about what the user should know, though it refuses nothing."""
    if report.red:
        yield from listed("These failed before this work too. `ralph baseline accept` sets them aside.", report.red)
    for concern in report.concerns:
        yield f"Ralph: {one_line(concern.message, 600)}"


def listed(heading: str, findings: Sequence[Finding]) -> Iterator[str]:
    yield f"Ralph: {heading}"
    for finding in findings[:_MOST_SHOWN]:
        yield f"- {one_line(finding.message, 300)}"
    if len(findings) > _MOST_SHOWN:
        yield f"- and {len(findings) - _MOST_SHOWN:,} more"


def _reason(refusals: Sequence[Finding]) -> str:
    failures_first = sorted(refusals, key=lambda finding: finding.waivable)
    lines = [
        f"Ralph has checked the work of this session, and refuses it: {plural(len(refusals), 'finding')}.",
        *feedback.describe(failures_first),
        "Put this right, and it is checked again when you finish. If you cannot, or if someone else made these "
        "changes, leave them and end your message with <Blocked>why</Blocked>. Start a new line for each such tag.",
    ]
    return printable("\n".join(lines))
