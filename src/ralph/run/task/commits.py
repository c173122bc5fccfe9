"""The message of a task's commit. Its trailers carry the evidence."""

import textwrap
from collections.abc import Sequence

from ralph.journal.events import AttemptEnded, Landed
from ralph.journal.store import Journal
from ralph.system.repo.directives import disarm
from ralph.text import clip, one_line

_NAMED = 10
_RECENT_ATTEMPTS = 100
NOTE_LIMIT = 600


def message(subject: str, landed: Landed, run: str, earlier: Sequence[str] = ()) -> str:
    """Write a commit's message. `earlier` holds what the task's earlier attempts did, oldest first."""
    trailers = [
        ("Task", landed.task),
        ("Evidence", landed.evidence),
        *(("Proof", disarm(one_line(test))) for test in landed.proof[:_NAMED]),
        *(("Waived", disarm(one_line(finding))) for finding in landed.waived[:_NAMED]),
        ("Run", run),
    ]
    footer = "\n".join(f"Ralph-{name}: {one_line(value)}" for name, value in trailers)
    # An agent may have written the title. The rest of the subject is the user's setting, and means what it says.
    title = one_line(landed.title, 300)
    subject = one_line(subject.replace(landed.title, disarm(title)), 300)
    return "\n\n".join([subject, *_paragraphs([*earlier, landed.summary]), footer]) + "\n"


def earlier_work(journal: Journal, notes: Sequence[str]) -> list[str]:
    """Pick from a draft's notes those that tell of work, as opposed to a question, an error or an idle attempt."""
    attempts = [record.event for record in journal.read(AttemptEnded, last=_RECENT_ATTEMPTS)] if notes else []
    did_work = {
        clip(each.summary, NOTE_LIMIT) for each in attempts if each.files and each.outcome in ("refused", "improved")
    }
    did_none = {clip(each.summary, NOTE_LIMIT) for each in attempts} - did_work
    return [note for note in notes if note not in did_none]


def _paragraphs(summaries: Sequence[str]) -> list[str]:
    """Turn an agent's summaries of successive attempts into the body of a message."""
    # Its words must not pass for a trailer, or for the line that ends a message.
    lines = (disarm(one_line(each, 1500).replace("Ralph-", "Ralph ").replace("---", "—")) for each in summaries)
    said = list(dict.fromkeys(filter(None, lines)))
    told = [*said[:1], *(f"Then: {line}" for line in said[1:])]
    return [textwrap.fill(line, 72, break_long_words=False, break_on_hyphens=False) for line in told]
