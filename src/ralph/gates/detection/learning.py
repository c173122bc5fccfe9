"""Learns a project's checks from its CI: of the many ways in which the jobs run a tool, the plainest."""

import re
from collections import defaultdict

from msgspec import Struct
from msgspec.structs import replace

from ralph.commands.survey import Survey
from ralph.gates.detection import ci, programs, shell
from ralph.gates.detection.model import LeftOut
from ralph.gates.detection.picking import Pick, Picker
from ralph.gates.detection.trace import Trace, Tracer

# CI gives these to every step for the sake of its own tools. The checks pass without them.
_TOOLING_SECRET = re.compile(
    r"(?i)github|^gh_|codecov|coveralls|sonar|turbo|^nx_|npm|node_auth|pypi|twine|docker|gradle|develocity|registry"
    r"|slack|cc_test|knapsack|buildkite|datadog|^dd_|sentry|cache"
)
_SPECIAL = re.compile(
    r"(?i)(?<![a-z])(?:nightly|beta|canary|cov|coverage|e2e|integration|smoke|min|minimal|minimum|msrv|lowest|oldest"
    r"|dev|valgrind|miri|saniti[sz]\w+|wasm\w*|cross|downstream|examples?|docs?|release|slow|stress)(?![a-z])"
)
_NARROWING = re.compile(r" (?:-[kmp]|--(?:group|filter|target|features|no-default-features|package|test|lib|doc))[ =]")
_MOST_OF_ONE_TOOL = 4
_MOST_ARGUMENTS = 30


class CiChecks(Struct, frozen=True, kw_only=True):
    """What a project's CI says about its checks."""

    picks: list[Pick] = []
    left_out: list[LeftOut] = []
    needs_secret: list[Trace] = []  # checks that CI runs only with a secret
    mentioned: frozenset[str] = frozenset()  # the tools that it runs in any way
    services: tuple[str, ...] = ()  # the containers that the chosen tests have beside them
    cmake_script: str = ""  # of the first job that runs CTest


class _Occurrence(Struct, frozen=True):
    """A check, as one job runs it."""

    pick: Pick
    job: ci.Job
    is_conditional: bool

    @property
    def penalty(self) -> int:
        """How far this is from the way in which a developer would run the tool."""
        command = self.pick.command + " "
        return (
            4 * bool(self.pick.missing)
            + 2 * bool(_SPECIAL.search(self.pick.trace.call.text))
            + 2 * bool(_NARROWING.search(command.partition("-m pytest")[2] or command))
            + bool(_SPECIAL.search(f"{self.job.file.rpartition('/')[2]} {self.job.name}"))
            + bool(self.job.services)
            + self.is_conditional
        )


def learn(project: Survey, tracer: Tracer) -> CiChecks:
    """Read every job, and choose among their checks."""
    occurrences: list[_Occurrence] = []
    left_out = [LeftOut(file, "is no valid YAML, or too large") for file in ci.unreadable(project)]
    needs_secret: list[Trace] = []
    mentioned = _tools_of_hooks(project)
    cmake_script = ""
    for job in ci.jobs(project):
        picker = Picker(project, tracer)
        traces = _trace_job(job, tracer)
        tools = {each.tool for _, trace in traces for each in trace.walk()}
        mentioned |= tools | {tool for action in job.actions for tool in programs.tools_named_in(action)}
        if "cmake" in tools or "ctest" in tools:
            cmake_script = cmake_script or "\n".join(step.script for step in job.steps)
            continue
        for step, trace in traces:
            before = len(picker.picks)
            picker.add(trace, _env(job, step))
            occurrences += [_Occurrence(pick, job, step.is_conditional) for pick in picker.picks[before:]]
        left_out += picker.left_out
        needs_secret += [trace for trace, reason in picker.refused if reason == programs.SECRET]
    chosen = _choose(project, occurrences)
    return CiChecks(
        picks=[each.pick for each in chosen],
        left_out=list(dict.fromkeys(left_out)),
        needs_secret=needs_secret,
        mentioned=frozenset(mentioned),
        services=tuple(
            dict.fromkeys(name for each in chosen if each.pick.trace.family == "tests" for name in each.job.services)
        ),
        cmake_script=cmake_script,
    )


