"""Which of a change's files each reviewer reads. One that gets none is not asked."""

import posixpath
import re
from collections.abc import Callable, Collection, Sequence
from fnmatch import fnmatchcase

from ralph import ecosystems, skills
from ralph.ecosystems import catalog
from ralph.run.review.reviewers import Reviewer
from ralph.system.repo.checkout import FileChange
from ralph.verify.rules import paths

_GLOBS = {name: globs for language in ecosystems.LANGUAGES for name, globs in language.reviewed_as.items()}
_GLOBS["bicep"] = "*.bicep *.bicepparam"  # it has a bundled reviewer, and no tests

_WORKFLOW = re.compile(r"(?:^|/)(?:\.(?:github|gitea|forgejo)/(?:workflows/[^/]+\.ya?ml|actions/.+)|action\.ya?ml)$")
_RELEASE = re.compile(
    r"(?i)(?:^|/)(?:(?:changelog|changes|history|news|releases?)(?:\.(?:md|rst|txt|adoc))?|_*version_*(?:\.\w+)?"
    r"|manifest\.in|(?:changelog\.d|\.changeset|migrations?|migrate)/.+)$"
)
_PROJECT_FILE = re.compile(rf"(?i)(?:^|/)(?:{'|'.join(catalog.MANIFESTS.values())}|requirements[^/]*\.txt)$")
_GIT_SETTINGS = re.compile(r"(?:^|/)\.git(?:ignore|attributes|modules)$")
_NO_CODE = re.compile(
    r"(?i)(?:^|/)(?:\.[^/.]+|licen[sc]e|go\.(?:mod|sum))$"
    r"|\.(?:jsonl?|ya?ml|toml|ini|cfg|xml|csv|tsv|lock|svg|png|jpe?g|gif|ico|webp|pdf|woff2?|pot?|map|min\.js)$"
)


def _is_code(path: str) -> bool:
    """A language that Ralph does not know, such as SQL or a shell's, counts too."""
    others = (_NO_CODE.search, paths.is_prose, paths.is_test, paths.is_fixture, paths.is_vendored)
    return not any(is_other(path) for is_other in others)


def _may_hold_tests(path: str) -> bool:
    return paths.is_test(path) or paths.is_fixture(path) or ecosystems.of(path).has_inline_tests


def _in_language(*names: str) -> Callable[[str], bool]:
    """A language that Ralph cannot recognise has every file."""
    globs = [glob for name in names for glob in _GLOBS.get(name, "*").split()]
    return lambda path: any(fnmatchcase(posixpath.basename(path).lower(), glob) for glob in globs)


_BY_SKILL: dict[str, Callable[[str], object]] = {
    "code-simplifier": _is_code,
    "test-quality-reviewer": _may_hold_tests,
    "github-actions-reviewer": _WORKFLOW.search,
    "release-reviewer": lambda path: _RELEASE.search(path) or _PROJECT_FILE.search(path),
    "python-code-reviewer": _in_language("python"),
    "typescript-code-reviewer": _in_language("typescript"),
    "go-code-reviewer": _in_language("go"),
    "rust-code-reviewer": _in_language("rust"),
    "bicep-reviewer": _in_language("bicep"),
}


def files_for(reviewer: Reviewer, changes: Sequence[FileChange], old_folders: Collection[str]) -> list[FileChange]:
    """Pick the changes in a reviewer's `languages`, or else of its skill's kind. A project's own skill gets all.

    `old_folders` are those that the base has.
    """
    skill = skills.REVIEWERS.get(reviewer.skill, reviewer.skill)
    if not reviewer.languages and skill == "repo-structure-reviewer":
        return [change for change in changes if _changes_layout(change, old_folders)]
    reads = _in_language(*reviewer.languages) if reviewer.languages else _BY_SKILL.get(skill)
    return [change for change in changes if reads is None or reads(change.path)]


def _changes_layout(change: FileChange, old_folders: Collection[str]) -> bool:
    """One more source file or page in a folder that was there leaves the layout as it is."""
    path = change.path
    if change.new is None or _PROJECT_FILE.search(path) or _GIT_SETTINGS.search(path):
        return True
    is_usual = (paths.is_source(path) or paths.is_prose(path)) and posixpath.dirname(path) in old_folders
    return change.old is None and not is_usual
