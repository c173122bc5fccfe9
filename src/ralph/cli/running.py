"""What the commands that call an agent share: a session with a view on it, and the questions that a run may ask."""

import contextlib
import os
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from ralph import agents
from ralph.cli import common
from ralph.cli.follow import menu
from ralph.errors import RalphError, explain
from ralph.gates.standing import Standing
from ralph.journal.events import Invoked, Notice, Outcome, StartFailed
from ralph.journal.store import Journal
from ralph.run.session.opening import open_session
from ralph.run.session.session import Session
from ralph.run.session.stop import Stop
from ralph.run.sources.plan_file import PlanFile
from ralph.run.sources.source import Goal
from ralph.views.notify import Notifier
from ralph.views.terminal import Terminal

_LOOPS = ("loop", "once")
_RESUMED_SETTINGS = ("RALPH_AGENT", "RALPH_MODEL", "RALPH_SANDBOX_", "RALPH_BUDGET_", "RALPH_LOOP_")


@contextlib.contextmanager
def session(
    command: str,
    arguments: Sequence[str] = (),
    *,
    folder: Path | None = None,
    flags: Mapping[str, object] = {},
    stderr: bool = False,
    **options: Any,
) -> Iterator[Session]:
    """Open a session for a command. A failure that has ended the run is shown as its end, and exits.

    `arguments` are those that the command needs to go on after a stop.
    """
    project = common.project()
    folder = folder or project
    opened = None
    if project != Path.cwd():
        arguments = ["--project", str(project), *arguments]
    options.setdefault("resume_command", f"ralph {command} {shlex.join([*arguments, *common.terms()])}".strip())
    try:
        with Terminal(common.verbose(), stderr) as terminal, contextlib.ExitStack() as later:
            common.meta()["terminal"] = terminal
            with open_session(folder, command, {**common.flags(), **flags}, [terminal], **options) as opened:
                opened.listeners.append(later.enter_context(Notifier(opened.config.notify, opened.folder)))
                if command in _LOOPS:
                    settings = {name: value for name, value in os.environ.items() if name.startswith(_RESUMED_SETTINGS)}
                    opened.emit(Invoked(common.meta()["typed"], settings))
                try:
                    yield opened
                except click.Abort:
                    raise KeyboardInterrupt from None
    except (Exception, KeyboardInterrupt) as error:
        if isinstance(error, RalphError | OSError) and command in (*_LOOPS, "run") and not (opened and opened.started):
            _record_failed_start(folder, command, explain(error))
        if opened and opened.stopped and opened.stopped.exit_code:
            raise click.exceptions.Exit(opened.stopped.exit_code) from None
        raise


def words(**options: object) -> list[str]:
    """Write options as they are typed. True is a flag, a tuple repeats its option, and what is empty is left out."""
    written = []
    for name, given in options.items():
        flag = f"--{name.replace('_', '-')}"
        for value in filter(None, given if isinstance(given, tuple) else [given]):
            written += [flag] if value is True else [flag, str(value)]
    return written


def _record_failed_start(folder: Path, command: str, error: RalphError) -> None:
    """Leave word for the pages, since nobody may be watching a run that a timer started."""
    if not click.get_current_context().params.get("dry_run"):
        with contextlib.suppress(RalphError, OSError), contextlib.closing(Journal.of(folder)) as journal:
            journal.append("", StartFailed(command, error.cause, error.cure))


def suspended() -> contextlib.AbstractContextManager[object]:
    """Frees the terminal from the session's live view."""
    terminal: Terminal = common.meta()["terminal"]
    return terminal.suspended()


def accept_red(standing: Standing) -> bool:
    if not common.on_terminal():
        return False
    with suspended():
        return click.confirm("Ignore these failures until they first pass? If not, they are work to do.", default=False)


def asker(session: Session, source: Goal | PlanFile, *after: Outcome) -> Callable[[Outcome, int], int]:
    """The menu between iterations; with `after`, only between those that ended so."""
    asking = common.on_terminal()

    def between(outcome: Outcome, left: int) -> int:
        nonlocal asking
        if not asking or (after and outcome not in after):
            return left
        text = source.text
        with suspended():
            answer = menu.ask(
                text, left, session.config.agent.name, list(agents.installed(session.config, session.folder))
            )
        if answer.action == "cancel":
            raise Stop("cancelled", "You cancelled the run. The work is kept.")
        asking = answer.action != "stop_asking"
        if answer.plan_text != text:
            try:
                source.text = answer.plan_text
            except RalphError as error:
                session.emit(Notice(f"The plan stays as it was. {error}", "warning"))
                return between(outcome, answer.remaining)
        session.use_agent(answer.agent)
        return answer.remaining

    return between
