"""A review's lines in the progress log."""

from collections.abc import Sequence

from ralph.journal.events import ACCEPTANCE, Reviewed, RunStarted
from ralph.run.session.session import Session
from ralph.run.sources import progress
from ralph.run.workspace import own
from ralph.system import files

STATUS = {"pass": "passed", "needs_work": "needs work", "none": "gave no verdict"}
_VERDICTS = {"pass": "PASSED", "needs_work": "NEEDS_WORK", "none": "NONE"}


def write(session: Session, heard: Sequence[Reviewed], *, commit: bool) -> None:
    """Add some verdicts to the log of the plan that was last worked on here. A project without one is given none."""
    folder = session.folder
    starts = (each.event for each in reversed(session.journal.read(RunStarted)))
    plan = next((folder / start.plan for start in starts if start.plan and start.folder == str(folder)), None)
    path = session.main.locate(progress.locate(folder, plan) if plan and plan.exists() else folder / progress.FILE)
    if (log := files.read(path)) is None or not heard:
        return
    text, outcomes = "", {}
    for result in heard:
        who = f"{progress.stamp()} - {result.reviewer} ({result.level})"
        text += f"[Review] {who}\nVerdict: {_VERDICTS[result.verdict]}\n"
        for each in result.findings:
            text += f"- {each.id} ({each.severity}) {each.place and each.place + ': '}{each.message}\n"
        text += "\n"
        outcomes[result.reviewer] = f"[Review Loop] {who}: {STATUS[result.verdict]}\n"
    files.write(path, progress.appended(log, text + "".join(outcomes.values())))
    if commit:
        session.checkout.pinned.add(session.checkout.relative(path.resolve()))
        what = ACCEPTANCE if ACCEPTANCE in outcomes else "review"
        session.main.settle(pinned=True, message=f"chore: record the {what}")
    else:
        own.remember(folder, [path])
