"""The events of a made-up run, for the tests of everything that shows one."""

import contextlib
import json
import os

from ralph.journal import events as e
from ralph.journal.store import Journal
from ralph.system import state, watchdog
from ralph.system.repo.git import Git

PLAN = "plans/TASKS.json"
CALL = e.Usage(4000, 400, cost=0.25)
COMMIT = "3f2a91c0" * 5


def started(folder, **more):
    return e.RunStarted(**{"command": "loop", "folder": str(folder), "pid": os.getpid(), "plan": PLAN, **more})


def planned(count):
    return e.Planned(tuple((f"US-{n:03}", f"Feature {n}", False) for n in range(1, count + 1)))


def turn(n, number=None):
    return e.IterationStarted(f"Feature {n}", number or n, task=f"US-{n:03}")


def attempt(n, outcome="accepted", *findings, number=1, transcript="gone.jsonl"):
    task = f"US-{n:03}"
    return [
        e.AttemptStarted(number, task=task),
        e.CallStarted("work", "claude", transcript, task=task),
        e.CallEnded("work", "claude", 3, CALL, task=task),
        e.GateRan("test", "failed" if findings else "passed", 0.4, "1 failed" if findings else "3 passed", task=task),
        e.AttemptEnded(number, outcome, not findings, findings=findings, ref=f"refs/ralph/a/{n}", task=task),
    ]


def tool_call(command):
    """A line of Claude's stream."""
    content = [{"type": "tool_use", "name": "Bash", "input": {"command": command}}]
    return json.dumps({"type": "assistant", "message": {"content": content}}) + "\n"


def raced(n, rung, attempts, cost):
    """Attempts that run at once, each with its outcome. They are verified from the last to the first."""
    task = f"US-{n:03}"
    race = min(attempts) if len(attempts) > 1 else 0
    for number in attempts:
        yield e.AttemptStarted(number, rung=rung, race=race, task=task)
        yield e.CallStarted("work", "claude", "", f"model-{rung}", attempt=number, task=task)
    for number, outcome in reversed(attempts.items()):
        yield e.CallEnded("work", "claude", 3, e.Usage(cost=cost), attempt=number, task=task)
        yield e.Proposed(number, "completed", "", summary=f"Try {number}", task=task)
        if outcome == "accepted":
            yield landed(n)
        yield e.AttemptEnded(number, outcome, outcome == "accepted", task=task)


def landed(n, evidence="proven", **more):
    return e.Landed(f"Feature {n}", COMMIT, evidence, PLAN, task=f"US-{n:03}", **more)


def night(folder):
    """Of three stories, the first lands after a refusal and the second is blocked."""
    return [
        started(folder, branch="ralph/calc", limit=10),
        e.AgentChosen("claude", "2.1.0", "an API key is billed"),
        planned(3),
        turn(1),
        *attempt(1, "refused", e.Finding("test", "test_one fails: 41 != 42", "Fix the code.", "Traceback: deep")),
        *attempt(1, number=2),
        e.Judged(True, "It meets the criteria.", task="US-001"),
        landed(1, proof=("test_one",), summary="Added one."),
        e.IterationEnded(1, "accepted", CALL + CALL, task="US-001"),
        turn(2),
        *attempt(2, "blocked"),
        e.Blocked("Feature 2", "The payment sandbox is down.", PLAN, "refs/ralph/a/2", task="US-002"),
        e.IterationEnded(2, "blocked", CALL, task="US-002"),
        e.RunStopped("blocked", "US-002 is blocked.", "ralph loop", 2, ("US-001",), 2, CALL + CALL + CALL, 75),
    ]


def record(folder, events, run="night"):
    with contextlib.closing(Journal.of(folder, create=True)) as journal:
        for event in events:
            journal.append(run, event)


def alive(folder):
    """While this is entered, a run that was started with this process's pid is alive."""
    return watchdog.lock(state.checkout_folder(folder, Git.find(folder)))
