"""A change as a patch for an agent to read: source and tests first, within a limit, and with every gap marked."""

import posixpath
import re
from collections import Counter

from ralph.agents.instructions import is_instruction
from ralph.system.repo import diff
from ralph.system.repo.checkout import Checkout
from ralph.system.repo.diff import Edit
from ralph.text import plural, printable
from ralph.verify.rules import paths

_SHORTEST_SHARE = 400  # a patch that is cut shorter than this says nothing
_HEADER = 80  # what git puts before a file's lines, its path aside
_MARK = 60
_PROSE_SHARE = 5
_GENERATED = re.compile(r"(?:[.-]lock(?:\.json|\.yaml)?|go\.sum|\.min\.(?:js|css)|\.map)$")
_DATA = re.compile(r"(?i)\.(?:jsonl?|csv|tsv|xml|svg|snap|pot?|log)$")
_SOURCE, _TESTS, _OTHER, _TEXT_AND_DATA = range(4)
_TURNS = ((_SOURCE, _TESTS), (_OTHER,), (_TEXT_AND_DATA,))  # each shares out the room that the ones before left


def between(checkout: Checkout, old: str, new: str, limit: int) -> str:
    """Return a list of the files that differ between two tree ids and then their patches, in `limit` characters."""
    changed = sorted(diff.edits(checkout, old, new), key=lambda edit: (_rank(edit), not edit.old))
    if not changed:
        return "No file changed."
    list_limit = min(len(_file_list(changed, shown=set())) + _MARK, limit // 4)
    room = limit - list_limit
    shown: set[str] = set()
    parts: list[str] = []
    for ranks in _TURNS:
        if _TEXT_AND_DATA in ranks:  # a changelog or a data file can be of any length, and seldom decides a verdict
            room = min(room, limit // _PROSE_SHARE)
        chosen = _fitting([edit for edit in changed if _rank(edit) in ranks and _is_readable(edit)], room)
        patches = []
        for rank in ranks:
            patches += _patches(checkout, old, new, [edit for edit in chosen if _rank(edit) == rank])
        patches = _shared_out(patches, room)
        room -= sum(map(len, patches))
        shown.update(edit.path for edit in chosen)
        parts += patches
    return _cut(_file_list(changed, shown), list_limit) + "".join(parts)


def _rank(edit: Edit) -> int:
    """Instructions count as source, since the reader's copy of them is the old one."""
    if paths.is_test(edit.path):
        return _TESTS
    if paths.is_source(edit.path) or is_instruction(edit.path):
        return _SOURCE
    is_data = paths.is_fixture(edit.path) or (_DATA.search(edit.path) and not paths.is_runner_config(edit.path))
    return _TEXT_AND_DATA if is_data or paths.is_prose(edit.path) else _OTHER


def _is_readable(edit: Edit) -> bool:
    return all(file.is_text for file in edit) and not _GENERATED.search(edit.path)


def _fitting(edits: list[Edit], room: int) -> list[Edit]:
    """Pick as many files as can each have a share worth reading.

    Files that existed come first, and then those of the least crowded folders, which are seldom generated.
    """
    crowd = Counter(posixpath.dirname(edit.path) for edit in edits)
    chosen = []
    for edit in sorted(edits, key=lambda edit: (not edit.old, crowd[posixpath.dirname(edit.path)])):
        size = sum(len(file.text) for file in edit)
        room -= _HEADER + 4 * len(edit.path) + min(size, _SHORTEST_SHARE)
        if room < 0:
            break
        chosen.append(edit)
    return chosen


def _patches(checkout: Checkout, old: str, new: str, edits: list[Edit]) -> list[str]:
    if not edits:
        return []
    names = dict.fromkeys(file.path for edit in edits for file in edit)
    text = checkout.git.raw("-c", "core.quotePath=false", *diff.COMPARE, "--patch", "--text", old, new, "--", *names)
    parts = re.split(r"(?m)^(?=diff --git )", text.decode(errors="replace"))
    return ["\n\n" + printable(re.sub(r"(?m)^index .*\n", "", part, count=1)).rstrip("\n") for part in parts if part]


def _shared_out(patches: list[str], room: int) -> list[str]:
    """Cut the longest patches, so that one huge file cannot push the others out of sight."""
    fitted = list(patches)
    shortest_first = sorted(range(len(patches)), key=lambda index: len(patches[index]))
    for done, index in enumerate(shortest_first):
        fitted[index] = _cut(patches[index], room // (len(patches) - done))
        room -= len(fitted[index])
    return fitted


def _file_list(changed: list[Edit], shown: set[str]) -> str:
    hidden = len(changed) - len(shown)
    heading = f"{plural(len(changed), 'file')} changed" + (f", {hidden:,} of them not shown:" if hidden else ":")
    return printable("\n".join([heading, *(f"  {_title(edit)}{_note(edit, shown)}" for edit in changed)]))


def _title(edit: Edit) -> str:
    if not edit.old:
        return f"added {edit.path}"
    if not edit.new:
        return f"deleted {edit.path}"
    return f"changed {edit.path}" if edit.old.path == edit.path else f"renamed {edit.old.path} to {edit.path}"


def _note(edit: Edit, shown: set[str]) -> str:
    if edit.path in shown:
        return ""
    return " (no room; not shown)" if _is_readable(edit) else " (binary, generated or very large; not shown)"


def _cut(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    kept = text[: max(limit - _MARK, 0)].rpartition("\n")[0]
    left_out = text.count("\n", len(kept))
    return f"{kept}\n[… {plural(left_out, 'line')} left out]"[:limit]
