"""Keeping the commits that a call leaves on no branch, and saying what happened to the branches."""

from ralph.system import files
from ralph.system.repo import kept
from ralph.system.repo.checkout import Checkout
from ralph.system.repo.git import Git
from ralph.system.repo.position import Position
from ralph.text import listing, one_line
from ralph.workspace.in_place.rewinding import Events, held_by_branches


def keep(git: Git, commit: str) -> str:
    """Put a commit under a ref, and return that."""
    ref = kept.ref_for(commit)
    kept.point(git, ref, commit)
    return ref


def keep_new_commits(checkout: Checkout, git: Git, before: Position, events: Events) -> list[str]:
    """Keep each line of commits that was made during the call. Returns a sentence about each."""
    sentences = []
    for commit in events.commits:
        span = [commit, *held_by_branches(events.base, before.branch)]
        subjects = git("log", "--no-show-signature", "--format=%s", *span).splitlines()
        added = git.fields("log", "--no-show-signature", "-z", "--format=", "--name-only", "--no-renames", *span)
        private = {path for path in added if path in checkout.foreign and checkout.is_user_repo}
        if private:
            private -= checkout.tracked()
        if private:  # `git add -A` took the user's untracked files, which must stay out of git
            tree = checkout.overlay(git.tree(commit), dict.fromkeys(private))
            message = "\n".join(["Commits made during an agent's call", "", *subjects])
            commit = git.commit(tree, [events.base] if events.base else [], message)
        ref = kept.ref_for(commit)
        kept.put(git, ref, commit, events.base)
        titles = listing([f"`{one_line(subject, 60)}`" for subject in subjects], 3)
        without = f", without your untracked {listing(sorted(private))}" if private else ""
        sentences.append(
            f"Commits made during the agent's call ({titles}) are not on the branch, and what they left in the files "
            f"counts as the attempt. They are kept in {ref}{without}."
        )
    return sentences


def warnings(before: Position, events: Events) -> list[str]:
    """Say what happened to HEAD and to the branches that Ralph leaves as they are."""
    found = []
    if events.base != before.commit:
        found.append(f"A pull moved {_name(before.branch)} during the agent's call. The work goes on from there.")
    if events.now.branch != before.branch:
        found.append(
            f"The checkout was switched to {_name(events.now.branch)} during the agent's call. It is back on "
            f"{_name(before.branch)}, and its files count as the attempt."
        )
    for branch in events.moved:
        old = before.tips.get(branch)
        new = events.now.tips.get(branch)
        if old is None:
            found.append(f"The branch {_name(branch)} was made during the agent's call. Ralph has not verified it.")
        else:
            found.append(
                f"The branch {_name(branch)} was {'moved' if new else 'deleted'} during the agent's call. If that was "
                f"not you, `git branch -f {_name(branch)} {old[:12]}` undoes it."
            )
    return found


def outward_changes(git: Git, settings: bytes, remotes: dict[str, str]) -> list[str]:
    """Name the settings that have changed and the branches that were pushed, neither of which Ralph undoes."""
    found = []
    if settings != (now := files.read(git.common / "config") or b""):
        old, new = (
            set(git.ask("config", "--file=-", "--list", "-z", stdin=each)[1].split("\0")) for each in (settings, now)
        )
        if keys := sorted({each.partition("\n")[0] for each in old ^ new} - {"", "core.hookspath"}):
            found.append(f"The git setting {listing(keys)} changed during the agent's call. Check `git config --list`.")
    moved = [name for name, commit in remote_tips(git).items() if remotes.get(name) != commit]
    pushed = [name for name in moved if git.ask("reflog", "-1", "--format=%gs", name)[1] == "update by push"]
    if pushed:
        names = listing(name.removeprefix("refs/remotes/") for name in pushed)
        found.append(f"{names} was pushed to during the agent's call. Ralph has not verified what went out.")
    return found


def remote_tips(git: Git) -> dict[str, str]:
    """Give the commit of each remote branch, by its ref."""
    return dict(
        line.split() for line in git("for-each-ref", "--format=%(refname) %(objectname)", "refs/remotes").splitlines()
    )


def _name(branch: str) -> str:
    return "a detached HEAD" if branch == "HEAD" else branch.removeprefix("refs/heads/")
