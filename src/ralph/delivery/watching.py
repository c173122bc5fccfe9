"""One look at a pushed commit's CI. It never blocks and needs no worktree: what it remembers is in a `Watch`."""

import hashlib
import time
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from ralph.config.delivery import Ci
from ralph.delivery import pulls
from ralph.delivery.topic import TopicBranch
from ralph.errors import RalphError
from ralph.forges.http import Refused, Unavailable
from ralph.forges.model import Check, CheckState, PullRequest, expecting
from ralph.journal.figures import duration
from ralph.loop.session.stop import Stop
from ralph.system.repo import merging
from ralph.text import listing, one_line, plural

State = Literal[
    "waiting",
    "approval",  # of a person, which the build waits for
    "green",
    "red",
    "conflict",
    "broken",  # cancelled or an infrastructure failure, and the service cannot run it again
    "broken_again",
    "absent",  # no check ran
    "timeout",
    "merged",
    "closed",
]


class Watch(Struct, frozen=True):
    """Small, and free of logs and tokens."""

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
    def of(cls, pull: PullRequest, commit: str) -> "Watch":
        return cls(pull.number, pull.url, commit, time.time())

    @property
    def pending(self) -> bool:
        return self.state in ("waiting", "approval")

    @property
    def repairable(self) -> bool:
        return self.state in ("red", "conflict", "broken")


def look(topic: TopicBranch, watch: Watch) -> Watch:
    """An outage is one more thing to wait for, within the build's time."""
    try:
        watch = _look(topic, watch)
    except Unavailable as outage:
        watch = replace(watch, state="waiting", detail=outage.cause)
    late = watch.pending and time.time() - watch.since >= topic.repo.settings.ci.timeout
    return replace(watch, state="timeout") if late else watch


def assess(watch: Watch, checks: list[Check], settings: Ci, now: float) -> Watch:
    """Green needs a pass, nothing unfinished, and a list that has stopped growing."""
    # A check that was run again shows its old result for a while.
    checks = [replace(each, state="running") if watch.reruns.get(each.name) == each.id else each for each in checks]
    seen = hashlib.sha256(repr(sorted((each.name, each.id, each.state) for each in checks)).encode()).hexdigest()[:16]
    watch = watch if seen == watch.seen else replace(watch, seen=seen, changed=now)

    def named(*states: CheckState) -> list[str]:
        return [one_line(each.name, 80) for each in checks if each.state in states]

    def verdict(state: State, detail: str) -> Watch:
        return replace(watch, state=state, detail=detail)

    # A service's lists lag behind each other, and at first sight a job may lack its log and its rerun.
    confirmed = now > watch.changed
    # One fix for all the failures is cheaper than one for each, so the rest may finish while there is time.
    if named("failed"):
        red = (confirmed and not named("running")) or now - watch.since >= settings.timeout
        rest = f"; running {listing(named('running'), 5)}" if named("running") else ""
        return verdict("red" if red else "waiting", f"{listing(named('failed'))} failed{rest}")
    if named("running"):
        return verdict("waiting", f"running {listing(named('running'), 5)}")
    if named("broken"):
        again = any(each.name in watch.reruns for each in checks if each.state == "broken")
        detail = f"{listing(named('broken'))} was cancelled or hit an infrastructure failure"
        return verdict("waiting" if not confirmed else "broken_again" if again else "broken", detail)
    if named("approval"):
        return verdict("approval", f"{listing(named('approval'), 5)} waits for a person's approval")
    if named("missing"):
        return verdict("waiting", f"no word yet from {listing(named('missing'), 5)}")
    if not named("passed"):
        detail = "every check was skipped" if checks else "no check has started"
        return verdict("absent" if now - watch.since >= settings.start_timeout else "waiting", detail)
    passed = f"{plural(len(named('passed')), 'check')} passed"
    if now - watch.changed < settings.settle:
        return verdict("waiting", f"{passed}; making sure that no more start")
    return verdict("green", passed)


def conclusion(topic: TopicBranch, watch: Watch) -> Stop:
    """What it means for the user that the watching ends here."""
    ci, again = topic.repo.settings.ci, topic.command("execute")
    match watch.state:
        case "green":
            review = f"review it; {topic.command('feedback')} --from-pr takes your comments"
            return Stop("complete", f"{watch.url} is green: {watch.detail} on {watch.commit[:7]}.", review)
        case "merged" | "closed":
            return pulls.finished(topic, watch.url, merged=watch.state == "merged")
        case "absent":
            why = f"{watch.url} is not verified by CI: {watch.detail} after {duration(ci.start_timeout)}."
            return Stop("blocked", why, f"set up CI or raise `ci.start_timeout`, then {again}")
        case "timeout":
            return Stop(
                "timeout", f"CI on {watch.url} has no result after {duration(ci.timeout)}: {watch.detail}.", again
            )
    return Stop("blocked", f"CI on {watch.url} cannot finish: {watch.detail}, twice.", f"see to CI, then {again}")


def _look(topic: TopicBranch, watch: Watch) -> Watch:
    repo = topic.repo
    pull = repo.forge.pull(watch.pull)
    if pull.state != "open":
        return replace(watch, state=pull.state, detail="")
    if pull.head == watch.commit:
        checks = expecting(repo.builds.checks(pull, watch.commit), repo.settings.ci.required)
    else:
        checks = [Check("the forge about the push", "missing")]
    watch = assess(watch, checks, repo.settings.ci, time.time())
    if watch.pending and pull.head == watch.commit and not pull.conflicted:
        return watch
    # Forges learn of pushes and conflicts late, so git has the last word.
    if not (tip := topic.fetch()):
        raise RalphError(f"{topic.branch} is gone from the remote.", f"`{topic.command('execute')}` pushes it again.")
    if tip != watch.commit:
        return replace(Watch.of(pull, tip), detail="someone else has pushed")
    if conflicts := merging.merge(topic.git, tip, topic.fetch_base(pull.base)).conflicts:
        return replace(watch, state="conflict", detail=f"it conflicts with {pull.base} in {listing(conflicts)}")
    return _rerun(topic, watch, checks) if watch.state == "broken" else watch


def _rerun(topic: TopicBranch, watch: Watch, checks: list[Check]) -> Watch:
    broken = [check for check in checks if check.state == "broken"]
    if not all(check.rerun for check in broken):
        return watch
    try:
        for handle in dict.fromkeys(check.rerun for check in broken):
            topic.repo.builds.rerun(handle)
    except Refused:  # the token may only read builds
        return watch
    reruns = watch.reruns | {check.name: check.id for check in broken}
    return replace(watch, state="waiting", detail=f"{watch.detail}; it runs again", reruns=reruns, since=time.time())
