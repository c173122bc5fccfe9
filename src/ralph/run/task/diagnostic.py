"""What a person needs when a run gives up: a summary to act on, and a file with the rest."""

import json
import time
from datetime import UTC, datetime

import msgspec

from ralph.journal.events import Event, PhaseChanged, Predicted, Supervised
from ralph.journal.store import Record
from ralph.run.session.stop import Stop
from ralph.run.task.job import Job
from ralph.system import files
from ralph.text import one_line, plural, redact

_EVENTS = 20


def give_up(job: Job, stalled: int) -> Stop:
    """Write the diagnostic file, and return the stop that sums it up."""
    session, task = job.session, job.task
    git = session.checkout.git
    draft = job.draft
    last = job.history.ended[-1]
    helped = [each.event for each in session.journal.read(PhaseChanged, Supervised, run=session.run, task=task.id)]
    risk = session.journal.latest(Predicted, run=session.run, task=task.id)
    lines = [f"{plural(stalled, 'attempt')} in a row made no progress, the last on {task.id} - {task.title}."]
    lines += [f"It stands at: {finding.message}" for finding in last.findings[:3]]
    if last.summary:
        lines.append(f"The agent said: {one_line(last.summary)}")
    diagnoses = [each.diagnosis for each in helped if isinstance(each, Supervised)]
    if diagnoses:
        lines.append(f"The supervisor found: {one_line(diagnoses[-1], 400)}")
    recent: list[Record[Event]] = session.journal.read(run=session.run, last=_EVENTS)
    report = {
        "summary": "\n".join(lines),
        "task": task.id,
        "run": session.run,
        "generated_at": datetime.now(UTC).isoformat(timespec="seconds"),
        "git_status": git("status", "--short"),
        "git_diff_summary": git("diff-tree", "-r", "--stat", draft.base.tree, draft.tree),
        "recent_commits": git("log", "--max-count=10", "--format=%h %s").splitlines(),
        "test_output": "\n\n".join(f"{each.message}\n{each.detail}".strip() for each in last.findings),
        "recent_events": [
            {"event": type(each.event).__name__, "at": each.at, **msgspec.to_builtins(each.event)} for each in recent
        ],
        "predictor_summary": msgspec.to_builtins(risk.event) if risk else None,
        "preventive_actions_taken": msgspec.to_builtins(helped),
    }
    name = f".ralph/diagnostic-{int(time.time())}.json"
    files.write(session.folder / name, redact(json.dumps(report, indent=2)) + "\n")
    lines.append(f"The details are in {name}.")
    cure = f'ralph hint "what to try", or a smaller task; then {session.resume_command}'
    return Stop("stagnation", "\n".join(lines), cure)
