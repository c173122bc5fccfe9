"""A commit's changed files, in the order in which one reviews them."""

import functools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from ralph.system.repo.git import Git
from ralph.text import plural, redact
from ralph.verify.rules import paths
from ralph.views.app import patches

MOST_FILES = 300
_FOLD_LINES, _MOST_LINES, _MOST_BYTES = 400, 5000, 2**20
_PAGE_BYTES, _PAGE_FILES = 30_000, 10  # what a page highlights before it is sent; the rest follows
_GENERATED = re.compile(r"(?:[.-]lock(?:\.json|\.yaml)?|go\.sum|\.min\.(?:js|css)|\.map|\.snap)$")
_SUBMODULE = "160000"
_STATUSES = {"A": "new", "D": "deleted", "R": "renamed"}


@dataclass(frozen=True)
class File:
    path: str
    old_path: str
    status: str  # new, deleted, renamed or empty
    modes: tuple[str, str]
    added: int
    removed: int
    size: int  # of the larger side, in bytes
    is_binary: bool

    @property
    def is_test(self) -> bool:
        return paths.is_test(self.path)

    @property
    def mode_change(self) -> str:
        old, new = self.modes
        return f"mode {old} to {new}" if old != new and self.status not in ("new", "deleted") else ""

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
            return "binary"
        if _GENERATED.search(self.path):
            return "generated"
        return "large" if self.added + self.removed > _FOLD_LINES or self.size > _MOST_BYTES else ""


@dataclass(frozen=True)
class Diff:
    git: Git
    base: str
    commit: str
    files: tuple[File, ...]

    @property
    def added(self) -> int:
        return sum(file.added for file in self.files)

    @property
    def removed(self) -> int:
        return sum(file.removed for file in self.files)

    @property
    def sent_with_page(self) -> set[File]:
        """The files whose lines are in the page itself. The browser asks for the others."""
        chosen: set[File] = set()
        room = _PAGE_BYTES
        for file in self.files:
            if not (file.folded or file.not_shown) and file.size <= room and len(chosen) < _PAGE_FILES:
                chosen.add(file)
                room -= file.size
        return chosen

    def rows(self, file: File, *, whole: bool = False) -> list[patches.Row]:
        if file.not_shown:
            return []
        return _rows(self.git, self.base, self.commit, file, whole)


def of(git: Git, commit: str, is_own: Callable[[str], bool]) -> Diff | None:
    """Read what a commit changed, without Ralph's own files. None if git no longer has the commit."""
    if not re.fullmatch(r"[0-9a-f]{7,64}", commit) or not git.resolve(f"{commit}^{{commit}}"):
        return None
    base = _base(git, commit)
    files = (file for file in _files(git, base, commit) if not is_own(file.path))
    return Diff(git, base, commit, tuple(sorted(files, key=_place)))


def _base(git: Git, commit: str) -> str:
    """An attempt that was kept more than once is a chain of commits with the same subject."""
    lines = git("rev-list", "--first-parent", "--max-count=50", "--no-commit-header", "--format=%H %s", commit)
    (_, subject), *earlier = (line.partition(" ")[::2] for line in lines.split("\n"))
    for parent, its_subject in earlier:
        if not (its_subject == subject and subject.startswith("Attempt ")):
            return parent
    return git("hash-object", "-t", "tree", "--stdin")


def _files(git: Git, base: str, commit: str) -> Iterator[File]:
    """Git gives the raw record of every file first, and then the counts in the same order."""
    fields = git.fields("diff-tree", "-r", "-z", "-M", "--raw", "--numstat", "--no-abbrev", base, commit)
    records, position = [], 0
    while position < len(fields) and fields[position].startswith(":"):
        header = fields[position][1:].split()
        count = 2 if header[4].startswith("R") else 1
        records.append((header, fields[position + 1], fields[position + count]))
        position += 1 + count
    sizes = _sizes(git, [blob for header, _, _ in records for blob in header[2:4]])
    for (old_mode, new_mode, old_blob, new_blob, status), old_path, path in records:
        added, removed, _ = fields[position].split("\t", 2)
        position += 3 if status.startswith("R") else 1
        size = max(sizes.get(old_blob, 0), sizes.get(new_blob, 0))
        if added == "-" and size <= _MOST_BYTES and paths.is_source(path):
            added, removed = _counts(git, old_blob, new_blob)
        is_binary = added == "-"
        yield File(
            path=path,
            old_path=old_path,
            status=_STATUSES.get(status[0], ""),
            modes=(old_mode, new_mode),
            added=0 if is_binary else int(added),
            removed=0 if is_binary else int(removed),
            size=size,
            is_binary=is_binary,
        )


def _counts(git: Git, *blobs: str) -> tuple[str, str]:
    """Count changed lines by content alone, so that a `.gitattributes` cannot pass source off as binary."""
    sides = [blob if blob.strip("0") else git("hash-object", "-w", "--stdin") for blob in blobs]
    added, removed, *_ = git("diff", "--numstat", "--no-ext-diff", *sides).split() or ("0", "0")
    return added, removed


def _sizes(git: Git, blobs: list[str]) -> dict[str, int]:
    answers = git("cat-file", "--batch-check=%(objectname) %(objectsize)", stdin="\n".join(blobs).encode())
    return {name: int(size) for name, size in re.findall(r"(?m)^(\w+) (\d+)$", answers)}


def _place(file: File) -> tuple[bool, bool, bool, str]:
    """Source first, then other files, then tests, and what is generated last."""
    return file.folded == "generated", file.is_test, not paths.is_source(file.path), file.path


@functools.lru_cache(maxsize=128)
def _rows(git: Git, base: str, commit: str, file: File, whole: bool) -> list[patches.Row]:
    options = ("--patch", "--text", "--no-ext-diff", "--no-textconv", f"--unified={_MOST_BYTES}")
    if file.status in ("new", "deleted"):
        patch = git.raw("diff-tree", "-r", *options, base, commit, "--", file.path)
    else:  # by blob, so that a rename or a change of type is one patch too
        patch = git.raw("diff", *options, f"{base}:{file.old_path}", f"{commit}:{file.path}")
    return patches.rows(file.path, redact(patch.decode(errors="replace")), whole=whole)
