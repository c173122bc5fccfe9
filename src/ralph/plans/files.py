"""A plan on disk: one file, or a folder with a file for each task."""

import fnmatch
import os
import re
from collections.abc import Mapping
from pathlib import Path

from ralph import config
from ralph.errors import RalphError
from ralph.plans import bundle
from ralph.plans.conventions import CONVENTIONS
from ralph.plans.formats import task_master
from ralph.plans.loading import check_size
from ralph.plans.model import Answer, Origin
from ralph.system import files, state
from ralph.system.repo.git import Git


def origin(folder: Path, path: Path, settings: config.Config | None = None) -> Origin:
    """Describe a plan of the project in `folder`. Without `settings`, they are loaded."""
    own = (settings or config.load(folder)).plan
    may_be_asked = own.tasks == "auto" and path.suffix.lower() not in CONVENTIONS["syntaxes"]
    answer = kept_answer(folder, path).get() if may_be_asked else None
    return Origin(os.path.relpath(path, folder), own.tasks, own.tag or task_master.current_tag(path), answer or ())


def kept_answer(folder: Path, path: Path) -> files.StateFile[Answer]:
    """Open the place where the agent's reading of a plan is kept. A repository's worktrees share it."""
    git = Git.find(folder)
    name = files.slug(os.path.relpath(path.resolve(), git.root if git else folder.resolve()))
    return files.StateFile(state.project_folder(folder, git) / "readings" / name, Answer)


def members(path: Path) -> list[Path]:
    """List the files that make up a plan."""
    return [file for file in glob(path, "*.md") if file.is_file()] if path.is_dir() else [path]


def read(path: Path) -> bytes:
    """Return a plan's bytes. A folder's files are joined in a `bundle`."""
    if not (path.is_file() or path.is_dir()):
        raise RalphError(f"There is no plan file at {path}.", "Name the plan with --source.")
    inside = members(path)
    check_size(str(path), sum(file.stat().st_size for file in inside))
    try:
        if path.is_dir():
            return bundle.pack({file.name: file.read_bytes() for file in inside})
        return path.read_bytes()
    except OSError as error:
        raise RalphError(f"Cannot read {error.filename or path}: {error.strerror}.", "Check its permissions.") from None


def read_with(path: Path, changed: Mapping[Path, bytes | None]) -> bytes | None:
    """Return what `read` would if these files were changed. None stands for a file that is gone."""
    if not path.is_dir():
        return changed[path] if path in changed else read(path)
    texts = bundle.unpack(read(path)) | {file.name: text for file, text in changed.items()}
    return bundle.pack({name: text for name, text in texts.items() if text is not None})


def contents(path: Path, data: bytes, old: bytes = b"") -> dict[Path, bytes]:
    """Return the files to write so that a plan holds `data` in place of `old`, or of what it holds now."""
    if not path.is_dir():
        return {path: data}
    before = bundle.unpack(old or read(path))
    return {path / name: text for name, text in bundle.unpack(data).items() if before.get(name) != text}


def write(path: Path, data: bytes) -> list[Path]:
    """Store bytes such as `read` returns, and list the files that were written."""
    changed = contents(path, data)
    for file, text in changed.items():
        files.write(file, text)
    return list(changed)


def glob(folder: Path, pattern: str) -> list[Path]:
    """Find the paths that match a pattern, whatever their case. A folder that cannot be read holds none."""
    paths = [folder]
    for part in pattern.split("/"):
        if part == "..":
            paths = [path.parent for path in paths]
        else:
            matches = re.compile(fnmatch.translate(part), re.IGNORECASE).match
            folders = (path for path in paths if os.access(path, os.R_OK | os.X_OK) and path.is_dir())
            paths = sorted(path / name for path in folders for name in filter(matches, os.listdir(path)))  # noqa: PTH208
    return paths
