"""What `ralph init` says about a project's checks, and its trial run of them."""

import tempfile
from pathlib import Path

import click

from ralph import config
from ralph.authoring import scaffold
from ralph.config import Config
from ralph.errors import RalphError
from ralph.gates import definitions, standing
from ralph.gates.detection.model import Detected
from ralph.gates.gate import Gate
from ralph.gates.runners import running
from ralph.views import layouts
from ralph.views.style import WARN, echo


def show_listed(folder: Path, detected: Detected) -> None:
    checks, settings = scaffold.checks(folder), _settings(folder)
    defined = definitions.of_folder(folder, settings)
    layouts.show("checks.listed", checks, settings, defined, detected.containers, defined.problems(folder))


def offer_a_run(folder: Path) -> None:
    """Ask whether to run the checks once, and say which pass and how many tests each names."""
    defined = definitions.of_folder(folder, _settings(folder))
    if not defined.gates or not click.confirm("\nRun the checks once now?", default=True):
        return
    logs = Path(tempfile.mkdtemp(prefix="ralph-init-"))
    steps = [Gate(name="prepare", command=command) for command in defined.config.quality.prepare]
    results = {}
    # These run in the user's own folder, where a hook of pre-commit would write its fixes.
    gates = [gate for gate in defined.gates if not gate.body.startswith("pre-commit ")]
    for number, gate in enumerate([*steps, *gates], 1):
        results[gate] = running.run(gate, folder, defined.config, logs / f"{number}.log")
        layouts.show("checks.tried", gate, results[gate])
    for warning in standing.without_names({gate: results[gate] for gate in gates}):
        echo(WARN, warning)
    if any(result.red for result in results.values()):
        echo(WARN, "Correct a wrong command in CLAUDE.md. `ralph baseline accept` sets a true failure aside.")


def _settings(folder: Path) -> Config:
    """A broken ralph.toml is for other commands to report."""
    try:
        return config.load(folder)
    except RalphError:
        return Config()
