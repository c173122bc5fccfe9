"""Plans, read where they lie and in the dialect they were written in.

`formats` turns bytes into a `Document`: `Stories` over a JSON or YAML `syntax`, or a `Checklist` over the `items` in
`markdown` lines. A document knows where each task stands in the text, so `editing` and `reconciling` splice that text
and never write a file anew. `schedule` orders the tasks.
"""

from ralph.plans.edits.editing import add, decide, mark
from ralph.plans.edits.reconciling import reconcile
from ralph.plans.files import discover, read
from ralph.plans.loading import parse
from ralph.plans.model import Plan, Reconciled, Task
from ralph.plans.schedule import ready

__all__ = ["Plan", "Reconciled", "Task", "add", "decide", "discover", "mark", "parse", "read", "ready", "reconcile"]
