"""CircleCI."""

import re
from collections.abc import Iterator

from ralph.commands.survey import Survey, Table, as_list, as_table
from ralph.gates.detection import shell
from ralph.gates.detection.ci.model import UNKNOWN, Job, Step, merged, variables

_FILE = ".circleci/config.yml"
FILES = re.escape(_FILE)
_PARAMETER = re.compile(r"<<\s*(\w+\.[\w.-]+)\s*>>")
_MOST_STEPS = 100


def jobs(project: Survey) -> Iterator[Job]:
    """The jobs that the workflows run on every branch, or all jobs if there is no workflow."""
    document = project.table(_FILE)
    defined = as_table(document.get("jobs"))
    workflows = [as_table(each) for each in as_table(document.get("workflows")).values()]
    uses = [_use(entry) for each in workflows if "triggers" not in each for entry in as_list(each.get("jobs"))]
    for name, arguments in uses or [(name, {}) for name in defined]:
        branches = as_table(merged(arguments.get("filters")).get("branches"))
        if name not in defined or "only" in branches or branches.get("ignore") == "/.*/":
            continue
        job = merged(defined[name])
        images = [as_table(each) for each in as_list(job.get("docker"))]
        env = variables(images[0].get("environment") if images else None) | variables(job.get("environment"))
        steps = list(_steps(document, job, arguments, _start(job), 0))
        services = tuple(str(image.get("image")).partition(":")[0].rpartition("/")[2] for image in images[1:])
        yield Job(file=_FILE, name=name, steps=steps, env=env, services=services)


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
    """The folder in which the steps start: a job that checks out above its own folder works in a package."""
    for entry in as_list(job.get("steps")):
        name, arguments = _use(entry)
        if name == "checkout" and "path" in arguments:
            return _in_project(str(job.get("working_directory", "")), "")
    return ""


def _in_project(folder: str, start: str) -> str:
    below_checkout = re.match(r"~/[^/]+/?(.*)", folder)
    return shell.moved("", below_checkout[1]) if below_checkout else shell.moved(start, folder)


def _steps(document: Table, owner: Table, arguments: Table, start: str, depth: int) -> Iterator[Step]:
    """The steps of a job or of a reusable command."""
    values = {name: as_table(each).get("default") for name, each in as_table(owner.get("parameters")).items()}
    values |= arguments

    def filled(text: object) -> str:
        def value(found: re.Match[str]) -> str:
            known = values.get(found[1].removeprefix("parameters."))
            return known if isinstance(known, str) else UNKNOWN

        return _PARAMETER.sub(value, str(text))

    commands = as_table(document.get("commands"))
    for entry in as_list(owner.get("steps"))[:_MOST_STEPS]:
        name, given = _use(entry)
        if name == "run" and given.get("background") != "true" and given.get("when") != "on_fail":
            place = _in_project(filled(given.get("working_directory", ".")), start)
            yield Step(script=filled(given.get("command", "")), place=place, env=variables(given.get("environment")))
        elif name in commands and depth < 2:
            passed = {key: filled(value) for key, value in given.items() if isinstance(value, str)}
            yield from _steps(document, merged(commands[name]), passed, start, depth + 1)
