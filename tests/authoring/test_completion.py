import subprocess
from pathlib import Path

import pytest

from support import tools
from support.project import RALPH
from support.tmux import Tmux


@pytest.fixture(autouse=True)
def on_path(project):
    project.env["PATH"] += f":{Path(RALPH).parent}"


def test_bash_completes_commands_and_options(project):
    script = (
        'eval "$(ralph completion bash)"; '
        'try() { COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); COMPREPLY=(); '
        '_ralph_completion ralph; echo "${COMPREPLY[*]}"; }; '
        "try ralph sy; try ralph tasks --br"
    )
    done = subprocess.run(["bash", "-c", script], env=project.env, text=True, capture_output=True)
    assert done.stdout == "sync\n--branch\n", done.stderr


def test_fish_completes_commands(project):
    script = "ralph completion fish | source; complete -C 'ralph sy'"
    done = subprocess.run(
        [tools.program("fish", "fish"), "-c", script], env=project.env, text=True, capture_output=True
    )
    assert done.stdout.startswith("sync\tInstall the skills"), done.stderr


def test_zsh_completes_options(project):
    rc = 'autoload -U compinit; compinit -u\neval "$(ralph completion zsh)"\nPS1="ready> "\n'
    Path(project.env["HOME"], ".zshrc").write_text(rc)
    with Tmux(project, tools.program("zsh", "zsh"), "-d") as terminal:
        terminal.shows("ready>")
        terminal.press("ralph tasks --br", "Tab")
        assert terminal.shows("ralph tasks --branch")


def test_shell_is_taken_from_the_environment(ralph, monkeypatch):
    monkeypatch.setenv("SHELL", "/bin/zsh")
    assert ralph("completion", name="wralph").out.startswith("#compdef wralph")
    monkeypatch.setenv("SHELL", "/bin/csh")
    assert ralph("completion").code == 1
