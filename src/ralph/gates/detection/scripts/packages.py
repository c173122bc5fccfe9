"""The scripts of package.json and deno.json, and the programs that run them across a workspace."""

import fnmatch
from collections.abc import Sequence

from ralph.commands.survey import Survey, as_list, as_table
from ralph.ecosystems.javascript import gates as node
from ralph.gates.detection import programs, shell
from ralph.gates.detection.scripts.model import Script, operands, option_values
from ralph.gates.detection.shell import Call

MANAGERS = ("npm", "pnpm", "yarn", "bun")
ORCHESTRATORS = ("turbo", "lerna", "nx")
COMBINERS = ("npm-run-all", "run-s", "run-p", "concurrently")
_FILTERS = ("--filter", "-F", "--workspace", "--scope")
_FOLDERS = ("--prefix", "--dir", "-C", "--cwd")
_EVERY_PACKAGE = ("-r", "--recursive", "--workspaces", "-ws", "workspaces")
_OWN_COMMANDS = ("install", "i", "ci", "add", "audit", "publish", "pack", "config", "cache")


def read(here: Survey, words: list[str]) -> Script | None:
    """What `npm run NAME` and its like run, in one package or in many."""
    if words[:2] == ["bun", "test"]:
        return None
    for folder in option_values(words, *_FOLDERS):
        here = here.at(shell.moved(here.place, folder))
    filters = (*_FILTERS, "-w") if words[0] == "npm" else _FILTERS
    chosen = option_values(words, *filters)
    rest = operands(words, (*filters, *_FOLDERS))
    if rest[:1] == ["workspace"]:
        chosen, rest = rest[1:2], rest[2:]
    if not rest or rest[0] in _OWN_COMMANDS:
        return None
    names = [word for word in rest if word not in ("run", "run-script", "workspaces", "foreach")]
    if not names:
        return None
    name = "test" if names[0] == "t" else names[0]
    if chosen or set(words) & set(_EVERY_PACKAGE):
        return _across_workspace(here, [name], chosen)
    arguments = [word for word in words[words.index(names[0]) + 1 :] if word != "--"]
    if words[0] == "npm" and "--" not in words:  # npm keeps the options for itself
        arguments = []
    scripts = here.package("scripts")
    if words[0] == "pnpm" and name.startswith("/"):  # a regular expression for several scripts
        matching = fnmatch.filter(scripts, name.strip("/^$").replace(".*", "*") + "*")
        return Script(name, [Call(("pnpm", "run", each), here.place) for each in matching], only_delegates=True)
    if name not in scripts:  # the other managers run an installed program by its name
        is_program = words[0] != "npm" and (name in (*ORCHESTRATORS, *COMBINERS) or any(programs.purpose(names)))
        return Script(name, [Call((name, *arguments), here.place)], brings_tools=True) if is_program else None
    lines = [scripts.get(f"pre{name}", ""), " ".join([str(scripts[name]), *arguments]), scripts.get(f"post{name}", "")]
    return Script(name, [call for line in lines for call in shell.calls(str(line), here.place)], brings_tools=True)


def read_orchestrated(here: Survey, words: list[str]) -> Script | None:
    """What Turborepo, Lerna or Nx run."""
    targets = [name for value in option_values(words, "-t", "--target", "--targets") for name in value.split(",")]
    names = [*targets, *operands(words, (*_FILTERS, "-t", "--target", "--targets"))]
    names = [name for name in names if name not in ("run", "run-many", "affected")]
    script = _across_workspace(here, names, option_values(words, *_FILTERS))
    tasks = here.table("turbo.json", "tasks") or here.table("turbo.json", "pipeline")
    tasks = tasks or here.table("nx.json", "targetDefaults")
    needs = [str(need).lstrip("^") for name in names for need in as_list(as_table(tasks.get(name)).get("dependsOn"))]
    if script.calls and "build" in needs and "build" not in names:
        verb = ("run-many", "-t") if words[0] == "nx" else ("run",)
        build = Call(("npx", words[0], *verb, "build"), here.place)
        return Script(script.name, [build, *script.calls], only_delegates=True)
    return script


def read_combined(here: Survey, words: list[str]) -> Script | None:
    """What npm-run-all and concurrently run."""
    calls = []
    for word in operands(words, ("-n", "--names", "-c")):
        names = fnmatch.filter(here.package("scripts"), word.removeprefix("npm:"))
        for command in [node.run_script(here, name) for name in names] or [word]:
            calls += shell.calls(command, here.place)
    return Script(words[0], calls, only_delegates=True)


def read_deno(here: Survey, words: list[str]) -> Script | None:
    """What `deno task NAME` runs."""
    names = operands(words)
    tasks = here.table("deno.json", "tasks") or here.table("deno.jsonc", "tasks")
    if len(names) < 2 or names[0] != "task" or names[1] not in tasks:
        return None
    task = tasks[names[1]]
    return Script(names[1], shell.calls(str(as_table(task).get("command", task)), here.place))


def _across_workspace(here: Survey, names: Sequence[str], filters: Sequence[str]) -> Script:
    members = node.members(here)
    chosen = [member for member in members if any(_is_chosen(member, each) for each in filters)]
    calls = [
        Call(tuple(node.run_script(member, name).split()), member.place)
        for name in names
        for member in chosen or members
        if name in member.package("scripts")
    ]
    return Script(" ".join(names), calls, only_delegates=bool(calls), brings_tools=True)


def _is_chosen(member: Survey, pattern: str) -> bool:
    names = (str(member.table("package.json").get("name")), member.place)
    return any(fnmatch.fnmatchcase(name, pattern.removeprefix("./").strip(".{}")) for name in names)
