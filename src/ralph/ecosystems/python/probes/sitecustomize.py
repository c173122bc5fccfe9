"""Runs at the start of each Python process of a gate that uses unittest, and records every result.

It runs in the project's Python, which may be older than Ralph's and cannot import it. `probing.py` has the protocol.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
import sys
import traceback
import unittest
from pathlib import Path
from typing import Any

from ralph_probe import Probe  # type: ignore[import-not-found]

LIMIT = 8000
STATUSES = {
    "addSuccess": "passed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
    "addFailure": "failed",
    "addError": "errored",
    "addUnexpectedSuccess": "failed",
    "addSubTest": "failed",
}


def identify(test: Any) -> tuple[str, str]:
    module, name = type(test).__module__, f"{type(test).__name__}::{test.id().rpartition('.')[2]}"
    if module == "unittest.loader":  # stands in for a module that could not be imported
        module, name = test._testMethodName, ""
    elif module == "unittest.suite":  # and this for a failure in "setUpClass (module.Class)"
        module, name = re.sub(r".*\(|(\.[A-Z]\w*)?\)", "", test.id()), ""
    elif module == "doctest":
        return "doctest", test.id()
    loaded = getattr(sys.modules.get(module), "__file__", None)
    places = [Path(loaded)] if loaded else [Path(each, *module.split(".")).with_suffix(".py") for each in sys.path]
    return next((str(place.resolve()) for place in places if place.exists()), module), name


class UnittestProbe(Probe):  # type: ignore[misc]
    def locate(self, test: Any) -> tuple[str, str]:
        file, name = identify(getattr(test, "test_case", test))
        return file.replace(f"{self.root}/", "", 1), name

    def name(self, test: Any) -> str:
        return "::".join(filter(None, self.locate(test)))

    def narrow(self, suite: Any) -> None:
        """Django's parallel suite has no `_tests`, and runs whole."""
        if hasattr(suite, "_tests"):
            suite._tests = [
                each for each in suite if not isinstance(each, unittest.TestCase) or self.selects(self.name(each))
            ]
            for each in suite:
                self.narrow(each)

    def recording(self, method: Any, status: str) -> Any:
        def add(test: Any, *more: Any) -> Any:
            error = more[-1] if more and isinstance(more[-1], tuple) else None
            if (error or len(more) < 2) and not hasattr(test, "test_case"):  # of a subtest, only a failure counts
                file, name = self.locate(test)
                detail = "".join(traceback.format_exception(*error))[-LIMIT:] if error else ""
                raised = "".join(traceback.format_exception_only(*error[:2])).strip() if error else ""
                cause = raised if name else raised.rpartition("\n")[2]  # the loader wraps a failed import's traceback
                entry = {"file": file, "name": name, "status": status, "detail": detail, "cause": cause[:LIMIT]}
                with self.log.open("a", encoding="utf-8", errors="replace") as stream:
                    print(json.dumps(entry, ensure_ascii=False), file=stream)
            return method(test, *more)

        return add

    def forgive(self, result: Any) -> None:
        """Take accepted failures out of the lists that decide the exit code."""
        for failures in result.failures, result.errors, result.unexpectedSuccesses:
            for failure in list(failures):
                if self.excuse(self.name(failure[0] if isinstance(failure, tuple) else failure)):
                    failures.remove(failure)

    def run(self, runner: Any, suite: Any, run: Any) -> Any:
        make_result = runner._makeResult

        def make_watched_result() -> Any:
            result = make_result()
            for method, status in STATUSES.items():
                setattr(result, method, self.recording(getattr(result, method), status))
            return result

        self.log = Path(f"{self.stem}-{os.getpid()}.jsonl")
        self.log.touch()
        runner._makeResult = make_watched_result
        runner.failfast = False
        if self.is_narrowed:
            self.narrow(suite)
        result = run(runner, suite)
        self.forgive(result)
        if self.is_narrowed:  # a part of the suite may be empty, which unittest would take for an error
            result.testsRun = max(result.testsRun, 1)
        return result


def watch(runner: Any) -> None:
    run = runner.run

    def watched(self: Any, suite: Any) -> Any:
        folder = os.environ.pop("RALPH_PROBE", None)
        if not folder or not Path(folder, "unittest.root").exists():
            return run(self, suite)
        try:
            return UnittestProbe(folder, "unittest").run(self, suite, run)
        finally:  # a script may run a second suite
            os.environ["RALPH_PROBE"] = folder

    runner.run = watched


def run_the_hidden_one() -> None:
    """This file stands before any sitecustomize of the project or the system."""
    folder = Path(__file__).parent
    sys.path[:] = [each for each in sys.path if Path(each) != folder]
    own = sys.modules.pop(__name__)
    with contextlib.suppress(ImportError):
        __import__(__name__)
    sys.modules.setdefault(__name__, own)
    sys.path.append(str(folder))  # the plug-ins for tox and pytest are there too


if __name__ == "sitecustomize":
    watch(unittest.TextTestRunner)
    run_the_hidden_one()
