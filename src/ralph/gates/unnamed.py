"""Test gates that name no test. Ralph sees only their exit code, so they give no proof and miss a deleted test."""

from collections.abc import Mapping

from ralph.ecosystems.results import Result
from ralph.gates.gate import Gate

CURE = "Call the test runner from the gate's command, or have it write JUnit XML and name that in the gate's `report`."


def message(gate: Gate) -> str:
    """What the user is told of such a gate."""
    return f"The test gate `{gate.name}` names no test, so it gives no proof and would not notice a deleted test."


def warnings(results: Mapping[Gate, Result]) -> list[str]:
    """A warning for each test gate whose run named no test."""
    found = []
    for gate, result in results.items():
        if gate.kind != "tests" or result.cases or result.missing:
            continue
        if result.empty:
            found.append(f"The test gate `{gate.name}` names no test yet. If there are tests, correct its command.")
        elif not result.ok:
            found.append(f"The test gate `{gate.name}` fails and names no test. Its output is in {result.log}.")
        else:
            found.append(f"{message(gate)} {CURE}")
    return found
