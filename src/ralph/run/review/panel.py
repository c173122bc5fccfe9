"""Who reviews a project, and which files of a change each reviewer reads."""

import posixpath
import re
import tomllib
from collections.abc import Callable, Collection, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

import msgspec
from msgspec.structs import replace

from ralph import ecosystems, skills
from ralph.ecosystems import catalog
from ralph.errors import RalphError
from ralph.gates import blocks
from ralph.gates.blocks import Reviewer as Reviewer
from ralph.journal.events import Notice
from ralph.run.session.session import Session
from ralph.system import files
from ralph.system.repo.checkout import FileChange
from ralph.text import listing, nearest, one_line
from ralph.verify.rules import paths

LEVELS = ("blocking", "warning", "suggestion")

_TABLE = tomllib.loads(Path(__file__).with_name("panel.toml").read_text("utf-8"))
_BUNDLED = msgspec.convert(_TABLE["bundled"], list[Reviewer])
_SIGNS: dict[str, Callable[[str], object]] = {"test-quality": paths.is_test_module}
_SIGNS |= {name: re.compile(sign).fullmatch for name, sign in _TABLE["signs"].items()}
_GLOBS = {name: globs for language in ecosystems.LANGUAGES for name, globs in language.reviewed_as.items()}
_GLOBS |= _TABLE["languages"]
_MANIFEST = re.compile(rf"(?i)(?:^|/)(?:{'|'.join(catalog.MANIFESTS.values())}|requirements[^/]*\.txt)$")


def chosen(session: Session) -> list[Reviewer]:
    """Give the reviewers that CLAUDE.md lists, or else those that suit the project."""
    suitable = _suitable(session)
    try:
        own = listed(files.read_text(session.folder / blocks.FILE))
    except RalphError as error:
        session.emit(Notice(f"{error} Until then, the detected reviewers stand in.", "warning"))
        return suitable
    if own and (others := missing(own, suitable)):
        cure = f"Add them to {blocks.FILE}, or replace its list with `ralph review --force`."
        session.emit(Notice(f"These reviewers would suit the project too: {_names(others)}. {cure}"))
    return own or suitable


def write(session: Session, *, force: bool) -> None:
    """List the detected reviewers in CLAUDE.md, if it has no list or `force` is set."""
    text, new = files.read_text(session.folder / blocks.FILE), _suitable(session)
    try:
        old = listed(text)
        if old and not force:
            return
    except RalphError:  # `chosen` explains it
        if not force:
            return
        old = []
    added = missing(old, new)
    reset = [reviewer for reviewer in new if reviewer not in old + added]
    differences = ("Added", added), ("Removed", missing(new, old)), ("Reset", reset)
    told = " ".join(f"{what}: {_names(which)}." for what, which in differences if which)
    if told:
        files.write(session.folder / blocks.FILE, blocks.write(text, "reviewers", msgspec.to_builtins(new)))
    session.emit(Notice(f"The reviewers are listed in {blocks.FILE}. {told or 'Nothing has changed.'}"))


def listed(text: str) -> list[Reviewer]:
    """Read the reviewers that a CLAUDE.md names."""
    panel: dict[str, Reviewer] = {}
    where = f"The RALPH:REVIEWERS block of {blocks.FILE}"
    for entry in blocks.read(text, "reviewers", Reviewer) or ():
        name, level = one_line(entry.name, 60), one_line(entry.level, 60).lower()
        if level not in LEVELS:
            raise RalphError(f"{where} gives `{name}` the level `{level}`.", nearest(level, LEVELS))
        if name in panel:
            raise RalphError(f"{where} names `{name}` twice.", "Give each reviewer a name of its own.")
        panel[name] = replace(entry, name=name, level=level)
    return list(panel.values())


def detect(project: Collection[str]) -> list[Reviewer]:
    """Choose the bundled reviewers for a project that has these paths."""
    found: dict[str, Reviewer] = {}
    for reviewer in _BUNDLED:
        if reviewer.name not in _SIGNS or any(map(_SIGNS[reviewer.name], project)):
            found.setdefault(reviewer.skill, reviewer)
    return list(found.values())


def missing(panel: Sequence[Reviewer], wanted: Sequence[Reviewer]) -> list[Reviewer]:
    """List the wanted reviewers that a panel has neither by name nor by skill."""
    return [each for each in wanted if not any(each.name == own.name or each.skill == own.skill for own in panel)]


def reads(reviewer: Reviewer, change: FileChange, old_folders: Collection[str]) -> bool:
    """Tell whether a change is in a reviewer's `languages`, or else of its skill's kind.

    A project's own skill reads everything. `old_folders` are those that held files before the work.
    """
    path, skill = change.path, skills.REVIEWERS.get(reviewer.skill, reviewer.skill)
    if languages := reviewer.languages or _TABLE["speaks"].get(skill):
        globs = " ".join(_GLOBS.get(language.lower(), "*") for language in languages)
        return any(fnmatchcase(posixpath.basename(path).lower(), glob) for glob in globs.split())
    is_test = paths.is_test(path) or paths.is_fixture(path)
    match skill:
        case "code-simplifier":  # a language that Ralph does not know, such as SQL, is code too
            return not (is_test or _is("data", path) or paths.is_prose(path) or paths.is_vendored(path))
        case "test-quality-reviewer":
            return is_test or ecosystems.of(path).has_inline_tests
        case "github-actions-reviewer":
            return _is("workflow", path)
        case "release-reviewer":
            return _is("release", path) or bool(_MANIFEST.search(path))
        case "repo-structure-reviewer":  # one more source file or page in a folder leaves the layout as it is
            is_usual = (paths.is_source(path) or paths.is_prose(path)) and posixpath.dirname(path) in old_folders
            return bool(not change.new or not (change.old or is_usual) or _is("git", path) or _MANIFEST.search(path))
    return True


def _is(kind: str, path: str) -> bool:
    return bool(re.search(_TABLE["kinds"][kind], path))


def _suitable(session: Session) -> list[Reviewer]:
    command = "ls-files", "-z", "--cached", "--others", "--exclude-standard"
    return detect(session.checkout.git.fields("-C", str(session.folder), *command))


def _names(panel: list[Reviewer]) -> str:
    return listing(f"{reviewer.name} ({reviewer.level})" for reviewer in panel)
