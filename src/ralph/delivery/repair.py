"""Answering a red build, a conflict or a build that broke off with a commit."""

import itertools
import re

from msgspec import Struct

from ralph.delivery import branch
from ralph.delivery.forges.model import CheckFailure, CiCheck, PullRequest
from ralph.delivery.topic import TopicBranch
from ralph.delivery.watching import BuildWatch, conclusion
from ralph.delivery.worktree import CommitRequest, Worktree
from ralph.plans import Task
from ralph.run.session.stop import Stop
from ralph.system.repo.directives import disarm
from ralph.text import clip, one_line, printable

_MOST_CHECKS = 8
_MOST_TESTS, _LONGEST_TEST, _LONGEST_LINE = 20, 600, 400
_ROOM = 24_000  # characters of log in one prompt
_BEFORE, _AFTER, _TAIL = 3, 12, 30
_PREFIX = re.compile(
    r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z (?:\d\d[OE][+ ])?|section_(?:start|end):\d+:\S+\r", re.MULTILINE
)
_TROUBLE = re.compile(
    r"\b(?:FAIL(?:ED|URES?)?|ERROR|Traceback|panic(?:ked)?|not ok)\b|(?:[Ee]rror|Exception)(?:\[\w+\]| TS\d+)?:"
    r"|##\[error\]|^E {2,}|^\s*[●✕✗] "
)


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
    found = [(check, builds.failure(check)) for check in red[:_MOST_CHECKS]]
    file = f"tmp/{topic.key}_failure_details_{number}_{number}.txt"
    worktree.lend(file, _in_full(found))
    worktree.say(
        f"Fix {number} of {topic.repo.settings.ci.max_fixes}. The details are in {worktree.session.folder / file}"
    )
    for reason in {failure.withheld for _, failure in found} - {""}:
        worktree.warn(f"The agent gets no log. {reason}")
    base = topic.fetch_base(pull.base)
    text = worktree.render(
        "issue-ci",
        failures=_digest(found),
        more=len(red) - len(found),
        file=file,
        base="" if topic.git.contains(commit, base) else base,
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


class FailedCheck(Struct, frozen=True):
    """One check, as the prompt shows it."""

    name: str
    step: str
    text: str
    logged: bool


def _digest(failures: list[tuple[CiCheck, CheckFailure]]) -> list[FailedCheck]:
    found = []
    for check, failure in failures:
        tests = [clip(test, _LONGEST_TEST) for test in failure.tests[:_MOST_TESTS]]
        parts = [clip(check.summary, 2000), *tests, excerpt(failure.log, _ROOM // len(failures))]
        text = printable("\n\n".join(filter(None, parts)))
        found.append(
            FailedCheck(one_line(check.name), one_line(failure.step), text, bool(failure.log or failure.tests))
        )
    return found


def excerpt(log: str, room: int) -> str:
    """Cut a log to the lines around its signs of trouble, and its end, which is often just a clean-up."""
    lines = [line[:_LONGEST_LINE] for line in _plain(log).splitlines()]
    if sum(len(line) + 1 for line in lines) <= room:
        return "\n".join(lines)
    signs = [number for number, line in enumerate(lines) if _TROUBLE.search(line)]
    # The last signs sum the failure up, and the first are its cause.
    order = [*signs[:-4:-1], *signs[:1], len(lines) - 1, *signs]
    wanted = itertools.chain(
        order[:5],
        *(range(sign - _BEFORE, sign + _AFTER) for sign in order[:5]),
        reversed(range(len(lines) - _TAIL, len(lines))),
        *(range(sign - _BEFORE, sign + _AFTER) for sign in signs[:200]),
    )
    kept: set[int] = set()
    for number in wanted:
        if 0 <= number < len(lines) and number not in kept:
            room -= len(lines[number]) + len("\n[…]\n")
            if room < 0:
                break
            kept.add(number)
    return "\n".join(lines[n] if n - 1 in kept or not n else f"[…]\n{lines[n]}" for n in sorted(kept))


def _in_full(failures: list[tuple[CiCheck, CheckFailure]]) -> str:
    sections = (
        [
            f"Job: {check.name}",
            failure.step and f"Step: {failure.step}",
            check.url,
            check.summary,
            *failure.tests,
            failure.log,
        ]
        for check, failure in failures
    )
    return "\n\n".join(_plain("\n".join(filter(None, section))) for section in sections) + "\n"


def _plain(log: str) -> str:
    return printable(_PREFIX.sub("", log))
