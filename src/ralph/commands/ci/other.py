"""The lists of commands that Ralph knows only by their keys: those of other CI services, and of hook managers."""

import re
from collections.abc import Iterator

from ralph.commands.ci.model import CiJob, Step, conditions, variables
from ralph.commands.shell import UNKNOWN
from ralph.commands.survey import Survey, as_list, as_table
from ralph.system.loose_json import at

FILES = r"(?:\.(?:buildkite|woodpecker)/.+|\.travis|\.drone|\.woodpecker|azure-pipelines|bitbucket-pipelines)\.ya?ml"
_COMMANDS = ("run", "script", "bash", "command", "commands", "entry")


def job_of(project: Survey, file: str) -> CiJob:
    """Read a whole file as one job. Too little is known of it for its steps to become gates."""
    return CiJob(file=file, steps=list(_steps(project.table(file), frozenset())), is_required=False)


def _steps(node: object, outer: frozenset[str]) -> Iterator[Step]:
    if isinstance(node, list):
        for item in node:
            yield from _steps(item, outer)
    table = as_table(node)
    inner = outer | conditions(table)
    for key, value in table.items():
        if key in _COMMANDS and all(isinstance(each, str) for each in as_list(value)):
            for script in as_list(value):
                yield Step(
                    script=re.sub(r"\$\{\{.*?\}\}", UNKNOWN, script),
                    env=variables(table, "env"),
                    conditions=inner,
                )
        elif key == "hooks":
            yield from _steps([{"run": at(hook, "id"), **as_table(hook)} for hook in as_list(value)], inner)
        elif key != "env":
            yield from _steps(value, inner)
