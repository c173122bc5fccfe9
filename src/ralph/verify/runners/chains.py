"""Commands of several steps, in which a failure can keep the later ones from running."""

import re
from collections.abc import Sequence

from ralph.text import one_line
from ralph.verify.runners.launch import Launch
from ralph.verify.runners.wrapping import wrap

_BAILS = re.compile(r"--(?:bail|fail-?fast|stop-on-\w+|exitfirst|maxfail|max-failures)\b|(?<=pytest )-x\b")
_MAVEN_STOPPED = "mvn <args> -rf :"


def keep_going(launch: Launch) -> None:
    """Have the programs that run other commands go on after a failure, and run them even if they have a cache."""
    if launch.mentions(r"\bpnpm\b"):
        wrap(launch, "pnpm", start="pnpm.sh")
    if launch.mentions(r"\bmake\b") and (launch.accepted or launch.only):
        launch.add_options("MAKEFLAGS", "-k")
    # A task that is replayed from a cache names no tests, and Turborepo would withhold the probes' variables.
    if launch.mentions(r"\b(?:turbo|nx|lerna)\b") and launch.gate.kind == "tests":
        launch.env |= {"TURBO_FORCE": "true", "TURBO_ENV_MODE": "loose", "NX_SKIP_NX_CACHE": "true"}


def hidden_steps(launch: Launch, failed: Sequence[re.Pattern[str]]) -> str:
    """Say which step may have been skipped, and the cure. It is empty if the failure came last.

    `failed` finds the programs that failed. If no step names one of them, it may have been the first.
    """
    steps = launch.scripts.steps
    at = next((index for index, step in enumerate(steps) if any(each.search(step) for each in failed)), 0)
    if at + 1 >= len(steps):
        return ""
    skipped = "the rest of its loop" if steps[at + 1] == "done" else f"`{one_line(steps[at + 1], 80)}`"
    return f"may hide what comes after it, such as {skipped}. Give each step a gate of its own, or fix the failure."


def hidden_tests(launch: Launch, output: str) -> str:
    """Say whether a runner that Ralph has not reached was set to stop at a failure, and the cure."""
    if _MAVEN_STOPPED in output and launch.gate.report:
        return "may keep Maven from later modules. Remove the gate's `report`, which Ralph does not need for Maven."
    if option := _BAILS.search("\n".join(launch.scripts.steps)):
        return f"stops the runner, and hides the tests after it. Take `{option[0]}` out of the command."
    return ""
