"""The message of a task's commit. Its trailers carry the evidence."""

import re
import textwrap
from collections.abc import Sequence

from msgspec.structs import replace

from ralph.journal.events import AttemptEnded, Landed
from ralph.system.repo.directives import disarm
from ralph.text import clip, one_line

_NAMED = 10
NOTE_LIMIT = 600
_SUBJECT_LIMIT = 72
_SHORTEST_TITLE = 20
_LINE_LIMIT = 100  # commitlint's
_CONVENTIONAL_TYPE = re.compile(r"[a-z]+(?:\([\w./-]+\))?(?=!?: )")


def message(subject: str, landed: Landed, run: str, earlier: Sequence[str] = ()) -> str:
    """Write a commit's message. `earlier` holds what the task's earlier attempts did, oldest first."""
    # An agent may have written the title. The rest of the subject is the user's setting, and means what it says.
    title = disarm(one_line(landed.title, 300)).rstrip(".")
    short = _shortened(title, max(_SUBJECT_LIMIT - len(subject.replace(landed.title, "")), _SHORTEST_TITLE))
    subject = one_line(subject.replace(landed.title, short), 300)
    whole_title = [] if short == title else _paragraphs([title])
    trailers = [
        f"Ralph-Task: {one_line(landed.task)}",
        f"Ralph-Evidence: {landed.evidence}",
        *(one_line(f"Ralph-Proof: {disarm(one_line(test))}", _LINE_LIMIT) for test in landed.proof[:_NAMED]),
        *(one_line(f"Ralph-Waived: {disarm(one_line(finding))}", _LINE_LIMIT) for finding in landed.waived[:_NAMED]),
        f"Ralph-Run: {run}",
    ]
    return "\n\n".join([subject, *whole_title, *_paragraphs([*earlier, landed.summary]), "\n".join(trailers)]) + "\n"


def wordings(subject: str, landed: Landed, run: str, earlier: Sequence[str] = ()) -> list[str]:
    """Write a commit's message, and then ever plainer ones for a hook that refuses it."""
    kind = found[0] if (found := _CONVENTIONAL_TYPE.match(subject)) else "feat"
    lowered = replace(landed, title=landed.title.lower())
    bare = replace(landed, title=f"complete task {landed.task.lower()}", summary="", proof=(), waived=())
    return [
        message(subject, landed, run, earlier),
        message(f"{kind}: {lowered.title}", lowered, run, earlier),
        message(f"{kind}: {bare.title}", bare, run),
        message(bare.title.capitalize(), bare, run),
    ]


def earlier_work(attempts: Sequence[AttemptEnded], notes: Sequence[str]) -> list[str]:
    """Pick from a draft's notes those that tell of work, as opposed to a question, an error or an idle attempt."""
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
    lines_of = (textwrap.wrap(each, 72, break_long_words=False, break_on_hyphens=False) for each in told)
    return ["\n".join(part for line in each for part in textwrap.wrap(line, _LINE_LIMIT)) for each in lines_of]


def _shortened(title: str, limit: int) -> str:
    """Cut a title between words, where it has any."""
    if len(title) <= limit:
        return title
    return title[:limit].rsplit(" ", 1)[0][: limit - 1] + "…"
