"""The documents that a plan was made from: its spec, requirements and design."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from ralph import fences
from ralph.plans.files import glob
from ralph.plans.model import Plan
from ralph.text import one_line

_MOST = 30
_FALLBACK = "plans/spec.md"
_COMMENT_OR_HEADING = re.compile(r"<!--.*?-->|^#[^\n]*", re.DOTALL | re.MULTILINE)
_LONGEST_DOCUMENT = 1_000_000
_MOST_QUESTIONS = 20
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_HEADING = re.compile(r" {0,3}(?:(?P<marks>#{1,6})\s+(?P<title>.*)|\*\*(?P<bold>[^*?]+)\*\*:?\s*)")
_QUESTIONS_TITLE = re.compile(r"\b(?:open|unresolved|outstanding) questions?\b", re.IGNORECASE)
_ITEM = re.compile(r" ?(?:[-*+]|\d{1,3}[.)])\s+(?:\[ \]\s+)?")
_SETTLED = re.compile(r"\W*(?:none|n/a|nothing|no (?:open )?questions)\b[^?]*$|\[x\]|~~|\W*$", re.IGNORECASE)
_CLARIFICATION = re.compile(r"\[NEEDS CLARIFICATION:([^\]]{1,1000})\]")  # Spec Kit's mark
_BELOW_ALL = 7  # the level of a bold line that stands for a heading


def documents(folder: Path, path: Path, plan: Plan) -> tuple[str, ...]:
    """List the documents of the plan at `path`, relative to the project in `folder`."""
    found = [file for pattern in plan.beside for file in glob(path.parent, pattern.lower())]
    for reference in plan.references:
        places = (Path(os.path.normpath(base / reference)) for base in (folder, path.parent))
        found += [place for place in places if place.is_relative_to(folder) and os.path.isfile(place)][:1]  # noqa: PTH113
    usable = [file for file in found if file != path and _says_something(file)]
    if not (usable or plan.references):
        usable = [file for file in glob(folder, _FALLBACK) if file != path and _says_something(file)]
    return tuple(dict.fromkeys(Path(os.path.relpath(file, folder)).as_posix() for file in usable))[:_MOST]


def open_questions(document: Path) -> list[str]:
    """List the open questions of a document: those in a section of that name, and those marked in its text."""
    text = _COMMENT.sub("", _beginning(document, _LONGEST_DOCUMENT))
    lines = [line for _, line in fences.outside(text)]
    items: list[str] = []
    after_gap = True
    for line in _question_sections(lines):
        opening = _ITEM.match(line)
        if opening or (line[:1].strip() and after_gap) or not items:
            items.append(line[opening.end() :] if opening else line)
        else:
            items[-1] += f" {line}"
        after_gap = not line.strip()
    marked = (found for line in lines for found in _CLARIFICATION.findall(line))
    questions = (one_line(each, 500) for each in (*items, *marked))
    return list(dict.fromkeys(each for each in questions if not _SETTLED.match(each)))[:_MOST_QUESTIONS]


def _question_sections(lines: list[str]) -> Iterator[str]:
    """Yield the lines under the headings for open questions. A subheading becomes a plain line."""
    section_level = 0
    for line in lines:
        heading = _HEADING.fullmatch(line)
        if not heading:
            if section_level:
                yield line
            continue
        level = len(heading["marks"]) if heading["marks"] else _BELOW_ALL
        title = heading["title"] or heading["bold"] or ""
        if section_level and level > section_level:
            yield f"- {title}" if title.rstrip().endswith("?") else ""
        else:
            section_level = level if _QUESTIONS_TITLE.search(title) else 0


def _beginning(file: Path, length: int) -> str:
    try:
        with file.open(encoding="utf-8-sig", errors="replace") as stream:
            return stream.read(length)
    except OSError:
        return ""


def _says_something(file: Path) -> bool:
    """The outline that `ralph init` writes is no spec until someone fills it in."""
    text = _beginning(file, 20_000)
    if "<!--" in text:
        text = _COMMENT_OR_HEADING.sub("", text)
    return bool(text.strip())
