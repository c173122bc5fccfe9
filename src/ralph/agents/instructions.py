"""The files of a project that instruct or configure agents, and how they are kept from an independent one."""

import json
import posixpath
import re
import threading
from collections.abc import Collection
from pathlib import Path

from ralph.agents.programs import TABLES, Program
from ralph.system import files
from ralph.system.loose_json import settings_in
from ralph.system.repo import diff
from ralph.system.repo.checkout import Checkout, FileChange

_TEXTS = TABLES["instructions"]["texts"]
_NAMES = "(?:" + "|".join(map(re.escape, _TEXTS + TABLES["instructions"]["others"])) + ")(?:/|$)"
# macOS opens `claude.md` for `CLAUDE.md`. Below the top, `docs/agents.md` is more likely a page of the manual.
_INSTRUCTIONS = re.compile(f"/{_NAMES}|^(?i:{_NAMES})")
_INCLUDED = re.compile(r"(?:^|\s)@([\w./-]+\.md)\b|\A([\w./-]+\.md)\Z")  # an import, or the target of a link
_IMPORT_DEPTH = 5
_restricting = threading.Lock()  # reviewers share a copy


def is_instruction(path: str) -> bool:
    """Tell whether an agent's CLI may load this path of a tree as instructions or settings."""
    return bool(_INSTRUCTIONS.search(path)) and not is_log(path)


def is_log(path: str) -> bool:
    """Tell whether a file is named like what the hooks of a CLI write on every call."""
    return path.endswith(".log") or (path.endswith(".jsonl") and bool(_INSTRUCTIONS.search(path)))


def changed(checkout: Checkout, base: str, tree: str) -> list[FileChange]:
    """List the changes to instructions and settings, and to the pages that the base's instructions include."""
    changes = checkout.changes(base, tree)
    may_be_included = any(change.path.endswith(".md") for change in changes)
    included = _included(checkout, base) if may_be_included else set()
    return [change for change in changes if is_instruction(change.path) or change.path in included]


def restrict(copy: Path, program: Program) -> None:
    """Cut a program's settings in a throwaway copy down to the harmless keys, and remove its extensions."""
    with _restricting:
        for folder in up_to_the_top(copy):
            for name in program.settings:
                _keep_keys(folder / name, program.harmless)
            for name in program.extensions:
                if (folder / name).parent.is_dir():
                    files.remove(folder / name)


def _keep_keys(file: Path, keys: Collection[str]) -> None:
    """A link is replaced and never followed, since it may lead out of the copy."""
    found = settings_in(file)
    for path in file.parent, file:
        if path.is_symlink():
            path.unlink()
    if found or file.exists():
        files.write(file, json.dumps({key: value for key, value in found.items() if key in keys}))


def up_to_the_top(copy: Path) -> list[Path]:
    """List the folders in which a CLI looks for settings: the project may lie below the top of its repository."""
    folders = [copy, *copy.parents]
    top = next((index for index, folder in enumerate(folders) if (folder / ".git").exists()), 0)
    return folders[: top + 1]


def _included(checkout: Checkout, base: str) -> set[str]:
    found: set[str] = set()
    unread = {*_TEXTS, *map(checkout.relative, _TEXTS)}
    for _ in range(_IMPORT_DEPTH):
        named = set()
        for path, text in diff.read(checkout, base, unread).items():
            for imported, linked in _INCLUDED.findall(text):
                named.add(posixpath.normpath(posixpath.join(posixpath.dirname(path), imported or linked)))
        unread = {path for path in named - found if not path.startswith(("/", "../"))}
        found |= unread
    return found
