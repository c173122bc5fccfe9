"""The commands that check a project: in CI, Makefiles, package scripts, hooks and the scripts that gates run.

There is one rule: each check that was certain to run still is. One that had conditions has no new ones.
"""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from ralph.commands import ci, programs, scripts, shell
from ralph.commands.ci import github, other
from ralph.commands.programs import any_of
from ralph.commands.shell import Call
from ralph.commands.survey import Survey, Table, as_list
from ralph.commands.trace import CHECKS, Trace, Tracer
from ralph.ecosystems import vocabulary
from ralph.system.repo.diff import Edit, File
from ralph.text import one_line
from ralph.verify.rules import paths
from ralph.verify.rules.weakening import Weakening

_EDITS = re.compile(r"--(?:fix|write|watch)\b|\b(?:fix|watch|clean|dev|update|release|publish|deploy|pages)\b")
_EXITS = re.compile(r"\bexit\(0?\)")


class _Remaining:
    """All that some commands run after the change, each with what may keep it from running or failing."""

    def __init__(self, tracer: Tracer, calls: Iterable[Call]) -> None:
        self._project = tracer.project
        self._running: dict[tuple[Call, frozenset[str]], None] = {}
        for call in calls:
            self._add(tracer.trace(call), frozenset())

    def _add(self, trace: Trace, outer: frozenset[str]) -> None:
        steering = any_of(vocabulary.programs().steering_variables)
        variables = [f"{name}={value}" for name, value in trace.call.env if re.fullmatch(steering, name)]
        doubts = outer.union(trace.call.conditions, trace.call.caveats, trace.call.assignments, variables)
        if (trace.call, doubts) not in self._running:
            self._running[trace.call, doubts] = None
            for part in trace.parts:
                self._add(part, doubts.union(vocabulary.programs().unusual_options(trace.call.words)))

    def loss(self, old: Trace, allowed: frozenset[str] = frozenset()) -> str | None:
        """Name what newly keeps an old check from running or failing. That is empty if it is gone, None if kept."""
        call = old.call
        allowed = allowed.union(call.conditions, call.caveats, map("=".join, call.env))
        added = [doubts - allowed for new, doubts in self._running if self._stands_for(new, call)]
        parts = [part for part in old.parts if not _is_chore(part)]
        inside = allowed.union(vocabulary.programs().unusual_options(call.words))
        if not all(added) or (parts and all(self.loss(part, inside) is None for part in parts)):
            return None
        return min(map(min, added), default="")

    def _stands_for(self, new: Call, old: Call) -> bool:
        has_variables = set(old.assignments) <= set(map("=".join, new.env))
        if not (has_variables and vocabulary.programs().covers(new.words, old.words)):
            return False
        return new.place == old.place or (bool(old.place) and not self._project.at(old.place).paths)

    def weakenings(self, path: str, job: str, checks: Iterable[Trace]) -> Iterator[Weakening]:
        for old in checks:
            loss, text = self.loss(old), one_line(old.call.text, 120)
            check = f"`{text}` in `{job}`" if job else f"`{text}`"
            if loss:
                yield Weakening(path, f"`{one_line(loss, 120)}` can keep {check} from running or failing", test=text)
            elif loss is not None:
                yield Weakening(path, f"the check {check} was changed or removed", test=text)


def weakenings(edits: list[Edit], old: Survey, new: Survey, how_run: Callable[[str], list[str]]) -> Iterator[Weakening]:
    """Find the checks that are gone or may no longer fail. `how_run` is `Surroundings.how_run`."""
    before, after = vocabulary.tracer(old), vocabulary.tracer(new)
    if pipelines := [file.path for edit in edits for file in edit.sides if paths.is_pipeline(file.path)]:
        yield from _in_pipelines(before, after, pipelines)
    for edit in edits:
        if not edit.old or edit.old.path in pipelines or (paths.is_fixture(edit.path) and paths.is_source(edit.path)):
            continue
        if vocabulary.listers(posixpath.basename(edit.old.path)):
            if not paths.is_fixture(edit.path):
                yield from _in_named_scripts(before, after, edit.old.path, edit.path)
        elif paths.is_hook(edit.old.path) and edit.old.path.endswith((".yaml", ".yml")):
            remaining = _Remaining(after, _calls(other.job_of(new, edit.path)))
            checks = map(before.trace, _calls(other.job_of(old, edit.old.path)))
            yield from remaining.weakenings(edit.path, "", (each for each in checks if not _is_chore(each)))
        else:
            yield from _in_script(before, after, edit.old, edit.new, how_run)


def keeps(old: str, new: str) -> bool:
    """Tell whether the command `new` still runs every check of the command `old`."""
    tracer = vocabulary.tracer(Survey(Path(), [f"{call.place}/." for call in shell.calls(old)], lambda path: None))
    remaining = _Remaining(tracer, shell.calls(new))
    return all(remaining.loss(each) is None for each in tracer.follow(old) if not _is_chore(each))


def _in_named_scripts(before: Tracer, after: Tracer, old_path: str, new_path: str) -> Iterator[Weakening]:
    """Compare each target, task or script of a file. One that is named like a check may do nothing less."""
    (folder, file), new_folder = posixpath.split(old_path), posixpath.dirname(new_path)
    for lister in vocabulary.listers(file):
        for name, command in lister(before.project.at(folder), file).items():
            if _EDITS.search(name):
                continue
            parts = [part for trace in before.follow(command, folder) for part in trace.parts if not _is_chore(part)]
            if not before.programs.speaks_of_checks(name):
                parts = [part for part in parts if _is_check(part) and not part.script]
            calls = [part.call for trace in after.follow(command, new_folder) for part in trace.parts]
            if new_folder != folder:
                calls += [Call(call.words, folder, call.env, call.conditions, call.caveats) for call in calls]
            yield from _Remaining(after, calls).weakenings(new_path, name, parts)


