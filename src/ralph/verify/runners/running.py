"""One run of one gate."""

import os
import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from ralph.config import Config
from ralph.system import process
from ralph.system.repo.checkout import Checkout
from ralph.system.sandbox import Sandbox
from ralph.text import clip, printable
from ralph.verify.gates.gate import Gate
from ralph.verify.runners import console
from ralph.verify.runners.asking import Inquiry
from ralph.verify.runners.model import Report, Result

OUTPUT_LIMIT = 4000
_LONGEST_LINE = 2000
_COLOURS = re.compile(r"\x1b\[[\d;]*m|\x1b\(B")
_PYTEST_FOUND_NO_TESTS = 5
_NOT_FOUND_CODE = 127
_NOT_FOUND = re.compile(r"(\S+): (?:(?:command )?not found$|No such file or directory\nmake.*Error 127$)", re.MULTILINE)
_NOTHING_TO_CHECK = re.compile(
    r"^no tests ran|ERROR: file or directory not found|Start directory is not importable|NO TESTS RAN"
    r"|There are no \.py\[i\] files|No `?pyproject\.toml`? found"
    r"|^No tests found|No test files found|no test specified|Missing script|Could not read package\.json"
    r"|ENOENT.*package\.json|ERR_PNPM_NO_(?:SCRIPT|IMPORTER)|error TS18003|No files matching the pattern"
    r"|does not contain main module|go\.mod file not found|matched no packages|could not find `Cargo\.toml`"
    r"|No rule to make target [`'][\w-]+'\.  Stop|no makefile found|: cd: \S+: No such file",
    re.MULTILINE,
)


def run(gate: Gate, checkout: Checkout, config: Config, log: Path, only: Sequence[str] = ()) -> tuple[Result, float]:
    """The result, and the seconds that it took."""
    sandbox, timeout = Sandbox(config.sandbox, checkout.folder), gate.timeout or config.quality.timeout
    report, folder = Report(), sandbox.folder
    readers: list[console.Linter | console.GoTest | console.CargoTest] = []
    readers += [console.Linter(report, folder)] if gate.lists_findings else []
    readers += [] if gate.report else [console.GoTest(report, folder), console.CargoTest(report)]

    def on_line(data: bytes) -> None:
        line = _COLOURS.sub("", data[:_LONGEST_LINE].decode(errors="replace"))
        for reader in readers:
            reader.feed(line)

    with tempfile.TemporaryDirectory(prefix="ralph-gate-", ignore_cleanup_errors=True) as scratch:
        inquiry = Inquiry(gate, folder, Path(scratch), only)
        argv = sandbox.wrap([shutil.which("bash") or "sh", "-c", inquiry.command], [Path(scratch)])
        env = inquiry.environment(_with_own_code(sandbox.environment(), checkout))
        command = process.Command(argv, folder, env, timeout=timeout, log=log)
        outcome = process.run(command, on_line, inquiry.poll)
        inquiry.collect(report)
    output, timed_out = printable(outcome.stdout).strip(), outcome.ending == "timeout"
    if report.from_runner and outcome.code in (0, _PYTEST_FOUND_NO_TESTS):
        idle = True
    else:
        idle = not outcome.ok and bool(_NOTHING_TO_CHECK.search(output))
    trouble = f"timed out after {timeout:g} s" if timed_out else f"exited with {outcome.code}"
    lacks = _NOT_FOUND.search(output) if outcome.code == _NOT_FOUND_CODE or output.endswith("Error 127") else None
    trouble += f", since `{lacks[1]}` is not installed" if lacks else ""
    result = Result(
        ok=outcome.ok,
        trouble="" if outcome.ok else trouble,
        timed_out=timed_out,
        missing=lacks[1] if lacks else "",
        empty=idle and not (timed_out or report.cases or report.lints),
        from_runner=report.from_runner,
        cases=report.cases,
        lints={} if report.cases else report.lints,  # the frames of a traceback look like findings
        details=report.details,
        output=clip(output, OUTPUT_LIMIT),
        log=str(log),
    )
    return result, outcome.seconds


def _with_own_code(env: dict[str, str], checkout: Checkout) -> dict[str, str]:
    """In a linked worktree that borrows Python's environment, an editable install would import another tree's code."""
    folder, source = checkout.folder, checkout.folder / "src"
    installable = any((folder / name).exists() for name in ("pyproject.toml", "setup.py"))
    if checkout.git.dir == checkout.git.common or not installable or (folder / ".venv").exists():
        return env
    own = source if source.is_dir() and not (source / "__init__.py").exists() else folder
    return env | {"PYTHONPATH": os.pathsep.join(filter(None, [str(own), env.get("PYTHONPATH")]))}
