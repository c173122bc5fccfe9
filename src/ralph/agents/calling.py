"""One call of an agent, from its command line to a classified reply."""

import contextlib
import os
import re
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace

from ralph.agents.adapter import Adapter, Reader, last_words
from ralph.agents.model import Failure, Identity, Reply, Request
from ralph.agents.programs import EFFORTS
from ralph.agents.registry import find, names
from ralph.config import Config
from ralph.config.agent import Choice, CustomAgent, Effort, Prices
from ralph.errors import RalphError
from ralph.journal.events import Activity, Usage, Window
from ralph.system import process
from ralph.system.sandbox import Sandbox
from ralph.text import one_line, redact

_CANNOT_EXECUTE = (126, 127)  # from a shell, or from `env` where a script's interpreter is missing
_NOT_IN_A_COPY = " This role gets none of the project's settings or ignored files, so a login there does not count."


def identify(name: str, config: Config, model: str = "", folder: Path = Path()) -> Identity:
    """Make sure that an agent can run, and say who pays. It spends nothing."""
    adapter = find(name, config)
    if not _is_installed(adapter, folder):
        raise RalphError(f"The agent `{name}` is not installed: `{adapter.program}` is not on PATH.", _install(adapter))
    env = Sandbox(config.sandbox, folder).environment()
    return Identity(
        version=_version(adapter, folder, env) if adapter.has_version else "",
        billing=_own(name, config).billing or adapter.billing(env, _model(model)),
        reports_cost=adapter.like.reports_cost or _prices(config, model, name) is not None,
    )


def takes_effort(choice: Choice, config: Config) -> bool:
    """Tell whether an agent has an option for effort. A level that it lacks is an error: the CLIs would ignore it."""
    levels = find(choice.agent, config).efforts
    if choice.effort not in (levels or EFFORTS):
        raise RalphError(
            f"The agent `{choice.agent}` has no effort `{one_line(choice.effort)}`.",
            f"Choose one of {', '.join(levels or EFFORTS)}.",
        )
    return bool(levels)


def installed(config: Config, folder: Path) -> Iterator[str]:
    for name in names(config):
        with contextlib.suppress(RalphError):  # a broken one is reported when it is chosen
            if _is_installed(find(name, config), folder):
                yield name


def call(name: str, config: Config, request: Request, on_activity: Callable[[Activity], None]) -> Reply:
    """Call an agent once. `on_activity` hears what it does meanwhile."""
    adapter = find(name, config)
    sandbox = Sandbox(config.sandbox, request.folder)
    env = sandbox.environment() | dict(request.env)
    prompt = redact(request.prompt).encode(errors="replace").decode()  # a file's name in it need not be UTF-8
    request = replace(request, model=_model(request.model), prompt=prompt)
    own = _own(name, config)
    argv = [*adapter.command(request), *own.args]
    if request.copy_of:
        adapter.like.isolate(request.folder)
        argv = [_found_from_a_copy(word, request.folder, request.copy_of) for word in argv]
    command = process.Command(
        [*adapter.launcher(request), *_confined(argv, adapter, own, sandbox)],
        request.folder,
        env=env | dict(adapter.like.environment(request, env)),
        stdin=adapter.stdin(request).encode(errors="replace"),
        timeout=request.timeout,
        idle_timeout=request.idle_timeout,
        log=request.transcript,
        error_log=request.transcript.with_suffix(".stderr"),
        notice=adapter.notice,
    )
    reader = adapter.reader()
    try:
        outcome = _follow(command, reader, request, on_activity)
    except process.NotStarted as error:
        return Reply("", failure=Failure("fatal", error.cause, _install(adapter), at_start=True))
    reader.close(outcome.code, outcome.stdout, outcome.stderr)
    failure = _failure(name, reader, outcome, request)
    if failure and failure.kind == "fatal" and not failure.cure:
        failure = replace(failure, cure=adapter.like.login + (_NOT_IN_A_COPY if request.independent else ""))
    usage = _priced(reader.usage, _prices(config, request.model, reader.model, name))
    denied = None if request.read_only else reader.denied
    return Reply("" if failure else reader.text, usage, failure, reader.windows, denied)


def interactive(name: str, config: Config, prompt: str, folder: Path, model: str = "", effort: Effort = "") -> int:
    """Hand the terminal to the agent. It asks for permissions as it always does, since the user is there."""
    identify(name, config, model, folder)
    if effort:
        takes_effort(Choice(agent=name, effort=effort), config)
    adapter = find(name, config)
    sandbox = Sandbox(config.sandbox, folder)
    env = sandbox.environment() | {"PWD": str(folder.absolute())}  # OpenCode believes PWD
    argv = adapter.conversation(prompt, _model(model))
    if argv is None:
        raise RalphError(
            f"Ralph cannot open a conversation with the agent `{name}`.",
            "Give the input as an option, or choose another `--agent`.",
        )
    sandbox.check()
    argv[1:1] = adapter.effort_options(effort)
    return process.attach(_confined(argv, adapter, _own(name, config), sandbox), folder, env)


