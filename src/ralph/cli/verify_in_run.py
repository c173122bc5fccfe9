"""`ralph verify` as an agent runs it: the living run is asked, and its answer is written for a model."""

from pathlib import Path

import click
import msgspec

from ralph.cli import common
from ralph.errors import RalphError
from ralph.system import line
from ralph.verify import feedback


def ask(folder: Path, *, allow_test_changes: bool, as_json: bool) -> int | None:
    """Show the run's answer and return the exit code. None if no run is working in this folder."""
    answer = line.ask({"folder": str(folder.absolute())})
    if answer is None:
        return None
    if "cause" in answer:
        raise RalphError(answer["cause"], answer["cure"])
    told = msgspec.convert(answer["feedback"], feedback.Feedback)
    passed = told.passes(declared=allow_test_changes)
    if as_json:
        findings = list(map(msgspec.structs.asdict, told.findings))
        common.print_json({"passed": passed, "findings": findings, "proof": told.proof})
    else:
        click.echo(feedback.text(told))
    return 0 if passed else 2
