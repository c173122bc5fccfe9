"""A branch's one pull request, and Ralph's report in it."""

import re

from ralph.delivery import branch
from ralph.delivery.forges.model import PullRequest
from ralph.delivery.forges.reviews import MARK
from ralph.delivery.topic import TopicBranch
from ralph.delivery.watching import BuildWatch
from ralph.delivery.worktree import WorkBranch
from ralph.journal.events import RunStarted
from ralph.report import document
from ralph.system.repo.directives import disarm

_LONGEST_BODY = 60_000  # GitHub takes 65,536 characters
_SHORTEST_REPORT = 1000
_END = f"{MARK}end -->"
_SECTION = re.compile(rf"{MARK}report (\S+) -->.*?{_END}", re.DOTALL)


def find(topic: TopicBranch) -> PullRequest | None:
    """Find the open pull request, or a finished one of this very work, not of an earlier try that was removed."""
    pull = topic.repo.forge.find_pull(topic.branch, topic.repo.base)
    if pull is None or pull.state == "open":
        return pull
    tip = topic.tip() or topic.fetch()
    grown = tip and topic.git.contains(tip, pull.head) and not topic.git.contains(topic.fetch_base(), pull.head)
    return pull if tip == pull.head or grown else None


def require_unfinished(topic: TopicBranch) -> PullRequest | None:
    """Find the pull request, and raise `Stop` where there is nothing more to do."""
    pull = find(topic)
    if pull and pull.state != "open":
        raise topic.ending(pull.state, pull=pull)
    return pull


def publish(topic: WorkBranch) -> BuildWatch:
    """Push, and open the pull request or bring its report up to date. Returns a watch on the pushed commit."""
    pull = require_unfinished(topic)
    commit = branch.push(topic)
    if pull:
        describe(topic, pull)
    else:
        title, opening = topic.heading()
        body = _with_report(topic, opening)
        pull = topic.repo.forge.open_pull(topic.branch, topic.repo.base, disarm(title), body, draft=topic.is_draft)
        topic.say(f"Opened {pull.url}")
    return BuildWatch.of(pull, commit)


def describe(topic: WorkBranch, pull: PullRequest) -> None:
    if (body := _with_report(topic, pull.body)) != pull.body:
        topic.repo.forge.describe_pull(pull.number, body)


def _with_report(topic: WorkBranch, body: str) -> str:
    """Put the report into a pull request's text. Each clone has a section, and what people wrote around them stays."""
    journal = topic.session.journal
    runs = topic.runs(journal)
    own = next((found for found in _SECTION.finditer(body) if journal.latest(RunStarted, run=found[1])), None)
    if own:
        before, _, after = body.partition(own[0])
    else:
        before = f"{body.rstrip()}\n\n".lstrip()
        after = ""
    room = _LONGEST_BODY - len(before + after)
    if not runs or room < _SHORTEST_REPORT:
        return body
    text = document.markdown(journal, [*runs, topic.session.run], title=False, limit=room)
    for old, new in topic.renamed_commits().items():
        text = text.replace(old[:7], new[:7])
    return f"{before}{MARK}report {runs[0]} -->\n\n{text}\n{_END}{after}"
