"""Whether every assertion that the tests made is still made, wherever it has moved."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Iterator

from ralph.system.repo.diff import Edit, File
from ralph.text import one_line
from ralph.verify import languages
from ralph.verify.rules import outlines, paths
from ralph.verify.rules.assertions import HELPER, STAND_INS, Assertion, Brakes, Case, Place, Reading, TooInvolved
from ralph.verify.rules.weakening import Weakening
from ralph.verify.syntax.outline import Statement, Words, walk

_BRAKES = {"skip": "is now skipped or disarmed", **dict.fromkeys(STAND_INS, "now checks a stand-in")}

_Pair = tuple[Case, Assertion]


class Comparison:
    def __init__(self, edits: list[Edit]) -> None:
        edits = [edit for edit in edits if any(map(_holds_tests, edit.sides))]
        self._edits = edits
        self._paths = {edit.old.path: edit.new and edit.new.path for edit in edits if edit.old}
        try:
            self._old, self._new = _readings(edits, outlines.parse)
        except TooInvolved:
            self._old, self._new = _readings(edits, outlines.by_lines)
        self._heirs: dict[int, _Pair] = {}
        self._match()

    def weakenings(self) -> Iterator[Weakening]:
        for key, place in self._new.focus.items():
            is_new_and_foreign = languages.of(place.path) is languages.OTHER and place.path not in self._paths.values()
            if key not in self._old.focus and not is_new_and_foreign:
                yield Weakening(place.path, f"`{self._quote(place, new=True)}` can keep tests from running or failing")
        for path, heir in self._paths.items():
            found = [
                what for key, case in self._old.cases.items() if key[0] == path for what in self._losses(key, case)
            ]
            if found and heir is None and not any(id(claim) in self._heirs for claim in self._claims_in(path)):
                found = ["the file was deleted, and its tests with it"]
            yield from (Weakening(path, what) for what in dict.fromkeys(found))

    def renamed(self) -> dict[tuple[str, str], tuple[str, str]]:
        found = {}
        for key, case in self._old.cases.items():
            if case.rank != HELPER and not any(self._losses(key, case)):
                heirs = Counter((heir.place.path, heir.name) for heir in self._successors(key, case))
                found[key[0], case.name] = heirs.most_common(1)[0][0]
        return {old: new for old, new in found.items() if old != new}

    def _match(self) -> None:
        """Give each old assertion a new one of its own: in the same test if possible, and unhindered if possible."""
        free: dict[tuple[bool, Words], list[_Pair]] = defaultdict(list)
        for case in self._new.cases.values():
            for claim in case.claims:
                free[True, claim.value.full].append((case, claim))
                free[False, claim.value.shape].append((case, claim))
        taken: set[int] = set()
        for at_home, exact in (True, True), (False, True), (True, False), (False, False):
            for key, case in self._old.cases.items():
                for claim in (claim for claim in case.claims if id(claim) not in self._heirs):
                    fitting = [
                        (heir, new)
                        for heir, new in free[exact, claim.value.full if exact else claim.value.shape]
                        if id(new) not in taken and heir.rank >= case.rank and (not at_home or heir is self._twin(key))
                        if exact or _contains(new.value.full, (w for w in claim.value.full if w not in heir.uses))
                    ]
                    if fitting:
                        self._heirs[id(claim)] = min(fitting, key=lambda pair: len(pair[1].disablers))
                        taken.add(id(self._heirs[id(claim)][1]))

    def _twin(self, key: tuple[str, Words]) -> Case | None:
        return self._new.cases.get((self._paths[key[0]] or "", key[1]))

    def _successors(self, key: tuple[str, Words], case: Case) -> list[Case]:
        """A test without assertions still checks that its code runs. It is known by its name or by its body."""
        if case.claims:
            return [self._heirs[id(claim)][0] for claim in case.claims if id(claim) in self._heirs]
        alike = (new for new in self._new.cases.values() if new.name == case.name or new.body == case.body)
        return [new for new in (self._twin(key), *alike) if new and new.rank >= case.rank][:1]

    def _losses(self, key: tuple[str, Words], case: Case) -> Iterator[str]:
        name, heirs, twin = (
            f"`{one_line(case.name, 80)}`" if case.name else "the file",
            self._successors(key, case),
            self._twin(key),
        )
        if not heirs and case.rank != HELPER and (not twin or twin.rank < case.rank):
            yield f"the test {name} is gone, or the runner no longer finds it"
            return
        if not case.claims and case.rank != HELPER:
            yield from self._new_brakes(name, case.disablers, heirs[0].disablers)
        for claim in case.claims:
            if heir := self._heirs.get(id(claim)):
                helpers = self._old.helpers.keys() | (heir[1].called - claim.called)  # only moved, or newly extracted
                yield from self._new_brakes(
                    name, [*claim.disablers, *(("own", one) for one in helpers)], heir[1].disablers
                )
            else:
                yield f"{name} no longer checks `{self._quote(claim.place, new=False)}` as it did{_row(claim)}"

    def _new_brakes(self, name: str, before: Container[Words], after: Brakes) -> Iterator[str]:
        for key in (key for key in after if key not in before):
            what = _BRAKES.get(key[0], "can now end before its assertions")
            yield f"{name} {what}: `{self._quote(after[key], new=True)}`"

    def _claims_in(self, path: str) -> Iterator[Assertion]:
        return (claim for key, case in self._old.cases.items() if key[0] == path for claim in case.claims)

    def _quote(self, place: Place, *, new: bool) -> str:
        file = next(file for edit in self._edits if (file := edit.new if new else edit.old) and file.path == place.path)
        return one_line((file.text or "").replace("\r", "\n").split("\n")[place.line - 1], 120)


def only_adds(edits: list[Edit]) -> bool:
    """Whether the old tests are still what they were, with nothing new beside them that could sway them."""
    for edit in edits:
        if any(paths.is_runner_config(file.path) for file in edit.sides) or (
            edit.old and paths.is_fixture(edit.old.path)
        ):
            return False
        if any(paths.is_test(file.path) for file in edit.sides):
            if not edit.new or not paths.is_test_module(edit.path) or (edit.old and edit.old.path != edit.path):
                return False
            old, new = outlines.parse(edit.old) if edit.old else [], outlines.parse(edit.new)
            if old is None or new is None or not _extends(old, new, _names_in(old)):
                return False
    return True


def _readings(edits: list[Edit], parse: Callable[[File], list[Statement] | None]) -> tuple[Reading, Reading]:
    """If one side of a file has to be read line by line, so has the other."""
    old: dict[str, list[Statement]] = {}
    new: dict[str, list[Statement]] = {}
    for edit in edits:
        parsed = [parse(file) if _holds_tests(file) else [] for file in edit.sides]
        for file, steps in zip(edit.sides, parsed, strict=True):
            (old if file is edit.old else new)[file.path] = outlines.by_lines(file) if None in parsed else steps or []
    return Reading(old), Reading(new)


def _extends(old: Iterable[Statement], new: Iterable[Statement], is_used: Callable[[str], bool]) -> bool:
    left = list(old)
    for step in new:
        suite = next((was for was in left if was.kind == step.kind == "suite" and was.name == step.name), None)
        if step in left or suite:
            left.remove(suite or step)
            if suite and not _extends(suite.body, step.body, is_used):
                return False
        elif (
            step.kind not in ("test", "suite", "helper", "import", "bind")
            or any(map(is_used, step.names if step.kind == "bind" else [step.name]))
            or any(part.kind in ("stub", "focus") for part in walk([step]))
        ):
            return False
    return not left


def _names_in(steps: list[Statement]) -> Callable[[str], bool]:
    return {word for step in walk(steps) for word in (step.name, *step.names, *step.words) if word}.__contains__


def _holds_tests(file: File) -> bool:
    inline = (
        languages.of(file.path).has_inline_tests and "test" in (file.text or "") and not paths.is_fixture(file.path)
    )
    return inline or paths.is_test(file.path)


def _contains(whole: Words, part: Iterable[str]) -> bool:
    """In order, though not side by side: a call may gain an argument, and a row a column."""
    remaining = iter(whole)
    return all(word in remaining for word in part if word not in (",", "_"))


def _row(claim: Assertion) -> str:
    spelled = re.sub(r"(?<=[(\[{]) | (?=[)\]},:])", "", " ".join(claim.row))
    return f" for `{one_line(spelled, 80)}`" if claim.row and claim.row[0] != "_" else ""
