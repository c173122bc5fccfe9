"""The command `ralph demo`."""

import contextlib
import shlex
import tempfile
from pathlib import Path

import click

from ralph.cli import common
from ralph.errors import RalphError


@click.command
@click.option("--keep", type=common.PATH, metavar="FOLDER", help="Make the project here, and keep it.")
@common.agent_and_budget_options
def demo_command(keep: Path | None) -> int:
    """Run the real engine on a small generated project.

    The agent is a script that makes a false claim and weakens a test. With --agent, a real one does the work.

    Examples:
      ralph demo
      ralph demo --keep bills
      ralph demo --agent claude
    """
    from ralph import demo
    from ralph.cli import running
    from ralph.run import branch, engine, policy
    from ralph.run.session.stop import Stop
    from ralph.run.sources.plan_file import PlanFile
    from ralph.views.style import bold, echo

    if keep and keep.exists() and (not keep.is_dir() or any(keep.iterdir())):
        raise RalphError(f"{keep} is not an empty folder.", "Name a new one after --keep.")
    agent = common.flags().get("agent.name", demo.AGENT)
    # Whatever the user's own settings say, no other agent is called and nobody is notified.
    flags = dict.fromkeys(("agent.name", "judge.agent", "roles.work.agent", "roles.supervisor.agent"), agent)
    flags |= {"agent.fallback": "", "notify.command": "", "notify.urls": [], "quality.gates": []}
    if agent == demo.AGENT:
        flags["ladder"] = [{"model": "cheap"}, {"model": "strong"}]
        echo(bold("The agent in this demo is scripted."), " It will make a false claim and weaken a test.")
        echo("Each task starts on a cheap model, and only a refusal buys the strong one.")
        echo("Everything else is real: git, the tests, and Ralph's checks. One criterion will need a person.")
        echo()
    with contextlib.nullcontext(keep) if keep else tempfile.TemporaryDirectory(prefix="ralph-demo-") as place:
        folder = Path(place).resolve()
        demo.create(folder)
        with running.session("demo", folder=folder, flags=flags) as session:
            plan = PlanFile(session, folder / "plans" / "TASKS.json")
            branch.enter(session, plan)
            stop = policy.complete(session, plan, engine.Options(workspace="auto"))
            then = f"cd {shlex.quote(str(keep))} && ralph report" if keep else "ralph init, in a project of your own"
            return session.finish(Stop(stop.reason, stop.why, then)).exit_code
