"""Gives each old assertion a new one of its own that checks the same, wherever it has moved."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice, product
from typing import NamedTuple

from ralph import ecosystems
from ralph.ecosystems.syntax.words import CLOSERS, OPENERS, Words, closer, is_name, is_string
from ralph.verify.rules.assertions import claims
from ralph.verify.rules.assertions.tracing import Assertion, Case
from ralph.verify.rules.assertions.values import Value, bare

_MOST_TRIED = 40  # of the new assertions that have an old one's shape
_TOLERANCE = re.compile(
    r"(?i)abs|rel|delta|places|[ar]?tol\w*|eps\w*|precision|within|margin|strict|exact|ignore\w*|check\w*"
)
_MATCHER = re.compile(
    r"(?i:to|be|is|ha[sv]e?|eq|match|contain|include|approx|raises?|throws?|should|must)(?:[A-Z_]\w*)?|[eE]qual\w*"
)

_Spelling = Callable[[Case, Words], Words]
# What an old assertion and its new one have in common, from the surest to the least sure
_KEYS: tuple[Callable[[Assertion], Words], ...] = (
    lambda each: (*each.full, *(word for guard in each.guards for word in guard.full)),
    lambda each: each.full,
    lambda each: each.shape,
)


class Match(NamedTuple):
    case: Case
    assertion: Assertion


class Matcher:
    """Matches old assertions with new ones.

    `twins` has each old case, with the new one of the same title if there is one.
    """

    def __init__(self, twins: Mapping[Case, Case | None], new_cases: Iterable[Case]) -> None:
        self._twins = twins
        self._new_cases = list(new_cases)
        self._taken: set[Assertion] = set()
        self.matches: dict[Assertion, Match] = {}

    def unmatched(self) -> Iterator[tuple[Case, Assertion]]:
        return ((case, old) for case in self._twins for old in case.assertions if old not in self.matches)

    def match(self, renamed: Callable[[Words], Words] = tuple) -> None:
        """Match what is left: with the same values if possible, and in the same test if possible.

        `renamed` puts new names in place of old ones.
        """

        def respell(case: Case, words: Words) -> Words:
            return renamed(words)

        self._match_all(respell, respell)

    def match_stricter(self) -> None:
        """Let an assertion give way to its stricter form, such as `==` to `===`."""

        def stricter(case: Case, words: Words) -> Words:
            forms = ecosystems.of(case.place.path).stricter
            return tuple(forms.get(word, word) for word in words)

        if any(stricter(case, old.full) != old.full for case, old in self.unmatched()):
            self._match_all(stricter, lambda case, words: words)

    def match_grown_inputs(self) -> None:
        """In a test that gained an assertion, let the input of the old ones gain a field."""
        for case, old in list(self.unmatched()):
            twin = self._twins[case]
            if twin and twin.rank >= case.rank and len(twin.assertions) > len(case.assertions):
                free = islice((new for new in twin.assertions if new not in self._taken), _MOST_TRIED)
                grown = (
                    new
                    for new in free
                    if bare(_without_new_inputs(new.written.full, old.written.full)) == old.full
                    and _keeps_guards(new.guards, old.guards, twin)
                )
                if new := next(grown, None):
                    self._take(old, Match(twin, new))

    def match_implied(self) -> None:
        """Let assertions about the parts of a value give way to one about the whole."""
        facts: dict[Words, list[Match]] = defaultdict(list)
        for each in self._free() if any(self.unmatched()) else ():
            for fact in claims.implied(each.assertion.written.full):
                facts[fact].append(each)
        for case, old in list(self.unmatched()) if facts else ():
            for each in facts.get(claims.fact(old.written.full), ()):
                if each.case.rank >= case.rank and _keeps_guards(each.assertion.guards, old.guards, each.case):
                    self.matches[old] = each

    def _match_all(self, spell_old: _Spelling, spell_new: _Spelling) -> None:
        for key, is_at_home in product(_KEYS, (True, False)):
            left = sorted(self.unmatched(), key=lambda pair: len(pair[1].guards))
            pools: dict[tuple[Case | None, Words], deque[Match]] = defaultdict(deque)
            for each in self._free() if left else ():
                pools[each.case if is_at_home else None, spell_new(each.case, key(each.assertion))].append(each)
            for case, old in left:
                pool = pools[self._twins[case] if is_at_home else None, spell_old(case, key(old))]
                for each in islice(pool, _MOST_TRIED):
                    was, now = _values(old, case, spell_old), _values(each.assertion, each.case, spell_new)
                    is_kept = _is_kept(now[0], was[0], each.case) and _keeps_guards(now[1:], was[1:], each.case)
                    if is_kept and each.case.rank >= case.rank:
                        pool.remove(each)
                        self._take(old, each)
                        break

    def _free(self) -> list[Match]:
        """List the new assertions that stand for no old one yet. The least hindered come first."""
        free = (Match(case, new) for case in self._new_cases for new in case.assertions if new not in self._taken)
        return sorted(free, key=lambda each: len(each.assertion.disablers))

    def _take(self, old: Assertion, match: Match) -> None:
        self.matches[old] = match
        self._taken.add(match.assertion)


def _values(assertion: Assertion, case: Case, spell: _Spelling) -> list[Value]:
    """Give an assertion's claim and then its guards."""
    values = (Value(assertion.shape, assertion.full), *assertion.guards)
    return [Value(spell(case, each.shape), spell(case, each.full)) for each in values]


