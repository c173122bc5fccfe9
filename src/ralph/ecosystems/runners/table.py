"""The runners that Ralph knows: those in each ecosystem's `runners.toml`."""

from collections.abc import Iterable, Iterator

from ralph.ecosystems import catalog
from ralph.ecosystems.results import Case
from ralph.ecosystems.runners.runner import Runner

RUNNERS = list(catalog.load("runners.toml", Runner))


def belongs_to(case: Case, path: str) -> bool:
    """Say whether a file may hold a test. A runner names files from its own root, which may lie below the path's."""
    runners = (runner for runner in RUNNERS if path.endswith(runner.suffixes))
    return f"/{path}".endswith(f"/{case.file}") or any(runner.holds(path, case) for runner in runners)


def holders(case: Case, paths: Iterable[str]) -> Iterator[str]:
    """Pick the files that may hold a test."""
    return (path for path in paths if belongs_to(case, path))


def is_all_of(case: Case, path: str) -> bool:
    """Say whether one result stands for all the tests in a file."""
    return any(runner.is_all_of(path, case) for runner in RUNNERS)
