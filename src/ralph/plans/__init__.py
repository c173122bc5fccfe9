"""Plans, read where they lie and in the format they were written in.

`loading` gives the bytes to the first of the `formats` that recognises them. Each format is a `Document`, built from
the parts in `markdown` or `stories`. A document knows where each task stands in the text, so an edit splices that text
and never writes a file anew. `schedule` orders the tasks, and `reconciling` puts back what an agent may not change.
"""

from ralph.plans.discovery import discover, usual
from ralph.plans.files import contents, kept_answer, members, origin, read, read_with, write
from ralph.plans.loading import add, decide, follow, load, mark, no_tasks, parse, with_tasks
from ralph.plans.model import Origin, Plan, Reconciled, Task
from ralph.plans.reconciling import reconcile
from ralph.plans.schedule import ChosenTasks, dependants, ready, spelled
from ralph.plans.specs import documents, open_questions

__all__ = [
    "ChosenTasks",
    "Origin",
    "Plan",
    "Reconciled",
    "Task",
    "add",
    "contents",
    "decide",
    "dependants",
    "discover",
    "documents",
    "follow",
    "kept_answer",
    "load",
    "mark",
    "members",
    "no_tasks",
    "open_questions",
    "origin",
    "parse",
    "read",
    "read_with",
    "ready",
    "reconcile",
    "spelled",
    "usual",
    "with_tasks",
    "write",
]
