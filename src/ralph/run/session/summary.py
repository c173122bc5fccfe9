"""`.ralph/session.json`: a summary of the run for people and scripts. Resuming reads the journal, not this."""

import json
import os
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from ralph.errors import RalphError
from ralph.journal.events import RunStarted, RunStopped
from ralph.run.session.history import History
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


def write(folder: Path, run: str, start: RunStarted, began: float, history: History, stop: RunStopped | None) -> None:
    summary = {
        "metadata": {
            "version": _VERSION,
            "session_id": run,
            "pid": os.getpid(),
            "created_at": datetime.fromtimestamp(began, UTC).isoformat(timespec="seconds"),
            "saved_at": datetime.now(UTC).isoformat(timespec="seconds"),
        },
        "loop_state": {
            "session_id": run,
            "plan": start.plan,
            "mode": start.phase.title(),
            "iteration": history.iterations,
            "stagnation_count": history.stalled,
            "last_commit_hash": history.landed[-1].commit if history.landed else None,
            "tasks_done": len(history.landed),
            "blocked": list(history.blocked),
            "tokens": history.usage.tokens,
            "cost_usd": history.usage.cost,
            "stop_reason": stop and stop.reason,
        },
    }
    files.write(folder / FILE, json.dumps(summary, indent=2) + "\n")
