"""Build files that leave tests out, such as a `pom.xml` with `skipTests` or a `.rspec` with `--exclude-pattern`."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from ralph import ecosystems
from ralph.ecosystems.syntax.build_files import BuildFile
from ralph.system.repo.diff import Edit, File
from ralph.text import one_line
from ralph.verify.rules import paths
from ralph.verify.rules.selection import glob_pattern, narrows
from ralph.verify.rules.surroundings import Surroundings
from ralph.verify.rules.weakening import Weakening


def weakenings(edits: list[Edit], surroundings: Surroundings) -> Iterator[Weakening]:
    """Find the build settings that let more through. A line that runs tests may move from one build file to another."""
    by_kind = defaultdict(list)
    for edit in edits:
        if kind := paths.build_file(edit.old.path) or paths.build_file(edit.path):
            by_kind[kind].append(edit)
    for kind, alike in by_kind.items():
        for edit in alike:
            folder = paths.folder_of_settings(edit.path)
            for subject, what in _changes(edit, kind, alike, surroundings):
                # The build of a folder that had no tests is new.
                if any(path.startswith(folder) and paths.is_test(path) for path in surroundings.old.paths):
                    subject = one_line(subject, 120)
                    yield Weakening(edit.path, what.replace("{}", subject, 1), test=subject)


def _changes(edit: Edit, kind: BuildFile, alike: list[Edit], surroundings: Surroundings) -> Iterator[tuple[str, str]]:
    """Yield each setting that lets more through, and what it does, with `{}` for the setting."""
    old, new = edit

    def found(pattern: str, *files: File) -> Counter[str]:
        texts = (file.text for file in files if paths.build_file(file.path) is kind)  # a renamed one may be none
        entries = (entry[:5000] for text in texts for entry in kind.entries(text))
        return Counter(match[match.lastindex or 0] for entry in entries for match in re.finditer(pattern, entry))

    def lost(pattern: str) -> Counter[str]:
        missing = found(pattern, old) - found(pattern, new)
        for other in alike if missing else ():
            missing -= found(pattern, other.new) - found(pattern, other.old)
        return missing

    deleted = [other.old for other in alike if not other.new]
    for text in found(kind.excluding, new) - found(kind.excluding, old, *deleted):
        yield text, "`{}` can keep tests from running or failing"
    for text in lost(kind.running):
        yield text, "the tests that `{}` stood for no longer run as they did"
    for name in lost(kind.listing):
        is_there = any(f"/{name.strip('./')}/" in f"/{path}/" for path in surroundings.new.paths)
        if is_there and not found(r"(?i)glob|\*\.c", new):
            yield name, "`{}` is no longer built with the tests"
    tags = found(kind.tags, new)
    if narrows(found(kind.tags, old), tags):
        yield min(tags), "only the tests that `{}` selects are run now"
    globs = found(kind.globs, new)
    folder = paths.folder_of_settings(new.path)
    languages = [each for each in ecosystems.LANGUAGES if kind in each.build_files]
    if test := surroundings.left_out(folder, _patterns(found(kind.globs, old)), _patterns(globs), *languages):
        yield min(globs), f"it now leaves out {test}"


def _patterns(globs: Counter[str]) -> set[str]:
    """Give regular expressions for the files of globs. One may name a compiled class, or a class without a suffix."""
    parts = (part.strip() for glob in globs for part in re.split(r",(?![^{]*\})", glob))
    plain = (re.sub(r"\.(?:class|java)$|(?<=/)$", "*", part) for part in parts)
    return {glob_pattern(glob + suffix) for glob in plain for suffix in ("", ".*")}
