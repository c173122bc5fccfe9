"""What all the ecosystems know of commands, joined: each one's `commands.toml` and `scripts.py`."""

import functools
import pkgutil
import re

from ralph.commands import trace
from ralph.commands.programs import Programs
from ralph.commands.scripts import EcosystemScripts, ScriptLister
from ralph.commands.survey import Survey
from ralph.commands.trace import Tracer
from ralph.ecosystems import catalog


@functools.cache
def programs() -> Programs:
    return Programs.load(catalog.files("commands.toml"))


@functools.cache
def scripts() -> list[EcosystemScripts]:
    names = (f"{__package__}.{file.parent.name}.scripts:SCRIPTS" for file in catalog.files("scripts.py"))
    return [trace.GENERAL_SCRIPTS, *map(pkgutil.resolve_name, names)]


def tracer(project: Survey) -> Tracer:
    """Make a tracer that follows a project's commands into the scripts of every ecosystem."""
    readers = {program: reader for each in scripts() for program, reader in each.readers.items()}
    return Tracer(project, programs(), readers)


def listers(name: str) -> list[ScriptLister]:
    """Find what lists the scripts that a file of this name defines."""
    found = [lister for each in scripts() for pattern, lister in each.listers.items() if re.fullmatch(pattern, name)]
    tables = (table for each in catalog.ECOSYSTEMS.values() for table in each.tasks)
    return found + [table.commands for table in tables if table.file == name]
