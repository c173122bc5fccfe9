"""Where tasks come from. The engine works the same on a plan file, a free goal, a review's findings and an issue."""

import contextlib
import hashlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Literal

from msgspec.structs import replace

from ralph.journal.events import Landed
from ralph.plans import Plan, Task
from ralph.run.workspace.drafts import Draft
from ralph.text import one_line
from ralph.workspace.model import Edits

Files = dict[str, bytes | None]  # by path in the tree; None removes a file


class Source:
    name = ""  # the plan file, relative to the project
    key = ""  # tells its drafts from those of other sources
    pinned: frozenset[str] = frozenset()  # the files that only Ralph writes
    amend = False  # a task's commit replaces the tip of the branch
    needs_green = False  # a task is done only when nothing is red
    is_repair = False  # its tasks are Ralph's own, which `[quality] require` does not apply to
    lock: AbstractContextManager[object] = contextlib.nullcontext()  # keeps readers out; take it after `writing`

    def plan(self) -> Plan:
        raise NotImplementedError

    def begin(self) -> None:
        """A run has started on this source, and nothing is spent yet."""

    def subject(self, task: Task) -> str:
        raise NotImplementedError

    def draft_key(self, task: Task) -> str:
        """Name a task's draft, alike in every run. It differs for another task that later has this one's id."""
        return f"{self.key}\n{task.id}\n{task.title}"

    def lessons(self) -> str:
        return ""

    def absorb(self, edits: Edits) -> tuple[str, ...]:
        """Keep what an agent may change in the pinned files. Returns the tasks that it ticked."""
        return ()

    def split(self, task: Task, parts: Sequence[Task]) -> None:
        """Put smaller tasks ahead of one."""
        raise NotImplementedError

    def writing(self) -> AbstractContextManager[object]:
        """Held from `record` until the files are written."""
        return contextlib.nullcontext()

    def record(self, landed: Landed, entry: str, so_far: Files, draft: Draft) -> Files:
        """Return the files that go into a task's commit beside its `draft`. `so_far` holds those of earlier ones."""
        return {}

    def done(self, landed: Landed) -> None:
        """The task's commit is on the branch. A resumed run says so again."""

    def recover(self, landed: Landed) -> None:
        """A run died just after it had put this task's commit on the branch."""


@dataclass(eq=False)
class TaskList(Source):
    """Tasks that are in no file. `files` go into their commits."""

    tasks: list[Task]
    subject_of: Callable[[Task], str] = lambda task: f"feat: {task.title}"
    context: str = ""
    files: Mapping[str, bytes] = field(default_factory=dict)
    kind: Literal["stories", "checklist", "goal"] = "stories"
    amend: bool = False
    needs_green: bool = False
    is_repair: bool = False
    documents: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        names = [(task.id, task.title) for task in self.tasks]
        self.key = _digest(repr(names))

    def plan(self) -> Plan:
        return Plan(
            tasks=tuple(self.tasks),
            queue=tuple(task for task in self.tasks if not task.done),
            kind=self.kind,
            context=self.context,
            states_dependencies=True,
            documents=self.documents,
        )

    def subject(self, task: Task) -> str:
        return self.subject_of(task)

    def split(self, task: Task, parts: Sequence[Task]) -> None:
        place = [each.id for each in self.tasks].index(task.id)
        numbered = enumerate(parts, len(self.tasks))
        self.tasks[place:place] = [replace(part, id=f"{task.id}.{number}") for number, part in numbered]

    def record(self, landed: Landed, entry: str, so_far: Files, draft: Draft) -> Files:
        return dict(self.files)

    def done(self, landed: Landed) -> None:
        same = (landed.task, landed.title)
        self.tasks = [replace(task, done=True) if (task.id, task.title) == same else task for task in self.tasks]


class Goal(TaskList):
    """Free text as one task. The user may rewrite it between iterations."""

    def __init__(self, text: str) -> None:
        title = one_line(text.strip().partition("\n")[0].lstrip("# "), 66) or "The goal"
        super().__init__([Task("goal", title, text)], kind="goal")
        self.key = _digest(text)

    @property
    def text(self) -> str:
        return self.tasks[-1].description

    @text.setter
    def text(self, text: str) -> None:
        self.tasks[-1] = replace(self.tasks[-1], description=text)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]
