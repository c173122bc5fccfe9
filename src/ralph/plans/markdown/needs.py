"""The dependencies that a task in a Markdown plan states."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from ralph.plans.conventions import SAYS
from ralph.plans.ids import slug
from ralph.plans.markdown.items import Item, Items
from ralph.plans.markdown.lines import BULLET, Line
from ralph.plans.splicing import Warn
from ralph.text import one_line

_STRUCK_OUT = re.compile(r"~~.*?~~")
_ASIDE = re.compile(r"\([^()]*\)")


def _shape(task_id: str) -> str:
    return re.sub(r"\d[\d.]*[a-z]*", "0", task_id)


def read(items: Items, warn: Warn) -> None:
    """Give each item's task the needs that it states, and warn of each mention that is not understood."""
    stating = [item for item in items if any(SAYS.any_dependency.search(line.text) for line in item.lines)]
    references = _References(items if stating else [])
    for item in stating:
        item.task = item.task.needing([*references.asserted(item), *references.labelled(item, warn)])


class _References:
    """Tells a mention of a task from prose: "depends on T012" from "depends on the network"."""

    def __init__(self, items: Items) -> None:
        self._ids = [item.task.id for item in items]
        self._places = {task_id: place for place, task_id in enumerate(self._ids)}
        self._shapes = {_shape(item.number) for item in items if item.number}
        self._local = {(item.section, item.number): item.task.id for item in items if item.number}
        self._phases = defaultdict(list)
        for item in items:
            self._phases[_phase(item)].append(item.task.id)

    def asserted(self, item: Item) -> Iterator[str]:
        """Yield the ids after each "depends on", unless its sentence denies it or speaks of another task."""
        for _, text in _said(item):
            for match in SAYS.depends_on.finditer(text):
                earlier = text[max(0, match.start() - 200) : match.start()]
                subject = SAYS.clause_start.split(earlier)[-1].strip(" *_-")
                if set(self._resolve(subject, item)) <= {item.task.id} and not SAYS.denial.search(subject):
                    for word in _words(match[1]):
                        yield from self._resolve(word, item)

    def labelled(self, item: Item, warn: Warn) -> Iterator[str]:
        """Yield the ids after each label such as `Blocked by:`. Here an unknown one is only a warning."""
        for line, clause in _labels(item):
            unknown = []
            for words in _words(_ASIDE.sub("", clause)):
                found = self._resolve(words, item) or self._resolve_start(words, item)
                known = [need for need in found if need in self._places and need != item.task.id]
                yield from known
                if not known and (found or SAYS.mention.search(words)):
                    unknown.append(words)
            if unknown and not item.task.done:
                named = one_line(", ".join(unknown), 60)
                warn(line.start, f'{item.task.id} does not wait for "{named}". Name other tasks by their ids.')

    def _resolve_start(self, words: str, item: Item) -> Sequence[str]:
        """Read "Task 2 must be done", or a task's title."""
        if slug(words) in self._places:
            return [slug(words)]
        start = words.split()[: 2 if SAYS.mention.match(words) else 1]
        if start[0].isdecimal():  # "2 new packages"
            return []
        return self._resolve(" ".join(start).strip(".:*`"), item)

    def _resolve(self, word: str, item: Item) -> Sequence[str]:
        phase = SAYS.phase_number.fullmatch(word)
        if phase and phase[1] in self._phases:
            return [] if _phase(item) == phase[1] else self._phases[phase[1]]
        if word not in self._places:
            word = SAYS.id_prefix.sub("", word)
        if ends := SAYS.id_range.fullmatch(word):
            if ends[1] in self._places and ends[2] in self._places:
                return self._ids[self._places[ends[1]] : self._places[ends[2]] + 1]
            return ends.groups() if word.startswith("T") else []
        if (item.section, word) in self._local:
            return [self._local[item.section, word]]
        # An id in the plan's own style that names no task is kept, to be reported as unknown.
        return [word] if word in self._places or _shape(word) in self._shapes else []


def _words(clause: str) -> list[str]:
    return [word for part in SAYS.separator.split(clause) if (word := part.strip().strip(" .*`_[])").strip())]


def _phase(item: Item) -> str:
    """Return the number of the phase that an item lies in."""
    phase = SAYS.phase_number.match(item.section.phase)
    return phase[1] if phase else ""


def _said(item: Item) -> list[tuple[Line, str]]:
    """List an item's lines outside code, each with its text that is not struck out."""
    return [
        (line, _STRUCK_OUT.sub("", line.text)) for line in item.lines if line.kind != "literal" and line.text.strip()
    ]


def _labels(item: Item) -> Iterator[tuple[Line, str]]:
    """Yield what follows `Dependencies:` or `Blocked by:`, on its line or in the list below it."""
    list_indent = math.inf
    for line, text in _said(item):
        bullet = BULLET.match(text)
        if label := SAYS.dependency_label.search(text):
            clause = label[1] or label[2] or ""
            yield line, clause
            list_indent = math.inf if clause.strip() else line.indent + bool(bullet)
        elif not bullet or line.kind != "prose" or line.indent < list_indent:
            list_indent = math.inf
        elif not SAYS.other_relation.match(text, bullet.end()):
            yield line, text[bullet.end() :]
