"""Kill Ralph again and again while it works through a plan, then check that nothing was lost, repeated or left.

With several jobs the plan is a random dependency graph, and some tasks conflict: in text, as they all append to
one file, or in meaning, as they claim the same number. `make soak ARGS="--kills 200 --tasks 20 --jobs 4"`
"""

import argparse
import random
import signal
import tempfile
import time
from pathlib import Path

import psutil

from support.project import Project, story, wait_for, work

GATE = 'test -z "$(cat /dev/null */number 2>/dev/null | sort | uniq -d)" && ! grep -qs "^<<<<<<<" shared.txt'
PLAIN = "mkdir -p $RALPH_TASK_ID; echo work > $RALPH_TASK_ID/file; git add -A; git commit -qm wip"
APPENDS = "sed -i '/^[<=>]/d' shared.txt; grep -q $RALPH_TASK_ID shared.txt || echo $RALPH_TASK_ID >> shared.txt"
COUNTS = "rm -f $RALPH_TASK_ID/number; n=$(cat /dev/null */number | wc -l); echo $n > $RALPH_TASK_ID/number"
SETTINGS = "[loop]\nmax_fix_attempts = 30\nstagnation_threshold = 1000\n"


def soak(project, *, seed, tasks, kills, jobs):
    """Returns the number of kills."""
    rng = random.Random(seed)
    ids = [story(n + 1)["id"] for n in range(tasks)]
    needs = [rng.sample(ids[:n], min(n, rng.choice([0, 0, 1, 2]))) for n in range(tasks)]
    kinds = {id: rng.choice(["", APPENDS, COUNTS]) for id in ids}
    stories = [story(n + 1, dependsOn=needs[n]) for n in range(tasks)]
    project.create(stories, {"shared.txt": "start\n", "ralph.toml": SETTINGS}, check=GATE)
    project.write({"diary.txt": "private"})
    project.agent(by_task={id: [work(f"{PLAIN}; {kind}")] for id, kind in kinds.items()})
    del project.env["RALPH_LOOP_AHEAD"]
    arguments = ("loop", "1000", "--skip-review", "--jobs", str(jobs))

    killed = 0
    while killed < kills:
        done = len(_landed(project))
        # The kills are spread over the plan: while they are behind, they come soon after the run has begun.
        ahead = done * kills >= (killed + 1) * (tasks - 2)
        run = project.start(*arguments)
        if ahead:
            time.sleep(rng.uniform(0, 0.25))
        else:
            wait_for(lambda run=run: "●" in run.log.read_text() or run.poll() is not None)
            time.sleep(rng.uniform(0, 0.5))
        run.send_signal(rng.choice([signal.SIGKILL] * 4 + [signal.SIGINT]) if not ahead else signal.SIGKILL)
        code = run.wait()
        assert code in (0, 130, -signal.SIGKILL), run.log.read_text()
        killed += code != 0

    last = project.ralph(*arguments)
    assert last.returncode == 0, last.output
    landed = _landed(project)
    assert sorted(landed) == ids
    assert all(landed.index(need) < landed.index(id) for id, its in zip(ids, needs, strict=True) for need in its)
    assert project.git("log", "--format=%s", "main..").count("\n") == tasks
    assert all(task["evidence"] for task in project.status()["tasks"])
    assert sorted(project.read("shared.txt").split()[1:]) == [id for id in ids if kinds[id] == APPENDS]
    assert project.git("status", "--porcelain") == "?? diary.txt\n"
    assert len(project.git("worktree", "list").splitlines()) == 1
    assert wait_for(lambda: not _processes(project)), _processes(project)
    for commit in project.git("rev-list", "main..").split():
        project.git("checkout", "--quiet", commit)
        project.git("-c", f"alias.gate=!{GATE}", "gate")
    return killed


def _landed(project):
    return project.git("log", "--reverse", "--branches", "--format=%(trailers:key=Ralph-Task,valueonly)").split()


def _processes(project):
    every = psutil.process_iter(["environ", "cmdline"])
    return [each.info["cmdline"] for each in every if (each.info["environ"] or {}).get("HOME") == project.env["HOME"]]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"seed": 1, "tasks": 20, "kills": 200, "jobs": 1}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    given = vars(parser.parse_args())
    root = Path(tempfile.mkdtemp(prefix="ralph-soak-"))
    print(f"Working in {root}")
    print(f"After {soak(Project(root), **given)} kills, each of {given['tasks']} tasks is committed exactly once.")
