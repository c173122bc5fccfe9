"""The doubts about work that was accepted."""

from ralph.journal.events import Concern, Landed
from ralph.journal.figures import MEANINGS
from ralph.text import listing, statements

NO_GATE_RAN = "No gate ran: nothing was built, tested or linted. Add `[[quality.checks]]` to ralph.toml."

# Worst first.
LABELS: dict[str, str] = {
    "acceptance": "Failed in use",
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


def of_task(landed: Landed) -> list[Concern]:
    """List a task's concerns: those that it was given, and those that its other fields imply."""
    found = list(landed.concerns)
    for criterion in landed.criteria:
        if criterion.state == "unverified":
            why = f" ({criterion.note})" if criterion.note else ""
            found.append(Concern("unverified", criterion.text + why))
    if landed.evidence == "claimed" and all(concern.kind != "unchecked" for concern in found):
        found.append(Concern("unchecked", f"{MEANINGS['claimed']}."))
    if landed.waived:
        why = f" The agent's reason: {landed.test_change}" if landed.test_change else ""
        what = f"It changed existing checks, and the judge allowed it: {statements(landed.waived, 1)}."
        found.append(Concern("waived", what + why))
    if landed.flaky:
        found.append(Concern("flaky", f"Failed and then passed on the same code: {listing(landed.flaky)}"))
    return found
