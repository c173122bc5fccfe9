"""The Markdown plans of Kiro, BMAD, OpenSpec and superpowers, which each add a few rules to a checklist."""

from textwrap import dedent

from msgspec.structs import replace

from ralph.plans.conventions import SAYS
from ralph.plans.file import PlanText
from ralph.plans.markdown import readings
from ralph.plans.markdown.checklist import Checklist
from ralph.plans.markdown.items import Item, Reading, covered, gather, heads
from ralph.plans.markdown.lines import Line, ticked
from ralph.plans.splicing import Edits, TextEdit


class Kiro(Checklist):
    """Numbered boxes. 2.1 is a child of 2, indented or not, and a star after a box makes it optional."""

    tool = "Kiro"

    @staticmethod
    def recognises(file: PlanText) -> bool:
        return ".kiro" in file.path.parts or "_Requirements:" in file.text or any(line.starred for line in file.lines)

    def __init__(self, file: PlanText) -> None:
        super().__init__(file)
        groups = {(group.section, group.number): group for group in self.reading.groups}
        self.summary_marks = [[box.tick for box in group.boxes] for group in groups.values()]
        self._parents = {item: [groups[key] for key in _ancestors(item) if key in groups] for item in self.entries}
        self._unfinished = set[Line]()  # the parents that have a child left to do
        for item, parents in self._parents.items():
            for parent in parents:
                item.update(
                    section=f"{parent.number}. {parent.title}", optional=item.task.optional or parent.head.starred
                )
                if details := dedent("\n".join(line.text for line in parent.lines[1:] if not line.state)).strip():
                    item.update(fields=(*item.task.fields, (f"Details of {parent.number}", details)))
            if not (item.task.done or item.task.optional):
                self._unfinished |= heads(parents)
        for group in groups.values():
            if group.head.is_open and not group.head.starred and group.head not in self._unfinished:
                self.warn(group.start, f"{group.number} is open, but is no task: it has no child left to do. Tick it.")

    def own_reading(self) -> Reading | None:
        guess = self.guess().items
        if not any(item.number for item in guess) or any(item.head.kind != "box" for item in guess):
            return None
        numbered = {line for line in covered(guess) if line.kind == "box" and Item(line).number}
        boxes = gather(self.lines, heads(guess) | numbered)
        # A parent whose children are all optional holds the work itself.
        parents = {key for box in boxes if not box.head.starred for key in _ancestors(box)}
        return Reading(
            [box for box in boxes if (box.section, box.number) not in parents],
            "each numbered box is a task, and a parent is ticked with its last child",
            groups=[box for box in boxes if (box.section, box.number) in parents],
        )

    def sum_up(self, item: Item) -> Edits:
        parents = heads(self._parents[item])
        return ticked(parents - self._unfinished, True) + ticked(parents & self._unfinished, False)


def _ancestors(item: Item) -> list[tuple[Line, str]]:
    return [(item.section, item.number[:place]) for place, mark in enumerate(item.number) if mark == "."]


class Bmad(Checklist):
    """A story. Its tasks are under `Tasks / Subtasks`, and its status says when it is ready for review."""

    tool = "a BMAD story's Tasks / Subtasks"

    @staticmethod
    def recognises(file: PlanText) -> bool:
        is_story = any(line.level == 1 and SAYS.bmad_story.match(line.label) for line in file.lines)
        return is_story and any(map(_is_among_tasks, file.lines))

    def __init__(self, file: PlanText) -> None:
        super().__init__(file)
        self._status = SAYS.bmad_status.search(self.text, 0, self.entries[0].start) if self.entries else None
        self.summary_marks = self._status and self._status["value"].lower()
        left = [item for item in self.entries if not item.task.done]
        if self._status and self.summary_marks == "done" and left:
            for item in left:
                item.update(optional=True)
            text = "The story's status is done, so its open tasks are left alone. Change the status."
            self.warn(self._status.start(), text)

    def own_reading(self) -> Reading:
        reading = readings.by_shape(list(filter(_is_among_tasks, self.lines)))
        return replace(reading, is_certain=True)

    def sum_up(self, item: Item) -> Edits:
        """Bring the story's status in line with its tasks.

        Only a review makes a story done. Version 6 writes its statuses in lower case.
        """
        is_finished = all(task.is_settled for task in self.tasks)
        if not self._status or (is_finished and self.summary_marks == "done"):
            return []
        if self._status["value"].islower():
            word = "review" if is_finished else "in-progress"
        else:
            word = "Ready for Review" if is_finished else "InProgress"
        return [TextEdit(*self._status.span("value"), word)]


def _is_among_tasks(line: Line) -> bool:
    return any(SAYS.bmad_tasks.match(heading.label) for heading in line.headings)


class OpenSpec(Checklist):
    """The tasks.md of a change: boxes such as 1.1 under numbered headings, which only group them."""

    tool = "OpenSpec"

    @staticmethod
    def recognises(file: PlanText) -> bool:
        return "openspec" in file.path.parts

    def own_reading(self) -> Reading | None:
        boxes = readings.work_boxes(self.lines)
        return Reading(boxes, readings.UNITS["boxes"]) if any("." in box.number for box in boxes) else None


class Superpowers(Checklist):
    """`### Task N` headings, each with its steps and their code."""

    tool = "superpowers"
    shows_boxes = True  # a step's code follows its box

    @staticmethod
    def recognises(file: PlanText) -> bool:
        return "superpowers" in file.path.parts or "superpowers:" in file.text[:2000]
