"""GitHub Actions, whose format Gitea and Forgejo share."""

import itertools
import re
from collections.abc import Iterator
from typing import TypeVar

from msgspec.structs import replace

from ralph.commands import shell
from ralph.commands.ci.model import SECRET, CiJob, Step, Terms, conditions, variables
from ralph.commands.shell import UNKNOWN
from ralph.commands.survey import Survey, Table, as_list, as_table
from ralph.system.loose_json import at

FILES = r"\.(?:github|gitea|forgejo)/workflows/[^/]*\.ya?ml"
_EXPRESSION = re.compile(r"\$\{\{\s*(.*?)\s*\}\}", re.DOTALL)
_NOT_FOR_CHANGES = re.compile(
    r"^false$|(?<!!)startsWith\(github\.ref, .refs/tags|^failure\(\)|== .(?:schedule|release).$"
)
_MOST_ROWS = 40
_MOST_STEPS = 200

Context = dict[str, str]  # the values of expressions such as `matrix.os`
T = TypeVar("T", bound=Terms)


def jobs(project: Survey) -> Iterator[CiJob]:
    """Yield the jobs of every workflow. Only those that a push or a pull request starts are required."""
    for file in project.find(FILES):
        found = events(project, file)
        push = found.get("push", {})
        if "tags" in push and push.keys().isdisjoint(("branches", "branches-ignore")):  # it runs for releases alone
            del found["push"]
        is_required = not found.keys().isdisjoint(("push", "pull_request", "merge_group"))
        limits = frozenset([] if is_required else ["on: no push or pull request"])
        yield from _jobs(project, {}, CiJob(file=file, conditions=limits, is_required=is_required))


def events(project: Survey, file: str) -> dict[str, Table]:
    """Give the events that start a workflow, each with its filters."""
    triggers = project.value(file, "on")
    names = triggers if isinstance(triggers, dict) else map(str, as_list(triggers))
    return {name: as_table(triggers, name) for name in names}


def _jobs(project: Survey, inputs: Context, caller: CiJob) -> Iterator[CiJob]:
    """Yield the jobs in the file of `caller`, which is the workflow itself or a job that uses it."""
    workflow = project.table(caller.file)
    inputs = _defaults(as_table(workflow, "on", "workflow_call")) | inputs | {"github.workspace": "."}
    for name, node in as_table(workflow, "jobs").items():
        table = as_table(node)
        for row in _rows(as_table(table, "strategy", "matrix")):
            context = inputs | _named("matrix", row, inputs)
            runner = _filled(table.get("runs-on"), context)
            system = "macOS" if re.search(r"(?i)mac-?os", runner) else "Linux"
            context["runner.os"] = system = "Windows" if "windows" in runner else system
            job = _within(replace(caller, env=_env(workflow, context)), table, context)
            if not job:
                continue
            context |= _named("env", job.env, {})
            defaults = as_table(workflow, "defaults", "run") | as_table(table, "defaults", "run")
            uses = str(table.get("uses", ""))
            steps = as_list(table.get("steps", {"uses": uses}))
            job = replace(
                job,
                name=name,
                steps=list(_steps(project, steps, defaults, context, Step())),
                is_required=job.is_required and "environment" not in table,  # a deployment
                is_on_linux=system == "Linux",
                services=tuple(as_table(table, "services")),
            )
            if not uses.startswith("./"):
                yield job
            elif not caller.name:
                yield from _jobs(project, _named("inputs", table.get("with"), context), replace(job, file=uses[2:]))


def _rows(matrix: Table) -> list[Table]:
    """List the combinations of a matrix, as far as they are written out."""
    axes = {key: values for key, values in matrix.items() if isinstance(values, list)}
    included = axes.pop("include", [])[:_MOST_ROWS]
    axes.pop("exclude", None)
    product = itertools.islice(itertools.product(*axes.values()), _MOST_ROWS) if axes else ()
    rows = [dict(zip(axes, values, strict=True)) for values in product]
    first = rows[0] if rows else {}
    return rows + [first | as_table(row) for row in included] or [{}]


def _steps(
    project: Survey, steps: list[object], defaults: Table, outer_context: Context, outer: Step, depth: int = 0
) -> Iterator[Step]:
    """Yield the steps of a job, or those of the local action that the step `outer` uses."""
    for step in map(as_table, steps[:_MOST_STEPS]):
        own = _within(outer, step, outer_context)
        if not own:
            continue
        uses, given = str(step.get("uses", "")), as_table(step, "with")
        context = outer_context | _named("env", own.env, {})
        script = step.get("run") or given.get("run") or given.get("command")
        if tool := re.match(r"actions-rs/(\w+)@|(gradle)/", uses):  # these take the arguments of their program
            arguments = " ".join(str(given.get(key, "")) for key in ("command", "args", "arguments")).split()
            script = arguments and " ".join([tool[1] or tool[2], *arguments])
        settings = defaults | step
        interpreter = str(settings.get("shell"))
        if uses.startswith("./") and depth < 2:
            folder = shell.moved("", uses)
            action = project.table(f"{folder}/action.yml") or project.table(f"{folder}/action.yaml")
            context |= _defaults(action) | _named("inputs", given, context)
            yield from _steps(project, as_list(action, "runs", "steps"), {}, context, own, depth + 1)
        elif not script:
            yield replace(own, action=uses.partition("@")[0])
        elif not interpreter.startswith(("python", "node", "cmd")):
            place = shell.moved("", _filled(settings.get("working-directory"), context))
            options = "set -o pipefail\n" if interpreter == "bash" else ""
            yield replace(own, script=options + _filled(script, context), place=place)


def _within(outer: T, node: Table, context: Context) -> T | None:
    """Add the terms of a job or a step to those around it. It is None if this row of the matrix goes without it."""
    condition = _EXPRESSION.sub(r"\1", str(node.get("if", "")))
    comparison = re.fullmatch(r"([\w.-]+) *([=!])= *'([^']*)'", condition)
    may_fail = _filled(node.get("continue-on-error"), context) or "false"
    settings = {"continue-on-error": may_fail}
    if comparison and comparison[1] in context:
        if (context[comparison[1]] == comparison[3]) != (comparison[2] == "="):
            return None
    elif condition:
        settings["if"] = condition
    return replace(
        outer,
        env=outer.env | _env(node, context),
        conditions=outer.conditions | conditions(settings),
        is_required=outer.is_required and may_fail != "true" and not _NOT_FOR_CHANGES.search(condition),
    )


def _filled(node: object, context: Context) -> str:
    """Put the values of its expressions into a text."""

    def value(found: re.Match[str]) -> str:
        expression = found[1]
        if "secrets." in expression:
            return "" if expression == "secrets.GITHUB_TOKEN" else SECRET
        known = filter(None, map(context.get, expression.split(" || ")))
        return next(known, context.get(expression, UNKNOWN))

    return _EXPRESSION.sub(value, " ".join(each for each in as_list(node) if isinstance(each, str)))


def _named(name: str, node: object, context: Context) -> Context:
    """Give a value, or those in a table at any depth, under the names that they have in an expression."""
    if not isinstance(node, dict):
        return {name: _filled(node, context)}
    found: Context = {}
    for key, value in node.items():
        found |= _named(f"{name}.{key}", value, context)
    return found


def _env(node: Table, context: Context) -> Context:
    return {name: _filled(value, context) for name, value in variables(node, "env").items()}


def _defaults(callee: Table) -> Context:
    return _named("inputs", {name: at(each, "default") for name, each in as_table(callee, "inputs").items()}, {})
