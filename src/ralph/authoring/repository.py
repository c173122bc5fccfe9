"""The first commit of a folder that had no repository, or an unused one."""

import os
from collections.abc import Iterable
from pathlib import Path

from pathspec import GitIgnoreSpec

from ralph.system import artifacts
from ralph.system.repo.checkout import Checkout
from ralph.system.repo.git import Git

_MOST_FILES = 2000
_MOST_BYTES = 50 * 2**20


def is_unused(git: Git) -> bool:
    """Tell whether there is no commit and nothing staged, as after `git init` or a project generator."""
    return not (git("rev-list", "--all", "--max-count=1") or git.fields("ls-files", "-z"))


def commit_first(git: Git, written: Iterable[Path]) -> list[str]:
    """Commit the project, since the loop works only on tracked files. Returns what stays out, as private or bulky."""
    git.exclude(*artifacts.NEVER_COMMITTED, "venv/")
    checkout = Checkout(git)
    checkout.reset(None)
    ours = set(map(checkout.relative, written))
    theirs = [path for path in checkout.untracked() if path not in ours]
    private = GitIgnoreSpec.from_lines(Path(__file__).with_name("private.txt").read_text("utf-8").splitlines())
    bulky = len(theirs) > _MOST_FILES or sum(os.lstat(git.root / path).st_size for path in theirs) > _MOST_BYTES
    left_out = [path for path in theirs if bulky or private.match_file(path)]
    checkout.foreign.add(left_out)
    tree = checkout.snapshot()
    git("update-ref", "HEAD", git.commit(tree, [], "Start the project", sign=True))
    git("read-tree", "--reset", "HEAD")
    return left_out
