"""Word to a user who is away: the run is done or has stopped, a task is blocked, or a limit is being waited out."""

import contextlib
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple, Self

from ralph.config.loop import Notify
from ralph.errors import RalphError
from ralph.journal.events import Blocked, Event, RunStopped, Waiting
from ralph.system import interrupt, process
from ralph.text import one_line, plural
from ralph.views.style import WARN, clock, dotted, echo, spent

TIMEOUT = 30
GRACE = 5  # seconds for which the end of a run waits for notifications that are still on their way
_SAME_LIMIT = 120  # workers meet one limit each by themselves, and their resets differ by up to this many seconds


class Message(NamedTuple):
    event: Literal["done", "stopped", "blocked", "limit"]
    title: str
    body: str


class Notifier:
    """Sends the notifications.

    Call it with each event. Every notification goes out in a thread of its own, and a failure is only a warning.
    """

    def __init__(self, settings: Notify, folder: Path) -> None:
        self._project = folder.name
        self._senders = [partial(_call_apprise, url, number) for number, url in enumerate(settings.urls, 1)]
        if settings.command:
            self._senders.append(partial(_run_command, settings.command, folder))
        self._threads: list[threading.Thread] = []
        self._cancel = threading.Event()
        self._lock = threading.Lock()
        self._reset = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            if not self._join(GRACE):
                echo(WARN, f"A notification was still not sent after {GRACE} s. Check `[notify]`.", err=True)
        finally:
            self._cancel.set()
            self._join(1)

    def __call__(self, event: Event) -> None:
        note = _message(event, self._project)
        if not note:
            return
        note = Message(note.event, one_line(note.title), one_line(note.body, 1000))
        with self._lock:
            if isinstance(event, Waiting):
                reset = event.until or time.time()
                if abs(reset - self._reset) < _SAME_LIMIT:
                    return
                self._reset = reset
            for sender in self._senders:
                thread = threading.Thread(target=self._send, args=(sender, note), daemon=True)
                thread.start()
                self._threads.append(thread)

    def _join(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))
        return not any(thread.is_alive() for thread in self._threads)

    def _send(self, sender: Callable[[Message], None], note: Message) -> None:
        try:
            with contextlib.suppress(interrupt.Interrupted), interrupt.scope(self._cancel):
                sender(note)
        except Exception as error:
            echo(WARN, f"A notification failed. {one_line(str(error), 400)}", err=True)


def _run_command(command: str, folder: Path, note: Message) -> None:
    env = process.environment(RALPH_EVENT=note.event, RALPH_TITLE=note.title, RALPH_MESSAGE=note.body)
    outcome = process.run(process.Command(["/bin/sh", "-c", command], folder, env, timeout=TIMEOUT))
    if not outcome.ok:
        how = f"exited with {outcome.code}" if outcome.ending == "exited" else f"took more than {TIMEOUT} s"
        raise RalphError(f"`[notify] command` {how}.", outcome.stderr)


def _call_apprise(url: str, number: int, note: Message) -> None:
    """Send to one URL. It holds a token, so an error gives only its number."""
    try:
        import apprise
    except ImportError:
        raise RalphError("`[notify] urls` needs Apprise.", "Install `ralph-foreman[notify]`.") from None
    if not apprise.Apprise(url).notify(note.body, note.title, body_format=apprise.NotifyFormat.TEXT):
        raise RalphError(f"Apprise could not use number {number} of `[notify] urls`.")


def _message(event: Event, project: str) -> Message | None:
    match event:
        case Blocked():
            return Message("blocked", f"{event.task} is blocked in {project}", f"{event.title}: {event.reason}")
        case Waiting(kind="limit"):
            until = f" until {clock(event.until)}" if event.until else ""
            return Message("limit", f"Ralph waits{until} in {project}", event.reason)
        case RunStopped() if event.iterations and event.reason not in ("interrupted", "cancelled"):
            figures = dotted(f"{plural(len(event.done), 'task')} done", f"{event.left:,} left", spent(event.usage))
            body = f"{one_line(event.why, 800)} {figures}"
            if event.exit_code:
                return Message("stopped", f"Ralph stopped in {project}", body)
            return Message("done", f"Ralph is done in {project}", body)
    return None
