"""What all the ecosystems know of commands, joined: each one's `commands.toml` and `scripts.py`."""

import functools
import re

from ralph.commands import trace
from ralph.commands.programs import Programs
from ralph.commands.scripts import EcosystemScripts, ScriptLister
from ralph.commands.survey import Survey
from ralph.commands.trace import Tracer
from ralph.ecosystems import catalog


@functools.cache
def programs() -> Programs:
    files = (catalog.FOLDER / name / "commands.toml" for name in catalog.NAMES)
    return Programs.load(file for file in files if file.exists())


@functools.cache
def scripts() -> list[EcosystemScripts]:
    return [trace.GENERAL_SCRIPTS, *(module.SCRIPTS for module in catalog.modules("scripts"))]


def tracer(project: Survey) -> Tracer:
    """Make a tracer that follows a project's commands into the scripts of every ecosystem."""
    readers = {program: reader for each in scripts() for program, reader in each.readers.items()}
    return Tracer(project, programs(), readers)


def listers(name: str) -> list[ScriptLister]:
    """Find what lists the scripts that a file of this name defines."""
    return [lister for each in scripts() for pattern, lister in each.listers.items() if re.fullmatch(pattern, name)]
