"""Warnings for all that looks like work and is part of no task. They hold whichever format chose the tasks."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from ralph.plans.document import Remark, invisible_character
from ralph.plans.markdown import headings
from ralph.plans.markdown.items import Item
from ralph.plans.markdown.lines import Line
from ralph.plans.markdown.sections import role_of
from ralph.text import one_line

_ODD_BOX = re.compile(r"[^\w`\[]*(?:\d+[.)]\W?)?\[[ ?!]\](?!\()|.*\|\s*(?:- )?\[ \]")
_HIDDEN_TASK = re.compile(r"#{2,6}\s+Task\s+(\d[\w.]*?)[:.]?(?:\s|$)")
_WHY = {"criteria": "say when the work is done", "prose": "explain the work", "checks": "check the work"}


def remarks(
    lines: Sequence[Line], items: Sequence[Item], groups: Sequence[Item], number: Callable[[int], int]
) -> Iterator[Remark]:
    """Name the open boxes and task headings outside the tasks and their `groups`. `number` gives an offset's line."""
    covered = {line.start for item in items for line in item.lines} | {group.head.start for group in groups}
    # A heading with tasks under it is their group.
    covered |= {section.start for item in items for section in item.section.lineage()}
    boxes, titles, odd = defaultdict(list), defaultdict(list), []
    for line in lines:
        if line.start in covered:
            if line.kind == "prose" and not line.indent and _is_odd_box(line):
                odd.append(line)
        elif line.is_open:
            boxes[line.section.start].append(line)
        elif line.level > 1 and _is_task_heading(line):
            titles[line.section.above(line.level).start].append(line)
        elif line.kind == "prose" and _is_odd_box(line):
            odd.append(line)

    for found in boxes.values():
        section = found[0].section
        subject = "1 open box belongs" if len(found) == 1 else f"{len(found):,} open boxes belong"
        under = f'those under "{one_line(section.title, 60)}"' if section.title else "those at the top"
        why = _WHY.get(section.role, "lie outside the list of tasks")
        cure = 'Move them among the tasks, or set `[plan] tasks = "boxes"`.'
        yield found[0].start, f"{subject} to no task{_lines(found, number)}: {under} {why}. {cure}"
    for found in titles.values():
        subject = f'"{one_line(found[0].label, 60)}"' + (" is" if len(found) == 1 else " and its like are")
        cure = 'Write a task as the others are written, or set `[plan] tasks = "headings"`.'
        yield found[0].start, f"{subject} no task{_lines(found, number)}: the plan lists its tasks elsewhere. {cure}"
    if odd:
        character = invisible_character(odd[0].text.partition("[")[0])
        cause = f"{character} stands before it" if character else "it does not open an item of a list"
        yield odd[0].start, f"A box is not read{_lines(odd, number)}, since {cause}. Write it as `- [ ] Title`."
    yield from _hidden_by_fences(lines, items)


def _is_odd_box(line: Line) -> bool:
    return "[" in line.text and bool(_ODD_BOX.match(line.text))


def _is_task_heading(line: Line) -> bool:
    """`1. Overview` is numbered, but nobody takes it for a task."""
    item = headings.parse(line, loosely=True)
    return item is not None and bool(item.word or role_of(item.title) not in ("prose", "criteria"))


def _hidden_by_fences(lines: Sequence[Line], items: Sequence[Item]) -> Iterator[Remark]:
    """A fence inside another of the same length closes it, and what was meant to close then opens a new one."""
    known = {item.number for item in items}
    for line in lines:
        match = _HIDDEN_TASK.match(line.text) if line.fence and not line.fence.info else None
        if match and match[1] not in known:
            cure = "If it is a task, a fence above it holds another: give the outer one four backticks."
            yield line.start, f'"{one_line(line.text, 60)}" is no task, since it lies in a code fence. {cure}'


def _lines(found: Sequence[Line], number: Callable[[int], int]) -> str:
    """List the numbers of several lines, as in " (lines 4-6, 9)"."""
    if len(found) == 1:
        return ""
    runs: list[list[int]] = []
    for value in (number(line.start) for line in found):
        if runs and runs[-1][-1] == value - 1:
            runs[-1][1:] = [value]
        else:
            runs.append([value])
    return f" (lines {', '.join('-'.join(map(str, run)) for run in runs)})"
