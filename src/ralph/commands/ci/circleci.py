"""CircleCI."""

import posixpath
import re
from collections.abc import Iterator

from msgspec.structs import replace

from ralph.commands import shell
from ralph.commands.ci.model import CiJob, Step, conditions, merged, variables
from ralph.commands.shell import UNKNOWN
from ralph.commands.survey import Survey, Table, as_list, as_table, lookup

_FILE = ".circleci/config.yml"
FILES = re.escape(_FILE)
_PARAMETER = re.compile(r"<<\s*(\w+\.[\w.-]+)\s*>>")
_MOST_STEPS = 100


def jobs(project: Survey) -> Iterator[CiJob]:
    """Yield the jobs that the workflows run, or all jobs if there is no workflow."""
    document = project.table(_FILE)
    defined = as_table(document, "jobs")
    for workflow in as_table(document, "workflows").values() or [{"jobs": list(defined)}]:
        yield from _jobs(document, as_table(workflow))


def _jobs(document: Table, workflow: Table) -> Iterator[CiJob]:
    for name, arguments in map(_use, as_list(workflow, "jobs")):
        branches = as_table(merged(arguments.get("filters")), "branches")
        job = merged(as_table(document, "jobs").get(name, {"steps": [name]}))  # else it is an orb's
        primary, *others = as_list(job, "docker") or [{}]
        env = variables(lookup(primary, "environment")) | variables(job.get("environment"))
        services = [str(lookup(image, "image")).partition(":")[0] for image in others]
        yield CiJob(
            file=_FILE,
            name=name,
            steps=list(_steps(document, job, arguments, _start(job))),
            env=env,
            conditions=conditions(arguments, ["filters"]) | conditions(workflow, ["triggers", "when", "unless"]),
            is_required=not ("triggers" in workflow or "only" in branches or branches.get("ignore") == "/.*/"),
            services=tuple(map(posixpath.basename, services)),
        )


def _use(entry: object) -> tuple[str, Table]:
    """An entry of a list is a name, or a table with a name and its arguments."""
    for name, arguments in as_table(entry).items():
        return name, {"command": arguments} if isinstance(arguments, str) else merged(arguments)
    return str(entry), {}


def _start(job: Table) -> str:
    """Find the folder in which the steps start: a job that checks out above its own folder works in a package."""
    for entry in as_list(job, "steps"):
        name, arguments = _use(entry)
        if name == "checkout" and "path" in arguments:
            return _in_project(str(job.get("working_directory", "")), "")
    return ""


def _in_project(folder: str, start: str) -> str:
    below_checkout = re.match(r"~/[^/]+/?(.*)", folder)
    return shell.moved("", below_checkout[1]) if below_checkout else shell.moved(start, folder)


def _steps(document: Table, owner: Table, arguments: Table, start: str, depth: int = 0) -> Iterator[Step]:
    """Yield the steps of a job or of a reusable command."""
    values = {name: lookup(each, "default") for name, each in as_table(owner, "parameters").items()}
    values |= arguments

    def filled(text: object) -> str:
        def value(found: re.Match[str]) -> str:
            known = values.get(found[1].removeprefix("parameters."))
            return known if isinstance(known, str) else UNKNOWN

        return _PARAMETER.sub(value, str(text))

    commands = as_table(document, "commands")
    for entry in as_list(owner, "steps")[:_MOST_STEPS]:
        name, given = _use(entry)
        if name == "run":
            place = _in_project(filled(given.get("working_directory", ".")), start)
            yield Step(
                script=filled(given.get("command", "")),
                place=place,
                env=variables(given.get("environment")),
                conditions=conditions(given, ["when", "background"]),
                is_required=given.get("background") != "true" and given.get("when") != "on_fail",
            )
        elif name in ("when", "unless") and depth < 2:
            for step in _steps(document, given, values, start, depth + 1):
                yield replace(step, conditions=step.conditions | conditions(given, ["condition"]))
        elif name in commands and depth < 2:
            passed = {key: filled(value) for key, value in given.items() if isinstance(value, str)}
            yield from _steps(document, merged(commands[name]), passed, start, depth + 1)
        else:
            yield Step(action=name)
