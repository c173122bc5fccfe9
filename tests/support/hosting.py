"""What every test forge offers, whether it is a real Gitea or a stand-in."""

import subprocess
import tempfile
from pathlib import Path
from typing import Protocol

BOT, MAINTAINER, STRANGER = "bot", "maintainer", "stranger"


class Hosting(Protocol):
    url: str  # to push to
    bare: Path  # the server's side of the repository
    env: dict[str, str]  # tokens
    settings: dict[str, dict]  # what .wralph/config.yaml has to say for Ralph to find it

    def is_ready(self) -> bool: ...
    def add_issue(self, title: str, body: str = "") -> str: ...
    def say(self, issue: str, body: str, user: str = MAINTAINER) -> None: ...
    def label(self, issue: str, name: str, user: str = MAINTAINER) -> None: ...
    def review(self, number: int, path: str, line: int, body: str, user: str = MAINTAINER) -> None: ...
    def close_pull(self, number: int) -> None: ...
    def pull_bodies(self) -> dict[int, str]: ...
    def review_comments(self, number: int) -> list[str]: ...


def server_git(bare: Path, *arguments: str) -> str:
    """Empty if the command fails."""
    done = subprocess.run(["git", "--git-dir", bare, *arguments], capture_output=True, text=True)
    return done.stdout.strip() if done.returncode == 0 else ""


def build(bare: Path, commit: str) -> tuple[bool, str]:
    """The CI of every test project is its own ci.sh, run on a clean copy of the commit."""
    with tempfile.TemporaryDirectory() as folder:
        script = 'git --git-dir "$0" archive "$1" | tar -x && sh ci.sh 2>&1'
        done = subprocess.run(["sh", "-c", script, bare, commit], cwd=folder, capture_output=True, text=True)
    return done.returncode == 0, done.stdout + done.stderr
