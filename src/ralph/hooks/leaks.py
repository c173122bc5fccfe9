"""A quick search of changed prose for secrets, which tells whether the verifier must be loaded to decide."""

from collections.abc import Iterable
from pathlib import Path

from ralph.system import files, secrets
from ralph.system.repo.git import Git
from ralph.text import decoded


def is_suspect(folder: Path, base: str, paths: Iterable[str]) -> bool:
    """Tell whether a file has what looks like a secret on a line that `base`, a tree or a commit, lacks there."""
    git = Git.require(folder)
    secrets.learn_env_files(folder)
    for path in paths:
        old = git.read(base, path) if base else None
        new = files.read(git.root / path)
        if any(secrets.find(decoded(new or b""), set(decoded(old or b"").split("\n")))):
            return True
    return False
