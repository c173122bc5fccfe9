"""The message of a task's commit. Its trailers carry the evidence."""

import textwrap

from ralph.journal.events import Landed
from ralph.text import one_line

_NAMED = 10


def message(subject: str, landed: Landed, run: str) -> str:
    trailers = [
        ("Task", landed.task),
        ("Evidence", landed.evidence),
        *(("Proof", test) for test in landed.proof[:_NAMED]),
        *(("Waived", finding) for finding in landed.waived[:_NAMED]),
        ("Run", run),
    ]
    # An agent's words must not pass for a trailer, or for the line that ends a message.
    summary = one_line(landed.summary, 1500).replace("Ralph-", "Ralph ").replace("---", "—")
    body = textwrap.fill(summary, 72, break_long_words=False, break_on_hyphens=False)
    footer = "\n".join(f"Ralph-{name}: {one_line(value)}" for name, value in trailers)
    return "\n\n".join(filter(None, [one_line(subject, 300), body, footer])) + "\n"
