"""How a task that has no box says that it is done, and how any says that it is skipped."""

import re

from ralph.plans.conventions import SAYS
from ralph.plans.markdown.lines import Line, Lines
from ralph.plans.splicing import Edits, TextEdit


def untagged(text: str) -> str:
    return SAYS.done_tag.sub("", SAYS.skip_tag.sub("", text))


def is_done(lines: Lines) -> bool:
    """Tell whether a task has a tag, or else a `Status:` line that says so, or else a sign in its title."""
    if _removals(lines, SAYS.done_tag):
        return True
    if status := _status(lines):
        return bool(SAYS.finished.match(status[1]["value"]))
    return bool(SAYS.done_sign.search(lines[0].text))


def set_done(lines: Lines, done: bool) -> Edits:
    if is_done(lines) == done:
        return []
    edits = []
    if status := _status(lines):
        line, match = status
        edits.append(line.edit(match.span("value"), "Done" if done else "Open"))
        lines = [each for each in lines if each is not line]
    if done:
        return edits or [_tag(lines[0], "DONE")]
    return edits + _removals(lines, SAYS.done_tag) + _removals(lines[:1], SAYS.done_sign)


def set_skipped(head: Line, skipped: bool) -> Edits:
    return [_tag(head, "SKIPPED")] if skipped else _removals([head], SAYS.skip_tag)


def _status(lines: Lines) -> tuple[Line, re.Match[str]] | None:
    for line in lines[1:]:
        if match := SAYS.status.match(line.prose):
            return line, match
    return None


def _tag(line: Line, word: str) -> TextEdit:
    end = line.start + len(line.text.rstrip().removesuffix("|").rstrip())  # a table's row takes it in its last cell
    return TextEdit.at(end, f" [{word}]")


def _removals(lines: Lines, mark: re.Pattern[str]) -> Edits:
    return [line.edit(each.span(), "") for line in lines if line.kind != "literal" for each in mark.finditer(line.text)]
