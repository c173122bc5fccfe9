"""Answering a red build, a conflict or a build that broke off with a commit."""

import itertools

from ralph.delivery import branch, failures
from ralph.delivery.forges.model import PullRequest
from ralph.delivery.topic import TopicBranch
from ralph.delivery.watching import BuildWatch, conclusion
from ralph.delivery.worktree import CommitRequest, Worktree
from ralph.plans import Task
from ralph.run.session.stop import Stop
from ralph.system.repo.directives import disarm
from ralph.text import one_line


def repair(worktree: Worktree, watch: BuildWatch) -> None:
    """Answer a watch that is `repairable` with a commit. Nothing happens if the branch has moved on since."""
    topic, repo = worktree.topic, worktree.topic.repo
    branch.sync(worktree)
    if topic.tip() != watch.commit:
        return
    if watch.state == "broken":
        _restart(worktree, watch)
        return
    if (fixes := fixes_made(topic)) >= repo.settings.ci.max_fixes:
        why = f"{watch.url} is not green after {fixes:,} {'fix' if fixes == 1 else 'fixes'}: {watch.detail}."
        more = f"{topic.advice.resume} --max-fixes {fixes + 5}"
        raise Stop("red", why, f"{topic.advice.red}, or {more}")
    pull = repo.forge.pull(watch.pull)
    if watch.state == "conflict":
        branch.merge(worktree, topic.fetch_base(pull.base), pull.base)
    else:
        _fix(worktree, pull, watch.commit, fixes + 1)


def fixes_made(topic: TopicBranch) -> int:
    """Count the fixes and merges since the implementation, the last feedback or a person's commit."""
    kinds = (commit.task.removeprefix(topic.key) for commit in topic.commits())
    repairs = itertools.takewhile(lambda kind: kind.startswith(("-ci-", "-merge-", "-rerun-")), kinds)
    return sum(not kind.startswith("-rerun-") and "." not in kind for kind in repairs)  # a dot marks a part


def _fix(worktree: Worktree, pull: PullRequest, commit: str, number: int) -> None:
    topic, builds = worktree.topic, worktree.topic.repo.builds
    red = [check for check in builds.checks(pull, commit) if check.state == "failed"]
    if not red:  # someone has started them again
        return
    found = [(check, builds.failure(check)) for check in red[: failures.MOST_CHECKS]]
    file = f"tmp/{topic.key}_failure_details_{number}_{number}.txt"
    failures.save(worktree.session.folder / file, found)
    worktree.say(
        f"Fix {number} of {topic.repo.settings.ci.max_fixes}. The details are in {worktree.session.folder / file}"
    )
    for reason in {failure.withheld for _, failure in found} - {""}:
        worktree.warn(f"The agent gets no log. {reason}")
    behind = not topic.git.contains(commit, topic.fetch_base(pull.base))
    text = worktree.render(
        "issue-ci",
        failures=failures.digest(found),
        more=len(red) - len(found),
        file=file,
        base=f"{topic.refs}/base" if behind else "",
        **topic.background(),
    )
    task = Task(f"{topic.key}-ci-{commit[:7]}", "Make CI pass", text)
    worktree.do(CommitRequest(task, f"fix(ci): make {disarm(one_line(red[0].name, 50))} pass"))


def _restart(worktree: Worktree, watch: BuildWatch) -> None:
    """Make an empty commit, which starts a build on any service."""
    topic, git = worktree.topic, worktree.topic.git
    if topic.commits()[0].task.startswith(f"{topic.key}-rerun-"):
        raise conclusion(topic, watch)
    message = f"ci: run the build again\n\nRalph-Task: {topic.key}-rerun-{watch.commit[:7]}\n"
    worktree.move(git.commit(git.tree(watch.commit), [watch.commit], message, sign=True), "run the build again")
