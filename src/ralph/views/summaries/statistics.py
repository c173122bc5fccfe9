"""Analytics and the predictor's record, for a terminal."""

from collections.abc import Iterator, Mapping, Sequence

from ralph.journal import analytics
from ralph.journal.analytics import RUNG_HEADINGS, Aggregate, Costs, SessionFigures, Spending
from ralph.journal.events import Logged
from ralph.journal.figures import UNKNOWN, clock, dollars, duration, money, percent
from ralph.journal.state import RunState
from ralph.journal.tuning import Stats, Tuning
from ralph.text import one_line, plural
from ralph.views.style import NEXT, PASS, WARN, Line, bold, columns, dim, dotted, good, warn


def sessions(runs: Sequence[RunState]) -> Iterator[Line]:
    head = "Session", "Started", "Command", "Ended as", "Done", "Iterations", "Attempts", "Time", "Cost"
    rows = [_session_row(analytics.session(run)) for run in runs]
    return columns([[*map(dim, head)], *rows], right=range(4, len(head)))


def details(run: RunState) -> Iterator[Line]:
    session = analytics.session(run)
    yield bold(one_line(run.id)), "  ", dotted(clock(run.records[0].at), session.command or "", session.mode or "")
    rows = [("Ended as", f"{run.stop.reason}: {one_line(run.stop.why)}")] if run.stop else []
    rows += _totals(analytics.aggregate([run]))
    if session.predictor_accuracy is not None:
        rows.append(("Predictor", f"{percent(session.predictor_accuracy)} right"))
    if logged := run.events(Logged):
        rows.append(("Logged", one_line(", ".join(event.name for event in logged))))
    yield from columns(("", dim(label), text) for label, text in rows)
    yield ()


def aggregate(totals: Aggregate) -> Iterator[Line]:
    mean = duration(60 * (totals.mean_duration_minutes or 0))
    runs = dotted(
        f"{totals.total_sessions:,}", f"{percent(totals.success_rate)} without an error", f"{mean} on average"
    )
    return columns((dim(label), text) for label, text in [("Sessions", runs), *_totals(totals)])


def costs(found: Costs) -> Iterator[Line]:
    tables = {"Agent and model": found.by_model, "Role": found.by_role, "Session": found.by_session}
    rows: list[Line] = []
    for title, groups in tables.items():
        if groups:
            rows.append([*map(dim, (title, "Calls", "Input", "Output", "Cache read", "Cache write", "Cost"))])
            rows += [[one_line(name, 60), *_spending(each)] for name, each in groups.items()]
            rows.append([""] * 7)
    yield from columns([*rows, [*map(bold, ("Total", *_spending(found.total)))]], right=range(1, 7))
    if found.by_rung:
        rows = [[*map(dim, RUNG_HEADINGS)], *(rung.cells() for rung in found.by_rung)]
        yield from [(), *columns(rows, right=range(2, len(RUNG_HEADINGS)))]
    if unpriced := found.total.unpriced_calls:
        yield WARN, f"The cost leaves out {plural(unpriced, 'call')} with no price. Set [prices] in ralph.toml."


def predictor(stats: Stats) -> Iterator[Line]:
    if stats.total_predictions:
        yield (f"{plural(stats.total_predictions, 'prediction')}; {stats.stalls:,} of those attempts stalled.",)
        yield ()
        rows: list[Line] = [
            ["", dim("Predictor"), dim("Trivial guess")],
            ["Accuracy (higher is better)", percent(stats.accuracy), percent(stats.baseline_accuracy)],
            ["Brier score (lower is better)", f"{stats.brier:.3f}", f"{stats.baseline_brier:.3f}"],
        ]
        yield from columns(rows, right=(1, 2))
        if (stats.accuracy or 0) <= (stats.baseline_accuracy or 0):
            yield WARN, "So far it is right no more often than always guessing the commoner outcome."
        yield ()
        rows = [[*map(dim, ("Risk", "Predictions", "Mean score", "Stalled"))]]
        for band in stats.calibration:
            rows.append([band.level, f"{band.predictions:,}", f"{band.mean_score:.0f}", percent(band.stall_rate)])
        yield from columns(rows, right=(1, 2, 3))
    else:
        yield ("No predictions yet. Ralph makes one before each attempt.",)
    yield ()
    yield from _weights(f"Weights ({stats.profile}{', tuned' if stats.tuned else ''})", stats.weights)


def tuning(result: Tuning) -> Iterator[Line]:
    yield (result.reason,)
    if result.before and result.after:
        rows: list[Line] = [
            ["", dim("Before"), dim("Fitted")],
            ["Accuracy", percent(result.before.accuracy), percent(result.after.accuracy)],
            ["Brier score", f"{result.before.brier:.3f}", f"{result.after.brier:.3f}"],
            *([each.factor, f"{each.old_weight:.2f}", f"{each.new_weight:.2f}"] for each in result.changes),
        ]
        yield from [(), *columns(rows, right=(1, 2)), ()]
    yield {
        "tuned": (PASS, "The next run uses the fitted weights."),
        "dry_run": (NEXT, "Nothing was saved. `ralph predictor tune` keeps them."),
        "no_changes": ("The weights stay as they are.",),
    }[result.status]


def _session_row(session: SessionFigures) -> Line:
    reason = session.stop_reason or ("unfinished" if session.command else UNKNOWN)
    return (
        one_line(session.session_id, 40),
        clock(session.started_at.timestamp()),
        session.command or UNKNOWN,
        good(reason) if reason in ("complete", "planned") else warn(reason),
        *(f"{count:,}" for count in (session.tasks_done, session.iterations, session.attempts)),
        duration(session.duration_minutes * 60),
        dollars(session.cost_usd),
    )


def _totals(totals: Aggregate) -> list[tuple[str, str]]:
    evidence = (f"{count:,} {kind}" for kind, count in totals.evidence.items() if count)
    stalls = f"{totals.refused_attempts:,} refused", f"{totals.total_stagnations:,} without progress"
    gates = f"{totals.gates_failed:,} failed", duration(totals.total_gate_execution_ms / 1000)
    return [
        ("Tasks done", dotted(f"{totals.tasks_done:,}", *evidence)),
        ("Attempts", dotted(f"{totals.total_attempts:,} in {plural(totals.total_iterations, 'iteration')}", *stalls)),
        ("Gate runs", dotted(f"{totals.gate_runs:,}", *gates)),
        ("Errors", f"{totals.total_errors:,}"),
        ("Time", duration(totals.total_duration_minutes * 60)),
        ("Spent", dotted(money(totals.cost_usd), plural(totals.tokens, "token"))),
    ]


def _spending(each: Spending) -> list[str]:
    counts = each.calls, each.input_tokens, each.output_tokens, each.cache_read_tokens, each.cache_write_tokens
    return [*(f"{count:,}" for count in counts), dollars(each.cost_usd)]


def _weights(title: str, weights: Mapping[str, float]) -> Iterator[Line]:
    yield (dim(title),)
    yield from columns((name, f"{weight:.2f}") for name, weight in weights.items())
