"""The beginning and the end of an agent's call in a checkout.

What changes during a call is the agent's; what changes at any other time is the user's. The state before the call is
on disk before the agent starts, so that the watchdog can end the call if Ralph dies. Ending it can be repeated.
"""

import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from msgspec import Struct

from ralph.errors import RalphError
from ralph.system import artifacts, files
from ralph.system.files import FileName, StateFile
from ralph.system.repo import index, kept, position
from ralph.system.repo.checkout import Checkout
from ralph.system.repo.hook_files import HookFiles
from ralph.system.repo.position import Position
from ralph.workspace import adoption
from ralph.workspace.in_place import backups, history, private_refs, rewinding
from ralph.workspace.model import CallResult, Pinned

_CLOCK_SLACK = 0.02  # the clock of file times lags a little


class CallStart(Struct):
    """A checkout as an agent got it."""

    purpose: str
    foreign: list[FileName]
    protected: list[FileName]  # the user's untracked files
    pinned: Pinned
    position: Position | None = None
    hooks: HookFiles | None = None
    ignored: list[FileName] = []  # the user's ignored files
    untracked: list[FileName] = []  # files that the attempt has stopped tracking
    moved: dict[FileName, FileName] = {}  # the user's files, from where the agent has put them to where they were
    has_private_refs: bool = False
    began: float = 0
    is_staging_read: bool = False
    notices: list[str] = []  # what an end that was cut off has found so far
    warnings: list[str] = []


