"""The commands that check a project: in CI, Makefiles, package scripts, hooks and the scripts that gates run."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from ralph import ecosystems
from ralph.system.repo.diff import Edit, File
from ralph.text import one_line
from ralph.verify.rules import documents, paths
from ralph.verify.rules.shell import covers, split
from ralph.verify.rules.weakening import Weakening

_CHECK = re.compile(
    r"(?i)(?<![a-z])(?:(?:pre|run)?tests?|lint\w*|(?:type)?checks?|verify|validate|ci|qa|gates?|types|cov(?:erage)?"
    r"|e2e|audit|pytest|unittest|tox|nox|ruff|mypy|pyright|flake8|pylint|bandit"
    r"|jest|vitest|mocha|eslint|tsc|clippy|vet|staticcheck|codeql|nextest|gotestsum|shellcheck|bats"
    r"|r?spec|rubocop|phpunit|pest|phpstan|psalm|phpcs|ctest|checkstyle|detekt|ktlint)(?![a-z])"
)
_CHORE = re.compile(
    r"(?:sudo |@)*(?:(?:echo|printf|mkdir|rm|cp|curl|wget|apt(?:-get)?|brew|rustup|corepack)\b[^|;]*$"
    r"|(?:echo|printf)\b[^|;]*\| *(?:sudo )?tee\b[^|;]*$|#|exit 1$|(?:fi|done|else|true|:|\})$"
    r"|[^;|]*\b(?:install|(?:npm|yarn|pnpm) (?:ci|i|add)|uv sync|go (?:get|mod download)|venv \S+$|activate$)"
    r"(?![\w-])[^;|]*$)"
)
_BUILDS = re.compile(
    r"(?:\w+=\S* )*(?:\.{0,2}/|\S+\.(?:sh|py)\b|\$|git diff|(?:make|just|task|npm|pnpm|yarn|npx|bun|deno|node|cargo"
    r"|cross|go"
    r"|gofmt|python[\d.]*|uvx?|poetry|pdm|hatch|pre-commit|black|isort|prettier|(?:ba)?sh|mvn|gradle|dotnet|bundle"
    r"|rake|php"
    r"|composer|vendor|bin|scripts?|cmake|meson|ninja|bazel\w*|mix|swift|sbt|sphinx-build|mkdocs|docker (?:run|build"
    r"|compose))\b"
    r"(?! (?:-?-version|version|env|config|cache|set)\b))"
)
_REPORTS = re.compile(
    r"(?i)codecov|coveralls|goveralls|^\S*(?:upload|publish)|^(?:export|cd|cat|ls|git (?:config|fetch|clone))\b[^|;]*$"
)
_EDITS = re.compile(r"--(?:fix|write|watch)\b|\b(?:fix|watch|clean|dev|update|release|publish|deploy|pages)\b")
_DISARMS = re.compile(
    r"(?:^|[;|{] *|then )@?(?:exit(?: 0)?|exec true|set \+\w*e|if false|sys\.exit\(0?\)|process\.exit\(0?\))"
    r"(?:$|[; ])(?![1-9$\"])"
    r"|^(?:trap .*exit 0|alias |\.IGNORE|\.ONESHELL|(?:export )?MAKEFLAGS.*-[a-z]*[intq]\b|SHELL\b.*(?:true|echo))"
    r"|\b(?:PYTEST_ADDOPTS|GOFLAGS|GTEST_FILTER|SPEC_OPTS|HUSKY|SKIP)\b"
)
_RULE = re.compile(
    r"(?m)^(?P<names>[\w./%$()-][^:=#\n]*):(?![=:])(?P<needs>[^;\n]*);?(?P<recipe>.*(?:\n+(?:[ \t#].*))*)"
)
_VARIABLE = re.compile(r"(?m)^(?:export |override )?(\w+) *([:?+]*)= *(.*)")
_STEPS = ("run", "script", "command", "commands", "entry", "uses")
_CONDITIONS = (
    *("if", "continue-on-error", "allow_failure", "when", "unless", "rules", "only", "except", "filters", "condition"),
    *("working-directory", "exclude", "files", "stages", "args", "skip", "ignore_errors", "ignore_outcome"),
)


class Command(NamedTuple):
    job: str  # empty where it does not matter which job runs it
    text: str
    conditions: frozenset[str]  # what may keep it from running or failing
    filter: str = ""  # for one item of a trigger's filter, the filter: without that, the item is not needed


def weakenings(edits: list[Edit], how_run: Callable[[str], list[str]]) -> Iterator[Weakening]:
    """Find the checks that are gone or may no longer fail. `how_run` is `Surroundings.how_run`."""
    readers = [(edit, reader) for edit in edits if (reader := _reader(edit.sides[0], how_run))]
    pools: dict[object, list[Command]] = defaultdict(list)
    for edit, reader in readers:
        if edit.new and (edit.new.path == edit.sides[0].path or _reader(edit.new, lambda _: [""]) is reader):
            pools[_pool(edit.new, reader)] += reader(edit.new)
    for edit, reader in readers:
        if edit.old:
            for old in reader(edit.old):
                yield from _loss(edit, old, pools[_pool(edit.sides[-1], reader)])


def _loss(edit: Edit, old: Command, pool: list[Command]) -> Iterator[Weakening]:
    is_unfiltered = old.filter and any(
        old.text.startswith(f"{new.text}: {old.filter}") and old.filter not in new.conditions for new in pool
    )
    if old in pool or is_unfiltered:
        return
    successors = [new for new in pool if new.job == old.job and covers(new.text, old.text)]
    command = f"`{one_line(old.text, 120)}`" + (f" in `{old.job}`" if old.job else "")
    if not successors:
        yield Weakening(edit.sides[0].path, f"the check {command} was changed or removed")
    elif added := min((new.conditions - old.conditions for new in successors), key=len):
        yield Weakening(edit.path, f"`{one_line(min(added), 120)}` can keep {command} from running or failing")


def commands(script: str, job: str = "", conditions: Iterable[str] = (), *, every: bool = True) -> list[Command]:
    """List the commands of a script, less chores. Without `every`, only those that look like checks."""
    lines = split(script)
    disarming = frozenset([*conditions, *filter(_DISARMS.search, lines)])
    kept = (line for line in lines if not _CHORE.match(line) and (not _DISARMS.search(line) or _CHECK.search(line)))
    return [Command(job, line, disarming) for line in kept if every or _is_check(line)]


_Reader = Callable[[File], Iterable[Command]]


def _reader(file: File, how_run: Callable[[str], list[str]]) -> _Reader | None:
    path, name = file.path, PurePosixPath(file.path).name
    if paths.is_fixture(path) and paths.is_source(path):
        return None
    if paths.is_pipeline(path):
        return _pipeline
    if paths.is_makefile(path):
        return _makefile
    if any(name in language.script_files for language in ecosystems.LANGUAGES):
        return _package
    if paths.tool(path) == "tox" or (paths.is_hook(path) and name.endswith((".yaml", ".yml"))):
        return _listed
    is_shell = name.endswith((".sh", ".bash")) or re.match(r"#!.*sh\b", file.text or "")
    is_named = _CHECK.search(path) and not _EDITS.search(path) and not paths.is_test(path)
    if paths.is_hook(path) or (is_shell and is_named):
        return _script
    if (is_shell or is_named) and (arguments := how_run(path)):
        # A script that checks only when it is told to is a product, with checks in it.
        return _script if is_named or not all(map(_CHECK.search, arguments)) else _checks_in_script
    return None


def _pool(file: File, reader: _Reader) -> object:
    """A command may move between workflows, or between a Makefile and what it includes."""
    if reader is _pipeline:
        return reader
    return PurePosixPath(file.path).parent if reader is _makefile else file.path


def _is_check(text: str) -> bool:
    return bool(_CHECK.search(text)) and not _EDITS.search(text)


def _script(file: File) -> list[Command]:
    text = file.text or ""
    found = commands(text, PurePosixPath(file.path).name if paths.is_hook(file.path) else "")
    stops_at_failure = (
        ecosystems.of(file.path) is not ecosystems.OTHER
        or ".husky/" in file.path
        or re.search(r"(?:set|sh) -\w*e|errexit", text)
    )
    if stops_at_failure or not found or found[-1].text == split(text)[-1] or "exit" in split(text)[-1]:
        return found
    return [
        command._replace(conditions=command.conditions | {"a last command that always succeeds"}) for command in found
    ]


def _checks_in_script(file: File) -> list[Command]:
    return [command for command in _script(file) if _is_check(command.text)]


def _makefile(file: File) -> Iterator[Command]:
    text, values = (file.text or "").replace("\\\n", " "), dict[str, str]()
    for name, operator, value in _VARIABLE.findall(text):
        values[name] = f"{values.get(name, '')} {value}" if operator == "+" else value
    settings = [line for line in text.split("\n") if _DISARMS.search(line) and not line[0].isspace()]
    jobs: dict[str, tuple[list[str], str]] = {}
    for rule in _RULE.finditer(text):
        recipe = rule["recipe"]
        for _ in range(3):
            recipe = re.sub(r"\$[({](\w+)[)}]", lambda use: values.get(use[1], use[0])[:1000], recipe)
        for name in (name for name in rule["names"].split() if name[0] != "."):
            needs, earlier = jobs.get(name, ([], ""))
            jobs[name] = [*needs, *rule["needs"].partition("#")[0].split()], recipe if recipe.strip() else earlier
    return _jobs(jobs, r"(?:\$\(MAKE\)|make|just) ([\w-]+)", settings)


def _package(file: File) -> Iterator[Command]:
    package = documents.load(file)
    scripts = package.get("scripts", package.get("tasks")) if isinstance(package, dict) else None
    if not isinstance(scripts, dict):
        return iter(())
    named = {name: "\n".join(documents.atoms(script)) for name, script in scripts.items()}
    jobs = {name: ([f"pre{name}"], text) for name, text in named.items()}
    return _jobs(jobs, r"(?:(?:npm|pnpm|yarn|bun|composer)(?: run)? |deno task )?([\w:-]+)", ())


def _jobs(jobs: dict[str, tuple[list[str], str]], call: str, conditions: Iterable[str]) -> Iterator[Command]:
    """A job's commands include those of the jobs that it needs or calls, so that it can be split up."""
    calls = {
        name: {line: match[1] for line in split(script) if (match := re.fullmatch(call, line)) and match[1] in jobs}
        for name, (_, script) in jobs.items()
    }
    for name in jobs:
        if _EDITS.search(name):
            continue
        reached = [name]
        for job in reached:
            needs, script = jobs[job]
            if _is_check(name):
                others = dict.fromkeys([*needs, *calls[job].values()])
                reached += [other for other in others if other in jobs and other not in reached]
            found = commands(script, name, conditions, every=_is_check(job))
            yield from (command for command in found if command.text not in calls[job])


