"""A Markdown plan. A tool with rules of its own has a subclass."""

import re
from collections.abc import Iterator
from itertools import groupby
from textwrap import dedent
from typing import Any

from msgspec.structs import replace

from ralph.errors import RalphError
from ralph.plans import failing_tests
from ralph.plans.conventions import SAYS, WORDS
from ralph.plans.document import MAX_CONTEXT, Document
from ralph.plans.file import PlanText
from ralph.plans.ids import Slugs, lettered, slug, successors
from ralph.plans.markdown import accounting, answers, marks, needs, readings, validation, writer
from ralph.plans.markdown.items import Item, Items, Reading, heads
from ralph.plans.markdown.lines import Line, Lines, scan, ticked
from ralph.plans.model import Plan, Task, Tasks, as_choice
from ralph.plans.splicing import Edits, PlanFault, TextEdit, check_count, newline, splice
from ralph.text import clip, listing

_FIRST_OF_ALL = Item(scan("- [ ] Title")[0])


class Checklist(Document[Item]):
    tool = "Markdown"
    writable_id = SAYS.checklist_id
    is_ordered_by_place = False  # a task need not be told to wait for one that is put ahead of it
    shows_boxes = False  # in a task's description too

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
        self.entries = self.reading.items
        check_count(len(self.entries))
        self.content = [line.text for line in self.lines if line.text.strip()]
        focus = self._focus()
        self._read_tasks(focus)
        rest = splice(self.text, (TextEdit(item.start, item.end, "") for item in self.entries))
        rest_lines = [line for line in rest.splitlines() if line.strip()]
        self.plan = Plan(
            kind="checklist",
            name=next((line.label for line in self.lines if line.level == 1), ""),
            context=clip("\n".join(rest_lines), MAX_CONTEXT),
            states_dependencies=any(task.needs for task in self.tasks),
            checks=tuple(validation.commands(self.lines, heads(self.entries), self.warn)),
            focus=focus and f"Sprint {focus}",
            reading=f"{self.tool}: {self.reading.words}",
            is_certain=self.reading.is_certain,
            references=tuple(SAYS.document_path.findall("\n".join(filter(SAYS.reference.match, rest_lines)))),
        )
        accounting.account(self.lines, self.reading, self.warn)
        if self.tool == "Markdown" and file.path.name.endswith(("implementation_plan.md", "fix_plan.md")):
            self.beside.append("specs/*.md")

    def own_reading(self) -> Reading | None:
        """Return the tasks by the tool's own rules, if the plan follows them."""
        return None

    def guess(self) -> Reading:
        return readings.by_shape(self.lines, is_list_of_work=self.file.path.name in WORDS["lists_of_work"])

    def _read_tasks(self, focus: str) -> None:
        by_number = len({item.word for item in self.entries}) == 1 and all(map(_goes_by_number, self.entries))
        test_sections = self.failing_test_sections()
        for item, task_id, restarts in _identified(self.entries):
            numbers = map(int, re.findall(r"\d{1,9}", item.number))
            item.task = replace(
                self.task(item),
                id=task_id,
                rank=(int(item.section.sprint or 0), restarts, *numbers) if by_number else (),
                in_focus=focus in ("", item.section.sprint),
                wants_failing_test=item.section in test_sections,
            )
        needs.read(self.entries, self.warn)

    def task(self, item: Item) -> Task:
        """Read what a task's own lines say."""
        boxes = item.boxes
        body = [line for line in item.lines[1:] if line.start < item.end]
        chosen = _choices(item)
        unsaid = set(chosen)
        if not self.shows_boxes:
            unsaid.update(boxes)
        if not boxes:
            unsaid.update(line for line in body if SAYS.status.match(line.prose))
        prose = "\n".join(line.label if line.state else line.text for line in body if line not in unsaid)
        title = item.title
        if boxes:
            done = not any(box.is_open for box in boxes)
        else:
            done = marks.is_done(item.lines)
            title = SAYS.done_sign.sub("", title).strip() or title
            prose = SAYS.done_tag.sub("", prose)
        skipped = bool(SAYS.skip_tag.search(item.head.text))
        return Task(
            item.number,
            title,
            description=dedent(prose).strip(),
            criteria=tuple(line.label for line in body if line.state),
            done=done,
            verify=" && ".join(_verify_commands(body)),
            optional=skipped or item.section.optional or item.head.starred,
            section=item.section.label,
            skipped=skipped,
            started=not done and any(box.tick for box in boxes),
            group="P" if SAYS.spec_kit_parallel.match(item.title) else "",
            named=bool(item.number),
            **dict(chosen.values()),
        )

    def failing_test_sections(self) -> set[Line]:
        """Find the sections that say, above their first task, that their tests are to fail."""
        ends = {item.section: item.start for item in reversed(self.entries) if not item.head.is_top}
        return {each for each in ends if failing_tests.section_asks(each.label, self.text[each.start : ends[each]])}

    def _focus(self) -> str:
        sprints = dict.fromkeys(item.section.sprint for item in self.entries if item.section.sprint)
        for line in self.lines:
            if sprints and line.kind in ("prose", "heading") and (match := SAYS.focus.search(line.text)):
                if match[1] in sprints:
                    return match[1]
                cause = f"the current focus is Sprint {match[1]}, which has no tasks"
                raise PlanFault(line.start, cause, f"Name one of these sprints: {listing(sprints)}.")
        return ""

    def mark(self, item: Item, done: bool) -> Edits:
        return ticked(item.lines, done) if item.boxes else marks.set_done(item.lines, done)

    def ticks_alone(self, item: Item) -> bool:
        has_warning = any(item.start <= offset <= item.end for offset, _ in self.remarks)
        return bool(item.boxes) and not (self.summary_marks or has_warning)

    def skip(self, item: Item, skipped: bool) -> Edits:
        return marks.set_skipped(item.head, skipped)

    def drop_choices(self, item: Item) -> Edits:
        return [TextEdit(line.start, line.end + len(newline(self.text, line.end)), "") for line in _choices(item)]

    def insert(self, tasks: Tasks, before: Item | None) -> Edits:
        if not self.entries and self.file.path.suffix not in WORDS["text_suffixes"]:
            cure = "Name a plan in Markdown, JSON, JSON Lines or YAML with --source."
            raise RalphError(f"{self.name} is in no format that Ralph can write.", cure)
        queued = [item for item in self.entries if item.task.in_focus and not item.section.optional]
        like = before or (queued or self.entries or [_FIRST_OF_ALL])[-1]
        numbered = self._numbered(tasks, like, before)
        ids = [task.id or slug(task.title) for task in numbered]
        renamed = {task.id: task_id for task, task_id in zip(tasks, ids, strict=True)}
        states_needs = self.plan.states_dependencies or not self.entries
        started = bool(before and before.task.started)  # only such a task can go ahead of another
        blocks = []
        for task in numbered:
            stated = tuple(renamed.get(need, need) for need in task.needs if states_needs)
            blocks.append(self.written(replace(task, needs=stated, started=started), like))
        gap = "\n\n" if like.head.level or like.word else "\n"
        block = gap.join(blocks)
        if not self.entries:
            lead = "\n" if self.text.endswith(("\n", "\r")) else "\n\n"
            texts = {len(self.text): f"{lead if self.text.strip() else ''}{block}\n"}
        elif before:
            texts = {like.start: block + gap}
            if states_needs and not self.is_ordered_by_place:
                texts[like.end] = "\n" + writer.indented(writer.depends_on(ids), like)
        else:
            texts = {like.end: gap + block}
        return [TextEdit.at(offset, text.replace("\n", newline(self.text))) for offset, text in texts.items()]

    def written(self, task: Task, like: Item) -> str:
        return writer.written(task, like)

    def _numbered(self, tasks: Tasks, like: Item, before: Item | None) -> list[Task]:
        """Give the new tasks numbers that fit their place, if their neighbour has one."""
        peers = [item.number for item in self.entries if item.number]
        if len(set(peers)) < len(peers):  # the numbering starts again
            peers = [item.number for item in self.entries if item.section is like.section]
        if before:
            above = self.entries[max(self.entries.index(before) - 1, 0)]
            is_ahead = above.section is like.section and above.task.rank <= like.task.rank
            candidates = lettered((is_ahead and above.number) or like.number or "0")
        else:
            candidates = successors(["0", *peers, like.number])
        return self.renamed(tasks, candidates if like.number or like.word else (), peers)


