"""A night in small: an agent that takes its time and runs the checks, a slow suite, and a judge."""

import json
import sys
import time

from bench.rig import OURS, Scratch

TASKS, WORK_SECONDS, SUITE_SECONDS, JUDGE_SECONDS = 6, 20, 8, 4
PYTEST = f"{sys.executable} -m pytest -q"
VERDICT = json.dumps({"type": "result", "subtype": "success", "result": "<ralph-review>PASS</ralph-review>"})
FILES = {
    "ralph.toml": "",
    "tests/test_slow.py": (
        "import os, time\n\n\ndef test_slow():\n"
        f"    open(os.path.expanduser('~/runs'), 'a').write('x')\n    time.sleep({SUITE_SECONDS})\n"
    ),
}


def _feature(returns):
    return (
        f"n=${{began/./}}; printf 'def f():\\n    return {returns}\\n' > m$n.py\n"
        'printf "import m$n\\n\\n\\ndef test_f():\\n    assert m$n.f() == 42\\n" > tests/test_$n.py\n'
    )


def _night(tool, *flags):
    """The seconds that the plan takes, and how often the whole suite has run. The agent checks as its prompt asks."""
    work = (
        f"""[ "$RALPH_ROLE" = judge ] && {{ sleep {JUDGE_SECONDS}; echo '{VERDICT}'; exit; }}\n"""
        f"sleep {WORK_SECONDS}; {_feature(42)}"
        f"""case "$prompt" in *'`ralph verify`'*) ralph verify;; *) {PYTEST};; esac >&2"""
    )
    with Scratch(tool, tasks=TASKS, work=work, gate=PYTEST, files=FILES, independent=bool(flags)) as scratch:
        return scratch.run(*flags), len((scratch.root / "runs").read_text())


def night(tool):
    if tool.name == "ralph-py-cli":  # it has no tasks
        return {}
    seconds, runs = _night(tool)
    side_by_side = f"{_night(tool, '--jobs', str(TASKS))[0]:.0f} s" if tool is OURS else "one at a time"
    return {
        "Six tasks in order": f"{seconds:.0f} s",
        "The same, independent, with `--jobs 6`": side_by_side,
        "Full runs of the suite for the six, the agent's included": str(runs),
    }


def refusal(tool):
    if tool is not OURS:
        return {}
    files = {**FILES, "ralph.toml": '[judge]\nwhen = "never"\n[loop]\nmax_fix_attempts = 0\n'}
    with Scratch(tool, tasks=1, work=_feature(1), gate=PYTEST, files=files) as scratch:
        run = scratch.start()
        while "Refused" not in (scratch.root / "output").read_text() and run.poll() is None:
            time.sleep(0.01)
        seconds = time.time() - scratch.calls()[0][1]
        run.wait()
    return {"From a claim with a failing new test to its refusal": f"{seconds / SUITE_SECONDS:.2f} of the suite's time"}
