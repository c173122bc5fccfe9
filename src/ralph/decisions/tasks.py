"""The user's actions on tasks. Each returns what it did, in words, by task."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from msgspec.structs import replace

from ralph import plans
from ralph.decisions.project import KnownTask, Project
from ralph.errors import RalphError
from ralph.journal.events import Approved, CriterionChecked, Landed, Remark, Steered, TaskDecided
from ralph.journal.history import History, finding_key, last_reviews
from ralph.journal.steering import REASON_LIMIT, checked, checked_hint
from ralph.journal.task_record import TaskRecord
from ralph.run.sources import bookkeeping
from ralph.text import listing, one_line

Decision = Literal["done", "skip", "reopen"]
_ONLY_THAT = "What the user asks for is done, and nothing unrelated has changed."
_OUTCOMES = {"done": "is done, by your decision", "skip": "is skipped", "reopen": "is open"}


class Effect(NamedTuple):
    task: str
    text: str  # goes on from the id
    changed: bool = True

    def __str__(self) -> str:
        return f"{self.task} {self.text}"


def overrule(project: Project, decision: Decision, ids: Sequence[str], reason: str = "") -> list[Effect]:
    """Mark tasks as done, skipped or open. The reason for reopening one reaches its agent."""
    project = project.with_plan()
    project.require_user()
    reason = checked(reason)
    outcomes, events = [], []
    with bookkeeping.locked(project.folder):
        data = project.read()
        subjects = project.find(ids)
        away = project.commits_elsewhere(subjects)
        for subject in subjects:
            task = _planned(subject)
            if (landed := subject.history.landed) and landed.commit in away:
                branch = away[landed.commit]
                raise RalphError(f"{task.id} was done on the branch {branch}.", f"Run `git switch {branch}` first.")
            if task.done and decision == "skip":
                raise RalphError(f"{task.id} is done already.", f"To undo that, run `ralph task reopen {task.id}`.")
            if task.done and decision == "done":  # its evidence must not give way to a decision
                outcomes.append(Effect(task.id, "is done already.", changed=False))
                continue
            data = plans.decide(data, project.origin, task.id, decision)
            told = _with_comments(reason, subject.history) if decision == "reopen" else reason
            events.append(TaskDecided(decision, task.title, project.name, told, task=task.id))
            outcomes.append(Effect(task.id, f"{_OUTCOMES[decision]}: {one_line(task.title)}"))
        project.save(data, events)
        if decision == "reopen":
            project.journal.record(
                *(replace(each, sent=True) for subject in subjects for each in subject.history.unsent)
            )
    return outcomes


def rework(project: Project, id: str, reason: str) -> list[Effect]:
    """Add a task to the plan that puts right one which stands in no plan, such as a reviewer's fix."""
    project.require_user()
    task = project.find([id])[0].history
    commit = landing(task, "send back").commit[:12]
    told = one_line(_with_comments(reason, task), REASON_LIMIT)
    description = f"The user has reviewed commit {commit}, and asks for this: {told}"
    outcomes = add(project, plans.Task("", f"Rework: {one_line(task.title, 80)}", description, (_ONLY_THAT,)))
    project.journal.record(*(replace(each, sent=True) for each in task.unsent))
    return outcomes


def add(project: Project, task: plans.Task, *, before: str | None = None, finding: str = "") -> list[Effect]:
    """Add a task to the plan, last or ahead of the task `before`."""
    project = project.with_plan()
    with bookkeeping.locked(project.folder):
        plan = project.plan()
        ahead_of = _planned(project.find([before])[0]).id if before else None
        needs = tuple(_planned(subject).id for subject in project.find(task.needs))
        if needs and ahead_of and not plan.states_dependencies:
            cause = f"{project.name} states no dependencies: it runs in order."
            raise RalphError(cause, "Give --before without --needs.")
        new = replace(task, title=" ".join(task.title.split()), needs=needs)
        data = plans.add(project.read(), project.origin, [new], before=ahead_of)
        known = {each.id for each in plan.tasks}
        added = [each for each in plans.parse(data, project.origin).tasks if each.id not in known]
        events = [TaskDecided("add", each.title, project.name, finding=finding, task=each.id) for each in added]
        project.save(data, events)
    return [Effect(each.id, f"is added: {one_line(each.title)}") for each in added]


