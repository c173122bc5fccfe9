"""Changing the arguments of a program that takes no options from the environment, by standing before it on PATH."""

import re
import shlex
import shutil
from collections.abc import Sequence

from ralph.ecosystems.model import Adjustment
from ralph.ecosystems.runners.launch import Launch


def wrap(
    launch: Launch,
    command: str,
    *,
    add: Sequence[str] = (),
    trailing: Sequence[str] = (),
    drop: Sequence[str] = (),
    start: str = "",
) -> None:
    """Change the calls that open with the words of `command`, such as `cargo test`. A second call adds to the first.

    `add` goes before any `--`, and `trailing` after it. `drop` has shell patterns for the words to leave out; in
    `--flag VALUE`, the next word goes too. `start` names a probe that starts the program in place of the wrapper.
    """
    program = command.split()[0]
    if not (launch.scratch / "bin" / program).exists():
        real = shutil.which(program, path=launch.env.get("PATH"))
        if not real:
            return
        launch.probe("wrapper.sh", "bin").rename(launch.scratch / "bin" / program).chmod(0o755)
        launch.write(f"bin/{program}.real", f"real={shlex.quote(real)}\n")
        launch.add_to_path("PATH", launch.scratch / "bin")
    lines = [_append("add", shlex.join(add)), _append("trailing", shlex.join(trailing))]
    for pattern in drop:
        word, _, value = pattern.partition(" ")
        lines.append(_append("drop_two" if value else "drop_one", word))
    if start:
        lines.append(f"start={shlex.quote(str(launch.probe(start)))}")
    with (launch.scratch / "bin" / f"{'.'.join(command.split())}.rule").open("a", encoding="utf-8") as rule:
        print(*lines, sep="\n", file=rule)


def adjust(launch: Launch, adjustment: Adjustment) -> None:
    """Make an adjustment, if it is for this launch."""
    if not launch.mentions(adjustment.when) or (adjustment.only_for_tests and not launch.runs_tests):
        return
    launch.env |= adjustment.env
    if adjustment.command:
        wrap(launch, adjustment.command, add=adjustment.add, start=adjustment.start)
    if adjustment.add:  # no wrapper stands before a program that is named by its path
        by_path = "/" + adjustment.command.replace(" ", r"\S* ", 1) + r"\b"
        launch.command = re.sub(by_path, rf"\g<0> {shlex.join(adjustment.add)}", launch.command)


def _append(variable: str, words: str) -> str:
    return f"{variable}=${variable}{shlex.quote(f' {words}')}" if words else ""
