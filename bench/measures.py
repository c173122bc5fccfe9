"""Each measure takes a tool and gives its cells, by the row's title. One that a tool cannot do gives none."""

import json
import statistics
import subprocess
import sys
import time

from bench import diffs, pages, sessions
from bench.commands import commands
from bench.night import long_night, night, refusal
from bench.rig import OURS, Scratch

NEW_FILE = 'echo "$began" > "work-$began.txt"'
IN_PLACE = {"ralph.toml": '[judge]\nwhen = "never"\n[loop]\nworkspace = "in-place"\n'}
OPEN, CLOSE = '{"type":"assistant","message":{"content":[{"type":"text","text":"', '"}]}}'
FLOODS = {
    "in lines": f"yes '{OPEN}{'x' * 2048}{CLOSE}' | head -n 100000",
    "as one line": f"printf '{OPEN}'; head -c 200M /dev/zero | tr '\\0' x; echo '{CLOSE}'",
}


def parallel(tool):
    title = "16 independent 10 s tasks on 8 jobs, against the critical path of 20 s"
    if tool is not OURS:
        return {title: "one at a time"}
    with Scratch(tool, tasks=16, work=f"sleep 10; {NEW_FILE}-$RALPH_TASK_ID", independent=True) as scratch:
        return {title: f"{scratch.run('--jobs', '8') / 20:.2f}x"}


def start(tool):
    def once():
        began = time.monotonic()
        subprocess.run([tool.program, "--help"], check=True, capture_output=True)
        return time.monotonic() - began

    return {"`ralph --help`": f"{1000 * statistics.median(once() for _ in range(31)):.0f} ms"}


def task(tool):
    def own_time(files):
        with Scratch(tool, tasks=40, work=NEW_FILE, files=files) as scratch:
            scratch.run()
            return scratch.own_time()

    cells = {}
    large = {f"src/{n // 100}/{n}.py": f"N = {n}\n" for n in range(10_000)}
    for where, files in {"": {}, ", with 10,000 files": large}.items():
        usual = own_time(files)
        cells[f"Own time per task{where}"] = f"{usual:.0f} ms"
        if tool is OURS:
            cells[f"What a private workspace adds to that{where}"] = f"{usual - own_time(files | IN_PLACE):.0f} ms"
    return cells


def growth(tool):
    if tool is not OURS:
        return {}
    with Scratch(tool, tasks=1010, work=NEW_FILE) as scratch:
        scratch.run()
        early, late, calls = scratch.own_time(2, 19), scratch.own_time(992, 1009), scratch.calls()
        return {
            "Own time at task 1,000 against task 10": f"{late / early:.2f}x ({late:.0f} and {early:.0f} ms)",
            "Prompt size at task 1,000 against task 10": f"{calls[999][2] / calls[9][2]:.2f}x",
        }


def memory(tool):
    cells = {}
    for shape, flood in FLOODS.items():
        # A tool that asks for one JSON reply gets the flood on stderr.
        work = f"""{NEW_FILE}; case "$*" in *stream-json*) exec 3>&1;; *) exec 3>&2;; esac; {{ {flood}; }} >&3"""
        with Scratch(tool, tasks=1, work=work) as scratch:
            cells[f"Peak memory under 200 MB from the agent, {shape}"] = f"{scratch.peak_memory():.0f} MB"
    if tool is OURS:
        with Scratch(tool, tasks=1, work=NEW_FILE, gate="head -c 200M /dev/zero | tr '\\0' x") as scratch:
            cells["Peak memory under 200 MB from a gate, as one line"] = f"{scratch.peak_memory():.0f} MB"
    return cells


def many_tests(tool):
    """The gate only writes a report, so that the time goes to reading it."""
    if tool is not OURS:
        return {}
    cases = """seq 20000 | sed 's,.*,<testcase classname="tests.test_all" name="test_number_&"/>,'"""
    gate = f"{{ echo '<testsuite>'; {cases}; echo '</testsuite>'; }} > report.xml"
    toml = '[judge]\nwhen = "never"\n[[quality.checks]]\nname = "test"\n'
    toml += f'report = "report.xml"\ncommand = {json.dumps(gate)}\n'
    peaks = []
    for tasks in 15, 45:
        with Scratch(tool, tasks=tasks, work=NEW_FILE, files={"ralph.toml": toml, "CLAUDE.md": ""}) as scratch:
            peaks.append(scratch.peak_memory())
    return {"Peak memory with 20,000 tests, over 15 and over 45 tasks": "{:.0f} and {:.0f} MB".format(*peaks)}