def approve(project: Project, ids: Sequence[str], *, undo: bool = False) -> list[Effect]:
    """Record that the user has reviewed the tasks' work. It holds until a task is worked on again."""
    project.require_user()
    tasks = [subject.history for subject in project.find(ids)]
    for task in tasks:
        landing(task, "approve")
    project.journal.record(*(Approved(task.title, task.plan, approved=not undo, task=task.id) for task in tasks))
    state = "is no longer approved" if undo else "is approved"
    return [Effect(task.id, f"{state}: {one_line(task.title)}") for task in tasks]


def check(project: Project, id: str, numbers: Sequence[int], *, undo: bool = False) -> list[Effect]:
    """Record that the user has checked criteria by hand. They are numbered from 1."""
    project.require_user()
    subject = project.find([id])[0]
    task = subject.history
    texts = [criterion.text for criterion in landing(task, "check").criteria] or subject.task.criteria
    for number in numbers:
        if not 1 <= number <= len(texts):
            cure = f"Use a number from 1 to {len(texts)}." if texts else f"Use `ralph task approve {task.id}`."
            raise RalphError(f"{task.id} has no criterion {number}.", cure)
    project.journal.record(
        *(CriterionChecked(task.title, task.plan, n, checked=not undo, task=task.id) for n in numbers)
    )
    state = "no longer checked" if undo else "checked by hand"
    return [Effect(task.id, f"criterion {n} is {state}: {one_line(texts[n - 1])}") for n in numbers]


def hint(project: Project, id: str, text: str) -> list[Effect]:
    """Put a note in every prompt for one task, until the task is done."""
    subject = project.find([id])[0]
    task = subject.history
    if subject.task.done:
        cure = f'To have it changed, run `ralph task reopen {task.id} --reason "..."`.'
        raise RalphError(f"{task.id} is done, so no agent would read the hint.", cure)
    project.journal.record(Steered("hint", checked_hint(text), task.title, task.plan, task=task.id))
    return [Effect(task.id, "has the hint in its next prompt, and in each until it is done.")]


def findings(project: Project) -> dict[str, Remark]:
    """List the reviewers' latest findings on the last run's branch, by key."""
    reviews = last_reviews(project.related_runs(History.outline(project.journal)))
    return {finding_key(remark): remark for review in reviews for remark in review.findings}


def dependents(tasks: Sequence[plans.Task], id: str) -> list[plans.Task]:
    """List the tasks that need this one, directly or through others, in the plan's order."""
    found = plans.dependants(tasks, [id])
    return [task for task in tasks if task.id in found and task.id != id]


def fix(project: Project, keys: Sequence[str]) -> list[Effect]:
    """Add a task to the plan for each of these findings of the reviewers."""
    project.require_user()
    known, taken = findings(project), History.outline(project.journal).findings_taken
    if unknown := [one_line(key) for key in keys if key not in known]:
        cause = f"The last review has no finding {listing(unknown)}."
        raise RalphError(cause, "`ralph task fix` alone lists the findings.")
    outcomes = []
    for key in dict.fromkeys(keys):
        if key in taken:
            outcomes.append(Effect(taken[key], "is the task for that finding already.", changed=False))
        else:
            outcomes += add(project, _task_for(known[key]), finding=key)
    return outcomes


def landing(task: TaskRecord, action: str) -> Landed:
    """Return a task's landing, or raise if it has none that stands."""
    if task.landed is None:
        cause = f"{task.id} has no work of Ralph's to {action}."
        raise RalphError(cause, "`ralph status` shows which tasks are done, and by which commit.")
    return task.landed


def _with_comments(reason: str, task: TaskRecord) -> str:
    lines = [reason.strip()]
    for comment in task.unsent:
        place = f"{comment.path}:{comment.line}"
        if more := comment.code.count("\n"):
            place += f"-{comment.line + more}"
        if comment.removed:
            place += ", which the change removed"
        lines.append(f"{place} (`{one_line(comment.code, 120)}`): {comment.text}")
    return checked("\n".join(filter(None, lines)))


def _planned(subject: KnownTask) -> plans.Task:
    if subject.planned is None:
        raise RalphError(f"{subject.history.id} stands in no plan.", 'Ask for the change with `ralph task add "..."`.')
    return subject.planned


def _task_for(remark: Remark) -> plans.Task:
    place = f" at {remark.place}" if remark.place else ""
    parts = [
        f"The {remark.check} reviewer reported this {remark.severity}{place}: {remark.message}",
        remark.detail,
        f"It suggests: {remark.cure}" if remark.cure else "",
    ]
    description = " ".join(one_line(part, 2000) for part in parts if part)
    criterion = "The finding no longer holds, and nothing unrelated has changed."
    return plans.Task("", f"Fix: {one_line(remark.message, 80)}", description, (criterion,))
