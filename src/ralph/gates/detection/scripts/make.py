"""Makefiles."""

import functools
import posixpath
import re

from msgspec.structs import replace

from ralph.commands.survey import Survey
from ralph.gates.detection import shell
from ralph.gates.detection.scripts.model import Script, operands, option_values
from ralph.gates.detection.shell import Call

_NAMES = ("GNUmakefile", "makefile", "Makefile")
_RULE = re.compile(r"(?m)^(?P<names>[\w./-][^:=#\n]*)::?(?!=)(?P<needs>[^;\n]*);?(?P<recipe>.*(?:\n+[\t#].*)*)")
_VARIABLE = re.compile(r"(?m)^(?:export |override )?([\w.]+)[ \t]*([:?+]*)=[ \t]*([^#\n]*)")
_USE = re.compile(r"(?<!\$)\$[({](\w+)[)}]")
_LONGEST_VALUE = 1000


def read(here: Survey, words: list[str]) -> Script | None:
    """What `make TARGET` runs: the targets that it needs, and then its recipe."""
    for folder in option_values(words, "-C", "--directory"):
        here = here.at(shell.moved(here.place, folder))
    names = option_values(words, "-f", "--file") or [name for name in _NAMES if name in here.paths]
    given = [word for word in operands(words, ("-C", "-f", "--directory", "--file")) if not re.match(r"[\d$]", word)]
    rules = _rules(_text(here, names), tuple(word for word in given if "=" in word))
    targets = [word for word in given if "=" not in word] or [name for name in rules if name[0] != "."][:1]
    if len(targets) > 1:
        return Script(" ".join(targets), [Call(("make", target), here.place) for target in targets])
    if not targets or targets[0] not in rules:
        return Script(targets[0] if targets else "build")  # from a Makefile that is generated
    needs, recipe = rules[targets[0]]
    calls = [Call(("make", need), here.place) for need in needs if need in rules]
    for line in recipe.splitlines():
        command = line.strip().lstrip("@+-").replace("$$", "$")
        is_ignored = line.strip().lstrip("@").startswith("-")
        calls += [replace(call, is_certain=False) if is_ignored else call for call in shell.calls(command, here.place)]
    return Script(targets[0], calls)


def _text(here: Survey, names: list[str]) -> str:
    text = here.text(posixpath.normpath(names[0])) if names else ""
    included = [name for line in re.findall(r"(?m)^-?include (.*)", text) for name in line.split()]
    return "\n".join([text, *(here.text(posixpath.normpath(name)) for name in included)])


def _variables(text: str) -> dict[str, str]:
    values = {"MAKE": "make", "CURDIR": "."}
    for name, operator, value in _VARIABLE.findall(text):
        values[name] = (f"{values.get(name, '')} {value}" if operator == "+" else value).strip()
    return values


@functools.lru_cache(maxsize=16)
def _rules(text: str, assignments: tuple[str, ...]) -> dict[str, tuple[list[str], str]]:
    """For each target, what it needs and its recipe. Both branches of a condition are read."""
    text = re.sub(r"(?m)^(?:ifn?eq|ifn?def|else|endif)\b.*\n", "", text.replace("\\\n", " "))
    variables = _variables(text) | dict(word.split("=", 1) for word in assignments)

    def expanded(part: str) -> str:
        for _ in range(3):
            part = _USE.sub(lambda use: variables.get(use[1], use[0])[:_LONGEST_VALUE], part[:20_000])
        return part

    rules: dict[str, tuple[list[str], str]] = {}
    for rule in _RULE.finditer(text):
        for name in rule["names"].split():
            needs, recipe = rules.get(name, ([], ""))
            more = expanded(rule["needs"].partition("#")[0]).split()
            rules[name] = [*needs, *more], expanded(rule["recipe"]) if rule["recipe"].strip() else recipe
    return rules
