"""The runners that Ralph knows."""

from ralph.verify.runners.model import Case
from ralph.verify.runners.runner import Runner
from ralph.verify.runners.tools import cargo, go, node, pytest, unittest

RUNNERS: tuple[Runner, ...] = (
    pytest.Pytest(),
    unittest.Unittest(),
    node.Node(),
    go.GoTest(),
    cargo.CargoTest(),
)


def belongs_to(case: Case, path: str) -> bool:
    """Say whether a file may hold a test. A runner names files from its own root, which may lie below the path's."""
    return f"/{path}".endswith(f"/{case.file}") or any(runner.holds(path, case) for runner in RUNNERS)
