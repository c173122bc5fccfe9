"""Reads the settings of tox, in INI or TOML."""

import configparser
import re

from ralph.commands.scripts import Script, each_of, lines, option_values
from ralph.commands.shell import UNKNOWN, Call
from ralph.commands.survey import Survey, as_list, as_table

FILES = r"tox\.(?:ini|toml)|pyproject\.toml|setup\.cfg"
_DEFAULT = ""  # stands for the settings that every environment inherits
_PYTHON = re.compile(r"(?:py|pypy)?\d[\d.]*t?|pypy|py")
_SUBSTITUTIONS = {"envpython": "python", "env_python": "python", "toxinidir": ".", "tox_root": "."}

_Environments = tuple[list[str], dict[str, list[str]]]  # those that run by default, and the commands of each


def read(here: Survey, call: Call) -> Script:
    """Say what `tox -e NAME` runs. A call for several environments stands for each, in the Python that is at hand."""
    listed, commands = _settings(here)
    asked = [name for value in option_values(call.words, "-e") for name in value.split(",")]
    chosen = asked or re.findall(r"[^,]+", dict(call.env).get("TOXENV", "")) or listed or ["py"]
    names = list(dict.fromkeys(map(_in_any_python, chosen)))
    if names != asked or len(names) > 1:
        return each_of(here, (f"tox -e {name}" for name in names))
    own = []
    for line in commands.get(names[0]) or commands.get(_DEFAULT, []):
        condition = re.match(r"([\w,!{}.-]+): +(.*)", line)
        if not condition or set(re.findall(r"(?<![!\w])\w+", condition[1])) & set(names[0].split("-")):
            own.append(re.sub(r"^- *(.*)", r"\1 || true", _substituted(here, condition[2] if condition else line)))
    return Script(
        name="test" if names[0] == "py" else names[0],
        calls=lines(here, own),
        source=here.texts(FILES),
        is_isolated=True,
        brings_tools=True,
    )


def environments(here: Survey, file: str) -> dict[str, str]:
    listed, commands = _settings(here)
    calls = [f"tox -e {_in_any_python(name or 'py')}" for name in (*listed, *commands)]
    return {call: call for call in calls}


def _in_any_python(name: str) -> str:
    if re.search(r"[${}]", name):
        return "py"
    return "-".join("py" if _PYTHON.fullmatch(factor) else factor for factor in name.split("-"))


def _substituted(here: Survey, line: str) -> str:
    """Put in what tox would. The package that it installs is taken from the project's sources."""
    line = re.sub(r"\{env_?site_?packages_?dir\}/", "src/" if here.find("src/.*") else "", line)
    line = re.sub(r"\{posargs:?([^{}]*)\}", r"\1", line)
    line = re.sub(r"\{env_?bin_?dir\}/", "", line)
    return re.sub(r"\{([^{}]*)\}", lambda use: _SUBSTITUTIONS.get(use[1], UNKNOWN), line)


def _from_ini(text: str) -> _Environments:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(text)
    except configparser.Error:
        return [], {}
    commands = {
        section.partition(":")[2]: _commands(parser[section])
        for section in parser.sections()
        if section.startswith("testenv")
    }
    listed = parser.get("tox", "envlist", fallback="") or parser.get("tox", "env_list", fallback="")
    return re.findall(r"(?:[^\s,{]|\{[^}]*\})+", listed), commands


def _commands(section: configparser.SectionProxy) -> list[str]:
    if section.get("ignore_outcome", "").lower() == "true":  # it may fail, so it is no check
        return ["true"]
    return section.get("commands", "").replace("\\\n", " ").strip().splitlines()


def _settings(here: Survey) -> _Environments:
    """Read them from TOML, or else from INI."""
    settings = here.table("tox.toml") or here.table("pyproject.toml", "tool", "tox")
    if not settings or "legacy_tox_ini" in settings:
        return _from_ini(here.text("tox.ini") or str(settings.get("legacy_tox_ini", "")) or here.text("setup.cfg"))
    tables = {_DEFAULT: settings.get("env_run_base"), **as_table(settings, "env")}
    commands = {
        name: [_line(command) for command in as_list(environment, "commands")] for name, environment in tables.items()
    }
    return [name for name in as_list(settings, "env_list") if isinstance(name, str)], commands


def _line(command: object) -> str:
    """A table among the words stands for the user's arguments, and may have a default."""
    words = []
    for word in as_list(command):
        words += as_list(word, "default") if isinstance(word, dict) else [word]
    return " ".join(map(str, words))
