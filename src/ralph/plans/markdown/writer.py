"""New tasks for a Markdown plan, written like their neighbours."""

import re
from collections.abc import Sequence
from textwrap import indent

from ralph.plans.conventions import SAYS
from ralph.plans.markdown.items import Item
from ralph.plans.markdown.lines import BULLET
from ralph.plans.model import Task

_STRUCTURE = re.compile(r"^(\s*(?:(?:[-*+]|\d+[.)])\s+(?=[\[`~]))?)(?=\[.{0,3}\]|#|```|~~~|<!--)", re.MULTILINE)
_LEAD = re.compile(rf"{BULLET.pattern}|^ *#+\s+")


def as_prose(text: str) -> str:
    """Escape the lines that would be read as a task, a heading, a fence or a setting."""
    return SAYS.setting.sub(r"\1\\:", _STRUCTURE.sub(r"\1\\", "\n".join(text.splitlines())))


def depends_on(ids: Sequence[str]) -> str:
    return f"Depends on: {', '.join(ids)}"


def indented(text: str, like: Item) -> str:
    """Indent the lines of a task's body."""
    if like.head.kind == "box":
        return indent(text, re.sub(r"\S", " ", _lead(like)))
    return text if like.head.level else indent(text, "   ")


def written(task: Task, like: Item) -> str:
    """Write a task in the shape of another. An empty id is left out."""
    title, *criteria = (" ".join(words.split()) for words in (task.title, *task.criteria))
    tick = "~" if task.started else " "
    box = "[x]" if task.done else f"[{tick}]"
    body = [as_prose(task.description)] if task.description else []
    if task.needs and depends_on(task.needs) not in task.description:
        body.append(depends_on(task.needs))
    if task.verify and task.verify not in task.description:
        command = f"` {task.verify} `" if "`" in task.verify else task.verify
        body.append(f"Verify: `{command}`")

    first = f"{_label(task.id, like)} {title}" if task.id else title
    if like.head.state:
        first = f"{box} {first}"
    if like.head.kind != "prose" or not like.number:  # else the number is its bullet
        first = _lead(like) + first
    if like.boxes:
        if not (criteria or like.head.state):  # a task's state is in its boxes, so it needs one
            criteria = [title]
        body += [f"- {box} {criterion}" for criterion in criteria]
    else:
        first += " [DONE]" if task.done else ""
        body += [f"- {as_prose(criterion)}" for criterion in criteria]
    return "\n".join([first, *(indented(part, like) for part in body)])


def _lead(item: Item) -> str:
    """Return the bullet or the marks of a heading with which an item begins."""
    return "".join(_LEAD.findall(item.head.text))


def _label(number: str, like: Item) -> str:
    if like.word:
        return f"{like.word} {number}:" if like.head.level else f"**{like.word} {number}:**"
    if not number[:1].isdigit():
        return number if SAYS.spec_kit_id.fullmatch(number) else f"{number}:"
    if like.head.label.startswith("**#"):
        return f"**#{number}**"
    return number if "." in number and f"{like.number} " in like.head.text else f"{number}."
