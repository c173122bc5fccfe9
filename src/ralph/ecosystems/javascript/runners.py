"""The test runners of Node, Bun and Deno."""

import os
import posixpath
import re
from collections.abc import Iterable
from pathlib import Path

from ralph.ecosystems.results import COLOURS, DETAIL_LIMIT, RED, Case, Status
from ralph.ecosystems.runners import probing
from ralph.ecosystems.runners.launch import Launch
from ralph.ecosystems.runners.runner import LONGEST_LINE, PrintedResults, ResultReader, Runner
from ralph.ecosystems.runners.wrapping import wrap

_SUFFIXES = (".js", ".jsx", ".cjs", ".mjs", ".ts", ".tsx", ".cts", ".mts")
_NODE_TEST = r"\b(?:node|tsx)\b[^;&|\n]* --test(?![\w-])"
_BUN_FILE = re.compile(r"(\S.*\.[cm]?[jt]sx?):$")
_BUN_RESULT = re.compile(r"\((pass|fail|skip|todo)\) (.*?)(?: \[[\d.]+m?s\])?$")
_BUN_SUMMARY = re.compile(r"\d+ tests? (?:failed|skipped|todo):$| *\d+ pass$")  # which repeats results, without files
_BUN_STATUSES: dict[str, Status] = {"pass": "passed", "fail": "failed"}
_DENO_TEST_FILE = re.compile(r"(?:[/_.]test|/__tests__/.*)\.[cm]?[jt]sx?$")
_DENO_FILE = re.compile(r"running \d+ tests? from (.+)")
_DENO_TEST = re.compile(r"(?:(\./\S+) => )?( *)(.+) \.\.\.(?: (ok|FAILED|ignored|INCOMPLETE|cancelled)\b.*)?$")
_DENO_OUTPUT = re.compile(r"----- (?:[a-z-]+ )?output( end)? -----+$")
_DENO_UNLOADED = re.compile(r"Uncaught error from (.+) FAILED$")
_DENO_ERROR = re.compile(r"(.+) => (\S+):\d+:\d+$|(\S+) \(uncaught error\)$")
_DENO_STATUSES: dict[str, Status] = {"ok": "passed", "ignored": "skipped"}


class NodeTests(Runner):
    """Jest, Vitest, Mocha, Playwright and `node --test`, to which `NODE_OPTIONS` adds a reporter."""

    program = re.compile(rf"\b(?:jest|vitest|mocha|playwright)\b|{_NODE_TEST}")

    def is_used(self, launch: Launch) -> bool:
        programs = r"\b(?:node|npm|npx|pnpm|yarn|jest|vitest|mocha|playwright)\b"
        return launch.has("package.json") or launch.mentions(programs)

    def prepare(self, launch: Launch) -> ResultReader:
        probing.brief(launch, "node")
        for name in "node-probe.cjs", "vitest.mjs", "playwright.cjs":
            launch.probe(name)
        ports = [value for name, value in launch.env.items() - os.environ.items() if name.endswith("_PORT")]
        launch.write_list("node.ports", ports)  # those of Ralph's own services
        words = [f'--require="{launch.probe("node.cjs")}"']
        if launch.mentions(_NODE_TEST):
            reporter = launch.probe("node-test.cjs")
            words += [f'--test-reporter="{reporter}"', "--test-reporter-destination=stdout"]
            if not launch.mentions("--test-reporter"):
                words.append("--test-reporter=spec")
            if not launch.mentions("--test-reporter-destination"):
                words.append("--test-reporter-destination=stdout")
        launch.add_options("NODE_OPTIONS", *words)
        if launch.mentions("NODE_OPTIONS=") or "node-options" in launch.survey.text(".npmrc"):
            launch.env["RALPH_NODE_OPTIONS"] = " ".join(words)
            wrap(launch, "node", start="node.sh")
        return probing.Records(launch, probe="node", has_namesakes=True)

    def narrow(self, launch: Launch) -> None:
        probing.narrow(launch, "node", _SUFFIXES)


class BunTest(Runner):
    """`bun test`, read from what it prints: its JUnit report has no messages, and no file that failed to load."""

    program = re.compile(r"\bbun (?:-\S+ )*test\b")
    manifests = ("bun.lock", "bun.lockb", "bunfig.toml")

    def prepare(self, launch: Launch) -> ResultReader:
        wrap(launch, "bun test", drop=["--bail", "--bail=*", "--only-failures", "--dots"], start="bun.sh")
        return _BunOutput(launch)

    def narrow(self, launch: Launch) -> None:
        names = [Path(path).name for path in launch.only.all_files if path.endswith(_SUFFIXES)]
        if names and not launch.passes_operands("bun test", "--timeout|--preload"):
            wrap(launch, "bun test", add=[*names, "--pass-with-no-tests"])


class _BunOutput(ResultReader):
    """Reads the output of each call, which opens with the folder that it ran in."""

    def finish(self) -> None:
        for path in sorted(self.launch.scratch.glob("bun-*.log")):
            self.report.from_runner = True
            self.report.number_namesakes()
            with path.open(encoding="utf-8", errors="replace") as stream:
                package = os.path.relpath(stream.readline().rstrip("\n") or ".", self.launch.folder)
                lines = iter(lambda: stream.readline(LONGEST_LINE), "")
                self._read((COLOURS.sub("", line.rstrip("\n")) for line in lines), package)

    def _read(self, lines: Iterable[str], package: str) -> None:
        file = said = ""
        is_unhandled = False
        for line in lines:
            heading = _BUN_FILE.match(line)
            if is_unhandled and (heading or (line.startswith("-----") and said.strip())):
                self.report.add_case(file, "", "failed", said)
                is_unhandled = False
            if heading and (self.launch.folder / package / heading[1]).is_file():
                file, said = os.path.normpath(f"{package}/{heading[1]}"), ""
            elif _BUN_SUMMARY.match(line):
                file = ""
            elif file and (result := _BUN_RESULT.match(line)):
                self.report.add_case(file, result[2], _BUN_STATUSES.get(result[1], "skipped"), said)
                said = ""
            elif file and line == "# Unhandled error between tests":
                is_unhandled, said = True, ""
            elif not line.startswith("-----"):
                said = f"{said}{line}\n"[-DETAIL_LIMIT:]


class DenoTest(Runner):
    """`deno test`, which is read from what it prints: `deno task` starts it where no wrapper can reach."""

    program = re.compile(r"\bdeno test\b")
    manifests = ("deno.json", "deno.jsonc")

    def prepare(self, launch: Launch) -> ResultReader:
        wrap(launch, "deno test", drop=["--fail-fast", "--fail-fast=*", "--reporter=*", "--reporter NAME"])
        return _DenoOutput(launch)

    def narrow(self, launch: Launch) -> None:
        named = [case.file for case in launch.only.cases]
        paths = [launch.folder / path for path in (*launch.selected_sources(*_SUFFIXES), *named)]
        own = [str(path) for path in dict.fromkeys(paths) if path.is_relative_to(launch.folder / launch.place)]
        # A file that is named runs even if the settings leave it out.
        chooses = launch.passes_operands("deno test") or launch.survey.says(r"(?:.*/)?deno\.jsonc?", '"include"')
        if own and not chooses and all(map(_DENO_TEST_FILE.search, own)):
            wrap(launch, "deno test", add=own)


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
                self.statuses[case] = _DENO_STATUSES.get(test[4], "errored")  # until its message says more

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


RUNNERS = (NodeTests(), BunTest(), DenoTest())
