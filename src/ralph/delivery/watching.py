"""One look at a pushed commit's CI. It never blocks and needs no worktree: what it remembers is in a `BuildWatch`."""

import hashlib
import time
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from ralph.config.delivery import Ci
from ralph.delivery import pulls
from ralph.delivery.forges.http import Refused, Unavailable
from ralph.delivery.forges.model import CheckState, CiCheck, PullRequest, Pushed, expecting, matches
from ralph.delivery.topic import TopicBranch
from ralph.errors import RalphError
from ralph.journal.figures import duration
from ralph.run.session.stop import Stop
from ralph.system.repo import merging
from ralph.text import listing, one_line, plural

_CI_FILES = (".github/workflows", ".gitea/workflows", ".forgejo/workflows", ".gitlab-ci.yml")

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
    def of(cls, pull: PullRequest, commit: str) -> "BuildWatch":
        return cls(pull.number, pull.url, commit, time.time())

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
    late = watch.pending and time.time() - watch.since >= topic.repo.settings.ci.timeout
    return replace(watch, state="timeout") if late else watch


def assess(watch: BuildWatch, checks: list[CiCheck], settings: Ci, now: float) -> BuildWatch:
    """Judge the checks. Green needs a pass, nothing unfinished, and a list that has stopped growing."""
    # A check that was run again shows its old result for a while.
    checks = [replace(each, state="running") if watch.reruns.get(each.name) == each.id else each for each in checks]
    seen = hashlib.sha256(repr(sorted((each.name, each.id, each.state) for each in checks)).encode()).hexdigest()[:16]
    watch = watch if seen == watch.seen else replace(watch, seen=seen, changed=now)

    def named(*states: CheckState) -> list[str]:
        return [one_line(each.name, 80) for each in checks if each.state in states]

    def explained(state: CheckState) -> str:
        reason = next((each.summary for each in checks if each.state == state and each.summary), "")
        return listing(named(state), 5) + (f" ({one_line(reason, 250).rstrip('.')})" if reason else "")

    def verdict(state: State, detail: str) -> BuildWatch:
        return replace(watch, state=state, detail=detail)

    # A service's lists lag behind each other, and at first sight a job may lack its log and its rerun.
    confirmed = now > watch.changed
    if named("blocked"):  # first, since other jobs fail for want of this one
        return verdict("blocked" if confirmed else "waiting", explained("blocked"))
    # One fix for all the failures is cheaper than one for each, so the rest may finish while there is time.
    if named("failed"):
        red = (confirmed and not named("running")) or now - watch.since >= settings.timeout
        rest = f"; running {listing(named('running'), 5)}" if named("running") else ""
        return verdict("red" if red else "waiting", f"{listing(named('failed'))} failed{rest}")
    if named("running"):
        return verdict("waiting", f"running {listing(named('running'), 5)}")
    if named("broken"):
        again = any(each.name in watch.reruns for each in checks if each.state == "broken")
        detail = f"{explained('broken')} was cancelled or hit an infrastructure failure"
        if not confirmed:
            return verdict("waiting", detail)
        return verdict("broken_again" if again else "broken", detail)
    if named("approval"):
        return verdict("approval", f"{listing(named('approval'), 5)} waits for a person's approval")
    if named("missing"):
        return verdict("waiting", f"no word yet from {listing(named('missing'), 5)}")
    if named("expected"):
        overdue = now - watch.changed >= settings.start_timeout
        return verdict("absent" if overdue else "waiting", f"no word from {explained('expected')}")
    if not named("passed"):
        detail = "every check was skipped" if checks else "no check has started"
        return verdict("absent" if now - watch.since >= settings.start_timeout else "waiting", detail)
    passed = f"{plural(len(named('passed')), 'check')} passed"
    if now - watch.changed < settings.settle:
        return verdict("waiting", f"{passed}; making sure that no more start")
    return verdict("green", passed)


