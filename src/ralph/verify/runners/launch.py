"""How one run of a gate is started: its command and environment, which the runners adjust."""

import os
import re
import shutil
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from ralph.verify.gates.gate import Gate
from ralph.verify.runners import scripts
from ralph.verify.runners.model import Selection

_PROBES = Path(__file__).with_name("probes")


class Launch:
    """Runners are reached through the environment, so that it works behind `make test` too."""

    def __init__(
        self, gate: Gate, folder: Path, scratch: Path, env: dict[str, str], only: Selection, accepted: Sequence[str]
    ) -> None:
        self.gate = gate
        self.folder = folder
        self.scratch = scratch
        self.only = only
        self.accepted = accepted
        self.command = gate.command
        self.env = env

    @cached_property
    def scripts(self) -> str:
        """The command, and the text of the scripts that it is likely to run."""
        return scripts.text_of(self.gate, self.folder)

    def has(self, *names: str) -> bool:
        """Say whether the folder has one of these files."""
        return any((self.folder / name).exists() for name in names)

    def mentions(self, pattern: str) -> bool:
        """Say whether the command or a script behind it matches a regular expression."""
        return bool(re.search(pattern, self.scripts))

    def add_options(self, variable: str, *words: str) -> None:
        """Append words to a variable that holds a program's options."""
        self.env[variable] = " ".join([self.env.get(variable, ""), *words]).strip()

    def add_to_path(self, variable: str, folder: Path) -> None:
        """Put a folder first in a search path."""
        self.env[variable] = os.pathsep.join(filter(None, [str(folder), self.env.get(variable)]))

    def probe(self, name: str, place: str) -> Path:
        """Copy a probe into the scratch folder, because a sandbox may hide the one that Ralph is installed in."""
        (self.scratch / place).mkdir(exist_ok=True)
        copy = Path(shutil.copyfile(_PROBES / name, self.scratch / place / name))
        copy.chmod(0o755)
        return copy