def activities(name: str, config: Config, lines: Iterable[bytes]) -> Iterator[Activity]:
    """A stored transcript, as it was shown live."""
    try:
        reader = find(name, config).reader()
    except RalphError:  # the agent has since left the configuration
        reader = Reader()
    for line in lines:
        yield from reader.read(line.rstrip(b"\r\n"))


def _follow(
    command: process.Command, reader: Reader, request: Request, on_activity: Callable[[Activity], None]
) -> process.Outcome:
    """An answer counts if it came in time, and not if the agent gave it while it was being ended."""
    heard = time.monotonic()
    answered = False

    def on_line(line: bytes) -> None:
        nonlocal heard
        heard = time.monotonic()
        for activity in reader.read(line):
            on_activity(activity)

    def finished() -> bool:
        nonlocal answered
        answered = reader.patience is not None
        is_over = reader.patience is not None and time.monotonic() - heard >= reader.patience
        return is_over or bool(_paid_window(reader, request))

    outcome = process.run(command, on_line, finished, reader.read_error)
    return replace(outcome, ending="lingered") if answered and outcome.ending != "exited" else outcome


def _failure(name: str, reader: Reader, outcome: process.Outcome, request: Request) -> Failure | None:
    """An agent that Ralph ends reports that as an error of its own, which says less than the timeout does."""
    timed_out = outcome.ending in ("timeout", "idle")
    if (paid := _paid_window(reader, request)) and (reader.failure or reader.patience is None):
        return Failure("limit", f"{name} went on to paid extra usage.", resets_at=paid.resets_at)
    if reader.failure and (not timed_out or reader.failure.kind in ("limit", "outage")):
        return replace(reader.failure, cause=one_line(reader.failure.cause, 500))
    if reader.patience is not None and not timed_out:
        return None
    if outcome.ending == "timeout":
        return Failure("timeout", f"{name} timed out after {request.timeout:g} s.", "Raise `[agent] timeout`.")
    if outcome.ending == "idle":
        return Failure("idle", f"{name} was silent for {request.idle_timeout:g} s.", "Raise `[agent] idle_timeout`.")
    if outcome.ok:
        return None
    cause = f"{name} exited with code {outcome.code}. {last_words(outcome.stderr)}".strip()
    cure = f"See {request.transcript.with_suffix('.stderr')}."
    if outcome.code in _CANNOT_EXECUTE:
        return Failure("fatal", cause, cure, at_start=True)
    return Failure("crash", cause, cure)


def _paid_window(reader: Reader, request: Request) -> Window | None:
    """Find the spent window past which the call is billed, unless the user allows that."""
    return None if request.extra_usage else next((window for window in reader.windows if window.is_paid), None)


def _found_from_a_copy(word: str, copy: Path, project: Path) -> str:
    """Make a relative path absolute if git does not track its file, as with an agent among the project's packages."""
    is_path = "/" in word or "." in word
    # Unlike `Path`, `os.path` takes a word that is too long for a file name.
    if is_path and os.path.isfile(project / word) and not (copy / word).exists():  # noqa: PTH113
        return str(project.absolute() / word)
    return word


def _is_installed(adapter: Adapter, folder: Path) -> bool:
    return bool(shutil.which(folder.absolute() / adapter.program if "/" in adapter.program else adapter.program))


def _version(adapter: Adapter, folder: Path, env: dict[str, str]) -> str:
    outcome = process.run(process.Command([adapter.program, "--version"], folder, env, timeout=120))
    if not outcome.ok:
        raise RalphError(
            f"`{adapter.program} --version` failed. {last_words(outcome.stderr)}".strip(), _install(adapter)
        )
    number = re.search(r"\d+\.\d+[\w.+-]*", outcome.stdout)
    return number[0] if number else one_line(outcome.stdout, 40)


def _confined(argv: list[str], adapter: Adapter, own: CustomAgent, sandbox: Sandbox) -> list[str]:
    if not sandbox.settings.enabled:
        return argv
    state = [
        *adapter.like.state(sandbox.environment()),
        *(sandbox.folder / Path(path).expanduser() for path in own.state),
    ]
    for path in state:
        if not path.suffix and not path.exists():
            path.mkdir(parents=True, exist_ok=True)
    return sandbox.wrap(argv, state)


def _own(name: str, config: Config) -> CustomAgent:
    return config.agents.get(name, CustomAgent())


def _install(adapter: Adapter) -> str:
    return f"{adapter.install}, or choose another `--agent`."


def _model(given: str) -> str:
    """The Rust Ralph's `--model claude` names a maker, not a model."""
    return "" if given == "claude" else given


def _prices(config: Config, *keys: str) -> Prices | None:
    return next((config.prices[key] for key in keys if key in config.prices), None)


def _priced(usage: Usage, prices: Prices | None) -> Usage:
    """OpenCode reports a cost of 0 for a model whose price it does not know."""
    if usage.cost or prices is None:
        return usage
    dollars = (usage.input + usage.cache_write) * prices.input + usage.output * prices.output
    return replace(usage, cost=round((dollars + usage.cache_read * prices.cached) / 1e6, 8))
