"""GitHub Actions, whose format Gitea and Forgejo share."""

import itertools
import re
from collections.abc import Iterator

from msgspec.structs import replace

from ralph.commands import shell
from ralph.commands.ci.model import SECRET, CiJob, Step, conditions, variables
from ralph.commands.shell import UNKNOWN
from ralph.commands.survey import Survey, Table, as_list, as_table, lookup

FILES = r"\.(?:github|gitea|forgejo)/workflows/[^/]*\.ya?ml"
_EXPRESSION = re.compile(r"\$\{\{\s*(.*?)\s*\}\}", re.DOTALL)
_MACOS = re.compile(r"(?i)mac-?os")
_NOT_FOR_CHANGES = re.compile(
    r"^false$|(?<!!)startsWith\(github\.ref, .refs/tags|^failure\(\)|== .(?:schedule|release).$"
)
_MOST_ROWS = 40
_MOST_STEPS = 200

Context = dict[str, str]  # the values of expressions such as `matrix.os`


def jobs(project: Survey) -> Iterator[CiJob]:
    """Yield the jobs of every workflow. Only those that a push or a pull request starts are required."""
    for file in project.find(FILES):
        found = events(project, file)
        push = found.get("push")
        is_pushed = push is not None and ("tags" not in push or push.keys() & {"branches", "branches-ignore"})
        is_required = bool(is_pushed or found.keys() & {"pull_request", "merge_group"})
        limits = [] if is_required else ["on: no push or pull request"]
        workflow = CiJob(
            file=file,
            conditions=frozenset(limits),
            is_required=is_required,
        )
        yield from _jobs(project, file, {}, workflow)


def events(project: Survey, file: str) -> dict[str, Table]:
    """Give the events that start a workflow, each with its filters."""
    triggers = project.value(file, "on")
    if isinstance(triggers, dict):
        return {event: as_table(filters) for event, filters in triggers.items()}
    return {str(event): {} for event in as_list(triggers)}


def _jobs(project: Survey, file: str, inputs: Context, caller: CiJob) -> Iterator[CiJob]:
    workflow = project.table(file)
    inputs = _defaults(project.table(file, "on", "workflow_call")) | inputs
    for name, node in as_table(workflow, "jobs").items():
        table = as_table(node)
        for row in _rows(as_table(table, "strategy", "matrix")):
            context = inputs | row | {"github.workspace": "."}
            system = _filled(table.get("runs-on", ""), context)
            context["runner.os"] = "macOS" if _MACOS.search(system) else "Linux"
            if "windows" in system:
                context["runner.os"] = "Windows"
            own = _settings(table, context)
            if own is None:
                continue
            env = _env(workflow, context) | _env(table, context)
            context |= _named("env", env)
            defaults = project.table(file, "defaults", "run") | as_table(table, "defaults", "run")
            steps = as_list(table.get("steps", {"uses": table.get("uses", "")}))[:_MOST_STEPS]
            job = CiJob(
                file=file,
                name=name,
                steps=[each for step in steps for each in _steps(project, defaults, as_table(step), context)],
                env=env,
                conditions=caller.conditions | own.conditions,
                is_required=caller.is_required and own.is_required and "environment" not in table,  # a deployment
                is_on_linux=context["runner.os"] == "Linux",
                services=tuple(as_table(table, "services")),
            )
            if not str(table.get("uses")).startswith("./"):
                yield job
            elif not caller.name:
                yield from _jobs(project, table["uses"][2:], _inputs(table, context), job)


def _rows(matrix: Table) -> list[Context]:
    """List the combinations of a matrix, as far as they are written out."""
    axes = {key: values for key, values in matrix.items() if isinstance(values, list)}
    included = [as_table(row) for row in axes.pop("include", [])]
    axes.pop("exclude", None)
    product = itertools.islice(itertools.product(*axes.values()), _MOST_ROWS) if axes else ()
    rows = [dict(zip(axes, values, strict=True)) for values in product]
    first = rows[0] if rows else {}
    contexts = []
    for row in [*rows, *(first | row for row in included[:_MOST_ROWS])] or [{}]:
        context = _named("matrix", row)
        for key in row:
            context |= _named(f"matrix.{key}", as_table(row, key))
        contexts.append(context)
    return contexts


