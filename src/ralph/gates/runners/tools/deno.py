"""`deno test`, which is read from what it prints: `deno task` starts it where no wrapper can reach."""

import posixpath
import re

from ralph.gates.runners.launch import Launch
from ralph.gates.runners.model import DETAIL_LIMIT, Case, Status
from ralph.gates.runners.runner import Reader, Runner
from ralph.gates.runners.tools.node import SUFFIXES
from ralph.gates.runners.wrapping import wrap

_DEFAULT_TEST_FILE = re.compile(r"(?:[/_.]test|/__tests__/.*)\.[cm]?[jt]sx?$")
_FILE = re.compile(r"running \d+ tests? from (.+)")
_TEST = re.compile(r"(?:(\./\S+) => )?( *)(.+) \.\.\.(?: (ok|FAILED|ignored|INCOMPLETE|cancelled)\b.*)?$")
_OUTPUT = re.compile(r"----- (?:[a-z-]+ )?output( end)? -----+$")
_UNLOADED = re.compile(r"Uncaught error from (.+) FAILED$")
_ERROR = re.compile(r"(.+) => (\S+):\d+:\d+$|(\S+) \(uncaught error\)$")
_STATUSES: dict[str, Status] = {"ok": "passed", "ignored": "skipped"}


class DenoTest(Runner):
    program = re.compile(r"\bdeno test\b")
    manifests = ("deno.json", "deno.jsonc")

    def prepare(self, launch: Launch) -> Reader:
        wrap(launch, "deno test", drop=["--fail-fast", "--fail-fast=*", "--reporter=*", "--reporter NAME"])
        return _Output(launch)

    def narrow(self, launch: Launch) -> None:
        named = [case.file for case in launch.only.cases]
        paths = [launch.folder / path for path in (*launch.selected_sources(*SUFFIXES), *named)]
        own = [str(path) for path in dict.fromkeys(paths) if path.is_relative_to(launch.folder / launch.gate.folder)]
        # A file that is named runs even if the settings leave it out.
        chooses = launch.passes_operands("deno test") or launch.survey.says(r"(?:.*/)?deno\.jsonc?", '"include"')
        if own and not chooses and all(map(_DEFAULT_TEST_FILE.search, own)):
            wrap(launch, "deno test", add=own)


class _Output(Reader):
    def __init__(self, launch: Launch) -> None:
        super().__init__(launch)
        self._file = ""
        self._titles: list[str] = []  # of the test and the steps that are under way
        self._in_output = self._in_errors = False
        self._quoted: Case | None = None
        self._said = ""

    def feed(self, line: str) -> None:
        if marker := _OUTPUT.search(line):
            self._in_output = not marker[1]
        elif line.strip() in ("ERRORS", "FAILURES"):
            self._quote(None)
            self._in_errors = line.strip() == "ERRORS"
        elif self._in_errors:
            self._feed_error(line)
        elif file := _FILE.match(line):
            self.report.from_runner = True
            self._file = file[1]
        elif unloaded := _UNLOADED.match(line):
            self.report.add_case(self._place(unloaded[1]), "", "failed")
        elif re.match(r"(?:ok|FAILED) \| \d+ passed", line):
            self._file = ""
        elif (test := _TEST.match(line)) and (test[1] or (self._file and not self._in_output)):
            self._titles[len(test[2]) // 2 :] = test[3].split(" ... ")  # with `--parallel`, a step has all its titles
            if test[4]:
                status = _STATUSES.get(test[4], "failed")
                self.report.add_case(self._place(test[1] or self._file), " > ".join(self._titles), status)

    def finish(self) -> None:
        if self.report.has_failed and self.launch.mentions("deno task") and self.launch.mentions("--fail-fast"):
            self.report.stopped = "stops Deno, and hides the tests after it. Take `--fail-fast` out of the task."

    def _feed_error(self, line: str) -> None:
        if error := _ERROR.match(line):
            self._quote(Case(self._place(error[2] or error[3]), (error[1] or "").replace(" ... ", " > ")))
        else:
            self._said = f"{self._said}{line}\n"[:DETAIL_LIMIT]

    def _quote(self, case: Case | None) -> None:
        """End the message of one failure, and start that of the next."""
        if self._quoted and self._quoted in self.report.cases:
            self.report.add_case(*self._quoted, "failed", self._said)
        self._quoted, self._said = case, ""

    def _place(self, file: str) -> str:
        """A doctest's file ends with its lines, which change whenever the code above them does."""
        return posixpath.normpath(posixpath.join(self.launch.gate.folder, re.sub(r"[$#]\d+-\d+\.\w+$", "", file)))
