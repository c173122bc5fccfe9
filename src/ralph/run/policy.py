"""A whole run: the tasks, then acceptance and review, then the final check. Only that lets a run say "complete"."""

from collections.abc import Callable
from dataclasses import replace

from ralph.plans import Plan
from ralph.run import engine, final_check
from ralph.run.review import acceptance, rounds, scope
from ralph.run.session.session import Session
from ralph.run.session.stop import Stop
from ralph.run.sources.source import Source
from ralph.run.task.job import Options
from ralph.text import listing, statements


def complete(
    session: Session, source: Source, options: Options, review: Callable[[], Stop | None] | None = None
) -> Stop:
    """Work on a source until its tasks are done and the tip bears that out, or until there is a reason to stop.

    `review` has the finished work tried and reviewed, and returns why it does not pass.
    """
    used = session.history.iterations
    stop = engine.work(session, source, options)
    if stop.reason != "complete":
        return stop
    if review and (failed := review()):
        return failed
    plan, trees = source.plan(), session.trees()
    rest = replace(options, limit=options.limit - (session.history.iterations - used))
    if plan.queue and not options.one_task:  # the user has added or reopened a task during the review
        return complete(session, source, rest, review)
    is_partial = bool(plan.left_out or (options.one_task and session.history.landed))
    assumed = trees.assumed(session.main.tip.tree)
    confirmed = confirm(session, stop, plan, allow_old_failures=is_partial)
    is_missed = any(each.check in assumed for each in trees.failures(session.main.tip.tree))
    if confirmed is stop or is_partial or not is_missed or rest.limit <= 0:
        return confirmed
    # A gate that no change seemed to reach is red. That is work to do, as a failure from before the run is.
    mended = engine.mend(session, source, rest)
    if mended.reason != "complete":
        return mended
    return (review() if review else None) or confirm(session, stop, plan)


def assess(session: Session, source: Source, *, strict: bool, fix: bool, resume: bool) -> Stop | None:
    """Have the work tried against its spec, and then reviewed. Returns why it does not pass, if it does not."""
    is_due = acceptance.is_due(session, source)
    if is_due and (stop := acceptance.run(session, source, strict=strict, fix=fix)).reason != "complete":
        return stop
    if not (is_due or session.history.landed or scope.unfinished(session)):
        return None
    stop = rounds.review(session, strict=strict, fix=fix, resume=resume, documents=source.plan().documents)
    if stop.reason == "complete" and acceptance.is_due(session, source):  # the reviewers had something fixed
        stop = acceptance.run(session, source, strict=strict, fix=fix)
    return None if stop.reason == "complete" else stop


def confirm(session: Session, stop: Stop, plan: Plan | None = None, *, allow_old_failures: bool = False) -> Stop:
    """Give `stop`, unless it says that the work is complete and the final check does not bear that out."""
    if stop.reason != "complete":
        return stop
    red = final_check.run(session, plan, allow_old_failures=allow_old_failures)
    if not red:
        return stop
    checkout = session.checkout
    own = listing(path for path in sorted(checkout.pinned) if (checkout.root / path).exists())
    why = (
        f"The work was verified, but this fails on the tip of the branch: {statements(each.message for each in red)}.\n"
        f"The final check runs afresh, and sees Ralph's own files too: {own or 'the plan'}."
    )
    log = next((f" The log is {each.log}." for each in red if each.log), "")
    return Stop("red", why + log, f"put that right, then {session.resume_command}")
