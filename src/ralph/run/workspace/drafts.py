"""Unfinished work on tasks. It is on disk at every step, so any run can take it up where another left it."""

import shutil
import threading
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ralph.journal.events import Finding
from ralph.system import files
from ralph.system.files import FileName, StateFile
from ralph.verify.markers import Said


class Tip(Struct, frozen=True):
    commit: str  # empty in a repository that has none yet
    tree: str
    is_ahead: bool = False  # it is on no branch, and holds work that awaits its verdict


class Draft(Struct, frozen=True):
    key: str  # names the task and its source
    base: Tip  # what the work builds on: the branch, or a commit with the claims before it
    tree: str
    in_place: bool = False  # the files of the user's checkout hold it
    folder: str = ""  # where the project's files show it, if they do anywhere
    ignored: tuple[FileName, ...] = ()  # what git ignored before the work began
    said: Said | None = None  # the agent's last word, until it has been verified
    judge_passed: tuple[str, str] | None = None  # a digest of the claim that a judge has passed, and its reply
    findings: tuple[Finding, ...] = ()  # what the last attempt was told
    milestone: str = ""  # for a goal, the tree of the last step that passed the gates
    notes: tuple[str, ...] = ()  # the summaries of the last attempts
    hints: tuple[str, ...] = ()
    conflicts: tuple[str, ...] = ()
    hidden: tuple[str, ...] = ()  # its sources that git ignores
    borrowed: dict[str, str] = {}  # the user's untracked sources that an attempt changed, and their copies
    untracked: tuple[FileName, ...] = ()  # files that it has stopped tracking, and left in place
    moved: dict[FileName, FileName] = {}  # the user's untracked files, from where it has put them to where they were

    @property
    def is_empty(self) -> bool:
        return self.tree == self.base.tree


class Drafts:
    def __init__(self, path: Path) -> None:
        self._file = StateFile(path, dict[str, Draft])
        self._drafts = self._file.get() or {}
        self._lock = threading.Lock()

    def all(self) -> list[Draft]:
        with self._lock:
            return list(self._drafts.values())

    def get(self, key: str) -> Draft | None:
        return self._drafts.get(key)

    def __getitem__(self, key: str) -> Draft:
        return self._drafts[key]

    def in_place(self) -> Draft | None:
        return next((draft for draft in self.all() if draft.in_place), None)

    def extra(self, key: str) -> Path:
        """Name the folder for a draft's files that git ignores."""
        return self._file.path.with_name("extra") / files.slug(key)

    def save(self, draft: Draft) -> Draft:
        with self._lock:
            if self._drafts.get(draft.key) != draft:
                self._drafts[draft.key] = draft
                self._file.put(self._drafts)
        return draft

    def copy(self, draft: Draft, key: str) -> Draft:
        """Save a draft under another key too, with its files that git ignores."""
        files.remove_folder(self.extra(key))
        if self.extra(draft.key).exists():
            shutil.copytree(self.extra(draft.key), self.extra(key), symlinks=True)
        return self.save(replace(draft, key=key, folder=""))

    def drop(self, key: str) -> None:
        with self._lock:
            if self._drafts.pop(key, None):
                self._file.put(self._drafts)
        files.remove_folder(self.extra(key))
