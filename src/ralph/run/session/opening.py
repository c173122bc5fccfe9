"""Taking hold of a checkout. Resuming is the normal way to start: whatever a dead run left is put right first."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from ralph import config, prompts
from ralph.errors import RalphError, explain
from ralph.journal.events import Emit, Event, Notice
from ralph.journal.store import Journal
from ralph.run.session.session import Session
from ralph.run.session.stop import Stop
from ralph.run.workspace import in_place, private
from ralph.run.workspace.main_checkout import MainCheckout
from ralph.system import files, process, secrets, state, watchdog
from ralph.system.repo.checkout import Checkout
from ralph.system.repo.git import Git
from ralph.system.repo.work_tree import LARGEST_FILE
from ralph.workspace.in_place import recovery

MOST_FILES = 100_000  # in a folder that git does not track
_RUNTIME_FILES = ("**/.ralph/session.json*", "**/.ralph/diagnostic-*.json", "**/.ralph/dashboard.html", "*.ralph-tmp")
_SECRETS = "**/.wralph/secrets.yaml"  # the .gitignore beside it may be on this branch alone


@contextlib.contextmanager
def open_session(
    folder: Path,
    command: str,
    flags: Mapping[str, object] | None = None,
    listeners: Iterable[Emit] = (),
    *,
    origin: Path | None = None,
    defaults: Mapping[str, object] | None = None,
    shadow: bool = False,
    needs_git: bool = False,
    fresh: bool = False,
    resume_command: str = "",
) -> Iterator[Session]:
    """Lock a checkout and open a session on it. A run that began in the block is ended, however the block ends.

    `origin` is the project whose settings and prompts apply.
    With `shadow`, or outside a repository, Ralph keeps its history of the folder to itself.
    """
    folder = folder.resolve()
    git = Git.require(folder) if needs_git else Git.find(folder)
    secrets.learn_env_files(origin or folder)
    with contextlib.ExitStack() as stack:
        lock = stack.enter_context(watchdog.lock(state.checkout_folder(folder, git)))
        stack.enter_context(process.awake())
        journal = stack.enter_context(contextlib.closing(Journal(folder, git)))
        main = MainCheckout(Checkout(git, folder) if git and not shadow else _shadow(folder, git))
        found: list[Event] = [Notice(journal.warning, "warning")] if journal.warning else []
        if git:
            git.exclude(*_RUNTIME_FILES, _SECRETS)
        _recover(main, found.append, fresh=fresh)
        stack.enter_context(recovery.watched(main.checkout, lock))

        def load_config() -> config.Config:
            with _as_verified(main):
                prompts.load(folder, origin)
                return config.load(origin or folder, flags, defaults)

        resume_command = resume_command or f"ralph {command}"
        session = Session(main, journal, command, resume_command, fresh, origin, load_config, list(listeners))
        stack.callback(session.leave)
        for event in found:
            session.emit(event)
        try:
            yield session
        except BaseException as error:
            if session.started:
                session.finish(_as_stop(error))
            raise
        if session.started:
            session.finish(Stop("complete", ""))


def _as_stop(error: BaseException) -> Stop:
    if isinstance(error, Stop):
        return error
    if isinstance(error, Exception):
        explained = explain(error)
        return Stop("error", explained.cause, explained.cure)
    return Stop("interrupted", "Interrupted. The work is kept.")


def _shadow(folder: Path, host: Git | None) -> Checkout:
    checkout = Checkout.shadow(folder, host)
    if host:  # its ignore rules may lie above the folder
        prefix = "" if folder == host.root else f"{folder.relative_to(host.root).as_posix()}/"
        ignored = (path.removeprefix(prefix) for path in Checkout(host).ignored() if path.startswith(prefix))
        checkout.foreign.add(filter(None, ignored))
    new = checkout.untracked()
    if len(new) > MOST_FILES:
        raise RalphError(
            f"{folder} holds more than {MOST_FILES:,} files, too many to keep track of.",
            "Work in the project's own folder, or list the bulk in a .gitignore.",
        )
    checkout.foreign.add(path for path in new if (folder / path).lstat().st_size > LARGEST_FILE)
    return checkout


def _recover(main: MainCheckout, emit: Emit, *, fresh: bool) -> None:
    in_place.recover(main, emit, fresh=fresh)
    for draft in main.drafts.all():
        if not (main.git.resolve(f"{draft.tree}^{{tree}}") and main.git.resolve(f"{draft.base.commit}^{{commit}}")):
            main.drafts.drop(draft.key)  # `ralph clean` and git's collector have taken it
    private.recover(main, emit)
    files.remove_folder(main.home.state / "stand-in")


@contextlib.contextmanager
def _as_verified(main: MainCheckout) -> Iterator[None]:
    """Hide what unfinished work has done to the settings and the prompts."""
    checkout = main.checkout
    work, _ = main.survey()
    guarded = (checkout.relative(config.FILE), checkout.relative(prompts.OVERRIDES))
    changes = checkout.changes(main.tip.tree, checkout.indexed()) if work else []
    before = {each.path: each.old for each in changes if each.path in work and each.path.startswith(guarded)}
    with checkout.swapped(checkout.overlay(checkout.indexed(), before)):
        yield
