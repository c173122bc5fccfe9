"""One run of one gate."""

import re
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from ralph.config import Config
from ralph.gates import baseline
from ralph.gates.gate import Gate
from ralph.gates.runners import chains, junit
from ralph.gates.runners.launch import Launch
from ralph.gates.runners.model import EVERYTHING, Case, Report, Result, Selection, Status
from ralph.gates.runners.runner import COLOURS, LONGEST_LINE, Reader, Runner
from ralph.gates.runners.table import RUNNERS, belongs_to
from ralph.gates.runners.tools import linters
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
_NOTHING_TO_CHECK = re.compile(
    r"^no tests ran|ERROR: file or directory not found|Start directory is not importable|NO TESTS RAN"
    r"|There are no \.py\[i\] files|No `?pyproject\.toml`? found"
    r"|^No tests found|No test files found|no test specified|Missing script|Could not read package\.json"
    r"|ENOENT.*package\.json|ERR_PNPM_NO_(?:SCRIPT|IMPORTER)|error TS18003|No files matching the pattern"
    r"|does not contain main module|go\.mod file not found|matched no packages|could not find `Cargo\.toml`"
    r"|there is no POM in this directory|does not contain a Gradle build|does not appear to contain CMakeLists"
    r"|error: No test modules found|error: 0 test files matching|error: no tests to run|error MSB1003"
    r"|No rule to make target [`'][\w-]+'\.  Stop|no makefile found|: cd: \S+: No such file",
    re.MULTILINE,
)
_OWN_PROGRAM = re.compile(r"(?<!\S)([\w.][\w./-]*)/bin/\w")
_LIBRARY_FRAME = re.compile(
    r"^[ \t]+at (?:.*(?:node_modules/|\bnode:|\(<anonymous>\))|java\.base/|org\.junit\.|org\.apache\.maven\.).*\n?"
    r"|^[ \t]*# /.*(?:/gems/|/ralph_probe\.rb).*\n?",
    re.MULTILINE,
)

Readers = dict[Reader, Runner | None]


def run(
    gate: Gate,
    folder: Path,
    config: Config,
    log: Path,
    *,
    env: Mapping[str, str] | None = None,
    only: Selection = EVERYTHING,
    accepted: Sequence[str] = (),
    confined: bool = False,
) -> tuple[Result, float]:
    """Run a gate in a folder, and return its result and the seconds that it took.

    `env` is laid over the environment. `only` narrows the run where the runner allows, so more tests may run.
    `accepted` names the gate's accepted failures.
    """
    sandbox = Sandbox(config.sandbox, folder)
    timeout = gate.timeout or config.quality.timeout
    with tempfile.TemporaryDirectory(prefix="ralph-gate-", ignore_cleanup_errors=True) as scratch:
        variables = {**sandbox.environment(), **(env or {})}
        launch = Launch(gate, sandbox.folder, Path(scratch).resolve(), variables, only, accepted)
        readers = prepare(launch)

        def feed(data: bytes) -> None:
            line = COLOURS.sub("", data[:LONGEST_LINE].decode(errors="replace"))
            for reader in readers:
                reader.feed(line)

        def poll() -> None:
            for reader in readers:
                reader.poll()

        argv = [shutil.which("bash") or "sh", "-c", launch.command]
        if confined:
            launch.env["TMPDIR"] = launch.env["RALPH_SCRATCH"]
            argv = confinement.wrap(argv, [launch.folder, launch.scratch])
        else:
            argv = sandbox.wrap(argv, [launch.scratch])
        outcome = process.run(process.Command(argv, launch.folder, launch.env, timeout=timeout, log=log), feed, poll)
        report = Report()
        for reader in readers:
            reader.finish()
            report.absorb(reader.report)
    result = _result(report, outcome, timeout, log)
    if only:
        result = replace(result, cases=_without_filtered(result, only), partial=launch.is_partial)
    if result.red and not baseline.unaccepted(result, accepted):
        result = replace(result, cut_short=_cut_short(launch, readers, result, report))
    details = {what: _for_a_reader(text, launch.folder) for what, text in result.details.items()}
    return replace(result, details=details, output=_for_a_reader(result.output, launch.folder)), outcome.seconds


