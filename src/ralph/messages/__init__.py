"""Ralph's own longer texts, one macro for each. Unlike a prompt, none can be replaced by a project."""

import functools
from pathlib import Path

from ralph.journal import figures
from ralph.system.repo.directives import disarm


def text(name: str, *values: object) -> str:
    """Word some values with a macro, which is named with its file, as in `stops.blocked`."""
    file, macro = name.split(".")
    return str(getattr(_macros(file), macro)(*values)).rstrip("\n")


@functools.cache
def _macros(file: str) -> object:
    environment = figures.templates(Path(__file__).parent)
    environment.filters["disarm"] = disarm
    return environment.get_template(f"{file}.txt").module
