"""Build files that leave tests out, such as a `pom.xml` with `skipTests` or a `.rspec` with `--exclude-pattern`."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from ralph import ecosystems
from ralph.ecosystems.syntax.build_files import BuildFile
from ralph.system.repo.diff import Edit, File
from ralph.text import one_line
from ralph.verify.rules import paths
from ralph.verify.rules.settings import glob_pattern, selects
from ralph.verify.rules.surroundings import Surroundings
from ralph.verify.rules.weakening import Weakening


def weakenings(edits: list[Edit], surroundings: Surroundings) -> Iterator[Weakening]:
    """Find the build settings that let more through. A line that runs tests may move from one build file to another."""
    by_kind = defaultdict(list)
    for edit in edits:
        if kind := paths.build_file(edit.sides[0].path):
            by_kind[kind].append(edit)
    for kind, alike in by_kind.items():
        for edit in alike:
            for subject, what in _changes(edit, kind, alike, surroundings):
                if surroundings.had_tests(paths.folder_of_settings(edit.path)):
                    subject = one_line(subject, 120)
                    yield Weakening(edit.path, what.replace("{}", subject, 1), test=subject)


def _changes(edit: Edit, kind: BuildFile, alike: list[Edit], surroundings: Surroundings) -> Iterator[tuple[str, str]]:
    """Yield each setting that lets more through, and what it does, with `{}` for the setting."""

    def found(pattern: str, *files: File | None) -> Counter[str]:
        entries = (entry[:5000] for file in files if file for entry in kind.entries(file.text or ""))
        return Counter(match[match.lastindex or 0] for entry in entries for match in re.finditer(pattern, entry))

    def lost(pattern: str) -> Counter[str]:
        missing = found(pattern, edit.old) - found(pattern, edit.new)
        for other in alike if missing else ():
            missing -= found(pattern, other.new) - found(pattern, other.old)
        return missing

    deleted = [other.old for other in alike if not other.new]
    for text in found(kind.excluding, edit.new) - found(kind.excluding, edit.old, *deleted):
        yield text, "`{}` can keep tests from running or failing"
    for text in lost(kind.running):
        yield text, "the tests that `{}` stood for no longer run as they did"
    for name in lost(kind.listing):
        if surroundings.has(name) and not found(r"(?i)glob|\*\.c", edit.new):
            yield name, "`{}` is no longer built with the tests"
    before, after = found(kind.tags, edit.old), found(kind.tags, edit.new)
    if after and (not before or before.keys() - after):
        yield min(after), "only the tests that `{}` selects are run now"
    before, after = found(kind.globs, edit.old), found(kind.globs, edit.new)
    languages = [each for each in ecosystems.LANGUAGES if kind in each.build_files]
    for test in surroundings.tests(paths.folder_of_settings(edit.path), *languages) if after else ():
        if _is_selected(test, before) and not _is_selected(test, after):
            yield min(after), f"it now leaves out {test}"
            return


def _is_selected(test: str, globs: Counter[str]) -> bool:
    """Tell whether globs take in a test file. One may name its compiled class, or its class without a suffix."""
    parts = (part.strip() for glob in globs for part in re.split(r",(?![^{]*\})", glob))
    plain = [re.sub(r"\.(?:class|java)$|(?<=/)$", "*", part) for part in parts]
    return not globs or selects((glob_pattern(glob + suffix) for glob in plain for suffix in ("", ".*")), test)
