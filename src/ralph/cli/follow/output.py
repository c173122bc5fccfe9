"""How the commands that read the journal hand over what they found: as a table, as JSON or as a file."""

from pathlib import Path

from ralph.cli import common
from ralph.errors import RalphError
from ralph.system import files
from ralph.views.style import PASS, echo
from ralph.views.summaries import statistics


def present(as_json: bool, layout: str, figures: object, *more: object) -> None:
    if as_json:
        common.print_json(figures)
    else:
        statistics.show(layout, figures, *more)


def save(path: Path, content: str | bytes) -> None:
    if path.exists() and not path.is_file():  # such as /dev/stdout, which must not be replaced
        raise RalphError(f"{path} is not a plain file.", "Give `--output` the name of a file.")
    files.write(path, content)
    echo(PASS, f"Wrote {path}")
