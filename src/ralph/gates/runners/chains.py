"""Commands of several steps, in which a failure can keep the later ones from running."""

import itertools
import re
from collections.abc import Sequence

from ralph.commands.survey import Survey
from ralph.ecosystems.runners.launch import Launch
from ralph.gates.detection import shell
from ralph.gates.detection.shell import Call
from ralph.gates.detection.trace import Tracer
from ralph.gates.gate import Gate
from ralph.text import one_line

_BAILS = re.compile(r"--(?:bail|fail-?fast|stop-on-\w+|exitfirst|maxfail|max-failures)\b|(?<=pytest )-x\b")
_LOOP = re.compile(r"\b(?:for \w+ in|while)\b[^\0]{1,300}?[;\n]\s*do\b")
_NO_CHECKS = (
    "echo",
    "printf",
    "set",
    "export",
    "unset",
    "source",
    ".",
    "exit",
    "true",
    "trap",
    "rm",
    "mkdir",
    "cp",
    "mv",
)
_MOST_STEPS = 1000
_MAVEN_STOPPED = "mvn <args> -rf :"


def steps(command: str, project: Survey) -> list[Call]:
    """List the commands that a command comes down to and that may check something, in their order."""
    tracer = Tracer(project)
    traces = [
        each for call in shell.calls(command) for each in itertools.islice(tracer.trace(call).walk(), _MOST_STEPS)
    ]
    calls = [each.call for each in traces if not each.parts]
    return [call for call in calls if call.words[0] not in _NO_CHECKS]


def hidden(gate: Gate, launch: Launch, failed: Sequence[re.Pattern[str]], output: str) -> str:
    """Say what a failure may have kept from running, and the cure. It is empty if nothing came after the failure.

    `failed` finds the runners that named a failure. If no step names one of them, the first step may have failed.
    """
    calls = steps(gate.command, launch.survey)
    at = next((index for index, call in enumerate(calls) if any(each.search(call.text) for each in failed)), 0)
    cure = "Give each step a gate of its own, or fix the failure."
    if at + 1 < len(calls):
        later = calls[at + 1]
        place = f" in {later.place}" if later.place else ""
        return f"may hide what comes after it, such as `{one_line(later.text, 80)}`{place}. {cure}"
    if launch.mentions(_LOOP) and calls and ("$" in calls[at].text + calls[at].place or not calls[at].is_certain):
        return f"may hide the rest of its loop. {cure}"
    if _MAVEN_STOPPED in output and gate.report:
        return "may keep Maven from later modules. Remove the gate's `report`, which Ralph does not need for Maven."
    # Any runner that named a failure has been kept from stopping.
    if not failed and (option := _BAILS.search("\n".join(call.text for call in calls))):
        return f"stops the runner, and hides the tests after it. Take `{option[0]}` out of the command."
    return ""
