"""What the commands that write plans say when they are done."""

import shlex
from collections.abc import Iterable
from pathlib import Path

from ralph import plans
from ralph.authoring.layout import shown
from ralph.views import layouts
from ralph.views.style import NEXT, PASS, SKIP, accent, bold, dim, echo


def saved(folder: Path, path: Path, kept: Iterable[Path], note: str = "") -> None:
    for copy in kept:
        echo(SKIP, f"Archived {shown(folder, copy)}")
    echo(PASS, "Wrote ", bold(shown(folder, path)), dim(f"  {note}"))


def open_questions(spec: Path) -> None:
    layouts.show("plans.open_questions", spec, plans.open_questions(spec))


def next_step(first: str, *command: str) -> None:
    echo(NEXT, f"Next: {first}", accent(shlex.join(command)))
