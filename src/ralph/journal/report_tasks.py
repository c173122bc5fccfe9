"""The report's table of tasks, and its section on each."""

from collections.abc import Iterable, Iterator, Sequence

from ralph.journal import events as e
from ralph.journal.figures import MEANINGS, money, spent
from ralph.journal.history import TaskRecord
from ralph.journal.markdown import code, prose, row
from ralph.journal.state import Attempt, TaskState
from ralph.text import listing, plural

_MOST_SETBACKS = 10
_MOST_FINDINGS = 5
_MOST_FILES = 50
_SETBACKS = {"refused": "Refused", "failed": "Failed"}
_DECISIONS = {
    "done": "done by the user",
    "skip": "skipped by the user",
    "drop": "dropped by the user",
    "reopen": "reopened by the user",
}


def names(every: Iterable[str], limit: int = 20) -> str:
    return listing(map(code, every), limit)


def table(tasks: Sequence[TaskRecord], not_started: Sequence[TaskState]) -> Iterator[str]:
    if tasks or not_started:
        yield row("Task", "Title", "Result", "Commit", "Attempts", "Cost")
        yield "|-|-|-|-|-:|-:|"
    for task in tasks:
        commit = task.landed.commit[:7] if task.landed else ""
        cost = money(task.usage.cost) or plural(task.usage.tokens, "token")
        yield row(code(task.id), prose(task.title, 80), _result(task), commit, str(len(task.attempts)), cost)
    for waiting in not_started:
        yield row(code(waiting.id), prose(waiting.title, 80), "not started", "", "", "")


def detail(task: TaskRecord, planned_criteria: Sequence[str]) -> Iterator[str]:
    yield from (f"### {code(task.id)} {prose(task.title)}", "")
    if task.landed:
        yield from _evidence(task, task.landed)
    elif isinstance(task.end, e.Blocked):
        yield f"- Blocked: {prose(task.end.reason, 1000)}"
    elif isinstance(task.end, e.TaskDecided):
        yield f"- {_result(task).capitalize()}. {prose(task.end.reason, 1000)}".rstrip()
    if not (task.landed and task.landed.criteria):
        yield from (f"- Criterion {number}: {prose(text, 1000)}" for number, text in enumerate(planned_criteria, 1))
    for message in task.from_user:
        if isinstance(message, e.TaskDecided) and message is not task.end:
            yield f"- Reopened earlier by the user: {prose(message.reason, 1000)}"
    if task.kept_at and not task.landed:
        yield f"- Its last work is kept at {code(task.kept_at)}"
    yield from _setbacks(task.attempts)
    yield from (f"- Cost: {spent(task.usage)}", "")


def _result(task: TaskRecord) -> str:
    match task.end:
        case e.Landed(evidence=evidence):
            label = "**claimed**" if evidence == "claimed" else evidence
            return f"{label}, approved" if task.approved else label
        case e.Blocked():
            return "**blocked**"
        case e.TaskDecided(decision=decision) if decision in _DECISIONS:
            return _DECISIONS[decision]
    return "not done"


def _evidence(task: TaskRecord, landed: e.Landed) -> Iterator[str]:
    commit = f"Commit {landed.commit[:7]}" if landed.commit else "Done"
    yield f"- {commit}, **{landed.evidence}**: {MEANINGS[landed.evidence]}"
    if files := _files(task, landed):
        yield f"- Files: {names(files, _MOST_FILES)}"
    for number, criterion in enumerate(landed.criteria, 1):
        tests = f", by {names(criterion.tests)}" if criterion.tests else ""
        note = f" ({prose(criterion.note, 1000)})" if criterion.note else ""
        yield f"- Criterion {number}, **{criterion.state}**{tests}: {prose(criterion.text, 1000)}{note}"
    attempt = task.accepted
    if attempt and attempt.last_gates:
        yield f"- Gates: {'; '.join(map(_gate, attempt.last_gates))}"
    if landed.proof:
        yield f"- From red to green: {names(landed.proof)}"
    if landed.faults_noticed:
        yield f"- Faults put into the change that the tests noticed: {names(landed.faults_noticed)}"
    elif landed.proof and landed.no_mutants:
        yield f"- No fault was put into the change to try the tests: {prose(landed.no_mutants)}"
    if said := task.summaries:
        yield f"- The agent says: {prose(said[0], 600)}"
        yield from (f"  - Then: {prose(later, 600)}" for later in said[1:][-_MOST_FINDINGS:])
    if attempt and attempt.judged and attempt.judged.passed and attempt.judged.reason:
        yield f"- The judge says: {prose(attempt.judged.reason, 600)}"
    if landed.waived:
        yield f"- Test changes waived, because: {prose(landed.test_change, 1000)}"
        yield from (f"  - Waived: {prose(change)}" for change in landed.waived)


def _files(task: TaskRecord, landed: e.Landed) -> Iterable[str]:
    """A journal of version 1.0 knows only what each attempt touched."""
    touched = (path for attempt in task.attempts if attempt.ended for path in attempt.ended.files)
    return landed.files or sorted(set(touched))


def _gate(gate: e.GateRan) -> str:
    notes = [gate.summary] if gate.summary and gate.summary != gate.status else []
    if not gate.required:
        notes.append("optional")
    status = "had nothing to check" if gate.status == "not_applicable" else gate.status
    return f"{code(gate.name)} {status}" + (f" ({prose(', '.join(notes))})" if notes else "")


def _setbacks(attempts: list[Attempt]) -> Iterator[str]:
    setbacks = [(n, each.ended) for n, each in enumerate(attempts, 1) if each.ended and each.outcome in _SETBACKS]
    if len(setbacks) > _MOST_SETBACKS:
        yield f"- {plural(len(setbacks) - _MOST_SETBACKS, 'earlier attempt')} not accepted"
    for number, ended in setbacks[-_MOST_SETBACKS:]:
        why = "" if ended.findings else f" {prose(ended.summary)}"
        yield f"- {_SETBACKS[ended.outcome]} attempt {number}:{why}"
        yield from (f"  - {code(found.check)}: {prose(found.message)}" for found in ended.findings[:_MOST_FINDINGS])
        if len(ended.findings) > _MOST_FINDINGS:
            yield f"  - and {len(ended.findings) - _MOST_FINDINGS:,} more"
