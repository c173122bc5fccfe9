"""Reads the scripts of package.json and deno.json, and the programs that run them across a workspace."""

import fnmatch
import re
import shlex
from collections.abc import Sequence

from ralph.commands.scripts import EcosystemScripts, Script, each_of, lines, operands, option_values
from ralph.commands.shell import Call
from ralph.commands.survey import Survey, as_list, as_table
from ralph.ecosystems.javascript.gates import members, run_script

_FILTERS = ("--filter", "-F", "--workspace", "--scope")
_FOLDERS = ("--prefix", "--dir", "-C", "--cwd")
_EVERY_PACKAGE = ("-r", "--recursive", "--workspaces", "-ws", "workspaces")
_OWN_COMMANDS = ("install", "i", "ci", "add", "audit", "publish", "pack", "config", "cache", "exec", "dlx")
_TAKES_A_PORT = re.compile(
    r"vite(?! build|st)|(?:next|nux[ti]|astro|remix) dev|(?:ng|webpack|vue-cli-service) serve|parcel(?! build)"
)
_SERVER_LIBRARIES = ("express", "fastify", "koa", "hono")


def _read(here: Survey, call: Call) -> Script | None:
    """Say what `npm run NAME` and its like run, in one package or in many."""
    words = call.words
    if words[:2] == ("bun", "test"):
        return None
    here = here.entering(option_values(words, *_FOLDERS))
    filters = (*_FILTERS, "-w") if words[0] == "npm" else _FILTERS
    chosen = option_values(words, *filters)
    rest = operands(words, (*filters, *_FOLDERS))
    if rest[:1] == ["workspace"]:
        chosen, rest = rest[1:2], rest[2:]
    names = [word for word in rest if word not in ("run", "run-script", "workspaces", "foreach")]
    if not names or rest[0] in _OWN_COMMANDS:
        return None
    name = "test" if names[0] == "t" else names[0]
    if chosen or set(words) & set(_EVERY_PACKAGE):
        return _across_workspace(here, [name], chosen)
    arguments = [word for word in words[words.index(names[0]) + 1 :] if word != "--"]
    if words[0] == "npm":  # it keeps for itself the options that come before `--`
        arguments = list(words[words.index("--") + 1 :]) if "--" in words else []
    scripts = here.table("package.json", "scripts")
    if words[0] == "pnpm" and name.startswith("/"):  # a regular expression for several scripts
        matching = fnmatch.filter(scripts, name.strip("/^$").replace(".*", "*") + "*")
        return each_of(here, (f"pnpm run {each}" for each in matching))
    if name not in scripts:  # the other managers run an installed program by its name
        installed = Call((name, *arguments), here.place)
        return None if words[0] == "npm" else Script("", [installed], brings_tools=True)
    own = " ".join([str(scripts[name]), *map(shlex.quote, arguments)])
    commands = [scripts.get(f"pre{name}", ""), own, scripts.get(f"post{name}", "")]
    return Script(name, lines(here, commands), brings_tools=True)


def _read_orchestrated(here: Survey, call: Call) -> Script:
    """Say what Turborepo or Lerna run."""
    names = [name for name in operands(call.words, _FILTERS) if name != "run"]
    script = _across_workspace(here, names, option_values(call.words, *_FILTERS))
    tasks = here.table("turbo.json", "tasks") or here.table("turbo.json", "pipeline")
    tasks = tasks or here.table("nx.json", "targetDefaults")
    needs = [str(need).lstrip("^") for name in names for need in as_list(tasks, name, "dependsOn")]
    if script.calls and "build" in needs and "build" not in names:
        build = Call(("npx", call.words[0], "run", "build"), here.place)
        return Script(script.name, [build, *script.calls], only_delegates=True)
    return script


def _read_nx(here: Survey, call: Call) -> Script:
    """Say what Nx runs. `affected` stands for a run of all projects, since on the main branch it would run none."""
    verb, *rest = operands(call.words) or [""]
    target = rest[0].partition(":")[2] if verb == "run" and rest else verb
    if verb.startswith(("affected", "run-many")):
        listed = re.search(r" (?:-t|--targets?)[ =]((?:[^-\s]\S* ?)+)", call.text)
        targets = re.findall(r"[^\s,]+", listed[1] if listed else verb.partition(":")[2])
        if verb != "run-many" or len(targets) != 1:
            return each_of(here, (f"npx nx run-many -t {target}" for target in targets))
        target = targets[0]
    calls = _across_workspace(here, [target], []).calls
    return Script(target, calls, brings_tools=verb == "run-many", spans_packages=True)


def _read_combined(here: Survey, call: Call) -> Script:
    """Say what npm-run-all and concurrently run."""
    commands = []
    for word in operands(call.words, ("-n", "--names", "-c")):
        names = fnmatch.filter(here.table("package.json", "scripts"), re.sub(r"^(?:p?npm|yarn):", "", word))
        commands += [run_script(here, name) for name in names] or [word]
    return each_of(here, commands)


def _read_deno(here: Survey, call: Call) -> Script | None:
    tasks = here.table("deno.json", "tasks") or here.table("deno.jsonc", "tasks")
    match operands(call.words):
        case ["task", name, *_] if name in tasks:
            return Script(name, lines(here, [as_table(tasks[name]).get("command", tasks[name])]))
    return None


def _across_workspace(here: Survey, names: Sequence[str], filters: Sequence[str]) -> Script:
    every = members(here)
    chosen = [member for member in every if any(_is_chosen(member, each) for each in filters)]
    calls = [
        Call(tuple(run_script(member, name).split()), member.place)
        for name in names
        for member in chosen or every
        if name in member.table("package.json", "scripts")
    ]
    return Script(
        name=" ".join(names),
        calls=calls,
        only_delegates=bool(calls),
        brings_tools=True,
    )


def _is_chosen(member: Survey, pattern: str) -> bool:
    names = (str(member.value("package.json", "name")), member.place)
    return any(fnmatch.fnmatchcase(name, pattern.removeprefix("./").strip(".{}")) for name in names)


def _dev_server(package: Survey) -> str:
    scripts = package.table("package.json", "scripts")
    for name in "dev", "start", "serve":
        calls, command = lines(package, [scripts.get(name, "")]), run_script(package, name)
        if not calls:
            continue
        last = calls[-1]
        if _TAKES_A_PORT.match(last.text):
            return f"{command} -- --port $PORT" if command.startswith("npm ") else f"{command} --port $PORT"
        has_server = package.table("package.json", "dependencies").keys() & _SERVER_LIBRARIES
        reads_the_port = any("env.PORT" in package.text(word.removeprefix("./")) for word in last.words)
        if last.text == "react-scripts start" or reads_the_port or (has_server and last.words[0] != "concurrently"):
            return command
    return ""


SCRIPTS = EcosystemScripts(
    readers={
        **dict.fromkeys(["npm", "pnpm", "yarn", "bun"], _read),
        **dict.fromkeys(["turbo", "lerna"], _read_orchestrated),
        **dict.fromkeys(["npm-run-all", "npm-run-all2", "run-s", "run-p", "concurrently"], _read_combined),
        "nx": _read_nx,
        "deno": _read_deno,
    },
    dev_server=_dev_server,
)
