"""Files that the gates would see and that a commit cannot hold. Work must not rest on them."""

import re
from pathlib import Path

from msgspec.structs import replace

from ralph.journal.events import Finding
from ralph.loop.task.job import Job
from ralph.loop.workspace.drafts import Draft
from ralph.system import files
from ralph.system.repo.checkout import Checkout
from ralph.system.repo.custody import Returned
from ralph.text import listing
from ralph.verify.rules import hidden, paths

_LARGEST_FILE = 100 * 2**20
_REPORT = re.compile(r"(?i).*(?:report|result|coverage|junit|output)[^/]*|.*\.(?:log|out|xml|html|info|lcov|prof)")


def sort_out(checkout: Checkout, draft: Draft, returned: Returned) -> tuple[Draft, Returned]:
    """Decide whose the untracked files are that changed during a call."""
    changed, restored = dict(returned.overwritten), list(returned.restored)
    borrowed = {}
    for path, copy in returned.overwritten.items():
        file = checkout.root / path
        if path in checkout.produced:  # a gate made it; now the agent has, unless by running that gate
            del changed[path]
            checkout.foreign -= set() if _REPORT.fullmatch(path) else {path}
        elif paths.is_source(path):
            borrowed[path] = copy
        elif _is_replaced(old := files.read(Path(copy)), new := files.read(file)):  # the user may be editing it
            files.write(Path(copy), new or b"")
            files.write(file, old or b"")
            restored.append(f"{path} (what replaced it is {changed.pop(path)})")
    tree = checkout.snapshot() if checkout.produced.intersection(returned.overwritten) else draft.tree
    draft = replace(draft, tree=tree, borrowed=borrowed | draft.borrowed)
    return draft, replace(returned, overwritten=changed, restored=restored)


def objections(job: Job) -> list[Finding]:
    draft, checkout = job.draft, job.checkout
    if not checkout.is_user_repo:
        return []
    found = [
        Finding(
            "untracked",
            f"{path} is the user's untracked file, so a change to it cannot be committed.",
            f"Restore it from {copy}, and put your code in another file.",
        )
        for path, copy in draft.borrowed.items()
        if files.read(checkout.root / path) != files.read(Path(copy)) and checkout.is_foreign(path)
    ]
    if edited := checkout.edited_submodules():
        cure = "A commit here cannot hold them. Undo them, or give up if the task needs them."
        found.append(Finding("submodule", f"There are uncommitted edits in the submodule {listing(edited)}.", cure))
    if huge := _huge(checkout, draft):
        cure = "Forges refuse such a file, and history keeps it for good. Delete it, or have git ignore it."
        found.append(Finding("size", f"{listing(huge)} is larger than {_LARGEST_FILE // 2**20} MB.", cure))
    if ignored := note_hidden(job):
        found.append(hidden.finding(ignored))
    return found


def note_hidden(job: Job) -> list[str]:
    """The new sources that git ignores. They leave the tree with their draft, or they would pass for the user's."""
    allowed = job.session.config.rules.allow_ignored
    ignored = hidden.sources(job.checkout, job.draft.ignored_paths, allowed)
    job.main.drafts.save(replace(job.draft, hidden=tuple(ignored)))
    return ignored


def _huge(checkout: Checkout, draft: Draft) -> list[str]:
    """New files only, and by what git stores, which with LFS is little."""
    added = {each.path: each.new for each in checkout.changes(draft.base.tree, draft.tree) if each.new and not each.old}
    large = (path for path in added if (file := checkout.root / path).is_file() and file.stat().st_size > _LARGEST_FILE)
    return [path for path in large if int(checkout.git("cat-file", "-s", added[path].blob)) > _LARGEST_FILE]


def _is_replaced(old: bytes | None, new: bytes | None) -> bool:
    """Nothing of the old text is left, which is as good as removed."""
    return bool(old and old.strip()) and not any(word in (new or b"") for word in (old or b"").split()[:100])
