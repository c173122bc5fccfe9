"""The state of each criterion. Agents name the evidence, and Ralph checks the names against its own results."""

import re
from collections.abc import Collection, Sequence
from typing import get_args

from ralph.config.quality import Required
from ralph.journal.events import Criterion, CriterionState, Evidence, Finding
from ralph.plans import Task
from ralph.text import listing, one_line
from ralph.verify.markers import Citation
from ralph.verify.verdict import Verdict

_STRONGEST_FIRST: tuple[CriterionState, ...] = get_args(CriterionState)
_MOST_TESTS = 10
_MOST_NAMES = 30
_INSIDE = ("::", " > ", "[", "(", "/")  # what follows the name of a file, a class or a test with parameters
_QUOTES = " \t\r`'\"*"
_CURES = {
    "proven": "Add a test of it that fails without your change and would notice a wrong result, and name it in "
    '<Criterion n="{number}" by="test">…</Criterion>.',
    "checked": 'Add a test of it, and name that in <Criterion n="{number}" by="test">…</Criterion>. An older test or '
    "a gate counts only if the judge names it.",
}


def assess(
    task: Task, verdict: Verdict, offered: Sequence[Citation], ruled: Sequence[Citation] | None
) -> tuple[Criterion, ...]:
    """Give each criterion its state, from the lines that the worker `offered` and those that the judge `ruled`.

    `ruled` is None if no judge passed the work. The title stands in for the criteria of a task that has none.
    """
    texts = task.criteria or (task.title,)
    found = []
    for number, text in enumerate(texts, 1):
        lines = [line for line in ruled or () if line.number == number]
        is_workers = not lines
        if is_workers:  # its reading of its own code is no evidence, and nor is a gate, which checks anything
            lines = [line for line in offered if line.number == number and line.by in ("test", "nobody")]
        is_doubted = any(line.by in ("reading", "nobody") for line in lines)
        criterion = _from_lines(text, lines, verdict, is_judged=ruled is not None, is_workers=is_workers)
        if len(texts) == 1 and verdict.proof and criterion.state != "proven" and not is_doubted:
            criterion = Criterion(text, "proven", verdict.proof[:_MOST_TESTS])
        found.append(criterion)
    return tuple(found)


def label(criteria: Sequence[Criterion], verdict: Verdict, *, is_judged: bool) -> Evidence:
    """Sum up a task's evidence in one word."""
    states = {criterion.state for criterion in criteria}
    if "proven" in states and states <= {"proven", "checked"}:
        return "proven"
    if is_judged:
        return "judged"
    return "checked" if verdict.measured.checked else "claimed"


def shortfalls(criteria: Sequence[Criterion], required: Required, verdict: Verdict) -> tuple[Finding, ...]:
    """Refuse each criterion that has less evidence than the user requires."""
    if required == "nothing":
        return ()
    measured = "\n".join(each.message for each in verdict.concerns if each.kind in ("untested", "skipped"))
    found = []
    for number, criterion in enumerate(criteria, 1):
        if _STRONGEST_FIRST.index(criterion.state) > _STRONGEST_FIRST.index(required):
            message = f"Criterion {number} is not {required}, which the user requires: {one_line(criterion.text)}"
            cure = f"{_CURES[required].format(number=number)} If that cannot be done, end with <Blocked>why</Blocked>."
            found.append(Finding("require", message, cure, f"{criterion.note}\n{measured}".strip()))
    return tuple(found)


def certain_shortfalls(task: Task, required: Required, verdict: Verdict) -> tuple[Finding, ...]:
    """Give the shortfalls that no agent's lines could mend: proof is required, and the change has none."""
    if required != "proven" or verdict.proof:
        return ()
    return shortfalls(assess(task, verdict, (), None), required, verdict)


def _from_lines(
    text: str, lines: Sequence[Citation], verdict: Verdict, *, is_judged: bool, is_workers: bool
) -> Criterion:
    def said(by: str) -> list[str]:
        return [line.text for line in lines if line.by == by]

    if said("nobody"):
        return Criterion(text, "unverified", note=one_line(" ".join(said("nobody")), 500))
    standing = verdict.measured
    named = [test for cited in said("test") for test in _tests_named(cited, standing.passing)]
    # The worker's word counts only for a test of its own change.
    own = verdict.written.union(verdict.turned_green)
    tests = [test for test in dict.fromkeys(named) if not is_workers or test in own]
    proof = [test for test in tests if test in verdict.proof]
    if tests:
        return Criterion(text, "proven" if proof else "checked", tuple(proof or tests)[:_MOST_TESTS])
    if gates := [name for cited in said("gate") for name in _names(cited) if name in standing.passed_gates]:
        return Criterion(text, "checked", note=f"by the gate {listing(dict.fromkeys(gates))}")
    note = " ".join(said("reading"))
    if named:
        note = f"Only the worker says that this older test checks it: {listing(named, 3)}"
    elif unknown := [*said("test"), *said("gate")]:
        note = f"Ralph did not see this pass: {listing(unknown, 3)}"
    return Criterion(text, "judged" if is_judged else "unverified", note=one_line(note, 500))


def _tests_named(cited: str, passing: Collection[str]) -> list[str]:
    """Find the passing tests that a line names: in full, by their file or class, or by an ending that only one has."""
    found: list[str] = []
    for name in _names(cited):
        if name in passing:
            found.append(name)
        elif not any(name in test for test in found):  # else it is a piece of a title that holds a comma
            found += _inside(name, passing) or _by_ending(name, passing)
    return found


def _names(cited: str) -> list[str]:
    """List what may be a name in a line: the whole of it, what it quotes, and the parts between commas and remarks."""
    quoted = re.findall(r"`([^`]+)`", cited)
    parts = re.split(r"[,;\n]| [-\u2013\u2014] | \(", cited)
    names = (name.strip(_QUOTES) for name in (cited, *cited.splitlines(), *quoted, *parts))
    return list(dict.fromkeys(filter(None, names)))[:_MOST_NAMES]


def _inside(name: str, passing: Collection[str]) -> list[str]:
    """A folder is too wide to be evidence, so a slash counts only within a test's name, as in Go."""
    starts = tuple(name + mark for mark in _INSIDE if mark != "/" or "::" in name)
    return sorted(test for test in passing if test.startswith(starts))


def _by_ending(name: str, passing: Collection[str]) -> list[str]:
    endings = (f"::{name}", f" > {name}", f"/{name}")
    found = [test for test in passing if test.endswith(endings) or test.partition("[")[0].endswith(endings)]
    return sorted(found) if len({test.partition("[")[0] for test in found}) == 1 else []
