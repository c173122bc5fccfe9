"""Picks the checks out of a list of commands: whole if they are safe, and else the safe parts of their scripts."""

import itertools
import re
import shlex
from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from ralph.commands import programs, scripts
from ralph.commands.shell import UNKNOWN, in_folder
from ralph.commands.survey import Survey
from ralph.commands.trace import CHECKS, Trace, Tracer
from ralph.ecosystems import catalog, vocabulary
from ralph.gates.detection.model import FoundCheck, Refusal

_MOST_PARTS = 40  # beyond this, one command for a whole workspace is easier to live with than a gate for each package
_NO_GATES = {
    "": "is nothing that Ralph knows as a check",
    "browser": "drives a browser",
    "benchmark": "is a benchmark",
    "docs": "builds the documentation",
    "audit": "audits the dependencies, which no task can be held to",
    "coverage": "reads the coverage that other steps of CI measured",
    "compile": "only compiles",
    "package": "builds a package",
}
_UTILITY = re.compile(
    r"(?:! )?(?:\[+|test|e?grep|sed|awk|jq|sort|uniq|cut|tr|wc|find|read|diff|cmp|break|continue)(?!\S)"
)


class Picker(Struct):
    """Sorts the commands of one job, in their order, into checks, steps that prepare them, and those left out."""

    tracer: Tracer
    picks: list[FoundCheck] = []
    refused: list[Refusal] = []
    _prepare: list[str] = []
    _previous: FoundCheck | None = None  # the last command, if it can run here

    def add(self, trace: Trace, env: Mapping[str, str] = {}) -> None:
        """Consider a command that runs with these variables."""
        ships = trace.objection in (programs.DEPLOYS, programs.INSTALLS) and not trace.checking_tools
        if trace.family == "chore" or ships:
            return
        if not trace.call.is_certain:
            if _is_a_step(trace):
                self.refused.append((trace, "runs only under a condition, or in a pipe"))
            return
        env = {**env, **dict(trace.call.env)}
        previous, self._previous = self._previous, self._candidate(trace, env)
        if programs.holds_secret(env.values()):
            self.refused.append((trace, programs.SECRET))
        elif not self.tracer.project.at(trace.call.place).paths:
            self.refused.append((trace, "runs in a folder that the project does not have"))
        elif trace.family in CHECKS:
            self._add_check(trace, self._previous, env)
        elif trace.family == "unchanged":
            self._add_comparison(trace, previous)
        elif trace.family in _NO_GATES or not self._previous or self._previous.missing:
            self.refused.append((trace, trace.objection or _NO_GATES.get(trace.family, "cannot run here")))
        else:
            self._add_preparation(self._previous)

    def _add_check(self, trace: Trace, whole: FoundCheck | None, env: Mapping[str, str]) -> None:
        if whole and not (whole.missing or splits(trace)):
            self.picks.append(whole)
            return
        picks, refused, prepare = len(self.picks), len(self.refused), len(self._prepare)
        for part in trace.parts:
            self.add(part, env)
        if len(self.picks) > picks or any(reason == programs.SECRET for _, reason in self.refused[refused:]):
            return
        del self.refused[refused:], self._prepare[prepare:]
        harmless = self.tracer.trace(replace(trace.call, words=self.tracer.programs.without_fixes(trace.call.words)))
        if whole:
            self.picks.append(whole)
        elif trace.objection and not harmless.objection and harmless.family == trace.family:
            self.add(harmless, env)
        else:
            self.refused.append((trace, trace.objection or "needs a value that only CI has"))

    def _add_preparation(self, step: FoundCheck) -> None:
        if step.family == "build":  # with no check after it, the build is the check
            self.picks.append(step)
        command = step.command
        if step.trace.tool == "copy":  # the user's own copy of a settings file must stay as it is
            command = f"(test -e {step.trace.call.words[-1]} || {command})"
        self._prepare.append(in_folder(step.place, command))

    def _add_comparison(self, trace: Trace, step: FoundCheck | None) -> None:
        """Join `git diff --exit-code` and the step before it into one gate. Gates do not see each other's edits."""
        self._previous = None
        words = scripts.operands([word for word in trace.call.words if word != "--"])
        paths = [word for word in words[1:] if word != "HEAD"]
        if not step or trace.call.words[0] != "git" or (paths and step.place != trace.call.place):
            self.refused.append((trace, "looks at what a step wrote that is no gate"))
            return
        self.picks = [each for each in self.picks if each is not step]
        self.refused = [each for each in self.refused if each[0] is not step.trace]
        self._prepare = list(step.prepare)
        # What was uncommitted before the step is no difference. `git stash create` changes no file and no stash.
        comparison = " ".join(['git diff --exit-code "${before:-HEAD}" --', *paths]).removesuffix(" --")
        command = f"before=$(git stash create) && {step.command} && {comparison}"
        family = step.family if step.family in CHECKS else "generated"
        call = replace(step.trace.call, words=(*step.trace.call.words, "&&", *trace.call.words))
        both = Trace(call, family, step.trace.tool, parts=(step.trace, trace))
        self.picks.append(replace(step, family=family, command=command, trace=both))

    def _candidate(self, trace: Trace, env: Mapping[str, str]) -> FoundCheck | None:
        here = self.tracer.project.at(trace.call.place)
        command = "" if trace.objection else _local_command(here, trace.call.words)
        if not command:
            return None
        variables = [f"{name}={shlex.quote(value)}" for name, value in env.items() if _is_portable(name, value)]
        program = command.partition(" ")[0]
        is_generated = program.startswith("./") and self._prepare  # as `configure` is
        return FoundCheck(
            family=trace.family,
            command=" ".join([*variables, command]),
            trace=trace,
            label=trace.tool or "script",
            missing="" if is_generated else here.lacks(program) or self._missing_inside(trace),
            prepare=tuple(self._prepare),
        )

    def _missing_inside(self, trace: Trace) -> str:
        """Name a tool that a script expects on PATH. It may be in the project's environment, where a part finds it."""
        if not trace.script or trace.script.brings_tools:
            return ""
        for part in trace.parts:
            if part.family in CHECKS and part.call.is_certain and not {"/", "$"} & set(part.call.words[0]):
                here = self.tracer.project.at(part.call.place)
                if missing := here.lacks(part.call.words[0]) or self._missing_inside(part):
                    return missing
        return ""


