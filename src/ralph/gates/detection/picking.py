"""Picks the checks out of a list of commands: whole if they are safe, and else the safe parts of their scripts."""

from collections.abc import Iterable, Mapping

from msgspec import Struct
from msgspec.structs import replace

from ralph.commands.survey import Survey
from ralph.gates.detection import programs, rewriting
from ralph.gates.detection.model import LeftOut, in_folder
from ralph.gates.detection.trace import CHECKS, Trace, Tracer

_MOST_PARTS = 40  # beyond this, one command for a whole workspace is easier to live with than a gate for each package


class Pick(Struct, frozen=True, kw_only=True):
    """A command that is safe to run as a gate."""

    trace: Trace
    command: str  # as it runs in the user's checkout
    missing: str
    prepare: tuple[str, ...]  # the steps before it that build or generate something


class Picker:
    """Collects the checks of one job, whose commands are added in their order."""

    def __init__(self, project: Survey, tracer: Tracer) -> None:
        self.picks: list[Pick] = []
        self.refused: list[tuple[Trace, str]] = []  # checks that must not run, each with the reason
        self._project = project
        self._tracer = tracer
        self._prepare: list[str] = []

    @property
    def left_out(self) -> list[LeftOut]:
        """What was refused, for the user."""
        return [LeftOut(in_folder(trace.call.place, trace.call.text), reason) for trace, reason in self.refused]

    def add(self, trace: Trace, env: Mapping[str, str], objection: str = "") -> None:
        """Consider a command that runs with these variables. `objection` is one that the command does not show."""
        here = self._project.at(trace.call.place)
        if not trace.call.is_certain or not here.paths:
            return
        env = {**env, **dict(trace.call.env)}
        objection = objection or (programs.SECRET if _holds_secret(env.values()) else "")
        if trace.family == "browser":
            self.refused.append((trace, "drives a browser"))
        elif trace.family in CHECKS and objection:
            self.refused.append((trace, objection))
        elif trace.family in CHECKS:
            self._add_check(here, trace, env)
        elif trace.family in ("build", "prepare") and not (objection or trace.objection):
            self._add_preparation(here, trace, env)

    def _add_check(self, here: Survey, trace: Trace, env: Mapping[str, str]) -> None:
        pick = self._pick(here, trace, env)
        if pick and not (trace.objection or pick.missing or splits(trace)):
            self.picks.append(pick)
            return
        before = len(self.picks), len(self.refused)
        for part in trace.parts:
            self.add(part, env)
        if (len(self.picks), len(self.refused)) != before:
            return
        if pick and not trace.objection:
            self.picks.append(pick)
            return
        harmless = self._tracer.trace(replace(trace.call, words=programs.without_fixes(trace.call.words)))
        if trace.objection and not harmless.objection and harmless.family == trace.family:
            self.add(harmless, env)
        elif trace.objection:
            self.refused.append((trace, trace.objection))

    def _add_preparation(self, here: Survey, trace: Trace, env: Mapping[str, str]) -> None:
        pick = self._pick(here, trace, env)
        if not pick or pick.missing:
            return
        if trace.family == "build":  # with no check after it, the build is the check
            self.picks.append(pick)
        # The user's own copy of a settings file must stay as it is.
        guard = f"test -e {trace.call.words[-1]} || " if trace.tool == "copy" else ""
        self._prepare.append(in_folder(here.place, f"({guard}{pick.command})" if guard else pick.command))

    def _pick(self, here: Survey, trace: Trace, env: Mapping[str, str]) -> Pick | None:
        command = rewriting.local_command(here, trace.call.words, env)
        if not command:
            return None
        missing = rewriting.missing_program(here, command) or self._missing_inside(trace)
        return Pick(trace=trace, command=command, missing=missing, prepare=tuple(self._prepare))

    def _missing_inside(self, trace: Trace) -> str:
        """A tool that a script expects on PATH. It may be in the project's environment, where only a part finds it."""
        if not trace.script or trace.script.brings_tools:
            return ""
        for part in trace.parts:
            if part.family in CHECKS and part.call.is_certain and not {"/", "$"} & set(part.call.words[0]):
                here = self._project.at(part.call.place)
                if missing := rewriting.missing_program(here, part.call.words[0]) or self._missing_inside(part):
                    return missing
        return ""


def splits(trace: Trace) -> bool:
    """Whether a script only strings together checks that can run alone. In a chain, one failure would hide the rest."""
    checks = [part for part in trace.parts if part.family in CHECKS]
    if not trace.script or not checks or len(checks) > _MOST_PARTS:
        return False
    if trace.script.only_delegates:
        return True
    if not all(part.family and part.call.is_certain for part in trace.parts):
        return False
    are_separate = all(part.script for part in checks) or len({part.call.place for part in checks}) > 1
    return (len(checks) > 1 and are_separate) or any(map(splits, checks))


def _holds_secret(values: Iterable[str]) -> bool:
    return any(programs.objection(["true", value]) == programs.SECRET for value in values)
