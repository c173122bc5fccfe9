"""The findings in a reviewer's reply. Ralph asks for one layout, but a project's own skill may ask for another."""

import re
from collections.abc import Iterator
from typing import get_args

from msgspec import Struct
from msgspec.structs import replace

from ralph import fences
from ralph.journal.events import Remark, Severity
from ralph.text import clip, one_line, printable

SEVERITIES: tuple[Severity, ...] = get_args(Severity)  # the gravest first
MOST = 50
_REPLY_LIMIT = 200_000
_DETAIL_LIMIT = 4_000

_SEVERITY = "(error|warning|suggestion)"
_OPENER = re.compile(r" ?(?:(?P<heading>#{1,6})|[-*+|]|\d{1,3}[.)]) +(?P<title>\S.*)")
_GROUP = re.compile(rf"\W*{_SEVERITY}s?\b[\W\d]*", re.IGNORECASE)  # a heading such as `Errors (2)`
_ID = re.compile(  # PY-001, or in bold a requirement's own, such as R1
    r"[*`\[]*([A-Z][A-Z0-9]{0,9}(?:-[A-Z]{1,10})?-\d{1,4}|(?<=\*)[A-Z]{1,3}\d{1,3}(?=\*))\b[*`\]]*[:|\s-]*"
)
_LABEL = re.compile(rf"[*`(\[]*{_SEVERITY}[*`]*(?:[)\]:]| [-|\u2013\u2014] )[*`:\s-]*", re.IGNORECASE)
_FIELD = re.compile(r"^[-*+ \t]*(severity|file|issue|suggestion)\**:\**[ \t]*", re.IGNORECASE | re.MULTILINE)
_PLACE = re.compile(r"(?<![\w./-])[\w./-]*[A-Za-z]:\d+(?:-\d+)?")
_NOTHING = re.compile(r"\W*(?:0|n/a|no(?:ne)?(?: \w+)?(?: found)?)\W*", re.IGNORECASE)
_VERDICT = re.compile(r"^[ #*`_]*(?:<ralph-review>|verdict\b).*", re.IGNORECASE | re.MULTILINE)


class _ListItem(Struct):
    """A list item, table row or heading, and what stands under it."""

    title: str
    group: str  # the severity that the heading above names
    is_heading: bool
    start: int
    end: int


def read(reviewer: str, reply: str, *, passed: bool) -> tuple[Remark, ...]:
    """The gravest first. A reviewer that objects without a list has its whole reply taken as one finding."""
    text = _VERDICT.sub("", printable(clip(reply, _REPLY_LIMIT))).strip()
    unstated: Severity = "suggestion" if passed else "error"
    found = [remark for item in _items(text) if (remark := _remark(reviewer, item, text, unstated))]
    if not found and not passed:
        brief = one_line(text.partition("\n")[0].strip("# ")) or "The reviewer gave no reason"
        found = [Remark(reviewer, brief, detail=clip(text, _DETAIL_LIMIT), place=_place(text))]
    found = [replace(remark, id=remark.id or f"F-{number:03}") for number, remark in enumerate(found, 1)]
    return tuple(sorted(found, key=lambda remark: SEVERITIES.index(remark.severity))[:MOST])


def _items(text: str) -> Iterator[_ListItem]:
    item, group = None, ""
    for offset, line in fences.outside(text):
        opener = _OPENER.match(line)
        if not opener or _is_field(line):
            continue
        if item:
            item.end = offset
            yield item
        if opener["heading"] and not _ID.match(opener["title"]):
            group = named[1] if (named := _GROUP.fullmatch(opener["title"])) else ""
        item = _ListItem(opener["title"].strip("| "), group, bool(opener["heading"]), offset + len(line), len(text))
    if item:
        yield item


def _is_field(line: str) -> bool:
    """`- Suggestion: …` belongs to the finding above it, but `- suggestion: a.py:3 …` is one of its own."""
    field = _FIELD.match(line)
    return bool(field and not (field[1].lower() == "suggestion" and _PLACE.match(line[field.end() :].lstrip("`"))))


def _remark(reviewer: str, item: _ListItem, text: str, unstated: Severity) -> Remark | None:
    """None for an item that is no finding, such as one in a list of the files that were read."""
    intro, *rest = _FIELD.split(text[item.start : item.end])
    fields = {name.lower(): value.strip() for name, value in zip(rest[::2], rest[1::2], strict=True)}
    title, marks = item.title, {}
    for pattern in _LABEL, _ID, _LABEL:
        if match := pattern.match(title):
            marks[pattern], title = match[1], title[match.end() :]
    stated = (marks.get(_LABEL) or fields.get("severity") or item.group).lower()
    place = one_line(fields.get("file", "").partition("\n")[0].replace("`", "")) or _place(title)
    brief = re.sub(rf"^[*`]*{re.escape(place)}[*`]*[:|\s\u2013\u2014-]*", "", title) if place else title
    brief = one_line(brief.replace("**", "") or fields.get("issue", "") or intro)
    # Without fields, it takes two signs to tell a finding from a summary of what was read.
    signs = [unstated == "error", *(marks if item.is_heading else (stated, _ID in marks or place))]
    if not brief or _NOTHING.fullmatch(brief) or not (fields or sum(map(bool, signs)) > 1):
        return None
    return Remark(
        reviewer,
        brief,
        cure=clip(fields.get("suggestion", ""), _DETAIL_LIMIT),
        detail=clip(f"{intro.strip()}\n{fields.get('issue', '')}".strip(), _DETAIL_LIMIT),
        id=marks.get(_ID, ""),
        severity=next((severity for severity in SEVERITIES if severity in stated), unstated),
        place=place,
    )


def _place(text: str) -> str:
    return found[0] if (found := _PLACE.search(text)) else ""
