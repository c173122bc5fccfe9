"""Task Master's tasks.json: a list of tasks under each tag, or in old files one list alone."""

from pathlib import Path

from msgspec.structs import replace

from ralph.errors import RalphError
from ralph.plans.file import PlanText
from ralph.plans.model import Task
from ralph.plans.schedule import reached
from ralph.plans.splicing import Edits
from ralph.plans.stories.nodes import Node
from ralph.plans.stories.story import StoryView, meaning
from ralph.plans.stories.story_list import StoryList
from ralph.system.loose_json import at, items, settings_in, table
from ralph.text import nearest, one_line, plural

_DEFAULT_TAG = "master"
_ON_HOLD = ("deferred", "blocked", "review")


def current_tag(path: Path) -> str:
    """Return the tag that `task-master use-tag` chose for the plan at `path`, if any."""
    folder = path.parent.parent
    return str(settings_in(folder / "state.json").get("currentTag") or "") if folder.name == ".taskmaster" else ""


def _tags(top: Node) -> dict[str, Node]:
    """Map each tag to its object."""
    if "tasks" in top.value:
        return {}
    if isinstance(tags := top.value.get("tags"), dict) and "tasks" not in tags:
        top = top.member("tags")
    return {tag: top.member(tag) for tag, each in top.value.items() if "tasks" in table(each)}


def _is_wanted(task: object) -> bool:
    """Tell whether a task or subtask is still to be built."""
    return isinstance(task, dict) and meaning(task.get("status"), _ON_HOLD) in ("open", "started", "")


class TaskMaster(StoryList):
    on_hold = _ON_HOLD
    drops_unknown_needs = True
    before_first_id = "0"

    @staticmethod
    def recognises(file: PlanText) -> bool:
        value = file.data.value
        if not isinstance(value, dict):
            return False
        if "tasks" not in value:
            return not any(isinstance(each, list) for each in value.values()) and bool(_tags(file.data))
        has_own_keys = any({"status", "testStrategy"}.issubset(table(task)) for task in items(value["tasks"]))
        return has_own_keys or ".taskmaster" in file.path.parts

    def __init__(self, file: PlanText) -> None:
        tags = _tags(file.data)
        tag = file.origin.tag or _DEFAULT_TAG
        if tags and tag not in tags:
            if tag != _DEFAULT_TAG:
                cure = f"{nearest(tag, tags)} Name it in `[plan] tag`, or run `task-master use-tag`."
                raise RalphError(f"{file.origin.name} has no tag `{one_line(tag)}`.", cure)
            tag = next(iter(tags))
        self.reading = f"Task Master{f', tag {tag}' if tags else ''}: subtasks are the criteria of their task"
        super().__init__(file, tags.pop(tag, None))
        self.summary_marks = [node.value["tasks"] for node in tags.values()]  # other tags are guarded as a whole
        for other, node in tags.items():
            if count := sum(map(_is_wanted, items(node.value["tasks"]))):
                text = f'The tag {other} has {plural(count, "open task")}. To work on it, set `[plan] tag = "{other}"`.'
                self.warn(node.start, text)
        self._follow_subtask_links()

    def task(self, story: StoryView) -> Task:
        task = story.read(tuple(need for need in story.texts("needs") if "." not in need))
        subtasks = items(story.values.get("subtasks"))
        built = [each for each in subtasks if _is_wanted(each) or meaning(at(each, "status")) == "done"]
        return replace(task, criteria=(*task.criteria, *(str(each["title"]) for each in built if each.get("title"))))

    def _follow_subtask_links(self) -> None:
        """Make a task wait for task 3 if it or one of its subtasks needs the subtask 3.2.

        Subtasks of two tasks may need each other in turn. Tasks are built whole, so the first such link decides.
        """
        self.implied |= {task.id: list(task.needs) for task in self.tasks}
        for story in self.entries:
            for part in story.values, *items(story.values.get("subtasks")):
                for link in items(at(part, "dependencies")):
                    other, dot, _ = str(link).partition(".")
                    if dot and story.task.id not in reached([other], self.implied):
                        self.implied[story.task.id].append(other)

    def mark(self, story: StoryView, done: bool) -> Edits:
        """Task Master finishes a task's subtasks with it."""
        edits = super().mark(story, done)
        subtasks = story.member("subtasks")
        if done and isinstance(subtasks.value, list):
            wanted = [node for node in subtasks.children if node.children and _is_wanted(node.value)]
            edits += [node.put("status", '"done"') for node in wanted]
        return edits

    def skip(self, story: StoryView, skipped: bool) -> Edits:
        return [self.set_status(story, "cancelled" if skipped else "pending")]

    def written(self, task: Task, priority: object) -> dict[str, object]:
        return {
            "id": int(task.id) if task.id.isdecimal() else task.id,
            "title": task.title,
            "description": task.description or task.title,
            "details": dict(task.fields).get("details", ""),
            "testStrategy": "\n".join(task.criteria),
            "priority": priority if isinstance(priority, str) else "medium",
            "dependencies": [self.id_value(need) for need in task.needs],
            "status": self.status_words[task.done],
            "subtasks": [],
            **({"verify": task.verify} if task.verify else {}),
        }
