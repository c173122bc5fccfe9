"""What a change renames or moves, so that a test which follows suit has lost nothing."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from ralph import ecosystems
from ralph.ecosystems.syntax import trees
from ralph.ecosystems.syntax.outline import Statement, walk
from ralph.ecosystems.syntax.words import WORD, Words
from ralph.system.repo.diff import Edit, File
from ralph.verify.rules import paths
from ralph.verify.rules.assertions import outlines

_NAME = re.compile(r"\b(?!\d)\w+")
_TEXT = re.compile(r'(?s)(?!"\S*[./:\\]\w\S*"\Z).+"')  # a string that is no path


class Renames:
    """What some edits rename or move. Only files that lost or gained a name of a changed test are parsed."""

    def __init__(self, edits: Iterable[Edit], tests: Iterable[Edit]) -> None:
        changed = (line for old, new in tests for line in set(old.lines).symmetric_difference(new.lines))
        wanted = set(_NAME.findall(" ".join(changed)))
        self.names: dict[str, str] = {}  # of modules, functions, types and fields, by the old ones
        self._moved: dict[str, str] = {}  # the file in which a name is defined now
        gone: set[str] = set()
        fresh: dict[str, str] = {}
        for old, new in edits:
            if old.path != new.path and paths.is_source(new.path):
                self.names |= _paired(_steps(old.path), _steps(new.path))
                self._moved |= dict.fromkeys([*_definitions(new), *_steps(new.path)], new.path)
            if wanted & (_names(old) ^ _names(new)):
                before, after = _definitions(old), _definitions(new)
                self.names |= _renamed_definitions(before, after)
                gone |= before.keys() - after
                fresh |= dict.fromkeys(after.keys() - before, new.path)
        self._moved |= {name: fresh[name] for name in gone.intersection(fresh)}

    def in_words(self, words: Words) -> Words:
        """Put the new names into code. A string changes only if it is a path, such as `"shop.cart.total"`."""
        return tuple(word if _TEXT.fullmatch(word) else type(word)(self._in_text(word)) for word in words)

    def followed(self, old: File, new: File) -> str:
        """Give the old text of a test file under the new names. It is the new text if nothing else changed."""
        new_lines = new.lines
        kept = set(new_lines)
        as_written = {self._in_text(line): line for line in new_lines}
        lines = []
        for line in old.lines:
            renamed = self._in_text(line)
            lines.append(line if line in kept else as_written.get(renamed, renamed))
        now = {each.name: each for group in _imports(new).values() for each in group}
        for place, group in reversed(_imports(old).items()):  # an import of what moved is taken from the new text
            pairs = [(each, now[name]) for each in group if (name := self._in_text(each.name)) in now]
            changed = [after for before, after in pairs if self._origin(before) != self._origin(after)]
            if changed and all(map(self._is_from_new_home, changed)):
                numbers = sorted({number for _, after in pairs for number in after.lines})
                lines[place.start - 1 : place.stop - 1] = [new_lines[number - 1] for number in numbers]
        return "\n".join(lines)

    def _origin(self, statement: Statement) -> list[str]:
        return _NAME.findall(self._in_text(" ".join(statement.words)))

    def _is_from_new_home(self, statement: Statement) -> bool:
        return not set(_steps(self._moved.get(statement.name, ""))[-2:]).isdisjoint(self._origin(statement))

    def _in_text(self, text: str) -> str:
        return _NAME.sub(lambda name: self.names.get(name[0], name[0]), text)


def followed(edits: Sequence[Edit]) -> dict[str, str]:
    """Give the old text of each test file that follows a rename or a move, with only that applied, by its new path."""
    tests = [edit for edit in edits if paths.is_test(edit.path)]
    renames = Renames((edit for edit in edits if not paths.is_test_module(edit.path)), tests)
    texts = {}
    for old, new in tests:
        if old and new and (text := renames.followed(old, new)) != old.text:
            texts[new.path] = text
    return texts


def _names(file: File) -> set[str]:
    return set(_NAME.findall(file.text)) if paths.is_source(file.path) else set()


def _steps(path: str) -> Words:
    """Name the folders and the module that lead to a file."""
    return tuple(posixpath.splitext(path)[0].split("/"))


def _paired(before: Sequence[str], after: Sequence[str]) -> dict[str, str]:
    """Pair the names that are gone with the new ones, in their order, if there are as many of each."""
    gone = [name for name in before if name not in after]
    fresh = [name for name in after if name not in before]
    return dict(zip(gone, fresh, strict=True)) if len(gone) == len(fresh) else {}


def _definitions(file: File) -> dict[str, str]:
    tree = ecosystems.of(file.path).parse(file.path, file.text)
    return trees.definitions(tree) if tree else {}


def _renamed_definitions(before: dict[str, str], after: dict[str, str]) -> dict[str, str]:
    """Take a new name for an old one if it took over the line that defined it. The old one may live on as an alias."""
    fresh = after.keys() - before
    found: dict[str, str] = {}
    for gone in (before.keys() - after, {name for name, _ in before.items() - after.items()}):
        was, now = _by_line(before, gone), _by_line(after, fresh)
        for line, names in was.items():
            found |= _paired(names, now[line])
    return found


def _by_line(definitions: dict[str, str], changed: set[str]) -> dict[str, list[str]]:
    """Group the changed names by their line of definition, with all changed names blanked, in the file's order."""
    groups = defaultdict(list)
    for name, line in definitions.items():
        if name in changed:
            groups["".join("_" if word in changed else word for word in WORD.findall(line))].append(name)
    return groups


def _imports(file: File) -> dict[range, list[Statement]]:
    """Group the names that a file imports by the lines of their statement."""
    groups = defaultdict(list)
    for statement in walk(outlines.parse(file) or ()):
        if statement.kind == "import":
            groups[statement.lines].append(statement)
    return groups
