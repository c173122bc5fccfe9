"""A small project for `ralph demo`."""

import json
import shlex
import shutil
import sys
import tomllib
from pathlib import Path
from string import Template

from ralph.system import files
from ralph.system.repo.git import Git

AGENT = "scripted"
SCRIPT = tomllib.loads(Path(__file__).with_name("demo.toml").read_text("utf-8"))


def create(folder: Path) -> None:
    python = "python3" if shutil.which("python3") else shlex.quote(sys.executable)
    tests = json.dumps(f"{python} -m unittest")
    agent = json.dumps([sys.executable, "-P", "-m", "ralph.demo.agent"])
    for name, text in SCRIPT["files"].items():
        files.write(folder / name, Template(text).safe_substitute(test_command=tests, agent_command=agent))
    git = Git.create(folder)
    git("symbolic-ref", "HEAD", "refs/heads/main")
    git("add", "--all", "--force")
    git("update-ref", "HEAD", git.commit(git("write-tree"), [], "Start the project"))
