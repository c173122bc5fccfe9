"""Reads Makefiles and justfiles."""

import functools
import posixpath
import re

from msgspec import Struct

from ralph.commands import shell
from ralph.commands.scripts import Script, operands, option_values
from ralph.commands.shell import Call
from ralph.commands.survey import Survey

MAKEFILES = r"(?:GNUm|m|M)akefile|[^/]+\.mk"
JUSTFILES = r"\.?[Jj]ustfile"
_NAMES = ("GNUmakefile", "makefile", "Makefile")
_RULE = re.compile(r"(?P<names>[\w./$%-][^:=#]*)::?(?!=)(?P<needs>[^;#]*)(?:;(?P<recipe>.*))?")
_ASSIGNMENT = re.compile(r"\s*(?P<export>export )?(?:override )?([\w.]+)\s*([:?+]*)=\s*([^#]*)", re.DOTALL)
_DISARMING = re.compile(r"(?m)^(?:\.IGNORE|\.ONESHELL|(?:export )?MAKEFLAGS.*-[a-z]*[intq]\b|SHELL\b.*(?:true|echo)).*")
_RECIPE = re.compile(
    r"(?m)^@?(?P<name>[\w-]+)(?P<parameters>[^:\n]*):(?!=)(?P<needs>[^#\n]*).*(?P<body>(?:\n+[ \t].*)*)"
)
_LONGEST_VALUE = 1000

_Line = tuple[str, tuple[str, ...]]  # with the conditionals that it stands in


class _Makefile(Struct):
    variables: dict[str, str]
    exported: list[str] = []
    needs: dict[str, list[_Line]] = {}  # by target
    recipes: dict[str, list[_Line]] = {}

    def expanded(self, text: str, given: dict[str, str]) -> str:
        values = self.variables | given
        for _ in range(3):
            text = re.sub(
                r"(?<!\$)\$[({](\w+)[)}]", lambda use: values.get(use[1], use[0])[:_LONGEST_VALUE], text[:20_000]
            )
        text = re.sub(r"\$\((?:info|warning) [^()]*\)", "", text)
        return re.sub(r"(?<!\$)\$[<^@*?]", shell.UNKNOWN, text).replace("$$", "$")


def read_make(here: Survey, call: Call) -> Script | None:
    """Say what `make TARGET` runs: the targets that it needs, and then its recipe."""
    here = here.entering(option_values(call.words, "-C", "--directory"))
    chosen = option_values(call.words, "-f", "--file")[:1]
    text = _text(here, chosen)
    makefile = _parse(text)
    valued = ("-C", "-f", "--directory", "--file")
    words = [word for word in operands(call.words, valued) if word[:1] not in "$0123456789"]
    given = dict(word.split("=", 1) for word in words if "=" in word)
    targets = [word for word in words if "=" not in word] or _targets(makefile)[:1] or ["build"]
    options = ("-f", *chosen) if chosen else ()
    passed_on = [f'"{word}"' if " " in word else word for word in words if "=" in word]

    def call_for(target: str) -> Call:
        return Call(("make", *options, target, *passed_on), here.place)

    if len(targets) > 1:
        return Script(" ".join(targets), list(map(call_for, targets)))
    (target,) = targets
    env = {name: makefile.expanded(f"$({name})", given) for name in makefile.exported}
    calls = []
    for line, conditionals in makefile.needs.get(target, ()):  # a Makefile that is generated has none
        if own := _ASSIGNMENT.match(line):
            export, name, _, value = own.groups()
            given.setdefault(name, value.strip())
            if export:
                env[name] = value.strip()
        else:
            needs = [need for need in makefile.expanded(line, given).split() if need in makefile.needs]
            calls += [call_for(need).unless(*conditionals) for need in needs]
    for line, conditionals in makefile.recipes.get(target, ()):
        calls += [each.unless(*conditionals).given(env) for each in _recipe(here, makefile.expanded(line, given))]
    disarming = _DISARMING.findall(text)
    return Script(target, [each.unless(*disarming) for each in calls], source=text)


def list_make(here: Survey, name: str) -> dict[str, str]:
    """List the targets of a Makefile. Those of an included file are run through the one that includes it."""
    text = here.text(name)
    make = "make" if text in _text(here, []) else f"make -f {name}"
    return {target: f"{make} {target}" for target in _targets(_parse(text))}


