"""Markdown of no fixed template: checklists, ralphex plans, and what Claude Code's plan mode writes.

Which lines are the tasks depends on the plan's shape alone and never on its ticks, so it holds through a run.
"""

import re
from collections.abc import Sequence
from itertools import groupby

from msgspec.structs import replace

from ralph.plans.document import USUAL_DOCUMENTS, Document
from ralph.plans.formats.file import File
from ralph.plans.markdown import headings
from ralph.plans.markdown.checklist import Checklist, Layout
from ralph.plans.markdown.items import Item, box_items, list_items
from ralph.plans.markdown.lines import Line
from ralph.plans.markdown.sections import role_of
from ralph.plans.model import Unit

PLACES: tuple[str, ...] = (".claude/plans/*.md",)
_MANY = 5  # with more items than this in the average phase, a phase is too large for one task
_NUMBERED_BOX = re.compile(r"\s*\d|[^\]]*\]\*?\s*\W*(?:(?:task|step) )?[a-z]{0,4}-?\d+\b(?:[.):*]|\s[A-Z])", re.I)
_BOXES = "each outermost box is a task"
_HEADINGS = "each task heading is a task"
_ITEMS = "each item of a numbered list is a task"


def recognises(file: File) -> bool:
    return True


def read(file: File) -> Document:
    is_huntleys = file.name.lower().endswith(("implementation_plan.md", "fix_plan.md"))
    beside = (*USUAL_DOCUMENTS, "specs/*.md") if is_huntleys else USUAL_DOCUMENTS
    return Checklist(file.text, file.name, file.lines, named(layout(file.lines, file.origin.unit), "Markdown", beside))


def named(found: Layout, name: str, beside: tuple[str, ...]) -> Layout:
    """Say whose layout this is, and where that format keeps its documents."""
    return replace(found, reading=f"{name}: {found.reading}", beside=beside)


def layout(lines: Sequence[Line], unit: Unit) -> Layout:
    """Choose the tasks: by the user's setting, or else by the shape of the plan."""
    if unit == "boxes":
        return Layout(box_items(lines), f"{_BOXES}, as `[plan] tasks` says")
    if unit == "headings":
        found = headings.heading_items(lines, over_any_boxes=True) or headings.plain_headings(lines)
        return Layout(found, f"{_HEADINGS}, as `[plan] tasks` says")
    if unit == "items":
        return Layout(_steps(lines) or _renumbered(list_items(lines)), f"{_ITEMS}, as `[plan] tasks` says")
    headed = _without_prose(headings.heading_items(lines))
    boxes = box_items(lines)
    if any(item.boxes for item in headed):
        return _headings_over_boxes(headed, boxes)
    if headed:
        return _headings_beside_boxes(headed, boxes)
    if all(box.section.role in ("criteria", "checks", "prose") for box in boxes):
        if steps := _steps(lines):
            return Layout(steps, _ITEMS)
        if plain := headings.plain_headings(lines):
            return Layout(plain, "each heading under the changes to make is a task")
    return box_layout(boxes)


def box_layout(boxes: Sequence[Item]) -> Layout:
    """Take the boxes for tasks, but for those of a section such as `## Definition of Done`, unless that is all."""
    tasks = [box for box in boxes if not any(s.role == "criteria" and s.level <= 2 for s in box.section.lineage())]
    return Layout(tasks or boxes, _BOXES)


def _without_prose(headed: list[Item]) -> list[Item]:
    """Leave out headings that are numbered as the sections of any document are."""
    has_words = any(item.word for item in headed)
    work_level = min(
        (item.head.level for item in headed if item.section.role == "work" and item.section.level > 1), default=0
    )
    tasks = []
    for item in headed:
        if item.says_task or not item.number[:1].isdigit():
            is_prose = False
        elif item.word:
            is_prose = not item.boxes and item.section.role in ("prose", "criteria") and work_level > 0
        elif item.boxes:
            is_prose = role_of(item.title) == "criteria"
        else:
            is_prose = (
                role_of(item.title) in ("prose", "criteria")
                or item.section.role in ("prose", "criteria", "checks")
                or item.head.level < work_level
                or (has_words and not item.section.phase)
            )
        if not is_prose:
            tasks.append(item)
    return tasks


