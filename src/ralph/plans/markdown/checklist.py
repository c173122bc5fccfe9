"""Plans in Markdown."""

import re
from collections.abc import Sequence
from itertools import groupby
from textwrap import dedent

from ralph.plans.document import MAX_CONTEXT, Edit, Entry, check_count, line_number, malformed, splice
from ralph.plans.ids import Slugs, slug
from ralph.plans.markdown import items
from ralph.plans.markdown.items import SKIP_TAG, SPEC_KIT_ID, TAG, Item
from ralph.plans.markdown.lines import BULLET, Line, scan
from ralph.plans.markdown.needs import References, spec_kit_needs
from ralph.plans.markdown.writer import ItemWriter
from ralph.plans.model import Plan, Task
from ralph.plans.schedule import arrange
from ralph.text import clip, listing

_FOCUS = re.compile(r"current focus\W{0,3}:.{0,200}?\bsprint\s+0*(\d{1,9})", re.IGNORECASE)
_VERIFY = re.compile(r"[-*+\s]*verify[:*]+\s*(`+)(?!`)(.+)\1\s*", re.IGNORECASE)
_CODE = re.compile(r"(?<!`)(`{1,3})(?!`)(.+?)(?<!`)\1(?!`)")
_PARALLEL = re.compile(r"(?:\[\w+\] ?)*?\[P\]")


class Checklist:
    def __init__(self, text: str, name: str) -> None:
        self.name, self.text = name, text
        lines = list(scan(text, name))
        self.content = [line.text for line in lines if line.text.strip()]
        self._items = items.find(lines)
        check_count(name, len(self._items))
        focus = self._focus(lines)
        self.entries: Sequence[Entry] = self._read(focus)
        self._spec_kit = any(SPEC_KIT_ID.fullmatch(item.number) for item in self._items if item.lines[0].kind == "box")
        rest = splice(text, (Edit(*item.span, "") for item in self._items))
        tasks, queue = arrange(self, spec_kit_needs(self._items, self.entries) if self._spec_kit else {})
        self.plan = Plan(
            tasks,
            queue,
            kind="checklist",
            name=next((line.label for line in lines if line.level == 1), ""),
            context=clip("\n".join(line for line in rest.splitlines() if line.strip()), MAX_CONTEXT),
            states_dependencies=self._spec_kit or any(entry.task.needs for entry in self.entries),
            checks=_validation_commands(lines),
            focus=focus and f"Sprint {focus}",
        )

    def _focus(self, lines: Sequence[Line]) -> str:
        sprints = dict.fromkeys(item.section.sprint for item in self._items if item.section.sprint)
        for line in lines if sprints else ():
            if line.kind in ("prose", "heading") and (match := _FOCUS.search(line.text)):
                if match[1] in sprints:
                    return match[1]
                cause = f"the current focus is Sprint {match[1]}, which has no tasks"
                cure = f"Name one of these sprints: {listing(sprints)}."
                raise malformed(self.name, line_number(self.text, line.start), cause, cure)
        return ""

    def _read(self, focus: str) -> list[Entry]:
        ids, rounds = _identify(self._items)
        references = References(self._items, ids)
        by_number = all(item.lines[0].kind == "heading" and item.number[0].isdigit() for item in self._items)
        by_number = by_number and not any(item.says_task for item in self._items)
        entries = []
        for item, task_id, round_ in zip(self._items, ids, rounds, strict=True):
            task = _task(item, task_id, references.stated(item))
            numbers = map(int, re.findall(r"\d{1,9}", item.number))
            entries.append(
                Entry(
                    task,
                    rank=(int(item.section.sprint or 0), round_, *numbers) if by_number else (),
                    started=not task.done and any(box.tick for box in item.boxes),
                    in_focus=focus in ("", item.section.sprint),
                    group="P" if _PARALLEL.match(item.title) else "",
                    named=bool(item.number),
                )
            )
        return entries

    def span(self, index: int) -> tuple[int, int]:
        return self._items[index].span

    def mark(self, index: int, done: bool) -> list[Edit]:
        item = self._items[index]
        if boxes := item.boxes:
            wrong = (box for box in boxes if box.tick != ("x" if done else ""))
            return [Edit(box.start + box.state[0], box.start + box.state[1], "x" if done else " ") for box in wrong]
        if not done:
            return _untag(item.lines, TAG)
        return [] if _untag(item.lines, TAG) else [_tag(item, "DONE")]

    def skip(self, index: int, skipped: bool) -> list[Edit]:
        item = self._items[index]
        return [_tag(item, "SKIPPED")] if skipped else _untag(item.lines[:1], SKIP_TAG)

    def insert(self, tasks: Sequence[Task], before: int | None) -> list[Edit]:
        states_needs = self.plan.states_dependencies or not self._items
        return ItemWriter(self.text, self._items, self.entries, states_needs, self._spec_kit).insert(tasks, before)


def _identify(found: Sequence[Item]) -> tuple[list[str], list[int]]:
    """Each task's id, and how often the numbering has started again before it."""
    ids: list[str] = []
    rounds: list[int] = []
    seen: set[str] = set()
    restarts = 0
    slugs = Slugs(item.number for item in found)
    for _, members in groupby(found, key=lambda item: item.section.sprint or item.section.start):
        group = list(members)
        section = group[0].section
        numbers = {item.number for item in group if item.number[:1].isdigit()}
        prefix = ""
        if numbers & seen:
            prefix = f"S{section.sprint}." if section.sprint else f"{slug(section.title)}."
            restarts += 1
        seen |= numbers
        for item in group:
            ids.append(prefix + item.number if item.number in numbers else item.number or slugs.take(item.title))
        rounds += [restarts] * len(group)
    return ids, rounds


def _task(item: Item, task_id: str, needs: tuple[str, ...]) -> Task:
    boxes, body = item.boxes, item.lines[1:]
    commands = (_VERIFY.fullmatch(line.text) for line in body if line.kind == "prose")
    end = item.span[1]
    prose = "\n".join(line.text for line in body if line.kind != "box" and line.start < end)
    skipped = bool(SKIP_TAG.search(item.lines[0].label))
    return Task(
        task_id,
        item.title,
        description=dedent(prose if boxes else TAG.sub("", prose)).strip(),
        criteria=tuple(line.label for line in body if line.kind == "box"),
        done=all(box.tick == "x" for box in boxes) if boxes else bool(_untag(item.lines, TAG)),
        needs=needs,
        verify=" && ".join(command[2].strip() for command in commands if command),
        optional=skipped or item.section.optional,
        section=item.section.title,
        skipped=skipped,
    )


def _tag(item: Item, word: str) -> Edit:
    end = item.lines[0].start + len(item.lines[0].text.rstrip())
    return Edit(end, end, f" [{word}]")


def _untag(lines: Sequence[Line], tag: re.Pattern[str]) -> list[Edit]:
    found = ((line.start, match) for line in lines if line.kind != "literal" for match in tag.finditer(line.text))
    return [Edit(start + match.start(), start + match.end(), "") for start, match in found]


def _validation_commands(lines: Sequence[Line]) -> tuple[str, ...]:
    commands = []
    inside = False
    for line in lines:
        if line.kind == "heading":
            inside = line.label.strip(":* ").lower() == "validation commands"
        elif inside and line.kind == "prose" and BULLET.match(line.text) and (code := _CODE.search(line.text)):
            commands.append(code[2].strip())
    return tuple(commands)
