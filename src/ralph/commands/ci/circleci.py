"""CircleCI."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from ralph.commands import shell
from ralph.commands.ci.model import CiJob, Step, conditions, merged, variables
from ralph.commands.shell import UNKNOWN
from ralph.commands.survey import Survey, Table, as_list, as_table

_FILE = ".circleci/config.yml"
FILES = re.escape(_FILE)
_PARAMETER = re.compile(r"<<\s*(\w+\.[\w.-]+)\s*>>")
_MOST_STEPS = 100


def jobs(project: Survey) -> Iterator[CiJob]:
    """Yield the jobs that the workflows run, or all jobs if there is no workflow."""
    document = project.table(_FILE)
    defined = as_table(document, "jobs")
    workflows = [as_table(each) for each in as_table(document, "workflows").values()]
    for workflow in workflows or [{"jobs": list(defined)}]:
        yield from _jobs(document, workflow)


def _jobs(document: Table, workflow: Table) -> Iterator[CiJob]:
    for name, arguments in map(_use, as_list(workflow.get("jobs"))):
        branches = as_table(merged(arguments.get("filters")).get("branches"))
        job = merged(as_table(document, "jobs").get(name, {"steps": [name]}))  # else it is an orb's
        images = [as_table(each) for each in as_list(job.get("docker"))]
        env = variables(images[0].get("environment") if images else None) | variables(job.get("environment"))
        steps = list(_steps(document, job, arguments, _start(job), 0))
        services = tuple(str(image.get("image")).partition(":")[0].rpartition("/")[2] for image in images[1:])
        yield CiJob(
            file=_FILE,
            name=name,
            steps=steps,
            env=env,
            conditions=conditions(arguments, ["filters"]) | conditions(workflow, ["triggers", "when", "unless"]),
            is_required=not ("triggers" in workflow or "only" in branches or branches.get("ignore") == "/.*/"),
            services=services,
        )


def _use(entry: object) -> tuple[str, Table]:
    """An entry of a list is a name, or a table with a name and its arguments."""
    table = as_table(entry)
    if not table:
        return str(entry), {}
    name, arguments = next(iter(table.items()))
    if isinstance(arguments, str):
        return name, {"command": arguments}
    return name, merged(arguments)


def _start(job: Table) -> str:
    """Find the folder in which the steps start: a job that checks out above its own folder works in a package."""
    for entry in as_list(job.get("steps")):
        name, arguments = _use(entry)
        if name == "checkout" and "path" in arguments:
            return _in_project(str(job.get("working_directory", "")), "")
    return ""


def _in_project(folder: str, start: str) -> str:
    below_checkout = re.match(r"~/[^/]+/?(.*)", folder)
    return shell.moved("", below_checkout[1]) if below_checkout else shell.moved(start, folder)


def _steps(document: Table, owner: Table, arguments: Table, start: str, depth: int) -> Iterator[Step]:
    """Yield the steps of a job or of a reusable command."""
    values = {name: as_table(each).get("default") for name, each in as_table(owner, "parameters").items()}
    values |= arguments

    def filled(text: object) -> str:
        def value(found: re.Match[str]) -> str:
            known = values.get(found[1].removeprefix("parameters."))
            return known if isinstance(known, str) else UNKNOWN

        return _PARAMETER.sub(value, str(text))

    commands = as_table(document, "commands")
    for entry in as_list(owner.get("steps"))[:_MOST_STEPS]:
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
