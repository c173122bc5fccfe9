"""Changes that an agent made and that a commit cannot hold. They must not be dropped in silence."""

import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from ralph.journal.events import Concern, Finding
from ralph.run.task.job import Job
from ralph.run.workspace.drafts import Draft
from ralph.system import files
from ralph.system.repo import merging, submodules
from ralph.system.repo.call import backups
from ralph.system.repo.call.agent_call import CallResult
from ralph.system.repo.checkout import Checkout
from ralph.system.repo.git import Git
from ralph.system.repo.submodule_work import is_published, snapshot_parent
from ralph.text import listing
from ralph.verify.rules import hidden, paths

_LARGEST_FILE = 100 * 2**20
_REPORT = re.compile(r"(?i).*(?:report|result|coverage|junit|output)[^/]*|.*\.(?:log|out|xml|html|info|lcov|prof)")


def sort_out(checkout: Checkout, draft: Draft, result: CallResult) -> tuple[Draft, CallResult]:
    """Decide whose the files are that changed during a call although no snapshot follows them."""
    changed = dict(result.overwritten)
    warnings = list(result.warnings)
    off_limits = {}
    adopted = []
    for path, copy in result.overwritten.items():
        if checkout.foreign.made_by_gate(path):  # now the agent has made it, unless by running that gate
            del changed[path]
            if not _REPORT.fullmatch(path):
                adopted.append(path)
        elif _is_as_good_as_removed(checkout, path, Path(copy)):
            del changed[path]
            theirs = f"{copy}.agent"
            shutil.copy2(checkout.root / path, theirs)
            files.write(checkout.root / path, Path(draft.borrowed.get(path, copy)).read_bytes())
            warnings.append(f"The agent replaced your {path}; Ralph put it back. The agent's version is {theirs}.")
        elif paths.is_source(path) or path in checkout.masked:
            off_limits[path] = copy
    if adopted:
        checkout.foreign.release(adopted)
        draft = replace(draft, tree=checkout.snapshot())
    draft = replace(draft, borrowed=off_limits | draft.borrowed)
    return draft, replace(result, overwritten=changed, warnings=warnings)


def objections(checkout: Checkout, draft: Draft) -> list[Finding]:
    """Find what the work needs that its commit could not hold."""
    cure = "Resolve the conflict so that both sides work."
    unresolved = merging.unresolved(checkout.git, draft.tree, draft.conflicts)
    found = [Finding("merge", f"{path} still holds conflict markers.", cure) for path in unresolved]
    if not checkout.is_user_repo:
        return found
    found += _edits_to_the_users_files(checkout, draft)
    if edited := [path for path, inner, commit in _moved_submodules(checkout, draft) if snapshot_parent(inner, commit)]:
        cure = "A commit here cannot hold them. Commit them inside the submodule if the task needs them, or undo them."
        found.append(Finding("submodule", f"There are uncommitted edits in the submodule {listing(edited)}.", cure))
    if huge := _huge(checkout, draft):
        cure = "Forges refuse such a file, and history keeps it for good. Delete it, or have git ignore it."
        found.append(Finding("size", f"{listing(huge)} is larger than {_LARGEST_FILE // 2**20} MB.", cure))
    if draft.hidden:
        found.append(hidden.finding(list(draft.hidden)))
    return found


def with_hidden(job: Job, checkout: Checkout) -> Draft:
    """Give the draft with its new sources that git ignores. They leave with it, or they would pass for the user's."""
    allowed = job.session.config.rules.allow_ignored
    return replace(job.draft, hidden=tuple(hidden.sources(checkout, job.draft.ignored_paths, allowed)))


def note_hidden(job: Job) -> Draft:
    return job.main.drafts.save(with_hidden(job, job.checkout))


def concerns(job: Job) -> list[Concern]:
    """Name the submodule commits that a fresh clone could not fetch."""
    return [
        Concern("environment", f"The commit {commit[:7]} of the submodule {path} is on no remote. Push it first.")
        for path, inner, commit in _moved_submodules(job.checkout, job.draft)
        if not is_published(inner, commit)
    ]


def _edits_to_the_users_files(checkout: Checkout, draft: Draft) -> list[Finding]:
    found = []
    for path, copy in draft.borrowed.items():
        if files.read(checkout.root / path) == files.read(Path(copy)):
            continue
        cure = f"Restore it from {copy}, and put your code in another file."
        if path in checkout.masked:
            message = f"{path} holds edits that the user hides from git, so a change to it cannot be committed."
            found.append(Finding("untracked", message, cure))
        elif path in checkout.foreign:
            message = f"{path} is the user's untracked file, so a change to it cannot be committed."
            found.append(Finding("untracked", message, cure))
    return found


def _moved_submodules(checkout: Checkout, draft: Draft) -> Iterator[tuple[str, Git, str]]:
    for change in checkout.changes(draft.base.tree, draft.tree):
        if change.new and change.new.is_submodule and (inner := submodules.at(checkout.root / change.path)):
            yield change.path, inner, change.new.blob


def _huge(checkout: Checkout, draft: Draft) -> list[str]:
    """New files only, and by what git stores, which with LFS is little."""
    found = []
    for change in checkout.changes(draft.base.tree, draft.tree):
        file = checkout.root / change.path
        if change.old or not change.new or not file.is_file() or file.stat().st_size <= _LARGEST_FILE:
            continue
        if int(checkout.git("cat-file", "-s", change.new.blob)) > _LARGEST_FILE:
            found.append(change.path)
    return found


def _is_as_good_as_removed(checkout: Checkout, path: str, copy: Path) -> bool:
    """Nothing of the user's text is left. A lesser change may be the user's own, in an editor."""
    file = checkout.root / path
    if not file.is_file() or file.is_symlink() or copy.is_symlink():
        return False
    if path in checkout.masked:
        return file.read_bytes() == checkout.git.read(checkout.indexed(), path)
    if paths.is_source(path) or copy.stat().st_size > backups.FILE_LIMIT:
        return False
    words = copy.read_bytes().split()[:100]
    new = file.read_bytes()
    return bool(words) and not any(word in new for word in words)
