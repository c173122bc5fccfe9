"""The dependencies that a task in a Markdown plan states."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from ralph.plans.ids import slug
from ralph.plans.markdown.items import Item
from ralph.plans.markdown.lines import BULLET
from ralph.plans.splicing import Warn
from ralph.text import one_line

_ANY_WORDING = re.compile("depend|blocked", re.IGNORECASE)
_DEPENDS_ON = re.compile(r"\bdepends on\b[:* ]*(?=([^()\n;]{1,2000}))", re.IGNORECASE)
_CLAUSE_START = re.compile(r"[(;:,|\u2014]|[.!?]\s|\bbut\b")
_DENIAL = re.compile(r"\b(?:no|not|nothing|none|never|neither|nor|nobody|if|unless|whether)\b|n['\u2019]t\b", re.I)
_STRUCK_OUT = re.compile(r"~~.*?~~")
_LABEL = re.compile(
    r"(?:^[-*+_#\s]*|[(|] ?[*_]*)(?:dependencies|dependency|depends(?: on)?|blocked[ -]by)"
    r"(?:[*_]*:|[*_]*$)[*_ ]*(.{0,2000})"
    r"|\(blocked by ([^()]{1,2000})",
    re.IGNORECASE,
)
_OTHER_RELATION = re.compile(r"\W*(?:blocks|enables|required (?:by|before)|can run|parallel)\b", re.IGNORECASE)
_ASIDE = re.compile(r"\([^()]*\)")
_SEPARATOR = re.compile(r"[,&;+]|\band\b")
_RANGE = re.compile(r"(T?\d[\d.]*[a-z]*) ?(?:-|\u2013|~|\.\.|to|through) ?(T?\d[\d.]*[a-z]*)")
_PREFIX = re.compile(r"^(?:(?:task|phase|step|iteration)s?)?\s*#?", re.IGNORECASE)
_PHASE = re.compile(r"\W*phases?\s+(\d[\d.]*?)\.?(?![\d.])", re.IGNORECASE)
_MENTION = re.compile(r"\b(?:task|phase|step)s?[ #-]+\d", re.IGNORECASE)


def _shape(task_id: str) -> str:
    return re.sub(r"\d[\d.]*[a-z]*", "0", task_id)


class References:
    """Tells a mention of a task from prose: "depends on T012" from "depends on the network"."""

    def __init__(self, items: Sequence[Item], ids: Sequence[str]) -> None:
        self._ids = ids
        self._places = {task_id: place for place, task_id in enumerate(ids)}
        self._shapes = {_shape(item.number) for item in items if item.number}
        self._local = {}
        self._phases = defaultdict(list)
        for item, task_id in zip(items, ids, strict=True):
            self._local[item.section, item.number] = task_id
            if phase := _PHASE.match(item.section.phase):
                self._phases[phase[1]].append(task_id)

    def stated(self, item: Item, own_id: str, warn: Warn | None) -> tuple[str, ...]:
        """Return the tasks that an item needs, and warn of each mention that is not understood."""
        if not any(_ANY_WORDING.search(line.text) for line in item.lines):
            return ()
        needs: list[str] = []
        for line in item.lines:
            if line.kind != "literal":
                for clause in self._asserted(_STRUCK_OUT.sub("", line.text), item, own_id):
                    needs += [need for word in _words(clause) for need in self._resolve(word, item)]
        for offset, clause in _labelled(item):
            unknown = []
            for words in _words(_ASIDE.sub("", clause)):
                found = self._resolve(words, item) or self._resolve_start(words, item)
                known = [need for need in found if need in self._places and need != own_id]
                needs += known
                if not known and (found or _MENTION.search(words)):
                    unknown.append(words)
            if unknown and warn:
                named = one_line(", ".join(unknown), 60)
                warn(offset, f'{own_id} does not wait for "{named}". Name other tasks by their ids.')
        return tuple(dict.fromkeys(needs))

    def _asserted(self, text: str, item: Item, own_id: str) -> Iterator[str]:
        """Yield what follows each "depends on", unless its sentence denies it or speaks of another task."""
        for match in _DEPENDS_ON.finditer(text):
            earlier = text[max(0, match.start() - 200) : match.start()]
            subject = _CLAUSE_START.split(earlier)[-1].strip(" *_-")
            is_of_another = subject and any(each != own_id for each in self._resolve(subject, item))
            if not (is_of_another or _DENIAL.search(subject)):
                yield match[1]

    def _resolve_start(self, words: str, item: Item) -> Sequence[str]:
        """Read "Task 2 must be done", or a task's title."""
        if slug(words) in self._places:
            return [slug(words)]
        start = words.split()[: 2 if _MENTION.match(words) else 1]
        if start[0].isdecimal():  # "2 new packages"
            return []
        return self._resolve(" ".join(start).strip(".:*`"), item)

    def _resolve(self, word: str, item: Item) -> Sequence[str]:
        phase = _PHASE.fullmatch(word)
        if phase and phase[1] in self._phases:
            return [] if _PHASE.findall(item.section.phase)[:1] == [phase[1]] else self._phases[phase[1]]
        if word not in self._places:
            word = _PREFIX.sub("", word)
        if ends := _RANGE.fullmatch(word):
            if ends[1] in self._places and ends[2] in self._places:
                return self._ids[self._places[ends[1]] : self._places[ends[2]] + 1]
            return ends.groups() if word.startswith("T") else []
        if word and (item.section, word) in self._local:
            return [self._local[item.section, word]]
        # An id in the plan's own style that names no task is kept, to be reported as unknown.
        return [word] if word in self._places or _shape(word) in self._shapes else []


def _words(clause: str) -> list[str]:
    return [word for part in _SEPARATOR.split(clause) if (word := part.strip().strip(" .*`_[])").strip())]


def _labelled(item: Item) -> Iterator[tuple[int, str]]:
    """Yield what follows `Dependencies:` or `Blocked by:`, on its line or in the list below it."""
    list_indent = None
    for line in item.lines:
        if line.kind == "literal" or not line.text.strip():
            continue
        bullet = BULLET.match(line.text)
        if label := _LABEL.search(_STRUCK_OUT.sub("", line.text)):
            clause = label[1] or label[2] or ""
            yield line.start, clause
            list_indent = None if clause.strip() else line.indent + bool(bullet)
        elif list_indent is not None and bullet and line.kind == "prose" and line.indent >= list_indent:
            if not _OTHER_RELATION.match(line.text, bullet.end()):
                yield line.start, line.text[bullet.end() :]
        else:
            list_indent = None
