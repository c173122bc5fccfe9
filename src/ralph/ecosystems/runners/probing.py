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

import msgspec

from ralph.ecosystems.results import Status
from ralph.ecosystems.runners.launch import Launch
from ralph.ecosystems.runners.runner import ResultReader
from ralph.system import files


def brief(launch: Launch, probe: str) -> None:
    """Tell a probe where it is, and which failures are accepted."""
    launch.env["RALPH_PROBE"] = str(launch.scratch)
    launch.write_list(f"{probe}.root", [str(launch.folder)])
    launch.write_list(f"{probe}.accepted", launch.accepted)


def narrow(launch: Launch, probe: str, suffixes: tuple[str, ...]) -> None:
    """Tell a probe which tests to run, if any of the selected ones are in its language."""
    cases = [case for case in launch.only.cases if case.file.endswith(suffixes)]
    paths = [path for path in launch.only.files if path.endswith(suffixes)]
    paths += [case.file for case in cases if not case.name]
    if cases or paths:
        launch.is_partial = True
        launch.write_list(f"{probe}.files", paths)
        launch.write_list(f"{probe}.tests", (str(case) for case in cases if case.name))


def excused(launch: Launch, probe: str) -> set[str]:
    """Read which failures a probe kept from failing its runner."""
    written = files.read_text(launch.scratch / f"{probe}.excused")
    return set(launch.accepted).intersection(written.split("\n"))


class _Record(msgspec.Struct):
    file: str
    name: str
    status: Status
    detail: str = ""
    cause: str = ""  # where it cannot be read from the detail


class Records(ResultReader, kw_only=True):
    """Reads the results that a probe wrote. Some runners let several tests have one name."""

    probe: str
    has_namesakes: bool = False

    def finish(self) -> None:
        self.report.excused = excused(self.launch, self.probe)
        for path in sorted(self.launch.scratch.glob(f"{self.probe}-*.jsonl")):
            self.report.from_runner = True
            if self.has_namesakes:
                self.report.number_namesakes()
            with path.open(encoding="utf-8", errors="replace") as lines:
                for line in lines:
                    with contextlib.suppress(msgspec.DecodeError):  # the runner died in mid-line
                        each = msgspec.json.decode(line, type=_Record)
                        self.report.add_case(each.file, each.name, each.status, each.detail, each.cause)
