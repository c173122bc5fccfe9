"""The agent's answer to the question which lines are the tasks.

It is kept as the shape and the words of each line, not as line numbers, so that it survives ticks and small edits.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from itertools import pairwise

from ralph.errors import RalphError
from ralph.plans.markdown.items import Reading, begun_by, gather
from ralph.plans.markdown.lines import BULLET, Line, scan
from ralph.plans.markdown.marks import SIGN, untagged
from ralph.plans.markdown.readings import with_distinct_ids
from ralph.plans.model import Answer
from ralph.plans.splicing import NEWLINE, line_number
from ralph.text import one_line

_NAMED_LINE = re.compile(r"^\W*(\d{1,9})\s*[:|](.*)", re.MULTILINE)
_PLAIN_TEXT = "text"


def numbered(text: str) -> str:
    """Put its number before each line of a plan, as the agent is shown it."""
    return "\n".join(f"{number}: {line}" for number, line in enumerate(NEWLINE.split(text), 1))


def checked(text: str, name: str, reply: str) -> Answer:
    """Take the answer from the agent's reply. Raises unless each line that it names can begin a task in the file."""
    _, opened, listed = reply.rpartition("</tasks>")[0].rpartition("<tasks>")
    named = _NAMED_LINE.findall(listed) if opened else []
    if not named:
        raise RalphError("It names no task.", "")
    lines = scan(text, name)
    by_number = dict(enumerate(lines, line_number(text, lines[0].start)))
    heads = set()
    for number, quote in named:
        line = by_number.get(int(number))
        if not line or line.kind == "literal" or not _letters(line.text):
            raise RalphError(f"It names line {number}, which is empty, in a code block or outside the plan.", "")
        if not _letters(quote) or _letters(quote) not in _letters(line.text):
            raise RalphError(f'It gives line {number} as "{one_line(quote, 60)}", which that line does not say.', "")
        heads.add(line.start)
    for outer, inner in pairwise(gather(lines, heads)):
        if outer.lines[-1].end + 2 >= inner.head.start and outer.holds(inner.head):
            raise RalphError(f'It takes both "{one_line(outer.title, 60)}" and a part of it for tasks.', "")
    return tuple((*_key(line), line.start in heads) for line in _worded(lines))


def reading(lines: Sequence[Line], answer: Answer) -> Reading | None:
    """Apply an answer to the plan as it is now. Returns None if most of the tasks that it names are gone."""
    if not answer:
        return None
    keys = {line.start: _key(line) for line in _worded(lines)}
    verdicts = _recognised(keys, answer)
    if 2 * sum(verdicts.values()) < sum(is_task for _, _, is_task in answer):
        return None
    heads = {start for start, is_task in verdicts.items() if is_task}
    is_certain = True
    for start, neighbours in _new_among_old(lines, keys, verdicts):
        if any(neighbours):
            heads.add(start)
            is_certain = is_certain and all(neighbours)
    items = with_distinct_ids(gather(lines, heads))
    settled = Reading(items, "").covered() | verdicts.keys()
    shapes = {keys[start][0] for start in heads} - {_PLAIN_TEXT}
    for line in _worded(lines):
        if line.start not in settled and (line.state or keys[line.start][0] in shapes):
            is_certain = False
    return Reading(items, "the agent has said which lines are the tasks", is_certain, is_answer=True)


def _recognised(keys: dict[int, tuple[str, str]], answer: Answer) -> dict[int, bool]:
    """Say of each line that the agent saw, even if it is reworded a little, whether it begins a task."""
    unused: dict[str, dict[str, list[bool]]] = defaultdict(dict)
    for shape, words, is_task in answer:
        unused[shape].setdefault(words, []).append(is_task)
    has_plain_tasks = any(map(any, unused[_PLAIN_TEXT].values()))
    verdicts = {}
    for start, (shape, words) in keys.items():
        if left := unused[shape].get(words):
            verdicts[start] = left.pop(0)
    for start, (shape, words) in keys.items():
        if start not in verdicts and (shape != _PLAIN_TEXT or has_plain_tasks):
            gone = [old for old, left in unused[shape].items() if left]
            for old in get_close_matches(words, gone, n=1):
                verdicts[start] = unused[shape][old].pop(0)
    return verdicts


def _new_among_old(
    lines: Sequence[Line], keys: dict[int, tuple[str, str]], verdicts: dict[int, bool]
) -> Iterator[tuple[int, list[bool]]]:
    """Yield each new line with the verdicts on the lines of the same shape in its section."""
    siblings = defaultdict(list)
    for line in _worded(lines):
        if keys[line.start][0] != _PLAIN_TEXT:
            siblings[keys[line.start][0], begun_by(line).section.start].append(line.start)
    for starts in siblings.values():
        known = [verdicts[start] for start in starts if start in verdicts]
        yield from ((start, known) for start in starts if start not in verdicts)


def _worded(lines: Sequence[Line]) -> list[Line]:
    return [line for line in lines if line.kind != "literal" and not line.is_filler]


def _key(line: Line) -> tuple[str, str]:
    """Return a line's shape and its words, which neither a tick nor a new number changes."""
    item = begun_by(line)
    if line.kind == "prose" and not (item.number or BULLET.match(line.text)):
        shape = _PLAIN_TEXT
    else:
        shape = f"{line.kind} {line.level or line.indent // 2} {item.word.lower()} {bool(item.number)}"
    return shape, _letters(SIGN.sub("", untagged(item.title)))[:200]


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text)).lower()