def prepare(launch: Launch) -> Readers:
    """Set up each runner that the gate may start, and return the readers of their results."""
    for name in ("PYTEST_CURRENT_TEST", "FORCE_COLOR", "RALPH_PROBE"):
        launch.env.pop(name, None)
    (launch.scratch / "own").mkdir(exist_ok=True)
    launch.env["RALPH_SCRATCH"] = str(launch.scratch / "own")
    _activate_environment(launch)
    chains.keep_going(launch)
    linters.lift_limits(launch)
    readers: Readers = {linters.Findings(launch): None} if launch.gate.lists_findings else {}
    if launch.gate.report:
        return readers | {junit.Files(launch, [launch.gate.report]): None}
    for runner in RUNNERS:
        if runner.is_used(launch):
            readers[runner.prepare(launch)] = runner
            if launch.only:
                runner.narrow(launch)
    return readers


def _activate_environment(launch: Launch) -> None:
    """Tests that start from a virtual environment expect its other programs on PATH, as they are in CI."""
    named = _OWN_PROGRAM.search(launch.gate.body)
    if not named:
        return
    environment = (launch.folder / launch.gate.folder / named[1]).resolve()
    if (environment / "pyvenv.cfg").exists():
        launch.add_to_path("PATH", environment / "bin")


def _for_a_reader(text: str, folder: Path) -> str:
    """Drop the frames of libraries, and make paths relative, or an agent would edit the room's files."""
    return _LIBRARY_FRAME.sub("", text).replace(f"{folder}/", "").rstrip()


def _without_filtered(result: Result, only: Selection) -> dict[Case, Status]:
    """Leave out the tests that a filter by name kept from running, which some runners report as skipped."""
    asked = set(only.cases)
    return {
        case: status
        for case, status in result.cases.items()
        if status != "skipped" or case in asked or any(belongs_to(case, path) for path in only.files)
    }


def _cut_short(launch: Launch, readers: Readers, result: Result, report: Report) -> str:
    """Say what the accepted failures of a run may hide."""
    hidden = report.stopped
    if not hidden and not result.ok:
        failed = [runner.program for reader, runner in readers.items() if runner and reader.report.has_failed]
        hidden = chains.hidden(launch, failed, result.output)
    return f"An accepted failure of `{launch.gate.name}` {hidden}" if hidden else ""


def _result(report: Report, outcome: process.Outcome, timeout: float, log: Path) -> Result:
    output = printable(outcome.stdout).strip()
    timed_out = outcome.ending == "timeout"
    missing = _missing_program(outcome.code, output)
    trouble = f"timed out after {timeout:g} s" if timed_out else f"exited with {outcome.code}"
    if missing:
        trouble += f", since `{missing}` is not installed"
    if report.from_runner and outcome.code in (0, _PYTEST_FOUND_NO_TESTS):
        idle = True
    else:
        idle = not outcome.ok and bool(_NOTHING_TO_CHECK.search(output))
    return Result(
        ok=outcome.ok,
        trouble="" if outcome.ok else trouble,
        timed_out=timed_out,
        missing=missing,
        empty=idle and not (timed_out or report.cases or report.lints),
        from_runner=report.from_runner,
        cases=report.cases,
        lints={} if report.cases else report.lints,  # the frames of a traceback look like findings
        details=report.details,
        excused=frozenset(report.excused),
        former=report.former,
        output=clip(output, OUTPUT_LIMIT),
        log=str(log),
    )


def _missing_program(code: int, output: str) -> str:
    if code != _NOT_FOUND_CODE and not output.endswith("Error 127"):
        return ""
    found = _NOT_FOUND.search(output)
    return (found[1] or found[2]) if found else ""
