"""Commits as git lists them, with Ralph's trailers."""

import hashlib
import re
from collections.abc import Sequence

from msgspec import Struct

from ralph.system.repo.git import Git

_FORMAT = "--format=%H%n%P%n%T%n%an%n%ae%n@%ad%n@%cd%n%B"
_AUTHORSHIP = ("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE")


class Commit(Struct, frozen=True):
    id: str
    parents: list[str]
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

    def trailer(self, name: str) -> str:
        found = re.search(rf"^Ralph-{name}: (.*)$", self.message, re.MULTILINE)
        return found[1] if found else ""


def between(git: Git, tip: str, excluded: Sequence[str], *options: str) -> list[Commit]:
    """List the commits that `tip` has and the excluded ones lack, parents first."""
    options += ("-z", "--reverse", "--topo-order", "--date=raw", "--no-show-signature", "--encoding=UTF-8")
    found = []
    for record in git.fields("log", *options, _FORMAT, tip, "--not", *excluded, "--"):
        id, parents, tree, *authorship, message = record.split("\n", 7)
        found.append(Commit(id, parents.split(), tree, dict(zip(_AUTHORSHIP, authorship, strict=True)), message))
    return found


def digest(*parts: str) -> str:
    """Make a short name for some texts, the same on every machine."""
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:16]
