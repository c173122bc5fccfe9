"""Build files that leave tests out, such as a `pom.xml` with `skipTests` or a `.rspec` with `--exclude-pattern`."""

import re
from collections import Counter
from collections.abc import Iterator

from ralph import ecosystems
from ralph.ecosystems.syntax.build_files import BuildFile
from ralph.system.repo.diff import Edit, File
from ralph.text import one_line
from ralph.verify.rules import paths
from ralph.verify.rules.settings import selects
from ralph.verify.rules.surroundings import Surroundings
from ralph.verify.rules.weakening import Weakening


def weakenings(edits: list[Edit], surroundings: Surroundings) -> Iterator[Weakening]:
    """A line that runs tests may move from one build file to another."""
    builds = [(edit, kind) for edit in edits if (kind := paths.build_file(edit.sides[0].path))]
    for edit, kind in builds:
        others = [other for other, other_kind in builds if other_kind is kind]
        for subject, what in _changes(edit, kind, others, surroundings):
            if surroundings.had_tests(paths.folder_of_settings(edit.path)):
                yield Weakening(edit.path, what, test=one_line(subject, 120))


def _changes(
    edit: Edit, kind: BuildFile, all_edits: list[Edit], surroundings: Surroundings
) -> Iterator[tuple[str, str]]:
    """Yield each setting that lets more through, and what it does."""

    def gained(pattern: str) -> Counter[str]:
        added = _found(edit.new, kind, pattern) - _found(edit.old, kind, pattern)
        for other in all_edits:
            if added and not other.new:
                added -= _found(other.old, kind, pattern)
        return added

    def lost(pattern: str) -> Counter[str]:
        missing = _found(edit.old, kind, pattern) - _found(edit.new, kind, pattern)
        for other in all_edits:
            if missing:
                missing -= _found(other.new, kind, pattern) - _found(other.old, kind, pattern)
        return missing

    folder = paths.folder_of_settings(edit.path)
    for text in gained(kind.excluding):
        yield text, f"`{one_line(text, 120)}` can keep tests from running or failing"
    for text in lost(kind.running):
        yield text, f"the tests that `{one_line(text, 120)}` stood for no longer run as they did"
    for name in lost(kind.listing):
        if surroundings.has(name) and not (edit.new and re.search(r"(?i)glob|\*\.c", edit.new.text or "")):
            yield name, f"`{one_line(name, 120)}` is no longer built with the tests"
    before, after = (set(_found(file, kind, kind.tags)) for file in (edit.old, edit.new))
    if after and (not before or before - after):
        yield min(after), f"only the tests that `{one_line(min(after), 120)}` selects are run now"
    before, after = (set(_found(file, kind, kind.globs)) for file in (edit.old, edit.new))
    if after and before != after:
        for language in (each for each in ecosystems.LANGUAGES if kind in each.build_files):
            for test in surroundings.tests(folder, language):
                if _is_selected(test, before) and not _is_selected(test, after):
                    yield min(after), f"it now leaves out {test}"
                    return


def _found(file: File | None, kind: BuildFile, pattern: str) -> Counter[str]:
    entries = kind.entries(file.text or "") if file else ()
    return Counter(match[match.lastindex or 0] for entry in entries for match in re.finditer(pattern, entry[:5000]))


def _is_selected(test: str, globs: set[str]) -> bool:
    """A glob may name a compiled class in place of its source."""
    plain = {
        re.sub(r"\.(?:class|java)$|(?<=/)$", "*", part.strip())
        for glob in globs
        for part in re.split(r",(?![^{]*\})", glob)
    }
    return not globs or selects(plain | {f"{glob}.*" for glob in plain}, test)