def _pipeline(file: File) -> Iterator[Command]:
    document = documents.load(file)
    if not isinstance(document, dict):
        return
    # GitLab does not run a job whose name starts with a dot, unless another extends it.
    document = {key: job for key, job in document.items() if key[:1] != "." or (file.text or "").count(key) > 1}
    triggers = document.pop("on", {"push": ""})
    events = triggers if isinstance(triggers, dict) else dict.fromkeys(documents.atoms(triggers))
    filters = {event: events[event] for event in ("push", "pull_request", "workflow_call") if event in events}
    steps = _steps(document, frozenset(), every=not _EDITS.search(file.path))
    found = [step for step in steps if _is_ci_check(step.text)]
    yield from found
    if not found:
        filters = {}
    for event, options in filters.items():
        options = options if isinstance(options, dict) else {}
        limits = {
            f"{key}: {atom}" if "ignore" in key else f"{key}:"
            for key in options
            for atom in documents.atoms(options[key])
        }
        yield Command("", f"on: {event}", frozenset(limits))
        for key in "branches", "paths":
            for atom in documents.atoms(options.get(key)):
                yield Command("", f"on: {event}: {key}: {atom}", frozenset(), filter=f"{key}:")
    for keys, atom in documents.leaves(document.get("workflows")):  # CircleCI runs only the jobs that these list
        if keys[1:2] == ("jobs",):
            yield Command("", f"job: {(*keys, atom)[2]}", frozenset())


