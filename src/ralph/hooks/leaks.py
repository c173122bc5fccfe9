"""A quick search of changed prose for secrets, which tells whether the verifier must be loaded to decide."""

from collections.abc import Iterable
from pathlib import Path

from ralph.system import files, secrets
from ralph.system.repo.git import Git


def is_suspect(folder: Path, base: str, paths: Iterable[str]) -> bool:
    """Tell whether a file has what looks like a secret on a line that `base`, a tree or a commit, lacks there."""
    git = Git.require(folder)
    secrets.learn_env_files(folder)
    for path in paths:
        old = git.read(base, path) if base else None
        if any(secrets.find(_text(files.read(git.root / path)), set(_text(old).split("\n")))):
            return True
    return False


def _text(data: bytes | None) -> str:
    return (data or b"").decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
