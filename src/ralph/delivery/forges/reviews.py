"""Whose comments count, and which of them still want an answer."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from ralph.delivery.forges.adapters import Forge
from ralph.delivery.forges.model import ForgeComment, Thread

# Ralph often posts under its user's own account, so its comments are known by a mark and not by their author.
MARK = "<!-- ralph:"
_ANSWERS = re.compile(rf"(?m)^{MARK}answers (.*) -->\Z")


def trusted(forge: Forge, comments: Sequence[ForgeComment]) -> list[ForgeComment]:
    """Keep the comments by people with write access, or by Ralph's own account."""
    writers = set(filter(forge.trusts, {comment.author for comment in comments} - {""}))
    return [comment for comment in comments if comment.author in writers]


def is_own(comment: ForgeComment) -> bool:
    """Tell whether Ralph wrote a comment. The mark has to open or close it, so a quotation does not count."""
    lines = comment.body.strip().splitlines() or [""]
    return lines[0].startswith(MARK) or lines[-1].startswith(MARK)


def unanswered(forge: Forge, number: int) -> list[Thread]:
    """List the unresolved threads, cut down to trusted comments, that hold one which Ralph has not answered."""
    threads = forge.threads(number)
    counted = trusted(forge, [comment for thread in threads for comment in thread.comments])
    heard = [replace(each, comments=tuple(c for c in each.comments if c in counted)) for each in threads]
    return [thread for thread in heard if open_comments(thread)]


def open_comments(thread: Thread) -> list[str]:
    """List the ids of the comments that Ralph has yet to answer."""
    answered = {answered for comment in thread.comments for answered in answered_by(comment)}
    return [comment.id for comment in thread.comments if comment.id not in answered and not is_own(comment)]


def answer(forge: Forge, number: int, thread: Thread, text: str) -> None:
    """Reply in a thread, naming the comments that this answers: one written while the agent worked stays open."""
    ids = " ".join(open_comments(thread))
    forge.reply(number, thread, f"{text}\n\n{MARK}answers {ids} -->")


def answered_by(comment: ForgeComment) -> list[str]:
    """List the ids of the comments that a reply of Ralph's answers."""
    found = _ANSWERS.search(comment.body.strip())
    return found[1].split() if found else []