def _identified(items: Items) -> Iterator[tuple[Item, str, int]]:
    """Yield each item with its id, and how often the numbering has started again before it."""
    seen: set[str] = set()
    restarts = 0
    slugs = Slugs(item.number for item in items)
    prefixes = Slugs(())
    for _, members in groupby(items, key=lambda item: item.section.sprint or item.section):
        group = list(members)
        section = group[0].section
        numbers = {item.number for item in group if item.number[:1].isdigit()}
        prefix = ""
        if numbers & seen:
            prefix = f"S{section.sprint}." if section.sprint else f"{prefixes.take(section.label)}."
            restarts += 1
        seen |= numbers
        for item in group:
            if item.number in numbers:
                yield item, prefix + item.number, restarts
            else:
                yield item, item.number or slugs.take(item.title), restarts


def _goes_by_number(item: Item) -> bool:
    return item.head.kind == "heading" and item.number[:1].isdigit() and not item.says_task


def _verify_commands(body: Lines) -> Iterator[str]:
    """In the list under `Files:`, what follows `Verify:` is a file to look at."""
    lists_files = False
    for line in body:
        if not line.has_bullet:
            lists_files = line.text.strip("*: ").lower() == "files"
        if not lists_files and (match := SAYS.verify.fullmatch(line.prose)):
            yield match[2].strip()


def _choices(item: Item) -> dict[Line, tuple[str, Any]]:
    """Map each `Model:`, `Agent:` or `Effort:` line to its key and its value."""
    found = {}
    for line in item.lines[1:]:
        if match := SAYS.choice.fullmatch(line.prose):
            key = match["key"].lower()
            if value := as_choice(key, match["value"]):
                found[line] = key, value
    return found