def splits(trace: Trace) -> bool:
    """Tell whether a script only strings together checks that can run alone. In a chain, one failure hides the rest."""
    checks = [part for part in trace.parts if part.family in CHECKS]
    if not trace.script or trace.spans_packages or not 0 < len(checks) <= _MOST_PARTS:
        return False
    if trace.script.only_delegates:
        return True
    if not all(part.family and part.call.is_certain for part in trace.parts):
        return False
    are_separate = all(part.script for part in checks) or len({part.call.place for part in checks}) > 1
    return (len(checks) > 1 and are_separate) or any(map(splits, checks))


def _is_a_step(trace: Trace) -> bool:
    """Tell whether a call with conditions can fail its job, and is more than a part of the script's own logic."""
    conditions = trace.call.conditions
    if any(each == "-" or each.startswith("||") or each.endswith(("=$(…)", "||")) for each in conditions):
        return False
    if trace.family or trace.script:
        return trace.family != "prepare"
    is_piped = all(" | " in each for each in conditions)
    is_named_as_check = vocabulary.programs().speaks_of_checks(trace.call.words[0])
    return (is_piped or is_named_as_check) and not _UTILITY.match(trace.call.text)


def _local_command(here: Survey, words: Sequence[str]) -> str:
    """Turn a command from CI into one that runs in the user's checkout, if it can be known what it runs."""
    known = vocabulary.programs()
    if any(map(_is_unknown, [words[0], *(known.core(words)[:1] or [UNKNOWN])])):
        return ""
    kept: list[str] = []
    for previous, word in itertools.pairwise(["", *words]):
        if not _is_unknown(word):
            kept.append(word)
        elif word[0] != "-" and re.fullmatch(r"-[\w-]+", previous) and not re.fullmatch(known.flags, previous):
            kept.pop()  # the option whose value only CI knows
    command = re.sub(rf" {known.ci_options}(?!\S)", "", " ".join(kept))
    for toolchain in catalog.toolchains():
        command = toolchain.localise(here, command)
    return command.removesuffix(" --")


def _is_unknown(word: str) -> bool:
    return (not word.startswith("'") and bool(re.search(r"\$[\w({@*]|`", word))) or UNKNOWN in word


def _is_portable(name: str, value: str) -> bool:
    is_plain = value and name.isidentifier() and name.isupper() and not re.search(r"[$`\n]|^[/~]", value)
    return bool(is_plain) and not re.search(vocabulary.programs().ci_variables, name, re.IGNORECASE)
