"""Telling the user's ignored files from those that an agent made while it worked in their checkout."""

import contextlib
import os
import time
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from ralph.system import files
from ralph.system.files import StateFile
from ralph.system.repo.checkout import Checkout
from ralph.workspace import local_files
from ralph.workspace.local_files import Files, LocalFiles

_MOST_KEPT = 500 * 10**6  # bytes


class _Ownership(Struct, frozen=True):
    users: frozenset[bytes]  # the user's files, when an agent last began to work here
    until: float | None  # when it stopped; None if its run was killed


def users_files(origin: Checkout) -> Files:
    """List the ignored files of a checkout, less those that an agent made there."""
    found = local_files.scan(origin.root, origin.ignored())
    ownership = _note(origin).get()
    if ownership is None:
        return found

    def is_newer(path: str) -> bool:
        return ownership.until is not None and found[path].source.lstat().st_ctime > ownership.until

    return {path: file for path, file in found.items() if os.fsencode(path) in ownership.users or is_newer(path)}


@contextlib.contextmanager
def agent_at_work(origin: Checkout, local: LocalFiles, store: Path) -> Iterator[None]:
    """Keep the user's files in `store` as they are, and note that those which appear meanwhile are not theirs."""
    originals = dict(local.files)
    users = frozenset(map(os.fsencode, (*originals, *local.built, *local.too_large)))
    copied = {path: file for path, file in originals.items() if not file.is_shared}
    local.add(local_files.within(copied, _MOST_KEPT), keep_in=store)
    _note(origin).put(_Ownership(users, until=None))
    try:
        yield
    finally:
        local.add(originals)
        for path in originals:
            files.remove(store / path)
        with contextlib.suppress(OSError):  # a full disk may be why the run ends
            _note(origin).put(_Ownership(users.union(map(os.fsencode, local.files)), until=time.time()))


def _note(origin: Checkout) -> StateFile[_Ownership]:
    return StateFile(origin.state / "local-owners", _Ownership)
