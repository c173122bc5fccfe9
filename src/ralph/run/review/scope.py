"""Which changes a review covers."""

from collections.abc import Iterator

from ralph.journal.events import Landed, ReviewEnded, ReviewStarted
from ralph.journal.store import Record
from ralph.run import start
from ralph.run.session.session import Session
from ralph.run.workspace import own
from ralph.system.repo.checkout import FileChange

WHOLE_PROJECT = ""  # in place of a base
_LOOK_BACK = 10_000  # commits
_MOST_STORIES = 40


def branch(session: Session) -> str:
    return session.checkout.git.branch() or "HEAD"


def unfinished(session: Session) -> Record[ReviewStarted] | None:
    """Find this branch's last review, if it failed or was cut short."""
    name, since = branch(session), _last_pass(session)
    starts = [each for each in session.journal.read(ReviewStarted, after=since) if each.event.branch == name]
    return starts[-1] if starts else None


def tree(session: Session, *, as_is: bool = False) -> str:
    """Return the tree to review: the tip, or with `as_is` all that git tracks."""
    if as_is:
        session.main.survey()
        tracked = set(session.checkout.git.fields("ls-files", "-z"))
        return session.checkout.snapshot(adopt=False, include=tracked.__contains__)
    start.set_aside(session)
    return session.main.settle().tree


def base(session: Session, tree: str) -> str | None:
    """Find the commit where the work in `tree` began, if there is such work."""
    return next((commit for commit in _beginnings(session) if changes(session, commit, tree)), None)


def changes(session: Session, base: str, tree: str) -> list[FileChange]:
    """List what has changed, without Ralph's own files."""
    checkout, is_own = session.checkout, own.test(session.checkout)
    return [each for each in checkout.changes(base, tree) if each.path not in checkout.pinned and not is_own(each.path)]


def stories(session: Session, base: str) -> list[Landed]:
    """List the tasks whose commits are under review, the latest ones if there are very many."""
    span = f"{base}..HEAD" if base else "HEAD"
    commits = set(session.checkout.git.ask("rev-list", f"--max-count={_LOOK_BACK}", span)[1].split())
    landings = (each.event for each in session.journal.read(Landed))
    return [landed for landed in landings if landed.plan and landed.commit in commits][-_MOST_STORIES:]


def _beginnings(session: Session) -> Iterator[str]:
    """Yield the commits where the work may have begun, the likeliest first."""
    git = session.checkout.git
    default = git.default_branch()
    if default and default != git.branch():
        # Either may lag behind the other, and git picks the later fork.
        tips = filter(None, map(git.resolve, (f"refs/heads/{default}", f"refs/remotes/origin/{default}")))
        if commit := git.ask("merge-base", "HEAD", *tips)[1]:
            yield commit
    if (last := unfinished(session)) and (last.event.base == WHOLE_PROJECT or git.contains("HEAD", last.event.base)):
        yield last.event.base
    landed = {each.event.commit for each in session.journal.read(Landed, after=_last_pass(session))}
    history = git.ask("rev-list", "--first-parent", "--reverse", f"--max-count={_LOOK_BACK}", "HEAD")[1].split()
    if first := next((commit for commit in history if commit in landed), None):
        yield git.resolve(f"{first}^") or WHOLE_PROJECT


def _last_pass(session: Session) -> int:
    passed = ReviewEnded(branch(session), passed=True)
    return max((each.seq for each in session.journal.read(ReviewEnded) if each.event == passed), default=0)