def scope(project: Survey, trace: Trace) -> frozenset[tuple[str, str, str]]:
    """What a command checks: each tool that it runs, with the folder and the paths that the tool gets."""
    found = set()
    for each in trace.checking_tools or [trace]:
        here = project.at(each.call.place)
        arguments = [word.removeprefix("./").rstrip("/") for word in programs.core(each.call.words)[1:]]
        paths = [word for word in arguments[:_MOST_ARGUMENTS] if word == "--doc" or _is_path(here, word)]
        what = " ".join(filter(None, paths)) if each.tool else each.call.text
        found.add((each.tool, each.call.place, what))
    return frozenset(found)


def _is_path(here: Survey, word: str) -> bool:
    start = word.partition("*")[0]
    return bool(start) and any(path == start or path.startswith(start.rstrip("/") + "/") for path in here.paths)


def _trace_job(job: ci.Job, tracer: Tracer) -> list[tuple[ci.Step, Trace]]:
    traces = []
    for step in job.steps:
        known = {name: value for name, value in (job.env | step.env).items() if "$" not in value}
        choice_of_tox = tuple((name, value) for name, value in known.items() if name == "TOXENV")
        for call in shell.calls(step.script, step.place, known):
            traces.append((step, tracer.trace(replace(call, env=choice_of_tox + call.env))))
    return traces


def _env(job: ci.Job, step: ci.Step) -> dict[str, str]:
    """A step's variables. Beside a container they say how to reach it, which is of no use on the user's machine."""
    env = {name: value for name, value in (job.env | step.env).items() if not _TOOLING_SECRET.search(name)}
    if job.services:
        return {name: value for name, value in env.items() if "$" in value or re.search(r"_ENV$|SETTINGS", name)}
    return env


def _tools_of_hooks(project: Survey) -> set[str]:
    """pre-commit itself writes fixes, but it shows which linters the project is held to."""
    hooks = re.findall(r"(?m)^[ -]*(?:id|entry): *(.*)", project.text(".pre-commit-config.yaml"))
    return {tool for hook in hooks for tool in programs.tools_named_in(hook)}


def _choose(project: Survey, occurrences: list[_Occurrence]) -> list[_Occurrence]:
    """For each tool in each folder, the plainest run, and the runs of that job which check something else."""
    groups: dict[tuple[str, str, str], list[_Occurrence]] = defaultdict(list)
    for each in occurrences:
        groups[each.pick.trace.call.place, each.pick.trace.family, each.pick.trace.tool].append(each)
    chosen: list[_Occurrence] = []
    for group in groups.values():
        best = min(group, key=lambda each: (each.penalty, len(each.pick.trace.call.words)))
        by_scope = {scope(project, best.pick.trace): best}
        for each in group:
            if each.job is best.job and not each.is_conditional:
                by_scope.setdefault(scope(project, each.pick.trace), each)
        chosen += list(by_scope.values())[:_MOST_OF_ONE_TOOL]
    return [each for each in chosen if not _is_needless(project, each, chosen)]


def _is_needless(project: Survey, occurrence: _Occurrence, chosen: list[_Occurrence]) -> bool:
    """Whether another gate already does this, or it is a side job beside the real tests."""
    trace = occurrence.pick.trace
    others = [each for each in chosen if each is not occurrence]
    if trace.family == "build":
        is_prepared = any(step.endswith(occurrence.pick.command) for each in others for step in each.pick.prepare)
        return is_prepared or bool(occurrence.penalty)
    if any(scope(project, trace) < scope(project, each.pick.trace) for each in others):
        return True
    if trace.family != "tests":
        return False
    rivals = [each for each in others if each.pick.trace.family == "tests" and each.job is not occurrence.job]
    if not trace.tool:
        return any(each.pick.trace.tool and each.pick.trace.call.place == trace.call.place for each in rivals)
    is_side_job = _SPECIAL.search(f"{trace.call.place} {trace.call.text} {occurrence.job.name}")
    return bool(is_side_job) and any(each.penalty < occurrence.penalty for each in rivals)
