"""Rules about added lines: conflict markers, the user's forbidden patterns, `no_todo` and `no_allow`."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from msgspec.structs import replace

from ralph import ecosystems
from ralph.config import FILE, Config
from ralph.config.rules import Forbidden
from ralph.journal.events import Finding
from ralph.system.repo.checkout import Checkout
from ralph.system.repo.diff import Edit, File
from ralph.text import one_line
from ralph.verify.rules import paths

CONFLICT = r"(?m)^(?:<{7}|>{7}) \S"
_TODO = r"\b(?:TODO|FIXME)\b.*|(?:#|//|/\*|\*) *@?(?i:todo|fixme)(?:\(\w*\))?(?::.*|$)"
_SUPPRESSION = "|".join(language.suppressions for language in paths.LANGUAGES)
_NOT_WRITTEN_BY_HAND = re.compile(r"(?:^|/)(?:vendor|third_party)/|\.(?:jsonl?|lock|csv|svg|map|min\.js)$|-lock\.yaml$")
_GENERATED = re.compile(r"(?i)@generated|\bgenerated\b.*\bdo not (?:edit|modify)")


class Hit(NamedTuple):
    path: str
    number: int
    line: str
    found: str
    kind: str = ""  # of a secret


Search = Callable[[File], Iterator[Hit]]


def new_hits(edits: list[Edit], search: Search) -> list[Hit]:
    """List what `search` finds now and did not before. A line that moved, or changed around a hit, adds none."""
    before = [hit._replace(path=new.path) for old, new in edits for hit in search(old)]
    after = [hit for edit in edits for hit in search(edit.new)]
    for key in attrgetter("path", "line"), attrgetter("line"), attrgetter("path", "found"):
        before, after = _surplus(before, after, key), _surplus(after, before, key)
    return after


def _surplus(hits: list[Hit], others: list[Hit], key: Callable[[Hit], object]) -> list[Hit]:
    """List the hits that are left when each of the others has cancelled one with its key."""
    counts = Counter(map(key, others))
    left = []
    for hit in hits:
        counts[key(hit)] -= 1
        if counts[key(hit)] < 0:
            left.append(hit)
    return left


def _hits(file: File, pattern: str, *without: str) -> Iterator[Hit]:
    """Find a pattern in a file's lines, without some of `comment`, `string` and `code`."""
    lines = file.lines
    search = re.compile(pattern)
    if any(map(search.search, lines)):
        view = ecosystems.of(file.path).without(file.path, file.text, *without) if without else file.text
        for number, (line, shown) in enumerate(zip(lines, view.split("\n"), strict=False), 1):
            for match in search.finditer(shown):
                yield Hit(file.path, number, line.strip(), match[0].strip())


def is_generated(text: str) -> bool:
    return bool(_GENERATED.search(text[:1000]))


def check(checkout: Checkout, edits: list[Edit], config: Config) -> Iterator[Finding]:
    """Find what the edits add that they must not. A test or a manual may show a conflict on purpose."""

    def findings(rule: str, search: Search, what: str, cure: str) -> Iterator[Finding]:
        for path, number, line, *_ in new_hits(edits, search):
            message = f"{path} adds {what}: {one_line(line, 120)}"
            yield Finding(rule, message, cure, f"{path}:{number}", file=path, line=number, rule=rule)

    cure = "Resolve the conflict and remove the markers. If they are meant to be there: <TestChange>why</TestChange>."
    markers = findings("conflict", lambda file: _hits(file, CONFLICT), "a conflict marker", cure)
    for _, found in groupby(markers, key=lambda finding: finding.file):
        yield replace(next(found), waivable=True)
    for each in config.rules.forbidden:
        ban = Forbidden(pattern=each) if isinstance(each, str) else each
        cure = ban.message or "Write it another way: `[rules] forbidden` in ralph.toml bans this."
        yield from findings("forbidden", _banned(checkout, ban), f"the forbidden pattern `{ban.pattern}`", cure)
    if "no_todo" in config.quality.gates:
        cure = "Do the work and remove the note, or add the rest to the plan as a task."
        yield from findings("no_todo", _todos, "unfinished work", cure)
    if "no_allow" in config.quality.gates:
        cure = "Fix what the tool reports, and remove the suppression."
        yield from findings("no_allow", _suppressions, "a suppression", cure)


def _banned(checkout: Checkout, ban: Forbidden) -> Search:
    """Make the search for a forbidden pattern. It passes over ralph.toml, which spells the pattern out."""
    is_listed = paths.matcher(checkout, ban.paths)

    def search(file: File) -> Iterator[Hit]:
        if file.path != checkout.relative(FILE) and (not ban.paths or is_listed(file.path)):
            yield from _hits(file, ban.pattern)

    return search


def _todos(file: File) -> Iterator[Hit]:
    if _is_own_code(file):
        yield from _hits(file, _TODO, "string", "code")
        yield from _hits(file, ecosystems.of(file.path).unfinished, "string", "comment")


def _suppressions(file: File) -> Iterator[Hit]:
    if _is_own_code(file):
        yield from _hits(file, _SUPPRESSION, "string")


def _is_own_code(file: File) -> bool:
    """Tell code from prose and data, which may well speak of such things, and from what the agent did not write."""
    is_foreign = paths.is_prose(file.path) or paths.is_fixture(file.path) or _NOT_WRITTEN_BY_HAND.search(file.path)
    return not (is_foreign or is_generated(file.text))
