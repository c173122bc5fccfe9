"""One look at a pushed commit's CI. It never blocks and needs no worktree: what it remembers is in a `BuildWatch`."""

import contextlib
import time
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from ralph.config.delivery import Ci
from ralph.delivery.commits import digest
from ralph.delivery.forges.http import Refused, Unavailable
from ralph.delivery.forges.model import CiCheck, PullRequest, Pushed, expecting, matches
from ralph.delivery.topic import TopicBranch
from ralph.errors import RalphError
from ralph.journal.figures import duration
from ralph.run.session.stop import Stop
from ralph.system.repo import merging
from ralph.text import listing, one_line, plural

_CI_FILES = (".github/workflows", ".gitea/workflows", ".forgejo/workflows", ".gitlab-ci.yml")
# The first of these that a check has decides. A blocked one leads, since other jobs fail for want of it.
_PRECEDENCE = ("blocked", "failed", "running", "broken", "approval", "missing", "expected", "passed", "skipped")

State = Literal[
    "waiting",
    "approval",  # of a person, which the build waits for
    "green",
    "red",
    "conflict",
    "broken",  # cancelled or an infrastructure failure, and the service cannot run it again
    "broken_again",
    "blocked",  # the service will not run a check, or will not show it
    "absent",  # no check ran, or one that was expected did not
    "timeout",
    "merged",
    "closed",
]


class BuildWatch(Struct, frozen=True):
    """What is known of one commit's build. It is stored, so it is small and free of logs and tokens."""

    pull: int
    url: str
    commit: str
    since: float
    state: State = "waiting"
    detail: str = ""
    seen: str = ""  # a digest of the checks
    changed: float = 0  # when that last changed
    reruns: dict[str, str] = {}  # by the check's name, the execution that was run again

    @classmethod
    def of(cls, pull: PullRequest, commit: str = "") -> "BuildWatch":
        return cls(pull.number, pull.url, commit or pull.head, time.time())

    @property
    def pending(self) -> bool:
        return self.state in ("waiting", "approval")

    @property
    def repairable(self) -> bool:
        return self.state in ("red", "conflict", "broken")


def look(topic: TopicBranch, watch: BuildWatch) -> BuildWatch:
    """Ask the forge once. An outage is one more thing to wait for, within the build's time."""
    try:
        watch = _look(topic, watch)
    except Unavailable as outage:
        watch = replace(watch, state="waiting", detail=outage.cause)
    if watch.pending and time.time() - watch.since >= topic.ci.timeout:
        return replace(watch, state="timeout")
    return watch


def assess(watch: BuildWatch, checks: list[CiCheck], settings: Ci, now: float) -> BuildWatch:
    """Judge the checks. Green needs a pass, nothing unfinished, and a list that has stopped growing."""
    # A check that was run again shows its old result for a while.
    checks = [replace(each, state="running") if watch.reruns.get(each.name) == each.id else each for each in checks]
    seen = digest(*sorted(f"{each.name} {each.id} {each.state}" for each in checks))
    if seen != watch.seen:
        watch = replace(watch, seen=seen, changed=now)
    state, detail, is_final = _verdict(watch, checks, settings, now)
    return replace(watch, state=state if is_final else "waiting", detail=detail)


def _verdict(watch: BuildWatch, checks: list[CiCheck], settings: Ci, now: float) -> tuple[State, str, bool]:
    """Tell what the checks come to, in what words, and whether that is certain yet."""
    decisive = min((each.state for each in checks), key=_PRECEDENCE.index, default=None)
    found = [each for each in checks if each.state == decisive]
    names = _names(found)
    reason = next((f" ({one_line(each.summary, 250).rstrip('.')})" for each in found if each.summary), "")
    # A service's lists lag behind each other, and at first sight a job may lack its log and its rerun.
    age = now - watch.since
    quiet = now - watch.changed
    match decisive:
        case "blocked":
            return "blocked", names + reason, quiet > 0
        case "failed":  # one fix for all is cheaper than one for each, so the rest may finish in time
            if running := _names(each for each in checks if each.state == "running"):
                return "red", f"{names} failed; running {running}", age >= settings.timeout
            return "red", f"{names} failed", quiet > 0 or age >= settings.timeout
        case "running":
            return "waiting", f"running {names}", False
        case "broken":
            what = f"{names}{reason} was cancelled or hit an infrastructure failure"
            return "broken_again" if any(each.name in watch.reruns for each in found) else "broken", what, quiet > 0
        case "approval":
            return "approval", f"{names} waits for a person's approval", True
        case "missing":
            return "waiting", f"no word yet from {names}", False
        case "expected":
            return "absent", f"no word from {names}{reason}", quiet >= settings.start_timeout
        case "passed":
            more = "; making sure that no more start" if quiet < settings.settle else ""
            return "green", f"{plural(len(found), 'check')} passed{more}", not more
    return "absent", "every check was skipped" if checks else "no check has started", age >= settings.start_timeout


