"""A project in which a released Ralph was killed, as text: capturing it, and setting it up again.

`PYTHONPATH=tests python -m support.killed_run RALPH VERSION` writes the fixtures for a release.
"""

import ast
import contextlib
import pprint
import signal
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

import msgspec

from ralph.system import files, watchdog
from support import project as projects
from support.project import Project, wait_for, work

FIXTURES = Path(__file__).parents[1] / "fixtures"
_STATE_FILES = ("drafts", "loan", "returned", "owed", "held", "rewrites", "written", "local-owners")
_INDEXES = ("index", "ralph/index", "ralph/index-before")
_LEFT_OUT = (
    ".git/objects/",
    ".git/ralph/passes",
    ".git/hooks/",
    ".git/ralph/runs/",
    ".git/ralph/journal.db",
    ".git/description",
)
_HALF = "echo 'HALF = 1' > half.py; git add half.py; rm diary.txt; touch \"$CONTROL/stalled\"; sleep 300"


def restore(project, name):
    state = ast.literal_eval((FIXTURES / name).read_text().replace("/project", str(project.dir)))
    project.git("init", "-q")
    project.write(state["files"])
    project.write({path: msgspec.msgpack.encode(value) for path, value in state["state files"].items()})
    for kind, data in state["objects"]:
        _git(project, "hash-object", "-w", "--stdin", "-t", kind, stdin=data)
    for index, entries in state["indexes"].items():
        _git(project, "update-index", "--index-info", stdin=entries, index=index)
    with contextlib.closing(sqlite3.connect(project.dir / ".git" / "ralph" / "journal.db")) as journal:
        journal.executescript("\n".join(state["journal"]))


def capture(project):
    state = {"files": {}, "state files": {}, "indexes": {}, "objects": []}
    for file in sorted(file for file in project.dir.rglob("*") if file.is_file()):
        path = file.relative_to(project.dir).as_posix()
        if path.removeprefix(".git/") in _INDEXES:
            state["indexes"][path] = _git(project, "ls-files", "--stage", index=path)
        elif path.removeprefix(".git/ralph/") in _STATE_FILES:
            state["state files"][path] = msgspec.msgpack.decode(file.read_bytes())
        elif not path.startswith(_LEFT_OUT):
            state["files"][path] = file.read_text()
    for line in project.git("cat-file", "--batch-all-objects", "--batch-check").splitlines():
        name, kind, _ = line.split()
        state["objects"].append((kind, _git(project, "cat-file", kind, name)))
    with contextlib.closing(sqlite3.connect(project.dir / ".git" / "ralph" / "journal.db")) as journal:
        version = journal.execute("PRAGMA user_version").fetchone()[0]
        state["journal"] = [*journal.iterdump(), f"PRAGMA user_version = {version};"]
    text = pprint.pformat(state, width=400, sort_dicts=False).replace(str(project.dir), "/project")
    return text + "\n"


def _git(project, *args, stdin=b"", index=".git/index"):
    env = project.env | {"GIT_INDEX_FILE": str(project.dir / index)}
    return subprocess.run(["git", *args], cwd=project.dir, env=env, input=stdin, capture_output=True, check=True).stdout


def _write_fixtures(root, version):
    """The first task has landed, and the agent is in the middle of the second."""
    project = Project(root)
    project.create(2, {"calc.py": None, "tests/test_calc.py": None}, check="test ! -e broken")
    project.write({"diary.txt": "private\n"})
    project.agent(by_task={"US-001": [work("touch one")], "US-002": [work(_HALF)]})
    run = project.start("loop", "--skip-review")
    assert wait_for((project.control / "stalled").exists)
    files.write(FIXTURES / f"power-cut-{version}.txt", capture(project))
    run.send_signal(signal.SIGKILL)
    run.wait()
    with watchdog.lock(project.dir / ".git" / "ralph"):
        files.write(FIXTURES / f"killed-{version}.txt", capture(project))


if __name__ == "__main__":
    projects.RALPH, projects.Project.forks = sys.argv[1], False
    with tempfile.TemporaryDirectory() as folder:
        _write_fixtures(Path(folder).resolve(), sys.argv[2])
