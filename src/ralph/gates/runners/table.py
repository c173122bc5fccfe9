"""The runners that Ralph knows."""

from ralph.gates.runners.model import Case
from ralph.gates.runners.runner import Runner
from ralph.gates.runners.tools import (
    bun,
    cargo,
    ctest,
    deno,
    dotnet,
    go,
    gradle,
    maven,
    nextest,
    node,
    phpunit,
    pytest,
    ruby,
    unittest,
)

RUNNERS: tuple[Runner, ...] = (
    pytest.Pytest(),
    unittest.Unittest(),
    node.Node(),
    bun.BunTest(),
    deno.DenoTest(),
    go.GoTest(),
    cargo.CargoTest(),
    nextest.Nextest(),
    maven.Maven(),
    gradle.Gradle(),
    ruby.Ruby(),
    phpunit.PHPUnit(),
    ctest.CTest(),
    dotnet.DotnetTest(),
)


def belongs_to(case: Case, path: str) -> bool:
    """Say whether a file may hold a test. A runner names files from its own root, which may lie below the path's."""
    return f"/{path}".endswith(f"/{case.file}") or any(runner.holds(path, case) for runner in RUNNERS)


def is_all_of(case: Case, path: str) -> bool:
    """Say whether one result stands for all the tests in a file."""
    return any(runner.is_all_of(path, case) for runner in RUNNERS)
