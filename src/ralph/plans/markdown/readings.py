"""Which lines of a Markdown plan are its tasks, and whether that is certain.

A reading is certain only if nothing else in the plan could be the work. It depends on the plan's shape and never on
its ticks, so it holds through a run. A title that Ralph does not know can only make it uncertain.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import groupby, pairwise

from ralph.config.loop import Unit
from ralph.plans.conventions import WORDS
from ralph.plans.markdown.items import Item, Items, Reading, box_items, covered, gather, heads, outermost
from ralph.plans.markdown.lines import BULLET, Line, Lines, role_of

UNITS: dict[Unit, str] = {
    "headings": "each task heading is a task",
    "boxes": "each outermost box is a task",
    "items": "each item of a numbered list is a task",
}
_MANY = 5  # with more boxes than this in the average phase, they may as well be the tasks
_FEW = 2  # so many bullets under a heading only describe it
_CAPTION_ENDS = (":", "\uff1a", "**")


def by_setting(lines: Lines, unit: Unit) -> Reading:
    """Read a plan as `[plan] tasks` says."""
    if unit == "boxes":
        items = box_items(lines)
    elif unit == "items":
        items = with_distinct_ids(_steps(lines) or _list_items(lines))
    else:
        items = _task_headings(lines) or with_distinct_ids(_best(_series(lines)) or _plain_headings(lines))
    return Reading(items, f"{UNITS[unit]}, as `[plan] tasks` says")


def by_shape(lines: Lines, *, is_list_of_work: bool = False) -> Reading:
    """Return the most likely reading. With `is_list_of_work`, the file's name says that any section lists tasks."""
    if tasks := _task_headings(lines):
        return _headings(lines, tasks, is_plain=True)
    series = _series(lines)
    if tasks := _best([each for each in series if _have_criteria(each)]):
        return _headings(lines, tasks, is_plain=_are_work(tasks) and not _are_large_phases(tasks))

    tasks = _best(series)
    boxes = work_boxes(lines)
    steps = _steps(lines)
    has_bare_steps = tasks and tasks[0].is_worded and not any(each.boxes for each in tasks)
    has_marked_boxes = any(box.number or box.section.role == "work" for box in boxes)
    if has_marked_boxes or (boxes and not (steps or has_bare_steps)):
        # They may as well be checks of other work, unless something marks them.
        are_marked = is_list_of_work or all(box.number for box in boxes)
        are_work = are_marked or (_lie_in_work(lines, boxes) and not _have_other_caption(lines, boxes))
        return _unless_rivalled(lines, Reading(boxes, UNITS["boxes"], is_certain=are_work))
    if tasks and (_are_work(tasks) or not steps):
        return _headings(lines, tasks, is_plain=_are_work(tasks) and not any(map(_has_parts, tasks)))
    if steps:
        return _unless_rivalled(lines, Reading(with_distinct_ids(steps), UNITS["items"]))
    return _unmarked(lines)


def work_boxes(lines: Lines) -> Items:
    """Find the outermost boxes, but for those of a closing section such as `## Definition of Done`."""
    return [box for box in box_items(lines) if box.head.chapter.role != "criteria"]


def with_distinct_ids(items: Items) -> Items:
    """Where each list starts again at 1, put the list's place first: 2.1 is the first item of the second."""
    numbers = [item.number for item in items if item.number]
    if len(set(numbers)) == len(numbers):
        return items
    lists = [list(run) for _, run in groupby(items, key=lambda item: item.section.phase or item.section)]
    for place, entries in enumerate(lists, 1):
        is_distinct = len({item.number for item in entries}) == len(entries)
        for position, item in enumerate(entries, 1):
            number = item.number if is_distinct else str(position)
            if len(lists) > 1 and (item.head.kind == "prose" or not number[:1].isdigit()):
                number = f"{place}.{number.rpartition('.')[2] or position}"
            item.number = number
    return items


def _headings(lines: Lines, tasks: Items, *, is_plain: bool) -> Reading:
    """Take headings for the tasks, together with the boxes of a section such as `## To do`."""
    inside = covered(tasks)
    outside = [box for box in work_boxes(lines) if box.head not in inside]
    names = {name for task in tasks for name in (task.number, task.title)}
    loose = [box for box in outside if box.section.role == "work" and names.isdisjoint((box.number, box.title))]
    words = f"{UNITS['headings']}, and so is each box in a list of work outside them" if loose else UNITS["headings"]
    items = sorted(tasks + loose, key=lambda item: item.start)
    if tasks[0].says_task:  # the format of ralphex and superpowers, which only other boxes can put in doubt
        return Reading(items, words, is_certain=loose == outside)
    return _unless_rivalled(lines, Reading(items, words, is_certain=is_plain and not loose))


def _lie_in_work(lines: Lines, boxes: Items) -> bool:
    """Tell whether each box lies in a section that is marked as work, or all lie in the only one with any text."""
    sections = {line.section for line in lines if not (line.level or line.is_filler or line.is_top)}
    if len(sections) <= 1 and len({box.section for box in boxes}) == 1:
        return True
    titles = [Item(line) for line in lines if line.level]
    series = Counter((title.word, title.head.level) for title in titles if title.word)
    marked = heads(title for title in titles if title.is_worded or series[title.word, title.head.level] > 1)
    has_one_title = sum(line.level == 1 for line in lines) <= 1

    def is_marked(box: Item) -> bool:
        if box.head.is_top:
            return has_one_title
        return bool(box.number) or box.section.role in ("work", "optional") or box.section in marked

    return all(map(is_marked, boxes))


