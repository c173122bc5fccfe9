"""The conversation on an issue: Ralph's plan and status, and the orders of those with write access."""

import contextlib
import re
from collections.abc import Iterable
from pathlib import Path

import msgspec

from ralph import prompts
from ralph.delivery.commits import digest
from ralph.delivery.forges import reviews
from ralph.delivery.forges.adapters import Forge
from ralph.delivery.forges.model import ForgeComment
from ralph.delivery.queue.issue_state import IssueState, Stage
from ralph.journal import figures
from ralph.report.markup import code, prose
from ralph.text import clip, printable

_LONGEST_PLAN = 60_000  # GitHub takes 65,536 characters
_PLAN = re.compile(r"^(`{3,})markdown\n(.*\n)\1$", re.DOTALL | re.MULTILINE)
_RECORD = re.compile(rf"{reviews.MARK}case (.*) -->\s*\Z")
_ORDER = re.compile(r"`?/ralph\s+(approve|revise|retry)\b[`:]*(.*)", re.DOTALL | re.IGNORECASE)

_TEMPLATES = figures.templates(Path(__file__).parent)
STAGES: dict[Stage, dict[str, str]] = msgspec.toml.decode(Path(__file__).with_name("stages.toml").read_bytes())


class IssueComments:
    """An issue's comments as they are at one moment."""

    def __init__(self, forge: Forge, issue: str) -> None:
        self._forge = forge
        self._issue = issue
        self._comments = forge.comments(issue)
        self.latest = max((int(comment.id) for comment in self._comments), default=0)

    def orders(self, after: int, verb: str = "") -> dict[str, str]:
        """Give the words that follow each order of one verb, or of any, by the id of its comment."""
        said = {}
        for comment in self._comments:
            found = _ORDER.match(comment.body.strip())
            if found and int(comment.id) > after and verb in ("", found[1].lower()):
                said[comment] = found[2].strip()
        return {comment.id: said[comment] for comment in reviews.trusted(self._forge, list(said))}

    def wishes(self, after: int) -> dict[str, str]:
        return {comment: text for comment, text in self.orders(after, "revise").items() if text}

    def plan(self) -> tuple[int, str]:
        """Find the newest plan's comment, and the plan as it reads now: someone may have edited it."""
        comment = self._own("plan", reversed(self._comments))
        found = comment and _PLAN.search(comment.body.replace("\r\n", "\n"))
        return (int(comment.id), found[2]) if comment and found else (0, "")

    def record(self) -> IssueState | None:
        """Read the issue's state as it was when the status last changed."""
        comment = self._own("status", self._comments)
        with contextlib.suppress(msgspec.DecodeError):
            if comment and (found := _RECORD.search(comment.body)):
                return msgspec.json.decode(found[1], type=IssueState)
        return None

    def keep_status(self, body: str) -> None:
        """Write Ralph's one status comment, or edit it if it is there."""
        if comment := self._own("status", self._comments):
            self._forge.edit_comment(self._issue, comment.id, body)
        else:
            self._forge.comment(self._issue, body)

    def _own(self, kind: str, comments: Iterable[ForgeComment]) -> ForgeComment | None:
        """Find the first of Ralph's comments of a kind."""
        mark = f"{reviews.MARK}{kind} -->"
        return next((each for each in comments if each.body.startswith(mark) and each.author == self._forge.me), None)


def post_plan(forge: Forge, state: IssueState, plan: str, approval_label: str) -> None:
    """Post the plan in a code block, which hides nothing, and as a new comment, which only a later one can approve."""
    shown = prompts.fenced(clip(printable(plan), _LONGEST_PLAN), "markdown")
    forge.comment(state.issue, _render("plan", state, plan=shown, label=approval_label))


def post_status(forge: Forge, state: IssueState, why: str) -> None:
    record = msgspec.json.encode(state).decode().replace(">", r"\u003e")
    IssueComments(forge, state.issue).keep_status(_render("status", state, why=why, record=record))


def outline(state: IssueState) -> str:
    """Make a digest that changes when the status comment has to."""
    return digest(_render("summary", state), str(state.heard), state.watch.commit if state.watch else "")


def _render(name: str, state: IssueState, **values: str) -> str:
    template = _TEMPLATES.get_template(f"{name}.md")
    return template.render(values, state=state, stage=STAGES[state.stage], code=code, prose=prose).strip()
