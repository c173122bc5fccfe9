"""Plans, read where they lie and in the format they were written in.

`loading` gives the bytes to the first of the `formats` that recognises them, which builds a `Document` from the parts
in `markdown` or `stories`. A document knows where each task stands in the text, so `edits` splice that text and never
write a file anew. `schedule` orders the tasks, and `selection` narrows them to those that the user chose.
"""

from ralph.plans.discovery import discover
from ralph.plans.edits.editing import add, decide, mark
from ralph.plans.edits.reconciling import reconcile
from ralph.plans.files import contents, kept_answer, members, origin, read, read_with, write
from ralph.plans.loading import no_tasks, parse, with_tasks
from ralph.plans.model import Origin, Plan, Reconciled, Task
from ralph.plans.schedule import ready
from ralph.plans.selection import Selection
from ralph.plans.specs import documents, open_questions

__all__ = [
    "Origin",
    "Plan",
    "Reconciled",
    "Selection",
    "Task",
    "add",
    "contents",
    "decide",
    "discover",
    "documents",
    "kept_answer",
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
    "with_tasks",
    "write",
]
