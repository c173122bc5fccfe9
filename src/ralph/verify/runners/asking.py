"""Asking test runners for results by name: through the environment, so that it works behind `make test` too."""

import contextlib
import glob
import os
import re
import shlex
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from ralph.system import files
from ralph.verify.gates.gate import Gate
from ralph.verify.gates.survey import Survey
from ralph.verify.runners import junit
from ralph.verify.runners.model import Report, Status

_PROBES = Path(__file__).with_name("probes")
_SCRIPT_LIMIT = 2**20
# pytest expands this variable, which is set only where a test starts a pytest of its own.
_PYTEST_REPORT = "pytest$PYTEST_CURRENT_TEST.junit"
_PYTEST_STOPS_EARLY = re.compile(
    r"((?i:pytest)\b[^;&|]*?)(?: (?:-x|--exitfirst|--maxfail[ =]\d+)(?!\S)|(?<= -[qv])x|(?<= -)x(?=[qvs]))"
)


class _Record(msgspec.Struct):
    """A line that a probe wrote."""

    file: str
    name: str
    status: Status
    detail: str = ""


class Inquiry:
    """One run of one gate. With `only`, runners that can do so run just those test files."""

    def __init__(self, gate: Gate, folder: Path, scratch: Path, only: Sequence[str] = ()) -> None:
        self._gate = gate
        self._folder = folder
        self._scratch = scratch
        self._only = only
        self._scripts = _scripts(gate, folder)
        self._uses_unittest = bool(re.search(r"unittest|manage\.py test", self._scripts))
        behind = self._scripts.removeprefix(gate.command)
        # Where a script sets the path, pytest would fail for want of the plug-in.
        self._stops_early = bool(_PYTEST_STOPS_EARLY.search(behind)) and "PYTHONPATH" not in self._scripts
        self._stale = self._own_reports()
        self._taken = 0

    @property
    def command(self) -> str:
        """Stopping at a known failure would hide the new ones behind it."""
        command = _PYTEST_STOPS_EARLY.sub(r"\1", self._gate.command)
        if self._uses_unittest:
            command = re.sub(r"\bPYTHONPATH=", "PYTHONPATH=$RALPH_SCRATCH/python:", command)
        return command

    def environment(self, inherited: Mapping[str, str]) -> dict[str, str]:
        env = {name: value for name, value in inherited.items() if name not in ("PYTEST_CURRENT_TEST", "FORCE_COLOR")}
        env |= {"RALPH_SCRATCH": str(self._scratch), "RUFF_OUTPUT_FORMAT": "concise"}
        if self._gate.report:
            return env
        env |= {"RALPH_PROBE": str(self._scratch), "RALPH_ONLY": "\n".join(self._only)}
        for name, words in ("PYTEST_ADDOPTS", self._pytest()), ("NODE_OPTIONS", self._node()), ("GOFLAGS", self._go()):
            if words:
                env[name] = f"{env.get(name, '')} {words}".strip()
        if self._stops_early:
            _prepend(env, "PYTHONPATH", self._probe("ralph_keep_going.py", "python").parent)
        if self._uses_unittest:
            _prepend(env, "PYTHONPATH", self._probe("sitecustomize.py", "python").parent)
        if self._is_about("Cargo.toml", r"cargo") and (cargo := shutil.which("cargo", path=env.get("PATH"))):
            env["RALPH_CARGO"] = cargo
            _prepend(env, "PATH", self._probe("cargo", "bin").parent)
        return env

    def poll(self) -> None:
        """Move pytest's report aside, before a second pytest in the same command overwrites it."""
        with contextlib.suppress(FileNotFoundError):
            (self._scratch / _PYTEST_REPORT).rename(self._scratch / f"pytest-{self._taken}.xml")
            self._taken += 1

    def collect(self, report: Report) -> None:
        self.poll()
        fresh = [path for path, written in self._own_reports().items() if self._stale.get(path) != written]
        for path in (*sorted(self._scratch.glob("*.xml")), *fresh):
            junit.read(path, report)
        for path in sorted(self._scratch.glob("*.jsonl")):
            report.from_runner = True
            with path.open(errors="replace") as lines:
                for line in lines:
                    with contextlib.suppress(msgspec.DecodeError):  # the runner died in mid-line
                        record = msgspec.json.decode(line, type=_Record)
                        file = record.file.removeprefix(f"{self._folder.resolve()}/")
                        report.add_case(file, record.name, record.status, record.detail)

    def _own_reports(self) -> dict[Path, int]:
        """The reports that the command itself asks for, and when they were written."""
        named = re.findall(r"""--junit-?xml[= ]["']?([^\s"';&|]+)""", self._scripts)
        patterns = [self._gate.report] if self._gate.report else named
        found = (glob.glob(os.path.expandvars(each), root_dir=self._folder, recursive=True) for each in patterns)  # noqa: PTH207
        paths = (self._folder / name for names in found for name in sorted(names))
        return {path: path.stat().st_mtime_ns for path in paths if path.is_file()}

    def _pytest(self) -> str:
        words = [f"--junitxml={self._scratch / _PYTEST_REPORT}", "-o", "junit_family=xunit1"]
        words += ["--continue-on-collection-errors", "--maxfail=0"]
        words += ["-p", "ralph_keep_going"] if self._stops_early else []
        if names := [Path(path).name for path in self._only if path.endswith(".py")]:
            words += ["-o", f"python_files={shlex.join(names)}"]
        return shlex.join(words)

    def _node(self) -> str:
        if not self._is_about("package.json", "node|npm|npx|pnpm|yarn|jest|vitest|mocha"):
            return ""
        probe = self._probe("node.cjs", "node")
        words = [f'--require="{probe}"']
        if re.search(r"\b(?:node|tsx)\b[^;&|\n]* --test(?![\w-])", self._scripts):
            words += [f'--test-reporter="{self._probe("node-test.cjs", "node")}"', "--test-reporter-destination=stdout"]
            if "--test-reporter" not in self._scripts:
                words.append("--test-reporter=spec")
            if "--test-reporter-destination" not in self._scripts:
                words.append("--test-reporter-destination=stdout")
        return " ".join(words)

    def _go(self) -> str:
        if self._gate.lists_findings or not self._is_about("go.mod", "go test"):
            return ""
        # The variable would hide what the user has set with `go env -w`.
        homes = (
            os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config",
            Path.home() / "Library/Application Support",
        )
        saved = b"".join(files.read(Path(home, "go", "env")) or b"" for home in homes).decode(errors="replace")
        own = [] if os.environ.get("GOFLAGS") else re.findall(r"^GOFLAGS=(.*)", saved, re.MULTILINE)
        return " ".join([*own, "-v"])

    def _is_about(self, manifest: str, words: str) -> bool:
        return (self._folder / manifest).exists() or bool(re.search(rf"\b(?:{words})\b", self._scripts))

    def _probe(self, name: str, place: str) -> Path:
        """A copy, because a sandbox may hide the folder that Ralph is installed in."""
        (self._scratch / place).mkdir(exist_ok=True)
        copy = Path(shutil.copyfile(_PROBES / name, self._scratch / place / name))
        copy.chmod(0o755)
        return copy


def _scripts(gate: Gate, folder: Path) -> str:
    """The command, and the text of the scripts that it is likely to run."""
    text = "\n".join([gate.command, *(_start_of(folder / script) for script in gate.scripts)])
    for word, file in ("make", "Makefile"), ("just", "justfile"):
        if re.search(rf"\b{word}\b", text):
            text += f"\n{_start_of(folder / file)}"
    if re.search(r"\b(?:npm|pnpm|yarn|bun)\b", text):
        waiting = Survey(folder, ["package.json"], lambda name: files.read(folder / name)).package("scripts")
        while called := waiting.keys() & set(re.findall(r"[\w:.-]+", text)):
            text += "".join(f"\n{waiting.pop(name)}" for name in sorted(called))
    return text


def _start_of(file: Path) -> str:
    try:
        with file.open(errors="replace") as stream:
            return stream.read(_SCRIPT_LIMIT)
    except (OSError, ValueError):
        return ""


def _prepend(env: dict[str, str], name: str, folder: Path) -> None:
    env[name] = os.pathsep.join(filter(None, [str(folder), env.get(name)]))
