"""What Ralph has to know about an agent's CLI: how to start it, and how to read what it prints."""

import re
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Generic, TypeVar

import msgspec
from msgspec.structs import replace

from ralph.agents import instructions
from ralph.agents.model import Failure, Request
from ralph.agents.programs import Program
from ralph.journal.events import Activity, Usage, Window
from ralph.system import template
from ralph.system.loose_json import at, number, settings_in
from ralph.text import one_line

E = TypeVar("E")
Environment = Mapping[str, str]

RETRY_PATIENCE = 120.0  # how long a CLI may be silent after it said that it would try again
_PARAGRAPH = 2000  # characters of a streamed message that are shown without waiting for its end
_TEXT_LIMIT = 2**20
_SURROGATES = re.compile(r"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..")
_SUBJECTS = ("command", "pattern", "file_path", "filePath", "path", "dir_path", "url", "query", "description")


class Reader:
    """Gathers the result of one call from its output. This one takes the output as plain text."""

    text = ""  # the final message
    model = ""  # if the agent names it
    usage = Usage()
    windows: tuple[Window, ...] = ()
    failure: Failure | None = None
    denied: Failure | None = None  # see `Reply`
    # Seconds of further silence after which the call is ended, and what was read stands. 0 after the last event.
    patience: float | None = None

    def read(self, line: bytes) -> Iterable[Activity]:
        return [Activity("text", line.decode(errors="replace"))] if line.strip() else []

    def read_error(self, line: bytes) -> None:
        """Take a line of stderr."""

    def close(self, code: int, stdout: str, stderr: str) -> None:
        """Settle the result. Called after the process has ended, with the tail of each stream."""
        self.text = stdout.strip()


class EventReader(Reader, ABC, Generic[E]):
    """Reads one JSON event a line. Lines of any other shape are passed over."""

    def __init__(self, shape: type[E]) -> None:
        self._decoder = msgspec.json.Decoder(shape)
        self.heard = False
        self._unshown = ""

    def read(self, line: bytes) -> Iterable[Activity]:
        if not line.startswith(b"{"):
            return ()
        try:
            event = self._decoder.decode(_valid(line))
        except (msgspec.DecodeError, RecursionError):
            return ()
        self.heard = True
        return list(self.on(event))

    @abstractmethod
    def on(self, event: E) -> Iterable[Activity]: ...

    def finish(self, failure: Failure | None = None) -> None:
        """Note that the last event has come."""
        self.failure = failure
        self.patience = 0

    def say(self, fragment: str) -> None:
        """Add to the final message. Of an endless one the end is kept, where the markers are."""
        self.text += fragment
        if len(self.text) > 2 * _TEXT_LIMIT:
            self.text = self.text[-_TEXT_LIMIT:]

    def stream(self, fragment: str) -> Iterable[Activity]:
        """Add to the final message, and hold the fragment back until there is a paragraph to show."""
        self.say(fragment)
        self._unshown += fragment
        return self.flush() if len(self._unshown) > _PARAGRAPH else ()

    def flush(self) -> Iterable[Activity]:
        """Show what `stream` has held back."""
        text = self._unshown
        self._unshown = ""
        return [Activity("text", text)] if text.strip() else ()

    def close(self, code: int, stdout: str, stderr: str) -> None:
        if self.heard:
            return
        super().close(code, stdout, stderr)
        if 0 < code < 128:  # not by a signal: it refused its options or its settings, and would do so again
            cause = f"The agent exited with code {code} before it began. {last_words(stderr or stdout)}"
            self.failure = Failure("fatal", cause.strip(), "Check its version and its own settings.", at_start=True)


