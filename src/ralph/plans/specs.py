"""The documents that a plan was made from: its spec, requirements and design."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from ralph.config.section import Texts
from ralph.plans.conventions import SAYS
from ralph.plans.files import glob
from ralph.plans.markdown.lines import Lines, scan
from ralph.plans.model import Plan
from ralph.plans.splicing import PlanFault
from ralph.text import one_line

_MOST = 30
_FALLBACK = "plans/spec.md"
_COMMENT_OR_HEADING = re.compile(r"<!--.*?-->|^#[^\n]*", re.DOTALL | re.MULTILINE)
_LONGEST_DOCUMENT = 1_000_000
_MOST_QUESTIONS = 20
_BOLD_LINE = re.compile(r"\*\*([^*?]+)\*\*:?\s*")
_BETWEEN_ITEMS = re.compile(r"^ ?(?:[-*+]|\d{1,3}[.)])[ \t]+(?:\[ \][ \t]+)?|^[ \t]*\n(?=\S)", re.MULTILINE)


def documents(folder: Path, path: Path, plan: Plan) -> Texts:
    """List the documents of the plan at `path`, relative to the project in `folder`."""
    found = [file for pattern in plan.beside for file in glob(path.parent, pattern)]
    for reference in plan.references:
        places = (Path(os.path.normpath(base / reference)) for base in (folder, path.parent))
        found += [place for place in places if place.is_relative_to(folder) and os.path.isfile(place)][:1]  # noqa: PTH113
    if not plan.references and not any(_is_document(file, path) for file in found):
        found = glob(folder, _FALLBACK)
    names = dict.fromkeys(os.path.relpath(file, folder) for file in found if _is_document(file, path))
    return tuple(names)[:_MOST]


def open_questions(document: Path) -> list[str]:
    """List the open questions of a document: those in a section of that name, and those marked in its text."""
    try:
        lines = [line for line in scan(_beginning(document, _LONGEST_DOCUMENT)) if line.kind != "literal"]
    except PlanFault:  # a fence is never closed
        return []
    items = _BETWEEN_ITEMS.split("\n".join(_question_sections(lines)))
    marked = (found for line in lines for found in SAYS.clarification.findall(line.text))
    questions = (one_line(each, 500) for each in (*items, *marked))
    return list(dict.fromkeys(each for each in questions if not SAYS.no_question.match(each)))[:_MOST_QUESTIONS]


def _question_sections(lines: Lines) -> Iterator[str]:
    """Yield the lines under the headings, or the bold lines, for open questions. A subheading may be a question."""
    is_captioned = False
    for line in lines:
        caption = _BOLD_LINE.fullmatch(line.text)
        if caption or line.level:
            is_captioned = bool(caption and SAYS.questions_title.search(caption[1]))
        if is_captioned or any(SAYS.questions_title.search(each.label) for each in line.section.headings):
            if line.level and line.label.endswith("?"):
                yield f"- {line.label}"
            else:
                yield "" if caption or line.level else line.text


def _beginning(file: Path, length: int) -> str:
    try:
        with file.open(encoding="utf-8-sig", errors="replace") as stream:
            return stream.read(length)
    except OSError:
        return ""


def _is_document(file: Path, plan: Path) -> bool:
    """Tell whether a file other than the plan says anything. The outline that `ralph init` writes does not."""
    text = _beginning(file, 20_000)
    if "<!--" in text:
        text = _COMMENT_OR_HEADING.sub("", text)
    return file != plan and bool(text.strip())
