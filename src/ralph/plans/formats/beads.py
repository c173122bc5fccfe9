"""beads' issues.jsonl: an issue a line, with typed links between them."""

import json
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import count

from msgspec.structs import replace

from ralph.config.section import Texts
from ralph.plans.file import PlanText
from ralph.plans.model import Task, Tasks
from ralph.plans.splicing import Edits
from ralph.plans.stories.nodes import compact
from ralph.plans.stories.story import StoryView
from ralph.plans.stories.story_list import StoryList
from ralph.system.loose_json import items

_USUAL_PRIORITY = 2


def _links(issue: StoryView, kind: str) -> Texts:
    """Return the issues that one is linked to in this way. Only `blocks` and `parent-child` order the work."""
    links = items(issue.values.get("dependencies"))
    typed = [link if isinstance(link, dict) else {"depends_on_id": link} for link in links]
    return tuple(str(link.get("depends_on_id")) for link in typed if link.get("type", "blocks") == kind)


def _is_issue(record: StoryView) -> bool:
    """An export may hold memories too, and deleted issues."""
    return ("title" in record.values or "_type" not in record.values) and record.get("status") != "tombstone"


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


class Beads(StoryList):
    on_hold = ("deferred", "blocked", "pinned", "hooked")
    status_words = ("open", "closed")
    reading = "beads: each issue is a task, and an epic comes after its children"
    drops_unknown_needs = True

    @staticmethod
    def recognises(file: PlanText) -> bool:
        if file.syntax != "jsonl":
            return False
        return ".beads" in file.path.parts or any("issue_type" in StoryView(line).values for line in file.data.children)

    def __init__(self, file: PlanText) -> None:
        """A parent waits for its children, and they wait for what blocks it."""
        super().__init__(file)
        self.plan = replace(self.plan, states_dependencies=True)
        children = defaultdict(set)
        for story in self.entries:
            for parent in _links(story, "parent-child"):
                if parent in self.by_id and parent not in story.task.needs and not story.task.done:
                    self.implied[parent].append(story.task.id)
                    children[parent].add(story.task.id)
        for parent, own in children.items():
            for blocker in self.by_id[parent].task.needs:
                if blocker in self.by_id and own.isdisjoint([blocker, *self.by_id[blocker].task.needs]):
                    for child in own:
                        self.implied[child].append(blocker)

    def find_stories(self, top: StoryView) -> list[StoryView]:
        return list(filter(_is_issue, super().find_stories(top)))

    def task(self, story: StoryView) -> Task:
        task = story.read(_links(story, "blocks"))
        return task if "priority" in story.keys else replace(task, rank=(0,))  # an export leaves a priority of 0 out

    def mark(self, story: StoryView, done: bool) -> Edits:
        """Close or reopen an issue.

        `bd import` wants the time of closing on a closed issue and on no other, and takes the newer version.
        """
        now = json.dumps(_now())
        return [
            self.set_status(story, self.status_words[done]),
            story.node.put("updated_at", now),
            story.node.put("closed_at", now if done else "null"),
        ]

    def insert(self, tasks: Tasks, before: StoryView | None) -> Edits:
        """Order comes from priorities and links, so new lines go last."""
        tasks = self.identified(tasks)
        priority = int(min(*before.task.rank, 4)) if before else _USUAL_PRIORITY
        edits = [self.listed.insert([self.written(task, priority) for task in tasks])]
        if before:
            links = [*(before.get("needs") or []), *(_link(before.task.id, task.id) for task in tasks)]
            edits.append(before.node.put("dependencies", compact(links)))
        return edits

    def written(self, task: Task, priority: object) -> dict[str, object]:
        issue = {
            "id": task.id,
            "title": task.title,
            "description": task.description,
            "acceptance_criteria": "\n".join(task.criteria),
            "status": self.status_words[task.done],
            "priority": priority,
            "issue_type": "task",
            "created_at": _now(),
            "updated_at": _now(),
            "closed_at": _now() if task.done else "",
            "dependencies": [_link(task.id, need) for need in task.needs],
            "verify": task.verify,
        }
        return {key: value for key, value in issue.items() if value not in ("", [])}

    def new_ids(self, tasks: Tasks) -> Iterator[str]:
        """Make ids for new issues. An id is the project's prefix and a short hash."""
        prefixes = Counter(task.id.rpartition("-")[0] for task in self.tasks)
        prefix = max(prefixes, key=prefixes.__getitem__, default="") or "bd"
        seed = zlib.crc32(" ".join(task.title for task in tasks).encode(errors="replace"))
        return (f"{prefix}-{number & 0xFFFF:04x}" for number in count(seed))


def _link(issue: str, blocker: str) -> dict[str, str]:
    return {"issue_id": issue, "depends_on_id": blocker, "type": "blocks", "created_at": _now()}
