"""`ralph plan`"""

import sys
from pathlib import Path

import click

from ralph.cli import common
from ralph.errors import RalphError

_SECONDS = 120
_FORMS = "Use `ralph plan ID` to plan an issue, or `ralph plan -p TEXT` or `ralph plan -f FILE` to rewrite a plan."


@click.command(
    epilog=common.examples(
        "ralph plan 42", 'ralph plan -p "add login, then rate limits"', "ralph plan -f rough.md -o PLAN.md"
    )
)
@click.argument("issue", metavar="[ID]", required=False)
@click.option("--plan", "-p", "text", metavar="TEXT", help="The rough plan to rewrite.")
@click.option("--plan-file", "-f", "file", type=click.Path(path_type=Path), metavar="FILE", help="Or a file with it.")
@click.option(
    "--output", "-o", type=click.Path(path_type=Path), metavar="FILE", help="Where the steps go; by default stdout."
)
@common.setting(
    "agent.timeout", "--timeout", "-t", type=common.Duration(), help=f"For each call; a rewrite gets {_SECONDS} s."
)
@click.option("--yes", "-y", is_flag=True, help="Approve an issue's plan without being asked.")
@common.agent_options(short=True)
@common.budget_options
def command(issue: str | None, text: str | None, file: Path | None, output: Path | None, yes: bool) -> int:
    """Plan an issue and, once you approve, take it to a pull request. Or rewrite a rough plan as atomic steps.

    A rewrite changes no code and needs no repository.
    """
    given = sum(form is not None for form in (issue, text, file))
    if given != 1:
        raise RalphError(f"`ralph plan` takes one thing to plan, and got {given or 'none'}.", _FORMS)
    if issue is None:
        _rewrite(common.read_text(file) if file else text or "", output)
        return 0
    if output:
        raise RalphError("An issue's plan goes to .wralph/plans/, so `--output` does not apply.", _FORMS)
    from ralph.cli.issue import plan

    return plan(common.project(), issue, yes=yes)


def _rewrite(rough: str, output: Path | None) -> None:
    from ralph.authoring import asking, layout, rewrite
    from ralph.cli import running
    from ralph.system import files
    from ralph.views import authored, style

    asking.check_input(rough, "The plan")
    if output:
        output = output.absolute()
        layout.check_writable(output)
    folder = common.project()
    with running.session("plan", folder=rewrite.workplace(folder), origin=folder, stderr=not output) as session:
        timeout = session.config.agent.timeout if "agent.timeout" in common.flags() else _SECONDS
        steps = rewrite.steps(session, rough, timeout)
    if output:
        authored.saved(folder, output, layout.replace(folder, output, steps, files.read(output)))
        authored.next_step("read it, then ", "ralph", "loop", "--source", layout.shown(folder, output))
    else:
        style.write(sys.stdout, steps)