def conclusion(topic: TopicBranch, watch: BuildWatch) -> Stop:
    """Say what it means for the user that the watching ends here."""
    ci, again = topic.repo.settings.ci, topic.advice.resume
    match watch.state:
        case "green":
            return Stop("complete", f"{watch.url} is green: {watch.detail} on {watch.commit[:7]}.", topic.advice.green)
        case "merged" | "closed":
            return pulls.finished(topic, watch.url, merged=watch.state == "merged")
        case "absent":
            why = f"{watch.url} is not verified by CI: {watch.detail} after {duration(ci.start_timeout)}."
            cure = "get CI to start, raise `ci.start_timeout`, or list what need not run under `ci.optional`"
            return Stop("blocked", why, f"{cure}; then {again}")
        case "blocked":
            why = f"CI on {watch.url} is held up by something that no change to the code can fix: {watch.detail}."
            return Stop("blocked", why, f"see to that, run the build again, then {again}")
        case "timeout":
            return Stop(
                "timeout", f"CI on {watch.url} has no result after {duration(ci.timeout)}: {watch.detail}.", again
            )
    return Stop("blocked", f"CI on {watch.url} cannot finish: {watch.detail}, twice.", f"see to CI, then {again}")


def _look(topic: TopicBranch, watch: BuildWatch) -> BuildWatch:
    repo = topic.repo
    pull = repo.forge.pull(watch.pull)
    if pull.state != "open":
        return replace(watch, state=pull.state, detail="")
    checks = _checks(topic, pull) if pull.head == watch.commit else [CiCheck("the forge about the push", "missing")]
    watch = assess(watch, checks, repo.settings.ci, time.time())
    if watch.pending and pull.head == watch.commit and not pull.conflicted:
        return watch
    # Forges learn of pushes and conflicts late, so git has the last word.
    if not (tip := topic.fetch()):
        raise RalphError(f"{topic.branch} is gone from the remote.", f"`{topic.advice.resume}` pushes it again.")
    if tip != watch.commit:
        return replace(BuildWatch.of(pull, tip), detail="someone else has pushed")
    if conflicts := merging.merge(topic.git, tip, topic.fetch_base(pull.base)).conflicts:
        return replace(watch, state="conflict", detail=f"it conflicts with {pull.base} in {listing(conflicts)}")
    return _rerun(topic, watch, checks) if watch.state == "broken" else watch


def _checks(topic: TopicBranch, pull: PullRequest) -> list[CiCheck]:
    """List the checks of the pull request's head. Once all have ended well, add those that should be there too."""
    builds, settings = topic.repo.builds, topic.repo.settings.ci
    checks = expecting(builds.checks(pull, pull.head), settings.required)
    if checks and all(check.state in ("passed", "skipped") for check in checks):
        for check in builds.unreported(pull, _pushed(topic, pull), checks):
            if not any(
                matches(name, pattern) for name in (check.name, check.workflow) for pattern in settings.optional
            ):
                checks.append(check)
    return checks


def _pushed(topic: TopicBranch, pull: PullRequest) -> Pushed:
    git, base = topic.git, topic.fetch_base(pull.base)
    if not git.resolve(f"{pull.head}^{{commit}}") and topic.fetch() != pull.head:
        raise Unavailable(f"{topic.branch} has moved on the remote, and the forge does not know yet.")

    def changed(span: str) -> tuple[str, ...]:
        return tuple(git.fields("diff", "-z", "--name-only", "--no-ext-diff", "--no-renames", span, "--"))

    outdated = changed(f"{pull.head}...{base}")
    paths = git.fields("ls-tree", "-r", "-z", "--name-only", pull.head, "--", *_CI_FILES)
    return Pushed(
        base_commit=base,
        ci_files={path: git.read(pull.head, path) or b"" for path in paths if path not in outdated},
        changed=changed(f"{base}...{pull.head}"),
        last_changed=changed(f"{pull.head}^..{pull.head}"),
    )


def _rerun(topic: TopicBranch, watch: BuildWatch, checks: list[CiCheck]) -> BuildWatch:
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
