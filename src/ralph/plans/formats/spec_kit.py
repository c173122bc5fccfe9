"""spec-kit's tasks.md: boxes with ids such as T001, in phases."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import groupby, pairwise

from ralph.plans.document import StatedTask
from ralph.plans.file import PlanText
from ralph.plans.markdown.checklist import Checklist
from ralph.plans.markdown.items import SPEC_KIT_ID, Item, Reading, box_items
from ralph.plans.schedule import staged

_TASK_BOX = re.compile(rf"\**{SPEC_KIT_ID.pattern}[:*]*\s")
_STORY = re.compile(r"\[US\d+\]")


class SpecKit(Checklist):
    tool = "spec-kit"
    places = (".specify/specs/*/tasks.md",)
    implies_dependencies = True

    @staticmethod
    def recognises(file: PlanText) -> bool:
        has_ids = any(line.kind == "box" and _TASK_BOX.match(line.label) for line in file.lines)
        return has_ids and file.origin.unit in ("auto", "boxes")

    def own_reading(self) -> Reading:
        boxes = box_items(self.lines)
        sections = {box.section.start for box in boxes if _TASK_BOX.match(box.head.label)}
        tasks = [box for box in boxes if box.section.start in sections or (box.section.phase and not _is_check(box))]
        return Reading(tasks, "each box in a phase, or with an id such as T001, is a task")

    def beside(self) -> tuple[str, ...]:
        return ("spec.md", "plan.md", "research.md", "data-model.md", "quickstart.md", "contracts/*")

    @cached_property
    def failing_test_sections(self) -> set[int]:
        """Find the sections whose tests come first.

        In the template, `Tests for` a story are written before its `Implementation`, and must fail.
        """
        sections = {item.section.start: item.section.title.lower() for item in self.items}
        by_template = {
            start
            for (start, title), (_, following) in pairwise(sections.items())
            if title.startswith("tests") and following.startswith("implementation")
        }
        return super().failing_test_sections | by_template

    def implied_needs(self) -> Mapping[str, tuple[str, ...]]:
        """Phases follow one another, except that the phases of user stories run side by side."""
        needs: dict[str, tuple[str, ...]] = {}
        foundation: list[str] = []
        story_ends: list[str] = []
        pairs = zip(self.items, self.entries, strict=True)
        required = [(item, entry) for item, entry in pairs if not entry.task.optional]
        for name, members in groupby(required, key=lambda pair: pair[0].section.phase):
            phase = list(members)
            stages = list(_stages(phase))
            if name and ("user story" in name.lower() or all(_STORY.search(item.title) for item, _ in phase)):
                needs |= staged(stages, foundation)
                story_ends += stages[-1]
            else:
                needs |= staged(stages, story_ends or foundation)
                foundation, story_ends = stages[-1], []
        return needs


def _is_check(box: Item) -> bool:
    """The template ends with checklists about the plan itself, which may lie in the last phase."""
    return box.section.role == "criteria" or "checklist" in box.section.title.lower()


def _stages(phase: Sequence[tuple[Item, StatedTask]]) -> Iterator[list[str]]:
    """Neighbours that are marked [P] make one stage, and any other task is a stage alone."""
    for (_, parallel), run in groupby(phase, key=lambda pair: (pair[0].section.start, pair[1].group)):
        ids = [entry.task.id for _, entry in run]
        if parallel:
            yield ids
        else:
            yield from ([task_id] for task_id in ids)
