"""The scripts behind a gate's command."""

import re
from pathlib import Path

from ralph.system import files
from ralph.verify.gates.gate import Gate
from ralph.verify.gates.survey import Survey

_SCRIPT_LIMIT = 2**20


def text_of(gate: Gate, folder: Path) -> str:
    """Join the command and the text of the scripts that it is likely to run."""
    text = "\n".join([gate.command, *(_start_of(folder / script) for script in gate.scripts)])
    for word, file in ("make", "Makefile"), ("just", "justfile"):
        if re.search(rf"\b{word}\b", text):
            text += f"\n{_start_of(folder / file)}"
    if re.search(r"\b(?:npm|pnpm|yarn|bun)\b", text):
        waiting = Survey(folder, ["package.json"], lambda name: files.read(folder / name)).package("scripts")
        while called := waiting.keys() & set(re.findall(r"[\w:.-]+", text)):
            text += "".join(f"\n{waiting.pop(name)}" for name in sorted(called))
    return text


def _start_of(file: Path) -> str:
    try:
        with file.open(errors="replace") as stream:
            return stream.read(_SCRIPT_LIMIT)
    except (OSError, ValueError):
        return ""
