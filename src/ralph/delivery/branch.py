"""Keeping a topic branch level with the remote and mergeable into its base."""

from msgspec import Struct, field

from ralph.delivery.topic import TopicBranch
from ralph.delivery.upstream import Moved
from ralph.delivery.worktree import CommitRequest, Worktree
from ralph.plans import Task
from ralph.run.session.stop import Stop
from ralph.system.repo import merging
from ralph.system.repo.git import Git

_PUSHES = 3


class _Merge(Struct, frozen=True):
    """A merge that is under way. Meanwhile the tip of the branch may hold conflict markers."""

    ours: str
    unresolved: str
    request: CommitRequest = field(name="errand")


def settled_tip(topic: TopicBranch) -> str | None:
    """Give the branch's tip, or the one from before a merge whose conflicts are still to be resolved."""
    tip, pending = topic.tip(), topic.state_file("merge", _Merge).get()
    return pending.ours if pending and tip == pending.unresolved else tip


def forget_merge(topic: TopicBranch) -> None:
    topic.state_file("merge", _Merge).clear()


def sync(worktree: Worktree) -> None:
    """Take in what others have pushed: reviewers, or Ralph on another machine."""
    topic, git = worktree.topic, worktree.topic.git
    _resolve(worktree)
    remote, local = topic.fetch(), git("rev-parse", topic.ref)
    if remote is None:
        base = git("rev-parse", f"{topic.refs}/base")
        if not topic.commits() and local != base:
            worktree.move(base, "start from the base")
        return
    pushed = topic.pushed()
    if local != remote and (local == pushed or not git.contains(local, remote)):
        theirs = {each.task or each.id for each in topic.commits(remote)}
        ours = {each.task or each.id for each in topic.commits() if not (pushed and git.contains(pushed, each.id))}
        if ours <= theirs:
            _follow(worktree, local, remote)
        else:
            merge(worktree, remote, f"{topic.repo.upstream.name}/{topic.branch}")
    git("update-ref", f"{topic.refs}/pushed", remote)


def push(worktree: Worktree) -> str:
    """Push the branch, never by force, and return the commit that the remote then has."""
    topic = worktree.topic
    for tries_left in reversed(range(_PUSHES)):
        sync(worktree)
        commit = topic.git("rev-parse", topic.ref)
        try:
            topic.repo.upstream.push(commit, topic.ref, hooks_in=hooks_in(worktree))
            break
        except Moved:
            if not tries_left:
                raise
    topic.git("update-ref", f"{topic.refs}/pushed", commit)
    return commit


def replace_remote(topic: TopicBranch, known: str, hooks_in: Git | None) -> None:
    """Push a branch that was made anew over the remote's, unless that has moved on from the commit `known`."""
    commit = topic.git("rev-parse", topic.ref)
    topic.repo.upstream.push(commit, topic.ref, lease=known, hooks_in=hooks_in)
    topic.git("update-ref", f"{topic.refs}/pushed", commit)


def hooks_in(worktree: Worktree) -> Git | None:
    """Choose where a pre-push hook runs, if at all: it may run the agent's code, and no push fits in the sandbox."""
    if worktree.session.config.sandbox.enabled:
        return None
    git = worktree.topic.git
    hooks = git.ask("config", "--type=path", "core.hooksPath")[1] or git.common / "hooks"
    if (git.root / hooks / "pre-push").exists() or git.configured_hooks("pre-push"):
        worktree.set_up()
    return worktree.session.checkout.git


def merge(worktree: Worktree, theirs: str, name: str) -> None:
    """Merge a commit in. Conflicts are committed first, so that the rules and the judge see the resolution alone."""
    topic, git = worktree.topic, worktree.topic.git
    ours, task = git("rev-parse", topic.ref), f"{topic.key}-merge-{theirs[:7]}"
    if git.contains(ours, theirs):
        return
    merged, subject = merging.merge(git, ours, theirs), f"Merge {name} into {topic.branch}"
    if not merged.conflicts:
        worktree.move(git.commit(merged.tree, [ours, theirs], f"{subject}\n\nRalph-Task: {task}\n", sign=True), subject)
        return
    sides = [
        git("log", "--max-count=20", "--format=%h %s", span) for span in (f"{theirs}..{ours}", f"{ours}..{theirs}")
    ]
    text = worktree.render("issue-merge", other=name, conflicts=merged.conflicts, ours=sides[0], theirs=sides[1])
    request = CommitRequest(Task(task, f"Resolve the conflict with {name}", text), subject, conflicts=merged.conflicts)
    unresolved = git.commit(merged.tree, [ours, theirs], f"{subject}, unresolved\n")
    topic.state_file("merge", _Merge).put(_Merge(ours, unresolved, request))
    _resolve(worktree)


def _resolve(worktree: Worktree) -> None:
    """Finish the merge that is under way, if any. One that the agent gives up on is taken back."""
    note = worktree.topic.state_file("merge", _Merge)
    if not (pending := note.get()):
        return
    if worktree.topic.tip() == pending.ours:
        worktree.move(pending.unresolved, "begin a merge")
    try:
        worktree.do(pending.request)
    except Stop as stop:
        if stop.reason == "blocked":
            worktree.move(pending.ours, "give up a merge")
            note.clear()
        raise
    note.clear()


def _follow(worktree: Worktree, local: str, remote: str) -> None:
    topic = worktree.topic
    if not topic.git.contains(remote, local):
        ref = worktree.session.checkout.rescue(topic.git.tree(local), "The branch before it followed the remote")
        worktree.warn(f"{topic.branch} was rewritten on the remote. What was here is kept in {ref}.")
    worktree.move(remote, "follow the remote")
