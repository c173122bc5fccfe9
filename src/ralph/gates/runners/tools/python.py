"""Getting probes into Python programs, and through tox into its environments."""

import re

from ralph.gates.runners.launch import Launch

_SETS_PATH = re.compile(r"\bPYTHONPATH=(?!\$RALPH_PROBE)")


def add_module(launch: Launch, name: str) -> None:
    """Put a probe on the module path, also where the command sets that path itself."""
    folder = launch.probe(f"{name}.py", f"python/{name}.py").parent
    launch.add_to_path("PYTHONPATH", folder)
    launch.command = _SETS_PATH.sub("PYTHONPATH=$RALPH_PROBE/python:", launch.command)
    if name != "ralph_tox" and launch.mentions(r"\btox\b"):
        add_plugin(launch, "ralph_tox", "tox")


def add_plugin(launch: Launch, name: str, group: str) -> None:
    """Offer a probe as an entry point. Where a script replaces the path, it is then absent and does no harm."""
    add_module(launch, name)
    launch.write(f"python/{name}-1.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
    launch.write(f"python/{name}-1.dist-info/entry_points.txt", f"[{group}]\n{name} = {name}\n")


def script_replaces_path(launch: Launch) -> bool:
    """Say whether a script behind the command may take the probes off the module path."""
    return any("PYTHONPATH" in line and line not in launch.gate.command for line in launch.scripts.splitlines())
