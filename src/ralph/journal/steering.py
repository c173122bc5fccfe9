"""Orders for a run from another terminal. They go into the journal, where the run reads them before each attempt."""

from typing import Literal

from ralph.errors import RalphError
from ralph.journal import runs
from ralph.journal.events import Steered
from ralph.journal.state import RunState
from ralph.journal.store import Journal
from ralph.text import listing, redact

HINT_LIMIT = 4000
REASON_LIMIT = 20_000

Order = Literal["pause", "resume", "stop"]
_EFFECTS = {
    "pause": "The run will pause after this attempt. `ralph resume` lets it go on.",
    "resume": "The run goes on.",
    "stop": "The run will stop after this attempt. Ctrl-C in its terminal stops it at once; both keep its work.",
}


def target(journal: Journal) -> runs.Start | None:
    """Find the living run that an order from this folder is meant for."""
    living = runs.alive(journal)
    if len(living) > 1:
        folders = listing(start.event.folder for start in living)
        raise RalphError(f"Ralph is running in several folders: {folders}.", "Choose one with `--project FOLDER`.")
    return living[0] if living else None


def order(journal: Journal, start: runs.Start | None, command: Order) -> str:
    """Give a living run an order. Returns what will happen, in words for the user."""
    if start is None or not runs.is_alive(journal, start):
        raise RalphError(f"There is no run to {command}.", "`ralph status` shows the last one and how to go on.")
    standing = RunState(start.run, journal.read(Steered, run=start.run, after=start.seq)).order
    if command != "stop" and standing == "stop":
        return "The run has been asked to stop already."
    if command == "pause" and standing:
        return "The run has been asked to pause already."
    if command == "resume" and not standing:
        return "The run is not paused."
    journal.append(start.run, Steered(command))
    return _EFFECTS[command]


def hint(journal: Journal, start: runs.Start | None, text: str) -> str:
    """Put a note in the next prompt. Without a living run, the hint waits for the next one."""
    event = Steered("hint", checked_hint(text))
    run = start.run if start and runs.is_alive(journal, start) else ""
    journal.append(run, event)
    return "The hint will be in the next prompt." if run else "No run is alive. The hint will reach the next one."


def checked_hint(text: str) -> str:
    if not text.strip():
        raise RalphError("The hint is empty.", 'Say what the agent should know: `ralph hint "Use the v2 API"`.')
    return checked(text, "hint", HINT_LIMIT)


def checked(text: str, noun: str = "reason", limit: int = REASON_LIMIT) -> str:
    """Return what the user wrote for an agent without its secrets, or refuse it as too long."""
    if len(text) > limit:
        raise RalphError(f"A {noun} may have {limit:,} characters.", "Put the text in a file, and name its path.")
    return redact(text.strip())
