"""Scripts that are files of the project."""

import re

from msgspec.structs import replace

from ralph.commands.survey import Survey
from ralph.gates.detection import shell
from ralph.gates.detection.scripts.model import Script, embedded_commands


def read(here: Survey, words: list[str]) -> Script | None:
    """What a script runs. Of one that is no shell script, only the commands that it spells out are seen."""
    file = words[1] if words[0] in ("node", "tsx", "source", ".") and len(words) > 1 else words[0]
    path = shell.moved(here.place, file)
    text = here.project.text(path)
    if not text:
        return None
    if path.endswith((".sh", ".bash")) or re.match(r"#!.*sh\b", text):
        return Script(path, shell.calls(text, here.place), brings_tools="/activate" in text or "PATH=" in text)
    calls = shell.calls("\n".join(embedded_commands(text)), here.place)
    return Script(path, [replace(call, is_certain=False) for call in calls], brings_tools=True)
