"""A night in small: an agent that takes its time and runs the checks, a slow suite, and a judge."""

import json
import sys
import time

from bench.rig import OURS, Scratch

SUITE_SECONDS, JUDGE_SECONDS = 8, 4
PYTEST = f"{sys.executable} -m pytest -q"
VERDICT = json.dumps({"type": "result", "subtype": "success", "result": "<ralph-review>PASS</ralph-review>"})
SLOW_TEST = """import fcntl, glob, os, time


def test_slow():
    with open(os.path.expanduser("~/runs"), "a") as runs:
        fcntl.flock(runs, fcntl.LOCK_EX)  # two runs of the suite cannot overlap
        runs.write("x")
        time.sleep({seconds})


def test_old():
    assert not glob.glob("broken*")
"""
# Every fourth task first breaks an old test, which only the whole suite shows.
SLIPS = """[ -e broken$RALPH_TASK_ID ] && rm broken$RALPH_TASK_ID ||
[ $((10#${RALPH_TASK_ID#US-} % 4)) != 0 ] || touch broken$RALPH_TASK_ID
"""


def _files(seconds):
    return {"ralph.toml": "", "tests/test_slow.py": SLOW_TEST.format(seconds=seconds)}


def _feature(returns):
    return (
        f"n=${{began/./}}; printf 'def f():\\n    return {returns}\\n' > m$n.py\n"
        'printf "import m$n\\n\\n\\ndef test_f():\\n    assert m$n.f() == 42\\n" > tests/test_$n.py\n'
    )


def _night(tool, *flags, tasks, agent, suite, slips=""):
    """The seconds that a plan takes, its runs of the whole suite, and its calls. The agent checks as it is asked to."""
    work = (
        f"""[ "$RALPH_ROLE" = judge ] && {{ sleep {JUDGE_SECONDS}; echo '{VERDICT}'; exit; }}\n"""
        f"sleep {agent}; {_feature(42)}{slips}"
        f"""case "$prompt" in *'`ralph verify`'*) ralph verify;; *) {PYTEST};; esac >&2"""
    )
    with Scratch(tool, tasks=tasks, work=work, gate=PYTEST, files=_files(suite), independent=bool(flags)) as scratch:
        return scratch.run(*flags), len((scratch.root / "runs").read_text()), len(scratch.calls())


def night(tool):
    if tool.name == "ralph-py-cli":  # it has no tasks
        return {}
    shape = {"tasks": 6, "agent": 20, "suite": SUITE_SECONDS}
    cells = {"6 tasks, a 20 s agent, an 8 s suite": "{:.0f} s, {} runs of the suite".format(*_night(tool, **shape))}
    if tool is OURS:
        cells["The same, independent, with `--jobs 6`"] = f"{_night(tool, '--jobs', '6', **shape)[0]:.0f} s"
    return cells


def long_night(tool):
    if tool.name == "ralph-py-cli":
        return {}
    shape = {"tasks": 12, "agent": 10, "suite": 30}
    cells = {"12 tasks, a 10 s agent, a 30 s suite": "{:.0f} s, {} runs of the suite".format(*_night(tool, **shape))}
    if tool is OURS:
        late = "{:.0f} s, {} runs of the suite, {} calls".format(*_night(tool, **shape, slips=SLIPS))
        cells["The same, with every fourth task refused once, late (15 calls are needed)"] = late
    return cells


def refusal(tool):
    if tool is not OURS:
        return {}
    files = {**_files(SUITE_SECONDS), "ralph.toml": '[judge]\nwhen = "never"\n[loop]\nmax_fix_attempts = 0\n'}
    with Scratch(tool, tasks=1, work=_feature(1), gate=PYTEST, files=files) as scratch:
        run = scratch.start()
        while "Refused" not in (scratch.root / "output").read_text() and run.poll() is None:
            time.sleep(0.01)
        seconds = time.time() - scratch.calls()[0][1]
        run.wait()
    return {"From a claim with a failing new test to its refusal": f"{seconds / SUITE_SECONDS:.2f} of the suite's time"}
