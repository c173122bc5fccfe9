"""Runs in figures. The structs here are the JSON of `ralph analytics`: add fields, and rename nothing."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import chain, groupby
from typing import Any, get_args

import msgspec
from msgspec import Struct

from ralph.journal import events as e
from ralph.journal.figures import money
from ralph.journal.history import OUTLINE, History
from ralph.journal.predictor import settled
from ralph.journal.state import RunState, events_in
from ralph.journal.store import Journal, Record
from ralph.journal.task_state import AttemptRecord, TaskState
from ralph.text import plural

# The names that these events have in other tools' logs, and so in the output of `flat` and in `analytics log`.
_NAMES: dict[type[e.Event], str] = {
    e.RunStarted: "session_start",
    e.IterationStarted: "iteration",
    e.Predicted: "prediction",
    e.RunStopped: "session_end",
}
_MEANT_TO_FAIL = ("proof", "mutant")


class SessionFigures(Struct, frozen=True):
    session_id: str
    started_at: datetime
    ended_at: datetime | None
    command: str | None
    mode: str | None
    stop_reason: str | None
    duration_minutes: float
    iterations: int
    attempts: int
    refused_attempts: int
    stagnations: int
    errors: int
    docs_drift_events: int
    tasks_done: int
    tasks_blocked: int
    predictor_accuracy: float | None
    gate_runs: int
    gates_passed: int
    total_gate_execution_ms: int
    tokens: int
    cost_usd: float | None


class Aggregate(Struct, frozen=True):
    total_sessions: int
    success_rate: float | None  # of sessions with no error
    total_duration_minutes: float
    mean_duration_minutes: float | None
    total_iterations: int
    total_attempts: int
    refused_attempts: int
    total_stagnations: int
    total_errors: int
    total_docs_drift_events: int
    tasks_done: int
    evidence: dict[str, int]
    gate_runs: int
    gates_passed: int
    gates_failed: int
    gate_pass_rate: float | None
    total_gate_execution_ms: int
    tokens: int
    cost_usd: float | None


class Spending(Struct, frozen=True):
    calls: int
    unpriced_calls: int  # the agent reported no cost and no prices are set, so `cost_usd` leaves them out
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    cost_usd: float | None


class RungFigures(Struct, frozen=True):
    """What one rung of the ladder has done. Its cost is that of all attempts on it, failed ones included."""

    rung: int
    agents: list[str]
    tasks_tried: int
    tasks_landed: int
    first_attempt_rate: float | None  # of the tasks tried, those that landed at the first attempt or race on it
    cost_usd: float | None
    cost_per_landed_usd: float | None


class Costs(Struct, frozen=True, omit_defaults=True):
    total: Spending
    by_model: dict[str, Spending]
    by_role: dict[str, Spending]
    by_session: dict[str, Spending] | None = None
    by_rung: list[RungFigures] = []


def read(journal: Journal, last: int | None = None) -> History:
    """Read the runs since analytics were last cleared, or only the `last` few."""
    cleared = journal.latest(e.AnalyticsCleared)
    after = cleared.seq if cleared else 0
    newest_first = journal.query(
        "SELECT run FROM events WHERE kind IN ('RunStarted', 'Logged') AND seq > ? GROUP BY run"
        " ORDER BY coalesce(max(seq) FILTER (WHERE kind = 'RunStarted'), min(seq)) DESC",
        after,
    )
    return History.of_runs(journal, (id for (id,) in newest_first[:last]), after)


def session(run: RunState) -> SessionFigures:
    attempts = run.events(e.AttemptEnded)
    # In a proof, new tests are meant to fail.
    gates = [
        gate for gate in run.events(e.GateRan) if gate.status != "not_applicable" and gate.stage not in _MEANT_TO_FAIL
    ]
    predictions = list(settled(run.records))
    logged = Counter(event.name for event in run.events(e.Logged))
    errors = sum(bool(call.failure) for call in run.events(e.CallEnded))
    if run.stop and run.stop.exit_code == 1:
        errors = max(errors, 1)
    starts = (event.data for event in run.events(e.Logged) if event.name == "session_start")
    logged_mode = next((str(data["mode"]) for data in starts if "mode" in data), None)
    ended = run.stop or (not run.start and logged["session_end"])
    return SessionFigures(
        session_id=run.id,
        started_at=moment(run.records[0].at),
        ended_at=moment(run.stretches[-1][-1].at) if ended else None,
        command=run.start.command if run.start else None,
        mode=run.start.phase if run.start else logged_mode,
        stop_reason=run.stop.reason if run.stop else None,
        duration_minutes=round(run.seconds / 60, 3),
        iterations=run.iterations + logged["iteration"],
        attempts=len(attempts),
        refused_attempts=sum(attempt.outcome == "refused" for attempt in attempts),
        stagnations=sum(not each.progress for each in run.recent) + logged["stagnation"],
        errors=errors + logged["iteration_error"],
        docs_drift_events=logged["docs_drift_detected"],
        tasks_done=len(run.done),
        tasks_blocked=len({event.task for event in run.events(e.Blocked)}),
        predictor_accuracy=share(sum(each.correct for each in predictions), len(predictions)),
        gate_runs=len(gates),
        gates_passed=sum(gate.status == "passed" for gate in gates),
        total_gate_execution_ms=round(1000 * sum(gate.seconds for gate in run.events(e.GateRan))),
        tokens=run.usage.tokens,
        cost_usd=run.usage.cost,
    )


def aggregate(runs: Sequence[RunState]) -> Aggregate:
    sessions = [session(run) for run in runs]
    # A task counts once however often it landed, and not while it is reopened.
    history = History(record for run in runs for kind in OUTLINE for record in run.of(kind))
    landings = [task.landed for task in history.worked_on() if task.landed]
    evidence = Counter(landed.evidence for landed in landings)

    def total(field: str) -> Any:
        return sum(getattr(each, field) for each in sessions)

    return Aggregate(
        total_sessions=len(sessions),
        success_rate=share(sum(not each.errors for each in sessions), len(sessions)),
        total_duration_minutes=round(total("duration_minutes"), 3),
        mean_duration_minutes=share(total("duration_minutes"), len(sessions)),
        total_iterations=total("iterations"),
        total_attempts=total("attempts"),
        refused_attempts=total("refused_attempts"),
        total_stagnations=total("stagnations"),
        total_errors=total("errors"),
        total_docs_drift_events=total("docs_drift_events"),
        tasks_done=len(landings),
        evidence={kind: evidence[kind] for kind in get_args(e.Evidence)},
        gate_runs=total("gate_runs"),
        gates_passed=total("gates_passed"),
        gates_failed=total("gate_runs") - total("gates_passed"),
        gate_pass_rate=share(total("gates_passed"), total("gate_runs")),
        total_gate_execution_ms=total("total_gate_execution_ms"),
        tokens=total("tokens"),
        cost_usd=sum((run.usage for run in runs), e.Usage()).cost,
    )


def costs(runs: Sequence[RunState], *, by_session: bool = False) -> Costs:
    calls = events_in(runs, e.CallEnded)

    def grouped(key: Callable[[e.CallEnded], str]) -> dict[str, Spending]:
        return {name: spending(list(group)) for name, group in groupby(sorted(calls, key=key), key)}

    return Costs(
        total=spending(calls),
        by_model=grouped(lambda call: f"{call.agent} {call.model}".strip()),
        by_role=grouped(lambda call: call.role),
        by_session={run.id: spending(run.events(e.CallEnded)) for run in reversed(runs)} if by_session else None,
        by_rung=rungs(runs),
    )


def rungs(runs: Sequence[RunState]) -> list[RungFigures]:
    """Sum up each rung of the ladder on which these runs made an attempt."""
    tried: dict[int, dict[TaskState, list[AttemptRecord]]] = defaultdict(dict)
    for run in runs:
        for task in run.tasks.values():
            for attempt in task.attempts:
                if attempt.rung:
                    tried[attempt.rung].setdefault(task, []).append(attempt)
    return [_rung(number, tried[number].values()) for number in sorted(tried)]


def _rung(number: int, by_task: Collection[list[AttemptRecord]]) -> RungFigures:
    every = list(chain(*by_task))
    landed = at_once = 0
    for attempts in by_task:
        if winner := next((each for each in attempts if each.landed), None):
            landed += 1
            at_once += winner is attempts[0] or 0 < winner.race == attempts[0].race
    cost = sum((attempt.usage for attempt in every), e.Usage()).cost
    return RungFigures(
        rung=number,
        agents=sorted({attempt.agent for attempt in every if attempt.agent}),
        tasks_tried=len(by_task),
        tasks_landed=landed,
        first_attempt_rate=share(at_once, len(by_task)),
        cost_usd=cost,
        cost_per_landed_usd=None if cost is None else share(cost, landed),
    )


def estimate(journal: Journal, tasks: int) -> str:
    """Say what so many tasks would cost, going by the runs that have reported a cost."""
    history = History(journal.read(e.RunStarted, e.IterationStarted, e.CallEnded, e.Landed))
    priced = [run for run in history.runs.values() if run.iterations and run.usage.cost]
    landed = sum(len(run.landed) for run in priced)
    if not landed:
        return "not known: this repository has no history of a task that landed with a cost"
    each = sum(run.usage.cost or 0 for run in priced) / landed
    basis = f"the mean of {plural(landed, 'landed task')} here, failed attempts and reviews included"
    return f"about {money(tasks * each)}, at {money(each)} a task ({basis})"


def spending(calls: Sequence[e.CallEnded]) -> Spending:
    usage = sum((call.usage for call in calls), e.Usage())
    unpriced = sum(call.usage.cost is None and (call.usage.tokens > 0 or not call.failure) for call in calls)
    return Spending(
        calls=len(calls),
        unpriced_calls=unpriced,
        input_tokens=usage.input,
        output_tokens=usage.output,
        cache_read_tokens=usage.cache_read,
        cache_write_tokens=usage.cache_write,
        cost_usd=usage.cost,
    )


def flat(records: Iterable[Record[e.Event]]) -> Iterator[dict[str, object]]:
    """Give each event as one object with `session`, `event` and `ts` beside its own fields."""
    for record in records:
        if isinstance(event := record.event, e.Logged):
            name, fields = event.name, event.data
        else:
            name = re.sub(r"\B([A-Z])", r"_\1", _NAMES.get(type(event), type(event).__name__)).lower()
            fields = msgspec.to_builtins(event)
        head = {"session": record.run, "event": name, "ts": moment(record.at)}
        yield head | fields | head


def moment(at: float) -> datetime:
    return datetime.fromtimestamp(int(at), UTC)


def share(part: float, whole: float) -> float | None:
    return round(part / whole, 4) if whole else None
