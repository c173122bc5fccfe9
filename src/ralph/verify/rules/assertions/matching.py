"""Gives each old assertion a new one of its own that checks the same, wherever it has moved."""

import re
from collections import defaultdict
from collections.abc import Callable
from difflib import SequenceMatcher
from itertools import islice, product

from ralph.ecosystems.syntax.words import Words, callees, is_string, is_within
from ralph.verify.rules.assertions import claims
from ralph.verify.rules.assertions.tracing import LOOP, Assertion, TracedFiles, TracedTest
from ralph.verify.rules.assertions.values import shape
from ralph.verify.rules.renaming import Renames

_MOST_TRIED = 40  # of the new assertions that have an old one's shape
_MOST_COMPARED = 2000  # words, of an assertion whose input may have grown
_NEW_FIELDS = re.compile(
    r"(?:, )?(?!(?i:abs|rel|delta|places|[ar]?tol\w*|eps\w*|precision|within|margin|strict|exact|ignore\w*|check\w*) )"
    r"[^ ,]+ (?::|=>?) "
)
_MATCHER = re.compile(
    r"(?i:to|be|is|ha[sv]e?|eq|match|contain|include|approx|throws?|should|must)(?:[A-Z_]\w*)?|[eE]qual\w*"
)
_TOKEN = re.compile(r"\w+|\S")
# What an old assertion and its new one have in common, from the surest to the least sure
_KEYS: tuple[Callable[[Assertion], Words], ...] = (
    lambda each: sum(each.guards, ()) + each.words,
    lambda each: each.words,
    lambda each: shape(each.words),
)


class Matcher:
    """Gives the old tests their `twin`, and their assertions their `match`."""

    def __init__(self, before: TracedFiles, after: TracedFiles) -> None:
        for (_, title), case in before.cases.items():
            case.twin = after.cases.get((case.place.side.other.path, title))
        # The new assertions that stand for no old one yet and the old ones that have none, the least hindered first
        self._free = dict.fromkeys(sorted(after.assertions, key=lambda new: len(new.disablers)))
        self.unmatched = dict.fromkeys(sorted(before.assertions, key=lambda old: (len(old.guards), len(old.disablers))))
        self._match()

    def match_rewritten(self, renames: Renames) -> None:
        """Let an assertion follow a rename, change sides, take a stricter form, gain an input or be implied."""
        if renames.names:
            for each in (*self.unmatched, *self._free):
                each.claim = renames.in_words(each.claim)
                each.words = renames.in_words(each.words)
                each.guards = tuple(map(renames.in_words, each.guards))
            self._match()
        forms: dict[str, str] = {}  # such as `===` for `==`
        for old in self.unmatched:
            forms |= old.place.side.language.stricter

        def stricter(words: Words) -> Words:
            return tuple(map(forms.get, words, words))

        self._match(claims.swapped)
        if any(forms.keys() & old.words for old in self.unmatched):
            self._match(stricter)
            self._match(lambda words: stricter(claims.swapped(words)))
        for old in list(self.unmatched):  # in a test that gained an assertion, the input of the others may gain a field
            twin = old.case.twin
            if twin and len(twin.assertions) > len(old.case.assertions):
                self._take(old, twin.assertions, _gained_inputs)
        self._match_implied()

    def _match(self, rewritten: Callable[[Words], Words] = tuple) -> None:
        """Match what is left: with the same values if possible, and in the same test if possible."""
        for key in _KEYS:
            wanted = {old: rewritten(key(old)) for old in self.unmatched}
            pools: dict[Words, list[Assertion]] = {words: [] for words in wanted.values()}
            at_home: dict[object, list[Assertion]] = defaultdict(list)
            for new in self._free if wanted else ():
                if (words := key(new)) in pools:
                    pools[words].append(new)
                    at_home[new.case, words].append(new)
            for is_at_home, (old, words) in product((True, False), wanted.items()) if at_home else ():
                pool = at_home[old.case.twin, words] if is_at_home else pools[words]
                self._take(old, pool, lambda new, old: _is_kept(new.words, rewritten(old.words), new.case))

    def _match_implied(self) -> None:
        """Let assertions about the parts of a value give way to one about the whole."""
        wanted = defaultdict(list)
        for old in self.unmatched:
            wanted[claims.fact(old.claim)].append(old)
        names = set().union(*wanted)
        for new in self._free:
            for fact in claims.implied(new.claim, names):
                for old in wanted[fact]:
                    if not old.match and _runs_as_surely(new, old):
                        old.match = new

    def _take(self, old: Assertion, pool: list[Assertion], is_fit: Callable[[Assertion, Assertion], bool]) -> None:
        """Give an old assertion that has no new one yet the first that fits."""
        for new in islice(filter(self._free.__contains__, pool), _MOST_TRIED):
            if not old.match and _runs_as_surely(new, old) and is_fit(new, old):
                old.match = new
                del self._free[new], self.unmatched[old]
                return


def _runs_as_surely(new: Assertion, old: Assertion) -> bool:
    """Tell whether an assertion runs on no new condition. It may have lost one, but not a loop."""
    new_loops, old_loops = (sum(guard[0] == LOOP for guard in each.guards) for each in (new, old))
    has_no_other = all(any(_is_kept(guard, each, new.case) for each in old.guards) for guard in new.guards)
    return new.case.rank >= old.case.rank and new_loops >= old_loops and has_no_other


def _is_kept(new: Words, old: Words, case: TracedTest) -> bool:
    """Tell whether new words hold the old ones in order. A computed value may gain an argument or move to a helper."""
    if new == old:
        return True
    needed = (word for word in old if word not in case.uses and word not in (",", "_"))
    return is_within(needed, new) and shape(new) == shape(old) and "_" in shape(old)


def _gained_inputs(new: Assertion, old: Assertion) -> bool:
    """Tell whether an assertion only gained fields, after the call under test and before what it expects."""
    if not len(old.words) <= len(new.words) <= _MOST_COMPARED:
        return False
    calls = {name for name in callees(new.claim) if not re.match("(?i)assert|expect", name)}
    for step, start, end, new_start, new_end in SequenceMatcher(None, old.words, new.words, False).get_opcodes():
        before = new.words[:new_start]
        lost = old.words[start:end]
        gained = new.words[new_start:new_end]
        is_expected = any(word in claims.EQUALITIES or _MATCHER.fullmatch(word) for word in before)
        is_growth = _text_gained_field(lost, gained) if lost else _NEW_FIELDS.match(" ".join(gained))
        if step != "equal" and (is_expected or calls.isdisjoint(before) or not is_growth):
            return False
    return True


def _text_gained_field(old: Words, new: Words) -> bool:
    """Tell whether a document in a string, such as JSON or YAML, only has more in it."""
    match old, new:
        case [before], [after] if is_string(before):
            has_more_fields = len(re.findall("[:=]", after)) > len(re.findall("[:=]", before)) > 0
            return has_more_fields and is_within(_TOKEN.findall(before), _TOKEN.findall(after))
    return False
