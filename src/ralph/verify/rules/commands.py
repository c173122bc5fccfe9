"""The commands that check a project: in CI, Makefiles, package scripts, hooks and the scripts that gates run.

There is one rule: each check that was certain to run still is. One that had conditions has no new ones.
"""

import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from ralph.commands import ci, programs, scripts, shell
from ralph.commands.ci import github, other
from ralph.commands.shell import Call
from ralph.commands.survey import Survey, Table, as_list
from ralph.commands.trace import CHECKS, Trace, Tracer
from ralph.ecosystems import vocabulary
from ralph.system.repo.diff import Edit, File
from ralph.text import one_line
from ralph.verify.rules import paths
from ralph.verify.rules.surroundings import Surroundings
from ralph.verify.rules.weakening import Weakening

_EDITS = re.compile(r"--(?:fix|write|watch)\b|\b(?:fix|watch|clean|dev|update|release|publish|deploy|pages)\b")
_EXITS = re.compile(r"\bexit\(0?\)")


class _Remaining:
    """All that some commands run after the change, each with what may keep it from running or failing."""

    def __init__(self, tracer: Tracer, calls: Iterable[Call]) -> None:
        self._project = tracer.project
        self._programs = tracer.programs
        self._running: set[tuple[Call, frozenset[str]]] = set()
        for call in calls:
            self._add(tracer.trace(call), frozenset())

    def _add(self, trace: Trace, outer: frozenset[str]) -> None:
        call = trace.call
        steering = self._programs.steering_variables
        variables = [f"{name}={value}" for name, value in call.env if re.fullmatch(steering, name)]
        doubts = outer.union(call.conditions, call.caveats, call.assignments, variables, trace.unread_arguments)
        if (call, doubts) not in self._running:
            self._running.add((call, doubts))
            for part in trace.parts:
                self._add(part, doubts.union(self._programs.unusual_options(call.words)))

    def _loss(self, old: Trace, allowed: frozenset[str] = frozenset()) -> str | None:
        """Name what newly keeps an old check from running or failing. That is empty if it is gone, None if kept."""
        call = old.call
        parts = _without_chores(old.parts)
        allowed = allowed.union(call.conditions, call.caveats, map("=".join, call.env), old.unread_arguments)
        added = [doubts - allowed for new, doubts in self._running if self._stands_for(new, call)]
        inside = allowed.union(self._programs.unusual_options(call.words))
        if not all(added) or (parts and all(self._loss(part, inside) is None for part in parts)):
            return None
        return min(map(min, added), default="")

    def _stands_for(self, new: Call, old: Call) -> bool:
        has_variables = set(map("=".join, new.env)).issuperset(old.assignments)
        if not (has_variables and self._programs.covers(new.words, old.words)):
            return False
        return new.place == old.place or (bool(old.place) and not self._project.at(old.place).paths)

    def weakenings(self, checks: Iterable[Trace], path: str = "", job: str = "") -> Iterator[Weakening]:
        """Find which of some old commands are lost. Chores are free to go."""
        for old in _without_chores(checks):
            loss = self._loss(old)
            text = one_line(old.call.text, 120)
            check = f"`{text}` in `{job}`" if job else f"`{text}`"
            if loss:
                yield Weakening(path, f"`{one_line(loss, 120)}` can keep {check} from running or failing", test=text)
            elif loss is not None:
                yield Weakening(path, f"the check {check} was changed or removed", test=text)


def weakenings(edits: list[Edit], surroundings: Surroundings) -> Iterator[Weakening]:
    """Find the checks that are gone or may no longer fail."""
    before, after = vocabulary.tracer(surroundings.old), vocabulary.tracer(surroundings.new)
    if pipelines := [file.path for edit in edits for file in edit if paths.is_pipeline(file.path)]:
        yield from _in_pipelines(before, after, pipelines)
    for old, new in edits:
        path = old.path
        has_scripts = vocabulary.listers(posixpath.basename(path))
        if not old or path in pipelines or (paths.is_fixture(path) and (has_scripts or paths.is_source(path))):
            continue
        if has_scripts:
            yield from _in_named_scripts(before, after, path, new.path)
        elif paths.is_hook(path) and path.endswith((".yaml", ".yml")):
            checks = map(before.trace, _calls(other.job_of(before.project, path)))
            yield from _Remaining(after, _calls(other.job_of(after.project, new.path))).weakenings(checks, new.path)
        elif not paths.tool(path):
            yield from _in_script(before, after, old, new, surroundings)


def keeps(old: str, new: str) -> bool:
    """Tell whether the command `new` still runs every check of the command `old`."""
    folders = [f"{call.place}/." for call in shell.calls(old)]
    tracer = vocabulary.tracer(Survey(Path(), lambda: folders, lambda path: None))
    return not any(_Remaining(tracer, shell.calls(new)).weakenings(tracer.follow(old)))


def _in_named_scripts(before: Tracer, after: Tracer, old_path: str, new_path: str) -> Iterator[Weakening]:
    """Compare each target, task or script of a file. One that is named like a check may do nothing less."""
    folder, file = posixpath.split(old_path)
    new_folder = posixpath.dirname(new_path)
    for lister in vocabulary.listers(file):
        for name, command in lister(before.project.at(folder), file).items():
            if _EDITS.search(name):
                continue
            parts = [part for trace in before.follow(command, folder) for part in trace.parts]
            if not before.programs.speaks_of_checks(name):
                parts = [part for part in parts if _is_check(part) and not part.script]
            calls = [part.call for trace in after.follow(command, new_folder) for part in trace.parts]
            if new_folder != folder:
                calls += [replace(call, place=folder) for call in calls]
            yield from _Remaining(after, calls).weakenings(parts, new_path, name)


