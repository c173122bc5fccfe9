"""`ralph ui` on a journal that is written directly: one run, with a refused and an accepted attempt at each task."""

import contextlib
import re
import signal
import statistics
import subprocess
import time
import urllib.request
from pathlib import Path

from bench.rig import OURS, Scratch
from ralph.journal import events as e
from ralph.journal.store import Journal

PLAN = "plans/TASKS.json"


def timings(attempts):
    """The seconds until the address is printed, the median for the overview and for a task's page, and the peak MB."""
    with Scratch(OURS, tasks=attempts // 2, work=":") as scratch:
        fill(scratch)
        began = time.monotonic()
        command = [OURS.program, "ui", "--no-open"]
        with subprocess.Popen(command, cwd=scratch.project, env=scratch.env, stdout=subprocess.PIPE) as server:
            try:
                url = re.search(r"http://\S+", server.stdout.readline().decode())[0]
                ready = time.monotonic() - began
                overview = statistics.median(_fetch(url) for _ in range(5))
                task = statistics.median(_fetch(f"{url}task?id=US-{number:04}") for number in range(1, 6))
                status = Path(f"/proc/{server.pid}/status").read_text()
            finally:
                server.send_signal(signal.SIGINT)
    return ready, overview, task, int(re.search(r"VmHWM:\s+(\d+)", status)[1]) / 1024


def _fetch(url):
    began = time.monotonic()
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as page:
        assert b"Feature 1" in page.read()
    return time.monotonic() - began


def fill(scratch):
    plan = scratch.project / PLAN
    plan.write_text(plan.read_text().replace('"passes": false', '"passes": true'))
    (scratch.project / "feature.py").write_text("def feature():\n    return 42\n" * 50)
    script = "git add -A && git commit -qm Feature && git rev-parse HEAD"
    commit = subprocess.check_output(script, shell=True, cwd=scratch.project, env=scratch.env, text=True).strip()
    with contextlib.closing(Journal.of(scratch.project, create=True)) as journal:
        journal.query("BEGIN")
        journal.append("bench", e.RunStarted("loop", str(scratch.project.resolve()), 1, PLAN))
        for number in range(1, scratch.tasks + 1):
            for event in _task(number, commit):
                journal.append("bench", event)
        journal.append("bench", e.RunStopped("complete", "Every task is done."))
        journal.query("COMMIT")


def _task(number, commit):
    task, title = f"US-{number:04}", f"Feature {number}"
    yield e.IterationStarted(title, number, task=task)
    for attempt, outcome in (1, "refused"), (2, "accepted"):
        findings = (e.Finding("test", "test_feature fails"),) if outcome == "refused" else ()
        yield e.AttemptStarted(attempt, task=task)
        yield e.CallStarted("work", "claude", "", task=task)
        yield e.CallEnded("work", "claude", 60, e.Usage(4000, 400, cost=0.25), task=task)
        yield e.Proposed(attempt, "completed", "", commit, summary=title, task=task)
        yield e.GateRan("test", "failed" if findings else "passed", 5, task=task)
        if not findings:
            yield e.Landed(title, commit, "proven", PLAN, title, task=task)
        yield e.AttemptEnded(attempt, outcome, not findings, 65, findings, task=task)
    yield e.IterationEnded(number, "accepted", task=task)
