"""`ralph sync`"""

from pathlib import Path

import click

from ralph.cli.common import examples, project
from ralph.errors import RalphError
from ralph.journal.events import Notice
from ralph.views import style


@click.command(epilog=examples("ralph sync", "ralph sync --skills-dir ~/team/skills", "ralph sync --remove"))
@click.option(
    "--skills-dir",
    "-s",
    type=click.Path(path_type=Path),
    metavar="FOLDER",
    help="Where the skills are; by default ./skills if it exists, and else the bundled ones.",
)
@click.option("--bundled", is_flag=True, help="Install the bundled skills, even where ./skills exists.")
@click.option("--remove", "-r", is_flag=True, help="Remove every skill that Ralph installed.")
def command(skills_dir: Path | None, bundled: bool, remove: bool) -> None:
    """Install skills in ~/.claude/skills, where Claude Code offers them by name.

    Ralph never overwrites or removes a skill that it did not install. Its own commands work without this.
    """
    from ralph import skills
    from ralph.authoring import sync

    if skills_dir and bundled:
        raise RalphError("`--skills-dir` and `--bundled` both say where the skills are.", "Give one of them.")
    own = project() / "skills"
    if remove:
        sync.remove(skills.installed_folder(), _say)
    else:
        usual = own if own.is_dir() and not bundled else skills.BUNDLED
        sync.install(skills_dir or usual, skills.installed_folder(), _say)


def _say(notice: Notice) -> None:
    style.echo(style.WARN if notice.level == "warning" else "", notice.text)
