"""What the commands share: the global options, and options that mean the same everywhere."""

import contextlib
import functools
import inspect
import math
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import msgspec

from ralph import __version__
from ralph.errors import RalphError
from ralph.system import files, interrupt
from ralph.text import redact

if TYPE_CHECKING:
    from ralph.journal.store import Journal

Decorator = Callable[[Any], Any]
PATH = click.Path(path_type=Path)
OUTPUT = click.Path(dir_okay=False, path_type=Path)
flag = functools.partial(click.option, is_flag=True)
_TERMS = ("agent.", "sandbox.", "budget.")
_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1, "": 1}


def meta() -> dict[str, Any]:
    """Give what the options have noted for the command that is running."""
    return click.get_current_context().meta


def project() -> Path:
    """Give the project's folder, and learn its secrets, so that nothing that is shown holds one."""
    from ralph.system import secrets
    from ralph.system.repo.git import GitError

    folder = named_folder()
    with contextlib.suppress(GitError):  # a command that needs git reports it
        secrets.learn_env_files(folder)
    return folder


def named_folder() -> Path:
    folder = Path(meta().get("project") or ".").expanduser().resolve()
    if not folder.is_dir():
        raise RalphError(f"The project folder {folder} does not exist.", "Check `--project`.")
    return folder


def journal(*, create: bool = False) -> "Journal":
    """The project's journal, open until the command ends."""
    from ralph.journal.store import Journal
    from ralph.views.style import WARN, echo

    opened = Journal.of(project(), create=create)
    if opened.warning:
        echo(WARN, opened.warning, err=True)
    click.get_current_context().call_on_close(opened.close)
    return opened


def verbose() -> bool:
    return bool(meta().get("verbose"))


def on_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def print_json(value: object) -> None:
    click.echo(redact(msgspec.json.format(msgspec.json.encode(value), indent=2).decode()))


def present(as_json: bool, layout: str, result: object, *more: object) -> None:
    """Print a command's result as JSON, or with one of the layouts, which gets `more` too."""
    from ralph.views import layouts

    if as_json:
        print_json(result)
    else:
        layouts.show(layout, result, *more)


def save(path: Path, content: str | bytes) -> None:
    """Write the file that `--output` names."""
    from ralph.views.style import PASS, echo

    if path.exists() and not path.is_file():  # such as /dev/stdout, which must not be replaced
        raise RalphError(f"{path} is not a plain file.", "Give `--output` the name of a file.")
    files.write(path, content)
    echo(PASS, f"Wrote {path}")


def read_text(path: Path) -> str:
    """A file that the user named as input."""
    if not path.exists() or path.is_dir():
        raise RalphError(f"There is no file {path}.", "Check the path.")
    text = files.read_input(path, megabytes=10, cure="Check that it is the right file, or split it.")
    if not text.strip():
        raise RalphError(f"{path} is empty.", "Write what you want in it.")
    return text


class Duration(click.ParamType[float]):
    """Seconds, or a sum such as `1h30m`."""

    name = "duration"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        text = str(value).replace(" ", "").lower()
        parts = re.findall(r"(\d+(?:\.\d+)?)([dhms]|$)", text)
        seconds = sum(float(number) * _SECONDS[unit] for number, unit in parts)
        if "".join(map("".join, parts)) != text or not 0 < seconds < math.inf:
            self.fail(f"{value!r} is not a duration such as 90, 45m or 1h30m.", param, ctx)
        return seconds


def setting(
    key: str, *names: str, convert: Callable[[Any], object] = lambda value: value, **attributes: Any
) -> Decorator:
    """An option that overrides a key of the configuration. The command does not receive it; see `flags`."""

    def remember(ctx: click.Context, param: click.Parameter, value: object) -> None:
        if value is None:
            return
        with ctx.scope(cleanup=False):
            override(key, convert(value))
            if key.startswith(_TERMS):
                terms().extend(_as_typed(param, value))

    return click.option(*names, default=None, expose_value=False, callback=remember, **attributes)


