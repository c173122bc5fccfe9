"""What the commands that write plans say when they are done."""

import shlex
from collections.abc import Iterable
from pathlib import Path

from ralph import plans
from ralph.authoring.drafts import PlanDraft
from ralph.authoring.layout import shown
from ralph.text import listing, one_line, plural
from ralph.views.style import NEXT, OPEN, PASS, SKIP, WARN, accent, bold, columns, dim, echo, show


def stories(draft: PlanDraft) -> None:
    ordered = sorted(draft.user_stories, key=lambda story: story.priority)
    rows = []
    for story in ordered:
        note = ""
        if story.passes:
            note = "already built"
        elif story.depends_on:
            note = f"after {listing(story.depends_on)}"
        rows.append((one_line(story.id), one_line(story.title, 80), dim(note)))
    echo()
    show((PASS if story.passes else OPEN, *row) for story, row in zip(ordered, columns(rows), strict=True))
    echo()


def saved(folder: Path, path: Path, kept: Iterable[Path], note: str = "") -> None:
    for copy in kept:
        echo(SKIP, f"Archived {shown(folder, copy)}")
    echo(PASS, "Wrote ", bold(shown(folder, path)), dim(f"  {note}"))


def open_questions(spec: Path) -> None:
    """Show what a spec leaves open, since the agents will guess it."""
    questions = plans.open_questions(spec)
    if questions:
        echo(WARN, f"{spec.name} has {plural(len(questions), 'open question')}. Agents guess what you leave open:")
        show(("  - ", question) for question in questions)


def next_step(first: str, *command: str) -> None:
    echo(NEXT, f"Next: {first}", accent(shlex.join(command)))
