"""Taking a task's change out of the branch again, by a new commit that passes the gates."""

from pathlib import Path

from ralph import plans
from ralph.errors import RalphError
from ralph.gates.standing import Standing
from ralph.journal.events import DropAsked, DropRefused, Event, Notice, RunStarted, TaskDecided
from ralph.journal.history import OUTLINE, History
from ralph.journal.store import Record
from ralph.journal.task_record import TaskRecord
from ralph.run import final_check, start
from ralph.run.session.session import Session
from ralph.run.sources import bookkeeping
from ralph.run.workspace.drafts import Tip
from ralph.system import files
from ralph.system.repo import directives, merging
from ralph.system.repo.checkout import Checkout
from ralph.system.repo.git import Git
from ralph.text import listing, one_line
from ralph.verify import findings, obligations
from ralph.verify.base_trees import BaseTrees
from ralph.verify.change import Change
from ralph.verify.verifier import Verifier


def asked(session: Session) -> list[TaskRecord]:
    """List the tasks of this folder that the user wants dropped, and that still wait for it."""
    journal = session.journal
    ids = dict.fromkeys(record.event.task for record in journal.read(DropAsked))
    if not ids:
        return []
    records: list[Record[Event]] = [*journal.read(RunStarted)]
    for id in ids:
        records += journal.read(*OUTLINE, task=id)
    history = History(records)
    here = {id for id, run in history.runs.items() if run.start and run.start.folder == str(session.folder)}
    waiting = [task for task in history.worked_on() if isinstance(task.drop, DropAsked) and task.run in here]
    return sorted(waiting, key=lambda task: task.seq)


def serve(session: Session, trees: BaseTrees) -> bool:
    """Drop what the user has asked for, while no task is in flight, and tell whether there was any such wish."""
    tasks = asked(session)
    for task in tasks:
        try:
            decision = drop(session, trees, task, task.drop.reason if task.drop else "")
        except RalphError as error:  # a refusal does not end the run
            session.emit(DropRefused(task.title, task.plan, str(error), task=task.id))
            session.emit(Notice(str(error), "warning"))
        else:
            session.emit(Notice(f"{task.id} is dropped. Its work is kept at {decision.ref}."))
    return bool(tasks)


def drop(session: Session, trees: BaseTrees, task: TaskRecord, reason: str) -> TaskDecided:
    """Commit the branch without the task's change, and skip the task in its plan. Raises if that fails a check."""
    main = session.main
    check_on_branch(main.git, task)
    start.set_aside(session)
    tip = main.settle(pinned=True)
    plan = session.folder / task.plan if task.is_planned else None
    ref = f"refs/ralph/dropped/{files.slug(task.id)}/{task.commits[-1][:12]}"
    decision = TaskDecided("drop", task.title, task.plan, reason, ref, task=task.id)
    standing = None
    dropped = main.git("log", "--format=%(trailers:key=Ralph-Dropped,valueonly)", f"{task.commits[-1]}..{tip.commit}")
    if one_line(task.id) not in dropped.splitlines():  # else an earlier process has died just after this commit
        tree = _without(main.checkout, tip.tree, task, plan)
        offered = _with_files(main.checkout, tree, _skipped(session.folder, plan, decision))
        standing = _check(session, trees, tip, offered, task)
        main.git("update-ref", ref, task.commits[-1])
        plain = f"revert: drop task {one_line(task.id).lower()}\n\nRalph-Dropped: {one_line(task.id)}\n"
        message, _ = session.hooks(main.checkout).message([_message(task, reason, ref), plain])
        # Should Ralph die from here on, the next run finds the request and finishes it.
        session.record(DropAsked(task.title, task.plan, reason, task=task.id))
        if tree != tip.tree:
            commit = main.git.commit(tree, [tip.commit], message, sign=main.checkout.is_user_repo)
            main.advance(Tip(commit, tree), message.partition("\n")[0])
    with bookkeeping.locked(session.folder):
        bookkeeping.save(session.folder, _skipped(session.folder, plan, decision))
    session.record(decision)
    if standing:
        final_check.reassess(session, final_check.owed(session, task.plan), standing)
    main.settle(pinned=True, message=f"chore: record that {one_line(task.id)} is dropped")
    return decision


