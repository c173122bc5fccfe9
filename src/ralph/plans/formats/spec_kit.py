"""spec-kit's tasks.md: boxes with ids such as T001, in phases."""

from itertools import groupby, pairwise

from msgspec.structs import replace

from ralph.plans.conventions import SAYS
from ralph.plans.file import PlanText
from ralph.plans.markdown.checklist import Checklist
from ralph.plans.markdown.items import Reading, box_items
from ralph.plans.markdown.lines import Line


class SpecKit(Checklist):
    tool = "spec-kit"
    writable_id = SAYS.spec_kit_id
    is_ordered_by_place = True

    @staticmethod
    def recognises(file: PlanText) -> bool:
        has_ids = any(line.kind == "box" and SAYS.spec_kit_box.match(line.label) for line in file.lines)
        return has_ids and file.origin.unit in ("auto", "boxes")

    def __init__(self, file: PlanText) -> None:
        """Phases follow one another, except that the phases of user stories run side by side."""
        super().__init__(file)
        self.plan = replace(self.plan, states_dependencies=True)
        foundation: list[str] = []
        story_ends: list[str] = []
        required = (item for item in self.entries if not item.task.optional)
        for name, members in groupby(required, key=lambda item: item.section.phase):
            phase = list(members)
            # Neighbours that are marked [P] make one stage, and any other task is a stage alone.
            runs = groupby(phase, key=lambda item: item.section if item.task.group else item)
            stages = [[item.task.id for item in run] for _, run in runs]
            if name and ("user story" in name.lower() or all(SAYS.spec_kit_story.search(item.title) for item in phase)):
                self.stage(stages, foundation)
                story_ends += stages[-1]
            else:
                self.stage(stages, story_ends or foundation)
                foundation = stages[-1]
                story_ends = []

    def own_reading(self) -> Reading:
        boxes = box_items(self.lines)
        with_ids = {box.section for box in boxes if SAYS.spec_kit_box.match(box.head.label)}
        tasks = [box for box in boxes if box.section in with_ids or _is_work_of_a_phase(box.section)]
        return Reading(tasks, "each box in a phase, or with an id such as T001, is a task")

    def failing_test_sections(self) -> set[Line]:
        """In the template, `Tests for` a story are written before its `Implementation`, and must fail."""
        return super().failing_test_sections() | {
            section
            for section, following in pairwise(dict.fromkeys(item.section for item in self.entries))
            if section.label.lower().startswith("tests") and following.label.lower().startswith("implementation")
        }


def _is_work_of_a_phase(section: Line) -> bool:
    """The template ends with checklists about the plan itself, which may lie in the last phase."""
    return bool(section.phase) and section.role != "criteria" and "checklist" not in section.label.lower()
