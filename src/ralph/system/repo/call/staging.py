"""What an agent said through git's index that its files do not show: `git add -f` and `git rm --cached`."""

from collections.abc import Collection

from msgspec import Struct

from ralph.system.repo import caches, position
from ralph.system.repo.git import Git


class Staged(Struct, frozen=True):
    added: list[str] = []  # although git ignores them, or an earlier attempt had stopped tracking them
    untracked: list[str] = []  # they are out of the index, and still there


def read(git: Git, untracked_before: Collection[str], *, is_rewound: bool) -> Staged:
    """Compare the index with the one from before the call.

    An index that `is_rewound` to an older commit lacks files that nobody meant to untrack, so then only those count
    that git now ignores. An empty one says nothing.
    """
    before = set(git.fields("ls-files", "-z", env={"GIT_INDEX_FILE": str(position.saved_index(git))}))
    is_readable, listed = git.ask("ls-files", "-z")
    after = set(listed.split("\0")[:-1])
    if not is_readable or not after:
        return Staged(untracked=list(untracked_before))
    added = after.intersection(untracked_before)
    added |= git.ignored_among(path for path in after - before if not caches.is_cache(path))
    untracked = {path for path in before - after if _is_file(git, path)}
    if is_rewound:
        untracked &= {*git.ignored_among(untracked), *untracked_before}
    return Staged(sorted(path for path in added if _is_file(git, path)), sorted(untracked))


def _is_file(git: Git, path: str) -> bool:
    return (git.root / path).is_symlink() or (git.root / path).is_file()
