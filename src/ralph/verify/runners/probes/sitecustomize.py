"""Runs at the start of each Python process of a gate that uses unittest, and records every result.

It runs in the project's Python, which may be older than Ralph's and cannot import it.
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

LIMIT = 8000
STATUSES = {
    "addSuccess": "passed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
    "addFailure": "failed",
    "addError": "failed",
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


def recording(method: Any, status: str, log: Path) -> Any:
    def add(test: Any, *more: Any) -> Any:
        error = more[-1] if more and isinstance(more[-1], tuple) else None
        if (error or len(more) < 2) and not hasattr(test, "test_case"):  # of a subtest, only a failure counts
            file, name = identify(test)
            detail = "".join(traceback.format_exception(*error))[-LIMIT:] if error else ""
            entry = {"file": file, "name": name, "status": status, "detail": detail}
            with log.open("a", encoding="utf-8", errors="replace") as stream:
                print(json.dumps(entry, ensure_ascii=False), file=stream)
        return method(test, *more)

    return add


def watch(runner: Any) -> None:
    make_result = runner._makeResult

    def watched(self: Any) -> Any:
        result = make_result(self)
        folder = os.environ.pop("RALPH_PROBE", None)  # a runner that a test starts is none of Ralph's business
        if folder:
            log = Path(folder, f"unittest-{os.getpid()}.jsonl")
            log.touch()
            for method, status in STATUSES.items():
                setattr(result, method, recording(getattr(result, method), status, log))
        return result

    runner._makeResult = watched


def run_the_hidden_one() -> None:
    """This file stands before any sitecustomize of the project or the system."""
    sys.path[:] = [each for each in sys.path if Path(each) != Path(__file__).parent]
    own = sys.modules.pop(__name__)
    with contextlib.suppress(ImportError):
        __import__(__name__)
    sys.modules.setdefault(__name__, own)


if __name__ == "sitecustomize":
    watch(unittest.TextTestRunner)
    run_the_hidden_one()
