"""One run of one gate."""

import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from ralph.config import Config
from ralph.ecosystems import catalog
from ralph.ecosystems.python.runners import activate_environment
from ralph.ecosystems.results import COLOURS, EVERYTHING, Case, Result, RunnerReport, Selection, Status
from ralph.ecosystems.runners import junit, linters, wrapping
from ralph.ecosystems.runners.launch import Launch
from ralph.ecosystems.runners.runner import LONGEST_LINE, ResultReader
from ralph.ecosystems.runners.table import RUNNERS, belongs_to
from ralph.gates import baseline
from ralph.gates.gate import Gate
from ralph.gates.runners import chains
from ralph.system import confinement, process
from ralph.system.sandbox import Sandbox
from ralph.text import clip, printable

OUTPUT_LIMIT = 4000
_PYTEST_FOUND_NO_TESTS = 5
_NOT_FOUND_CODE = 127
_NOT_FOUND = re.compile(
    r"(\S+): (?:(?:command )?not found$|No such file or directory\nmake.*Error 127$)|command not found: (\S+)$",
    re.MULTILINE,
)
# The last words of Poetry and of uv, which do not exit with the shell's code.
_NOT_LAUNCHED = re.compile(
    r"^(?:Command not found: (\S+)|error: Failed to spawn: `?([^\s`]+)`?\n.*\(os error 2\))\Z", re.MULTILINE
)


def run(
    gate: Gate,
    folder: Path,
    config: Config,
    log: Path,
    *,
    env: Mapping[str, str] = {},
    only: Selection = EVERYTHING,
    accepted: Sequence[str] = (),
    confined: bool = False,
) -> Result:
    """Run a gate in a folder.

    `env` is laid over the environment. `only` narrows the run where the runner allows, so more tests may run.
    `accepted` names the gate's accepted failures.
    """
    sandbox = Sandbox(config.sandbox, folder)
    # Some variables know no quotes, such as `RUBYOPT`.
    temporary = None if re.fullmatch(r"[\w./-]+", os.path.realpath(tempfile.gettempdir())) else "/tmp"
    with tempfile.TemporaryDirectory(prefix="ralph-gate-", dir=temporary, ignore_cleanup_errors=True) as scratch:
        launch = Launch(
            command=gate.command,
            scripts=chains.text_of(gate, sandbox.folder),
            env={**sandbox.environment(), **env},
            folder=sandbox.folder,
            scratch=Path(scratch).resolve(),
            place=gate.folder,
            runs_tests=gate.kind == "tests",
            lists_findings=gate.lists_findings,
            only=replace(only, cases=tuple(case.unnumbered for case in only.cases)),
            accepted=accepted,
        )
        readers = prepare(launch, gate.report)

        def feed(data: bytes) -> None:
            line = COLOURS.sub("", data[:LONGEST_LINE].decode(errors="replace"))
            for reader in readers:
                reader.feed(line)

        def poll() -> None:
            for reader in readers:
                reader.poll()

        argv = process.shell(launch.command)
        if confined:
            ports = [int(port) for each in config.quality.services if (port := launch.env.get(f"{each.variable}_PORT"))]
            argv = confinement.wrap(argv, confinement.Limits(sandbox, launch.scratch, ports))
        else:
            argv = sandbox.wrap(argv, [launch.scratch])
        command = process.Command(
            argv, launch.folder, launch.env, timeout=gate.timeout or config.quality.timeout, log=log
        )
        outcome = process.run(command, feed, poll)
        report = RunnerReport()
        for reader in readers:
            reader.close()
            report.absorb(reader.report)
    result = _result(report, outcome, command)
    if only:
        result = replace(result, cases=_without_filtered(result, only), partial=launch.is_partial)
    if result.red and not baseline.unaccepted(result, accepted):
        failed = [reader.runner.program for reader in readers if reader.runner.program and reader.report.has_failed]
        hidden = report.stopped
        if not (hidden or result.ok):
            hidden = chains.hidden(gate, launch, failed, result.output)
        if hidden:
            return replace(result, cut_short=f"An accepted failure of `{gate.name}` {hidden}")
    return result


def prepare(launch: Launch, report: str = "") -> list[ResultReader]:
    """Set up each runner that a command may start, and return the readers of their results.

    A `report` is the JUnit file that the command writes itself. Then no runner is touched.
    """
    for name in ("PYTEST_CURRENT_TEST", "FORCE_COLOR", "RALPH_PROBE"):
        launch.env.pop(name, None)
    (launch.scratch / "own").mkdir(exist_ok=True)
    launch.env["RALPH_SCRATCH"] = str(launch.scratch / "own")
    activate_environment(launch)
    for ecosystem in catalog.ECOSYSTEMS.values():
        for adjustment in ecosystem.adjustments:
            wrapping.adjust(launch, adjustment)
    readers: list[ResultReader] = [linters.Findings(launch)] if launch.lists_findings else []
    if report:
        return [*readers, junit.ReportFiles(launch, patterns=[report])]
    for runner in RUNNERS:
        if runner.is_likely(launch):
            runner.adjust(launch)
        elif not runner.always:
            continue
        readers.append(runner.prepare(launch))
        if launch.only:
            runner.narrow(launch)
    return readers


def _without_filtered(result: Result, only: Selection) -> dict[Case, Status]:
    """Leave out the tests that a filter by name kept from running, which some runners report as skipped."""
    asked = set(only.cases)
    return {
        case: status
        for case, status in result.cases.items()
        if status != "skipped" or case in asked or any(belongs_to(case, path) for path in only.files)
    }


def _result(report: RunnerReport, outcome: process.Outcome, command: process.Command) -> Result:
    def for_a_reader(text: str) -> str:
        """Drop the frames of libraries, and make paths relative, or an agent would edit the room's files."""
        own = "\n".join(line for line in text.split("\n") if not catalog.PHRASES.library_frame.match(line))
        return own.replace(f"{command.folder}/", "").rstrip()

    output = printable(outcome.stdout).strip()
    timed_out = outcome.ending == "timeout"
    missing = _missing_program(outcome.code, output)
    trouble = f"timed out after {command.timeout:g} s" if timed_out else f"exited with {outcome.code}"
    if missing:
        trouble += f", since `{missing}` is not installed"
    if report.from_runner and outcome.code in (0, _PYTEST_FOUND_NO_TESTS):
        idle = True
    else:
        idle = not outcome.ok and bool(catalog.PHRASES.nothing_to_check.search(output))
    # A warning of Python's about the linter's own code has the layout of a finding.
    lints = {lint: count for lint, count in report.lints.items() if "/site-packages/" not in lint.file}
    return Result(
        ok=outcome.ok,
        trouble="" if outcome.ok else trouble,
        timed_out=timed_out,
        missing=missing,
        empty=idle and not (timed_out or report.cases or report.lints),
        from_runner=report.from_runner,
        cases=report.cases,
        lints={} if report.cases else lints,  # the frames of a traceback look like findings
        details={what: for_a_reader(text) for what, text in report.details.items()},
        excused=frozenset(report.excused),
        causes={case: for_a_reader(text) for case, text in report.causes.items()},
        output=for_a_reader(clip(output, OUTPUT_LIMIT)),
        log=str(command.log),
        seconds=outcome.seconds,
    )


def _missing_program(code: int, output: str) -> str:
    is_from_shell = code == _NOT_FOUND_CODE or output.endswith("Error 127")
    found = (_NOT_FOUND if is_from_shell else _NOT_LAUNCHED).search(output)
    return (found[1] or found[2]) if code and found else ""
