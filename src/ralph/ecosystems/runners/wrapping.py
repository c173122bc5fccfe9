"""Changing how a program runs: through its environment, or by standing before it on PATH."""

import re
import shlex
import shutil

from ralph.ecosystems.model import Adjustment
from ralph.ecosystems.runners.launch import Launch


def adjust(launch: Launch, adjustment: Adjustment) -> None:
    """Make an adjustment, if it is for this launch."""
    if not launch.mentions(adjustment.when) or launch.mentions(adjustment.unless):
        return
    if (adjustment.only_for_tests and not launch.runs_tests) or (adjustment.only_to_go_on and not launch.goes_on):
        return
    for place in adjustment.probes:
        launch.probe(place)
    for place, text in adjustment.files.items():
        launch.write(place, launch.filled(text))
    for variable, text in adjustment.env.items():
        launch.env[variable] = launch.filled(text).replace("<old>", launch.env.get(variable, "")).strip()
    for variable, folder in adjustment.paths.items():
        launch.add_to_path(variable, launch.scratch / folder)
    for pattern, text in adjustment.rewrites.items():
        launch.command = re.sub(pattern, launch.filled(text), launch.command)
    wrap(launch, *adjustment.commands, **adjustment.wrapper)
    for further in adjustment.adjustments:
        adjust(launch, further)


def wrap(launch: Launch, *commands: str, **rule: str) -> None:
    """Change the calls that open with the words of a command, such as `cargo test`. A second rule adds to the first.

    Each part of a rule is a list of shell words. `add` goes before any `--`, and `trailing` after it. `drop` has
    patterns for the words to leave out, and `drop_valued` for options whose value goes too. `start` names a probe
    that starts the program in place of the wrapper.
    """
    for command in commands:
        program = command.split()[0]
        wrapper = launch.scratch / "bin" / program
        if not wrapper.exists():
            real = shutil.which(program, path=launch.env.get("PATH"))
            if not real:
                return
            launch.probe("bin/wrapper.sh").rename(wrapper).chmod(0o755)
            launch.write(f"bin/{program}.real", f"real={shlex.quote(real)}\n")
            launch.add_to_path("PATH", wrapper.parent)
        with wrapper.with_name(f"{command.replace(' ', '.')}.rule").open("a", encoding="utf-8") as file:
            for part, words in rule.items():
                if words:
                    print(f"{part}=${part}{shlex.quote(f' {launch.filled(words)}')}", file=file)
