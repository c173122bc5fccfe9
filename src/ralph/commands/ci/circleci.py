"""CircleCI."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from ralph.commands import shell
from ralph.commands.ci.model import CiJob, Step, conditions, variables
from ralph.commands.shell import UNKNOWN
from ralph.commands.survey import Survey, Table, as_list, as_table
from ralph.system.loose_json import at

_FILE = ".circleci/config.yml"
FILES = re.escape(_FILE)
_PARAMETER = re.compile(r"<<\s*(\w+\.[\w.-]+)\s*>>")
_MOST_STEPS = 100


def jobs(project: Survey) -> Iterator[CiJob]:
    """Yield the jobs that the workflows run, or all jobs if there is no workflow."""
    document = project.table(_FILE)
    defined = as_table(document, "jobs")
    for workflow in map(as_table, as_table(document, "workflows").values() or [{"jobs": list(defined)}]):
        for name, arguments in map(_use, as_list(workflow, "jobs")):
            branches = as_table(arguments, "filters", "branches")
            job = as_table(defined.get(name, {"steps": [name]}))  # else it is an orb's
            primary, *others = as_list(job, "docker") or [{}]
            yield CiJob(
                file=_FILE,
                name=name,
                steps=list(_steps(document, job, arguments, _start(job))),
                env=variables(primary, "environment") | variables(job, "environment"),
                conditions=conditions(arguments, ["filters"]) | conditions(workflow, ["triggers", "when", "unless"]),
                is_required=not ("triggers" in workflow or "only" in branches or branches.get("ignore") == "/.*/"),
                services=tuple(re.sub(r"^[^:]*/|:.*", "", str(at(image, "image"))) for image in others),
            )


def _use(entry: object) -> tuple[str, Table]:
    """An entry of a list is a name, or a table with a name and its arguments."""
    for name, arguments in as_table(entry).items():
        return name, {"command": arguments} if isinstance(arguments, str) else as_table(arguments)
    return str(entry), {}


def _start(job: Table) -> str:
    """Find the folder in which the steps start: a job that checks out above its own folder works in a package."""
    for name, arguments in map(_use, as_list(job, "steps")):
        if name == "checkout" and "path" in arguments:
            return _in_project(str(job.get("working_directory", "")), "")
    return ""


def _in_project(folder: str, start: str) -> str:
    below_checkout = re.match(r"~/[^/]+/?(.*)", folder)
    return shell.moved("", below_checkout[1]) if below_checkout else shell.moved(start, folder)


def _steps(document: Table, owner: Table, arguments: Table, start: str, depth: int = 0) -> Iterator[Step]:
    """Yield the steps of a job or of a reusable command."""
    values = {name: at(each, "default") for name, each in as_table(owner, "parameters").items()} | arguments

    def value(found: re.Match[str]) -> str:
        known = values.get(found[1].removeprefix("parameters."))
        return known if isinstance(known, str) else UNKNOWN

    commands = as_table(document, "commands")
    for name, written in map(_use, as_list(owner, "steps")[:_MOST_STEPS]):
        given = {key: _PARAMETER.sub(value, text) for key, text in written.items() if isinstance(text, str)}
        if name == "run":
            yield Step(
                script=given.get("command", ""),
                place=_in_project(given.get("working_directory", "."), start),
                env=variables(written, "environment"),
                conditions=conditions(written, ["when", "background"]),
                is_required=given.get("background") != "true" and given.get("when") != "on_fail",
            )
        elif name in ("when", "unless") and depth < 2:
            for step in _steps(document, written, values, start, depth + 1):
                yield replace(step, conditions=step.conditions | conditions(written, ["condition"]))
        elif name in commands and depth < 2:
            yield from _steps(document, as_table(commands, name), given, start, depth + 1)
        else:
            yield Step(action=name)
