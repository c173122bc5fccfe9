"""Faults of a project's gates that show without running them."""

import re
from collections.abc import Iterator, Mapping, Sequence

from ralph import ecosystems
from ralph.commands.survey import Survey
from ralph.commands.trace import Trace
from ralph.ecosystems import vocabulary
from ralph.ecosystems.python import gates as python
from ralph.errors import RalphError
from ralph.gates import standing
from ralph.gates.gate import Gate
from ralph.verify.rules import paths

_COUNT_OF_TESTS = re.compile(r"\d (?:passed|failed|skipped)")


def faults(project: Survey, gates: Sequence[Gate], summaries: Mapping[str, str]) -> Iterator[RalphError]:
    """What is likely to go wrong with these gates. `summaries` has each gate's last result, by name."""
    tracer = vocabulary.tracer(project)
    for gate in gates:
        commands = tracer.walk(gate.command)
        yield from _tools_that_uv_leaves_out(project, gate, commands)
        if gate.kind != "tests" or _COUNT_OF_TESTS.search(summaries.get(gate.name, "")):
            continue
        has_runner = any(each.family == "tests" and each.tool not in ("", "other") for each in commands)
        ran_without_names = summaries.get(gate.name, "?").partition("(")[0] == ""  # a remark may follow
        if ran_without_names or not (has_runner or gate.report):
            yield RalphError(standing.unnamed(gate), standing.NAME_TESTS)
        elif not _has_tests(project.at(gate.folder)):
            yield RalphError(f"The test gate `{gate.name}` names no test, since there is none yet.", "")


def _has_tests(package: Survey) -> bool:
    return any(paths.is_test(path) or ecosystems.of(path).has_inline_tests for path in package.paths)


def _tools_that_uv_leaves_out(project: Survey, gate: Gate, commands: Sequence[Trace]) -> Iterator[RalphError]:
    for each in commands:
        found = re.match(r"uv run (?:--locked |--frozen )?(?:python -m )?(\w[\w-]*)", each.call.text)
        if found and (option := python.uv_option(project.at(each.call.place), found[1])):
            yield RalphError(
                f"The gate `{gate.name}` needs `{found[1]}`, which `uv run` does not install in a fresh checkout.",
                f"Write `uv run {option}`.",
            )
