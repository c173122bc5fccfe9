"""Task Master's tasks.json: a list of tasks under each tag, or in old files one list alone."""

import json
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from ralph.errors import RalphError
from ralph.plans.document import StatedTask
from ralph.plans.file import PlanText
from ralph.plans.model import Task
from ralph.plans.schedule import reached
from ralph.plans.splicing import Remark, TextEdit
from ralph.plans.stories.fields import Statuses, plain
from ralph.plans.stories.story_list import Story, StoryList
from ralph.text import nearest, one_line, plural

_DEFAULT_TAG = "master"
_STATUSES = Statuses(on_hold=("deferred", "blocked", "review"))


def current_tag(path: Path) -> str:
    """Return the tag that `task-master use-tag` chose for the plan at `path`, if any."""
    if path.parent.parent.name != ".taskmaster":
        return ""
    try:
        return str(json.loads((path.parent.parent / "state.json").read_bytes())["currentTag"] or "")
    except (OSError, ValueError, LookupError, TypeError):
        return ""


def _tags(value: dict[Any, Any]) -> dict[str, tuple[str, ...]]:
    """Map each tag to the keys that lead to its object."""
    above = ("tags",) if isinstance(value.get("tags"), dict) and "tasks" not in value["tags"] else ()
    holder = value["tags"] if above else value
    return {tag: (*above, tag) for tag, each in holder.items() if isinstance(each, dict) and "tasks" in each}


def _list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def _is_wanted(task: object) -> bool:
    """Tell whether a task or subtask is still to be built."""
    return isinstance(task, dict) and _STATUSES.meaning(task.get("status")) in ("open", "started", "")


def _subtasks(story: Story) -> list[Story]:
    return [each for each in _list(story.get("subtasks")) if isinstance(each, dict)]


def _chosen_tag(file: PlanText, tags: Collection[str]) -> str:
    tag = file.origin.tag
    if tag in tags:
        return tag
    if tag not in ("", _DEFAULT_TAG):
        cure = f"{nearest(tag, tags)} Name it in `[plan] tag`, or run `task-master use-tag`."
        raise RalphError(f"{file.name} has no tag `{one_line(tag)}`.", cure)
    return _DEFAULT_TAG if _DEFAULT_TAG in tags else next(iter(tags))


class TaskMaster(StoryList):
    places = (".taskmaster/tasks/tasks.json", "tasks/tasks.json")
    statuses = _STATUSES
    drops_unknown_needs = True
    id_prefix = ""

    @staticmethod
    def recognises(file: PlanText) -> bool:
        value = file.syntax.value if file.syntax else None
        if not isinstance(value, dict):
            return False
        if "tasks" not in value:
            return bool(_tags(value)) and not any(isinstance(each, list) for each in value.values())
        tasks = [task for task in _list(value["tasks"]) if isinstance(task, dict)]
        has_own_keys = any({"status", "testStrategy"} <= task.keys() for task in tasks)
        return has_own_keys or file.lies_in(".taskmaster")

    def __init__(self, file: PlanText) -> None:
        assert file.syntax is not None
        self._tags = {} if "tasks" in file.syntax.value else _tags(file.syntax.value)
        self._tag = _chosen_tag(file, self._tags) if self._tags else ""
        super().__init__(file, above=self._tags.get(self._tag, ()))

    def beside(self) -> tuple[str, ...]:
        return ("../docs/*prd*", "../scripts/prd.txt")

    @property
    def reading(self) -> str:
        tag = f", tag {self._tag}" if self._tag else ""
        return f"Task Master{tag}: subtasks are the criteria of their task"

    @property
    def summary_marks(self) -> object:
        """The other tags' tasks are guarded as a whole."""
        return [self.value_at(keys)["tasks"] for tag, keys in self._tags.items() if tag != self._tag]

    def entry(self, story: Story) -> StatedTask:
        entry = super().entry(story)
        subtasks = _subtasks(story)
        built = [each for each in subtasks if _is_wanted(each) or _STATUSES.meaning(each.get("status")) == "done"]
        criteria = (*entry.task.criteria, *(str(each["title"]) for each in built if each.get("title")))
        needs = tuple(need for need in entry.task.needs if "." not in need)
        return replace(entry, task=replace(entry.task, criteria=criteria, needs=needs))

    def implied_needs(self) -> Mapping[str, tuple[str, ...]]:
        """A task waits for task 3 if it or one of its subtasks needs the subtask 3.2.

        Subtasks of two tasks may need each other in turn. Tasks are built whole, so the first such link decides.
        """
        needs = {entry.task.id: entry.task.needs for entry in self.entries}
        for story, entry in zip(self.stories, self.entries, strict=True):
            links = (str(link) for each in (story, *_subtasks(story)) for link in _list(each.get("dependencies")))
            for other in (link.partition(".")[0] for link in links if "." in link):
                if entry.task.id not in reached([other], needs):
                    needs[entry.task.id] += (other,)
        return needs

    def remarks(self) -> Iterator[Remark]:
        yield from super().remarks()
        for tag, keys in self._tags.items():
            count = sum(map(_is_wanted, _list(self.value_at(keys)["tasks"])))
            if count and tag != self._tag:
                text = f'The tag {tag} has {plural(count, "open task")}. To work on it, set `[plan] tag = "{tag}"`.'
                yield self.syntax.at(keys).start, text

    def mark(self, index: int, done: bool) -> list[TextEdit]:
        """Task Master finishes a task's subtasks with it."""
        edits = super().mark(index, done)
        subtasks = _list(self.stories[index].get("subtasks"))
        if done and subtasks:
            nodes = self.syntax.children(self.syntax.members(self.nodes[index])["subtasks"])
            wanted = [node for node, each in zip(nodes, subtasks, strict=False) if each and _is_wanted(each)]
            edits += [self.syntax.put(node, "status", '"done"') for node in wanted]
        return edits

    def skip(self, index: int, skipped: bool) -> list[TextEdit]:
        return [self.set_status(index, "cancelled" if skipped else "pending")]

    def written(self, task: Task, priority: object) -> dict[str, object]:
        return {
            "id": int(task.id) if task.id.isdecimal() else task.id,
            "title": task.title,
            "description": task.description or task.title,
            "details": next((text for name, text in task.fields if plain(name) == "details"), ""),
            "testStrategy": "\n".join(task.criteria),
            "priority": priority if isinstance(priority, str) else "medium",
            "dependencies": [self.id_value(need) for need in task.needs],
            "status": "done" if task.done else "pending",
            "subtasks": [],
            **({"verify": task.verify} if task.verify else {}),
        }
