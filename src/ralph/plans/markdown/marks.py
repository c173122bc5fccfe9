"""How a task that has no box says that it is done, and how any says that it is skipped."""

import re
from collections.abc import Sequence

from ralph.plans.markdown.lines import Line
from ralph.plans.splicing import Edits, TextEdit

TAG = re.compile(r" ?(\*\*)?(?<!`)\[(?:COMPLETED?|DONE)\](?![(`])(?(1)\*\*)", re.IGNORECASE)
SKIP_TAG = re.compile(r" \[SKIPPED\](?![(`])", re.IGNORECASE)
# In a task's first line only.
SIGN = re.compile(r" ?✅(?: (?:DONE|COMPLETED?)\b)?| \((?i:done|completed?)\)| [-\u2013\u2014] (?:DONE|COMPLETED?)\b")
STATUS = re.compile(r"[-*+\s]*status(?:\*\*)?:(?:\*\*)?\s*(?P<value>\S(?:.*\S)?)", re.IGNORECASE)
_FINISHED = re.compile(r"\W*(?:done|completed?|finished)\b|✅\s*$", re.IGNORECASE)


def untagged(text: str) -> str:
    return TAG.sub("", SKIP_TAG.sub("", text))


def is_done(lines: Sequence[Line]) -> bool:
    """Tell whether a task has a tag, or else a `Status:` line that says so, or else a sign in its title."""
    if _removals(lines, TAG):
        return True
    if status := _status(lines):
        return bool(_FINISHED.match(status[1]["value"]))
    return bool(SIGN.search(lines[0].text))


def set_done(lines: Sequence[Line], done: bool) -> Edits:
    if is_done(lines) == done:
        return []
    edits = []
    if status := _status(lines):
        line, match = status
        edits.append(line.edit(match.span("value"), "Done" if done else "Open"))
        lines = [each for each in lines if each is not line]
    if done:
        return edits or [_tag(lines[0], "DONE")]
    return edits + _removals(lines, TAG) + _removals(lines[:1], SIGN)


def set_skipped(head: Line, skipped: bool) -> Edits:
    return [_tag(head, "SKIPPED")] if skipped else _removals([head], SKIP_TAG)


def _status(lines: Sequence[Line]) -> tuple[Line, re.Match[str]] | None:
    for line in lines[1:]:
        if line.kind == "prose" and (match := STATUS.match(line.text)):
            return line, match
    return None


def _tag(line: Line, word: str) -> TextEdit:
    end = line.start + len(line.text.rstrip().removesuffix("|").rstrip())  # a table's row takes it in its last cell
    return TextEdit.at(end, f" [{word}]")


def _removals(lines: Sequence[Line], mark: re.Pattern[str]) -> Edits:
    return [line.edit(each.span(), "") for line in lines if line.kind != "literal" for each in mark.finditer(line.text)]
