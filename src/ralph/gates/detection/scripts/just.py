"""Justfiles."""

import re

from ralph.commands.survey import Survey
from ralph.gates.detection import shell
from ralph.gates.detection.scripts.model import Script, operands
from ralph.gates.detection.shell import Call

_RECIPE = re.compile(r"(?m)^@?(?P<name>[\w-]+)(?P<parameters>[^:\n]*):(?!=)(?P<needs>.*)(?P<body>(?:\n+[ \t].*)*)")
_VARIABLE = re.compile(r"""(?m)^(?:export )?(\w+)\s*:=\s*["']([^"'\n]*)["']\s*$""")
_PARAMETER = re.compile(r"""(\w+)(?:=["']([^"']*)["'])?""")


def read(here: Survey, words: list[str]) -> Script | None:
    """What `just RECIPE` runs: the recipes that it needs, and then its body."""
    text = "".join(map(here.text, here.find(r"\.?[Jj]ustfile")))
    recipes = {found["name"]: found for found in _RECIPE.finditer(text)}
    wanted = operands(words) or list(recipes)[:1]
    if not wanted or wanted[0] not in recipes:
        return None
    if len(wanted) > 1 and all(name in recipes for name in wanted):
        return Script(" ".join(wanted), [Call(("just", name), here.place) for name in wanted])
    recipe = recipes[wanted[0]]
    values = dict(_VARIABLE.findall(text)) | dict(_PARAMETER.findall(recipe["parameters"]))
    body = re.sub(r"\{\{\s*(.*?)\s*\}\}", lambda use: values.get(use[1], "$UNKNOWN"), recipe["body"])
    needs = [name for name in re.findall(r"[\w-]+", recipe["needs"].partition("#")[0]) if name in recipes]
    calls = [Call(("just", name), here.place) for name in needs]
    for line in body.replace("\\\n", " ").splitlines():
        calls += shell.calls(line.strip().lstrip("@"), here.place)
    return Script(wanted[0], calls)
