"""A list of stories, at the top of a file or under a known key. A tool with rules of its own has a subclass."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count, repeat

from msgspec.structs import replace

from ralph.config.section import Texts
from ralph.plans.document import MAX_CONTEXT, Document
from ralph.plans.file import PlanText
from ralph.plans.ids import Slugs, successors
from ralph.plans.model import CHOICES, Plan, Task, Tasks
from ralph.plans.splicing import Edits, PlanFault, TextEdit, check_count
from ralph.plans.stories.nodes import Node
from ralph.plans.stories.story import KEYS, StoryView, flag_literal, meaning, plain, spellings
from ralph.system.loose_json import items
from ralph.text import clip, one_line


class StoryList(Document[StoryView]):
    """The format of Ralph itself, snarktank's Ralph, ralph-tui and ralphy."""

    reading = ""
    on_hold: Sequence[str] = ("deferred", "onhold")  # statuses
    status_words = ("pending", "done")
    before_first_id = "US-000"  # gives the style, if no task has a number

    @staticmethod
    def recognises(file: PlanText) -> bool:
        return bool(file.syntax)

    def __init__(self, file: PlanText, holder: Node | None = None) -> None:
        """`holder` is the list, or the object that has it, if that is not the whole file."""
        super().__init__(file)
        top = StoryView(holder or file.data)
        key = top.keys.get("tasks")
        self.listed = top.node.member(key) if key else top.node
        self.content = file.data.value
        self.entries = self.find_stories(top)
        check_count(len(self.entries))
        for story in self.entries:
            story.task = self.task(story)
        slugs = Slugs(task.id for task in self.tasks)
        for story in self.entries:
            if not story.task.named:
                story.update(id=slugs.take(story.task.title))
            if story.get("status") and not (story.status or "done" in story.keys):
                status = one_line(str(story.get("status")), 40)
                self.warn(
                    story.start, f'{story.task.id} counts as open, since Ralph does not know the status "{status}".'
                )

        self.used = {field: key for story in reversed(self.entries) for field, key in story.keys.items()}
        self.keys = {field: names[0] for field, names in KEYS.items()}  # how a new field is spelled
        if plain(key) == "tasks":  # as ralphy does
            self.keys["done"] = "completed"
        self.keys |= self.used
        self.keeps_status = "status" in self.used and "done" not in self.used

        references: Texts = ()
        match top.values:
            case {"metadata": {"sourcePrd": str(source)}}:
                references = (source,)
                self.beside = []
        self.plan = Plan(
            name=top.words("project"),
            context=clip(top.words("description"), MAX_CONTEXT),
            branch=top.words("branch"),
            states_dependencies="needs" in self.used or "group" in self.used,
            reading=self.reading or f"stories: each entry{f' of `{key}`' if key else ''} is a task",
            references=references,
        )
        if "group" in self.used:
            self._stage_groups()
        for other, value in top.values.items():
            if other != key and _holds_tasks(other, value):
                text = f"`{other}` is not read, since the tasks are those of `{key}`. Move its tasks there."
                self.warn(top.node.member(other).start, text)

    def find_stories(self, top: StoryView) -> list[StoryView]:
        if not isinstance(self.listed.value, list) and (self.listed.value or "tasks" not in top.keys):
            cure = "Put a list of tasks at the top, or under `userStories`, `stories`, `tasks` or `features`."
            raise PlanFault(self.listed.start, "there is no list of tasks", cure)
        return [StoryView(node, self.on_hold) for node in self.listed.items()]

    def task(self, story: StoryView) -> Task:
        return story.read(story.texts("needs"))

    def _stage_groups(self) -> None:
        """Tasks that share a parallel group run together, and the others alone."""
        stages = defaultdict(list)
        for task in sorted(self.tasks, key=lambda task: task.rank):
            if not task.optional:
                stages[task.group or (task.id,)].append(task.id)
        self.stage(list(stages.values()))

    def mark(self, story: StoryView, done: bool) -> Edits:
        if "done" not in story.keys and ("status" in story.keys or self.keeps_status):
            return [self.set_status(story, self._status_word(done))]
        return self._set_flag(story, "done", done)

    def ticks_alone(self, story: StoryView) -> bool:
        """Other tools record more than a flag, and YAML's aliases can share one."""
        return type(self) is StoryList and self.file.syntax != "yaml" and "done" in story.keys and not story.status

    def skip(self, story: StoryView, skipped: bool) -> Edits:
        if skipped:
            return self._set_flag(story, "skipped", True)
        edits = self.unskip(story) if "skipped" in story.keys else []
        if story.status in ("cancelled", "on hold"):
            edits.append(self.set_status(story, self._status_word(done=False)))
        return edits

    def unskip(self, story: StoryView) -> Edits:
        return self._set_flag(story, "skipped", False)

    def drop_choices(self, story: StoryView) -> Edits:
        return [story.node.put(key, '""') for key in story.node.members if plain(key) in CHOICES]

    def put(self, story: StoryView, field: str, literal: str) -> TextEdit:
        if not story.node.children:
            raise self.file.error(story.start, "a task that is an alias cannot be changed", "Write it out in full.")
        return story.node.put(story.keys.get(field, self.keys[field]), literal)

    def set_status(self, story: StoryView, word: str) -> TextEdit:
        is_bare = story.node.is_block and not story.member("status").source.startswith('"')
        return self.put(story, "status", word if is_bare else json.dumps(word, ensure_ascii=False))

    def _status_word(self, done: bool) -> str:
        """Use the word that the plan's other tasks have."""
        words = (story.get("status") for story in self.entries)
        return next((word for word in words if meaning(word) == ("done" if done else "open")), self.status_words[done])

    def _set_flag(self, story: StoryView, field: str, value: bool) -> Edits:
        flags = [(key, old) for key, old in story.node.members.items() if plain(key) in KEYS[field]]
        edits = [story.node.put(key, flag_literal(value, old.source)) for key, old in flags]
        return edits or [self.put(story, field, json.dumps(value))]

    def insert(self, tasks: Tasks, before: StoryView | None) -> Edits:
        tasks = self.identified(tasks)
        if self.entries and "needs" not in self.used:
            tasks = [task.needing(()) for task in tasks]
        values = list(map(self.written, tasks, self._priorities(before)))
        if not before:
            return [self.listed.insert(values)]
        edits = [self.require(before, tasks)] if "needs" in self.used else []
        if before.task.started:  # only a task that has been started can go ahead of one that has
            values = [value | {self.keys["status"]: before.get("status")} for value in values]
        groups = [task.group for task in self.tasks]
        place = groups.index(before.task.group) if before.task.group else self.entries.index(before)
        return [*edits, self.listed.insert(values, place)]

    def require(self, story: StoryView, tasks: Tasks) -> TextEdit:
        """Make a story wait for new tasks."""
        ids = [self.id_value(task.id) for task in tasks]
        old = story.member("needs")
        if old.children and isinstance(old.value, list):
            return old.insert(ids)
        needs = [*map(self.id_value, story.texts("needs")), *ids]
        return self.put(story, "needs", json.dumps(needs, ensure_ascii=False))

    def identified(self, tasks: Tasks) -> list[Task]:
        """Give ids to the new tasks that have none."""
        if "id" in self.used or not self.entries:
            return self.renamed(tasks, self.new_ids(tasks), self.by_id)
        slugs = Slugs([*self.by_id, *(task.id for task in tasks)])
        return [replace(task, id=task.id or slugs.take(task.title)) for task in tasks]

    def new_ids(self, tasks: Tasks) -> Iterator[str]:
        return successors([self.before_first_id, *(task.id for task in self.tasks if task.named)])

    def _priorities(self, before: StoryView | None) -> Iterator[object]:
        """After the highest number, or else level with a neighbour, since ties go by the file's order."""
        if not self.entries:
            return count(1)
        neighbour = before or max(self.entries, key=lambda story: story.task.rank)
        rank = neighbour.task.rank[0]
        value = neighbour.get("priority")
        if math.isinf(rank) or str(value)[0].isalpha():
            return repeat(value)
        if not before:
            return count(int(rank) + 1)
        return repeat(int(rank) if rank == int(rank) else rank)

    def id_value(self, task_id: str) -> object:
        """Write an id as a number if the plan's first is one."""
        is_numeric = self.entries and self.entries[0].member("id").source.isdecimal()
        return int(task_id) if is_numeric and task_id.isdecimal() and task_id[0] != "0" else task_id

    def written(self, task: Task, priority: object) -> dict[str, object]:
        """Make the story for a new task, with what it says and the keys that the plan's others have."""
        fields = {
            "id": self.id_value(task.id),
            "title": task.title,
            "description": task.description,
            "criteria": list(task.criteria),
            "priority": priority,
            "done": None if self.keeps_status else task.done,
            "status": self._status_word(task.done) if self.keeps_status else None,
            "needs": list(map(self.id_value, task.needs)),
            "verify": task.verify or None,
            "optional": task.optional or None,
        }
        usual = self.used or ("id", "description", "criteria")
        if "id" not in usual and task.id == Slugs(self.by_id).take(task.title):
            del fields["id"]
        return {
            self.keys[field]: value
            for field, value in fields.items()
            if value is not None and (field in usual or value not in ("", []))
        }


def _holds_tasks(key: object, value: object) -> bool:
    is_named_so = "tasks" in spellings((key,))
    shapes = (spellings(tuple(each)) for each in items(value) if isinstance(each, dict))
    return any(is_named_so or shape.keys() & {"done", "status", "tasks"} for shape in shapes)
