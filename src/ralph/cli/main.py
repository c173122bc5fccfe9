"""The entry points, the table of commands and the one error boundary."""

import gc
import importlib
import os
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple, NoReturn

import click

from ralph import __version__
from ralph.errors import RalphError, explain


class Listed(NamedTuple):
    """A command in the table. Its module has it as `NAME_command`, and is imported only when the command is used."""

    module: str
    summary: str


GROUPS = {
    "The commands that you need first": {
        "demo": Listed("setup.demo", "Watch Ralph catch a false claim. Needs no key."),
        "init": Listed("setup.init", "Set up a project and detect its checks."),
        "prd": Listed("work.authoring", "Turn an idea into a spec."),
        "tasks": Listed("work.authoring", "Turn a spec into stories."),
        "loop": Listed("work.loop", "Work through the plan, one verified commit a task."),
        "status": Listed("follow.status", "Show the tasks and the last run."),
        "ui": Listed("follow.results", "Review, answer and steer the work in a browser."),
        "pr": Listed("deliver.pr", "Make the branch to merge, and its pull request."),
        "verify": Listed("check.verify", "Check any branch or work tree, with no agent."),
        "doctor": Listed("setup.doctor", "Check git, the agents, billing, gates and settings."),
    },
    "More ways to plan and work": {
        "plan": Listed("work.authoring", "Plan an issue, or rewrite a rough plan as steps."),
        "task": Listed("follow.task", "List tasks, add one, review one, or overrule Ralph."),
        "once": Listed("work.loop", "Work on the next task only."),
        "run": Listed("work.run", "Work toward a free goal in any folder."),
        "review": Listed("work.review", "Have the reviewers read the branch, and fix what they find."),
        "browse": Listed("check.browse", "Click and type on a page of the running app."),
        "hook": Listed("check.hook", "Hold an agent's own session, or each commit, to the checks."),
    },
    "Follow and steer a run": {
        "watch": Listed("follow.activity", "Open a live screen on a run."),
        "logs": Listed("follow.activity", "Read what the agent said and did."),
        "hint": Listed("follow.steering", "Put a note in the next prompt."),
        "pause": Listed("follow.steering", "Hold the run after this attempt."),
        "resume": Listed("follow.steering", "Let a paused run go on."),
        "stop": Listed("follow.steering", "End the run after this attempt."),
    },
    "Look back at the work": {
        "report": Listed("follow.results", "Write up a run for its reviewer."),
        "checkpoint": Listed("follow.checkpoint", "List, compare and restore commits and kept attempts."),
        "baseline": Listed("check.baseline", "Show or accept the failures that were there before."),
        "analytics": Listed("follow.analytics", "Show sessions, costs and the dashboard."),
        "predictor": Listed("follow.predictor", "Show and tune the prediction of stalls."),
    },
    "From issue to pull request": {
        "execute": Listed("deliver.issues", "Implement an issue and see its pull request through CI."),
        "feedback": Listed("deliver.issues", "Have review feedback worked into a pull request."),
        "remove": Listed("deliver.issues", "Remove an issue's worktree and branches."),
        "queue": Listed("deliver.queue", "Take every issue with a label to a pull request."),
        "fleet": Listed("deliver.fleet", "Share the issue queue among machines."),
    },
    "Housekeeping": {
        "sync": Listed("setup.housekeeping", "Install the skills for Claude Code."),
        "clean": Listed("setup.housekeeping", "Prune old transcripts and refs."),
        "completion": Listed("setup.housekeeping", "Print the script for shell completion."),
    },
}
_OBJECTS_BETWEEN_COLLECTIONS = 50_000  # at the default of 700, a sixth of the start-up goes to finding no garbage
COMMANDS = {name: listed for group in GROUPS.values() for name, listed in group.items()}
# What people type out of habit, or from later versions of the tools that Ralph replaces.
_INSTEAD = {
    "help": "Use `ralph --help` or `ralph COMMAND --help`.",
    "version": "Use `ralph --version`.",
    "config": "The settings are in ralph.toml, and `ralph doctor` checks them.",
    "run-endlessly": "Use `ralph run FOLDER -n N -I`, which ends when the goal is verified.",
    "sequential": "Cut the text into steps with `ralph plan -f FILE -o PLAN.md`, then use `ralph loop`.",
    "act_on_ci_results": "Use `ralph execute ID`, which goes on from where the issue stands.",
    "set_config": "It is not needed: an issue's worktree uses the settings of your checkout.",
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        from ralph.cli.common import with_global_options

        module = importlib.import_module(f"ralph.cli.{COMMANDS[cmd_name].module}")
        return with_global_options(getattr(module, f"{cmd_name}_command"))

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if args[0] not in COMMANDS and not args[0].startswith("-") and not ctx.resilient_parsing:
            from ralph.text import nearest

            cure = _INSTEAD.get(args[0]) or nearest(args[0], COMMANDS, otherwise="`ralph --help` lists them.")
            raise RalphError(f"There is no command `{args[0]}`.", cure)
        ctx.meta["typed"] = tuple(args[1:])
        return super().resolve_command(ctx, args)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[Any]:
        """Complete a command from the table, since click would import every command."""
        from click.shell_completion import CompletionItem

        names = [CompletionItem(name, help=COMMANDS[name].summary) for name in COMMANDS if name.startswith(incomplete)]
        return names + click.Command.shell_complete(self, ctx, incomplete)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for title, group in GROUPS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), listed.summary) for name, listed in group.items()])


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
        code = cli.main(args, prog_name=name, standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        code = 1
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else name
        _report(RalphError(error.format_message(), f"`{command} --help` has the options and examples."))
        code = 1  # click would say 2, which here means that work is left
    except (click.Abort, KeyboardInterrupt):
        code = 130
    except Exception as error:
        _report(explain(error))
        code = 1
    sys.exit(code or 0)


def wralph() -> NoReturn:
    main(name="wralph")


def _report(error: RalphError) -> None:
    from ralph.text import printable

    label = "Error:" if os.environ.get("NO_COLOR") else click.style("Error:", fg="red", bold=True)
    click.echo(f"{label} {printable(error.cause)}", err=True)
    if error.cure:
        click.echo(printable(error.cure), err=True)
