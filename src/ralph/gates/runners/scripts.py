"""The text behind a gate's command, in which runners look for their names.

Every run of a gate needs it, so it reads a few files and errs towards too much. `chains.steps` is exact, and slower.
"""

import json
import re
from pathlib import Path

from ralph.commands.survey import Survey, as_table
from ralph.gates.gate import Gate

_SCRIPT_LIMIT = 2**20
_LONGEST_LINE = 2000  # on longer ones, the runners' patterns would take quadratic time
_SETTINGS = {
    "make": ("GNUmakefile", "Makefile", "makefile"),
    "just": ("justfile", "Justfile", ".justfile"),
    "tox": ("tox.ini", "tox.toml", "pyproject.toml", "setup.cfg"),
    "nox": ("noxfile.py",),
    "rake": ("Rakefile",),
}
# For each program that runs scripts by name: its file, and the table of scripts in that.
_SCRIPT_TABLES = (
    (r"\b(?:npm|pnpm|yarn|bun(?! test)|turbo|lerna|nx)\b", "package.json", "scripts"),
    (r"\bcomposer\b", "composer.json", "scripts"),
    (r"\bdeno task\b", "deno.json", "tasks"),
)
_MANY_PACKAGES = re.compile(
    r"\b(?:pnpm|npm|bun)\b.* (?:-r|--recursive|-F|--filter|-ws?|--workspaces?)\b|\b(?:yarn workspaces|lerna|turbo|nx)\b"
)


def text_of(gate: Gate, root: Path) -> str:
    """Join a command and all the text that may decide what it runs."""
    folder = root / gate.folder
    text = "\n".join([gate.command, *(_start_of(root / script) for script in gate.scripts)])
    for program, names in _SETTINGS.items():
        if re.search(rf"\b{program}\b", text):
            text += "".join(f"\n{_start_of(folder / name)}" for name in names)
    text = _with_named_scripts(_shortened(text), folder)
    if _MANY_PACKAGES.search(text):
        manifests = Survey.of_folder(folder).find(r".+/package\.json")
        added = {_with_named_scripts(text, (folder / path).parent).removeprefix(text) for path in manifests}
        text += "".join(sorted(added))
    return text


def _with_named_scripts(text: str, folder: Path) -> str:
    """Add the scripts of a folder's manifests that a text names, and those that they name."""
    for program, file, key in _SCRIPT_TABLES:
        waiting = _table(folder / file, key) if re.search(program, text) else {}
        while called := waiting.keys() & set(re.findall(r"[\w:.-]+", text)):
            text += "".join(f"\n{_shortened(str(waiting.pop(name)))}" for name in sorted(called))
    return text


def _table(file: Path, key: str) -> dict[str, object]:
    try:
        return as_table(as_table(json.loads(_start_of(file))).get(key))
    except (ValueError, RecursionError):
        return {}


def _shortened(text: str) -> str:
    return "\n".join(line[:_LONGEST_LINE] for line in text.split("\n"))


def _start_of(file: Path) -> str:
    try:
        with file.open(encoding="utf-8-sig", errors="replace") as stream:
            return stream.read(_SCRIPT_LIMIT)
    except (OSError, ValueError):
        return ""
