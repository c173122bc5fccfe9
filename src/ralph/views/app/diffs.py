"""Changed files, in the order in which one reviews them."""

import functools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from ralph.checkpoints.catalog import base_of
from ralph.system.repo import merging, trees
from ralph.system.repo.git import Git
from ralph.text import plural, redact
from ralph.verify.rules import paths
from ralph.views.app import patches

MOST_FILES = 300
_FOLD_LINES = 400
_MOST_LINES = 20_000
_MOST_BYTES = 2**20
# What a page highlights before it is sent. The rest follows.
_PAGE_BYTES = 30_000
_PAGE_FILES = 10
_GENERATED = re.compile(r"(?:[.-]lock(?:\.json|\.yaml)?|go\.sum|\.min\.(?:js|css)|\.map|\.snap)$")
_PICTURES = ("png", "jpeg", "gif", "webp", "avif")
_PICTURE_BYTES = 10 * 2**20
# A renamed file has two paths in each of git's lists, and a number after its status.
_RECORD = re.compile(r":(\d+) (\d+) (\w+) (\w+) ([A-Z])\d*\0((?<=\d\0)[^\0]+|)\0?([^\0]+)\0")
_COUNTS = re.compile(r"([\d-]+)\t([\d-]+)\t(?:\0[^\0]+\0)?[^\0]+\0")
_STATUSES = {"A": "new", "D": "deleted", "R": "renamed"}
_replay = functools.lru_cache(merging.replay)


@dataclass(frozen=True)
class DiffFile:
    number: int  # its place in git's list
    path: str
    old_path: str
    status: str  # new, deleted, renamed or empty
    modes: tuple[str, str]
    blobs: tuple[str, str]
    added: int
    removed: int
    size: int  # of the larger side, in bytes
    is_binary: bool

    @property
    def is_test(self) -> bool:
        return paths.is_test(self.path)

    @property
    def picture_type(self) -> str:
        """Give its media type, if it is a picture that a browser shows and that holds no script."""
        suffix = PurePosixPath(self.path).suffix[1:].lower().replace("jpg", "jpeg")
        return f"image/{suffix}" if self.is_binary and suffix in _PICTURES and self.size <= _PICTURE_BYTES else ""

    @property
    def not_shown(self) -> str:
        """Say why the page has no lines for it at all, if so."""
        if trees.SUBMODULE in self.modes:
            return "A submodule."
        if self.is_binary:
            return f"A binary file of {plural(self.size, 'byte')}."
        if self.size > _MOST_BYTES or self.added + self.removed > _MOST_LINES:
            return "Too large to show here."
        return "" if self.added or self.removed else "No line changed."

    @property
    def folded(self) -> str:
        """Say why it is closed at first, if so."""
        if self.is_binary:
            return "" if self.picture_type else "binary"
        if _GENERATED.search(self.path):
            return "generated"
        return "large" if self.added + self.removed > _FOLD_LINES or self.size > _MOST_BYTES else ""


@dataclass(frozen=True)
class Diff:
    """What changed from one commit or tree to another."""

    git: Git
    base: str
    commit: str
    files: list[DiffFile]
    is_mixed: bool = False  # it is meant for one task, but has others' changes to the same files

    @property
    def sent_with_page(self) -> set[DiffFile]:
        """Choose the files whose lines are in the page itself. The browser asks for the others."""
        chosen: set[DiffFile] = set()
        room = _PAGE_BYTES
        for file in self.files:
            if not (file.folded or file.not_shown) and file.size <= room and len(chosen) < _PAGE_FILES:
                chosen.add(file)
                room -= file.size
        return chosen


@dataclass(frozen=True)
class Differ:
    """Makes a project's diffs, without Ralph's own files."""

    repositories: dict[Git, Callable[[str], bool]]  # each with a test for those files

    def between(self, base: str, commit: str) -> Diff | None:
        """Compare a commit with `base`, or else with the commit that it was made on. None if git no longer has it."""
        if not re.fullmatch(r"(?:[0-9a-f]{7,64})? [0-9a-f]{7,64}", f"{base} {commit}"):
            return None
        for git, is_own in self.repositories.items():
            if all(git.resolve(f"{name}^{{tree}}") for name in (base, commit) if name):
                base = base or base_of(git, commit) or git.save("tree", b"")
                files = [file for file in _files(git, base, commit) if not is_own(file.path)]
                return Diff(git, base, commit, files)
        return None

    def of_commits(self, commits: Sequence[str]) -> Diff | None:
        """Give the sum of one task's commits, without what other tasks did in between."""
        rounds = [diff for commit in commits if (diff := self.between("", commit))]
        if len(rounds) < 2:
            return next(iter(rounds), None)
        last = rounds[-1]
        git, base = last.git, last.base
        for earlier in reversed(rounds[:-1]):
            merged = _replay(git, earlier.commit, git.tree(earlier.base), git.tree(base))
            if any(file.path in merged.conflicts for file in earlier.files):
                touched = {file.path for each in rounds for file in each.files}
                files = [file for file in _files(git, rounds[0].base, last.commit) if file.path in touched]
                return replace(last, base=rounds[0].base, files=files, is_mixed=True)
            base = merged.tree
        return self.between(base, last.commit)


@functools.lru_cache(maxsize=16)  # a page fetches itself anew whenever the run moves
def _files(git: Git, base: str, commit: str) -> list[DiffFile]:
    """List the changed files: source first, then other files, then tests, and what is generated last."""
    command = "diff-tree", "-r", "-z", "-M", "--no-abbrev", base, commit
    records = _RECORD.findall(git(*command, "--raw"))
    counts = _COUNTS.findall(git(*command, "--numstat"))
    files: list[DiffFile] = []
    for record, (added, removed) in zip(records, counts, strict=True):
        blobs = record[2:4]
        status, old_path, path = record[4:]
        size = max(git.size(blob) or 0 for blob in blobs)
        if added == "-" and size <= _MOST_BYTES and paths.is_source(path):
            added, removed, *_ = _compare(git, blobs, "--numstat").split() or ("0", "0")
        file = DiffFile(
            number=len(files),
            path=path,
            old_path=old_path,
            status=_STATUSES.get(status, ""),
            modes=record[:2],
            blobs=blobs,
            added=int(added.replace("-", "0")),
            removed=int(removed.replace("-", "0")),
            size=size,
            is_binary=added == "-",
        )
        files.append(file)
    return sorted(files, key=lambda each: (each.folded == "generated", each.is_test, not paths.is_source(each.path)))


def _compare(git: Git, blobs: Sequence[str], *options: str) -> str:
    """Compare by content alone, so that neither a `.gitattributes` nor a folder of the same name has a say."""
    sides = [blob if blob.strip("0") else git("hash-object", "-w", "--stdin") for blob in blobs]
    return git.raw("diff", "--no-ext-diff", "--no-textconv", "--no-color", *options, *sides).decode(errors="replace")


@functools.lru_cache(maxsize=128)
def rows(git: Git, file: DiffFile, *, whole: bool, ignores_space: bool) -> list[patches.DiffRow]:
    if file.not_shown:
        return []
    space = ["--ignore-all-space"] if ignores_space else []
    patch = _compare(git, file.blobs, "--text", f"--unified={_MOST_BYTES}", *space)
    return patches.rows(file.path, redact(patch), whole=whole)