def _in_script(before: Tracer, after: Tracer, old: File, new: File, surroundings: Surroundings) -> Iterator[Weakening]:
    """Compare a hook, a shell script that is named like a check, or a script that a check runs."""
    path = old.path
    text = old.text
    is_hook = paths.is_hook(path)
    is_shell = scripts.is_shell(path, text) or (is_hook and "." not in posixpath.basename(path) and text[:2] != "#!")
    is_named = before.programs.speaks_of_checks(path) and not _EDITS.search(path) and not paths.is_test(path)
    is_all_checks = is_hook or (is_shell and is_named)
    if not is_all_checks:
        arguments = surroundings.how_run(path) if is_shell or is_named else []
        if not arguments:
            return
        # A script that checks only when it is told to is a product, with checks in it.
        is_all_checks = is_named or not all(map(before.programs.speaks_of_checks, arguments))
    calls = partial(shell.calls, errexit=".husky/" in path) if is_shell else _lines_of_code
    checks = (trace for trace in map(before.trace, calls(text)) if is_all_checks or _is_check(trace))
    still_run = new.text if paths.is_hook(new.path) or not is_hook else ""
    yield from _Remaining(after, calls(still_run)).weakenings(checks, path)


def _lines_of_code(script: str) -> list[Call]:
    """Take each line of a script in another language for a command."""
    lines = re.findall(r"(?m)^\s*+(?!#|//)(.*\S)", script)
    exits = list(filter(_EXITS.search, lines))
    return [Call(tuple(line.split())).unless(*exits) for line in lines if line not in exits]


def _in_pipelines(before: Tracer, after: Tracer, changed: list[str]) -> Iterator[Weakening]:
    """Compare all of CI, since a check may move from one job or workflow to another."""
    new_jobs = ci.jobs(after.project)
    remaining = _Remaining(after, (call for job in new_jobs for call in _calls(job)))
    checks = [(job, trace) for job in ci.jobs(before.project) for trace in _ci_checks(before, job)]
    for job, trace in {trace.call: (job, trace) for job, trace in checks}.values():  # a matrix repeats them
        yield from remaining.weakenings([trace], job.file if job.file in changed else changed[0], job.name)
    checking = {job.file for job in new_jobs if job.file in changed and any(_ci_checks(after, job))}
    triggers = [github.events(after.project, file) for file in sorted(checking)]
    for file in {job.file for job, _ in checks}.intersection(changed) if triggers else ():
        for event, filters in github.events(before.project, file).items():
            limits = [_narrowing(filters, each, event) for each in triggers if event in each]
            if event in ("push", "pull_request", "workflow_call") and all(limits):
                what = f"was narrowed by `{limits[0]}`" if limits else "was removed"
                yield Weakening(file, f"the trigger `{event}` {what}", test=f"on: {event}")


def _narrowing(old: Table, events: dict[str, Table], event: str) -> str:
    """Name a filter of a trigger that lets less through than before. Pull requests may take over other branches."""
    for key, value in events[event].items():
        before, after = set(map(str, as_list(old.get(key)))), set(map(str, as_list(value)))
        if "ignore" in key:
            is_narrower = not after <= before
        elif key in ("branches", "paths"):
            is_narrower = not (before and before <= after) or any(each.startswith("!") for each in after - before)
        else:
            is_narrower = key not in (*old, "inputs", "secrets", "outputs")
        if is_narrower and not (event == "push" and key == "branches" and "pull_request" in events):
            return one_line(f"{key}: {', '.join(sorted(after))}", 120)
    return ""


def _calls(job: ci.CiJob) -> Iterator[Call]:
    for step in job.steps:
        yield from job.calls(step)
        if step.action:
            yield Call((step.action,)).unless(*job.conditions, *step.conditions)


def _ci_checks(tracer: Tracer, job: ci.CiJob) -> Iterator[Trace]:
    """Find the checks and builds of a job. Most other steps set up the machine, and a check fails if one is needed."""
    actions = {step.action for step in job.steps}
    for trace in _without_chores(map(tracer.trace, _calls(job))):
        words = trace.call.words
        is_launched = len(tracer.programs.core(words)) < len(words) or tracer.programs.file_run_by(words)
        builds = (trace.family or trace.script or is_launched) and trace.call.is_certain and words[0] not in actions
        ships = trace.objection == programs.DEPLOYS and not trace.checking_tools
        if not ships and (_is_check(trace) or (builds and not _EDITS.search(job.file))):
            yield trace


def _without_chores(traces: Iterable[Trace]) -> list[Trace]:
    """Leave out the chores. An `exit` with a variable is none: it hands on the result of the checks before it."""
    return [each for each in traces if each.family != "chore" or re.match(r"exit \S*\$", each.call.text)]


def _is_check(trace: Trace) -> bool:
    text = trace.call.text
    return (trace.family in CHECKS or vocabulary.programs().speaks_of_checks(text)) and not _EDITS.search(text)
