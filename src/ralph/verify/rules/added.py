"""Rules about added lines: conflict markers, the user's forbidden patterns, `no_todo` and `no_allow`."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import groupby

from msgspec import Struct
from msgspec.structs import replace

from ralph import ecosystems
from ralph.config.rules import Forbidden, Rules
from ralph.journal.events import Finding
from ralph.system.repo.checkout import Checkout
from ralph.system.repo.diff import Edit, File
from ralph.text import one_line
from ralph.verify.rules import paths

CONFLICT = re.compile(r"^(?:<{7}|>{7}) \S", re.MULTILINE)
_TODO = re.compile(r"\b(?:TODO|FIXME)\b.*|(?:#|//|/\*|\*) *@?(?i:todo|fixme)(?:\(\w*\))?(?::.*|$)")
_SUPPRESSION = re.compile("|".join(language.suppressions for language in (*ecosystems.LANGUAGES, ecosystems.OTHER)))
_NOT_WRITTEN_BY_HAND = re.compile(r"(?:^|/)(?:vendor|third_party)/|\.(?:jsonl?|lock|csv|svg|map|min\.js)$|-lock\.yaml$")
_GENERATED = re.compile(r"(?i)@generated|\bgenerated\b.*\bdo not (?:edit|modify)")


class Hit(Struct, frozen=True):
    path: str
    number: int
    line: str
    found: str


Search = Callable[[File], Iterable[Hit]]


def new_hits(edits: list[Edit], search: Search) -> Iterator[Hit]:
    """List what `search` finds now and did not before. A line that moved, or changed around a hit, adds none."""
    changed = []
    moved: Counter[str] = Counter()  # old lines that their own file no longer has
    for edit in edits:
        before, after = (list(search(file)) if file else [] for file in (edit.old, edit.new))
        lines = Counter(hit.line for hit in before)
        added = [hit for hit in after if not _take(lines, hit.line)]
        moved.update(+lines)
        changed.append((added, Counter(hit.found for hit in before if _take(lines, hit.line))))
    for added, edited in changed:
        yield from (hit for hit in added if not _take(moved, hit.line) and not _take(edited, hit.found))


def hits(file: File, pattern: re.Pattern[str], view: str | None = None) -> Iterator[Hit]:
    """Find a pattern in a file's lines. `view` is the file's text with parts blanked out."""
    lines = (file.text or "").split("\n")
    for index, line in enumerate(lines if view is None else view.split("\n")):
        for match in pattern.finditer(line):
            yield Hit(file.path, index + 1, lines[index].strip(), match[0].strip())


def is_generated(text: str) -> bool:
    return bool(_GENERATED.search(text[:1000]))


def check(checkout: Checkout, edits: list[Edit], rules: Rules, named: Collection[str]) -> Iterator[Finding]:
    yield from _conflicts(edits)
    for rule in rules.forbidden:
        yield from _forbidden(checkout, edits, Forbidden(pattern=rule) if isinstance(rule, str) else rule)
    if "no_todo" in named:
        cure = "Do the work and remove the note, or add the rest to the plan as a task."
        yield from (_finding("no_todo", hit, "unfinished work", cure) for hit in new_hits(edits, _todos))
    if "no_allow" in named:
        cure = "Fix what the tool reports, and remove the suppression."
        yield from (_finding("no_allow", hit, "a suppression", cure) for hit in new_hits(edits, _suppressions))


def _conflicts(edits: list[Edit]) -> Iterator[Finding]:
    """Find the files with a new unresolved conflict. A test or a manual may show one on purpose."""
    cure = "Resolve the conflict and remove the markers. If they are meant to be there: <TestChange>why</TestChange>."
    for _, found in groupby(new_hits(edits, _conflict_markers), key=lambda hit: hit.path):
        yield replace(_finding("conflict", next(found), "a conflict marker", cure), waivable=True)


def _conflict_markers(file: File) -> Iterable[Hit]:
    return hits(file, CONFLICT) if CONFLICT.search(file.text or "") else ()


def _forbidden(checkout: Checkout, edits: list[Edit], rule: Forbidden) -> Iterator[Finding]:
    pattern, is_listed = re.compile(rule.pattern), paths.matcher(checkout, rule.paths)
    settings = checkout.relative("ralph.toml")  # it spells the pattern out

    def search(file: File) -> Iterable[Hit]:
        return hits(file, pattern) if file.path != settings and (not rule.paths or is_listed(file.path)) else ()

    for hit in new_hits(edits, search):
        cure = rule.message or "Write it another way: `[rules] forbidden` in ralph.toml bans this."
        yield _finding("forbidden", hit, f"the forbidden pattern `{rule.pattern}`", cure)


def _todos(file: File) -> Iterator[Hit]:
    text, language = _code(file), ecosystems.of(file.path)
    if re.search("(?i)todo|fixme|unimplemented", text):
        yield from hits(file, _TODO, language.without(file.path, text, "string", "code"))
        yield from hits(file, re.compile(language.unfinished), language.without(file.path, text, "string", "comment"))


def _suppressions(file: File) -> Iterator[Hit]:
    text = _code(file)
    if any(map(_SUPPRESSION.search, text.split("\n"))):
        yield from hits(file, _SUPPRESSION, ecosystems.of(file.path).without(file.path, text, "string"))


def _code(file: File) -> str:
    """Nothing for prose and data, which may well speak of such things, or for code that the agent did not write."""
    foreign = paths.is_prose(file.path) or paths.is_fixture(file.path) or _NOT_WRITTEN_BY_HAND.search(file.path)
    return "" if foreign or not file.text or is_generated(file.text) else file.text


def _finding(check: str, hit: Hit, what: str, cure: str) -> Finding:
    message = f"{hit.path} adds {what}: {one_line(hit.line, 120)}"
    return Finding(check, message, cure, f"{hit.path}:{hit.number}", file=hit.path, line=hit.number, rule=check)


def _take(counts: Counter[str], key: str) -> bool:
    """Use up one of a key, if any is left."""
    counts[key] -= 1
    return counts[key] >= 0
