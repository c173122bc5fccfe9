"""Warnings for all that looks like work and is part of no task. They hold whichever format chose the tasks."""

import re
from collections import defaultdict

from ralph.plans.conventions import SAYS
from ralph.plans.markdown import readings
from ralph.plans.markdown.items import Item, Reading, covered, heads
from ralph.plans.markdown.lines import Lines
from ralph.plans.splicing import Warn
from ralph.text import invisible_character, one_line, plural

_ODD_BOX = re.compile(r"[^\w`\[]*(?:\d+[.)]\W?)?\[[ ?!]\](?!\()|.*\|\s*(?:- )?\[ \]")


def account(lines: Lines, reading: Reading, warn: Warn) -> None:
    """Name the other readings, and the open boxes and task headings outside the tasks."""
    if not reading.is_certain:
        warn(reading.items[0].start if reading.items else 0, _doubt(lines))
    inside = covered(reading.items) | heads(reading.groups)
    firsts = heads(reading.items)
    known = {item.number for item in reading.items}
    boxes = defaultdict(list)  # by section
    odd_boxes = defaultdict(list)  # by the invisible character before them
    headings = []
    for line in lines:
        is_outside = line not in inside
        is_free = is_outside or not (line.indent or line in firsts)
        is_fenced = line.fence and not line.fence.info
        if line.is_open and is_outside:
            boxes[line.section].append(line)
        elif line.level > 1 and is_outside and Item(line).is_worded:
            headings.append(line)
        elif is_free and _ODD_BOX.match(line.prose):
            odd_boxes[invisible_character(line.text.partition("[")[0])].append(line)
        elif is_fenced and (task := SAYS.task_heading.match(line.text)) and task[1] not in known:
            cure = "If it is a task, a fence above it holds another: give the outer one four backticks."
            warn(line.start, f'"{one_line(line.text, 60)}" is no task, since it lies in a code fence. {cure}')

    for section, found in boxes.items():
        count = "1 open box belongs" if len(found) == 1 else f"{len(found):,} open boxes belong"
        where = f'under "{one_line(section.label, 60)}"' if section.label else "at the top"
        why = "say when the work is done" if section.role == "criteria" else "lie outside the list of tasks"
        cure = 'Move them among the tasks, or set `[plan] tasks = "boxes"`.'
        warn(found[0].start, f"{count} to no task{_rows(found)}: those {where} {why}. {cure}")
    for character, found in odd_boxes.items():
        cause = f"{character} stands before it" if character else "it does not open an item of a list"
        warn(found[0].start, f"A box is not read{_rows(found)}, since {cause}. Write it as `- [ ] Title`.")
    if headings and reading.is_certain and not reading.is_answer:
        cause = f'"{one_line(headings[0].label, 60)}" is no task{_rows(headings)}: the plan lists its tasks elsewhere.'
        warn(headings[0].start, f'{cause} Write it as the others are written, or set `[plan] tasks = "headings"`.')


def _doubt(lines: Lines) -> str:
    choices = []
    for unit in readings.UNITS:
        if items := readings.by_setting(lines, unit).items:
            choices.append(f'"{unit}" ({plural(len(items), "task")}, from line {items[0].head.row})')
    text = "Ralph is not certain which lines are the tasks, so a run will first ask the agent."
    return f"{text} To choose yourself, set `[plan] tasks` to {' or '.join(choices)}." if choices else text


def _rows(found: Lines) -> str:
    """List the numbers of several lines, as in " (lines 4-6, 9)"."""
    if len(found) == 1:
        return ""
    firsts: dict[int, int] = {}  # of each run of lines, by its last
    for line in found:
        firsts[line.row] = firsts.pop(line.row - 1, line.row)
    runs = (f"{first}-{last}" if first < last else str(last) for last, first in firsts.items())
    return f" (lines {', '.join(runs)})"