def _named(scope: str, values: Table) -> Context:
    """Give the texts among some values, under the names that they have in an expression."""
    return {f"{scope}.{key}": value for key, value in values.items() if isinstance(value, str)}


def _steps(project: Survey, defaults: Table, step: Table, context: Context, depth: int = 0) -> Iterator[Step]:
    own = _settings(step, context)
    if own is None:
        return
    uses, given = str(step.get("uses", "")), as_table(step, "with")
    env = _env(step, context)
    context = context | _named("env", env)
    if uses.startswith("./") and depth < 2:
        folder = shell.moved("", uses)
        action = project.table(f"{folder}/action.yml") or project.table(f"{folder}/action.yaml")
        context |= _defaults(action) | _inputs(step, context)
        for inner in as_list(action, "runs", "steps")[:_MOST_STEPS]:
            for each in _steps(project, {}, as_table(inner), context, depth + 1):
                yield replace(
                    each,
                    env=env | each.env,
                    conditions=own.conditions | each.conditions,
                    is_required=own.is_required and each.is_required,
                )
        return
    script = step.get("run") or given.get("run") or given.get("command") or ""
    if tool := re.match(r"actions-rs/(\w+)@|(gradle)/", uses):  # these take the arguments of their program
        arguments = " ".join(str(given.get(key, "")) for key in ("command", "args", "arguments")).split()
        script = " ".join([tool[1] or tool[2], *arguments]) if arguments else ""
    settings = defaults | step
    if not script:
        yield replace(own, action=uses.partition("@")[0])
    elif not str(settings.get("shell", "")).startswith(("python", "node", "cmd")):
        place = shell.moved("", _filled(settings.get("working-directory", "."), context))
        options = "set -o pipefail\n" if settings.get("shell") == "bash" else ""
        yield replace(own, script=options + _filled(script, context), place=place, env=env)


def _settings(node: Table, context: Context) -> Step | None:
    """Read when a job or a step runs and whether it may fail. It is None if this row of the matrix goes without it."""
    condition = _EXPRESSION.sub(r"\1", str(node.get("if", "")))
    comparison = re.fullmatch(r"([\w.-]+) *([=!])= *'([^']*)'", condition)
    settings = {"continue-on-error": _filled(node.get("continue-on-error"), context) or "false"}
    if comparison and comparison[1] in context:
        if (context[comparison[1]] == comparison[3]) != (comparison[2] == "="):
            return None
    elif condition:
        settings["if"] = condition
    is_left_out = settings["continue-on-error"] == "true" or _NOT_FOR_CHANGES.search(condition)
    return Step(conditions=conditions(settings), is_required=not is_left_out)


def _filled(node: object, context: Context) -> str:
    """Put the values of its expressions into a text."""

    def value(found: re.Match[str]) -> str:
        if "secrets." in found[1]:
            return "" if found[1] == "secrets.GITHUB_TOKEN" else SECRET
        known = [context[name] for name in found[1].split(" || ") if context.get(name)]
        if known:
            return _EXPRESSION.sub(UNKNOWN, known[0])
        return "" if found[1] in context else UNKNOWN

    texts = [each for each in as_list(node) if isinstance(each, str)]
    return _EXPRESSION.sub(value, " ".join(texts))


def _env(node: Table, context: Context) -> dict[str, str]:
    return {name: _filled(value, context) for name, value in variables(node.get("env")).items()}


def _inputs(caller: Table, context: Context) -> Context:
    return {f"inputs.{name}": _filled(value, context) for name, value in as_table(caller, "with").items()}


def _defaults(callee: Table) -> Context:
    inputs = as_table(callee, "inputs")
    return {f"inputs.{name}": _filled(lookup(each, "default"), {}) for name, each in inputs.items()}