def read_just(here: Survey, call: Call) -> Script | None:
    """Say what `just RECIPE` runs: the recipes that it needs, and then its body."""
    text = here.texts(JUSTFILES)
    recipes = {found["name"]: found for found in _RECIPE.finditer(text)}
    wanted = operands(call.words) or list(recipes)[:1]
    if not wanted or wanted[0] not in recipes:
        return None
    if len(wanted) > 1 and all(name in recipes for name in wanted):
        return Script(" ".join(wanted), [Call(("just", name), here.place) for name in wanted])
    recipe = recipes[wanted[0]]
    values = dict(re.findall(r"""(?m)^(?:export )?(\w+)\s*:=\s*["']([^"'\n]*)["']\s*$""", text))
    values |= re.findall(r"""(\w+)(?:=["']([^"']*)["'])?""", recipe["parameters"])
    body = re.sub(r"\{\{\s*(.*?)\s*\}\}", lambda use: values.get(use[1], shell.UNKNOWN), recipe["body"]).strip()
    needs = [Call(("just", name), here.place) for name in re.findall(r"[\w-]+", recipe["needs"]) if name in recipes]
    own = shell.calls(body, here.place) if body.startswith("#!") else _recipe(here, body.replace("\\\n", " "))
    return Script(wanted[0], needs + own, text)


def list_just(here: Survey, name: str) -> dict[str, str]:
    return {recipe: f"just {recipe}" for recipe, *_ in _RECIPE.findall(here.text(name))}


def _recipe(here: Survey, text: str) -> list[Call]:
    """Read lines that each run in a shell of their own. One that starts with `-` may fail."""
    calls = []
    for line in text.splitlines():
        command = line.lstrip("@+- \t")
        ignored = ["-"] if "-" in line.removesuffix(command) else []
        calls += [call.under(*ignored) for call in shell.calls(command, here.place)]
    return calls


def _text(here: Survey, chosen: list[str]) -> str:
    """Join a Makefile and the files that it includes."""
    text = next(filter(None, (here.text(posixpath.normpath(name)) for name in chosen or _NAMES)), "")
    included = [name for line in re.findall(r"(?m)^-?include (.*)", text) for name in line.split()]
    return "\n".join([text, *(here.text(posixpath.normpath(name)) for name in included)])


def _targets(makefile: _Makefile) -> list[str]:
    return [name for name in makefile.needs if re.fullmatch(r"\w[\w./-]*", name)]


@functools.lru_cache(maxsize=16)
def _parse(text: str) -> _Makefile:
    """Read the rules and the variables, in both branches of each conditional."""
    makefile = _Makefile({"MAKE": "make", "CURDIR": "."})
    makefile.variables |= re.findall(r"(?ms)^define (\w+)[^\n]*\n(.*?)\nendef", text)
    conditionals: tuple[str, ...] = ()
    targets: list[str] = []
    recipe: list[_Line] = []
    for line in re.sub(r"(?ms)^define .*?^endef", "", text).replace("\\\n", " ").splitlines():
        if line.startswith("\t") and targets:
            recipe.append((line, conditionals))
        elif condition := re.match(r"\s*(ifn?(?:eq|def)\b.*)", line):
            conditionals += (condition[1],)
        elif re.match(r"\s*else\b", line):
            conditionals = (*conditionals[:-1], *(f"else of {each}" for each in conditionals[-1:]))
        elif re.match(r"\s*endif\b", line):
            conditionals = conditionals[:-1]
        elif assignment := _ASSIGNMENT.match(line):
            export, name, operator, value = assignment.groups()
            earlier = makefile.variables.get(name, "") if operator == "+" else ""
            makefile.variables[name] = f"{earlier} {value}".strip()
            if export:
                makefile.exported.append(name)
            targets = []
        elif rule := _RULE.match(line):
            targets = makefile.expanded(rule["names"], {}).split()
            recipe = [(rule["recipe"], conditionals)] if rule["recipe"] else []
            for target in targets:
                makefile.needs.setdefault(target, []).append((rule["needs"], conditionals))
        if recipe:  # a later recipe takes the place of an earlier one
            makefile.recipes |= dict.fromkeys(targets, recipe)
    return makefile
