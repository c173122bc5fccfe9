"""The test runners of Node, Bun and Deno."""

import os
import posixpath
import re
from pathlib import Path
from typing import TextIO

from ralph.ecosystems.results import COLOURS, DETAIL_LIMIT, RED, Case
from ralph.ecosystems.runners.launch import Launch
from ralph.ecosystems.runners.probing import ProbedRunner, Records
from ralph.ecosystems.runners.runner import LONGEST_LINE, PrintedResults, Runner
from ralph.ecosystems.runners.wrapping import wrap
from ralph.system import files

_SETTINGS = (".npmrc", "pnpm-workspace.yaml")
_OPTIONS = re.compile(r"(?i)node[-_]?options")
_BUN_FILE = re.compile(r"(\S.*\.[cm]?[jt]sx?):$")
_BUN_RESULT = re.compile(r"\((pass|fail|skip|todo)\) (.*?)(?: \[[\d.]+m?s\])?$")
_BUN_SUMMARY = re.compile(r"\d+ tests? (?:failed|skipped|todo):$| *\d+ pass$")  # which repeats results, without files
_DENO_TEST_FILE = re.compile(r"(?:[/_.]test|/__tests__/.*)\.[cm]?[jt]sx?$")
_DENO_FILE = re.compile(r"running \d+ tests? from (.+)")
_DENO_TEST = re.compile(r"(?:(\./\S+) => )?( *)(.+) \.\.\.(?: (ok|FAILED|ignored|INCOMPLETE|cancelled)\b.*)?$")
_DENO_OUTPUT = re.compile(r"----- (?:[a-z-]+ )?output( end)? -----+$")
_DENO_UNLOADED = re.compile(r"Uncaught error from (.+) FAILED$")
_DENO_ERROR = re.compile(r"(.+) => (\S+):\d+:\d+$|(\S+) \(uncaught error\)$")


class NodeTests(ProbedRunner, frozen=True):
    """Jest, Vitest, Mocha, Playwright and `node --test`, to which `NODE_OPTIONS` adds a reporter."""

    def adjust(self, launch: Launch) -> None:
        ports = [value for name, value in launch.env.items() - os.environ.items() if name.endswith("_PORT")]
        launch.write_list("node.ports", ports)  # those of Ralph's own services
        super().adjust(launch)
        launch.add_options("NODE_OPTIONS", launch.env["RALPH_NODE_OPTIONS"])
        if _may_replace_options(launch):
            wrap(launch, "node", start=launch.probe("node.sh").name)


def _may_replace_options(launch: Launch) -> bool:
    """Tell whether a script sets `NODE_OPTIONS`, or its package manager does so from the setting `node-options`."""
    own = [place.text(name) for place in launch.survey.at(launch.place).upwards() for name in _SETTINGS]
    users = files.read_text(Path(launch.env.get("npm_config_userconfig") or Path.home() / ".npmrc"))
    variables = [name for name in launch.env if "config_" in name.lower()]
    return any(map(_OPTIONS.search, [launch.scripts, *own, users, *variables]))


class _BunOutput(Records):
    suffix = "log"

    def read(self, stream: TextIO) -> None:
        """Read the output of one call, which opens with the folder that it ran in."""
        package = os.path.relpath(stream.readline().rstrip("\n") or ".", self.launch.folder)
        file = said = ""
        is_unhandled = False
        while line := stream.readline(LONGEST_LINE):
            line = COLOURS.sub("", line.rstrip("\n"))
            heading = _BUN_FILE.match(line)
            if is_unhandled and (heading or (line.startswith("-----") and said.strip())):
                self.report.add_case(file, "", "failed", said)
                is_unhandled = False
            if heading and (self.launch.folder / package / heading[1]).is_file():
                file, said = os.path.normpath(f"{package}/{heading[1]}"), ""
            elif _BUN_SUMMARY.match(line):
                file = ""
            elif file and (result := _BUN_RESULT.match(line)):
                self.report.add_case(file, result[2], self.runner.statuses.get(result[1], "skipped"), said)
                said = ""
            elif file and line == "# Unhandled error between tests":
                is_unhandled, said = True, ""
            elif not line.startswith("-----"):
                said = f"{said}{line}\n"[-DETAIL_LIMIT:]


class BunTest(Runner, frozen=True):
    """`bun test`, read from what it prints: its JUnit report has no messages, and no file that failed to load."""

    reader = _BunOutput

    def narrow(self, launch: Launch) -> None:
        self.filter(launch, [Path(path).name for path in launch.only.all_files if path.endswith(self.suffixes)])


class _DenoOutput(PrintedResults):
    _file: str = ""
    _titles: list[str] = []  # of the test and the steps that are under way
    _in_output: bool = False
    _in_errors: bool = False

    def feed(self, line: str) -> None:
        if marker := _DENO_OUTPUT.search(line):
            self._in_output = not marker[1]
        elif line.strip() in ("ERRORS", "FAILURES"):
            self.speaker = None
            self._in_errors = line.strip() == "ERRORS"
        elif self._in_errors:
            self._feed_error(line)
        elif file := _DENO_FILE.match(line):
            self.report.from_runner = True
            self._file = file[1]
        elif unloaded := _DENO_UNLOADED.match(line):
            self.statuses[Case(self._place(unloaded[1]))] = "unloaded"
        elif re.match(r"(?:ok|FAILED) \| \d+ passed", line):
            self._file = ""
        elif (test := _DENO_TEST.match(line)) and (test[1] or (self._file and not self._in_output)):
            self._titles[len(test[2]) // 2 :] = test[3].split(" ... ")  # with `--parallel`, a step has all its titles
            case = Case(self._place(test[1] or self._file), " > ".join(self._titles))
            if test[4] and self.statuses.get(case) not in RED:
                self.statuses[case] = self.runner.statuses.get(test[4], "errored")  # until its message says more

    def finish(self) -> None:
        super().finish()
        if self.report.has_failed and self.launch.mentions("deno task") and self.launch.mentions("--fail-fast"):
            self.report.stopped = "stops Deno, and hides the tests after it. Take `--fail-fast` out of the task."

    def _feed_error(self, line: str) -> None:
        if error := _DENO_ERROR.match(line):
            self.speaker = Case(self._place(error[2] or error[3]), (error[1] or "").replace(" ... ", " > "))
            if self.speaker in self.statuses:
                self.statuses[self.speaker] = "failed"
        else:
            self.hear(line)

    def _place(self, file: str) -> str:
        """A doctest's file ends with its lines, which change whenever the code above them does."""
        return posixpath.normpath(posixpath.join(self.launch.place, re.sub(r"[$#]\d+-\d+\.\w+$", "", file)))


class DenoTest(Runner, frozen=True):
    """`deno test`, which is read from what it prints: `deno task` starts it where no wrapper can reach."""

    reader = _DenoOutput

    def narrow(self, launch: Launch) -> None:
        named = [case.file for case in launch.only.cases]
        paths = [launch.folder / path for path in (*launch.selected_sources(self.suffixes), *named)]
        own = [str(path) for path in dict.fromkeys(paths) if path.is_relative_to(launch.folder / launch.place)]
        # A file that is named runs even if the settings leave it out.
        if all(map(_DENO_TEST_FILE.search, own)) and not launch.survey.says(r"(?:.*/)?deno\.jsonc?", '"include"'):
            self.filter(launch, own)
