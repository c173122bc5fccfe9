"""A Markdown plan. A tool with rules of its own has a subclass."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby
from pathlib import PurePath
from textwrap import dedent
from typing import Any

from ralph.errors import RalphError
from ralph.plans import failing_tests
from ralph.plans.document import MAX_CONTEXT, Document, StatedTask, as_choice
from ralph.plans.file import PlanText
from ralph.plans.ids import Slugs
from ralph.plans.markdown import accounting, answers, marks, readings, validation
from ralph.plans.markdown.items import Item, Reading
from ralph.plans.markdown.lines import BULLET, Line
from ralph.plans.markdown.needs import References
from ralph.plans.markdown.writer import ItemWriter
from ralph.plans.model import Plan, Task
from ralph.plans.schedule import arrange
from ralph.plans.splicing import NEWLINE, Remark, TextEdit, check_count, malformed, splice
from ralph.text import clip, listing

_TEXT_SUFFIXES = (".md", ".markdown", ".mdx", ".txt", "")
_FOCUS = re.compile(r"current focus\W{0,3}:.{0,200}?\bsprint\s+0*(\d{1,9})", re.IGNORECASE)
_VERIFY = re.compile(r"[-*+\s]*verify[:*]+\s*(`+)(?!`)(.+)\1\s*", re.IGNORECASE)
_CHOICE = re.compile(
    r"[-*+_\s]*(?P<key>model|agent|effort)[*_]*:[*_]*\s*`?(?P<value>[^\s`*_][^\s`]{0,100}?)[`*_]*\s*", re.IGNORECASE
)
_PARALLEL = re.compile(r"(?:\[\w+\] ?)*?\[P\]")
_REFERENCE = re.compile(r"\W*(?:spec|specification|design(?: doc\w*)?|requirements|prd|source)[*_]*:", re.IGNORECASE)
_PATH = re.compile(r"(?<![\w./-])[\w./-]+\.(?:md|txt|rst)\b")


class Checklist(Document):
    tool = "Markdown"
    implies_dependencies = False  # through its layout, so that none need be written

    @staticmethod
    def recognises(file: PlanText) -> bool:
        return True

    def __init__(self, file: PlanText) -> None:
        super().__init__(file)
        self.lines = file.lines
        if file.origin.unit == "auto":
            self.reading = self.own_reading() or answers.reading(self.lines, file.origin.answer) or self.guess()
        else:
            self.reading = readings.by_setting(self.lines, file.origin.unit)
        self.items = self.reading.items

    def own_reading(self) -> Reading | None:
        """Return the tasks by the tool's own rules, if the plan follows them."""
        return None

    def guess(self) -> Reading:
        is_list_of_work = PurePath(self.name).name.lower() in ("todo.md", "fix_plan.md", "@fix_plan.md")
        return readings.by_shape(self.lines, is_list_of_work=is_list_of_work)

    def beside(self) -> tuple[str, ...]:
        is_huntleys = self.name.lower().endswith(("implementation_plan.md", "fix_plan.md"))
        return (*super().beside(), "specs/*.md") if is_huntleys else super().beside()

    @cached_property
    def content(self) -> object:
        return [line.text for line in self.lines if line.text.strip()]

    @cached_property
    def plan(self) -> Plan:
        check_count(self.name, len(self.items))
        rest = splice(self.text, (TextEdit(*item.span, "") for item in self.items))
        rest_lines = [line for line in rest.splitlines() if line.strip()]
        plan = Plan(
            (),
            (),
            kind="checklist",
            name=next((line.label for line in self.lines if line.level == 1), ""),
            context=clip("\n".join(rest_lines), MAX_CONTEXT),
            states_dependencies=self.implies_dependencies or any(entry.task.needs for entry in self.entries),
            checks=self._validation[0],
            focus=self._focus and f"Sprint {self._focus}",
            reading=f"{self.tool}: {self.reading.words}",
            is_certain=self.reading.is_certain,
            references=tuple(path for line in rest_lines if _REFERENCE.match(line) for path in _PATH.findall(line)),
        )
        return arrange(self, plan)

    @cached_property
    def _validation(self) -> tuple[tuple[str, ...], list[Remark]]:
        return validation.commands(self.lines, {item.head.start for item in self.items})

    def remarks(self) -> Iterator[Remark]:
        yield from self._validation[1]
        yield from accounting.remarks(self.lines, self.reading, lambda at: self.locate(at)[1])
        for entry, (_, remarks) in zip(self.entries, self._stated_needs, strict=True):
            if not entry.task.done:
                yield from remarks

    @cached_property
    def entries(self) -> Sequence[StatedTask]:
        ids, rounds = self._identified
        by_number = len({item.word for item in self.items}) == 1 and all(map(_goes_by_number, self.items))
        entries = []
        for index, item in enumerate(self.items):
            task = self.task(item, ids[index], self._stated_needs[index][0])
            numbers = map(int, re.findall(r"\d{1,9}", item.number))
            entries.append(
                StatedTask(
                    task,
                    rank=(int(item.section.sprint or 0), rounds[index], *numbers) if by_number else (),
                    started=not task.done and any(box.tick for box in item.boxes),
                    in_focus=self._focus in ("", item.section.sprint),
                    group="P" if _PARALLEL.match(item.title) else "",
                    named=bool(item.number),
                    wants_failing_test=item.section.start in self.failing_test_sections,
                )
            )
        return entries

    def task(self, item: Item, task_id: str, needs: tuple[str, ...]) -> Task:
        boxes = item.boxes
        body = [line for line in item.lines[1:] if line.start < item.span[1]]
        chosen = list(_choices(item))
        choices = {key: value for _, key, value in chosen}
        unsaid = {line.start for line, _, _ in chosen}
        if not boxes:
            unsaid |= {line.start for line in body if line.kind == "prose" and marks.STATUS.match(line.text)}
        prose = "\n".join(line.text for line in body if not (line.state or line.start in unsaid))
        skipped = bool(marks.SKIP_TAG.search(item.head.text))
        return Task(
            task_id,
            item.title if boxes else marks.SIGN.sub("", item.title).strip() or item.title,
            description=dedent(prose if boxes else marks.TAG.sub("", prose)).strip(),
            criteria=tuple(line.label for line in body if line.state),
            done=not any(box.is_open for box in boxes) if boxes else marks.is_done(item.lines),
            needs=needs,
            verify=" && ".join(_verify_commands(body)),
            optional=skipped or item.section.optional or item.head.starred,
            section=item.section.title,
            skipped=skipped,
            **choices,
        )

    @cached_property
    def failing_test_sections(self) -> set[int]:
        """The offsets of the sections that say, above their first task, that their tests are to fail."""
        first = {item.section.start: item for item in reversed(self.items) if item.section.level > 1}
        return {
            start
            for start, item in first.items()
            if failing_tests.section_asks(item.section.title, self.text[start : item.head.start])
        }

    @cached_property
    def _focus(self) -> str:
        sprints = dict.fromkeys(item.section.sprint for item in self.items if item.section.sprint)
        if not sprints:
            return ""
        for line in self.lines:
            if line.kind in ("prose", "heading") and (match := _FOCUS.search(line.text)):
                if match[1] in sprints:
                    return match[1]
                cause = f"the current focus is Sprint {match[1]}, which has no tasks"
                raise malformed(*self.locate(line.start), cause, f"Name one of these sprints: {listing(sprints)}.")
        return ""

    @cached_property
    def _identified(self) -> tuple[list[str], list[int]]:
        """Each task's id, and how often the numbering has started again before it."""
        ids: list[str] = []
        rounds: list[int] = []
        seen: set[str] = set()
        restarts = 0
        slugs = Slugs(item.number for item in self.items)
        prefixes = Slugs(())
        for _, members in groupby(self.items, key=lambda item: item.section.sprint or item.section.start):
            group = list(members)
            section = group[0].section
            numbers = {item.number for item in group if item.number[:1].isdigit()}
            prefix = ""
            if numbers & seen:
                prefix = f"S{section.sprint}." if section.sprint else f"{prefixes.take(section.title)}."
                restarts += 1
            seen |= numbers
            for item in group:
                ids.append(prefix + item.number if item.number in numbers else item.number or slugs.take(item.title))
            rounds += [restarts] * len(group)
        return ids, rounds

    @cached_property
    def _stated_needs(self) -> list[tuple[tuple[str, ...], list[Remark]]]:
        ids, _ = self._identified
        references = References(self.items, ids)
        return [references.stated(item, task_id) for item, task_id in zip(self.items, ids, strict=True)]

    def span(self, index: int) -> tuple[int, int]:
        return self.items[index].span

    def mark(self, index: int, done: bool) -> list[TextEdit]:
        item = self.items[index]
        if item.boxes:
            return [edit for box in item.boxes for edit in box.ticked(done)]
        return marks.set_done(item.lines, done)

    def skip(self, index: int, skipped: bool) -> list[TextEdit]:
        return marks.set_skipped(self.items[index].head, skipped)

    def drop_choices(self, index: int) -> list[TextEdit]:
        edits = []
        for line, _, _ in _choices(self.items[index]):
            ending = NEWLINE.match(self.text, line.end)
            edits.append(TextEdit(line.start, ending.end() if ending else line.end, ""))
        return edits

    def insert(self, tasks: Sequence[Task], before: int | None) -> list[TextEdit]:
        if not self.items and PurePath(self.name).suffix.lower() not in _TEXT_SUFFIXES:
            cure = "Name a plan in Markdown, JSON, JSON Lines or YAML with --source."
            raise RalphError(f"{self.name} is in no format that Ralph can write.", cure)
        writer = ItemWriter(
            self.text,
            self.items,
            self.entries,
            states_needs=self.plan.states_dependencies or not self.items,
            spec_kit=self.implies_dependencies,
        )
        return writer.insert(tasks, before)


def _goes_by_number(item: Item) -> bool:
    return item.head.kind == "heading" and item.number[:1].isdigit() and not item.says_task


def _verify_commands(body: Sequence[Line]) -> Iterator[str]:
    """In the list under `Files:`, what follows `Verify:` is a file to look at."""
    lists_files = False
    for line in body:
        if not BULLET.match(line.text):
            lists_files = line.text.strip("*: ").lower() == "files"
        if line.kind == "prose" and not lists_files and (match := _VERIFY.fullmatch(line.text)):
            yield match[2].strip()


def _choices(item: Item) -> Iterator[tuple[Line, str, Any]]:
    """Yield each `Model:`, `Agent:` or `Effort:` line, with its key and its value."""
    for line in item.lines[1:]:
        match = _CHOICE.fullmatch(line.text) if line.kind == "prose" else None
        if match and (value := as_choice(match["key"].lower(), match["value"])):
            yield line, match["key"].lower(), value
