"""Warnings for all that looks like work and is part of no task. They hold whichever format chose the tasks."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from ralph.plans.markdown import readings
from ralph.plans.markdown.items import Item, Reading, begun_by
from ralph.plans.markdown.lines import TASK_HEADING, Line
from ralph.plans.splicing import Remark, invisible_character
from ralph.text import one_line, plural

_ODD_BOX = re.compile(r"[^\w`\[]*(?:\d+[.)]\W?)?\[[ ?!]\](?!\()|.*\|\s*(?:- )?\[ \]")


def remarks(lines: Sequence[Line], reading: Reading, number: Callable[[int], int]) -> Iterator[Remark]:
    """Name the other readings, and the open boxes and task headings outside the tasks. `number` finds a line."""
    if not reading.is_certain:
        yield (reading.items[0].head.start if reading.items else 0), _doubt(lines, number)
    covered = reading.covered()
    boxes, titles, odd = defaultdict(list), defaultdict(list), []
    for line in lines:
        if line.start in covered:
            if line.kind == "prose" and not line.indent and _is_odd_box(line) and line.start not in reading.heads:
                odd.append(line)
        elif line.is_open:
            boxes[line.section.start].append(line)
        elif line.level > 1 and reading.is_certain and not reading.is_answer and begun_by(line).is_worded:
            titles[line.section.above(line.level).start].append(line)
        elif line.kind == "prose" and _is_odd_box(line):
            odd.append(line)

    for found in boxes.values():
        section = found[0].section
        subject = "1 open box belongs" if len(found) == 1 else f"{len(found):,} open boxes belong"
        under = f'those under "{one_line(section.title, 60)}"' if section.title else "those at the top"
        why = "say when the work is done" if section.role == "criteria" else "lie outside the list of tasks"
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
    yield from _hidden_by_fences(lines, reading.items)


def _doubt(lines: Sequence[Line], number: Callable[[int], int]) -> str:
    choices = []
    for unit in readings.UNITS:
        if items := readings.by_setting(lines, unit).items:
            choices.append(f'"{unit}" ({plural(len(items), "task")}, from line {number(items[0].head.start)})')
    text = "Ralph is not certain which lines are the tasks, so a run will first ask the agent."
    return f"{text} To choose yourself, set `[plan] tasks` to {' or '.join(choices)}." if choices else text


def _is_odd_box(line: Line) -> bool:
    return "[" in line.text and bool(_ODD_BOX.match(line.text))


def _hidden_by_fences(lines: Sequence[Line], items: Sequence[Item]) -> Iterator[Remark]:
    """A fence inside another of the same length closes it, and what was meant to close then opens a new one."""
    known = {item.number for item in items}
    for line in lines:
        match = TASK_HEADING.match(line.text) if line.fence and not line.fence.info else None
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
