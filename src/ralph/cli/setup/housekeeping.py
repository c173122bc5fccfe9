"""The commands `sync`, `clean` and `completion`."""

import os
from functools import partial
from pathlib import Path

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

from ralph.checkpoints import catalog, pruning
from ralph.cli import common
from ralph.errors import RalphError
from ralph.verify.evidence import held_out
from ralph.views.style import WARN, echo
from ralph.workspace import cleaning

SHELLS = {"bash": BashComplete, "zsh": ZshComplete, "fish": FishComplete}


@click.command
@click.argument("shell", required=False, type=click.Choice(list(SHELLS), case_sensitive=False))
@click.pass_context
def completion_command(ctx: click.Context, shell: str | None) -> None:
    """Print the script that completes Ralph's commands and options. The shell is $SHELL unless you name one.

    Examples:
      eval "$(ralph completion bash)"    # in ~/.bashrc; needs bash 4.4
      eval "$(ralph completion zsh)"     # in ~/.zshrc, after compinit
      ralph completion fish | source     # in ~/.config/fish/config.fish
    """
    shell = shell or Path(os.environ.get("SHELL", "")).name
    if shell not in SHELLS:
        raise RalphError("$SHELL is not bash, zsh or fish.", "Name one of them, as in `ralph completion bash`.")
    root = ctx.find_root()
    program = str(root.info_name)
    click.echo(SHELLS[shell](root.command, {}, program, f"_{program.upper()}_COMPLETE").source())


@click.command
@click.option(
    "--skills-dir",
    "-s",
    type=common.PATH,
    metavar="FOLDER",
    help="Where the skills are; by default ./skills if it exists, and else the bundled ones.",
)
@common.flag("--bundled", help="Install the bundled skills, even where ./skills exists.")
@common.flag("--remove", "-r", help="Remove every skill that Ralph installed.")
def sync_command(skills_dir: Path | None, bundled: bool, remove: bool) -> None:
    """Install skills in ~/.claude/skills, where Claude Code offers them by name.

    Ralph never overwrites or removes a skill that it did not install. Its own commands work without this.

    Examples:
      ralph sync
      ralph sync --skills-dir ~/team/skills
      ralph sync --remove
    """
    from ralph import skills
    from ralph.authoring.sync import Installer

    if skills_dir and bundled:
        raise RalphError("`--skills-dir` and `--bundled` both say where the skills are.", "Give one of them.")
    own = common.project() / "skills"
    installer = Installer(skills.installed_folder().resolve(), say=echo, warn=partial(echo, WARN))
    if remove:
        installer.remove()
    else:
        usual = own if own.is_dir() and not bundled else skills.BUNDLED
        installer.install(skills_dir or usual)


@click.command
@click.option(
    "--older-than", "age", type=common.Duration(), default="30d", help="The least age, such as 12h; by default 30d."
)
@common.flag("--dry-run", "-d", help="List what would go, and remove nothing.")
@common.json_option
def clean_command(age: float, dry_run: bool, as_json: bool) -> None:
    """Remove the transcripts, gate logs and kept attempts of old runs, and the workspaces.

    Commits, the journal, and all that a live or resumable run needs stay.

    Examples:
      ralph clean --dry-run
      ralph clean --older-than 7d
    """
    journal = common.journal()
    pruned = pruning.prune(journal, age, dry_run=dry_run)
    repositories = catalog.repositories(journal).values()
    freed = cleaning.free(repositories, dry_run=dry_run)
    if not dry_run:
        for git in repositories:
            held_out.remove_logs(git)
    common.present(as_json, "checkpoints.cleaned", pruned, freed, common.verbose())
