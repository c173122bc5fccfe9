"""A review's lines in the progress log."""

from collections.abc import Collection, Iterable
from pathlib import Path

from ralph.journal.events import Reviewed, RunStarted
from ralph.run.session.session import Session
from ralph.run.sources import progress
from ralph.run.workspace import own
from ralph.system import files

STATUS = {"pass": "passed", "needs_work": "needs work", "none": "gave no verdict"}
_VERDICTS = {"pass": "PASSED", "needs_work": "NEEDS_WORK", "none": "NONE"}


def entry(result: Reviewed) -> str:
    findings = "".join(
        f"- {each.id} ({each.severity}) {each.place + ': ' if each.place else ''}{each.message}\n"
        for each in result.findings
    )
    return f"[Review] {_stamped(result)}\nVerdict: {_VERDICTS[result.verdict]}\n{findings}"


def write(session: Session, entries: Collection[str], final: Iterable[Reviewed], *, commit: bool) -> None:
    """A project that keeps no progress log is given none."""
    path = session.main.locate(_locate(session))
    if (log := files.read(path)) is None or not entries:
        return
    outcome = "".join(f"[Review Loop] {_stamped(result)}: {STATUS[result.verdict]}\n" for result in final)
    files.write(path, progress.appended(log, "\n".join([*entries, outcome])))
    if commit:
        session.checkout.pinned.add(session.checkout.relative(path.resolve()))
        session.main.settle(pinned=True, message="chore: record the review")
    else:
        own.remember(session.folder, [path])


def _stamped(result: Reviewed) -> str:
    return f"{progress.stamp()} - {result.reviewer} ({result.level})"


def _locate(session: Session) -> Path:
    """The log of the plan that was last worked on here."""
    folder = session.folder
    starts = (each.event for each in reversed(session.journal.read(RunStarted)))
    plan = next((folder / start.plan for start in starts if start.plan and start.folder == str(folder)), None)
    return progress.locate(folder, plan) if plan and plan.exists() else folder / progress.FILE
