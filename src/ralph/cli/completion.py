"""`ralph completion`"""

import os
from pathlib import Path

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

from ralph.cli.common import examples
from ralph.errors import RalphError

SHELLS = {shell.name: shell for shell in (BashComplete, ZshComplete, FishComplete)}


@click.command(
    epilog=examples(
        'eval "$(ralph completion bash)"    # in ~/.bashrc; needs bash 4.4',
        'eval "$(ralph completion zsh)"     # in ~/.zshrc, after compinit',
        "ralph completion fish | source     # in ~/.config/fish/config.fish",
    )
)
@click.argument("shell", required=False, type=click.Choice(list(SHELLS), case_sensitive=False))
@click.pass_context
def command(ctx: click.Context, shell: str | None) -> None:
    """Print the script that completes Ralph's commands and options. The shell is $SHELL unless you name one."""
    shell = shell or Path(os.environ.get("SHELL", "")).name
    if shell not in SHELLS:
        raise RalphError("$SHELL is not bash, zsh or fish.", "Name one of them, as in `ralph completion bash`.")
    root = ctx.find_root()
    program = str(root.info_name)
    click.echo(SHELLS[shell](root.command, {}, program, f"_{program.upper()}_COMPLETE").source())
