"""What passes between Ralph and a probe, which is code that it loads into a runner.

They share the folder `$RALPH_PROBE`. A probe takes that variable away, so that a runner which a test starts is not
heard. These files have an item on each line:

    PROBE.root       the gate's folder, from which files are named
    PROBE.accepted   failures that must not fail the runner
    PROBE.files      files whose tests are to run, and
    PROBE.tests      single tests that are to run; if neither exists, all are
    PROBE.excused    from the probe: the accepted failures that it saw
    PROBE-*.jsonl    from the probe: results. Even an empty file shows that the runner started.
"""

import contextlib
from typing import TextIO

import msgspec

from ralph.ecosystems.results import Status
from ralph.ecosystems.runners.launch import Launch
from ralph.ecosystems.runners.runner import ResultReader, Runner


class _Record(msgspec.Struct):
    file: str
    name: str
    status: Status
    detail: str = ""
    cause: str = ""  # where it cannot be read from the detail


class Records(ResultReader):
    """Reads the results that a probe wrote, a file for each run."""

    suffix = "jsonl"

    def finish(self) -> None:
        for path in sorted(self.launch.scratch.glob(f"{self.runner.name}-*.{self.suffix}")):
            self.report.from_runner = True
            if self.runner.has_namesakes:
                self.report.number_namesakes()
            with path.open(encoding="utf-8", errors="replace") as stream:
                self.read(stream)

    def read(self, stream: TextIO) -> None:
        for line in stream:
            with contextlib.suppress(msgspec.DecodeError):  # the runner died in mid-line
                record = msgspec.json.decode(line, type=_Record)
                self.report.add_case(*msgspec.structs.astuple(record))


class ProbedRunner(Runner, frozen=True):
    """A runner with a probe of its own name."""

    reader = Records

    def adjust(self, launch: Launch) -> None:
        """Also tell the probe where it is, and which failures are accepted."""
        super().adjust(launch)
        launch.env["RALPH_PROBE"] = str(launch.scratch)
        launch.write(f"{self.name}.root", f"{launch.folder}\n")
        launch.write_list(f"{self.name}.accepted", launch.accepted)

    def narrow(self, launch: Launch) -> None:
        """Tell the probe which tests to run, if any of the selected ones are in its language."""
        cases = [case for case in launch.only.cases if case.file.endswith(self.suffixes)]
        paths = [path for path in launch.only.files if path.endswith(self.suffixes)]
        paths += [case.file for case in cases if not case.name]
        if cases or paths:
            launch.is_partial = True
            launch.write_list(f"{self.name}.files", paths)
            launch.write_list(f"{self.name}.tests", (str(case) for case in cases if case.name))