def _names(checks: Iterable[CiCheck]) -> str:
    return listing((one_line(each.name, 80) for each in checks), 5)


def conclusion(topic: TopicBranch, watch: BuildWatch) -> Stop:
    """Say what it means for the user that the watching ends here."""
    ci = topic.ci
    return topic.ending(watch.state, pull=watch, timeout=duration(ci.timeout), start_timeout=duration(ci.start_timeout))


def _look(topic: TopicBranch, watch: BuildWatch) -> BuildWatch:
    pull = topic.repo.forge.pull(watch.pull)
    if pull.state != "open":
        return replace(watch, state=pull.state, detail="")
    is_current = pull.head == watch.commit
    checks = _checks(topic, pull) if is_current else [CiCheck("the forge about the push", "missing")]
    watch = assess(watch, checks, topic.ci, time.time())
    if watch.pending and is_current and not pull.conflicted:
        return watch
    # Forges learn of pushes and conflicts late, so git has the last word.
    if not (tip := topic.fetch()):
        raise RalphError(f"{topic.branch} is gone from the remote.", f"`{topic.resume}` pushes it again.")
    if tip != watch.commit:
        return replace(BuildWatch.of(pull, tip), detail="someone else has pushed")
    if conflicts := merging.merge(topic.git, tip, topic.fetch_base(pull.base)).conflicts:
        return replace(watch, state="conflict", detail=f"it conflicts with {pull.base} in {listing(conflicts)}")
    broken = [check for check in checks if check.state == "broken"]
    handles = {check.rerun for check in broken}
    if watch.state == "broken" and all(handles):
        with contextlib.suppress(Refused):  # the token may only read builds
            for handle in handles:
                topic.repo.builds.rerun(handle)
            reruns = watch.reruns | {check.name: check.id for check in broken}
            detail = f"{watch.detail}; it runs again"
            return replace(watch, state="waiting", detail=detail, reruns=reruns, since=time.time())
    return watch


def _checks(topic: TopicBranch, pull: PullRequest) -> list[CiCheck]:
    """List the checks of the pull request's head. Once all have ended well, add those that should be there too."""
    checks = expecting(topic.repo.builds.checks(pull, pull.head), topic.ci.required)
    if checks and all(check.state in ("passed", "skipped") for check in checks):
        for check in topic.repo.builds.unreported(pull, _pushed(topic, pull.head, pull.base), checks):
            if not any(matches(check.name, each) or matches(check.workflow, each) for each in topic.ci.optional):
                checks.append(check)
    return checks


def _pushed(topic: TopicBranch, head: str, base_branch: str) -> Pushed:
    git = topic.git
    base = topic.fetch_base(base_branch)
    if not git.resolve(f"{head}^{{commit}}") and topic.fetch() != head:
        raise Unavailable(f"{topic.branch} has moved on the remote, and the forge does not know yet.")
    outdated = topic.changed(f"{head}...{base}")
    paths = git.fields("ls-tree", "-r", "-z", "--name-only", head, "--", *_CI_FILES)
    ci_files = {path: git.read(head, path) or b"" for path in paths if path not in outdated}
    return Pushed(base, ci_files, topic.changed(f"{base}...{head}"), topic.changed(f"{head}^..{head}"))
