"""Gives each old assertion a new one of its own that checks the same, wherever it has moved."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import islice, product
from typing import NamedTuple

from ralph import ecosystems
from ralph.ecosystems.syntax.words import Words, callees, find, is_string
from ralph.verify.rules.assertions import claims
from ralph.verify.rules.assertions.tracing import LOOP, Assertion, TracedTest
from ralph.verify.rules.assertions.values import Value

_MOST_TRIED = 40  # of the new assertions that have an old one's shape
_MOST_COMPARED = 2000  # words, of an assertion whose input may have grown
_NEW_FIELDS = re.compile(
    r"(?:, )?(?!(?i:abs|rel|delta|places|[ar]?tol\w*|eps\w*|precision|within|margin|strict|exact|ignore\w*|check\w*) )"
    r"[^ ,]+ (?::|=>?) "
)
_MATCHER = re.compile(
    r"(?i:to|be|is|ha[sv]e?|eq|match|contain|include|approx|throws?|should|must)(?:[A-Z_]\w*)?|[eE]qual\w*"
)
# What an old assertion and its new one have in common, from the surest to the least sure
_KEYS: tuple[Callable[[Assertion], Words], ...] = (
    lambda each: sum((guard.full for guard in each.guards), ()) + each.full,
    lambda each: each.full,
    lambda each: each.shape,
)

_Spelling = Callable[[Words], Words]


class Successor(NamedTuple):
    case: TracedTest
    assertion: Assertion


class Matcher:
    """Matches old assertions with new ones. `twins` has each old test, with the new one of the same title."""

    def __init__(self, twins: Mapping[TracedTest, TracedTest | None], new_cases: Iterable[TracedTest]) -> None:
        self._twins = twins
        # The new assertions that stand for no old one yet, the least hindered first
        every = (Successor(case, new) for case in new_cases for new in case.assertions)
        self._free = dict.fromkeys(sorted(every, key=lambda each: len(each.assertion.disablers)))
        self.matches: dict[Assertion, Successor] = {}

    def unmatched(self) -> Iterator[tuple[TracedTest, Assertion]]:
        return ((case, old) for case in self._twins for old in case.assertions if old not in self.matches)

    def match(self, renamed: _Spelling = tuple, rewritten: _Spelling = tuple) -> None:
        """Match what is left: with the same values if possible, and in the same test if possible.

        `renamed` applies to both sides, and `rewritten` to the old claim alone.
        """
        for key in _KEYS:
            left = [(case, old, rewritten(renamed(key(old)))) for case, old in self.unmatched()]
            wanted = {words for _, _, words in left}
            pools: dict[tuple[TracedTest | None, Words], list[Successor]] = defaultdict(list)
            for each in self._free if left else ():
                if (words := renamed(key(each.assertion))) in wanted:
                    pools[each.case, words].append(each)
                    pools[None, words].append(each)
            left.sort(key=lambda entry: len(entry[1].guards))
            for is_at_home, (case, old, words) in product((True, False), left) if pools else ():
                if old in self.matches:
                    continue
                pool = pools.get((self._twins[case] if is_at_home else None, words), [])
                for each in islice((each for each in pool if each in self._free), _MOST_TRIED):
                    if each.case.rank >= case.rank and _stands_for(each, old, renamed, rewritten):
                        self._take(old, each)
                        break

    def match_rewritten(self) -> None:
        """Let an assertion give way to a stricter form, such as `==` to `===`, and let its sides change places."""
        languages = [ecosystems.of(case.place.path) for case, _ in self.unmatched()]
        forms = {word: form for language in dict.fromkeys(languages) for word, form in language.stricter.items()}

        def stricter(words: Words) -> Words:
            return tuple(map(forms.get, words, words))

        self.match(rewritten=_swapped)
        if any(forms.keys() & old.full for _, old in self.unmatched()):
            self.match(rewritten=stricter)
            self.match(rewritten=lambda words: stricter(_swapped(words)))

    def match_grown_inputs(self) -> None:
        """In a test that gained an assertion, let the input of the old ones gain a field."""
        for case, old in list(self.unmatched()):
            twin = self._twins[case]
            if twin and twin.rank >= case.rank and len(twin.assertions) > len(case.assertions):
                for new in twin.assertions[:_MOST_TRIED]:
                    is_fit = Successor(twin, new) in self._free and _keeps_guards(twin, new.guards, old.guards)
                    if is_fit and _gained_inputs(new, old):
                        self._take(old, Successor(twin, new))
                        break

    def match_implied(self) -> None:
        """Let assertions about the parts of a value give way to one about the whole."""
        wanted = defaultdict(list)
        for case, old in self.unmatched():
            wanted[claims.fact(old.written.full)].append((case, old))
        for each in self._free if wanted else ():
            for fact in claims.implied(each.assertion.written.full):
                for case, old in wanted.get(fact, ()):
                    if each.case.rank >= case.rank and _keeps_guards(each.case, each.assertion.guards, old.guards):
                        self.matches.setdefault(old, each)

    def _take(self, old: Assertion, successor: Successor) -> None:
        self.matches[old] = successor
        del self._free[successor]


def _swapped(words: Words) -> Words:
    at = find(words, *claims.COMPARISONS)
    return words[at + 1 :] + words[at : at + 1] + words[:at]


def _stands_for(new: Successor, old: Assertion, renamed: _Spelling, rewritten: _Spelling) -> bool:
    def spelled(value: Value | Assertion) -> Value:
        return Value(renamed(value.shape), renamed(value.full))

    claim = Value(rewritten(renamed(old.shape)), rewritten(renamed(old.full)))
    guards = (list(map(spelled, side.guards)) for side in (new.assertion, old))
    return _is_kept(spelled(new.assertion), claim, new.case) and _keeps_guards(new.case, *guards)


def _keeps_guards(case: TracedTest, new: Sequence[Value], old: Sequence[Value]) -> bool:
    """Tell whether an assertion runs on no new condition. It may have lost one, but not a loop."""
    has_loops = sum(each.full[0] == LOOP for each in new) >= sum(each.full[0] == LOOP for each in old)
    return has_loops and all(any(_is_kept(guard, each, case) for each in old) for guard in new)


def _is_kept(new: Value, old: Value, case: TracedTest) -> bool:
    """Tell whether new words hold the old ones in order. A computed value may gain an argument or move to a helper."""
    if new.full == old.full:
        return True
    needed = (word for word in old.full if word not in case.uses and word not in (",", "_"))
    return new.shape == old.shape and "_" in old.shape and _is_within(needed, new.full)


def _is_within(needed: Iterable[str], words: Iterable[str]) -> bool:
    remaining = iter(words)
    return all(word in remaining for word in needed)


def _gained_inputs(new: Assertion, old: Assertion) -> bool:
    """Tell whether an assertion only gained fields, after the call under test and before what it expects."""
    if not len(old.full) <= len(new.full) <= _MOST_COMPARED:
        return False
    calls = {name for name in callees(new.written.full) if not re.match("(?i)assert|expect", name)}
    for step, start, end, new_start, new_end in SequenceMatcher(None, old.full, new.full, False).get_opcodes():
        before, lost, gained = new.full[:new_start], old.full[start:end], new.full[new_start:new_end]
        is_expected = any(word in claims.EQUALITIES or _MATCHER.fullmatch(word) for word in before)
        is_growth = _text_gained_field(lost, gained) if lost else _NEW_FIELDS.match(" ".join(gained))
        if step != "equal" and (is_expected or calls.isdisjoint(before) or not is_growth):
            return False
    return True


def _text_gained_field(old: Words, new: Words) -> bool:
    """Tell whether a document in a string, such as JSON or YAML, only has more in it."""
    if len(old) != 1 or len(new) != 1 or not is_string(old[0]):
        return False
    has_more_fields = len(re.findall("[:=]", new[0])) > len(re.findall("[:=]", old[0])) > 0
    return has_more_fields and _is_within(*(re.findall(r"\w+|\S", text) for text in (*old, *new)))
