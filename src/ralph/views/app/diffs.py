"""Changed files, in the order in which one reviews them."""

import functools
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from ralph.system.repo import merging
from ralph.system.repo.git import Git
from ralph.text import plural, redact
from ralph.verify.rules import paths
from ralph.views.app import patches

MOST_FILES = 300
_FOLD_LINES, _MOST_LINES, _MOST_BYTES = 400, 20_000, 2**20
_PAGE_BYTES, _PAGE_FILES = 30_000, 10  # what a page highlights before it is sent; the rest follows
_GENERATED = re.compile(r"(?:[.-]lock(?:\.json|\.yaml)?|go\.sum|\.min\.(?:js|css)|\.map|\.snap)$")
_PICTURES = ("png", "jpeg", "gif", "webp", "avif")
_PICTURE_BYTES = 10 * 2**20
# A renamed file has two paths in each of git's lists.
_RECORD = re.compile(r":(\d+) (\d+) (\w+) (\w+) (?:(R)\d+|(\w))\0((?(5)[^\0]+))\0?([^\0]+)\0")
_COUNTS = re.compile(r"([\d-]+)\t([\d-]+)\t(?:\0[^\0]+\0)?[^\0]+\0")
_SUBMODULE = "160000"
_STATUSES = {"A": "new", "D": "deleted", "R": "renamed"}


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
        """Why the page has no lines for it at all, if so."""
        if _SUBMODULE in self.modes:
            return "A submodule."
        if self.is_binary:
            return f"A binary file of {plural(self.size, 'byte')}."
        if self.size > _MOST_BYTES or self.added + self.removed > _MOST_LINES:
            return "Too large to show here."
        return "" if self.added or self.removed else "No line changed."

    @property
    def folded(self) -> str:
        """Why it is closed at first, if so."""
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
    files: tuple[DiffFile, ...]
    ignores_space: bool = False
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

    def rows(self, file: DiffFile, *, whole: bool = False) -> list[patches.DiffRow]:
        return [] if file.not_shown else _rows(self.git, file, whole, self.ignores_space)


@dataclass(frozen=True)
class Differ:
    """Makes a project's diffs, without Ralph's own files."""

    repositories: dict[Git, Callable[[str], bool]]  # each with a test for those files
    ignores_space: bool = False

    def between(self, base: str, commit: str) -> Diff | None:
        """Compare a commit with `base`, or else with the commit that it was made on. None if git no longer has it."""
        if not re.fullmatch(r"(?:[0-9a-f]{7,64})? [0-9a-f]{7,64}", f"{base} {commit}"):
            return None
        for git, is_own in self.repositories.items():
            if all(git.resolve(f"{name}^{{tree}}") for name in (base, commit) if name):
                base = base or _base(git, commit)
                files = (file for file in _files(git, base, commit) if not is_own(file.path))
                return Diff(git, base, commit, tuple(sorted(files, key=_place)), self.ignores_space)
        return None

    def of_commits(self, commits: Sequence[str]) -> Diff | None:
        """Give the sum of one task's commits, without what other tasks did in between."""
        rounds = [diff for commit in commits if (diff := self.between("", commit))]
        if len(rounds) < 2:
            return next(iter(rounds), None)
        git, base = rounds[-1].git, rounds[-1].base
        for earlier in reversed(rounds[:-1]):
            base, conflicts = _undone(git, earlier.base, earlier.commit, base)
            if not set(conflicts).isdisjoint(file.path for file in earlier.files):
                return self._of_files(rounds)
        return self.between(base, rounds[-1].commit)

    def _of_files(self, rounds: list[Diff]) -> Diff | None:
        touched = {file.path for each in rounds for file in each.files}
        whole = self.between(rounds[0].base, rounds[-1].commit)
        return whole and replace(
            whole, files=tuple(each for each in whole.files if each.path in touched), is_mixed=True
        )


@functools.lru_cache(maxsize=128)
def _undone(git: Git, parent: str, commit: str, later: str) -> tuple[str, tuple[str, ...]]:
    merged = merging.replay(git, commit, git.tree(parent), git.tree(later))
    return merged.tree, merged.conflicts


def _base(git: Git, commit: str) -> str:
    """An attempt that was kept more than once is a chain of commits with the same subject."""
    lines = git("rev-list", "--first-parent", "--max-count=50", "--no-commit-header", "--format=%H %s", commit)
    (_, subject), *earlier = (line.partition(" ")[::2] for line in lines.split("\n"))
    for parent, its_subject in earlier:
        if not (its_subject == subject and subject.startswith("Attempt ")):
            return parent
    return git("hash-object", "-t", "tree", "--stdin")


def _files(git: Git, base: str, commit: str) -> Iterator[DiffFile]:
    def listed(form: str) -> str:
        return os.fsdecode(git.raw("diff-tree", "-r", "-z", "-M", "--no-abbrev", form, base, commit))

    records, counts = _RECORD.findall(listed("--raw")), _COUNTS.findall(listed("--numstat"))
    sizes = _sizes(git, [blob for record in records for blob in record[2:4]])
    for number, (record, (added, removed)) in enumerate(zip(records, counts, strict=True)):
        modes, blobs, (renamed, status, old_path, path) = record[:2], record[2:4], record[4:]
        size = max(sizes.get(blob, 0) for blob in blobs)
        if added == "-" and size <= _MOST_BYTES and paths.is_source(path):
            added, removed, *_ = _compare(git, blobs, "--numstat").split() or ("0", "0")
        yield DiffFile(
            number=number,
            path=path,
            old_path=old_path,
            status=_STATUSES.get(renamed or status, ""),
            modes=modes,
            blobs=blobs,
            added=int(added.replace("-", "0")),
            removed=int(removed.replace("-", "0")),
            size=size,
            is_binary=added == "-",
        )


def _compare(git: Git, blobs: Sequence[str], *options: str) -> str:
    """Compare by content alone, so that neither a `.gitattributes` nor a folder of the same name has a say."""
    sides = [blob if blob.strip("0") else git("hash-object", "-w", "--stdin") for blob in blobs]
    return git.raw("diff", "--no-ext-diff", "--no-textconv", "--no-color", *options, *sides).decode(errors="replace")


def _sizes(git: Git, blobs: list[str]) -> dict[str, int]:
    answers = git("cat-file", "--batch-check=%(objectname) %(objectsize)", stdin="\n".join(blobs).encode())
    return {name: int(size) for name, size in re.findall(r"(?m)^(\w+) (\d+)$", answers)}


def _place(file: DiffFile) -> tuple[bool, bool, bool, str]:
    """Source first, then other files, then tests, and what is generated last."""
    return file.folded == "generated", file.is_test, not paths.is_source(file.path), file.path


@functools.lru_cache(maxsize=128)
def _rows(git: Git, file: DiffFile, whole: bool, ignores_space: bool) -> list[patches.DiffRow]:
    space = ["--ignore-all-space"] if ignores_space else []
    patch = _compare(git, file.blobs, "--text", f"--unified={_MOST_BYTES}", *space)
    return patches.rows(file.path, redact(patch), whole=whole)
