"""Commits as git lists them, with Ralph's trailers."""

import hashlib
import re
from collections.abc import Sequence

from msgspec import Struct

from ralph.system.repo.git import Git

_FIELDS = ("%H", "%P", "%T", "%an", "%ae", "@%ad", "@%cd", "%B")
_AUTHORSHIP = ("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE")


class Commit(Struct, frozen=True):
    id: str
    parents: tuple[str, ...]
    tree: str
    authorship: dict[str, str]  # the variables with which git gives another commit this one's author and dates
    message: str

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]

    @property
    def is_merge(self) -> bool:
        return len(self.parents) > 1

    @property
    def task(self) -> str:
        """The id of the task that it lands. It is empty for anyone else's commit."""
        return self.trailer("Task")

    @property
    def summary(self) -> str:
        """The message between its subject and Ralph's trailers."""
        return self.message.partition("\n")[2].partition("Ralph-Task:")[0].strip()

    @property
    def is_record(self) -> bool:
        """Whether Ralph made it only to commit its own files."""
        return self.subject.startswith("chore: record ") and self.message.strip() == self.subject

    def trailer(self, name: str) -> str:
        found = re.search(rf"^Ralph-{name}: (.*)$", self.message, re.MULTILINE)
        return found[1] if found else ""


def between(git: Git, tip: str, excluded: Sequence[str], *options: str) -> list[Commit]:
    """List the commits that `tip` has and the excluded ones lack, parents first."""
    options += ("-z", "--reverse", "--topo-order", "--date=raw", "--no-show-signature", "--encoding=UTF-8")
    fields = git.fields("log", *options, f"--format={'%x00'.join(_FIELDS)}", tip, "--not", *excluded, "--")
    rows = (fields[start : start + len(_FIELDS)] for start in range(0, len(fields), len(_FIELDS)))
    return [
        Commit(id, tuple(parents.split()), tree, dict(zip(_AUTHORSHIP, authorship, strict=True)), message)
        for id, parents, tree, *authorship, message in rows
    ]


def digest(*parts: str) -> str:
    """Make a short name for some texts, the same on every machine."""
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:16]


def patch_ids(git: Git, commits: Sequence[str]) -> dict[str, str]:
    """Map each commit that exists and changes something to an id of its change, which a rebase leaves the same."""
    listed = "".join(f"{commit}\n" for commit in commits).encode()
    options = ("--no-walk", "--ignore-missing", "--stdin", "--patch", "--binary", "--no-ext-diff", "--no-textconv")
    patches = git.raw("log", *options, "--format=commit %H", stdin=listed) if commits else b""
    pairs = (line.split() for line in git("patch-id", "--stable", stdin=patches).splitlines())
    return {commit: patch for patch, commit in pairs}
