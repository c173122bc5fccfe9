"""The commands that have an agent write a spec or a plan: `prd`, `tasks` and `plan`."""

import sys
from functools import partial
from pathlib import Path

import click

from ralph.cli import common
from ralph.errors import RalphError

_output = partial(click.option, "--output", "-o", type=common.PATH, metavar="FILE", show_default=True)
_SECONDS = 120
_FORMS = "Use `ralph plan ID` to plan an issue, or `ralph plan -p TEXT` or `ralph plan -f FILE` to rewrite a plan."


@click.command
@click.argument("issue", metavar="[ID]", required=False)
@click.option("--plan", "-p", "text", metavar="TEXT", help="The rough plan to rewrite.")
@click.option("--plan-file", "-f", "file", type=common.PATH, metavar="FILE", help="Or a file with it.")
@_output(help="Where the steps go; by default stdout.")
@common.setting(
    "agent.timeout", "--timeout", "-t", type=common.Duration(), help=f"For each call; a rewrite gets {_SECONDS} s."
)
@common.flag("--yes", "-y", help="Approve an issue's plan without being asked.")
@common.agent_options(short=True)
@common.budget_options
def plan_command(issue: str | None, text: str | None, file: Path | None, output: Path | None, yes: bool) -> int:
    """Plan an issue and, once you approve, take it to a pull request. Or rewrite a rough plan as atomic steps.

    A rewrite changes no code and needs no repository.

    Examples:
      ralph plan 42
      ralph plan -p "add login, then rate limits"
      ralph plan -f rough.md -o PLAN.md
    """
    given = sum(form is not None for form in (issue, text, file))
    if given != 1:
        raise RalphError(f"`ralph plan` takes one thing to plan, and got {given or 'none'}.", _FORMS)
    if issue is None:
        _rewrite(common.read_text(file) if file else text or "", output)
        return 0
    if output:
        raise RalphError("An issue's plan goes to .wralph/plans/, so `--output` does not apply.", _FORMS)
    from ralph.cli.deliver.issue_flow import plan

    return plan(issue, yes=yes)


def _rewrite(rough: str, output: Path | None) -> None:
    from ralph.authoring import asking, layout, spec
    from ralph.cli import running
    from ralph.system import files
    from ralph.views import authored, style

    asking.check_input(rough, "The plan")
    if output:
        output = output.absolute()
        layout.check_writable(output)
    folder = common.project()
    with running.session("plan", folder=spec.workplace(folder), origin=folder, stderr=not output) as session:
        timeout = session.config.agent.timeout if "agent.timeout" in common.flags() else _SECONDS
        steps = spec.steps(session, rough, timeout)
    if output:
        authored.saved(folder, output, layout.replace(folder, output, steps, files.read(output)))
        authored.next_step("read it, then ", "ralph", "loop", "--source", layout.shown(folder, output))
    else:
        style.write(sys.stdout, steps)


@click.command
@click.option("--input", "-i", "idea", metavar="TEXT", help="The idea; the agent then asks no questions.")
@click.option("--file", "-f", type=common.PATH, metavar="FILE", help="A file that holds the idea.")
@_output(default="plans/SPEC.md", help="Where the spec goes. One that is there is archived.")
@common.agent_and_budget_options
def prd_command(idea: str | None, file: Path | None, output: Path) -> None:
    """Turn an idea into a spec. With neither --input nor --file, work it out in a conversation with the agent.

    Examples:
      ralph prd
      ralph prd --input "Export orders as CSV"
      ralph prd --file idea.md --output plans/export.md
    """
    from ralph.authoring import asking, layout

    folder = common.project()
    if idea is not None and file:
        raise RalphError("`--input` and `--file` both give the idea.", "Give one of them.")
    if output == layout.SPEC and not (folder / output.parent).is_dir():
        raise RalphError(f"There is no plans/ folder in {folder}.", "Run `ralph init` first, or give `--output`.")
    if file:
        idea = common.read_text(layout.located(folder, file))
    if idea is not None:
        asking.check_input(idea, str(file or "`--input`"))
    elif not common.on_terminal():
        raise RalphError("A conversation needs a terminal.", "Give the idea with `--input TEXT` or `--file FILE`.")
    write_spec(folder, idea, folder / output)


def write_spec(folder: Path, idea: str | None, output: Path) -> None:
    from ralph import config
    from ralph.authoring import layout, spec
    from ralph.cli import running
    from ralph.views import authored

    layout.check_writable(output)
    settings = config.load(folder, common.flags())
    if idea is None and spec.can_discuss(settings):
        kept = spec.discuss(folder, settings, output)
    else:
        idea = idea or click.prompt("Say in a paragraph what you want to build")
        with running.session("prd") as session:
            kept = spec.write(session, idea, output)
    authored.saved(folder, output, kept)
    authored.open_questions(output)
    authored.next_step("read it, then ", "ralph", "tasks", layout.shown(folder, output))


@click.command
@click.argument("source", metavar="[SPEC]", type=common.PATH, default="plans/SPEC.md")
@_output(default="plans/TASKS.json", help="Where the stories go. An earlier plan and its progress log are archived.")
@click.option("--branch", "-b", metavar="NAME", help="The branch for the work; by default ralph/FEATURE.")
@common.agent_and_budget_options
def tasks_command(source: Path, output: Path, branch: str | None) -> None:
    """Cut a spec, by default plans/SPEC.md, into small, ordered stories with checkable criteria.

    Examples:
      ralph tasks plans/SPEC.md
      ralph tasks plans/export.md --output plans/export.json --branch ralph/export
    """
    from ralph.authoring import asking, layout, spec, stories
    from ralph.cli import running
    from ralph.views import authored, layouts

    folder = common.project()
    source = layout.located(folder, source)
    target = folder / output
    if not source.exists():
        raise RalphError(f"There is no spec at {layout.shown(folder, source)}.", "Name yours, or run `ralph prd`.")
    text = common.read_text(source)
    asking.check_input(text, str(source))
    if not spec.is_written(text):
        raise RalphError(
            f"{layout.shown(folder, source)} is still the empty template.", "Fill it in, or run `ralph prd`."
        )
    if target.suffix.lower() != ".json":
        raise RalphError(f"Stories are JSON, and {output} would not be read as that.", "End `--output` in .json.")
    layout.check_writable(target)
    with running.session("tasks") as session:
        asking.protect(session, target)
        draft = stories.cut(session, text, source, branch)
        if source != folder / layout.SPEC:
            draft.metadata = {"sourcePrd": layout.shown(folder, source)}
        kept = stories.save(folder, draft, target)
    layouts.show("plans.stories", draft)
    authored.saved(folder, target, kept, f"branch {draft.branch_name}")
    authored.open_questions(source)
    authored.next_step("", "ralph", "loop", *([] if output == layout.TASKS else ["--source", str(output)]))
