"""The commands that follow a night, through the command line, on a usual project and on one ten times as large."""

import json
import subprocess
import sys

from bench import pages
from bench.rig import OURS, Scratch

# A child starts with its parent's high-water mark of memory, so a small process stands between.
METER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=sys.stderr, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
"""
READING = ("status", "report")
AFTER_A_NIGHT = (*READING, "hook claude", "verify", "pr --no-push", "task drop US-0005")


def commands(tool):
    if tool is not OURS:
        return {}
    sizes = {
        "with 100 tasks and 10,000 files against a tenth": (_night(100), _night(10)),
        "with 10,000 attempts against 1,000": (_journal(10_000), _journal(1000)),
    }
    cells = {}
    for size, (large, small) in sizes.items():
        for command, (seconds, memory) in large.items():
            usual = small[command][0]
            cells[f"`ralph {command}`, {size}"] = (
                f"{seconds / usual:.1f}x ({seconds:.2f} and {usual:.2f} s), {memory:.0f} MB"
            )
    return cells


def _night(tasks):
    files = {f"src/{n // 100}/{n}.py": f"N = {n}\n" for n in range(100 * tasks)}
    with Scratch(OURS, tasks=tasks, work='echo "$began" > "$RALPH_TASK_ID.txt"', files=files) as scratch:
        scratch.run()
        _used(scratch, "hook claude", event="SessionStart")
        return {command: _used(scratch, command) for command in AFTER_A_NIGHT}


def _journal(attempts):
    with Scratch(OURS, tasks=attempts // 2, work=":") as scratch:
        pages.fill(scratch)
        return {command: _used(scratch, command) for command in READING}


def _used(scratch, command, event="Stop"):
    """The processor seconds of a command and all that it starts, and the peak memory of the largest, in MB."""
    told = json.dumps({"hook_event_name": event, "session_id": "bench", "cwd": str(scratch.project)})
    argv = [sys.executable, "-S", "-c", METER, OURS.program, *command.split()]
    done = subprocess.run(argv, input=told, cwd=scratch.project, env=scratch.env, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"`ralph {command}` failed:\n{done.stderr[-2000:]}")
    return tuple(map(float, done.stdout.split()))
