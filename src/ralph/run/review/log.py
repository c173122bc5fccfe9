"""A review's lines in the progress log."""

from collections.abc import Sequence
from pathlib import Path

from ralph.journal import figures
from ralph.journal.events import ACCEPTANCE, Reviewed, RunStarted
from ralph.run.session.session import Session
from ralph.run.sources import progress
from ralph.run.workspace import own
from ralph.system import files


def write(session: Session, heard: Sequence[Reviewed], *, commit: bool) -> None:
    """Add some verdicts to the log of the plan that was last worked on here. A project without one is given none."""
    folder = session.folder
    starts = (each.event for each in reversed(session.journal.read(RunStarted)))
    plan = next((folder / start.plan for start in starts if start.plan and start.folder == str(folder)), None)
    path = session.main.locate(progress.locate(folder, plan) if plan and plan.exists() else folder / progress.FILE)
    if (log := files.read(path)) is None or not heard:
        return
    latest = {result.reviewer: result for result in heard}
    template = figures.templates(Path(__file__).parent).get_template("log.txt")
    files.write(path, progress.appended(log, template.render(heard=heard, latest=latest, now=progress.stamp())))
    if commit:
        session.checkout.pinned.add(session.checkout.relative(path.resolve()))
        what = ACCEPTANCE if ACCEPTANCE in latest else "review"
        session.main.settle(pinned=True, message=f"chore: record the {what}")
    else:
        own.remember(folder, [path])
