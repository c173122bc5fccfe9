"""Getting onto the branch that a plan or the user names."""

from ralph import plans
from ralph.errors import RalphError
from ralph.journal.events import Notice
from ralph.run import start
from ralph.run.session.session import Session
from ralph.run.sources.plan_file import PlanFile
from ralph.system.repo import worktrees
from ralph.system.repo.git import Git, GitError
from ralph.text import listing, one_line


def enter(session: Session, source: PlanFile, chosen: str = "", *, follow_plan: bool = True) -> None:
    """Switch to the `chosen` branch or else the plan's, which is made if it does not exist."""
    git = session.checkout.git
    name = chosen or (source.plan().branch if follow_plan else "")
    if name and name != git.branch():
        _switch(session, source, name, "`--branch`" if chosen else f"`branchName` in {source.name}")
    elif not chosen and source.plan().queue and (default := git.default_branch()) and default == git.branch():
        session.emit(Notice(f"Ralph commits to the default branch, {default}. `--branch NAME` avoids that."))


def check_name(git: Git, name: str, cure: str) -> None:
    if name.startswith("-") or not git.ask("check-ref-format", f"refs/heads/{name}")[0] or name == "HEAD":
        raise RalphError(f"`{one_line(name)}` cannot be a branch's name.", cure)


def _switch(session: Session, source: PlanFile, name: str, setting: str) -> None:
    """Switch to a branch. `setting` says where the user has named it."""
    git = session.checkout.git
    check_name(git, name, f"Correct {setting}.")
    if not worktrees.free_branch(git, name):  # `switch --force-create` would not refuse
        cure = f"Run Ralph there (`git worktree list` shows where), or change {setting}."
        raise RalphError(f"The branch {name} is checked out in another worktree.", cure)
    start.take_over(session, source)
    path = session.checkout.relative(source.path)
    known = existing(git, name)
    if known is None:
        default = git.default_branch()
        if default and name == source.plan().branch and _is_written_on(git, default, path):
            how = ["--create", name, "--no-track", f"refs/heads/{default}"]
            news = f"Working on the new branch {name}, from {default}."
        else:
            how = ["--create", name]
            news = f"Working on the new branch {name}, from {git.branch() or 'HEAD'}."
    elif git.contains("HEAD", known):
        how = ["--force-create", name]
        news = f"Working on the branch {name}, which is brought up to here."
    else:
        _check_has_tasks(git, source, path, name, known)
        how = [name] if known.startswith("refs/heads/") else ["--create", name, "--track", known]
        news = f"Working on the branch {name}."
    try:
        git("switch", "--quiet", "--no-overwrite-ignore", *how)
    except GitError as error:
        cure = f"Commit or stash what is in the way, or change {setting}."
        raise RalphError(f"Ralph cannot switch to {name}. {error.cause}", cure) from error
    session.reload_config()
    session.emit(Notice(news))


def existing(git: Git, name: str) -> str | None:
    """Give the ref of a branch, which in a new clone is a remote's."""
    return next(filter(git.resolve, (f"refs/heads/{name}", f"refs/remotes/origin/{name}")), None)


def _is_written_on(git: Git, branch: str, path: str) -> bool:
    """Tell whether a branch has the plan exactly as the files have it."""
    there = git.resolve(f"refs/heads/{branch}:{path}")
    return there is not None and there == git.resolve(f"HEAD:{path}") and not git("status", "--porcelain", "--", path)


def _check_has_tasks(git: Git, source: PlanFile, path: str, name: str, ref: str) -> None:
    """Refuse a branch whose older plan lacks tasks that were added here, since it would be called complete."""
    if not (there := git.read(ref, path)):
        return
    forked = git.read(git.ask("merge-base", "HEAD", ref)[1] or ref, path) or there
    known = {(task.id, task.title) for data in (there, forked) for task in plans.parse(data, source.origin).tasks}
    if missing := [task.id for task in source.plan().queue if (task.id, task.title) not in known]:
        raise RalphError(
            f"{source.name} has {listing(missing)} here, but not on the branch {name}, where the work is done.",
            f"Merge this branch into {name}, or name a new branch.",
        )
