"""Several attempts at one task at once. The first that is verified wins, and the others are ended and kept."""

import dataclasses
import threading
from collections.abc import Sequence
from concurrent.futures import as_completed
from functools import partial

from msgspec.structs import replace

from ralph.config.agent import Choice
from ralph.journal import events
from ralph.journal.events import AttemptEnded, AttemptStarted
from ralph.run.session.stop import Stop
from ralph.run.task import attempt as attempts
from ralph.run.task.attempt import OpenAttempt
from ralph.run.task.job import Job
from ralph.run.task.landing import MergeQueue
from ralph.run.task.pipeline import Withdrawn
from ralph.run.task.proposal import keep
from ralph.system import interrupt

_BEST_FIRST = ("refused", "improved", "failed", "idle", "blocked", "kept")


def run(job: Job, queue: MergeQueue, started: AttemptStarted, choices: Sequence[Choice]) -> OpenAttempt:
    """Give the attempt that won or, if none did, the one that got furthest. Its work becomes the task's draft."""
    racers = [dataclasses.replace(job, key=f"{job.key}\nracer {number}") for number in range(len(choices))]
    entrants = list(zip(racers, choices, strict=True))
    # What racers had finished when an earlier race was cut off is verified before any is paid again.
    if finished := [(racer, choice) for racer, choice in entrants if racer.draft.said]:
        entrants = finished
    else:
        _hand_out(job, racers)
    (winner, best), *others = sorted(_race(entrants, queue, started), key=lambda pair: _rank(pair[1]))
    for racer, attempt in others:
        attempts.end(racer, replace(attempt, outcome="kept") if attempt.candidate else attempt)
    draft = job.drafts.copy(winner.draft, job.key)
    for racer in racers:
        job.drafts.drop(racer.key)
    if candidate := best.candidate:
        kept = job.drafts.extra(job.key)
        needed = {path: replace(file, source=kept / path) for path, file in candidate.verdict.needed.items()}
        candidate.draft, candidate.verdict = draft, replace(candidate.verdict, needed=needed)
    return best


def _hand_out(job: Job, racers: Sequence[Job]) -> None:
    """Give each racer the task's draft, unless a kill has left it one of its own, and the user's hints."""
    start, hints = job.draft, job.session.steering.take_hints()
    for racer in racers:
        draft = job.drafts.get(racer.key) or job.drafts.copy(start, racer.key)
        job.drafts.save(replace(draft, hints=(*draft.hints, *hints)))


def _race(
    entrants: Sequence[tuple[Job, Choice]], queue: MergeQueue, started: AttemptStarted
) -> list[tuple[Job, OpenAttempt]]:
    """Give the attempts that came to their end. A budget that stops one racer lets the others finish."""
    is_won = threading.Event()
    made = []
    stop: Stop | None = None
    with interrupt.pool(len(entrants)) as pool:
        futures = {}
        for index, (racer, choice) in enumerate(entrants):
            own = replace(started, attempt=started.attempt + index, race=started.attempt)
            futures[interrupt.submit(pool, partial(_run_racer, racer, queue, own, choice, is_won))] = racer
        for future in as_completed(futures):
            try:
                made.append((futures[future], future.result()))
            except Stop as raised:
                stop = raised
            except interrupt.Interrupted:
                interrupt.check()  # the whole run may be what was interrupted
    if stop and not is_won.is_set():
        raise stop
    if all(attempt.outcome == "kept" for _, attempt in made):
        raise Withdrawn
    return made


def _run_racer(
    racer: Job, queue: MergeQueue, started: AttemptStarted, choice: Choice, is_won: threading.Event
) -> OpenAttempt:
    events.racer.set(started.attempt)
    try:
        with interrupt.scope(is_won):
            attempt = attempts.make(racer, queue, started, choice)
    except (Stop, interrupt.Interrupted):
        interrupt.check()
        if any(each.number == started.attempt for each in racer.history.attempts):
            _, ref = keep(racer, started.attempt)
            racer.emit(AttemptEnded(started.attempt, "kept", False, ref=ref, rung=started.rung))
        raise
    if attempt.candidate:
        is_won.set()
    return attempt


def _rank(attempt: OpenAttempt) -> tuple[bool, int, int]:
    return not attempt.candidate, _BEST_FIRST.index(attempt.outcome), len(attempt.findings)