def check_on_branch(git: Git, task: TaskRecord) -> None:
    """Raise unless the task has commits, and the present branch holds them."""
    if not task.commits:
        cure = f"To leave it undone, run `ralph task skip {task.id}`."
        raise RalphError(f"{task.id} has no commit of Ralph's to take out.", cure)
    if missing := [commit[:7] for commit in task.commits if not git.contains("HEAD", commit)]:
        raise RalphError(
            f"{task.id} is not dropped: this branch lacks its commit {listing(missing)}.",
            "Switch to the branch that it was done on. If that was rebased, use `git revert`.",
        )


def _without(checkout: Checkout, tree: str, task: TaskRecord, plan: Path | None) -> str:
    """Undo the task's commits, newest first. The plan and its log have moved on, so they are left as they are."""
    git = checkout.git
    is_bookkeeping = bookkeeping.matcher(checkout.root, checkout.folder, plan)
    for commit in reversed(task.commits):
        after = git.tree(commit)
        changes = checkout.changes(git.tree(f"{commit}^"), after)
        before = checkout.overlay(after, {each.path: each.old for each in changes if not is_bookkeeping(each.path)})
        merged = merging.replay(git, commit, before, tree)
        if merged.conflicts:
            later = git("log", "--max-count=5", "--format=%h %s", f"{commit}..HEAD", "--", *merged.conflicts)
            raise RalphError(
                f"{task.id} is not dropped: later work builds on its lines in {listing(merged.conflicts)}"
                f" ({listing(map(one_line, later.splitlines()))}).",
                _cure(task),
            )
        tree = merged.tree
    return tree


def _check(session: Session, trees: BaseTrees, tip: Tip, tree: str, task: TaskRecord) -> Standing | None:
    """Hold the tree to the final check. The task's own tests go with it, and those of the other tasks must stay."""
    owed = final_check.owed(session, task.plan, without=task.commits)
    verdict = Verifier(trees).confirm(Change(tip.tree, tree, owed=obligations.commands(owed)), "fresh")
    # A gate that goes with the task may well fail without it.
    found = [each for each in verdict.findings if not each.waivable or each.check == "verify"]
    if verdict.standing:
        unmet_before = {each.key for each in obligations.unmet(owed, trees.standing(tip.tree))}
        found += [each for each in obligations.unmet(owed, verdict.standing) if each.key not in unmet_before]
    if found:
        failures = listing((each.message for each in findings.shown(found)), 5)
        raise RalphError(f"{task.id} is not dropped: the gates fail without it. {failures}", _cure(task))
    return verdict.standing


def _cure(task: TaskRecord) -> str:
    return f'Drop what needs it first, or have an agent take it out: `ralph task add "Remove what {task.id} added"`.'


def _message(task: TaskRecord, reason: str, ref: str) -> str:
    subject = one_line(f"revert: drop {task.id} - {task.title}", 72)
    why = f"Dropped by the user: {one_line(reason, 1000)}" if reason else "Dropped by the user."
    text = directives.disarm(f"{subject}\n\n{why}")
    return f"{text}\nIts work is kept at {ref}.\n\nRalph-Dropped: {one_line(task.id)}\n"


def _skipped(folder: Path, plan: Path | None, decision: TaskDecided) -> dict[Path, bytes]:
    """Give the files of the plan and its log with the task skipped, if the plan still has it."""
    if not (plan and plan.exists()):
        return {}
    data, origin = plans.read(plan), plans.origin(folder, plan)
    if not any((each.id, each.title) == (decision.task, decision.title) for each in plans.parse(data, origin).tasks):
        return {}
    return bookkeeping.decided(folder, plan, plans.decide(data, origin, decision.task, "skip"), [decision])


def _with_files(checkout: Checkout, tree: str, changed: dict[Path, bytes]) -> str:
    """Give a tree with new versions of those of some files that it holds."""
    paths = {checkout.relative(file): data for file, data in changed.items()}
    held = [path for path in paths if not path.startswith("../") and checkout.git.resolve(f"{tree}:{path}")]
    return checkout.overlay(tree, {path: checkout.store(path, paths[path]) for path in held})
