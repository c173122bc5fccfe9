"""Getting a document out of an agent, which may read the project but not write to it."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from ralph import fences, prompts
from ralph.agents.model import TURN_BREAK
from ralph.errors import RalphError
from ralph.journal.events import Notice
from ralph.run.session.session import Session
from ralph.text import clip, printable

T = TypeVar("T")

TRIES = 3
INPUT_LIMIT = 400_000  # characters; about half of a common context window
_QUOTED_LIMIT = 60_000
_FENCED = re.compile(r"^(`{3,})(?:markdown|md)?[ \t]*\n(#.*)\n\1[ \t]*$", re.DOTALL | re.MULTILINE)
_HEADING = re.compile(r"#{1,6} ")


def ask(
    session: Session, prompt: str, read: Callable[[str], T], *, timeout: float | None = None, copy: Path | None = None
) -> T:
    """Ask the planning agent until a reply can be used.

    `read` takes the result from a reply. A RalphError that it raises goes back to the agent.
    With `copy`, the agent starts in that throwaway copy of the project.
    """
    asked = prompt
    tries_left = TRIES
    while True:
        reply = session.ask("plan", asked, timeout=timeout, copy=copy)
        if failure := reply.failure:
            cure = "Raise `--timeout`." if timeout and failure.kind == "timeout" else failure.cure
            raise RalphError(failure.cause, cure)
        try:
            return read(printable(reply.text))
        except RalphError as error:
            tries_left -= 1
            if not tries_left:
                raise RalphError(
                    f"None of the agent's {TRIES} replies could be used. {error.cause}",
                    f"Try again, or try another `--model`. They are in {session.logs}.",
                ) from error
            session.emit(Notice(f"{error.cause} Asking again.", "warning"))
            quoted = clip(reply.text, _QUOTED_LIMIT)
            asked = prompts.render(session.folder, "again", prompt=prompt, problem=str(error), reply=quoted)


def protect(session: Session, output: Path) -> None:
    """Have an agent's writes to a file undone even if git does not track it yet."""
    name = session.checkout.relative(output)
    session.checkout.snapshot(adopt=False, include=lambda path: path == name)


def check_input(text: str, name: str) -> None:
    if not text.strip():
        raise RalphError(f"{name} is empty.", "Say what you want.")
    if len(text) > INPUT_LIMIT:
        raise RalphError(f"{name} is longer than {INPUT_LIMIT:,} characters.", "Split it, and plan a part at a time.")


def tagged(reply: str, tag: str) -> str:
    """Take the text between two tags. One that opens a line wins over one that a sentence mentions."""
    before, closed, _ = _with_plain_tags(reply, tag).rpartition(f"</{tag}>")
    before = before.rpartition(TURN_BREAK)[2]  # a hook may have made the agent give it twice
    opening = re.search(rf"^[ \t]*<{tag}>", before, re.MULTILINE) or re.search(f"<{tag}>", before)
    text = before[opening.end() :].strip() if closed and opening else ""
    if not text:
        raise RalphError(f"The reply has no text between <{tag}> and </{tag}>.", "Put the whole result there.")
    whole = _FENCED.fullmatch(text)
    return (whole[2] if whole else text) + "\n"


def document(reply: str, tag: str) -> str:
    """Take a document from between its tags. Markdown that came without them counts too, from its first heading."""
    if f"<{tag}>" not in _with_plain_tags(reply, tag):
        for offset, line in fences.outside(reply):
            if _HEADING.match(line):
                return reply[offset:].partition(TURN_BREAK)[0].strip() + "\n"
        if fenced := _FENCED.search(reply):
            return fenced[2] + "\n"
    return tagged(reply, tag)


def _with_plain_tags(reply: str, tag: str) -> str:
    """Spell a tag in lower case where it starts a line. Elsewhere it may be a type, as in `List<Spec>`."""
    return re.sub(rf"(?im)^[ \t]*</?{tag}>", lambda found: found[0].lower(), reply)