def _in_script(
    before: Tracer, after: Tracer, old: File, new: File | None, how_run: Callable[[str], list[str]]
) -> Iterator[Weakening]:
    """Compare a hook, a shell script that is named like a check, or a script that a check runs."""
    path, text = old.path, old.text or ""
    is_hook = paths.is_hook(path)
    is_shell = scripts.is_shell(path, text) or (is_hook and "." not in posixpath.basename(path) and text[:2] != "#!")
    is_named = before.programs.speaks_of_checks(path) and not _EDITS.search(path) and not paths.is_test(path)
    is_all_checks = is_hook or (is_shell and is_named)
    if not is_all_checks:
        arguments = how_run(path) if is_shell or is_named else []
        if not arguments:
            return
        # A script that checks only when it is told to is a product, with checks in it.
        is_all_checks = is_named or not all(map(before.programs.speaks_of_checks, arguments))

    def calls(script: str) -> list[Call]:
        return shell.calls(script, errexit=".husky/" in path) if is_shell else _lines_of_code(script)

    traces = (trace for trace in map(before.trace, calls(text)) if not _is_chore(trace))
    checks = [trace for trace in traces if is_all_checks or _is_check(trace)]
    is_still_run = new and (paths.is_hook(new.path) or not is_hook)
    remaining = _Remaining(after, calls(new.text or "") if new and is_still_run else ())
    yield from remaining.weakenings(path, "", checks)


def _lines_of_code(script: str) -> list[Call]:
    """Take each line of a script in another language for a command."""
    lines = [line.strip() for line in script.splitlines() if line.strip() and not line.strip().startswith(("#", "//"))]
    exits = list(filter(_EXITS.search, lines))
    return [Call(tuple(line.split())).under(caveats=exits) for line in lines if line not in exits]


def _in_pipelines(before: Tracer, after: Tracer, changed: list[str]) -> Iterator[Weakening]:
    """Compare all of CI, since a check may move from one job or workflow to another."""
    new_jobs = ci.jobs(after.project)
    remaining = _Remaining(after, (call for job in new_jobs for call in _calls(job)))
    compared: set[Call] = set()
    files = set()
    for job in ci.jobs(before.project):
        checks = _ci_checks(before, job)
        files |= {job.file} if checks else set()
        path = job.file if job.file in changed else changed[0]
        yield from remaining.weakenings(path, job.name, [each for each in checks if each.call not in compared])
        compared.update(each.call for each in checks)
    checking = {job.file for job in new_jobs if job.file in changed and _ci_checks(after, job)}
    triggers = [github.events(after.project, file) for file in sorted(checking)]
    for file in sorted(files.intersection(changed)) if triggers else ():
        for event, filters in github.events(before.project, file).items():
            limits = [_narrowing(filters, each[event]) for each in triggers if event in each]
            if event in ("push", "pull_request", "workflow_call") and all(limits):
                what = f"was narrowed by `{limits[0]}`" if limits else "was removed"
                yield Weakening(file, f"the trigger `{event}` {what}", test=f"on: {event}")


def _narrowing(old: Table, new: Table) -> str:
    """Name a filter of a trigger that lets less through than before."""
    for key, value in new.items():
        before, after = set(map(str, as_list(old.get(key)))), set(map(str, as_list(value)))
        if "ignore" in key:
            is_narrower = bool(after - before)
        else:
            excludes = any(each.startswith("!") for each in after - before)
            is_narrower = key not in old or (key in ("branches", "paths") and bool(before - after or excludes))
        if is_narrower and key not in ("inputs", "secrets", "outputs"):
            return one_line(f"{key}: {', '.join(sorted(after))}", 120)
    return ""


def _calls(job: ci.CiJob) -> Iterator[Call]:
    for step in job.steps:
        yield from job.calls(step)
        if step.action:
            yield Call((step.action,)).under(caveats=job.conditions | step.conditions)


def _ci_checks(tracer: Tracer, job: ci.CiJob) -> list[Trace]:
    """List the checks and builds of a job. Most other steps set up the machine, and a check fails if one is needed."""
    actions = {step.action for step in job.steps}
    found = []
    for trace in map(tracer.trace, _calls(job)):
        words = trace.call.words
        is_launched = len(tracer.programs.core(words)) < len(words) or tracer.programs.file_run_by(words)
        builds = (trace.family or trace.script or is_launched) and trace.call.is_certain and words[0] not in actions
        ships = trace.objection == programs.DEPLOYS and not trace.checking_tools
        if not (ships or _is_chore(trace)) and (_is_check(trace) or (builds and not _EDITS.search(job.file))):
            found.append(trace)
    return found


def _is_chore(trace: Trace) -> bool:
    """An `exit` with a variable is no chore: it hands on the result of the checks before it."""
    return trace.family == "chore" and not re.match(r"exit \S*\$", trace.call.text)


def _is_check(trace: Trace) -> bool:
    text = trace.call.text
    return (trace.family in CHECKS or vocabulary.programs().speaks_of_checks(text)) and not _EDITS.search(text)
