"""Whether a turn that has changed files may end, and what the agent and the user are told."""

from collections.abc import Iterator, Sequence

from ralph.checking.report import Report
from ralph.hooks import auditing, bases, leaks, prose
from ralph.hooks.glance import Glance, is_prose
from ralph.hooks.memory import Memory, Seen, Watched
from ralph.journal.events import Finding
from ralph.system.repo import work_tree
from ralph.system.repo.checkout import Checkout
from ralph.text import one_line, plural, printable
from ralph.verify import feedback, markers

_LAST_REFUSAL = 3  # it is shown to the user, and does not block
_MOST_SHOWN = 5
_MOST_TOLD = 60  # to the agent, so that one repair can deal with them all


def end(known: Memory, changed: Seen, message: str) -> dict[str, str]:
    """Check the work in each checkout that has changed, note the outcome in `known`, and give the hook's reply."""
    said = markers.read(message)
    checked = [_check(known, watched, seen, declared=bool(said.test_change)) for watched, seen in changed]
    reply = _decide(known, [report for _, report in checked if report], said)
    if "decision" not in reply:
        for (watched, _), (tree, _) in zip(changed, checked, strict=True):
            watched.settled = tree
    return reply


def _check(known: Memory, watched: Watched, seen: Glance, *, declared: bool) -> tuple[str, Report | None]:
    """Return a checkout's tree, with its report if there was anything to check. Work that passes becomes the base."""
    with bases.own_checkout(watched.folder) as checkout:
        auditing.require_no_run(checkout)
        tree = work_tree.snapshot(checkout)
        base = bases.for_turn(checkout, known, watched, seen, tree)
        watched.base = base.tree
        watched.head = seen.stamp.head
        watched.branch = seen.branch
        watched.may_check_prose = prose.is_checked(watched.folder)
        if tree == watched.settled or not (base.sides or known.refusals or _has_work(checkout, watched, tree)):
            return tree, None
        sides = base.sides or watched.sides
        report = auditing.audit(checkout, base.tree, tree, sides, declared=declared)
    if report.findings:
        watched.sides = sides
    else:
        watched.base = tree
        watched.sides = ()
    return tree, report


def _has_work(checkout: Checkout, watched: Watched, tree: str) -> bool:
    """Tell whether a tree differs from the base in anything that a check could refuse."""
    changed = checkout.entries(watched.base, tree)
    if any(watched.may_check_prose or not is_prose(path) for path in changed):
        return True
    return leaks.is_suspect(watched.folder, watched.base, changed)


def _decide(known: Memory, reports: Sequence[Report], said: markers.Said) -> dict[str, str]:
    """Give the reply to a turn's reports, and count a refusal in `known`."""
    told: list[str] = []
    refusals = [finding for report in reports for finding in report.findings]
    declared = [finding for report in reports for finding in report.waived]
    if declared and said.test_change:
        told += listed(f"The agent changed existing checks, and says: {one_line(said.test_change, 400)}", declared)
    if refusals and said.claim == "blocked":
        told += listed(f"The work does not pass, and the agent is blocked: {one_line(said.summary, 400)}", refusals)
    elif refusals:
        known.refusals += 1
        if known.refusals < _LAST_REFUSAL:
            told.append(f"Ralph: Sent back with {plural(len(refusals), 'finding')}.")
            return {"decision": "block", "reason": _reason(refusals), "systemMessage": "\n".join(told)}
        told += listed(f"The work was refused {_LAST_REFUSAL} times, and still does not pass.", refusals)
    told += (line for report in reports for line in remarks(report))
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
        *feedback.describe(failures_first, most=_MOST_TOLD),
        "Put this right, and it is checked again when you finish. If you cannot, or if someone else made these "
        "changes, leave them and end your message with <Blocked>why</Blocked>. Start a new line for each such tag.",
    ]
    return printable("\n".join(lines))