def _keeps_guards(new: Iterable[Value], old: Sequence[Value], case: Case) -> bool:
    """Tell whether an assertion runs on no new condition. It may have lost one."""
    return all(any(_is_kept(guard, each, case) for each in old) for guard in new)


def _is_kept(new: Value, old: Value, case: Case) -> bool:
    """Tell whether new words hold the old ones in order. A computed value may gain an argument or move to a helper."""
    if new.full == old.full:
        return True
    remaining = iter(new.full)
    needed = (word for word in old.full if word not in case.uses and word not in (",", "_"))
    return new.shape == old.shape and "_" in old.shape and all(word in remaining for word in needed)


def _without_new_inputs(new: Words, old: Words) -> Words:
    """Take the fields that `old` lacks out of the inputs in `new`. Expected values and tolerances stay as they are."""
    keys = {old[index - 1] for index in range(1, len(old)) if old[index] in (":", "=", "=>")}
    texts = [word for word in old if is_string(word) and word not in new]
    kept: list[str] = []
    inputs: list[bool | None] = []  # for each open bracket, whether it holds an input; None if that is not yet known
    is_expected, index = False, 0
    while index < len(new):
        word = new[index]
        is_input = not is_expected and any(inputs) and False not in inputs
        is_field = new[index + 1 : index + 2] in ((":",), ("=",), ("=>",)) and new[index - 1] in (",", *OPENERS)
        if (
            is_input
            and is_field
            and (is_name(word) or is_string(word))
            and word not in keys
            and not _TOLERANCE.fullmatch(word.strip('"'))
        ):
            while index < len(new) and new[index] != "," and new[index] not in CLOSERS:
                index = closer(new, index) + 1
            index += new[index : index + 1] == (",",)
            continue
        if word in OPENERS:
            inputs.append(_holds_input(new, index, is_outermost=not inputs))
        elif word in CLOSERS and inputs:
            inputs.pop()
        elif word in claims.EQUALITIES and not inputs:
            is_expected = True
        elif is_input and is_string(word) and word not in old:
            word = next((text for text in texts if _text_gained_field(text, word)), word)
        kept.append(word)
        index += 1
    return tuple(kept)


def _holds_input(words: Words, start: int, *, is_outermost: bool) -> bool | None:
    before = words[start - 1] if start else ""
    if words[start] != "(" or not is_name(before):
        return True if words[closer(words, start) + 1 :][:1] == (".",) else None
    if _MATCHER.fullmatch(before):
        return False
    return None if is_outermost and re.match(r"(?i)assert|expect|deep", before) else True


def _text_gained_field(old: str, new: str) -> bool:
    """Whether a document in a string, such as JSON or YAML, only has more in it."""
    before, after = (re.findall(r"\w+|\S", text) for text in (old, new))
    remaining = iter(after)
    has_more_fields = len(re.findall("[:=]", new)) > len(re.findall("[:=]", old)) > 0
    return has_more_fields and all(word in remaining for word in before)
