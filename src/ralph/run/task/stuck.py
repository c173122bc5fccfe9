"""What counts as progress, and what help the lack of it calls for."""

from collections.abc import Sequence
from enum import IntEnum
from itertools import pairwise

from msgspec.structs import replace

from ralph.gates.standing import Standing
from ralph.journal.events import AttemptEnded
from ralph.journal.predictor import HIGH
from ralph.plans import Task
from ralph.verify import findings

DRIFT_LIMIT = 5


class Escalation(IntEnum):
    FINE = 0
    DEBUG = 1
    SUPERVISOR = 2
    ABORT = 3


def escalation_level(stalled: int, threshold: int, risk: float = 0) -> Escalation:
    """Choose the help for a task that has stalled. A high risk brings it one level forward, but never the end."""
    level = min(stalled // threshold, Escalation.ABORT)
    if risk >= HIGH and stalled > 0 and level < Escalation.SUPERVISOR:
        level += 1
    return Escalation(level)


def measured(
    ended: AttemptEnded, earlier: Sequence[AttemptEnded], base: str, before: Standing, now: Standing | None, task: Task
) -> AttemptEnded:
    """Add to an attempt its counts, and whether it got further. `now` is None if the gates did not run."""
    start = AttemptEnded(0, "idle", False, tree=base, tests=len(before.passing), failures=len(before.red))
    earlier = [start, *(each for each in earlier if each.outcome != "kept")]
    if now:
        shown = findings.shown(now.red)
        against = (*shown, *ended.findings) if ended.outcome == "refused" else shown
        failures = sum({(each.check, each.message): each.count for each in against}.values())
        ended = replace(ended, tests=len(now.passing), failures=failures, warnings=now.warnings)
    else:
        last, found = earlier[-1], sum(each.count for each in ended.findings)
        failures = max(last.failures, len(before.red) + found) if ended.files else last.failures
        ended = replace(ended, tests=last.tests, failures=failures, warnings=last.warnings)
    return replace(ended, progress=is_progress(earlier, ended, gated=bool(task.verify) or (now or before).checked))


def is_progress(earlier: Sequence[AttemptEnded], now: AttemptEnded, *, gated: bool) -> bool:
    """Tell whether an attempt got further than the earlier ones.

    `earlier` begins with how the task stood before any attempt.
    """
    if now.outcome == "accepted":
        return True
    if now.outcome in ("idle", "blocked", "kept") or any(now.tree == each.tree for each in earlier):
        return False
    if now.findings and any(_complaints(now) == _complaints(each) for each in earlier[1:]):
        return False
    if _gained(earlier[-1], now):
        return True
    drift = 0
    for before, after in pairwise(earlier):
        if after.progress:
            drift = 0 if _gained(before, after) else drift + 1
    return now.failures <= earlier[-1].failures and not (gated and drift >= DRIFT_LIMIT)


def _gained(before: AttemptEnded, after: AttemptEnded) -> bool:
    """Tell whether there are fewer failures, or one has turned green while another appeared."""
    turned = before.failures > 0 and after.tests > before.tests and bool(_complaints(before) - _complaints(after))
    return after.failures < before.failures or turned


def _complaints(attempt: AttemptEnded) -> set[tuple[str, str]]:
    # A judge words the same objection differently each time.
    return {(each.check, "" if each.check == "judge" else each.message) for each in attempt.findings}
