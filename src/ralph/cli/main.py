"""The entry points, the table of commands and the one error boundary."""

import gc
import importlib
import sys
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

import click

from ralph import __version__
from ralph.errors import RalphError, explain

_TABLE = tomllib.loads(Path(__file__).with_name("commands.toml").read_text("utf-8"))
GROUPS: dict[str, dict[str, dict[str, str]]] = _TABLE["groups"]
COMMANDS = {name: listed for group in GROUPS.values() for name, listed in group.items()}
_OBJECTS_BETWEEN_COLLECTIONS = 50_000  # at the default of 700, a sixth of the start-up goes to finding no garbage


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        from ralph.cli.common import prepared

        module = importlib.import_module(f"ralph.cli.{COMMANDS[cmd_name]['module']}")
        return prepared(getattr(module, f"{cmd_name}_command"))

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        name, *typed = args
        if not (name in COMMANDS or name.startswith("-") or ctx.resilient_parsing):
            from ralph.text import nearest

            cure = _TABLE["instead"].get(name) or nearest(name, COMMANDS, otherwise="`ralph --help` lists them.")
            raise RalphError(f"There is no command `{name}`.", cure)
        ctx.meta["typed"] = tuple(typed)
        return super().resolve_command(ctx, args)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[Any]:
        """Complete a command from the table, since click would import every command."""
        from click.shell_completion import CompletionItem

        names = [
            CompletionItem(name, help=COMMANDS[name]["summary"]) for name in COMMANDS if name.startswith(incomplete)
        ]
        return names + click.Command.shell_complete(self, ctx, incomplete)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for title, group in GROUPS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), listed["summary"]) for name, listed in group.items()])


@click.group(
    cls=Commands,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="\b\nExit codes: 0 verified complete, 1 error, 2 work left, 130 interrupted.\n"
    "New here? Run `ralph demo`. `ralph COMMAND --help` has examples.",
)
@click.option("--project", "-p", metavar="FOLDER", help="The project's folder; by default the current one.")
@click.option("--verbose", "-v", is_flag=True, help="Show more. Without a command, show the version.")
@click.version_option(__version__, "--version", "-V", message="%(prog)s %(version)s")
@click.pass_context
def cli(ctx: click.Context, project: str | None, verbose: bool) -> None:
    """Run coding agents in a loop. The agent proposes, Ralph verifies, and only what passes is committed."""
    ctx.meta.update(project=project, verbose=verbose)
    if ctx.invoked_subcommand is None:
        click.echo(f"{ctx.info_name} {__version__}" if verbose else ctx.get_help())


def main(args: Sequence[str] | None = None, name: str = "ralph") -> NoReturn:
    """A command returns its exit code, or nothing for 0."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        sys.exit(cli.main(args, prog_name=name, standalone_mode=False) or 0)
    except (click.Abort, KeyboardInterrupt):
        sys.exit(130)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
    except click.UsageError as error:  # click would exit with 2, which here means that work is left
        command = error.ctx.command_path if error.ctx else name
        _report(RalphError(error.format_message(), f"`{command} --help` has the options and examples."))
    except Exception as error:
        _report(explain(error))
    sys.exit(1)


def wralph() -> NoReturn:
    main(name="wralph")


def _report(error: RalphError) -> None:
    from ralph.views.style import bad, echo

    echo(bad("Error: "), f"{error.cause}\n{error.cure}".rstrip(), err=True)
