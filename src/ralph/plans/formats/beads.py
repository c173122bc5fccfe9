"""beads' issues.jsonl: an issue a line, with typed links between them."""

import json
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import cached_property
from itertools import count

from msgspec.structs import replace

from ralph.plans.document import StatedTask
from ralph.plans.file import PlanText
from ralph.plans.model import Task
from ralph.plans.splicing import TextEdit
from ralph.plans.stories.fields import Statuses
from ralph.plans.stories.json_syntax import JsonLines, Node
from ralph.plans.stories.story_list import Story, StoryList

_USUAL_PRIORITY = 2


def _links(issue: Story, kind: str) -> tuple[str, ...]:
    """Return the issues that one is linked to in this way. Only `blocks` and `parent-child` order the work."""
    links = issue.get("dependencies")
    if not isinstance(links, list):
        return ()
    typed = [link if isinstance(link, dict) else {"depends_on_id": link} for link in links]
    return tuple(str(link.get("depends_on_id")) for link in typed if link.get("type", "blocks") == kind)


def _is_issue(record: object) -> bool:
    """An export may hold memories too, and deleted issues."""
    if not isinstance(record, dict):
        return True  # to be reported
    return ("title" in record or "_type" not in record) and record.get("status") != "tombstone"


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


class Beads(StoryList):
    places = (".beads/issues.jsonl",)
    statuses = Statuses(on_hold=("deferred", "blocked", "pinned", "hooked"), done_word="closed", open_word="open")
    reading = "beads: each issue is a task, and an epic comes after its children"
    drops_unknown_needs = True
    states_dependencies = True

    @staticmethod
    def recognises(file: PlanText) -> bool:
        if not isinstance(file.syntax, JsonLines):
            return False
        records = file.syntax.value
        return file.lies_in(".beads") or any(isinstance(each, dict) and "issue_type" in each for each in records)

    def beside(self) -> tuple[str, ...]:
        return ()

    @cached_property
    def stories(self) -> list[Story]:
        return list(filter(_is_issue, self.syntax.value))

    @cached_property
    def nodes(self) -> list[Node]:
        lines = zip(self.syntax.children(self.syntax.root), self.syntax.value, strict=True)
        return [node for node, record in lines if _is_issue(record)]

    def entry(self, story: Story) -> StatedTask:
        entry = super().entry({key: value for key, value in story.items() if key != "dependencies"})
        # An export leaves a priority of 0 out.
        rank = entry.rank if "priority" in story else (0,)
        return replace(entry, task=replace(entry.task, needs=_links(story, "blocks")), rank=rank)

    def implied_needs(self) -> Mapping[str, tuple[str, ...]]:
        """A parent waits for its children, and they wait for what blocks it."""
        tasks = {entry.task.id: entry.task for entry in self.entries}
        children = defaultdict(list)
        for story, entry in zip(self.stories, self.entries, strict=True):
            for parent in _links(story, "parent-child"):
                if parent in tasks and parent not in entry.task.needs and not entry.task.done:
                    children[parent].append(entry.task.id)
        needs: dict[str, tuple[str, ...]] = defaultdict(tuple)
        for parent, own in children.items():
            needs[parent] += tuple(own)
            known = (need for need in tasks[parent].needs if need in tasks)
            blockers = tuple(need for need in known if {need, *tasks[need].needs}.isdisjoint(own))
            for child in own:
                needs[child] += blockers
        return needs

    def mark(self, index: int, done: bool) -> list[TextEdit]:
        """Close or reopen an issue.

        `bd import` wants the time of closing on a closed issue and on no other, and takes the newer version.
        """
        node, now = self.nodes[index], json.dumps(_now())
        return [
            self.set_status(index, "closed" if done else "open"),
            self.syntax.put(node, "updated_at", now),
            self.syntax.put(node, "closed_at", now if done else "null"),
        ]

    def insert(self, tasks: Sequence[Task], before: int | None) -> list[TextEdit]:
        """Order comes from priorities and links, so new lines go last."""
        tasks = self.identified(tasks)
        priority = _USUAL_PRIORITY if before is None else int(min(self.entries[before].rank[0], 4))
        edits = [self.syntax.insert(self.syntax.root, [self.written(task, priority) for task in tasks])]
        if before is not None:
            story = self.stories[before]
            links = [*(story.get("dependencies") or []), *(_link(story["id"], task.id) for task in tasks)]
            literal = json.dumps(links, ensure_ascii=False, separators=(",", ":"))
            edits.append(self.syntax.put(self.nodes[before], "dependencies", literal))
        return edits

    def written(self, task: Task, priority: object) -> dict[str, object]:
        issue = {
            "id": task.id,
            "title": task.title,
            "description": task.description,
            "acceptance_criteria": "\n".join(task.criteria),
            "status": "closed" if task.done else "open",
            "priority": priority,
            "issue_type": "task",
            "created_at": _now(),
            "updated_at": _now(),
            "closed_at": _now() if task.done else "",
            "dependencies": [_link(task.id, need) for need in task.needs],
            "verify": task.verify,
        }
        return {key: value for key, value in issue.items() if value not in ("", [])}

    def new_ids(self, tasks: Sequence[Task]) -> Iterator[str]:
        """Make ids for new issues. An id is the project's prefix and a short hash."""
        prefixes = Counter(entry.task.id.rpartition("-")[0] for entry in self.entries)
        prefix = max(prefixes, key=prefixes.__getitem__, default="") or "bd"
        seed = zlib.crc32(" ".join(task.title for task in tasks).encode(errors="replace"))
        return (f"{prefix}-{number & 0xFFFF:04x}" for number in count(seed))


def _link(issue: str, blocker: str) -> dict[str, str]:
    return {"issue_id": issue, "depends_on_id": blocker, "type": "blocks", "created_at": _now()}
