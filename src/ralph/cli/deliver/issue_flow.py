"""What the commands of the issue flow share, and `ralph plan ID`."""

import contextlib
import functools
import os
import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from ralph.cli import common, running
from ralph.cli.follow import menu
from ralph.config.delivery import FOLDER
from ralph.delivery import flow, removal, setup
from ralph.delivery.forges.http import Wait
from ralph.delivery.hosted_repo import HostedRepo
from ralph.delivery.issues import steps
from ralph.delivery.issues.issue_branch import IssueBranch, Objective
from ralph.delivery.worktree import WorkBranch
from ralph.errors import RalphError
from ralph.journal.events import Event, Notice
from ralph.run.session.stop import Stop
from ralph.system import interrupt, process
from ralph.text import listing, plural
from ralph.views import style
from ralph.views.style import PASS, WARN, dim, echo

_LONGEST_MESSAGE = 100_000
B = TypeVar("B", bound=WorkBranch)


def open_repo(*, set_up: bool = True, **ci: object) -> HostedRepo:
    """Open the repository, which with `set_up` is given a `.wralph/`. The flags in `ci` that are not None override."""
    repo = HostedRepo(common.project(), _waiter(warn, interrupt.sleep))
    if set_up and not repo.is_set_up:
        setup.initialise(repo.root)
        echo(PASS, "Created .wralph/, with the settings for issues", err=True)
        repo = HostedRepo(repo.root, repo.wait)
    repo.git.exclude(*setup.NEVER_COMMITTED)
    given = {name: value for name, value in ci.items() if value is not None}
    repo.settings = replace(repo.settings, ci=replace(repo.settings.ci, **given))
    warn(*repo.warnings)
    return repo


def open_topic(issue: str, **ci: object) -> IssueBranch:
    """Open an issue's branch, and try the token."""
    topic = IssueBranch(open_repo(set_up=True, **ci), issue, *project_words())
    warn(*topic.repo.probe("read" if topic.is_on_forge else "none"))
    return topic


def project_words() -> list[str]:
    """Give the option that a command in a hint needs to find the project, if that is not the current folder."""
    folder = common.named_folder()
    return running.words(project=folder != Path.cwd() and folder)


def show_notice(event: Event) -> None:
    """Print what a step has to say where no session shows it."""
    if isinstance(event, Notice):
        echo(WARN if event.level == "warning" else PASS, event.text)


def work(topic: B, command: str, what: Callable[[B], Stop]) -> int:
    """Run some steps in the branch's worktree, and return the exit code."""
    with topic.opened(functools.partial(running.session, command)):
        topic.repo.wait = _waiter(topic.warn, topic.sleep)
        topic.say(f"The worktree is {topic.session.folder}")
        try:
            stop = what(topic)
        except Stop as raised:
            stop = raised
        return flow.finish(topic, stop).exit_code


def execute(topic: IssueBranch) -> Stop:
    approved = topic.state_file("approved", bool)
    approved.put(True)
    topic.session.resume_command = topic.resume
    steps.implement(topic, topic.plan())
    stop = flow.see_through(topic)
    if stop.reason == "complete":
        approved.clear()
    return stop


def plan(issue: str, *, yes: bool) -> int:
    topic = open_topic(issue)
    approved = topic.state_file("approved", bool)  # from the start of planning until the pull request is green
    if approved.get():
        echo("The plan was approved before, so the work goes on.")
        return work(topic, "plan", execute)
    if topic.fetch() or (approved.get() is None and topic.tip()):
        raise RalphError(
            f"The branch {topic.branch} exists already.",
            f"Go on with `{topic.resume}`, or start anew after `ralph remove {topic.name}`.",
        )
    wanted = topic.objective()
    if warn_if_dirty(topic.repo) and not yes and not _choose("Go on? [y/N]", "y"):
        raise RalphError("Your checkout has uncommitted changes.", "Commit and push them, or go on with `--yes`.")
    approved.put(False)
    try:
        return work(topic, "plan", functools.partial(_plan, wanted=wanted, yes=yes))
    finally:
        if approved.get() is False:
            with contextlib.suppress(RalphError):
                removal.discard_if_unused(topic)


def warn_if_dirty(repo: HostedRepo) -> bool:
    """Name what the user has in their checkout that a worktree will not have, and tell whether there is any."""
    status = repo.git.fields("status", "--porcelain", "-z", "--no-renames")
    if paths := [line[3:] for line in status if not line.startswith(f"{FOLDER}/", 3)]:
        where = f"{repo.base_remote.name}/{repo.base}"
        warn(f"The work starts from {where}, without your uncommitted {listing(paths, 5)}.")
    return bool(paths)


def read_message(question: str) -> str:
    """Read the user's text: on a terminal up to three Enters, and otherwise all of stdin."""
    if sys.stdin.isatty():
        echo(question, dim("  Three Enters end it."))
        text = menu.typed_text()
    else:
        text = sys.stdin.read(_LONGEST_MESSAGE + 1)
    if len(text) > _LONGEST_MESSAGE:
        raise RalphError(f"The text is longer than {_LONGEST_MESSAGE:,} characters.", "Give it in parts.")
    return text.removeprefix("\ufeff").strip()


def _plan(topic: IssueBranch, wanted: Objective, *, yes: bool) -> Stop:
    topic.session.resume_command = f"ralph plan {topic.name}"
    if wanted.unheard:
        topic.warn(f"Left out: {plural(wanted.unheard, 'comment')} by people without write access.")
    if topic.plan():
        topic.say(f"{topic.plan_path} is there from before. Delete it to plan from scratch.")
    else:
        topic.say(f"Planning: {wanted.title}")
        steps.draft_plan(topic, wanted)
        topic.say(f"The plan is in {topic.plan_path}")
    while not yes:
        with running.suspended():
            style.show([(), *((dim("│ "), line) for line in topic.plan().splitlines()), ()])
            choice = _choose("Carry out this plan? [y]es, [e]dit it, [a]nswer and plan again, [N]o", "yea")
            if choice == "e":
                editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
                process.attach(["/bin/sh", "-c", f"{editor} {shlex.quote(str(topic.plan_file))}"], topic.repo.root)
            answers = read_message("Your answers and wishes:") if choice == "a" else ""
        if answers:
            steps.draft_plan(topic, wanted, answers)
        if choice == "y":
            break
        if not choice:
            return topic.ending("unapproved")
    return execute(topic)


def _choose(question: str, letters: str) -> str:
    """Ask for one of the letters, or nothing for no. The answer may be piped in."""
    while True:
        style.write(sys.stdout, f"{question}: ")
        answer = sys.stdin.readline().strip().lower()
        if not sys.stdin.isatty():
            echo()
        if answer in ("yes", "edit", "answer", *letters) and answer[0] in letters:
            return answer[0]
        if answer in ("", "n", "no") or not sys.stdin.isatty():
            return ""


def _waiter(say: Callable[[str], None], sleep: Callable[[float], None]) -> Wait:
    def wait(seconds: float, reason: str) -> None:
        say(f"{reason}. Trying again in {style.duration(seconds)}.")
        sleep(seconds)

    return wait


def warn(*texts: str) -> None:
    style.show(((WARN, text) for text in texts), err=True)
