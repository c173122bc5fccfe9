"""The steps behind a gate's command, in which a failure can keep the later ones from running."""

import re
from collections.abc import Sequence
from pathlib import Path

from ralph.commands.shell import Call
from ralph.commands.survey import Survey
from ralph.ecosystems import vocabulary
from ralph.ecosystems.runners.launch import Launch
from ralph.gates.gate import Gate
from ralph.text import one_line

_BAILS = re.compile(r"--(?:bail|fail-?fast|stop-on-\w+|exitfirst|maxfail|max-failures)\b|(?<=pytest )-x\b")
_LOOP = r"\b(?:for \w+ in|while)\b[^\0]{1,300}?[;\n]\s*do\b"
_LONGEST_LINE = 2000  # on longer ones, the runners' patterns would take quadratic time
_MAVEN_STOPPED = "mvn <args> -rf :"


def text_of(gate: Gate, folder: Path) -> str:
    """Join a gate's command and all the text that may decide what it runs, in which runners look for their names."""
    traces = vocabulary.tracer(Survey.of_folder(folder)).walk(gate.command)
    scripts = [each.script for each in traces if each.script]
    texts = [text for script in scripts for text in (script.source, *map(_line, script.calls))]
    lines = "\n".join(dict.fromkeys([gate.command, *texts])).split("\n")
    return "\n".join(line[:_LONGEST_LINE] for line in lines)


def _line(call: Call) -> str:
    return " ".join([*map("=".join, call.env), *call.words])


def hidden(gate: Gate, launch: Launch, failed: Sequence[str], output: str) -> str:
    """Say what a failure may have kept from running, and the cure. It is empty if nothing came after the failure.

    `failed` finds the runners that named a failure. If no step names one of them, the first step may have failed.
    """
    traces = vocabulary.tracer(launch.survey).walk(gate.command)
    calls = [each.call for each in traces if not each.parts and each.family != "chore"]
    naming = (index for index, call in enumerate(calls) if any(re.search(each, call.text) for each in failed))
    at = next(naming, 0)
    cure = "Give each step a gate of its own, or fix the failure."
    match calls[at:]:
        case [_, later, *_]:
            place = f" in {later.place}" if later.place else ""
            return f"may hide what comes after it, such as `{one_line(later.text, 80)}`{place}. {cure}"
        case [last] if launch.mentions(_LOOP) and ("$" in last.text + last.place or not last.is_certain):
            return f"may hide the rest of its loop. {cure}"
    if _MAVEN_STOPPED in output and gate.report:
        return "may keep Maven from later modules. Remove the gate's `report`, which Ralph does not need for Maven."
    # Any runner that named a failure has been kept from stopping.
    if not failed and (option := _BAILS.search("\n".join(call.text for call in calls))):
        return f"stops the runner, and hides the tests after it. Take `{option[0]}` out of the command."
    return ""
