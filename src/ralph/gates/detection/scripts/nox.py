"""nox."""

import re

from ralph.commands.survey import Survey
from ralph.gates.detection import shell
from ralph.gates.detection.scripts.model import Script, embedded_commands, operands
from ralph.gates.detection.shell import Call

_SESSION = re.compile(r"(?ms)^@(?:nox\.)?session\b(?P<options>.*?)^def (?P<name>\w+)(?P<body>.*?)(?=^[^\s)#]|\Z)")
_FUNCTION = re.compile(r"(?ms)^def (\w+)(.*?)(?=^[^\s)#]|\Z)")


def read(here: Survey, words: list[str]) -> Script | None:
    """What `nox -s NAME` runs. A call for several sessions stands for each."""
    text = here.text("noxfile.py")
    sessions = {}
    for found in _SESSION.finditer(text):
        own_name = re.search(r"""\bname=["']([\w-]+)""", found["options"])
        sessions[own_name[1] if own_name else found["name"]] = found["body"]
    asked = operands(words, ("-p", "--python", "--force-python", "-db", "-t", "-k"))
    defaults = re.search(r"options\.sessions\s*=\s*[\[(]([^\])]*)", text)
    wanted = asked or (re.findall(r"[\w-]+", defaults[1]) if defaults else list(sessions))
    names = [name for each in wanted if (name := re.sub(r"-[\d$].*|\(.*", "", each)) in sessions]
    if not names:
        return None
    if names != asked or len(names) > 1:
        return Script("nox", [Call(("nox", "-s", name), here.place) for name in names], only_delegates=True)
    body = sessions[names[0]]
    helpers = [code for name, code in _FUNCTION.findall(text) if re.search(rf"(?<![\w.]){name}\(", body)]
    commands = [re.sub(r"\{.*?\}", "$UNKNOWN", each) for each in embedded_commands("\n".join([body, *helpers]))]
    return Script(names[0], shell.calls("\n".join(commands), here.place), is_isolated=True, brings_tools=True)
