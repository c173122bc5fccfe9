"""GitHub Actions, whose format Gitea and Forgejo share."""

import itertools
import re
from collections.abc import Iterator

from ralph.commands.survey import Survey, Table, as_list, as_table
from ralph.gates.detection import shell
from ralph.gates.detection.ci.model import SECRET, UNKNOWN, Job, Step, variables

FILES = r"\.(?:github|gitea|forgejo)/workflows/[^/]*\.ya?ml"
_EXPRESSION = re.compile(r"\$\{\{\s*(.*?)\s*\}\}", re.DOTALL)
_OTHER_SYSTEM = re.compile(r"(?i)windows|mac-?os")
_NOT_FOR_CHANGES = re.compile(
    r"^false$|(?<!!)startsWith\(github\.ref, .refs/tags|^failure\(\)|== .(?:schedule|release).$"
)
_MOST_ROWS = 40
_MOST_STEPS = 200

Context = dict[str, str]  # the values of expressions such as `matrix.os`


def jobs(project: Survey) -> Iterator[Job]:
    """The jobs of the workflows that a push or a pull request starts."""
    for file in project.find(FILES):
        if _runs_on_changes(project.table(file).get("on")):
            yield from _jobs(project, file, {}, may_call=True)


def _runs_on_changes(triggers: object) -> bool:
    events = triggers if isinstance(triggers, dict) else {str(event): "" for event in as_list(triggers)}
    push = as_table(events.get("push"))
    is_for_tags = "tags" in push and not push.keys() & {"branches", "branches-ignore"}
    return bool(events.keys() & {"pull_request", "merge_group"}) or ("push" in events and not is_for_tags)


def _jobs(project: Survey, file: str, inputs: Context, *, may_call: bool) -> Iterator[Job]:
    workflow = project.table(file)
    inputs = _defaults(project.table(file, "on", "workflow_call")) | inputs
    for name, node in as_table(workflow.get("jobs")).items():
        job = as_table(node)
        if "environment" in job:  # a deployment, with the secrets of its environment
            continue
        for row in _rows(as_table(as_table(job.get("strategy")).get("matrix"))):
            context = inputs | row | {"github.workspace": "."}
            if _is_left_out(job, context) or _OTHER_SYSTEM.search(_filled(job.get("runs-on", ""), context)):
                continue
            if str(job.get("uses")).startswith("./") and may_call:
                yield from _jobs(project, job["uses"][2:], _inputs(job, context), may_call=False)
                continue
            env = _env(workflow, context) | _env(job, context)
            context |= {f"env.{key}": value for key, value in env.items()}
            defaults = project.table(file, "defaults", "run") | as_table(as_table(job.get("defaults")).get("run"))
            steps = [as_table(step) for step in as_list(job.get("steps"))[:_MOST_STEPS]]
            yield Job(
                file=file,
                name=name,
                steps=[each for step in steps for each in _steps(project, defaults, step, context)],
                env=env,
                services=tuple(as_table(job.get("services"))),
                actions=tuple(str(step["uses"]) for step in steps if "uses" in step),
            )


def _rows(matrix: Table) -> list[Context]:
    """The combinations of a matrix, as far as they are written out."""
    axes = {key: values for key, values in matrix.items() if isinstance(values, list)}
    included = [as_table(row) for row in axes.pop("include", [])]
    axes.pop("exclude", None)
    product = itertools.islice(itertools.product(*axes.values()), _MOST_ROWS) if axes else ()
    rows = [dict(zip(axes, values, strict=True)) for values in product]
    first = rows[0] if rows else {}
    contexts = []
    for row in [*rows, *(first | row for row in included[:_MOST_ROWS])] or [{}]:
        context = {f"matrix.{key}": value for key, value in row.items() if isinstance(value, str)}
        for key, value in row.items():
            context |= {f"matrix.{key}.{part}": text for part, text in as_table(value).items() if isinstance(text, str)}
        contexts.append(context)
    return contexts


def _steps(project: Survey, defaults: Table, step: Table, context: Context, depth: int = 0) -> Iterator[Step]:
    if _is_left_out(step, context):
        return
    uses, given = str(step.get("uses", "")), as_table(step.get("with"))
    if uses.startswith("./") and depth < 2:
        folder = shell.moved("", uses)
        action = project.table(f"{folder}/action.yml") or project.table(f"{folder}/action.yaml")
        context = context | _defaults(action) | _inputs(step, context)
        for inner in as_list(as_table(action.get("runs")).get("steps"))[:_MOST_STEPS]:
            yield from _steps(project, {}, as_table(inner), context, depth + 1)
        return
    if uses.startswith("actions-rs/cargo"):
        script = f"cargo {given.get('command', '')} {given.get('args', '')}"
    elif uses.startswith("gradle/") and "arguments" in given:
        script = " ".join(["gradle", *str(given["arguments"]).split()])
    else:
        script = step.get("run") or given.get("run") or given.get("command") or ""
    settings = defaults | step
    if script and not str(settings.get("shell", "")).startswith(("python", "node", "cmd")):
        env = _env(step, context)
        context = context | {f"env.{key}": value for key, value in env.items()}
        place = shell.moved("", _filled(settings.get("working-directory", "."), context))
        yield Step(script=_filled(script, context), place=place, env=env, is_conditional="if" in step)


def _is_left_out(node: Table, context: Context) -> bool:
    """Whether a job or step may fail, or does not run for a change on Linux."""
    condition = _EXPRESSION.sub(r"\1", str(node.get("if", "")))
    comparison = re.fullmatch(r"([\w.-]+) *([=!])= *'([^']*)'", condition)
    known = context | {"runner.os": "Linux"}
    if comparison and comparison[1] in known and (known[comparison[1]] == comparison[3]) != (comparison[2] == "="):
        return True
    return _filled(node.get("continue-on-error", ""), context) == "true" or bool(_NOT_FOR_CHANGES.search(condition))


def _filled(node: object, context: Context) -> str:
    """A text with its expressions replaced."""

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
    return {f"inputs.{name}": _filled(value, context) for name, value in as_table(caller.get("with")).items()}


def _defaults(callee: Table) -> Context:
    inputs = as_table(callee.get("inputs"))
    return {f"inputs.{name}": _filled(as_table(each).get("default"), {}) for name, each in inputs.items()}
