"""The findings in a reviewer's reply. Ralph asks for one layout, but a project's own skill may ask for another."""

import itertools
import re
from collections.abc import Iterator
from typing import get_args

from msgspec.structs import replace

from ralph import fences
from ralph.journal.events import Remark, Severity
from ralph.text import clip, one_line, printable

SEVERITIES: tuple[Severity, ...] = get_args(Severity)  # the gravest first
MOST = 50
_REPLY_LIMIT = 200_000
_DETAIL_LIMIT = 4_000

_SEVERITY = "(error|warning|suggestion)"
_OPENER = re.compile(r" ?(?:(#{1,6})|[-*+|]|\d{1,3}[.)]) +(\S.*)")  # a heading's marks, and the title
_GROUP = re.compile(rf"\W*{_SEVERITY}s?\b[\W\d]*", re.IGNORECASE)  # a heading such as `Errors (2)`
_ID = re.compile(  # PY-001, or in bold a requirement's own, such as R1
    r"[*`\[]*([A-Z][A-Z0-9]{0,9}(?:-[A-Z]{1,10})?-\d{1,4}|(?<=\*)[A-Z]{1,3}\d{1,3}(?=\*))\b[*`\]]*[:|\s-]*"
)
_LABEL = re.compile(rf"[*`(\[]*{_SEVERITY}[*`]*(?:[)\]:]| [-|\u2013\u2014] )[*`:\s-]*", re.IGNORECASE)
_FIELD = re.compile(r"^[-*+ \t]*(severity|file|issue|suggestion)\**:\**[ \t]*", re.IGNORECASE | re.MULTILINE)
_PLACE = re.compile(r"(?<![\w./-])[\w./-]*[A-Za-z]:\d+(?:-\d+)?")
_NOTHING = re.compile(r"\W*(?:0|n/a|no(?:ne)?(?: \w+)?(?: found)?)\W*", re.IGNORECASE)
_VERDICT = re.compile(r"^[ #*`_]*(?:<ralph-review>|verdict\b).*", re.IGNORECASE | re.MULTILINE)


def read(reviewer: str, reply: str, *, passed: bool) -> tuple[Remark, ...]:
    """List the findings, the gravest first. An objection without a list is one finding."""
    text = _VERDICT.sub("", printable(clip(reply, _REPLY_LIMIT))).strip()
    found = list(_listed(reviewer, text, "suggestion" if passed else "error"))
    if not found and not passed:
        brief = one_line(text.partition("\n")[0].strip("# ")) or "The reviewer gave no reason"
        found = [Remark(reviewer, brief, detail=clip(text, _DETAIL_LIMIT), place=_place(text))]
    found = [replace(remark, id=remark.id or f"F-{number:03}") for number, remark in enumerate(found, 1)]
    return tuple(sorted(found, key=lambda remark: SEVERITIES.index(remark.severity))[:MOST])


def _listed(reviewer: str, text: str, unstated: Severity) -> Iterator[Remark]:
    """Yield the list items, table rows and headings that are findings, each read with what stands under it."""
    starts = [offset for offset, line in fences.outside(text) if _OPENER.match(line) and not _is_field(line)]
    group = ""  # the severity that the heading above names
    for start, end in itertools.pairwise([*starts, len(text)]):
        _, heading, title, body = _OPENER.split(text[start:end], maxsplit=1)
        if heading and not _ID.match(title):
            group = named[1] if (named := _GROUP.fullmatch(title)) else ""
        if remark := _remark(reviewer, title.strip("| "), body, group, unstated, is_heading=bool(heading)):
            yield remark


def _is_field(line: str) -> bool:
    """Tell whether a line belongs to the finding above it. `- suggestion: a.py:3 …` is a finding of its own."""
    field = _FIELD.match(line)
    return bool(field and not (field[1].lower() == "suggestion" and _PLACE.match(line[field.end() :].lstrip("`"))))


def _remark(reviewer: str, title: str, body: str, group: str, unstated: Severity, *, is_heading: bool) -> Remark | None:
    """Read an item. It is None if it is no finding, such as one in a list of the files that were read."""
    intro, *rest = _FIELD.split(body)
    fields = {name.lower(): value.strip() for name, value in zip(rest[::2], rest[1::2], strict=True)}
    marks = {}
    for pattern in _LABEL, _ID, _LABEL:
        if match := pattern.match(title):
            marks[pattern], title = match[1], title[match.end() :]
    stated = (marks.get(_LABEL) or fields.get("severity") or group).lower()
    place = one_line(fields.get("file", "").partition("\n")[0].replace("`", "")) or _place(title)
    brief = re.sub(rf"^[*`]*{re.escape(place)}[*`]*[:|\s\u2013\u2014-]*", "", title) if place else title
    brief = one_line(brief.replace("**", "") or fields.get("issue", "") or intro)
    # Without fields, it takes two signs to tell a finding from a summary of what was read.
    signs = [unstated == "error", *(marks if is_heading else (stated, _ID in marks or place))]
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
