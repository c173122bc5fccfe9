"""The commands that work through a plan: `loop` and `once`."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import get_args

import click

from ralph.cli import common
from ralph.cli.common import setting
from ralph.cli.work import plan_options
from ralph.errors import RalphError
from ralph.journal.events import Phase
from ralph.text import nearest, one_line

PHASES: tuple[Phase, ...] = get_args(Phase)


@click.command
@click.argument("words", nargs=-1, metavar="[N] [plan|build|debug]")
@setting(
    "loop.max_iterations",
    "--max-iterations",
    "-m",
    type=int,
    metavar="N",
    help="The most iterations: by default 10 for stories, 50 for a checklist.",
)
@click.option("--phase", type=click.Choice(PHASES, case_sensitive=False), help="Improve the plan, build, or debug.")
@setting("loop.jobs", "--jobs", "-j", type=int, metavar="N", help="Work on independent tasks side by side.")
@setting(
    "loop.race", "--race", type=int, metavar="N", help="Make N attempts at each task at once; the first verified lands."
)
@setting("loop.keep_going", "--keep-going/--no-keep-going", help="Go on with other tasks after one is blocked.")
@click.option("--only", multiple=True, metavar="ID", help="Work on this task and what it depends on. Repeatable.")
@click.option("--until", default="", metavar="ID", help="Work on this task and those that come before it.")
@common.flag("--interactive", "-i", help="Ask between iterations.")
@plan_options.shared
@click.option("--resume", type=bool, default=True, help="`false` is the same as --fresh.")
@common.flag("--skip-review", help="At the end, neither try the work against its spec nor review it.")
@common.flag("--strict", help="Let the reviewers' warnings block too.")
@common.flag("--no-fix", help="Report the reviewers' findings and do not fix them.")
@common.flag("--resume-review", help="Keep the verdicts of a review that was cut short.")
@common.flag("--pr", "with_pull", help="When the tasks are done, go on as `ralph pr`.")
@plan_options.tuning
def loop_command(
    words: tuple[str, ...],
    phase: Phase | None,
    only: tuple[str, ...],
    until: str,
    interactive: bool,
    source: Path | None,
    fresh: bool,
    dry_run: bool,
    branch: str,
    resume: bool,
    skip_review: bool,
    strict: bool,
    no_fix: bool,
    resume_review: bool,
    with_pull: bool,
) -> int:
    """Work through the plan, one verified commit a task.

    Exits 0 when every task, or every chosen one, is done and verified, 2 when work is left, and 1 on an error.

    Examples:
      ralph loop
      ralph loop 30 --max-cost 20 --keep-going
      ralph loop --jobs 4
      ralph loop --only US-003 --only US-007
      ralph loop plan
      ralph loop --dry-run
    """
    from ralph import plans
    from ralph.cli import running
    from ralph.cli.work import planned
    from ralph.run import engine, policy, replan
    from ralph.run.branch import enter

    phase = _read(words, phase)
    if phase == "plan" and (only or until or with_pull):
        raise RalphError(
            "The plan phase works on the whole plan, and makes no code for a pull request.",
            "Leave out --only, --until and --pr.",
        )
    if with_pull and not dry_run:
        from ralph.cli.deliver import pr_flow

        pr_flow.check_access()
    arguments = running.words(source=source, only=only, until=until, branch=branch, pr=with_pull)
    fresh = fresh or not resume
    with running.session("loop", arguments, needs_git=True, fresh=fresh and not dry_run) as session:
        plan = planned.choose(
            session,
            source,
            prefer_checklist=bool(phase or fresh),
            replanning=phase == "plan",
            selection=plans.ChosenTasks(only, until),
        )
        if dry_run:
            return planned.preview(session, plan, phase or "build", branch, switching=True)
        enter(session, plan, branch)
        settings = session.config.loop
        limit = settings.max_iterations or (10 if plan.plan().kind == "stories" else 50)
        if phase == "plan":
            return session.finish(replan.improve(session, plan, limit)).exit_code
        options = engine.Options(
            limit, phase or "build", settings.jobs, settings.workspace, settings.ahead, accept_red=running.accept_red
        )
        if interactive:
            options = replace(options, ahead=0, between=running.asker(session, plan))
        assess = partial(policy.assess, session, plan, strict=strict, fix=not no_fix, resume=resume_review)
        stop = policy.complete(session, plan, options, None if skip_review else assess)
        stopped = session.finish(stop)
    if with_pull and stopped.exit_code == 0:
        return pr_flow.deliver_after_loop(session.config.budget, stopped)
    return stopped.exit_code


def _read(words: tuple[str, ...], phase: Phase | None) -> Phase | None:
    """Note the number of iterations among the words, and return the phase."""
    for word in map(str.lower, words):
        if word.isdecimal():
            common.override("loop.max_iterations", int(word))
        elif word not in PHASES:
            raise RalphError(
                f"`{one_line(word)}` is neither a number of iterations nor a phase.",
                nearest(word, PHASES),
            )
        elif phase not in (None, word):
            raise RalphError("The phase is given twice.", "Give it once.")
        else:
            phase = word
    return phase


@click.command
@plan_options.shared
def once_command(source: Path | None, fresh: bool, dry_run: bool, branch: str) -> int:
    """Work on the next task only, on the current branch.

    Exits 0 if the task passed or none was left, and otherwise 1.

    Examples:
      ralph once
      ralph once --max-fix-attempts 1 --model sonnet
    """
    from ralph.cli import running
    from ralph.cli.work import planned
    from ralph.run import engine, policy
    from ralph.run.branch import enter

    arguments = running.words(source=source, branch=branch)
    try:
        with running.session("once", arguments, needs_git=True, fresh=fresh and not dry_run) as session:
            plan = planned.choose(session, source)
            if dry_run:
                return planned.preview(session, plan, "build", branch, switching=False)
            enter(session, plan, branch, follow_plan=False)
            options = engine.Options(
                1, workspace=session.config.loop.workspace, one_task=True, accept_red=running.accept_red
            )
            code = session.finish(policy.complete(session, plan, options)).exit_code
    except click.exceptions.Exit as stopped:
        code = stopped.exit_code
    return 1 if code == 2 else code
