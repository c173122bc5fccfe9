"""Reads the task runners of Python: tox, nox, Poe the Poet, taskipy, and the scripts of PDM, Hatch and Pipenv."""

import re
from functools import partial

from ralph.commands.scripts import EcosystemScripts, Script, each_of, embedded, lines, operands
from ralph.commands.shell import Call
from ralph.commands.survey import Survey, as_list, as_table
from ralph.ecosystems import catalog
from ralph.ecosystems.model import Tasks
from ralph.ecosystems.python import gates, tox
from ralph.system.loose_json import at
from ralph.text import single_spaced

_SESSION = re.compile(r"(?ms)^@(?:nox\.)?session\b(?P<options>.*?)^def (?P<name>\w+)(?P<body>.*?)(?=^[^\s)#]|\Z)")
_FUNCTION = re.compile(r"(?ms)^def (\w+)(.*?)(?=^[^\s)#]|\Z)")
_APP_FILES = r"(?!tests?/|examples?/|docs?/)(?:\w+/){0,2}(?:main|app|server|[wa]sgi|__init__)\.py"


def _read_nox(here: Survey, call: Call) -> Script | None:
    """Say what `nox -s NAME` runs. A call for several sessions stands for each."""
    text = here.text("noxfile.py")
    sessions = {}
    for found in _SESSION.finditer(text):
        own_name = re.search(r"""\bname=["']([\w-]+)""", found["options"])
        sessions[own_name[1] if own_name else found["name"]] = found["body"]
    asked = operands(call.words, ("-p", "--python", "--force-python", "-db", "-t", "-k"))
    defaults = re.search(r"options\.sessions\s*=\s*[\[(]([^\])]*)", text)
    wanted = asked or (re.findall(r"[\w-]+", defaults[1]) if defaults else list(sessions))
    names = [name for each in wanted if (name := re.sub(r"-[\d$].*|\(.*", "", each)) in sessions]
    if not names:
        return Script("", source=text)
    if names != asked or len(names) > 1:
        return each_of(here, (f"nox -s {name}" for name in names))
    body = sessions[names[0]]
    helpers = [code for name, code in _FUNCTION.findall(text) if re.search(rf"(?<![\w.]){name}\(", body)]
    return Script(
        name=names[0],
        calls=embedded(here, "\n".join([body, *helpers])),
        source=text,
        is_isolated=True,
        brings_tools=True,
    )


def _read_task(table: Tasks, here: Survey, call: Call) -> Script | None:
    """Say what a task runs. Within one, a command that starts with the name of another task runs that."""
    starter, tasks = table.starter, here.table(table.file, *table.key)
    name, *arguments = call.words[len(starter.split()) :] or [""]
    if name not in tasks or not call.text.startswith(starter):
        return None
    calls = []
    for command in _task_commands(tasks[name]):
        if command.split()[0] in tasks.keys() - {name}:
            command = f"{starter} {command}"
        calls += lines(here, [" ".join([command, *arguments])])
    if at(tasks, name, "ignore_fail") in (True, "return_zero"):
        calls = [each.under("ignore_fail") for each in calls]
    env = {key: value for key, value in as_table(tasks, name, "env").items() if isinstance(value, str)}
    return Script(name, [each.given(env) for each in calls], brings_tools=starter.endswith("run"))


def _task_commands(task: object) -> list[str]:
    if isinstance(task, list):
        return [command for item in task for command in _task_commands(item)]
    if isinstance(task, str):
        return as_list(re.sub(r"\{args:?(.*?)\}", r"\1", task).strip())
    parts = [as_list(task, key) for key in ("deps", "sequence", "parallel", "composite", "ref", "shell")]
    command = " ".join(map(str, as_list(task, "cmd")))
    return _task_commands([*parts, single_spaced(command)])


def _dev_server(package: Survey) -> str:
    python = gates.start(package, "python") or "python"
    if "manage.py" in package.paths:
        return f"{python} manage.py runserver $PORT"
    for file in package.find(_APP_FILES) if package.find(r"(?:.*/)?(?:templates|static)/.*") else ():
        if app := re.search(r"(?m)^(\w+)(?:: \w+)? = (FastAPI|Starlette|Flask)\(", package.text(file)):
            module = file.removeprefix("src/").removesuffix(".py").removesuffix("/__init__").replace("/", ".")
            if app[2] == "Flask":
                return f"{python} -m flask --app {file}:{app[1]} run --port $PORT"
            folder = " --app-dir src" if file.startswith("src/") else ""
            return f"{python} -m uvicorn {module}:{app[1]}{folder} --port $PORT"
    return ""


SCRIPTS = EcosystemScripts(
    readers={
        "tox": tox.read,
        "nox": _read_nox,
        **{table.starter.split()[0]: partial(_read_task, table) for table in catalog.ECOSYSTEMS["python"].tasks},
    },
    listers={tox.FILES: tox.environments},
    dev_server=_dev_server,
)
