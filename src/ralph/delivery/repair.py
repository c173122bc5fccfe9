"""Answering a red build, a conflict or a build that broke off with a commit."""

import itertools
import re

from ralph.delivery import branch
from ralph.delivery.forges.model import CiCheck
from ralph.delivery.watching import BuildWatch
from ralph.delivery.worktree import CommitRequest, WorkBranch
from ralph.plans import Task
from ralph.system.repo.directives import disarm
from ralph.text import clip, one_line, printable

_MOST_CHECKS = 8
_MOST_TESTS, _LONGEST_TEST, _LONGEST_LINE = 20, 600, 400
_ROOM = 24_000  # characters of log in one prompt
_BEFORE, _AFTER, _TAIL = 3, 12, 30
_GAP = "[…]"
_PREFIX = re.compile(
    r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z (?:\d\d[OE][+ ])?|section_(?:start|end):\d+:\S+\r", re.MULTILINE
)
_TROUBLE = re.compile(
    r"\b(?:FAIL(?:ED|URES?)?|ERROR|Traceback|panic(?:ked)?|not ok)\b|(?:[Ee]rror|Exception)(?:\[\w+\]| TS\d+)?:"
    r"|##\[error\]|^E {2,}|^\s*[●✕✗] "
)


def repair(topic: WorkBranch, watch: BuildWatch) -> None:
    """Answer a watch that is `repairable` with a commit. Nothing happens if the branch has moved on since."""
    commit = watch.commit
    branch.sync(topic)
    if topic.tip() != commit:
        return
    kinds = [each.task.removeprefix(topic.key) for each in topic.commits()]
    if watch.state == "broken":  # an empty commit starts a build on any service
        if kinds[0].startswith("-rerun-"):
            raise topic.ending("broken_again", pull=watch)
        message = f"ci: run the build again\n\nRalph-Task: {topic.key}-rerun-{commit[:7]}\n"
        topic.move(topic.git.commit(f"{commit}^{{tree}}", [commit], message, sign=True), "run the build again")
        return
    # Fixes and merges count since the implementation, the last feedback or a person's commit. A dot marks a part.
    repairs = itertools.takewhile(lambda kind: kind.startswith(("-ci-", "-merge-", "-rerun-")), kinds)
    fixes = sum(not kind.startswith("-rerun-") and "." not in kind for kind in repairs)
    if fixes >= topic.ci.max_fixes:
        made = "1 fix" if fixes == 1 else f"{fixes:,} fixes"
        raise topic.ending("red", pull=watch, fixes=made, more=fixes + 5)
    pull = topic.repo.forge.pull(watch.pull)
    base = topic.fetch_base(pull.base)
    if watch.state == "conflict":
        branch.merge(topic, base, pull.base)
    # If none is red any more, someone has started them again.
    elif red := [check for check in topic.repo.builds.checks(pull, commit) if check.state == "failed"]:
        _fix(topic, red, commit, base, number=fixes + 1)


def _fix(topic: WorkBranch, red: list[CiCheck], commit: str, base: str, number: int) -> None:
    shown = red[:_MOST_CHECKS]
    failures = []
    in_full = []
    withheld = set()
    for check in shown:
        failure = topic.repo.builds.failure(check)
        withheld.add(failure.withheld)
        step = failure.step and f"Step: {failure.step}"
        in_full.append(_joined("\n", f"Job: {check.name}", step, check.url, check.summary, *failure.tests, failure.log))
        tests = (clip(test, _LONGEST_TEST) for test in failure.tests[:_MOST_TESTS])
        text = _joined("\n\n", clip(check.summary, 2000), *tests, excerpt(failure.log, _ROOM // len(shown)))
        is_logged = bool(failure.log or failure.tests)
        failures.append(
            {"name": one_line(check.name), "step": one_line(failure.step), "text": text, "logged": is_logged}
        )
    file = f"tmp/{topic.key}_failure_details_{number}_{number}.txt"
    topic.lend(file, "\n\n".join(in_full) + "\n")
    topic.say(f"Fix {number} of {topic.ci.max_fixes}. The details are in {topic.session.folder / file}")
    for reason in withheld - {""}:
        topic.warn(f"The agent gets no log. {reason}")
    text = topic.render(
        "issue-ci",
        failures=failures,
        more=len(red) - len(shown),
        file=file,
        base="" if topic.git.contains(commit, base) else base,
        **topic.background(),
    )
    task = Task(f"{topic.key}-ci-{commit[:7]}", "Make CI pass", text)
    topic.do(CommitRequest(task, f"fix(ci): make {disarm(one_line(red[0].name, 50))} pass"))


def excerpt(log: str, room: int) -> str:
    """Cut a log to the lines around its signs of trouble, and its end, which is often just a clean-up."""
    lines = [line[:_LONGEST_LINE] for line in _joined("", log).splitlines()]
    if len(whole := "\n".join(lines)) <= room:
        return whole
    signs = [number for number, line in enumerate(lines) if _TROUBLE.search(line)]
    # The last signs sum the failure up, and the first is its cause.
    chief = [*signs[:-4:-1], *signs[:1], len(lines) - 1]
    wanted = itertools.chain(
        chief,
        *(range(sign - _BEFORE, sign + _AFTER) for sign in chief),
        range(len(lines))[:-_TAIL:-1],
        *(range(sign - _BEFORE, sign + _AFTER) for sign in signs[:200]),
    )
    kept = set()
    for number in dict.fromkeys(wanted):
        if 0 <= number < len(lines):
            room -= len(f"{lines[number]}\n{_GAP}\n")
            if room >= 0:
                kept.add(number)
    shown = []
    for number in sorted(kept):
        if number and number - 1 not in kept:
            shown.append(_GAP)
        shown.append(lines[number])
    return "\n".join(shown)


def _joined(separator: str, *parts: str) -> str:
    """Join the parts that are not empty, without a log's timestamps, escapes and secrets."""
    return printable(_PREFIX.sub("", separator.join(filter(None, parts))))
