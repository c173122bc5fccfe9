"""A scratch project whose remote is a test forge, and whose CI is its own ci.sh."""

import json
import subprocess
import tempfile
from pathlib import Path

from support.hosting import server_git
from support.project import wait_for

# The build is red while a file says "bug".
CI = """\
echo collecting tests
if grep -l bug *.txt; then echo "FAILED test_clean - AssertionError: a file holds a bug"; exit 1; fi
"""
QUICK = {"poll_interval": 0.1, "settle": 0}
PLAN = "<plan>\n# The plan\n\n## Steps\n\n1. Write the greeting.\n</plan>"


def host(project, forge, files=None, **ci):
    """Create the project, and push it to the forge."""
    base = {"ci.sh": CI, "notes.txt": "one\n", ".wralph/.gitignore": "secrets.yaml\n"}
    project.write({**base, **forge.files, **(files or {})})
    configure(project, forge, **ci)
    project.git("init", "-q", "-b", "main")
    project.git("add", "-A")
    project.git("commit", "-qm", "Start")
    project.git("push", "-q", forge.push_url, "main")
    assert wait_for(forge.is_ready)
    project.git("remote", "add", "origin", forge.url)
    project.env |= forge.env


def configure(project, forge, **ci):
    project.write({".wralph/config.yaml": json.dumps({**forge.settings, "ci": QUICK | ci})})


def push_to(forge, branch, script):
    """Commit what the script does to a branch, as a colleague would."""
    git = "git -c user.name=Colleague -c user.email=colleague@example.test"
    steps = f'git clone -q -b "$1" "$0" . && {script} && git add -A && {git} commit -qm Change && git push -qf'
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["sh", "-c", steps, forge.push_url, branch], cwd=folder, check=True)


def pushed(forge, branch, path):
    return server_git(forge.bare, "show", f"{branch}:{path}")


def subjects(forge, branch):
    """Of the branch's own commits, oldest first."""
    return server_git(forge.bare, "log", "--reverse", "--first-parent", "--format=%s", f"main..{branch}").splitlines()


def worktrees(project):
    listed = project.git("worktree", "list", "--porcelain").splitlines()
    return [Path(line.removeprefix("worktree ")) for line in listed if line.startswith("worktree ")][1:]
