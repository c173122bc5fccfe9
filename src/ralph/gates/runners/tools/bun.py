"""`bun test`, which is read from what it prints: its JUnit report has no messages, and no file that failed to load."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from ralph.gates.runners.launch import Launch
from ralph.gates.runners.model import DETAIL_LIMIT, Status
from ralph.gates.runners.runner import COLOURS, LONGEST_LINE, Reader, Runner
from ralph.gates.runners.tools.node import SUFFIXES
from ralph.gates.runners.wrapping import wrap

_FILE = re.compile(r"(\S.*\.[cm]?[jt]sx?):$")
_RESULT = re.compile(r"\((pass|fail|skip|todo)\) (.*?)(?: \[[\d.]+m?s\])?$")
_SUMMARY = re.compile(r"\d+ tests? (?:failed|skipped|todo):$| *\d+ pass$")  # which repeats results, without files
_STATUSES: dict[str, Status] = {"pass": "passed", "fail": "failed"}


class BunTest(Runner):
    program = re.compile(r"\bbun (?:-\S+ )*test\b")
    manifests = ("bun.lock", "bun.lockb", "bunfig.toml")

    def prepare(self, launch: Launch) -> Reader:
        wrap(launch, "bun test", drop=["--bail", "--bail=*", "--only-failures", "--dots"], start="bun.sh")
        return _Transcripts(launch)

    def narrow(self, launch: Launch) -> None:
        names = [Path(path).name for path in launch.only.all_files if path.endswith(SUFFIXES)]
        if names and not launch.passes_operands("bun test", "--timeout|--preload"):
            wrap(launch, "bun test", add=[*names, "--pass-with-no-tests"])


class _Transcripts(Reader):
    """Reads the output of each call, which opens with the folder that it ran in."""

    def finish(self) -> None:
        for path in sorted(self.launch.scratch.glob("bun-*.log")):
            self.report.from_runner = True
            with path.open(encoding="utf-8", errors="replace") as stream:
                package = os.path.relpath(stream.readline().rstrip("\n") or ".", self.launch.folder)
                lines = iter(lambda: stream.readline(LONGEST_LINE), "")
                self._read((COLOURS.sub("", line.rstrip("\n")) for line in lines), package)

    def _read(self, lines: Iterable[str], package: str) -> None:
        file = said = ""
        is_unhandled = False
        for line in lines:
            heading = _FILE.match(line)
            if is_unhandled and (heading or (line.startswith("-----") and said.strip())):
                self.report.add_case(file, "", "failed", said)
                is_unhandled = False
            if heading and (self.launch.folder / package / heading[1]).is_file():
                file, said = os.path.normpath(f"{package}/{heading[1]}"), ""
            elif _SUMMARY.match(line):
                file = ""
            elif file and (result := _RESULT.match(line)):
                self.report.add_case(file, result[2], _STATUSES.get(result[1], "skipped"), said)
                said = ""
            elif file and line == "# Unhandled error between tests":
                is_unhandled, said = True, ""
            elif not line.startswith("-----"):
                said = f"{said}{line}\n"[-DETAIL_LIMIT:]
