"""The beginning and the end of an agent's call in a checkout.

What changes during a call is the agent's; what changes at any other time is the user's. The state before the call is
on disk before the agent starts, so that the watchdog can end the call if Ralph dies. Ending it can be repeated.
"""

import time
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ralph.errors import RalphError
from ralph.system import artifacts, files
from ralph.system.files import FileName, StateFile
from ralph.system.repo import index, position
from ralph.system.repo.checkout import Checkout
from ralph.system.repo.git import Git
from ralph.system.repo.hook_files import HookFiles
from ralph.system.repo.position import Position
from ralph.workspace import adoption
from ralph.workspace.in_place import backups, history, private_refs, rewinding
from ralph.workspace.model import CallResult

_CLOCK_SLACK = 0.02  # the clock of file times lags a little


class CallStart(Struct, frozen=True):
    """A checkout as an agent got it."""

    purpose: str
    position: Position | None
    foreign: list[FileName]
    protected: list[FileName]  # the user's untracked files
    pinned: dict[str, bytes | None]
    hooks: HookFiles | None = None
    ignored: list[FileName] = []  # the user's ignored files
    untracked: list[FileName] = []  # files that the attempt has stopped tracking
    moved: dict[FileName, FileName] = {}  # the user's files, from where the agent has put them to where they were
    has_private_refs: bool = False
    settings: bytes | None = None  # the repository's own
    remotes: dict[str, str] = {}  # the tips of the remote branches
    began: float = 0
    is_staging_read: bool = False
    notices: list[str] = []  # what an end that was cut off has found so far
    warnings: list[str] = []


