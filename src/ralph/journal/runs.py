"""Finding runs in the journal."""

import functools
from pathlib import Path

from ralph.errors import RalphError
from ralph.journal import events as e
from ralph.journal.events import FROM_OUTSIDE, RunStarted, RunStopped, StartFailed
from ralph.journal.state import RunState
from ralph.journal.store import Journal, Record
from ralph.system import watchdog
from ralph.system.repo.git import Git
from ralph.system.state import checkout_folder
from ralph.text import listing, one_line

Start = Record[RunStarted]
# These still say something of a run when the iteration in which they came is over.
_COURSE: tuple[type[e.Event], ...] = (RunStarted, RunStopped, e.Invoked, e.Steered, e.ConcernRaised, e.Checked)


def is_alive(journal: Journal, start: Start) -> bool:
    if journal.read(RunStopped, run=start.run, after=start.seq) or not Path(start.event.folder).is_dir():
        return False
    return watchdog.holder(_lock_folder(start)) == start.event.pid


def is_unfinished(journal: Journal, start: Start) -> bool:
    """Tell whether a run has not ended by itself: it lives, or was killed or interrupted."""
    stops = journal.read(RunStopped, run=start.run, after=start.seq)
    return not stops or stops[-1].event.reason == "interrupted"


def living(journal: Journal) -> list[Start]:
    """List the living runs of all the repository's folders and worktrees."""
    return [start for start in journal.last_runs().values() if is_alive(journal, start)]


def alive(journal: Journal) -> list[Start]:
    """List the living run in this folder, or else those in the others."""
    every = living(journal)
    return [start for start in every if start.event.folder == str(journal.folder)] or every


def worked(journal: Journal) -> list[Start]:
    """List the runs that worked on tasks, as opposed to those of commands such as `prd`. Newest first."""
    busy = {run for (run,) in journal.query("SELECT DISTINCT run FROM events WHERE kind = 'IterationStarted'")}
    return [start for start in reversed(journal.read(RunStarted)) if start.event.plan or start.run in busy]


def last_worked(journal: Journal) -> Start | None:
    """Find the last run in this folder that worked on tasks."""
    return next((start for start in worked(journal) if start.event.folder == str(journal.folder)), None)


def find(journal: Journal, name: str | None = None) -> Start:
    """Find the run whose id begins with `name`, or else the living run, or else the last that worked on tasks."""
    starts = journal.read(RunStarted)
    if not starts:
        cause = f"Ralph has not run in {journal.folder} yet."
        raise RalphError(cause, "Start with `ralph loop`, or try `ralph demo`.")
    if name is None:
        if found := alive(journal):
            return found[-1]
        return last_worked(journal) or next(iter(worked(journal)), starts[-1])
    by_id = {start.run: start for start in starts}
    matches = [name] if name in by_id else [id for id in by_id if id.startswith(name)]
    if len(matches) == 1:
        return by_id[matches[0]]
    cause = f"{'Several runs have' if matches else 'No run has'} an id that begins with `{one_line(name)}`."
    raise RalphError(cause, f"Use one of: {listing(reversed(matches or by_id), 5)}.")


def failed_start(journal: Journal) -> Record[StartFailed] | None:
    """Find a start that failed, if no run has done anything since."""
    failed = journal.latest(StartFailed)
    return failed if failed and not journal.read(RunStarted, RunStopped, after=failed.seq) else None


def series(journal: Journal, start: Start) -> list[str]:
    """List the ids of the runs that worked on the same branch and plan as this one, oldest first."""
    own = start.event
    if not own.plan and not own.branch:
        return [start.run]
    same = (other for other in journal.read(RunStarted) if other.event.branch == own.branch)
    return list(dict.fromkeys(other.run for other in same if other.event.plan in (own.plan, "")))


def span(journal: Journal, run: str) -> tuple[float, float]:
    """Find when a run's first and last events happened. What the user added afterwards does not count."""
    later = ", ".join(f"'{kind.__name__}'" for kind in FROM_OUTSIDE)
    ends = f"SELECT min(seq) AS oldest, max(seq) AS newest FROM events WHERE run = ? AND kind NOT IN ({later})"
    [(first, last)] = journal.query(f"SELECT min(at), max(at) FROM ({ends}), events WHERE seq IN (oldest, newest)", run)
    return first, last


def state(journal: Journal, start: Start) -> RunState:
    """Read how one run stands. Of iterations that are over, only the totals are read."""
    lives = is_alive(journal, start)  # asked first, so that no last event is missed
    read = functools.partial(journal.read, run=start.run)
    turns = read(e.IterationStarted)
    over = {record.event.number for record in read(e.IterationEnded)[:-1]}  # the last is read, with all that follows
    since = next((turn.seq for turn in turns if turn.event.number not in over), 0)
    if len(read(RunStarted)) > 1:  # each part lasted until its last event, of whichever kind
        since = 0
    earlier = [record for record in read(*_COURSE) if record.seq < since]
    run = RunState(start.run, earlier + read(after=since - 1))
    run.holds_lock = lives
    run.iterations = max((turn.event.number for turn in turns), default=0)
    run.usage = sum((call.event.usage for call in read(e.CallEnded)), e.Usage())
    return run


@functools.lru_cache(maxsize=64)  # whoever follows a run asks several times a second
def _lock_folder(start: Start) -> Path:
    folder = Path(start.event.folder)
    return checkout_folder(folder, Git.find(folder))
