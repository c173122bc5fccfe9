"""The scripts of composer.json."""

import re

from ralph.commands.survey import Survey, as_list
from ralph.gates.detection import shell
from ralph.gates.detection.scripts.model import Script, operands


def read(here: Survey, words: list[str]) -> Script | None:
    """What `composer SCRIPT` runs."""
    scripts = here.table("composer.json", "scripts")
    names = [word for word in operands(words) if word not in ("run", "run-script")]
    if not names or names[0] not in scripts:
        return None
    lines = []
    for entry in as_list(scripts[names[0]]):
        line = re.sub(r"^@(?=php |composer )", "", str(entry)).replace("@putenv ", "export ")
        lines.append(re.sub(r"^@", "composer ", line))
    return Script(names[0], shell.calls("\n".join(lines), here.place), brings_tools=True)
