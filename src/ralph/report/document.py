"""The write-up of some runs, for the person who must review their work. `report.md` lays it out."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path

from ralph.journal import analytics, attention, figures
from ralph.journal import events as e
from ralph.journal.history import History, finding_key, last_reviews
from ralph.journal.state import events_in
from ralph.journal.store import Journal
from ralph.report import markup

_CUT = "\n\nThis report is cut short. `ralph report` prints all of it.\n"


def markdown(
    journal: Journal,
    run_ids: Sequence[str],
    *,
    title: bool = True,
    limit: int | None = None,
    criteria: Mapping[tuple[str, str], Sequence[str]] = {},
) -> str:
    """Write a report on these runs together. Past `limit` characters, whole lines are left off the end.

    `criteria` are the plan's, by id and title, for tasks of whose criteria the journal has no record.
    """
    history = History.of_runs(journal, run_ids)
    covered = [run for run in history.runs.values() if run.start]
    if not covered:
        return ""
    layout = figures.templates(Path(__file__).parent)
    layout.filters |= {"prose": markup.prose, "code": markup.code, "finding_key": finding_key}
    pieces = layout.get_template("report.md").generate(
        title=title,
        runs=covered,
        tasks=history.worked_on(),
        planned_criteria=criteria,
        attention=attention,
        reviews=last_reviews(covered),
        surveys=events_in(covered, e.Surveyed),
        rungs=analytics.rungs(covered),
        usage=sum((run.usage for run in covered), e.Usage()),
        row=markup.row,
    )
    written = io.StringIO()
    written.writelines(pieces)  # a list of all the pieces would take ten times the memory of the text
    text = written.getvalue().strip() + "\n"
    if limit is None or len(text) <= limit:
        return text
    return text[: limit - len(_CUT)].rpartition("\n")[0] + _CUT
