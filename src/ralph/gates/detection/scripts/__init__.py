"""The ways in which a project names its commands. Each reader says what a call of its program would run."""

from ralph.commands.survey import Survey
from ralph.gates.detection import programs, shell
from ralph.gates.detection.scripts import composer, files, just, make, nox, packages, rake, tox
from ralph.gates.detection.scripts.model import Reader, Script
from ralph.gates.detection.shell import Call

_READERS: dict[str, Reader] = {
    "make": make.read,
    "gmake": make.read,
    "just": just.read,
    "tox": tox.read,
    "nox": nox.read,
    "rake": rake.read,
    "composer": composer.read,
    "deno": packages.read_deno,
    **dict.fromkeys(packages.MANAGERS, packages.read),
    **dict.fromkeys(packages.ORCHESTRATORS, packages.read_orchestrated),
    **dict.fromkeys(packages.COMBINERS, packages.read_combined),
}


def read(project: Survey, call: Call) -> Script | None:
    """The script that a command runs, if it runs one of the project's."""
    words = programs.core(call.words)
    if not words:
        return None
    here = project.at(call.place)
    if words[0] == "tox" and "-e" not in words and "TOXENV" in dict(call.env):
        return Script("tox", [Call(("tox", "-e", dict(call.env)["TOXENV"]), here.place)], only_delegates=True)
    if call.words[:2] == ("pipenv", "run") and words[0] in here.table("Pipfile", "scripts"):
        line = " ".join([str(here.table("Pipfile", "scripts")[words[0]]), *words[1:]])
        return Script(words[0], shell.calls(line, here.place), brings_tools=True)
    if reader := _READERS.get(words[0].rpartition("/")[2]):
        return reader(here, words)
    return None if programs.purpose(call.words)[0] else files.read(here, words)
