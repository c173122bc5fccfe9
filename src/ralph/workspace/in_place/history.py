"""Keeping the commits that a call leaves on no branch, and saying what happened to the branches."""

from collections.abc import Iterator

from ralph.system.repo import kept
from ralph.system.repo.checkout import Checkout
from ralph.system.repo.git import Git
from ralph.system.repo.position import Position
from ralph.text import listing, one_line
from ralph.workspace.in_place.rewinding import Events, held_by_branches


def keep_new_commits(checkout: Checkout, git: Git, before: Position, events: Events) -> Iterator[str]:
    """Keep each line of commits that was made during the call, and give a sentence about each."""
    for commit in events.commits:
        log = "log", "--no-show-signature", commit, *held_by_branches(events.base, before.branch)
        subjects = git(*log, "--format=%s").splitlines()
        added = git.fields(*log, "-z", "--format=", "--name-only", "--no-renames")
        private = {path for path in added if path in checkout.foreign and checkout.is_user_repo}
        without = ""
        if private and (private := private - checkout.tracked()):  # `git add -A` took the user's untracked files
            tree = checkout.overlay(git.tree(commit), dict.fromkeys(private))
            message = "\n".join(["Commits made during an agent's call", "", *subjects])
            commit = git.commit(tree, filter(None, [events.base]), message)
            without = f", without your untracked {listing(sorted(private))}"
        ref = kept.ref_for(commit)
        kept.put(git, ref, commit, events.base)
        titles = listing([f"`{one_line(subject, 60)}`" for subject in subjects], 3)
        yield (
            f"Commits made during the agent's call ({titles}) are not on the branch, and what they left in the files "
            f"counts as the attempt. They are kept in {ref}{without}."
        )


def warnings(git: Git, before: Position, events: Events) -> Iterator[str]:
    """Say what happened to HEAD and to the branches that Ralph leaves as they are."""
    own = _name(before.branch)
    if events.base != before.commit:
        yield f"A pull moved {own} during the agent's call. The work goes on from there."
    if events.now.branch != before.branch:
        yield (
            f"The checkout was switched to {_name(events.now.branch)} during the agent's call. It is back on "
            f"{own}, and its files count as the attempt."
        )
    for branch in events.moved:
        name = _name(branch)
        if old := before.tips.get(branch):
            yield (
                f"The branch {name} was {'moved' if branch in events.now.tips else 'deleted'} during the agent's call. "
                f"If that was not you, `git branch -f {name} {old[:12]}` undoes it."
            )
        else:
            yield f"The branch {name} was made during the agent's call. Ralph has not verified it."
    if before.settings is not None:  # Ralph 1.1 did not note them
        yield from _outward_changes(git, before, events.now)


def _outward_changes(git: Git, before: Position, now: Position) -> Iterator[str]:
    """Name the settings that have changed and the branches that were pushed, neither of which Ralph undoes."""
    if before.settings != now.settings:
        old, new = (set(git.settings("--file=-", "--list", stdin=each.settings or b"")) for each in (before, now))
        if keys := sorted({key for key, _ in old ^ new} - {"core.hookspath"}):
            yield f"The git setting {listing(keys)} changed during the agent's call. Check `git config --list`."
    moved = [name for name, _ in sorted(now.remotes.items() - before.remotes.items())]
    if pushed := [name for name in moved if git("reflog", "-1", "--format=%gs", name, check=False) == "update by push"]:
        names = listing(map(_name, pushed))
        yield f"{names} was pushed to during the agent's call. Ralph has not verified what went out."


def _name(branch: str) -> str:
    return "a detached HEAD" if branch == "HEAD" else branch.split("/", 2)[2]
