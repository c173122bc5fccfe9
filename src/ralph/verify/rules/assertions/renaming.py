"""The functions, types and fields that a change renames, so that tests which follow suit have lost nothing."""

import re
from collections import Counter, defaultdict

from ralph import ecosystems
from ralph.ecosystems.syntax import trees
from ralph.system.repo.diff import Edit, File

_NAME = re.compile(r"\w+")


def renamed(edits: list[Edit], wanted: set[str]) -> dict[str, str]:
    """Give the old name of each definition that has a new one. Only files that lost one of `wanted` are parsed."""
    found: dict[str, str] = {}
    for edit in edits:
        if edit.old and edit.new and edit.old.text and edit.new.text:
            before, after = set(edit.old.text.split("\n")), set(edit.new.text.split("\n"))
            lost = Counter(_NAME.findall("\n".join(before - after))) - Counter(_NAME.findall("\n".join(after - before)))
            if any(map(str.isidentifier, wanted.intersection(lost))):
                found |= _renamed_in(edit.old, edit.new)
    return found | {f"${new}": f"${old}" for new, old in found.items()}


def _renamed_in(old: File, new: File) -> dict[str, str]:
    """A name that is gone became a new one if the line that defined it is the same but for that."""
    before, after = _definitions(old), _definitions(new)
    gone, fresh = before.keys() - after.keys(), after.keys() - before.keys()
    was, now = _by_line(before, gone), _by_line(after, fresh)
    found: dict[str, str] = {}
    for line, names in was.items():
        if len(now.get(line, ())) == len(names):
            found |= dict(zip(now[line], names, strict=True))
    return found


def _definitions(file: File) -> dict[str, str]:
    tree = ecosystems.of(file.path).parse(file.path, file.text or "")
    return trees.definitions(tree) if tree else {}


def _by_line(definitions: dict[str, str], changed: set[str]) -> dict[str, list[str]]:
    """Group the changed names by their line of definition, with all changed names blanked, in the file's order."""
    groups = defaultdict(list)
    for name, line in definitions.items():
        if name in changed:
            blanked = _NAME.sub(lambda match: "_" if match[0] in changed else match[0], line)
            groups["".join(blanked.split())].append(name)
    return groups
