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
from ralph.run.task import attempt as attempts
from ralph.run.task.attempt import Attempt
from ralph.run.task.job import Job
from ralph.run.task.landing import MergeQueue
from ralph.run.task.pipeline import Withdrawn
from ralph.run.task.proposal import keep
from ralph.system import interrupt

_BEST_FIRST = ("refused", "improved", "failed", "idle", "blocked", "kept")


def run(job: Job, queue: MergeQueue, started: AttemptStarted, choices: Sequence[Choice]) -> Attempt:
    """Give the attempt that won or, if none did, the one that got furthest. Its work becomes the task's draft."""
    drafts, start = job.drafts, job.drafts.get(job.key)
    racers = [dataclasses.replace(job, key=f"{job.key}\nracer {number}") for number in range(len(choices))]
    for racer in racers:
        if start and not drafts.get(racer.key):  # it has one of its own after a kill
            drafts.save(replace(start, key=racer.key, folder=""))
    is_over = threading.Event()

    def race(index: int) -> Attempt | None:
        own = replace(started, attempt=started.attempt + index, race=started.attempt)
        events.racer.set(own.attempt)
        try:
            with interrupt.scope(is_over):
                return attempts.make(racers[index], queue, own, choices[index])
        except interrupt.Interrupted:
            interrupt.check()  # the whole run may be what was interrupted
            _, ref = keep(racers[index], own.attempt)
            job.session.emit(AttemptEnded(own.attempt, "kept", False, ref=ref, rung=own.rung, task=job.task.id))
            return None

    made: list[tuple[Job, Attempt]] = []
    with interrupt.pool(len(racers)) as pool:
        futures = {interrupt.submit(pool, partial(race, index)): racer for index, racer in enumerate(racers)}
        for future in as_completed(futures):
            if attempt := future.result():
                made.append((futures[future], attempt))
                if attempt.candidate:
                    is_over.set()
    if all(attempt.outcome == "kept" for _, attempt in made):
        raise Withdrawn
    made.sort(key=lambda pair: (not pair[1].candidate, _BEST_FIRST.index(pair[1].outcome), len(pair[1].findings)))
    (winner, best), *others = made
    for racer, attempt in others:
        attempts.end(racer, dataclasses.replace(attempt, outcome="kept") if attempt.candidate else attempt)
    draft = drafts.save(replace(drafts[winner.key], key=job.key, folder=""))
    for racer in racers:
        drafts.drop(racer.key)
    if best.candidate:
        best.candidate.draft = draft
    return best
