"""An issue's one pull request, and Ralph's report in it."""

import re

from ralph.delivery import branch, objective
from ralph.delivery.topic import TopicBranch
from ralph.delivery.worktree import TopicWorktree
from ralph.forges.model import PullRequest
from ralph.forges.reviews import MARK
from ralph.journal import report
from ralph.journal.events import RunStarted
from ralph.journal.markdown import code
from ralph.loop.session.stop import Stop

_LONGEST_BODY = 60_000  # GitHub takes 65,536 characters
_SHORTEST_REPORT = 1000
_END = f"{MARK}end -->"


def find(topic: TopicBranch) -> PullRequest | None:
    """The open pull request, or a finished one of this very work, as opposed to an earlier try that was removed."""
    git, pull = topic.git, topic.repo.forge.find_pull(topic.branch, topic.repo.base)
    if pull is None or pull.state == "open":
        return pull
    tip = topic.tip() or topic.fetch()
    grown = tip and git.contains(tip, pull.head) and not git.contains(topic.fetch_base(), pull.head)
    return pull if tip == pull.head or grown else None


def require_unfinished(topic: TopicBranch) -> PullRequest | None:
    """Like `find`, but raises `Stop` where there is nothing more to do."""
    pull = find(topic)
    if pull and pull.state != "open":
        raise finished(topic, pull.url, merged=pull.state == "merged")
    return pull


def finished(topic: TopicBranch, url: str, *, merged: bool) -> Stop:
    if merged:
        return Stop("complete", f"{url} is merged.", topic.command("remove"))
    return Stop("cancelled", f"{url} was closed.", f"reopen it, or start anew after {topic.command('remove')}")


def publish(worktree: TopicWorktree) -> tuple[PullRequest, str]:
    """Push, and open the pull request or bring its report up to date. Returns it with the pushed commit."""
    topic, repo = worktree.topic, worktree.topic.repo
    pull = require_unfinished(topic)
    commit = branch.push(worktree)
    if pull:
        describe(worktree, pull)
        return pull, commit
    issue = objective.fetch(topic).issue
    # The number of an objective from elsewhere would close some other issue.
    opening = f"Fixes #{issue.id}" if issue.url else f"Implements {code(issue.id)}"
    pull = repo.forge.open_pull(topic.branch, repo.base, issue.title, _with_report(worktree, opening))
    worktree.say(f"Opened {pull.url}")
    return pull, commit


def describe(worktree: TopicWorktree, pull: PullRequest) -> None:
    if (body := _with_report(worktree, pull.body)) != pull.body:
        worktree.topic.repo.forge.describe_pull(pull.number, body)


def _with_report(worktree: TopicWorktree, body: str) -> str:
    """A journal is one clone's, so each clone has a section. What people wrote around them stays."""
    journal = worktree.session.journal
    runs = [each.run for each in reversed(worktree.topic.commits()) if journal.latest(RunStarted, run=each.run)]
    if not runs:
        return body
    begin = f"{MARK}report {runs[0]} -->"
    found = re.search(f"{re.escape(begin)}.*?{re.escape(_END)}", body, re.DOTALL)
    before, after = (body[: found.start()], body[found.end() :]) if found else (f"{body.rstrip()}\n\n", "")
    if (room := _LONGEST_BODY - len(before) - len(after)) < _SHORTEST_REPORT:
        return body
    text = report.markdown(journal, [*runs, worktree.session.run], title=False, limit=room)
    return f"{before}{begin}\n\n{text}\n{_END}{after}"
