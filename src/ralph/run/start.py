"""From a checkout as the user left it to one that tasks can be worked in."""

from ralph.errors import RalphError
from ralph.gates import baseline
from ralph.journal.events import Landed, Landing, Notice
from ralph.run.session import summary
from ralph.run.session.session import Session
from ralph.run.sources.source import Source
from ralph.run.workspace import main_checkout
from ralph.system.repo import obstacles, position, trees
from ralph.system.repo.git import GitError


def check(session: Session, source: Source | None = None) -> set[str]:
    """Refuse a checkout in which Ralph's commits would take in, or get in the way of, the user's work.

    Returns the files of unfinished work that the user has staged, which `take_over` unstages.
    """
    checkout, git = session.checkout, session.checkout.git
    if position.unfinished(git):
        raise RalphError("A merge, rebase or cherry-pick is under way here.", "Finish or abort it, and start again.")
    checkout.pinned |= {checkout.relative(baseline.FILE), *(source.pinned if source else ())}
    work, changes = session.main.survey(pinned=True)
    session.main.check(changes)
    if session.main.user_may_edit or not checkout.is_user_repo:
        return set()
    staged = obstacles.staged(git, session.main.tip.tree)
    drafted = {path for path, _ in staged.items() & work.items()}  # the user has only run `git add` on unfinished work
    if only_staged := staged.keys() - drafted - {each.path for each in changes}:
        raise main_checkout.uncommitted(sorted(only_staged))
    return drafted


def take_over(session: Session, source: Source) -> None:
    """Check the checkout, and take unfinished work out of the user's index."""
    if drafted := check(session, source):
        committed = trees.files(session.checkout.git, session.main.tip.tree)
        session.checkout.stage_for_user({path: committed.get(path) for path in drafted})


def prepare(session: Session, source: Source) -> None:
    """Reconcile what earlier runs left, and commit Ralph's own files."""
    take_over(session, source)
    if source.name and (warning := summary.examine(session.folder)):
        session.emit(Notice(warning, "warning"))
    if session.checkout.is_user_repo:
        _try_signing(session)
    session.main.branch = session.checkout.git.branch() or ""
    _finish_landing(session, source)
    held = session.main.held.get() or []
    for edits in held:
        if edits.keys() & source.pinned:
            source.absorb(edits)
    if held:
        session.main.held.put([edits for edits in held if not edits.keys() & source.pinned])
    session.main.settle(pinned=True)
    if session.fresh and not session.started:
        start_over(session)


def start_over(session: Session) -> None:
    """Set aside all unfinished work, so that no task goes on with it."""
    set_aside(session)
    for draft in session.main.drafts.all():
        session.main.drafts.drop(draft.key)


def set_aside(session: Session) -> None:
    """Take any unfinished work out of the checkout. What `run` wrote in a folder is the user's to keep."""
    draft = session.main.drafts.in_place()
    if draft and not session.checkout.is_user_repo:
        session.main.drafts.drop(draft.key)
        session.main.settle()
    elif draft and (ref := session.main.lift(draft)):
        session.emit(Notice(f"Unfinished work was taken out of the checkout. It is kept in {ref}."))


def _try_signing(session: Session) -> None:
    try:
        session.checkout.git.commit(session.main.tip.tree, [], "A trial", sign=True)
    except GitError as error:
        cure = "Check that `git commit` works here with no terminal to ask on, or turn `commit.gpgsign` off."
        raise RalphError(f"Ralph could not make a commit. {error.cause}", cure) from error


def _finish_landing(session: Session, source: Source) -> None:
    """A run may have died between moving the branch and saying so."""
    journal = session.journal
    last = journal.last_run()
    if not last or session.started:
        return
    landing = journal.latest(Landing, run=last.run)
    if not landing:
        return
    told = {each.event.commit for each in journal.read(Landed, run=landing.run, after=landing.seq)}
    for landed in landing.event.landed:
        if landed.commit not in told and session.checkout.git.contains("HEAD", landed.commit):
            source.recover(landed)
            journal.append(landing.run, landed)