class AgentCall:
    def __init__(self, checkout: Checkout) -> None:
        self.checkout = checkout
        self.git = checkout.git if checkout.is_user_repo else checkout.host  # the repository that the agent sees
        self.result = StateFile(checkout.state / "returned", CallResult)  # until the caller has dealt with it
        self._start = StateFile(checkout.state / "loan", CallStart)

    def begin(self, purpose: str, untracked: Sequence[str] = ()) -> None:
        """Save what the agent must not destroy. `untracked` is what earlier attempts have stopped tracking."""
        checkout = self.checkout
        loose = [path for path in checkout.untracked() if path not in checkout.pinned and path not in untracked]
        checkout.foreign.forget_missing(checkout.root)
        checkout.foreign.add([*loose, *untracked])
        protected, ignored = backups.save(checkout, loose)
        if self.git:
            position.save_index(self.git)
        start = CallStart(
            purpose=purpose,
            position=position.look(self.git) if self.git else None,
            foreign=list(checkout.foreign),
            protected=protected,
            pinned={path: files.read(checkout.root / path) for path in checkout.pinned},
            hooks=checkout.hooks,
            ignored=[path for path in ignored if path not in untracked],
            untracked=list(untracked),
            has_private_refs=bool(self.git and private_refs.suits(self.git)),
            settings=files.read(self.git.common / "config") if self.git else None,
            remotes=history.remote_tips(self.git) if self.git else {},
            began=time.time() - _CLOCK_SLACK,
        )
        self._start.put(start)
        index.stage(checkout.git, dict.fromkeys(untracked))  # the agent sees them as it left them
        if self.git and start.has_private_refs:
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
        if self.git and start.has_private_refs:
            private_refs.leave(self.git)
        checkout.foreign.add(start.foreign)
        checkout.pinned |= set(start.pinned)
        checkout.hooks = start.hooks
        if not start.is_staging_read and (decided := self._decide_what_is_tracked(start)) != start:
            start = replace(decided, foreign=list(checkout.foreign), is_staging_read=True)
            self._start.put(start)
        result = CallResult(
            start.purpose,
            "",
            untracked=start.untracked,
            moved=start.moved,
            notices=start.notices,
            warnings=start.warnings,
        )
        if self.git and start.position:
            result = self._restore_git(self.git, start.position, start, result)
        result = self._restore_files(start, result)
        self.result.put(result)
        checkout.warnings.clear()
        for path, (before, _) in result.edits.items():
            if before is None:
                (checkout.root / path).unlink()
            else:
                files.write(checkout.root / path, before)
        self._start.clear()
        if self.git:
            private_refs.discard(self.git)
        return result

    def end_late(self, *, keep_commits: bool) -> None:
        """End a call that outlived the watchdog too, as in a power cut. The user may have been here since."""
        start = self._start.get()
        if start and start.position and self.git and not start.has_private_refs:
            before = start.position
            now = position.look(self.git)
            if (now.branch, now.commit) != (before.branch, before.commit):
                if keep_commits:
                    self._start.clear()
                    return
                raise RalphError(
                    f"HEAD moved from {before.commit[:7]} to {now.commit[:7]} during or after a run that "
                    "crashed, and Ralph cannot tell whether you or the agent moved it.",
                    "If the commits are yours, run `ralph loop --fresh`. If they are the agent's, run "
                    f"`git reset {before.commit[:12]}` on {before.branch.removeprefix('refs/heads/')} "
                    "and start again: the files stay, and Ralph verifies them.",
                )
        self.end()

    def _decide_what_is_tracked(self, start: CallStart) -> CallStart:
        """Follow the agent's index and the files that it has moved. Call it before either is put back."""
        checkout = self.checkout
        saved = [*start.protected, *start.ignored]
        moved = adoption.set_moved_aside(checkout, saved, lambda path: backups.find(checkout, path))
        known = set(saved)
        exposed = [path for path in _no_longer_ignored(checkout, saved) if path not in known]
        checkout.track([path for path in exposed if not self._is_the_users(path, start)])

        def is_rewound() -> bool:
            assert start.position
            head = private_refs.last_head(checkout.git) if start.has_private_refs else "HEAD"
            return not checkout.git.contains(head, start.position.commit)

        untracked, refused = adoption.follow_index(
            checkout,
            checkout.git if checkout.is_user_repo else None,
            start.untracked,
            is_rewound=is_rewound,
            is_the_users=lambda path: path in known or self._is_the_users(path, start),
        )
        warnings = start.warnings + adoption.warnings(moved=moved, refused=refused)
        return replace(start, untracked=untracked, moved=moved, warnings=warnings)

    def _is_the_users(self, path: str, start: CallStart) -> bool:
        """Tell whether a file is the user's. In a folder that is too large to list, only its time shows that."""
        foreign = self.checkout.foreign
        if foreign.lists(path):
            return True
        return path in foreign and (self.checkout.root / path).lstat().st_mtime < start.began

    def _restore_git(self, git: Git, before: Position, start: CallStart, result: CallResult) -> CallResult:
        private = private_refs.new_commits(git) if start.has_private_refs else None
        events = rewinding.since(git, before, private)
        notices = history.keep_new_commits(self.checkout, git, before, events)
        orphans = [history.keep(git, commit) for commit in events.dropped]
        warnings = history.warnings(before, events)
        if start.settings is not None:
            warnings += history.outward_changes(git, start.settings, start.remotes)
        if notices or warnings:
            self._start.put(replace(start, notices=start.notices + notices, warnings=start.warnings + warnings))
        unmerged = rewinding.restore(git, before, events)
        pulled = self.checkout.entries(before.commit, events.base) if self.checkout.is_user_repo else {}
        return replace(
            result,
            orphans=orphans,
            unmerged=list(map(adoption.shown, unmerged)),
            pulled=list(pulled),
            notices=result.notices + notices,
            warnings=result.warnings + warnings,
        )

    def _restore_files(self, start: CallStart, result: CallResult) -> CallResult:
        checkout = self.checkout
        edits = {}
        for path, before in start.pinned.items():
            if (checkout.root / path).is_dir():
                files.set_aside(checkout.root / path, "folder")
            if path in result.pulled:
                before = checkout.git.read("HEAD", path)
            if (after := files.read(checkout.root / path)) != before:
                edits[path] = before, after
        restored, changed, lost = backups.put_back(checkout, start.protected + start.ignored, set(start.ignored))
        ignored = {path: changed.pop(path) for path in start.ignored if path in changed}
        warnings = backups.warnings("the agent's call", restored=[], changed=ignored, lost=lost)
        tree, left_out = adoption.snapshot(checkout, start.began)
        return replace(
            result,
            tree=tree,
            edits=edits,
            restored=list(map(adoption.shown, restored)),
            overwritten={adoption.shown(path): adoption.shown(copy) for path, copy in changed.items()},
            hooks=checkout.restore_hooks(),
            warnings=[*(checkout.warnings.get() or []), *result.warnings, *warnings, *left_out],
        )


def _no_longer_ignored(checkout: Checkout, saved: Sequence[str]) -> list[str]:
    """List the files in the user's ignored folders that git has stopped ignoring, so that they may be the agent's.

    In a folder that was too large to list, a new file cannot be told from a changed one. Unless it is build output, all
    of that stays the user's.
    """
    unlisted = {path for path in saved if path.endswith("/") and not artifacts.find(checkout.root, path)}
    names = set()
    for path in checkout.foreign:
        if path.endswith("/") and not (path in unlisted or artifacts.is_never_committed(path)):
            names.add(path.removesuffix("/"))
    opened = tuple(f"{name}/" for name in names - checkout.git.ignored_among(names))
    if not opened:
        return []
    return [path for path in checkout.untracked() if path.startswith(opened) and not path.endswith("/")]
