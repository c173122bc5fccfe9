"""Follows a call through the scripts that it runs, to learn what it does."""

import functools
import posixpath
import re
from collections.abc import Iterator, Mapping

from msgspec import Struct
from msgspec.structs import replace

from ralph.commands import hooks, make, scripts, shell
from ralph.commands.programs import INSTALLS, Programs, has_word
from ralph.commands.scripts import EcosystemScripts, Script, ScriptReader
from ralph.commands.shell import Call
from ralph.commands.survey import Survey

GENERAL_SCRIPTS = EcosystemScripts(
    readers={
        "make": make.read_make,
        "gmake": make.read_make,
        "just": make.read_just,
        "pre-commit": hooks.read_pre_commit,
        "prek": hooks.read_pre_commit,
    },
    listers={make.MAKEFILES: make.list_make, make.JUSTFILES: make.list_just},
)

CHECKS = ("tests", "types", "clippy", "lint", "format", "security")  # a script that does several counts as the first
_DEEPEST = 8
_MOST_CALLS = 3000


class Trace(Struct, frozen=True):
    """A call, with all that it runs."""

    call: Call
    family: str = ""  # one of CHECKS, another purpose such as "build", or empty if it is not known
    tool: str = ""
    objection: str = ""  # why it must not be a gate
    script: Script | None = None
    parts: tuple["Trace", ...] = ()

    def walk(self, *, certain: bool = False, seen: set[int] | None = None) -> Iterator["Trace"]:
        """Yield this trace and every one below it, each once.

        With `certain`, a script's calls with conditions are passed over, unless it has no others.
        """
        seen = set() if seen is None else seen
        if id(self) not in seen:
            seen.add(id(self))
            yield self
            for part in [each for each in self.parts if certain and each.call.is_certain] or self.parts:
                yield from part.walk(certain=certain, seen=seen)

    @property
    def spans_packages(self) -> bool:
        return bool(self.script and self.script.spans_packages)

    @property
    def unread_arguments(self) -> list[str]:
        """The arguments for a task that show in none of its calls, as in `tox -- tests/one.py`. They may narrow it."""
        if not self.script:
            return []
        words = self.call.words
        shown = {word for part in self.parts for word in part.call.words}
        if "--" in words:
            words = words[words.index("--") :]
        elif self.script.name in words and not self.script.source:
            words = words[words.index(self.script.name) :]
        else:
            return []
        return [word for word in words[1:] if re.fullmatch(r"[^-\d][^=]*", word) and word not in shown]

    @property
    def checking_tools(self) -> list["Trace"]:
        """The linters and test runners that it comes down to. A script stands for one that is not known."""
        checks = [each for each in self.walk(certain=True) if each.family in CHECKS]
        known = set(map(id, checks))
        return [
            each for each in checks if not any(id(part) in known and part.family == each.family for part in each.parts)
        ]


class Tracer:
    """Traces the calls of one project, each once. `readers` has the reader of each program that runs scripts."""

    def __init__(self, project: Survey, programs: Programs, readers: Mapping[str, ScriptReader]) -> None:
        self.project = project
        self.programs = programs
        self._readers = readers
        self._purpose = functools.cache(programs.purpose)  # the rows of a matrix repeat their commands
        self._objection = functools.cache(programs.objection)
        self._known: dict[Call, Trace] = {}

    def follow(self, command: str, place: str = "") -> list[Trace]:
        """Trace each call of a shell command."""
        return [self.trace(call) for call in shell.calls(command, place)]

    def walk(self, command: str) -> list[Trace]:
        """List the calls of a shell command and all below them, in their order."""
        return [each for trace in self.follow(command) for each in trace.walk()]

    def trace(self, call: Call, depth: int = 0) -> Trace:
        if call not in self._known:
            if depth > _DEEPEST or len(self._known) > _MOST_CALLS:
                return Trace(call, objection="could not be followed")
            self._known[call] = Trace(call)  # what a script that calls itself finds
            self._known[call] = self._trace(call, depth)
        return self._known[call]

    def _trace(self, call: Call, depth: int) -> Trace:
        family, tool = self._purpose(call.words)
        objection = self._objection(call.words)
        script = self._script(call, is_known=bool(family))
        if not script:
            if family == "tests" and _only_benchmarks(call):
                family = "benchmark"
            return Trace(call, family, tool, objection)
        parts = tuple(self.trace(each, depth + 1) for each in script.calls)
        harmless = ("", INSTALLS) if script.is_isolated else ("",)
        objection = objection or next((part.objection for part in parts if part.objection not in harmless), "")
        if not family:
            family, tool = _purpose_of(script, parts, self.programs)
        return Trace(call, family, tool, objection, script, parts)

    def _script(self, call: Call, *, is_known: bool) -> Script | None:
        """Some launchers run scripts too, so a call is tried with its launcher first."""
        here = self.project.at(call.place)
        for words in dict.fromkeys([tuple(map(shell.unquoted, call.words)), tuple(self.programs.core(call.words))]):
            reader = self._readers.get(posixpath.basename(words[0])) if words else None
            if reader and (script := reader(here, replace(call, words=words))):
                return script
        file = "" if is_known else self.programs.file_run_by(call.words)
        return scripts.read_file(here, file, words[words.index(file) + 1 :]) if file else None


def _only_benchmarks(call: Call) -> bool:
    paths = scripts.operands(call.words, ("-m", "-k", "--ignore", "--exclude", "--deselect"))
    last = call.words[-1]
    return paths[-1:] == [last] and bool(re.search(r"(?:^|/)(?:micro)?bench(?:es|marks?)?\b", last))


def _purpose_of(script: Script, parts: tuple[Trace, ...], programs: Programs) -> tuple[str, str]:
    """Say what a script's calls are for. Its name decides where they say too little: a test script may only compile."""
    name = script.name.lower()
    named = next((family for family, words in programs.script_names if has_word(words, name)), "")
    families = {part.family: part.tool for part in reversed(parts)}
    runs_more = not parts or "" in families
    says_check = "check" in name or any("check" in part.call.text for part in parts)
    if re.search(r"fmt|format", name) and runs_more and says_check:
        return "format", ""
    if named in ("browser", "benchmark"):
        return named, ""
    if "tests" not in families:
        if "browser" in families:
            return "browser", ""
        if named == "tests" and runs_more and "check" not in name:
            return "tests", ""
        if named == "build" and "build" in families:
            return "build", families["build"]
    for family in CHECKS:
        if family in families:
            return family, families[family]
    if named not in CHECKS and set(families) == {"chore"}:
        return named or "chore", ""
    if named in CHECKS and (runs_more or "build" in families):
        return named, ""
    for family in programs.other_purposes:
        if family in families:
            return family, families[family]
    return named, ""
