"""Whose comments count, and which of them still want an answer."""

import re
from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from ralph.delivery.forges.model import Forge, ForgeComment, Thread
from ralph.text import redact

# Ralph often posts under its user's own account, so its comments are known by a mark and not by their author.
MARK = "<!-- ralph:"
_ANSWERS = re.compile(rf"{MARK}answers (.*) -->\s*\Z")


class PullReview(Struct, frozen=True):
    summary: ForgeComment
    approves: bool


def trusted(forge: Forge, comments: Sequence[ForgeComment]) -> list[ForgeComment]:
    """Keep the comments by people with write access, or by Ralph's own account."""
    writers = _writers(forge, comments)
    return [comment for comment in comments if comment.author in writers]


def is_own(comment: ForgeComment) -> bool:
    """Tell whether Ralph wrote a comment. The mark has to open or close it, so a quotation does not count."""
    lines = comment.body.strip().splitlines() or [""]
    return lines[0].startswith(MARK) or lines[-1].startswith(MARK)


def keep_comment(forge: Forge, issue: str, kind: str, text: str) -> ForgeComment:
    """Write Ralph's one comment of this kind on the issue, such as `status`, or edit it if it is there."""
    mark = f"{MARK}{kind} -->"
    body = f"{mark}\n{redact(text).strip()}"
    own = next((c for c in forge.comments(issue) if c.body.startswith(mark) and c.author == forge.me()), None)
    if own is None:
        return forge.comment(issue, body)
    if own.body != body:
        forge.edit_comment(issue, own.id, body)
    return replace(own, body=body)


def unanswered(forge: Forge, number: int) -> list[Thread]:
    """List the unresolved threads, cut down to trusted comments, that hold one which Ralph has not answered."""
    threads = forge.threads(number)
    writers = _writers(forge, [comment for thread in threads for comment in thread.comments])
    heard = [replace(each, comments=tuple(c for c in each.comments if c.author in writers)) for each in threads]
    return [thread for thread in heard if open_comments(thread)]


def open_comments(thread: Thread) -> list[ForgeComment]:
    answered = {answered for comment in thread.comments for answered in _answers(comment)}
    return [comment for comment in thread.comments if comment.id not in answered and not is_own(comment)]


def answer(forge: Forge, number: int, thread: Thread, text: str) -> None:
    """Reply in a thread, naming the comments that this answers: one written while the agent worked stays open."""
    ids = " ".join(comment.id for comment in open_comments(thread))
    forge.reply(number, thread, f"{text}\n\n{MARK}answers {ids} -->")


def summaries(reviews: Iterable[PullReview]) -> list[ForgeComment]:
    """List what reviewers wrote about the whole change, unless they approved it later. Reviews come oldest first."""
    standing: list[ForgeComment] = []
    for review in reviews:
        if review.approves:
            standing = [comment for comment in standing if comment.author != review.summary.author]
        elif review.summary.body.strip():
            standing.append(review.summary)
    return standing


def summary_threads(forge: Forge, number: int, reviews: Iterable[PullReview]) -> list[Thread]:
    """Make a thread of each review's summary, with its answers from the pull request's conversation."""
    standing = summaries(reviews)
    conversation = forge.comments(str(number)) if standing else []
    return [Thread(each.id, (each, *(c for c in conversation if each.id in _answers(c)))) for each in standing]


def _answers(comment: ForgeComment) -> list[str]:
    found = _ANSWERS.search(comment.body[-4000:])
    return found[1].split() if found and is_own(comment) else []


def _writers(forge: Forge, comments: Iterable[ForgeComment]) -> set[str]:
    authors = {comment.author for comment in comments if comment.author}
    return {author for author in authors if author == forge.me() or forge.can_write(author)}
