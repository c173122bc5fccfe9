"""Tells whether some commands already check what another one would."""

import itertools
import posixpath
import re
from collections.abc import Collection, Iterable

from ralph.commands.shell import Call
from ralph.commands.trace import Trace, Tracer
from ralph.gates.detection.packages import contains
from ralph.gates.gate import Gate

_MOST_ARGUMENTS = 30


class Coverage:
    """All that some commands run.

    `shallow` has the folder and the family of each check that, left to itself, does not reach the packages below.
    """

    def __init__(self, tracer: Tracer, traces: Iterable[Trace] = (), shallow: Collection[tuple[str, str]] = ()) -> None:
        self._tracer = tracer
        self._shallow = shallow
        self._calls: list[Call] = []
        self._names = {""}  # of the scripts
        self._tools: list[Trace] = []
        self._spanning: list[Trace] = []  # those that stand for their whole family, in all the folders below
        self.add(traces)

    def add(self, traces: Iterable[Trace]) -> None:
        for trace in traces:
            self._calls += [each.call for each in trace.walk(certain=True)]
            self._names |= {each.script.name for each in trace.walk() if each.script}
            self._tools += trace.checking_tools
            self._spanning += [each for each in trace.walk() if _stands_for_family(each)]

    def has(self, trace: Trace, *, exactly: bool = False) -> bool:
        """Tell whether a command would check nothing more. With `exactly`, a run with other options would."""
        call = trace.call
        if self._runs(call):
            return True
        if exactly and (is_narrowed(self._tracer, call) or trace.spans_packages):
            return False
        if exactly and trace.script and trace.script.name not in self._names and trace.tool and trace.family == "tests":
            # The project gave this run a name of its own, so its options are taken to matter.
            return all(self._runs(each.call) for each in trace.checking_tools)
        # A script that Ralph cannot see into is taken for any check of its family, but not for another such script.
        tools = [each for each in self._tools if (not trace.parts if each.tool else trace.tool or not exactly)]
        if any(self._does_the_work(running, trace, exactly) for running in tools + self._spanning):
            return True
        parts = [part for part in trace.parts if part.family != "chore"]
        if not exactly:
            parts = trace.checking_tools or parts
        return bool(parts) and all(part is not trace and self.has(part, exactly=exactly) for part in parts)

    def _runs(self, call: Call) -> bool:
        covers = self._tracer.programs.covers
        return any(each.place == call.place and covers(each.words, call.words) for each in self._calls)

    def _does_the_work(self, running: Trace, wanted: Trace, exactly: bool) -> bool:
        place, wanted_place = running.call.place, wanted.call.place
        family = "tests" if wanted.family == "compile" else wanted.family  # tests build what they need
        if running.family != family or not contains(place, wanted_place):
            return False
        if _stands_for_family(running):
            return True
        if not running.tool:
            return place == wanted_place
        is_alike = running.tool == wanted.tool or (running.tool, wanted.tool) in self._tracer.programs.includes
        if not (is_alike or wanted.family == "compile"):
            return False
        given, asked = paths_given(self._tracer, running.call), paths_given(self._tracer, wanted.call)
        if not given:
            return (place == wanted_place and not (exactly and asked)) or (place, family) not in self._shallow
        if asked:
            return all(any(contains(outer, path) for outer in given) for path in asked)
        return any(contains(path, wanted_place) or contains(wanted_place, path) for path in given)


def traces_of(tracer: Tracer, gate: Gate) -> list[Trace]:
    """Trace a gate's command. Where no known tool lies behind it, the gate is taken at its word."""
    traces = tracer.follow(gate.command)
    family = gate.family or gate.kind
    if any(each.family == family or (family == "lint" and each.tool) for trace in traces for each in trace.walk()):
        return traces
    return [*traces, Trace(Call(("true",), gate.folder), family)]


def paths_given(tracer: Tracer, call: Call) -> list[str]:
    """List the files and folders that a command names, as paths in the project. A glob stands for its folder."""
    here = tracer.project.at(call.place)
    words = tracer.programs.core(call.words)[:_MOST_ARGUMENTS]
    found = []
    for previous, word in itertools.pairwise(words):
        path = re.sub(r"[^/]*[*{].*|\.\.\.$|::.*", "", word.removeprefix("./")).rstrip("/")
        is_setting = re.search(r"^--\S*(?:config|rc|ignore|exclude|cov|require|import|project)", previous)
        is_settings_file = previous == "-c" and path in here.paths  # before a folder, it is Prettier's `--check`
        if path and not (is_setting or is_settings_file) and any(contains(path, each) for each in here.paths):
            found.append(posixpath.join(call.place, path))
    return found


def is_narrowed(tracer: Tracer, call: Call) -> bool:
    """Tell whether a command has an option that picks some of the tests, or builds them in a special way."""
    options = tracer.programs.narrowing_options
    return any(re.fullmatch(rf"{options}(?:=.*)?", word) for word in tracer.programs.core(call.words))


def _stands_for_family(trace: Trace) -> bool:
    return trace.spans_packages or trace.family == "unchanged"