def gates(tool):
    """A conftest notes which tests each run of pytest really ran."""
    files = {
        "tests/test_old.py": "def test_old():\n    assert True\n",
        "conftest.py": (
            "import os\n"
            "def pytest_collection_finish(session):\n"
            "    with open(os.path.expanduser('~/runs'), 'a') as log:\n"
            "        print(any(item.name == 'test_old' for item in session.items), file=log)\n"
        ),
    }
    work = "n=${began/./}; echo 'X = 1' > m$n.py; "
    work += 'printf "import m$n\\n\\ndef test_x():\\n    assert m$n.X\\n" > tests/test_$n.py'
    with Scratch(tool, tasks=5, work=work, files=files, gate=f"{sys.executable} -m pytest -q") as scratch:
        (scratch.root / "runs").touch()
        scratch.run()
        runs = (scratch.root / "runs").read_text().split()[1:-1]  # the first is before any task, the last on the tip
    cell = f"{runs.count('True') / 5:g} full, {runs.count('False') / 5:g} of the new tests" if runs else "none"
    return {"Gate runs per task that adds a test file": cell}


def put_back(tool):
    """The agent's `git clean` takes the user's untracked files, and it makes as many new ones of the same size."""
    if tool is not OURS:
        return {}

    def seconds(count):
        new_files = f"mkdir new; for n in $(seq {count}); do printf 'new %05d' $n > new/$n; done"
        work = f"[ -e new ] || {{ git clean -fdq; {new_files}; }}; {NEW_FILE}"
        with Scratch(tool, tasks=2, work=work) as scratch:
            (scratch.project / "mine").mkdir()
            for number in range(count):
                (scratch.project / "mine" / str(number)).write_text(f"old {number:05}")
            scratch.run("--in-place")
            assert len(list((scratch.project / "mine").iterdir())) == count
            return scratch.own_time(0) / 1000

    few, many = seconds(500), seconds(2000)
    title = "Own time of a task that removes 2,000 untracked files, against 500"
    return {title: f"{many / few:.1f}x ({many:.1f} and {few:.1f} s)"}


def large_project(tool):
    """A second run of a project with much that git ignores. The gate is `true`, so all the time is Ralph's."""
    if tool is not OURS:
        return {}
    files = {".gitignore": "data/\nnode_modules/\n", "package.json": "{}\n"}
    with Scratch(tool, tasks=2, work=NEW_FILE, files=files) as scratch:
        make = "mkdir data; for n in $(seq 20); do head -c 100M /dev/zero > data/$n.bin; done; "
        make += "for n in $(seq 1000); do mkdir -p node_modules/$n; touch node_modules/$n/{1..100}.js; done"
        subprocess.run(["bash", "-c", make], cwd=scratch.project, check=True)
        waits = []
        for number in range(2):
            began = time.time()
            scratch.start(count=1).wait()
            waits.append(scratch.calls()[number][0] - began)
    title = (
        "With 2 GB of ignored data and 100,000 files of packages, the wait for the agent in a first and a second run"
    )
    return {title: "{:.1f} and {:.1f} s".format(*waits)}


def idle(tool):
    with Scratch(tool, tasks=1, work=":", say="Which database should I use?") as scratch:
        scratch.start(count=30).wait()
        return {"Calls spent on an agent that does nothing, of 30 allowed": str(len(scratch.calls()))}


def page(tool):
    if tool is not OURS:
        return {}
    titles = "`ralph ui` starts", "Its overview opens", "A task's page opens"
    *large, peak = pages.timings(10_000)
    *small, _ = pages.timings(100)
    cells = {
        f"{title}, with 10,000 attempts against 100": f"{many / few:.1f}x ({many:.2f} and {few:.2f} s)"
        for title, many, few in zip(titles, large, small, strict=True)
    }
    return cells | {"Peak memory of `ralph ui` with 10,000 attempts": f"{peak:.0f} MB"}


def rules(tool):
    if tool is not OURS:
        return {}
    seconds, language = max((diffs.seconds(language), language) for language in diffs.TESTS)
    return {"The diff rules on 5,000 changed lines of tests, in the slowest language": f"{seconds:.1f} s ({language})"}


ALL = (night, long_night, refusal, parallel, start, task, growth, memory, many_tests, gates, put_back)
ALL += (large_project, idle, page, commands, rules, sessions.hook, sessions.review)