def _is_ci_check(text: str) -> bool:
    """Most other steps set up the machine or hand on a report, and a check fails if one of those is needed."""
    return not _REPORTS.search(text) and bool(_CHECK.search(text) or _BUILDS.match(text))


def _listed(file: File) -> Iterator[Command]:
    return _steps(documents.load(file), frozenset(), every=True)


def _steps(node: object, conditions: frozenset[str], *, every: bool) -> Iterator[Command]:
    if isinstance(node, list):
        for item in node:
            yield from _steps(item, conditions, every=every)
    elif isinstance(node, dict):
        settings = [
            f"{key}: {json.dumps(node[key], default=str)}".replace('"', "") for key in node if key in _CONDITIONS
        ]
        settings += filter(
            _DISARMS.search, (" ".join((*keys, atom)) for keys, atom in documents.leaves(node.get("env")))
        )
        conditions |= {
            one
            for one in settings
            if not re.search(r"(?:error|failure): false$|: (?:\$\{\{ )?(?:always|!cancelled)", one)
        }
        for key, value in node.items():
            is_text = isinstance(value, str) or (isinstance(value, list) and all(isinstance(v, str) for v in value))
            if key in _STEPS and is_text:
                yield from commands("\n".join(documents.atoms(value)), "", conditions, every=every and key != "uses")
            elif key == "hooks" and isinstance(value, list):
                named = ({"run": hook.get("id"), **hook} for hook in value if isinstance(hook, dict))
                yield from _steps(list(named), conditions, every=every)
            elif key not in ("with", "env"):
                yield from _steps(value, conditions, every=every)
