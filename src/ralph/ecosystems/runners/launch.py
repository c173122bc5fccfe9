"""How one run of a gate is started: its command and environment, which the runners adjust."""

import fnmatch
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ralph.commands.survey import Survey
from ralph.ecosystems import catalog
from ralph.ecosystems.results import EVERYTHING, Selection
from ralph.system import files


@dataclass(kw_only=True)
class Launch:
    """A command that is about to run. Runners are reached through its environment, so also behind `make test`."""

    command: str
    scripts: str  # the command, and the text of the scripts that it is likely to run
    env: dict[str, str]
    folder: Path  # where the command starts, and from where tests are named
    scratch: Path  # an empty folder for probes and reports, whose path needs no quotes or escapes
    place: str = ""  # the folder that the command opens by changing into
    runs_tests: bool = True
    lists_findings: bool = False  # it is a linter, whose findings are all there is to a failure
    only: Selection = EVERYTHING
    accepted: Sequence[str] = ()
    is_partial: bool = False

    @property
    def goes_on(self) -> bool:
        """Whether a failure must not stop the run. Ralph then tells new failures by their names."""
        return bool(self.accepted or self.only)

    @cached_property
    def survey(self) -> Survey:
        """The folder's files."""
        return Survey.of_folder(self.folder)

    def has(self, *patterns: str) -> bool:
        """Say whether a file in the folder where the command runs matches one of these globs."""
        listed = "/".join(self._names)
        likely = (each for each in patterns if max(each.split("*"), key=len) in listed)  # a folder may be large
        return any(fnmatch.filter(self._names, each) for each in likely)

    @cached_property
    def _names(self) -> list[str]:
        place = self.folder / self.place
        return os.listdir(place) if place.is_dir() else []  # noqa: PTH208

    def mentions(self, pattern: str) -> bool:
        """Say whether the command or a script behind it matches a regular expression."""
        return bool(re.search(pattern, self.scripts))

    def named_paths(self, pattern: str) -> list[str]:
        """List the values of an option that names a file or a folder, as paths from `folder`."""
        values = re.findall(rf"""{pattern}[= ]["']?([^\s"';&|]+)""", self.scripts)
        return [str(Path(self.place, value)) for value in values]

    def selected_sources(self, suffixes: tuple[str, ...]) -> list[str]:
        """The selected files that have one of these endings, as paths in `survey`."""
        selected = [f"/{path}" for path in self.only.files if path.endswith(suffixes)]
        if not selected:
            return []
        return sorted(path for path in self.survey.paths if any(each.endswith(f"/{path}") for each in selected))

    def filled(self, text: str) -> str:
        return text.replace("<scratch>", str(self.scratch))

    def add_options(self, variable: str, words: str) -> None:
        """Append words to a variable that holds a program's options."""
        self.env[variable] = f"{self.env.get(variable, '')} {words}".strip()

    def add_to_path(self, variable: str, folder: Path) -> None:
        """Put a folder first in a search path, unless it is in there."""
        folders = self.env[variable].split(os.pathsep) if self.env.get(variable) else []
        if str(folder) not in folders:
            self.env[variable] = os.pathsep.join([str(folder), *folders])

    def probe(self, place: str) -> Path:
        """Copy a probe into the scratch folder, because a sandbox may hide the one that Ralph is in."""
        source = next(catalog.FOLDER.glob(f"*/probes/{Path(place).name}"))
        return self.write(place, source.read_text(encoding="utf-8"))

    def write_list(self, place: str, items: Iterable[str]) -> None:
        """Write a file in the scratch folder that has an item on each line."""
        self.write(place, "".join(f"{item}\n" for item in items))

    def write(self, place: str, text: str) -> Path:
        """Write a file in the scratch folder."""
        files.create(self.scratch / place, text.encode(errors="surrogateescape"))
        return self.scratch / place
