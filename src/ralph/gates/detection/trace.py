"""Follows a command through the scripts that it calls, to learn what it does."""

import re
from collections.abc import Iterator

from msgspec import Struct

from ralph.commands.survey import Survey
from ralph.gates.detection import programs, scripts
from ralph.gates.detection.scripts.model import Script
from ralph.gates.detection.shell import Call

CHECKS = ("tests", "types", "clippy", "lint", "format", "security")  # a script that does several counts as the first
_OTHER_PURPOSES = ("browser", "build", "prepare", "compile", "docs")
_NAMES = (
    ("", r"install|setup|deps|clean|bench\w*|fuzz\w*|docs?|update|report|upload|release|watch"),
    ("browser", r"e2e|browser|cypress|playwright"),
    ("types", r"type-?check|types|typing"),
    ("lint", r"lint\w*|style"),
    ("tests", r"(?:run|unit)?tests?|specs?|check"),
    ("build", r"build|compile|all"),
    ("prepare", r"generate|codegen"),
)
_DEEPEST = 8
_MOST_CALLS = 3000


class Trace(Struct, frozen=True):
    """A command, with all that it runs."""

    call: Call
    family: str  # one of CHECKS, another purpose such as "build", or empty if it is not known
    tool: str
    objection: str  # why it must not be a gate
    script: Script | None = None
    parts: tuple["Trace", ...] = ()

    def walk(self) -> Iterator["Trace"]:
        """This command and every one below it."""
        yield self
        for part in self.parts:
            yield from part.walk()

    @property
    def checking_tools(self) -> list["Trace"]:
        """The linters and test runners that it comes down to."""
        return [each for each in self.walk() if each.family in CHECKS and not each.script]


class Tracer:
    """Traces the commands of one project, each once."""

    def __init__(self, project: Survey) -> None:
        self._project = project
        self._known: dict[Call, Trace] = {}

    def trace(self, call: Call, depth: int = 0) -> Trace:
        """Follow one command."""
        if call not in self._known:
            if depth > _DEEPEST or len(self._known) > _MOST_CALLS:
                return Trace(call, "", "", "could not be followed")
            self._known[call] = Trace(call, "", "", "")  # what a script that calls itself finds
            self._known[call] = self._follow(call, depth)
        return self._known[call]

    def _follow(self, call: Call, depth: int) -> Trace:
        family, tool = programs.purpose(call.words)
        objection = programs.objection(call.words)
        script = scripts.read(self._project, call)
        if not script:
            return Trace(call, family, tool, objection)
        parts = tuple(self.trace(each, depth + 1) for each in script.calls)
        harmless = ("", programs.INSTALLS) if script.is_isolated else ("",)
        objection = objection or next((part.objection for part in parts if part.objection not in harmless), "")
        if not family:
            family, tool = _purpose_of(script, parts)
        return Trace(call, family, tool, objection, script, parts)


def _purpose_of(script: Script, parts: tuple[Trace, ...]) -> tuple[str, str]:
    """What its commands are for. Its name decides where they say too little: a test script may only compile."""
    name = script.name.lower()
    named = next((family for family, words in _NAMES if re.search(rf"(?<![a-z])(?:{words})(?![a-z])", name)), "")
    families = {part.family: part.tool for part in reversed(parts)}
    runs_more = not parts or "" in families
    if named == "browser" or ("browser" in families and "tests" not in families):
        return "browser", ""
    if named == "tests" and runs_more and "tests" not in families and "check" not in name:
        return "tests", ""
    if named == "build" and "build" in families and "tests" not in families:
        return "build", families["build"]
    for family in CHECKS:
        if family in families:
            return family, families[family]
    if not named and set(families) == {"chore"}:
        return "chore", ""
    if named in CHECKS and (runs_more or "build" in families):
        return named, ""
    return next(((family, families[family]) for family in _OTHER_PURPOSES if family in families), (named, ""))
