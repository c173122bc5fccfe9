"""Readers that several runners share: of JUnit files, and of what a probe records."""

import contextlib
import glob
import os
from collections.abc import Sequence
from pathlib import Path

import msgspec

from ralph.verify.runners import junit
from ralph.verify.runners.launch import Launch
from ralph.verify.runners.model import Status
from ralph.verify.runners.runner import Reader


class JUnitFiles(Reader):
    """Reads the reports that match some patterns, but for those that an earlier run left."""

    def __init__(self, launch: Launch, patterns: Sequence[str]) -> None:
        super().__init__(launch)
        self._patterns = patterns
        self._stale = self._written()

    def finish(self) -> None:
        for path, written in self._written().items():
            if self._stale.get(path) != written:
                junit.read(path, self.report)

    def _written(self) -> dict[Path, int]:
        folder = self.launch.folder
        times = {}
        for pattern in self._patterns:
            for name in sorted(glob.glob(os.path.expandvars(pattern), root_dir=folder, recursive=True)):  # noqa: PTH207
                if (folder / name).is_file():
                    times[folder / name] = (folder / name).stat().st_mtime_ns
        return times


class _Record(msgspec.Struct):
    """A line that a probe wrote."""

    file: str
    name: str
    status: Status
    detail: str = ""


class Records(Reader):
    """Reads the files `PROBE-*.jsonl` in the scratch folder. Even an empty one shows that the runner started."""

    def __init__(self, launch: Launch, probe: str) -> None:
        super().__init__(launch)
        self._probe = probe

    def finish(self) -> None:
        for path in sorted(self.launch.scratch.glob(f"{self._probe}-*.xml")):
            junit.read(path, self.report)
        for path in sorted(self.launch.scratch.glob(f"{self._probe}-*.jsonl")):
            self.report.from_runner = True
            with path.open(errors="replace") as lines:
                for line in lines:
                    with contextlib.suppress(msgspec.DecodeError):  # the runner died in mid-line
                        self._add(msgspec.json.decode(line, type=_Record))

    def _add(self, record: _Record) -> None:
        file = record.file.removeprefix(f"{self.launch.folder}/")
        self.report.add_case(file, record.name, record.status, record.detail)
