"""What the commands of the issue flow share, and `ralph plan ID`."""

import contextlib
import functools
import os
import shlex
import sys
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from ralph.cli import running
from ralph.delivery import flow, objective, planning, removal, steps
from ralph.delivery.issue_worktree import IssueWorktree, open_issue_worktree
from ralph.delivery.objective import Objective
from ralph.delivery.site import Site
from ralph.delivery.ticket import Ticket
from ralph.errors import RalphError
from ralph.loop.session.stop import Stop
from ralph.system import interrupt, process
from ralph.text import listing, plural
from ralph.ui import style

_LONGEST_MESSAGE = 100_000


def open_site(project: Path, **ci: object) -> Site:
    """`ci` holds flags that override the settings under `ci:`; None means not given."""

    def wait(seconds: float, reason: str) -> None:
        style.echo(style.WARN, _waiting(seconds, reason), err=True)
        interrupt.sleep(seconds)

    site = Site(project, wait)
    given = {name: value for name, value in ci.items() if value is not None}
    site.settings = replace(site.settings, ci=replace(site.settings.ci, **given))
    for warning in site.warnings:
        style.echo(style.WARN, warning, err=True)
    return site


def ticket(project: Path, issue: str, **ci: object) -> Ticket:
    return Ticket(open_site(project, **ci), issue)


def work(ticket: Ticket, command: str, what: Callable[[IssueWorktree], Stop]) -> int:
    """Run some steps in the issue's worktree, and return the exit code."""
    with open_issue_worktree(ticket, functools.partial(running.session, command)) as shop:

        def wait(seconds: float, reason: str) -> None:
            shop.warn(_waiting(seconds, reason))
            shop.sleep(seconds)

        ticket.site.wait = wait
        shop.session.start()
        shop.say(f"The worktree is {shop.session.folder}")
        try:
            stop = what(shop)
        except Stop as raised:
            stop = raised
        return flow.finish(shop, stop).exit_code


def execute(shop: IssueWorktree) -> Stop:
    approved = shop.ticket.note("approved", bool)
    approved.put(True)
    shop.session.again = shop.ticket.command("execute")
    steps.implement(shop)
    if (stop := flow.see_through(shop)).reason == "complete":
        approved.clear()
    return stop


def plan(project: Path, issue: str, *, yes: bool) -> int:
    planned = ticket(project, issue)
    planned.site.check()
    approved = planned.note("approved", bool)  # from the start of planning until the pull request is green
    if approved.get():
        style.echo("The plan was approved before, so the work goes on.")
        return work(planned, "plan", execute)
    if planned.fetch() or (approved.get() is None and planned.tip()):
        cure = f"Go on with `{planned.command('execute')}`, or start anew after `{planned.command('remove')}`."
        raise RalphError(f"The branch {planned.branch} exists already.", cure)
    wanted = objective.fetch(planned)
    objective.require_open(wanted)
    if _warn_if_dirty(planned.site) and not yes and _choose("Go on? [y/N]", "y") != "y":
        raise RalphError("Your checkout has uncommitted changes.", "Commit and push them, or go on with `--yes`.")
    approved.put(False)
    try:
        return work(planned, "plan", lambda shop: _plan(shop, wanted, yes=yes))
    finally:
        if approved.get() is False:
            with contextlib.suppress(RalphError):
                removal.discard_if_unused(planned)


def check_objective(ticket: Ticket) -> None:
    """Find a wrong id before a worktree is made for it."""
    if not ticket.tip() and not ticket.fetch():
        objective.require_open(objective.fetch(ticket))
        _warn_if_dirty(ticket.site)


def _warn_if_dirty(site: Site) -> bool:
    if paths := site.uncommitted():
        where = f"{site.upstream.name}/{site.base}"
        style.echo(style.WARN, f"The work starts from {where}, without your uncommitted {listing(paths, 5)}.", err=True)
    return bool(paths)


def read_message(question: str) -> str:
    """On a terminal, three Enters end it. Otherwise it is all of stdin."""
    typed, text = sys.stdin.isatty(), ""
    if typed:
        style.echo(question, style.dim("  Three Enters end it."))
    while line := sys.stdin.readline(_LONGEST_MESSAGE + 1):
        text += line
        if len(text) > _LONGEST_MESSAGE:
            raise RalphError(f"The text is longer than {_LONGEST_MESSAGE:,} characters.", "Give it in parts.")
        if typed and text.endswith("\n\n\n"):
            break
    return text.removeprefix("\ufeff").strip()


def _plan(shop: IssueWorktree, wanted: Objective, *, yes: bool) -> Stop:
    planned = shop.ticket
    file = planned.site.root / planned.plan_path
    shop.session.again = planned.command("plan")
    if wanted.unheard:
        shop.warn(f"Left out: {plural(wanted.unheard, 'comment')} by people without write access.")
    if planning.read(planned):
        shop.say(f"{planned.plan_path} is there from before. Delete it to plan from scratch.")
    else:
        shop.say(f"Planning: {wanted.issue.title}")
        planning.draft(shop, wanted)
        shop.say(f"The plan is in {planned.plan_path}")
    while not yes:
        with running.suspended():
            style.show([(), *((style.dim("│ "), line) for line in planning.read(planned).splitlines()), ()])
            choice = _choose("Carry out this plan? [y]es, [e]dit it, [a]nswer and plan again, [N]o", "yea")
            if choice == "e":
                editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
                process.attach(["/bin/sh", "-c", f"{editor} {shlex.quote(str(file))}"], planned.site.root)
            answers = read_message("Your answers and wishes:") if choice == "a" else ""
        if answers:
            planning.draft(shop, wanted, answers)
        if choice == "y":
            break
        if not choice:
            return Stop(
                "cancelled", "The plan is not approved.", f"edit it if need be, then {planned.command('execute')}"
            )
    return execute(shop)


def _choose(question: str, letters: str) -> str:
    """One of the letters, or nothing for no. The answer may be piped in."""
    while True:
        style.write(sys.stdout, f"{question}: ")
        answer = sys.stdin.readline().strip().lower()
        if not sys.stdin.isatty():
            style.echo()
        if answer in ("yes", "edit", "answer", *letters) and answer[0] in letters:
            return answer[0]
        if answer in ("", "n", "no") or not sys.stdin.isatty():
            return ""


def _waiting(seconds: float, reason: str) -> str:
    return f"{reason}. Trying again in {style.duration(seconds)}."
