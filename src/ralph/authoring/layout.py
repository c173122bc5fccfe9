"""Where a project's plans live, and how one is replaced without losing the one before."""

import os
import time
from collections import Counter
from pathlib import Path

from ralph.commands.survey import Survey
from ralph.ecosystems.javascript import prettier
from ralph.errors import RalphError
from ralph.run.workspace import own
from ralph.system import files
from ralph.system.repo.git import Git
from ralph.text import one_line, plural

SPEC = Path("plans/SPEC.md")
TASKS = Path("plans/TASKS.json")
_SCAFFOLDING = ("plans/", ".", "CLAUDE.md", "AGENTS.md", "CHANGELOG.md", "ralph.toml")
_MOST_LINES = 200


def check_writable(path: Path) -> None:
    """Refuse a path that cannot be written, before anything is spent on what is to go there."""
    nearest = next(place for place in (path, *path.parents) if place.exists())
    if path.is_dir() or not os.access(nearest, os.W_OK) or (nearest != path and not nearest.is_dir()):
        raise RalphError(f"The file {path} cannot be written.", "Choose another with `--output`.")


def replace(folder: Path, path: Path, new: str, old: bytes | None) -> list[Path]:
    """Write a file that `loop` may commit. Returns the copy of `old`, if that is given and differs."""
    data = prettier.formatted(folder, path, new).encode()
    kept = [archive(path, old)] if old and old != data else []
    files.write(path, data)
    own.remember(folder, [path, *kept])
    return kept


def archive(path: Path, data: bytes) -> Path:
    """Keep what a file held, beside it, as in PROGRESS.20300131_235959.txt."""
    stem = f"{path.stem}.{time.strftime('%Y%m%d_%H%M%S')}"
    copy = path.with_stem(stem)
    number = 0
    while copy.exists():
        number += 1
        copy = path.with_stem(f"{stem}_{number}")
    files.write(copy, data)
    return copy


def located(folder: Path, path: Path) -> Path:
    """Find an input in the project, or else where the command was typed."""
    return path.absolute() if path.exists() and not (folder / path).exists() else folder / path


def shown(folder: Path, path: Path) -> str:
    return str(path.relative_to(folder) if path.is_relative_to(folder) else path)


def overview(folder: Path) -> str:
    """List the project's files for a prompt, or its folders if they are too many. It is empty with no code yet."""
    git = Git.find(folder)
    if git and git.root == folder:
        every = git.fields("ls-files", "-z", "--cached", "--others", "--exclude-standard", "--deduplicate")
    else:
        every = list(Survey.of_folder(folder).paths)
    paths = [path.split("/") for path in sorted(every) if not path.startswith(_SCAFFOLDING)]
    for depth in range(max(map(len, paths), default=1), 0, -1):
        entries = Counter("/".join(parts[:depth]) + ("/" if len(parts) > depth else "") for parts in paths)
        if len(entries) <= _MOST_LINES:
            break
    lines = [f"{name} ({plural(count, 'file')})" if name[-1] == "/" else name for name, count in entries.items()]
    return "\n".join(map(one_line, lines[:_MOST_LINES]))
