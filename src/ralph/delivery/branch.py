"""Keeping an issue's branch level with the remote and mergeable into its base. Nothing is ever force-pushed."""

from msgspec import Struct

from ralph.delivery.issue_worktree import Errand, IssueWorktree
from ralph.delivery.upstream import Moved
from ralph.loop.session.stop import Stop
from ralph.plans import Task
from ralph.system.repo import merging

_PUSHES = 3


class _Merge(Struct, frozen=True):
    """While this is noted, the tip of the branch may hold conflict markers."""

    ours: str
    unresolved: str
    errand: Errand


def sync(shop: IssueWorktree) -> None:
    """Take in what others have pushed: reviewers, or Ralph on another machine."""
    ticket, git = shop.ticket, shop.ticket.git
    _resolve(shop)
    remote, local = ticket.fetch(), git("rev-parse", ticket.ref)
    if remote is None:
        if not ticket.commits() and local != (base := git("rev-parse", f"{ticket.refs}/base")):
            shop.move(base, "start from the base")
        return
    pushed = git.resolve(f"{ticket.refs}/pushed")
    if local != remote and (local == pushed or not git.contains(local, remote)):
        theirs = {each.task or each.id for each in ticket.commits(remote)}
        ours = {each.task or each.id for each in ticket.commits() if not (pushed and git.contains(pushed, each.id))}
        if ours <= theirs:
            _follow(shop, local, remote)
        else:
            merge(shop, remote, f"{ticket.site.upstream.name}/{ticket.branch}")
    git("update-ref", f"{ticket.refs}/pushed", remote)


def push(shop: IssueWorktree) -> str:
    """Returns the commit that the remote then has."""
    ticket, session = shop.ticket, shop.session
    # A pre-push hook may run the agent's code, and the sandbox has no room for a push.
    hooks_in = None if session.config.sandbox.enabled else session.checkout.git
    for tries_left in reversed(range(_PUSHES)):
        sync(shop)
        commit = ticket.git("rev-parse", ticket.ref)
        try:
            ticket.site.upstream.push(commit, ticket.ref, hooks_in=hooks_in)
            break
        except Moved:
            if not tries_left:
                raise
    ticket.git("update-ref", f"{ticket.refs}/pushed", commit)
    return commit


def merge(shop: IssueWorktree, theirs: str, name: str) -> None:
    """Conflicts are committed as they are, so that the rules and the judge see the agent's resolution alone."""
    ticket, git = shop.ticket, shop.ticket.git
    ours, task = git("rev-parse", ticket.ref), f"{ticket.key}-merge-{theirs[:7]}"
    if git.contains(ours, theirs):
        return
    merged, subject = merging.merge(git, ours, theirs), f"Merge {name} into {ticket.branch}"
    if not merged.conflicts:
        shop.move(git.commit(merged.tree, [ours, theirs], f"{subject}\n\nRalph-Task: {task}\n", sign=True), subject)
        return
    sides = [
        git("log", "--max-count=20", "--format=%h %s", span) for span in (f"{theirs}..{ours}", f"{ours}..{theirs}")
    ]
    text = shop.render("issue-merge", other=name, conflicts=merged.conflicts, ours=sides[0], theirs=sides[1])
    errand = Errand(Task(task, f"Resolve the conflict with {name}", text), subject, conflicts=merged.conflicts)
    unresolved = git.commit(merged.tree, [ours, theirs], f"{subject}, unresolved\n")
    ticket.note("merge", _Merge).put(_Merge(ours, unresolved, errand))
    _resolve(shop)


def _resolve(shop: IssueWorktree) -> None:
    """Finish the merge that is under way, if any. One that the agent gives up on is taken back."""
    note = shop.ticket.note("merge", _Merge)
    if not (pending := note.get()):
        return
    if shop.ticket.tip() == pending.ours:
        shop.move(pending.unresolved, "begin a merge")
    try:
        shop.do(pending.errand)
    except Stop as stop:
        if stop.reason == "blocked":
            shop.move(pending.ours, "give up a merge")
            note.clear()
        raise
    note.clear()


def _follow(shop: IssueWorktree, local: str, remote: str) -> None:
    ticket = shop.ticket
    if not ticket.git.contains(remote, local):
        ref = shop.session.checkout.rescue(ticket.git.tree(local), "The branch before it followed the remote")
        shop.warn(f"{ticket.branch} was rewritten on the remote. What was here is kept in {ref}.")
    shop.move(remote, "follow the remote")