class AgentCall:
    def __init__(self, checkout: Checkout) -> None:
        self.checkout = checkout
        self.git = checkout.host or checkout.git  # the repository that the agent sees, if it sees any
        self.result = StateFile(checkout.state / "returned", CallResult)  # until the caller has dealt with it
        self._start = StateFile(checkout.state / "loan", CallStart)

    def begin(self, purpose: str, untracked: Sequence[str] = ()) -> None:
        """Save what the agent must not destroy. `untracked` is what earlier attempts have stopped tracking."""
        checkout = self.checkout
        loose = [path for path in checkout.untracked() if path not in checkout.pinned and path not in untracked]
        checkout.foreign.forget_missing(checkout.root)
        checkout.foreign.add([*loose, *untracked])
        saved = backups.save(checkout, loose)
        start = CallStart(
            purpose=purpose,
            foreign=list(checkout.foreign),
            protected=saved.untracked,
            pinned=checkout.contents(checkout.pinned),
            hooks=checkout.hooks,
            ignored=[path for path in saved.ignored if path not in untracked],
            untracked=list(untracked),
            began=time.time() - _CLOCK_SLACK,
        )
        if checkout.is_user_repo or checkout.host:
            position.save_index(self.git)
            start.position = position.look(self.git)
            start.has_private_refs = private_refs.suits(self.git)
        self._start.put(start)
        index.stage(checkout.git, dict.fromkeys(untracked))  # the agent sees them as it left them
        if start.has_private_refs:
            private_refs.enter(self.git)

    def look(self, scratch: Path) -> Checkout:
        """Give a view of the checkout whose snapshot is the tree that the call would end with now."""
        view = AgentCall(self.checkout.view(scratch))
        if start := self._start.get():
            view._decide_what_is_tracked(start)
        view.checkout.snapshot()
        return view.checkout

    def end(self) -> CallResult | None:
        """End the call, if one has begun. Whatever the agent did to git becomes plain changes to files."""
        start = self._start.get()
        checkout = self.checkout
        if start is None:
            return None
        if start.has_private_refs:
            private_refs.leave(self.git)
        checkout.foreign.add(start.foreign)
        checkout.pinned |= set(start.pinned)
        checkout.hooks = start.hooks
        if not start.is_staging_read:
            self._decide_what_is_tracked(start)
            self._start.put(start)
        result = CallResult(start.purpose, untracked=start.untracked, moved=start.moved)
        if start.position:
            self._restore_git(start.position, start, result)
        result.notices = start.notices
        result.warnings = start.warnings
        self._restore_files(start, result)
        self.result.put(result)
        for path, (before, _) in result.edits.items():
            if before is None:
                (checkout.root / path).unlink()
            else:
                files.write(checkout.root / path, before)
        self._start.clear()
        private_refs.discard(self.git)
        return result

    def end_late(self, *, keep_commits: bool) -> None:
        """End a call that outlived the watchdog too, as in a power cut. The user may have been here since."""
        start = self._start.get()
        if start and not start.has_private_refs and (before := start.position):
            now = position.look(self.git)
            if (now.branch, now.commit) != (before.branch, before.commit):
                if not keep_commits:
                    raise RalphError(
                        f"HEAD moved from {before.commit[:7]} to {now.commit[:7]} during or after a run that "
                        "crashed, and Ralph cannot tell whether you or the agent moved it.",
                        "If the commits are yours, run `ralph loop --fresh`. If they are the agent's, run "
                        f"`git reset {before.commit[:12]}` on {before.branch.removeprefix('refs/heads/')} "
                        "and start again: the files stay, and Ralph verifies them.",
                    )
                self._start.clear()
        self.end()

    def _decide_what_is_tracked(self, start: CallStart) -> None:
        """Follow the agent's index and the files that it has moved. Call it before either is put back."""
        checkout = self.checkout
        saved = start.protected + start.ignored
        known = set(saved)

        def is_the_users(path: str) -> bool:
            if path in known or path in checkout.foreign.listed:
                return True
            # In a folder that is too large to list, only a file's time shows whose it is.
            return path in checkout.foreign and (checkout.root / path).lstat().st_mtime < start.began

        start.moved = adoption.set_moved_aside(checkout, saved, partial(backups.find, checkout), start.warnings)
        checkout.track([path for path in _no_longer_ignored(checkout, saved) if not is_the_users(path)])
        start.untracked = adoption.follow_index(
            checkout,
            checkout.git if checkout.is_user_repo else None,
            start.untracked,
            start.warnings,
            base=start.position.commit if start.position else "",
            refs=private_refs.copy_of(checkout.git) if start.has_private_refs else None,
            is_the_users=is_the_users,
        )
        start.foreign = list(checkout.foreign)
        start.is_staging_read = True

    def _restore_git(self, before: Position, start: CallStart, result: CallResult) -> None:
        git = self.git
        events = rewinding.since(git, before, private_refs.new_commits(git) if start.has_private_refs else None)
        start.notices += history.keep_new_commits(self.checkout, git, before, events)
        start.warnings += history.warnings(git, before, events)
        result.orphans = [kept.point(git, kept.ref_for(commit), commit) for commit in events.dropped]
        self._start.put(start)
        result.unmerged = list(map(adoption.shown, rewinding.restore(git, before, events)))
        if self.checkout.is_user_repo:
            result.pulled = list(self.checkout.entries(before.commit, events.base))

    def _restore_files(self, start: CallStart, result: CallResult) -> None:
        checkout = self.checkout
        for path in start.pinned:
            if (checkout.root / path).is_dir():
                files.set_aside(checkout.root / path, "folder")
            if path in result.pulled:
                start.pinned[path] = checkout.git.read("HEAD", path)
        result.edits = adoption.edits(checkout, start.pinned)
        damage = backups.put_back(checkout, start.protected + start.ignored, set(start.ignored))
        ignored = {path: damage.changed.pop(path) for path in start.ignored if path in damage.changed}
        result.warnings += backups.Damage(changed=ignored, lost=damage.lost).warnings()
        result.tree = adoption.snapshot(checkout, start.began, result.warnings)
        result.restored = list(map(adoption.shown, damage.restored))
        result.overwritten = {adoption.shown(path): adoption.shown(copy) for path, copy in damage.changed.items()}
        result.hooks = checkout.restore_hooks()


def _no_longer_ignored(checkout: Checkout, saved: Sequence[str]) -> list[str]:
    """List the files in the user's ignored folders that git has stopped ignoring, so that they may be the agent's.

    In a folder that was too large to list, a new file cannot be told from a changed one. Unless it is build output, all
    of that stays the user's.
    """
    unlisted = {path for path in saved if path.endswith("/") and not artifacts.find(checkout.root, path)}
    folders = (path for path in checkout.foreign.listed - unlisted if path.endswith("/"))
    names = {path.removesuffix("/") for path in folders if not artifacts.is_never_committed(path)}
    opened = tuple(f"{name}/" for name in names - checkout.git.ignored_among(names))
    if not opened:
        return []
    return [path for path in checkout.untracked() if path.startswith(opened) and not path.endswith("/")]
