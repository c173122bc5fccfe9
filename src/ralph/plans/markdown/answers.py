"""The agent's answer to the question which lines are the tasks.

It is kept as the shape and the words of each line, not as line numbers, so that it survives ticks and small edits.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from itertools import pairwise

from ralph.errors import RalphError
from ralph.plans.conventions import SAYS
from ralph.plans.markdown.items import Item, Reading, covered, gather
from ralph.plans.markdown.lines import Line, Lines, scan
from ralph.plans.markdown.marks import untagged
from ralph.plans.markdown.readings import with_distinct_ids
from ralph.plans.model import Answer
from ralph.plans.splicing import NEWLINE
from ralph.text import one_line

_NAMED_LINE = re.compile(r"^\W*(\d{1,9})\s*[:|](.*)", re.MULTILINE)
_PLAIN_TEXT = "text"
_MOST_REWORDED = 200


def numbered(text: str) -> str:
    """Put its number before each line of a plan, as the agent is shown it."""
    return "\n".join(f"{number}: {line}" for number, line in enumerate(NEWLINE.split(text), 1))


def checked(text: str, reply: str) -> Answer:
    """Take the answer from the agent's reply. Raises unless each line that it names can begin a task in the file."""
    _, opened, listed = reply.rpartition("</tasks>")[0].rpartition("<tasks>")
    named = _NAMED_LINE.findall(listed) if opened else []
    if not named:
        raise RalphError("It names no task.", "")
    lines = scan(text)
    by_number = {line.row: line for line in lines}
    heads = set()
    for number, quote in named:
        line = by_number.get(int(number))
        if not line or line.kind == "literal" or not _letters(line.text):
            raise RalphError(f"It names line {number}, which is empty, in a code block or outside the plan.", "")
        if not _letters(quote) or _letters(quote) not in _letters(line.text):
            raise RalphError(f'It gives line {number} as "{one_line(quote, 60)}", which that line does not say.', "")
        heads.add(line)
    for outer, inner in pairwise(gather(lines, heads)):
        if outer.lines[-1].row + 1 == inner.head.row and outer.holds(inner.head):
            raise RalphError(f'It takes both "{one_line(outer.title, 60)}" and a part of it for tasks.', "")
    return tuple((*_key(line), line in heads) for line in _worded(lines))


def reading(lines: Lines, answer: Answer) -> Reading | None:
    """Apply an answer to the plan as it is now. Returns None if most of the tasks that it names are gone."""
    if not answer:
        return None
    keys = {line: _key(line) for line in _worded(lines)}
    verdicts = dict(_recognised(keys, answer))
    named = [shape for shape, _, is_task in answer if is_task]
    if 2 * sum(verdicts.values()) < len(named):
        return None
    siblings = defaultdict(set)
    for line, is_task in verdicts.items():
        shape, _ = keys[line]
        siblings[shape, line.section].add(is_task and shape != _PLAIN_TEXT)
    # A new line is a task if the old ones of its shape in its section are.
    new = {line: siblings[shape, line.section] for line, (shape, _) in keys.items() if line not in verdicts}
    items = gather(lines, {line for line in keys if verdicts.get(line) or True in new.get(line, ())})
    shapes = set(named) - {_PLAIN_TEXT}
    strays = [line for line in new.keys() - covered(items) if line.state or keys[line][0] in shapes]
    is_certain = not strays and {True, False} not in new.values()
    return Reading(with_distinct_ids(items), "the agent has named the tasks", is_certain, is_answer=True)


def _recognised(keys: Mapping[Line, tuple[str, str]], answer: Answer) -> Iterator[tuple[Line, bool]]:
    """Yield each line that the agent saw, even if it is reworded a little, with the verdict on it."""
    unused = defaultdict(list)
    for shape, words, is_task in answer:
        unused[shape, words].append(is_task)
    new = []
    for line, key in keys.items():
        if unused[key]:
            yield line, unused[key].pop(0)
        else:
            new.append(line)
    for line in new[:_MOST_REWORDED]:
        shape, words = keys[line]
        gone = [old for (its_shape, old), left in unused.items() if left and its_shape == shape]
        for old in get_close_matches(words, gone, n=1):
            yield line, unused[shape, old].pop(0)


def _worded(lines: Lines) -> Lines:
    return [line for line in lines if line.kind != "literal" and not line.is_filler]


def _key(line: Line) -> tuple[str, str]:
    """Return a line's shape and its words, which neither a tick nor a new number changes."""
    item = Item(line)
    if line.kind == "prose" and not (item.number or line.has_bullet):
        shape = _PLAIN_TEXT
    else:
        shape = f"{line.kind} {line.level or line.indent // 2} {item.term} {bool(item.number)}"
    return shape, _letters(SAYS.done_sign.sub("", untagged(item.title)))[:200]


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text)).lower()