def _have_other_caption(lines: Lines, boxes: Items) -> bool:
    """Tell whether some boxes follow a plain bullet, or a line such as `**Checks:**`."""
    inside = covered(boxes)
    for above, line in pairwise(line for line in lines if not line.is_filler):
        if line.kind == "box" and line in inside and above not in inside:
            is_caption = above.has_bullet or above.text.rstrip().endswith(_CAPTION_ENDS)
            if is_caption and role_of(above.text) != "work":
                return True
    return False


def _unmarked(lines: Lines) -> Reading:
    """Read a plan in which neither a number nor a box marks any work."""
    if changes := [item for item in _plain_headings(lines) if item.section.role == "work"]:
        return Reading(changes, UNITS["headings"], is_certain=False)
    has_lists = any(BULLET.match(line.prose) or line.prose.startswith("|") for line in lines)
    has_sections = len(_subheadings(lines)) > 1
    criteria = box_items(lines)  # with nothing else to do, they are the tasks
    return Reading(criteria, UNITS["boxes"], is_certain=not (has_lists or has_sections))


def _unless_rivalled(lines: Lines, reading: Reading) -> Reading:
    """Make a reading uncertain if anything that looks like work is part of no task."""
    numbered = [item for item in _subheadings(lines) if item.number and item.term not in ("sprint", "priority")]
    listed = [item for item in _list_items(lines) if item.section.role == "work" or item.head.is_top]
    if reading.is_certain and heads(work_boxes(lines) + numbered + listed) <= covered(reading.items):
        return reading
    return Reading(with_distinct_ids(reading.items), reading.words, is_certain=False)


def _subheadings(lines: Lines) -> Items:
    return [Item(line) for line in lines if line.level > 1]


def _task_headings(lines: Lines) -> Items:
    """Find the headings that say "Task". One that only holds others is their group."""
    found = [item for item in _subheadings(lines) if item.says_task]
    punctuated = {item.number for item in found if not item.is_loose}  # beside `Task 1: Parse`, `Task 1 notes` is none
    items = gather(lines, heads(item for item in found if not (item.is_loose and item.number in punctuated)))
    parents = {heading for item in items for heading in item.section.headings}
    return [item for item in items if item.boxes or item.head not in parents]


def _series(lines: Lines) -> list[Items]:
    """Group the numbered headings by their word and their level."""
    series = defaultdict(set)
    for item in _subheadings(lines):
        if item.number:
            series[item.term, item.head.level].add(item.head)
    most_used = sorted(series.values(), key=len, reverse=True)[:10]
    return [gather(lines, each) for each in most_used]


def _best(series: Sequence[Items]) -> Items:
    """Prefer headings that are marked as work, then steps to the phases that hold them."""
    return max(series, key=lambda each: (_are_work(each), each[0].head.level, len(each)), default=[])


def _are_work(headings: Items) -> bool:
    """`1. Overview` is numbered too, so a number alone marks work only in a list of work, or over boxes of its own."""
    first = headings[0]
    if first.word:
        return first.is_worded
    have_boxes = all(each.boxes and each.head.is_top for each in headings)
    return have_boxes or not first.number[0].isdigit() or all(each.section.role == "work" for each in headings)


def _have_criteria(headings: Items) -> bool:
    """Tell whether the boxes under these headings say when each is done, and are no tasks themselves."""
    first = headings[0]
    boxes = [line for each in headings for line in each.boxes]
    if not boxes or 2 * sum(bool(Item(box).number) for box in boxes) > len(boxes):
        return False
    is_known = first.is_worded or not first.word
    are_criteria = all(box.headings[-1].role == "criteria" for box in boxes) and first.head.role != "criteria"
    return are_criteria or (is_known and first.head.level > 2 and first.term not in WORDS["groups"])


def _are_large_phases(headings: Items) -> bool:
    boxes = sum(len(each.boxes) for each in headings)
    return headings[0].term == "phase" and boxes > _MANY * len(headings)


def _has_parts(item: Item) -> bool:
    """Tell whether a heading, such as a phase, holds smaller things that may be the tasks."""
    body = [line for line in item.lines[1:] if line.kind != "literal" and not line.indent]
    has_list = sum(line.has_bullet for line in body) > _FEW
    return item.term != "step" and (has_list or any(line.level or Item(line).number for line in body))


def _plain_headings(lines: Lines) -> Items:
    """Find the headings directly under one such as `## Changes`, or else those of the deepest level."""
    headings = [line for line in lines if line.level > 1]
    under_work = {line for line in headings if line.section.role == "work"}
    deepest = max((line.level for line in headings), default=0)
    return gather(lines, under_work or {line for line in headings if line.level == deepest})


def _list_items(lines: Lines) -> Items:
    """Find the entries of numbered lists, and lines such as `**Step 2: Parse**`, which hold the lists under them."""

    def begins(line: Line, current: Item | None) -> bool:
        item = Item(line) if line.kind == "prose" else None
        return bool(item and item.number and (item.word or not (current and current.word)))

    return outermost(lines, begins)


def _steps(lines: Lines) -> Items:
    """Find the numbered items that are marked as work, or else those at the top of a plan with no sections."""
    items = _list_items(lines)
    marked = [item for item in items if item.word or item.section.role == "work"]
    return marked or ([] if _subheadings(lines) else items)
