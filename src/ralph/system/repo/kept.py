"""The refs under which Ralph keeps work. `git push --mirror` sends them, so none of them leads to a secret."""

import os
import re
import time

from ralph.system import secrets
from ralph.system.repo import trees
from ralph.system.repo.git import Git
from ralph.text import REDACTED

_LARGEST_SEARCHED = 4 * 2**20
_STAMP = "%Y%m%d-%H%M%S"
_STAMPED = re.compile(r"refs/ralph/kept/(\d{8}-\d{6})-")
_WHOLE = re.compile(r"^Ralph-Whole: (\w+)$", re.MULTILINE)


def ref_for(id: str) -> str:
    """Name the ref for a commit or a tree that is kept now."""
    return f"refs/ralph/kept/{time.strftime(_STAMP)}-{id[:7]}"


def time_of(ref: str) -> float:
    """Tell when a ref of `ref_for` was made, which may be years after its commit. For any other it is 0."""
    stamped = _STAMPED.match(ref)
    return time.mktime(time.strptime(stamped[1], _STAMP)) if stamped else 0


def put(git: Git, ref: str, commit: str, base: str | None) -> str:
    """Keep what a commit adds to `base` under a ref, and return the commit that the ref names.

    If that holds a secret, the ref names a copy without it. The commit itself is in the ref's log, which no push sends.
    """
    if found := _added_secrets(git, commit, base):
        point(git, ref, commit)
        subject = git("log", "-1", "--no-show-signature", "--format=%s", commit)
        message = f"{subject}\n\nSecrets are left out of this copy. {ref}@{{1}} has them.\n\nRalph-Whole: {commit}\n"
        commit = git.commit(_masked_tree(git, commit, base, found), [base] if base else [], _masked(message, found))
    point(git, ref, commit)
    return commit


def point(git: Git, ref: str, commit: str) -> str:
    """Point a ref at a commit as it is, and return the ref. Whatever it named before stays in its log."""
    git("update-ref", "--create-reflog", ref, commit)
    return ref


def whole(git: Git, commit: str) -> str:
    """Give the commit of which this one is a copy without secrets, if git still has it, and otherwise this one."""
    named = _WHOLE.search(git("log", "-1", "--no-show-signature", "--format=%B", commit))
    return (named and git.resolve(f"{named[1]}^{{commit}}")) or commit


def _added_secrets(git: Git, commit: str, base: str | None) -> set[str]:
    """Search the messages and the added lines. As in the diff rules, a very large file is searched for known values."""
    patches = "--patch", "--text", "--unified=0", "--root", "-m", "--no-ext-diff", "--no-textconv"
    messages = "--no-show-signature", "--format=diff --git%n%w(0,1,1)%B"  # each is a part, with its lines indented
    found = set()
    for part in git("log", *patches, *messages, f"{base}..{commit}" if base else commit).split("\ndiff --git"):
        added = "\n".join(line[1:] for line in part.split("\n") if line.startswith(("+", " ")))
        if len(added) > _LARGEST_SEARCHED:
            found.update(secrets.known_in(added))
        else:
            found.update(secret.value for secret in secrets.find(added))
    return found


def _masked_tree(git: Git, commit: str, base: str | None, found: set[str]) -> str:
    entries = {}
    for change in trees.changes(git, base or "", commit):
        if change.new and not change.new.is_submodule:
            content = os.fsdecode(git.load(change.new.blob) or b"")
            if (masked := _masked(content, found)) != content:
                entries[change.path] = trees.Entry(change.new.mode, git.save("blob", os.fsencode(masked)))
    return trees.overlay(git, git.tree(commit), entries)


def _masked(content: str, found: set[str]) -> str:
    for value in sorted(found, key=len, reverse=True):
        content = content.replace(value, REDACTED)
    return content
