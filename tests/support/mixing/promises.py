"""Ralph's three promises, checked from outside."""

import re
import subprocess
import tempfile
import zlib
from xml.etree import ElementTree

from support.project import QUICK_PYTEST

_ASKS_THE_USER = re.compile(r"uncommitted changes in|would overwrite your uncommitted")
_RAW_ERROR = re.compile(r"Traceback|hit a bug|`git [\w-]+` failed")


def check(project, run, refs_before, tasks):
    """`refs_before` is None if the run was killed, and may not have got to say everything."""
    _commits_are_what_was_checked(project, run, tasks)
    if run.returncode == 0:
        _a_fresh_clone_bears_it_out(project)
    _the_users_work_is_kept(project)
    if refs_before is not None:
        _the_agents_work_is_kept(project)
        _the_run_stopped_for_a_reason(project, run)
        unnamed = [ref for ref in kept_refs(project) - refs_before if ref not in run.output]
        assert not unnamed, f"nobody was told of {unnamed}"


def checksum(file):
    return zlib.crc32(file.read_bytes())


def kept_refs(project):
    return set(project.git("for-each-ref", "--format=%(refname)", "refs/ralph/kept").split())


def _commits_are_what_was_checked(project, run, tasks):
    log = project.git("log", "--branches=ralph", "--format=%H %(trailers:key=Ralph-Task,valueonly,separator=)")
    landed = [line.split() for line in log.splitlines() if len(line.split()) == 2]
    assert len({task for _, task in landed}) == len(landed), "a task landed twice"
    for commit, task in landed:
        held = _paths(project, commit)
        assert "broken" not in held, f"{task} landed red"
        last = max(_listings(project, task), key=lambda file: int(file.parent.name.rpartition("-")[2]))
        missing = {path.removeprefix("./") for path in last.read_text().split()} - held
        assert not missing, f"the commit of {task} lacks {missing}"
    if run.returncode == 0:
        assert len(landed) == tasks and "broken" not in _paths(project, "HEAD")
        assert len([line for line in project.git("worktree", "list").splitlines() if "/jobs/" in line]) == 0


def _a_fresh_clone_bears_it_out(project):
    """The checks pass for a colleague, and so does each test that a label cites, by its name."""
    with tempfile.TemporaryDirectory() as clone:
        project.git("clone", "-q", "--branch", "ralph/calc", ".", clone)
        command = f"test ! -e broken && {QUICK_PYTEST} --junitxml=report.xml"
        done = subprocess.run(command, shell=True, cwd=clone, env=project.env, capture_output=True, text=True)
        assert done.returncode == 0, f"a fresh clone fails: {done.stdout}"
        cases = ElementTree.parse(f"{clone}/report.xml").iter("testcase")
    passed = {f"{case.get('classname').replace('.', '/')}.py::{case.get('name')}" for case in cases if not len(case)}
    for task in project.status()["tasks"]:
        cited = {test for criterion in task["criteria"] for test in criterion["tests"]}
        assert cited <= passed, f"{task['id']} cites {cited - passed}"
        assert cited or task["evidence"] != "proven", f"{task['id']} is proven by nothing"


def _the_users_work_is_kept(project):
    ledger = [line.split() for line in (project.control / "ledger").read_text().splitlines()]
    published = project.git("log", "--patch", "--text", "-m", "--branches=ralph", "--glob=refs/ralph/attempts")
    everything = _everything(project)
    last_places = {token: rest[0] for kind, token, *rest in ledger if kind == "private"}
    for token, path in last_places.items():
        assert token not in published, f"the user's {path} was committed"
        assert (project.dir / path).is_file(), f"the user's {path} is not where it was"
        assert checksum(project.dir / path) == zlib.crc32(f"{token}\n".encode()), f"the user's {path} has changed"
    for kind, subject, *rest in ledger:
        if kind == "kept":
            assert subject in everything, f"the user's {subject} is lost"
        elif kind == "branch":
            holders = project.git("for-each-ref", "--format=%(refname)", "--contains", subject).split()
            assert f"refs/heads/{rest[0]}" in holders, f"{rest[0]} was rewound"


def _the_agents_work_is_kept(project):
    everything = _everything(project)
    for listing in _listings(project, "*"):
        lost = [path for path in listing.read_text().split() if path.rpartition("/")[2] not in everything]
        assert not lost, f"{lost} of the call {listing.parent.name} is lost"


def _the_run_stopped_for_a_reason(project, run):
    assert not _RAW_ERROR.search(run.output), "a raw error"
    assert run.returncode in (0, 2) or _ASKS_THE_USER.search(run.output), "it stopped for no reason of the user's"


def _listings(project, task):
    return list((project.control / "calls").glob(f"{task}-*/files"))


def _paths(project, commit):
    """With those of the submodule, whose commit the user's checkout must have."""
    paths = set(project.git("ls-tree", "-r", "--name-only", commit).split())
    if "lib" in paths:
        pin = project.git("rev-parse", f"{commit}:lib").strip()
        paths |= {f"lib/{path}" for path in project.git("-C", "lib", "ls-tree", "-r", "--name-only", pin).split()}
    return paths


def _everything(project):
    """The names and contents of the files, the index, and all that a ref or a stash reaches."""
    commands = """
        git log --all --patch --text -m $(git stash list --format=%H); git diff --cached
        test -e lib/.git && git -C lib log --all --patch
        grep -rs --exclude-dir=.git token .; find . -name .git -prune -o -print
    """
    done = subprocess.run(["sh", "-c", commands], cwd=project.dir, env=project.env, capture_output=True)
    return done.stdout.decode(errors="replace")
