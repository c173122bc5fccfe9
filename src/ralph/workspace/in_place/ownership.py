"""Telling the user's ignored files from those that an agent made or edited while it worked in their checkout."""

import contextlib
import filecmp
import time
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from ralph.journal.events import Emit, Notice
from ralph.system import files
from ralph.system.files import FileName, StateFile
from ralph.system.repo.checkout import Checkout
from ralph.text import listing
from ralph.workspace import local_files
from ralph.workspace.local_files import Files, LocalFiles

_MOST_KEPT = 500 * 10**6  # bytes


class _Ownership(Struct, frozen=True):
    users: frozenset[FileName]  # the user's files, when an agent last began to work here
    until: float | None  # when it stopped; None while it works

    def is_saved_since(self, file: Path) -> bool:
        return self.until is not None and file.lstat().st_ctime > self.until


def users_files(origin: Checkout) -> Files:
    """List the ignored files of a checkout, less those that an agent made there."""
    found = local_files.scan(origin.root, origin.ignored())
    if note := _note(origin).get():
        return {path: file for path, file in found.items() if path in note.users or note.is_saved_since(file.source)}
    return found


def use_before_edits(origin: Checkout, local: LocalFiles, emit: Emit) -> None:
    """Give the checks the user's files as they were before an agent worked here, and say where each version is."""
    if earlier := _before_edits(origin):
        local.add(earlier)
        text = (
            f"{listing(earlier)} changed while an agent worked here. Your checkout has the change, but the checks get "
            f"the version in {_copies(origin)}. If the change is yours, save or `touch` the file before the next run."
        )
        emit(Notice(text, "warning"))


def _before_edits(origin: Checkout) -> Files:
    """Give the user's own version of each file that changed while an agent worked here, and not since."""
    note = _note(origin).get()
    if note is None or note.until is None:
        return {}
    found = {}
    for path, copy in local_files.stored_in(_copies(origin)).items():
        file = origin.root / path
        if (
            file.is_file()
            and copy.source.is_file()
            and not (note.is_saved_since(file) or filecmp.cmp(file, copy.source))
        ):
            found[path] = copy
        else:  # it may be a secret, so no copy stays without need
            copy.source.unlink()
    return found


@contextlib.contextmanager
def agent_at_work(origin: Checkout, local: LocalFiles, emit: Emit) -> Iterator[None]:
    """Keep the user's files as they are, and note that what appears or changes meanwhile is not theirs."""
    users = frozenset((*local.files, *local.built, *local.too_large))
    originals = {path: file for path, file in local.files.items() if not file.is_shared}
    copies = local_files.store(_copies(origin), local_files.within(originals, _MOST_KEPT))
    local.add(copies)
    _note(origin).put(_Ownership(users, until=None))
    try:
        yield
    finally:
        for path, copy in copies.items():
            if local.files[path] == copy:
                local.add({path: originals[path]})
            else:  # a judge has allowed the agent's version
                files.remove(copy.source)
        with contextlib.suppress(OSError):  # a full disk may be why the run ends
            _note(origin).put(_Ownership(users.union(local.files), until=time.time()))
            use_before_edits(origin, local, emit)


def agent_is_gone(origin: Checkout) -> None:
    """Note that the agent of a run that died works here no more, so that later edits are the user's."""
    note = _note(origin).get()
    if note and note.until is None:
        _note(origin).put(_Ownership(note.users, until=time.time()))
        _before_edits(origin)


def _copies(origin: Checkout) -> Path:
    return origin.state / "before-edits"


def _note(origin: Checkout) -> StateFile[_Ownership]:
    return StateFile(origin.state / "local-owners", _Ownership)
