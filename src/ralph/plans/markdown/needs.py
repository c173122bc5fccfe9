"""Dependencies in a Markdown plan: those that a task states, and those that spec-kit's layout implies."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from ralph.plans.document import Entry
from ralph.plans.markdown.items import Item
from ralph.plans.schedule import staged

_STATED = re.compile(r"\bdepends on\b[:* ]*([^()\n;]{1,2000})", re.IGNORECASE)
_SEPARATOR = re.compile(r",|&|\band\b")
_RANGE = re.compile(r"(T\d+[a-z]*) ?(?:-|\u2013|~|\.\.|to|through) ?(T\d+[a-z]*)")
_PREFIX = re.compile(r"^(?:tasks?|phase|step|iteration)?\s*#?", re.IGNORECASE)
_STORY = re.compile(r"\[US\d+\]")


def _shape(task_id: str) -> str:
    return re.sub(r"\d[\d.]*[a-z]*", "0", task_id)


class References:
    """Tells a mention of a task from prose: "depends on T012" from "depends on the network"."""

    def __init__(self, items: Sequence[Item], ids: Sequence[str]) -> None:
        self._ids = ids
        self._places = {task_id: place for place, task_id in enumerate(ids)}
        self._local = {(item.section.start, item.number): task_id for item, task_id in zip(items, ids, strict=True)}
        self._shapes = {_shape(item.number) for item in items if item.number}

    def stated(self, item: Item) -> tuple[str, ...]:
        clauses = (clause for line in item.lines if line.kind != "literal" for clause in _STATED.findall(line.text))
        words = (word.strip(" .*`_") for clause in clauses for word in _SEPARATOR.split(clause))
        return tuple(dict.fromkeys(need for word in words for need in self._resolve(word, item)))

    def _resolve(self, word: str, item: Item) -> Sequence[str]:
        word = word if word in self._places else _PREFIX.sub("", word)
        if ends := _RANGE.fullmatch(word):
            if ends[1] in self._places and ends[2] in self._places:
                return self._ids[self._places[ends[1]] : self._places[ends[2]] + 1]
            return ends.groups()
        if word and (local := self._local.get((item.section.start, word))):
            return [local]
        # An id in the plan's own style that names no task is kept, to be reported as unknown.
        return [word] if word in self._places or _shape(word) in self._shapes else []


def spec_kit_needs(items: Sequence[Item], entries: Sequence[Entry]) -> dict[str, tuple[str, ...]]:
    """Phases follow one another, except that the phases of user stories run side by side."""
    needs: dict[str, tuple[str, ...]] = {}
    foundation: list[str] = []
    story_ends: list[str] = []
    required = [(item, entry) for item, entry in zip(items, entries, strict=True) if not entry.task.optional]
    for name, members in groupby(required, key=lambda pair: pair[0].section.phase):
        phase = list(members)
        stages = list(_stages(phase))
        if name and ("user story" in name.lower() or all(_STORY.search(item.title) for item, _ in phase)):
            needs |= staged(stages, foundation)
            story_ends += stages[-1]
        else:
            needs |= staged(stages, story_ends or foundation)
            foundation, story_ends = stages[-1], []
    return needs


def _stages(phase: Sequence[tuple[Item, Entry]]) -> Iterator[list[str]]:
    for (_, group), run in groupby(phase, key=lambda pair: (pair[0].section.start, pair[1].group)):
        ids = [entry.task.id for _, entry in run]
        yield from [ids] if group else ([task_id] for task_id in ids)
