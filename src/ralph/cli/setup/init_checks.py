"""What `ralph init` says about a project's checks, and its trial run of them."""

import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import click

from ralph import config
from ralph.authoring import scaffold
from ralph.config import Config
from ralph.config.quality import Check
from ralph.ecosystems.results import Result
from ralph.errors import RalphError
from ralph.gates import definitions, standing
from ralph.gates.detection.model import Detected, LeftOut, sentences
from ralph.gates.gate import Gate
from ralph.gates.runners import running
from ralph.text import listing, one_line, plural
from ralph.views.style import FAIL, PASS, SKIP, WARN, columns, dim, dotted, echo, show

_LAST_LINES = 6


def show_listed(folder: Path, detected: Detected) -> None:
    """Show the checks in CLAUDE.md, what was left out of them, and what they lack."""
    echo()
    if checks := scaffold.checks(folder):
        echo("Checks, from CLAUDE.md:")
        _show_checks(checks)
    else:
        echo(WARN, "No checks yet. Ralph looks again after each attempt; you can also list yours in CLAUDE.md.")
    settings = _settings(folder)
    for command in settings.quality.prepare:
        echo(SKIP, "Before them, from ralph.toml: ", dim(one_line(command)))
    defined = definitions.of_folder(folder, settings)
    for service in defined.config.quality.services:
        echo(SKIP, "Beside them, the dev server: ", dim(one_line(service.command)))
    show((SKIP, each) for each in defined.left_out)
    if detected.containers:
        echo(WARN, f"CI runs the tests beside {listing(detected.containers)}, which Ralph does not start by itself.")
    for problem in defined.problems(folder):
        echo(WARN, str(problem))


def show_proposed(added: Sequence[Gate], left_out: Sequence[LeftOut]) -> None:
    """Show what became of the checks that the agent proposed."""
    if added:
        echo(PASS, f"Added {plural(len(added), 'check')} that the agent proposed:")
        _show_checks(added)
    show((SKIP, each) for each in sentences(left_out))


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
        _show_result(gate, results[gate])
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


def _show_checks(checks: Iterable[Check]) -> None:
    show(("  ", *row) for row in columns((check.name, dim(one_line(check.command))) for check in checks))


def _show_result(gate: Gate, result: Result) -> None:
    named = f"named {plural(len(result.cases), 'test')}" if gate.kind == "tests" else ""
    facts = dim(dotted(named, result.summary, f"{result.seconds:.1f} s"))
    if not result.red:
        echo(PASS, f"{gate.name} passed  ", facts)
    else:
        echo(FAIL, f"{gate.name} failed  ", facts)
        show(("    ", dim(one_line(line))) for line in [*result.output.splitlines()[-_LAST_LINES:], result.log])
