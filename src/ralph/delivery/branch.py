"""Keeping a topic branch level with the remote and mergeable into its base."""

from functools import partial

from msgspec import Struct, field

from ralph.delivery.topic import TopicBranch
from ralph.delivery.upstream import Moved
from ralph.delivery.worktree import CommitRequest, WorkBranch
from ralph.plans import Task
from ralph.run.session.stop import Stop
from ralph.system.repo import merging
from ralph.system.repo.git import Git


class PendingMerge(Struct, frozen=True):
    """A merge that is under way. Meanwhile the tip of the branch may hold conflict markers."""

    ours: str
    unresolved: str
    request: CommitRequest = field(name="errand")


def settled_tip(topic: TopicBranch) -> str | None:
    """Give the branch's tip, or the one from before a merge whose conflicts are still to be resolved."""
    tip = topic.tip()
    pending = topic.state_file("merge", PendingMerge).get()
    return pending.ours if pending and tip == pending.unresolved else tip


def sync(topic: WorkBranch) -> None:
    """Take in what others have pushed: reviewers, or Ralph on another machine."""
    git = topic.git
    _resolve(topic)
    remote = topic.fetch()
    local = topic.head()
    pushed = topic.pushed()
    if remote is None:
        base = git("rev-parse", topic.base_ref)
        if not topic.commits() and local != base:
            topic.move(base, "start from the base")
        return
    if local != remote and (local == pushed or not git.contains(local, remote)):
        theirs = {each.task or each.id for each in topic.commits(remote)}
        ours = {each.task or each.id for each in topic.commits() if not (pushed and git.contains(pushed, each.id))}
        if ours - theirs:
            merge(topic, remote, f"{topic.repo.upstream.name}/{topic.branch}")
        else:
            if not git.contains(remote, local):
                ref = topic.session.checkout.rescue(git.tree(local), "The branch before it followed the remote")
                topic.warn(f"{topic.branch} was rewritten on the remote. What was here is kept in {ref}.")
            topic.move(remote, "follow the remote")
    git("update-ref", topic.pushed_ref, remote)


def push(topic: WorkBranch, tries: int = 3) -> str:
    """Push the branch, never by force, and return the commit that the remote then has."""
    sync(topic)
    try:
        return send(topic, hooks_in(topic))
    except Moved:
        if tries == 1:
            raise
        return push(topic, tries - 1)


def send(topic: TopicBranch, hooks_in: Git | None, replacing: str | None = None) -> str:
    """Push the tip once. With `replacing`, it goes over the remote's, unless that has moved on from this commit."""
    commit = topic.head()
    topic.repo.upstream.push(commit, topic.ref, lease=replacing, hooks_in=hooks_in)
    topic.git("update-ref", topic.pushed_ref, commit)
    return commit


def hooks_in(topic: WorkBranch) -> Git | None:
    """Choose where a pre-push hook runs, if at all: it may run the agent's code, and no push fits in the sandbox."""
    if topic.session.config.sandbox.enabled:
        return None
    topic.set_up_for("pre-push")
    return topic.session.checkout.git


def merge(topic: WorkBranch, theirs: str, name: str) -> None:
    """Merge a commit in. Conflicts are committed first, so that the rules and the judge see the resolution alone."""
    git = topic.git
    ours = topic.head()
    task = f"{topic.key}-merge-{theirs[:7]}"
    if git.contains(ours, theirs):
        return
    merged = merging.merge(git, ours, theirs)
    subject = f"Merge {name} into {topic.branch}"
    if not merged.conflicts:
        topic.move(git.commit(merged.tree, [ours, theirs], f"{subject}\n\nRalph-Task: {task}\n", sign=True), subject)
        return
    log = partial(git, "log", "--max-count=20", "--format=%h %s")
    text = topic.render(
        "issue-merge",
        other=name,
        conflicts=merged.conflicts,
        ours=log(f"{theirs}..{ours}"),
        theirs=log(f"{ours}..{theirs}"),
    )
    request = CommitRequest(Task(task, f"Resolve the conflict with {name}", text), subject, conflicts=merged.conflicts)
    unresolved = git.commit(merged.tree, [ours, theirs], f"{subject}, unresolved\n")
    topic.state_file("merge", PendingMerge).put(PendingMerge(ours, unresolved, request))
    _resolve(topic)


def _resolve(topic: WorkBranch) -> None:
    """Finish the merge that is under way, if any. One that the agent gives up on is taken back."""
    note = topic.state_file("merge", PendingMerge)
    if not (pending := note.get()):
        return
    if topic.tip() == pending.ours:
        topic.move(pending.unresolved, "begin a merge")
    try:
        topic.do(pending.request)
    except Stop as stop:
        if stop.reason == "blocked":
            topic.move(pending.ours, "give up a merge")
            note.clear()
        raise
    note.clear()
