"""Getting onto the branch that a plan names."""

from ralph import plans
from ralph.errors import RalphError
from ralph.journal.events import Notice
from ralph.run import start
from ralph.run.session.session import Session
from ralph.run.sources.plan_file import PlanFile
from ralph.system.repo import position
from ralph.system.repo.git import Git, GitError
from ralph.text import listing, one_line


def enter(session: Session, source: PlanFile) -> None:
    """Switch to the plan's branch, which is made if it does not exist."""
    git = session.checkout.git
    name = source.plan().branch
    if not name or name == git.branch():
        return
    if name.startswith("-") or not git.ask("check-ref-format", f"refs/heads/{name}")[0] or name == "HEAD":
        raise RalphError(f"`{one_line(name)}` in {source.name} cannot be a branch's name.", "Correct `branchName`.")
    if f"refs/heads/{name}" in position.look(git).in_use:  # `switch --force-create` would not refuse
        cure = f"Run Ralph there (`git worktree list` shows where), or change `branchName` in {source.name}."
        raise RalphError(f"The branch {name} is checked out in another worktree.", cure)
    start.check(session, source)
    path = session.checkout.relative(source.path)
    known = existing(git, name)
    if known is None:
        # A new branch starts from the default one, unless the plan is not there.
        default = git.default_branch()
        same = default and git.resolve(f"refs/heads/{default}:{path}") == git.resolve(f"HEAD:{path}")
        if same:
            how = ["--create", name, "--no-track", f"refs/heads/{default}"]
            news = f"Working on the new branch {name}, from {default}."
        else:
            how = ["--create", name]
            news = f"Working on the new branch {name}, from {git.branch() or 'HEAD'}."
    elif git.contains("HEAD", known):
        how = ["--force-create", name]
        news = f"Working on the branch {name}, which is brought up to here."
    else:
        _check_has_tasks(git, source, path, known)
        how = [name] if known.startswith("refs/heads/") else ["--create", name, "--track", known]
        news = f"Working on the branch {name}."
    try:
        git("switch", "--quiet", "--no-overwrite-ignore", *how)
    except GitError as error:
        cure = f"Commit or stash what is in the way, or change `branchName` in {source.name}."
        raise RalphError(f"Ralph cannot switch to {name}. {error.cause}", cure) from error
    session.reload_config()
    session.emit(Notice(news))


def existing(git: Git, name: str) -> str | None:
    """The ref of the branch, which in a new clone is a remote's."""
    return next(filter(git.resolve, (f"refs/heads/{name}", f"refs/remotes/origin/{name}")), None)


def _check_has_tasks(git: Git, source: PlanFile, path: str, ref: str) -> None:
    """Tasks that were added here since the fork would be passed over, and the branch's older plan called complete."""
    if not (there := git.read(ref, path)):
        return
    forked = git.read(git.ask("merge-base", "HEAD", ref)[1] or ref, path) or there
    known = {(task.id, task.title) for data in (there, forked) for task in plans.parse(data, source.origin).tasks}
    if missing := [task.id for task in source.plan().queue if (task.id, task.title) not in known]:
        name = source.plan().branch
        raise RalphError(
            f"{source.name} has {listing(missing)} here, but not on the branch {name}, where the work is done.",
            f"Merge this branch into {name}, or name a new branch in `branchName`.",
        )
