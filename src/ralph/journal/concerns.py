"""What a person should look at first in accepted work, worst first."""

from collections.abc import Iterable

from ralph.journal.events import Concern, ConcernKind, Criterion, Event, GateRan, Landed, Surveyed
from ralph.journal.figures import MEANINGS
from ralph.text import listing

NO_GATE_RAN = "No gate ran: nothing was built, tested or linted. Add `[[quality.checks]]` to ralph.toml."

# Worst first.
LABELS: dict[ConcernKind, str] = {
    "unchecked": "Unchecked",
    "unverified": "Nobody verified",
    "waived": "Checks changed",
    "instructions": "Instructions changed",
    "untested": "Untested",
    "skipped": "Skipped test",
    "environment": "Environment",
    "flaky": "Flaky",
    "note": "Note",
}


def rank(concern: Concern) -> int:
    """Sort key that puts the worst concern first."""
    return list(LABELS).index(concern.kind)


def is_about(concern: Concern, criterion: Criterion) -> bool:
    """Tell whether a concern says that nobody verified this criterion."""
    return concern.kind == "unverified" and criterion.text in concern.message


def of_task(landed: Landed) -> list[Concern]:
    """List a task's concerns: those that it was given, and those that its other fields imply.

    A journal of version 1.0 has only the second sort.
    """
    found = list(landed.concerns)
    given = {concern.kind for concern in found}
    for criterion in landed.criteria:
        if criterion.state == "unverified" and not any(is_about(each, criterion) for each in landed.concerns):
            why = f" ({criterion.note})" if criterion.note else ""
            found.append(Concern("unverified", criterion.text + why))
    if landed.evidence == "claimed" and "unchecked" not in given:
        found.append(Concern("unchecked", f"{MEANINGS['claimed']}."))
    if landed.waived and "waived" not in given:
        found.append(Concern("waived", _waiver(landed)))
    if landed.flaky and "flaky" not in given:
        found.append(Concern("flaky", f"Failed and then passed on the same code: {listing(landed.flaky)}"))
    return sorted(found, key=rank)


def _waiver(landed: Landed) -> str:
    first, *others = landed.waived
    more = f" (and {len(others):,} more)" if others else ""
    why = f" The agent's reason: {landed.test_change}" if landed.test_change else ""
    return f"It changed existing checks, and the judge allowed it: {first.removesuffix('.')}{more}.{why}"


def gather(landed: Iterable[Landed], of_run: Iterable[Concern] = ()) -> list[tuple[Concern, list[str]]]:
    """List each distinct concern once, worst first, with the ids of the tasks that have it."""
    tasks: dict[Concern, list[str]] = {concern: [] for concern in of_run}
    for each in landed:
        for concern in of_task(each):
            tasks.setdefault(concern, []).append(each.task)
    return sorted(tasks.items(), key=lambda item: rank(item[0]))


def no_gate_ran(events: Iterable[Event]) -> bool:
    """Tell whether these events show work that was accepted although no gate ever ran."""
    has_landed = False
    for event in events:
        match event:
            case GateRan(status="passed" | "failed") | Surveyed(is_gated=True) | Landed(evidence="proven" | "checked"):
                return False
            case Landed():
                has_landed = True
    return has_landed
