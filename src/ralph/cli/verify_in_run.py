"""`ralph verify` as an agent runs it: the living run is asked, and its answer is written for a model."""

from pathlib import Path

import click
import msgspec

from ralph.cli import common
from ralph.errors import RalphError
from ralph.system import line
from ralph.verify import feedback
from ralph.verify.model import Verdict


def ask(folder: Path, *, allow_test_changes: bool, format: str) -> int | None:
    """Show the run's answer and return the exit code. None if no run is working in this folder."""
    answer = line.ask({"folder": str(folder.absolute())})
    if answer is None:
        return None
    if "cause" in answer:
        raise RalphError(answer["cause"], answer["cure"])
    told = msgspec.convert(answer["feedback"], feedback.Feedback)
    passed = told.passes(declared=allow_test_changes)
    if format == "json":
        findings = list(map(msgspec.structs.asdict, told.findings))
        common.print_json({"passed": passed, "findings": findings, "proof": told.proof})
    elif format == "text":
        click.echo(feedback.text(told))
    else:
        from ralph.checking import report
        from ralph.cli import verifying

        verdict = Verdict("HEAD", told.findings, proof=told.proof)
        verifying.show(report.of(verdict, None, (), lambda _: allow_test_changes), folder, format)
    return 0 if passed else 2