def terms() -> list[str]:
    """The options that chose the agent, the sandbox and the budget. A hint to go on must not drop them."""
    given: list[str] = meta().setdefault("terms", [])
    return given


def _as_typed(param: click.Parameter, value: object) -> list[str]:
    if isinstance(param, click.Option) and param.is_flag:
        return (param.secondary_opts if value is False else param.opts)[:1]
    return [param.opts[0], f"{value:.15g}" if isinstance(value, float) else str(value)]


def override(key: str, value: object) -> None:
    """Note a setting that the command line gives. Raises if it has given another value for it."""
    if (other := flags().setdefault(key, value)) != value:
        raise click.UsageError(f"The command line gives `{key}` twice: as {other} and as {value}.")


def flags() -> dict[str, object]:
    """The settings given on the command line, for `config.load`."""
    given: dict[str, object] = meta().setdefault("flags", {})
    return given


def options(*decorators: Decorator) -> Decorator:
    def apply(function: object) -> object:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def agent_options(*, short: bool = False) -> Decorator:
    """Add the options that choose the agent, its model and the sandbox. With `short`, `-a` and `-m` work too."""
    agent, model = (["-a"], ["-m"]) if short else ([], [])
    return options(
        setting("agent.name", "--agent", *agent, metavar="NAME", help="claude, opencode, codex, gemini or your own."),
        setting("agent.model", "--model", *model, metavar="MODEL", help="The model, passed on to the agent."),
        setting("agent.effort", "--effort", metavar="LEVEL", help="How hard the model thinks, such as low or high."),
        setting("sandbox.enabled", "--sandbox/--no-sandbox", help="Confine writes to the work tree."),
    )


budget_options = options(
    setting("budget.max_cost", "--max-cost", type=float, metavar="DOLLARS", help="Stop once this much is spent."),
    setting("budget.max_tokens", "--max-tokens", type=int, metavar="N", help="Stop after this many tokens."),
    setting("budget.max_time", "--max-time", type=Duration(), help="Stop after this long, such as 90m or 8h."),
    setting(
        "budget.max_window",
        "--max-window",
        type=float,
        metavar="PERCENT",
        help="Wait for the reset once this much of a subscription's window is used.",
    ),
    setting("budget.extra_usage", "--extra-usage/--no-extra-usage", help="Pay for extra usage, and do not wait."),
)
agent_and_budget_options = options(agent_options(), budget_options)
pull_options = options(
    click.option("--max-fixes", type=click.IntRange(min=0), metavar="N", help="Fixes in a row for a red build; 10."),
    click.option("--ci-timeout", "timeout", type=Duration(), help="How long one build may take; 1h."),
    click.option("--local-gates/--no-local-gates", default=None, help="Run the project's gates before each push."),
    agent_and_budget_options,
)
profile_option = setting(
    "predictor.profile", "--predictor-profile", metavar="NAME", help="balanced, conservative or aggressive."
)
json_option = flag("--json", "as_json", help="Print JSON.")
source_option = click.option("--source", type=PATH, metavar="PLAN", help="The plan file; by default Ralph finds it.")


@functools.cache
def prepared(command: click.Command) -> click.Command:
    """Let the global options stand after a command too, and set the examples that end its help below its options.

    `-p` is left to a command that has its own.
    """

    def remember(ctx: click.Context, param: click.Parameter, value: object) -> None:
        interrupt.treat_signals_as_ctrl_c()
        if value:
            ctx.meta[str(param.name)] = value

    command.help, heading, examples = inspect.cleandoc(command.help or "").partition("Examples:")
    command.epilog = f"\b\n{heading}{examples}"
    noted = functools.partial(click.option, expose_value=False, callback=remember)
    short = [] if any("-p" in param.opts for param in command.params) else ["-p"]
    noted("--project", *short, metavar="FOLDER", help="The project's folder.")(command)
    noted("--verbose", "-v", is_flag=True, help="Show more.")(command)
    click.version_option(__version__, "--version", "-V", message="%(prog)s %(version)s", hidden=True)(command)
    for child in getattr(command, "commands", {}).values():
        prepared(child)
    return command
