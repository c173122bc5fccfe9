"""Making commits on a topic branch, in its worktree. As in a loop, agents work in private workspaces beside that."""

import contextlib
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ralph import prompts
from ralph.delivery.commits import Commit
from ralph.delivery.topic import TopicBranch
from ralph.errors import RalphError
from ralph.journal.events import Notice
from ralph.plans import Task
from ralph.run import engine, start
from ralph.run.session.session import Session
from ralph.run.session.stop import Stop
from ralph.run.sources.source import TaskList
from ralph.run.workspace.drafts import Draft, Tip
from ralph.system import files, interrupt
from ralph.system.repo import hook_files, merging, worktrees
from ralph.workspace import local_files
from ralph.workspace.supplies import Supplies

_CHECK_SECONDS = 1
_LFS_HOOK = re.compile(r'#!.*\ncommand -v git-lfs .*\ngit lfs [\w-]+ "\$@"\s*')


class CommitRequest(Struct, frozen=True):
    """A task for the engine. Its id is the same on every machine, and stands in its commit."""

    task: Task
    subject: str
    files: Mapping[str, bytes] = {}
    conflicts: tuple[str, ...] = ()  # if any, the tip is a merge with these files unresolved, and is replaced


class WorkBranch(TopicBranch):
    """A topic branch that the engine works on. It has a `session` for as long as it is `opened`."""

    session: Session
    after_attempt: Callable[[str, Draft], None] = staticmethod(lambda *_: None)  # gets the task's id too
    begun_elsewhere: Mapping[str, Draft] = {}  # by task; it counts if this machine has none

    @contextlib.contextmanager
    def opened(self, opener: Callable[..., AbstractContextManager[Session]]) -> Iterator[None]:
        """Open the worktree, and make it if need be. `opener` is `open_session` with command, flags and listeners."""
        with self.claimed():
            is_new = self._make_worktree()
            with opener(
                folder=self.session_folder,
                origin=self.project,
                defaults=self.repo.defaults,
                fresh=is_new,
                resume_command=self.resume,
            ) as self.session:
                if self.session.checkout.git.branch() != self.branch:
                    raise RalphError(
                        f"The worktree {self.own_folder} has left {self.branch}.", "Switch back to it there."
                    )
                self.session.start()
                yield

    def do(self, request: CommitRequest) -> Commit:
        """Take a request to a verified commit, unless the branch has it already. Raises `Stop` if it gets none."""
        session = self.session
        task = request.task
        if done := self.landed(task.id):
            return done
        source = TaskList(
            [task],
            lambda part: request.subject if part.id == task.id else f"feat: {part.title}",
            files=request.files,
            amend=bool(request.conflicts),
        )
        options = engine.Options(
            session.config.loop.max_iterations or engine.Options.limit,
            workspace=session.config.loop.workspace,
            local_gates=self.ci.local_gates,
            after_attempt=partial(self.after_attempt, task.id),
        )
        for path in request.files.keys() - session.checkout.tracked():
            files.remove(session.checkout.root / path)  # Ralph 1.1 put the user's copy there, in the commit's way
        self.set_up_for("prepare-commit-msg", "commit-msg", "post-commit")  # pre-commit runs in the workspace
        self._seed(request, source.draft_key(task))
        stop = engine.work(session, source, options)
        if done := self.landed(task.id):
            return done
        raise stop if stop.reason != "complete" else Stop("limit", f"The commit of {task.id} has left the branch.")

    def move(self, commit: str, why: str) -> None:
        """Point the branch, and the files, at a commit. Unfinished work is kept, and later replayed on top."""
        main = self.session.main
        main.settle()
        start.set_aside(self.session)
        main.advance(Tip(commit, main.git.tree(commit)), why)

    def set_up_for(self, *hooks: str) -> None:
        """Give the worktree its dependencies and the user's files, if one of these hooks may need them there."""
        git = self.session.checkout.git
        folder = Path(hook_files.record(git).folder)
        if any(_runs_something(folder / name) or git.configured_hooks(name) for name in hooks):
            self._supplies.furnish(self.session.checkout, git.tree(self.ref))

    def lend(self, path: str, text: str) -> None:
        """Write a file that git ignores, and have the agent's workspace get it too."""
        checkout = self.session.checkout
        files.write(checkout.folder / path, text)
        self._supplies.allow(local_files.scan(checkout.root, [checkout.relative(path)]))

    @property
    def _supplies(self) -> Supplies:
        return self.session.trees(local_gates=self.ci.local_gates).supplies

    def render(self, template: str, **values: object) -> str:
        return prompts.render(self.session.folder, template, **values).strip()

    def say(self, text: str) -> None:
        self.session.emit(Notice(text))

    def warn(self, text: str) -> None:
        self.session.emit(Notice(text, "warning"))

    def sleep(self, seconds: float) -> None:
        """Wait, unless `ralph stop` or `--max-time` cuts it short."""
        until = time.time() + seconds
        while (left := until - time.time()) > 0:
            self.session.check()
            interrupt.sleep(min(left, _CHECK_SECONDS))

    def _seed(self, request: CommitRequest, key: str) -> None:
        main = self.session.main
        begun = self.begun_elsewhere.get(request.task.id)
        if not main.drafts.get(key) and (begun or request.conflicts):
            tip = main.settle()
            main.drafts.save(replace(begun or Draft(key, tip, tip.tree), key=key, conflicts=request.conflicts))

    def _make_worktree(self) -> bool:
        """Make the worktree unless it is there, and tell whether it is new."""
        making = self.state_file("making", bool)
        self.require_free()
        base = self.fetch_base()
        if self.has_worktree and not making.get():
            return False
        # Better to fail now than once the work is paid for.
        self.repo.upstream.rehearse_push(base, self.ref)
        merging.merge(self.git, base, base)
        making.put(True)
        if not self.tip():
            self.state_file("made", bool).put(True)
        worktrees.remove(self.git, self.own_folder)
        worktrees.add(self.git, self.own_folder, self.tip() or self.fetch() or base, self.branch)
        making.clear()
        return True


def _runs_something(hook: Path) -> bool:
    """Tell whether a hook is there, and is more than what husky and Git LFS put in for every project."""
    script = files.read_text(hook)
    if script.rstrip().endswith('/h"'):  # husky's stub, which runs the user's script of that name if there is one
        return hook.parent.with_name(hook.name).exists()
    return bool(script) and not (hook.parent.name == "hooks" and _LFS_HOOK.fullmatch(script))