def _headings_over_boxes(headed: Sequence[Item], boxes: Sequence[Item]) -> Layout:
    kinds = {(item.section.start, item.word) for item in headed if item.boxes}
    tasks = [item for item in headed if item.says_task or (item.section.start, item.word) in kinds]
    covered = {line.start for item in tasks for line in item.lines}
    inside = [box for box in boxes if box.head.start in covered]
    are_phases = all(item.word.lower() == "phase" for item in tasks)
    steps = [box for box in inside if box.section.role != "criteria"]
    if are_phases and 2 * sum(bool(_NUMBERED_BOX.match(box.head.text)) for box in steps) > len(inside):
        return box_layout(boxes)
    # ralphex counts a box only inside a task, so beside `Task` headings it takes a section that plainly lists work.
    roles = ("work",) if any(item.says_task for item in tasks) else ("work", "")
    loose = [box for box in boxes if box.head.start not in covered and box.section.role in roles]
    found = _with_loose_boxes(tasks, loose)
    if are_phases and len(steps) > _MANY * len(tasks):
        text = f'Each phase is one task. To make tasks of their {len(steps):,} boxes, set `[plan] tasks = "boxes"`.'
        return replace(found, remarks=[(tasks[0].head.start, text)])
    return found


def _headings_beside_boxes(headed: Sequence[Item], boxes: Sequence[Item]) -> Layout:
    """No heading has a box, so the boxes are either the real list of tasks or a closing checklist."""
    roles = ("work",) if any(item.word for item in headed) else ("work", "")
    listed = [box for box in boxes if box.section.role in roles or (box.number and box.section.role != "criteria")]
    if not listed:
        return _phases_or_their_items(headed)
    if any(item.says_task for item in headed) and not _repeats(headed, listed):
        return _with_loose_boxes(headed, listed)
    return box_layout(boxes)


def _repeats(headed: Sequence[Item], boxes: Sequence[Item]) -> set[int]:
    """Return the offsets of the boxes that repeat a heading, as an overview of progress does."""
    names = {name for item in headed for name in (item.number, item.title) if name}
    repeats = set()
    for box in boxes:
        as_heading = headings.parse(box.head, loosely=True) or box
        if as_heading.number in names or box.title in names:
            repeats.add(box.head.start)
    return repeats


def _with_loose_boxes(tasks: Sequence[Item], boxes: Sequence[Item]) -> Layout:
    repeats = _repeats(tasks, boxes)
    loose = [box for box in boxes if box.head.start not in repeats]
    if not loose:
        return Layout(tasks, _HEADINGS)
    both = sorted([*tasks, *loose], key=lambda item: item.head.start)
    return Layout(both, f"{_HEADINGS}, and so is each box in a list of work outside them")


def _phases_or_their_items(headed: Sequence[Item]) -> Layout:
    """Phases are the tasks, unless their items are many, or are numbered through the whole plan."""
    if not all(item.word.lower() in ("phase", "milestone", "stage") for item in headed):
        return Layout(headed, _HEADINGS)
    lists = [[each for each in list_items(item.lines) if each.section.role != "criteria"] for item in headed]
    numbers = [each.number for entries in lists for each in entries]
    if not numbers:
        return Layout(headed, _HEADINGS)
    start = headed[0].head.start
    runs_through = sum(map(bool, lists)) > 1 and len(set(numbers)) == len(numbers)
    if not (runs_through or len(numbers) > _MANY * len(headed)):
        text = f'Each phase is one task. To make tasks of their {len(numbers):,} items, set `[plan] tasks = "items"`.'
        return Layout(headed, _HEADINGS, [(start, text)])
    tasks = []
    for phase, entries in zip(headed, lists, strict=True):
        tasks += entries or [phase]
    text = (
        f'Each numbered item is one task. To make tasks of the {len(headed):,} phases, set `[plan] tasks = "headings"`.'
    )
    return Layout(_renumbered(tasks), _ITEMS, [(start, text)])


def _steps(lines: Sequence[Line]) -> list[Item]:
    """Find the numbered items that are steps of the work. Those under a heading such as `## Steps` go first."""
    listed = [item for item in list_items(lines) if item.section.role == "work"]
    return _renumbered([item for item in listed if item.section.level > 1] or listed)


def _renumbered(items: list[Item]) -> list[Item]:
    """Where each list starts again at 1, put the list's place first: 2.1 is the first item of the second."""
    if len({item.number for item in items}) == len(items):
        return items
    lists = [
        list(run) for _, run in groupby(items, key=lambda item: item.head.section.phase or item.head.section.start)
    ]
    renumbered = []
    for place, entries in enumerate(lists, 1):
        is_distinct = len({item.number for item in entries}) == len(entries)
        for position, item in enumerate(entries, 1):
            number = item.number if is_distinct else str(position)
            if item.head.kind != "heading" and len(lists) > 1:
                number = f"{place}.{number.rpartition('.')[2]}"
            renumbered.append(replace(item, number=number))
    return renumbered
