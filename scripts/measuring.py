"""Measures coverage in the tests' own processes and in each `ralph` that they start. `make coverage` loads it.

The tests give `ralph` an empty environment, so a .pth file imports this into every Python of the virtual environment.
Gates, agents and other helpers run none of Ralph's code, and are spared the cost. PYTEST_DONT_REWRITE
"""

import os
import sys

ROOT = os.path.dirname(os.path.dirname(__file__))  # noqa: PTH120


def start():
    import atexit

    import coverage

    measure = coverage.Coverage(f"{ROOT}/.venv/coverage/data", config_file=f"{ROOT}/pyproject.toml")
    measure.start()
    atexit.register(measure.save)


def pytest_sessionstart():
    start()


if any(word.endswith(("bin/ralph", "bin/wralph")) or word.partition(".")[0] == "ralph" for word in sys.orig_argv[1:4]):
    start()
