"""`make coverage` counts what coverage.py's own tracer would count."""

import subprocess
import sys
from pathlib import Path

import coverage
import pytest

MEASURING = Path(__file__).parents[2] / "scripts/measuring.py"
SAMPLE = '''\
"""A module."""

from __future__ import annotations

import enum
import functools


class Colour(enum.Enum):
    """A class."""

    RED = 1
    """A field."""


@functools.cache
@functools.cache
def kind(value):
    """A function."""
    match value:
        case 0:
            return "zero"
        case (
            1 | 2
        ):
            return "few"
        case _:
            return "many"


def divide(a, b):
    try:
        result = (
            a / b
        )
    except KeyError:
        result = None
    except ZeroDivisionError:
        result = 0
    except TypeError:
        result = 1
    else:
        result += 1
    finally:
        a = 0
    if a:
        return 1
    elif b:
        return 2
    for each in ():
        print(each)
    while True:
        try:
            raise ValueError
        except:
            break
    return result


async def never():
    yield 1


assert (kind(1), divide(1, 0), list(Colour)) == ("few", 0, [Colour.RED])
assert (__doc__, Colour.__doc__, kind.__doc__) == ("A module.", "A class.", "A function.")
'''


@pytest.fixture
def python(tmp_path):
    (tmp_path / "package").mkdir()
    (tmp_path / "package/sample.py").write_text(SAMPLE)
    return lambda *args: subprocess.run([sys.executable, *args], cwd=tmp_path, env={}).returncode


def missing(folder):
    measured = coverage.Coverage(folder / ".coverage", config_file=False)
    measured.load()
    return measured.analysis(str(folder / "package/sample.py"))[2]


def test_the_marks_miss_the_same_lines_as_the_tracer(python, tmp_path):
    assert python("-m", "coverage", "run", "-m", "package.sample") == 0
    traced = missing(tmp_path)
    (tmp_path / ".coverage").unlink()
    assert python(MEASURING, "package", sys.executable, "-c", "import package.sample") == 0
    assert missing(tmp_path) == traced
    assert 10 < len(traced) < 15


def test_a_killed_process_counts_and_the_command_still_fails(python, tmp_path):
    script = "import os, package.sample; package.sample.kind(0); os.kill(os.getpid(), 9)"
    assert python(MEASURING, "package", sys.executable, "-c", script) != 0
    assert SAMPLE.splitlines().index('            return "zero"') + 1 not in missing(tmp_path)


def test_no_marked_bytecode_is_left(python, tmp_path):
    assert python(MEASURING, "package", "true") == 0
    assert list(tmp_path.rglob("*.pyc")) == []
