"""`.ralph/session.json`: a summary of the run for people and scripts. Resuming reads the journal, not this."""

import json
import os
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from ralph.errors import RalphError
from ralph.journal.events import RunStarted
from ralph.journal.state import RunState
from ralph.system import files

FILE = ".ralph/session.json"
_VERSION = 1


class _Metadata(msgspec.Struct):
    version: int


class _Summary(msgspec.Struct):
    metadata: _Metadata


def examine(folder: Path) -> str:
    """Move a damaged file aside, and return the warning."""
    data = files.read(folder / FILE)
    try:
        version = _VERSION if data is None else msgspec.json.decode(data, type=_Summary).metadata.version
    except (msgspec.DecodeError, UnicodeDecodeError):
        return f"{FILE} was damaged and is now {files.set_aside(folder / FILE, 'damaged').name}."
    if version > _VERSION:
        raise RalphError(f"{FILE} was written by a newer Ralph (format {version}).", "Upgrade Ralph, or move the file.")
    return ""


def write(folder: Path, start: RunStarted, run: RunState) -> None:
    summary = {
        "metadata": {
            "version": _VERSION,
            "session_id": run.id,
            "pid": os.getpid(),
            "created_at": datetime.fromtimestamp(run.records[0].at, UTC).isoformat(timespec="seconds"),
            "saved_at": datetime.now(UTC).isoformat(timespec="seconds"),
        },
        "loop_state": {
            "session_id": run.id,
            "plan": start.plan,
            "mode": start.phase.title(),
            "iteration": run.iterations,
            "stagnation_count": run.stalled,
            "last_commit_hash": run.landed[-1].commit if run.landed else None,
            "tasks_done": len(run.landed),
            "blocked": list(run.blocked),
            "tokens": run.usage.tokens,
            "cost_usd": run.usage.cost,
            "stop_reason": run.stop and run.stop.reason,
        },
    }
    files.write(folder / FILE, json.dumps(summary, indent=2) + "\n")