class Adapter(ABC):
    """How an agent is started. What a subclass does not define follows from `_known`, which is empty for a plug-in."""

    _known = Program()
    _setting = ""  # what messages call the command
    program: str  # looked up on PATH, and asked for its `--version`
    install = "Install it"  # how a cure begins
    login = "Log in with it, or set a valid API key."
    reports_cost = False
    efforts: tuple[str, ...] = ()  # the levels that it takes in `Request.effort`; none if it has no such option
    has_version = True  # false where `--version` might set the program to work
    notice = 0.0  # seconds in which the command may wind up after SIGINT, before what it started is ended too

    @cached_property
    def like(self) -> "Adapter":
        """The adapter that knows the program's variables, files and login. For a wrapper, that is another."""
        return self

    @abstractmethod
    def command(self, request: Request) -> list[str]:
        """The command line of one call without a terminal."""

    def launcher(self, request: Request) -> list[str]:
        """Words that go before the command line, and run outside the sandbox."""
        return []

    def stdin(self, request: Request) -> str:
        """Give the text for the agent's stdin.

        Claude Code and Gemini would take a leading slash for a command of their own.
        """
        return f"Your task:\n\n{request.prompt}" if request.prompt.lstrip().startswith("/") else request.prompt

    def environment(self, request: Request, inherited: Environment) -> Environment:
        """Variables to add for a call."""
        return {name: inherited.get(name, value) for name, value in self._known.defaults.items()}

    def isolate(self, folder: Path) -> None:
        """Before an independent call, take from the throwaway copy what no option of the CLI turns off."""
        instructions.restrict(folder, self._known)

    def reader(self) -> Reader:
        return Reader()

    def conversation(self, prompt: str, model: str) -> list[str] | None:
        """The command line that opens the agent's own terminal interface, if it has one."""
        return self._fill(self._known.conversation, prompt=prompt, model=model) or None

    def effort_options(self, effort: str) -> list[str]:
        """Give the options that set the effort in a conversation."""
        return self._fill(self._known.conversation_effort, effort=effort)

    def billing(self, env: Environment, model: str) -> str:
        for sign in self._known.billing:
            value = at(settings_in(self.state(env)[sign.state] / sign.file), *sign.key.split("."))
            if value is None:
                value = env.get(sign.variable)
            if value and sign.holds in str(value):
                return sign.says
        return self._known.billed

    def state(self, env: Environment) -> list[Path]:
        """What the agent may write in the sandbox. Folders are created; a path with a suffix is a file."""
        return [Path(env.get(each.variable) or Path.home() / each.folder, each.name) for each in self._known.state]

    def _fill(self, command: Sequence[str], **values: str) -> list[str]:
        """Fill in a command's placeholders. An empty value takes its option with it."""
        lists = {name: [value] if value else [] for name, value in values.items()}
        return template.fill(command, self._setting, **lists) if command else []


def _valid(line: bytes) -> str:
    """JavaScript writes half a surrogate pair where it cuts an emoji in two, and msgspec would refuse the event."""
    return _SURROGATES.sub(lambda found: found[1] or "\ufffd", line.decode(errors="replace"))


def tokens(counts: object, *keys: str, include_cached: bool = False) -> Usage:
    """Read counts under keys that are in the order of `Usage`. Some agents' input counts `include_cached` tokens."""
    usage = Usage(*(int(number(at(counts, key)) or 0) for key in keys))
    return replace(usage, input=max(usage.input - usage.cache_read - usage.cache_write, 0)) if include_cached else usage


def tool_call(name: str, arguments: object) -> Activity:
    subject = next((at(arguments, key) for key in _SUBJECTS if isinstance(at(arguments, key), str)), "")
    return Activity("tool", one_line(f"{name} {subject}", 300))


def api_failure(status: float | None, message: str, resets_at: float | None = None) -> Failure:
    """Classify an error of the API by its HTTP status.

    None means that no answer came. A request that is too long is the attempt's own fault.
    """
    cause = one_line(message, 400)
    if status in (401, 403):
        return Failure("fatal", f"The API key or login was refused: {cause}")
    if status == 402:
        return Failure("fatal", f"The account has no credit: {cause}", "Add credit, or choose another `--agent`.")
    if status == 404:
        return Failure("fatal", f"The model was not found: {cause}", "Check `--model` and `[agent] model`.")
    if status is None or status in (408, 409, 429) or status >= 500:
        distant = resets_at is not None and resets_at > time.time() + RETRY_PATIENCE
        return Failure("limit" if distant else "outage", cause, resets_at=resets_at)
    return Failure("crash", cause)


def worded_failure(message: str, statuses: Mapping[str, int], otherwise: int = 400) -> Failure:
    """Classify an error by the status that stands for its words. The keys are regular expressions."""
    found = (status for words, status in statuses.items() if re.search(words, message))
    return api_failure(next(found, otherwise), message)


def last_words(output: str) -> str:
    return one_line(" ".join(output.strip().splitlines()[-3:]), 400)
