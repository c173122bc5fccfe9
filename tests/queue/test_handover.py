"""Turns that go from clone to clone, as in a fleet. A turn dies where the test says."""

from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from ralph.delivery.queue.issue_state import IssueState
from ralph.delivery.queue.looking import look
from ralph.delivery.queue.working import work as turn
from ralph.journal.events import AttemptEnded, CallStarted, Proposed
from ralph.system.repo import worktrees
from support import hosted
from support.hosting import server_git
from support.project import work

pytestmark = pytest.mark.forge


class Fuse:
    """A view that ends the turn at the nth event of a kind."""

    def __init__(self, kind, nth):
        self.kind, self.left = kind, nth

    def listener(self, issue):
        def take(event):
            self.left -= isinstance(event, self.kind)
            if isinstance(event, self.kind) and not self.left:
                raise SystemExit

        return take

    def changed(self, state, why):
        pass


@pytest.fixture
def machine(team, tmp_path):
    def make(name, **settings):
        if not (tmp_path / name).exists():
            team.project.git("clone", "-q", team.forge.url, str(tmp_path / name))
        return team.context(tmp_path / name, shared=True, **settings)

    return make


def until(context, state, stage):
    for _ in range(50):
        if state.stage == stage or state.held:
            break
        state = (turn if state.needs_worker else look)(context, state)
    return state


def planned(team, context):
    return until(context, IssueState(team.issue(), "ralph", yes=True), "implementing")


def dies(context, state, kind, nth=1):
    context.view = Fuse(kind, nth)
    with pytest.raises(SystemExit):
        turn(context, state)


def improve(line):
    return work(f"echo {line} >> a.txt", say=f"<Improved>I wrote {line}.</Improved>")


def test_an_attempt_that_claimed_done_is_verified_elsewhere_and_not_paid_for_again(team, machine):
    state = planned(team, machine("east"))
    dies(machine("east"), state, AttemptEnded)

    assert until(machine("west"), state, "review").stage == "review"
    assert hosted.pushed(team.forge, "issue-1", "issue-1.txt") == "hello" and len(team.project.calls()) == 1


def test_a_machine_that_comes_back_goes_on_from_the_newest_attempt_and_not_from_its_own(team, machine):
    team.agent(improve("one"), improve("two"), work("echo three >> a.txt"))
    state = planned(team, machine("east"))
    dies(machine("east"), state, CallStarted, 2)
    dies(machine("west"), state, CallStarted, 2)

    assert until(machine("east"), state, "review").stage == "review"
    assert hosted.pushed(team.forge, "issue-1", "a.txt") == "one\ntwo\nthree"


def test_a_verified_commit_that_was_not_pushed_yet_is_taken_over(team, machine):
    team.agent(*(work(f"echo {line} >> a.txt") for line in ("zero", "one", "two")))
    state = until(machine("east"), planned(team, machine("east")), "review")
    for line in 1, 2:
        team.forge.review(state.watch.pull, "a.txt", line, "Add a line.")
    dies(machine("east"), state := until(machine("east"), state, "answering"), AttemptEnded, 2)

    assert until(machine("west"), state, "review").stage == "review"
    assert hosted.pushed(team.forge, "issue-1", "a.txt") == "zero\none\ntwo" and len(team.project.calls()) == 3


def test_an_attempt_with_a_secret_does_not_reach_the_remote(team, machine):
    team.agent(work("echo AKIA'Q7R2T9W4Y6U1P3LM' > key.txt"))
    dies(machine("east"), planned(team, machine("east")), Proposed)
    assert team.project.calls() and not server_git(team.forge.bare, "for-each-ref", "refs/ralph")


def test_the_budgets_count_what_every_machine_has_spent(team, machine):
    state = planned(team, machine("east", max_daily_cost=5))

    held = turn(machine("west", max_daily_cost=0.25), state)
    failed = turn(machine("north", max_issue_cost=0.25), state)

    assert held.held and "day's budget" in held.detail and (failed.stage, failed.detail) == ("failed", "over budget")
    assert not team.project.calls()


def test_a_fetch_outlasts_the_making_of_another_issues_worktree(team):
    topic, project = team.context().topic(IssueState("1")), team.project
    hosted.push_to(team.forge, "main", "echo news > a.txt")
    project.git("worktree", "add", "--detach", "../other")
    head = project.dir / ".git/worktrees/other/HEAD"
    whole = head.read_text()

    with ThreadPoolExecutor() as pool:
        with worktrees.unchanging(topic.git):
            head.write_text("0" * 40 + "\n")  # as git leaves it for a moment
            fetched = pool.submit(topic.fetch_base)
            wait([fetched], 1)
            head.write_text(whole)
        assert fetched.result() == team.forge.head("main")


def test_a_step_that_fails_takes_its_worktree_with_it_and_loses_no_work(team, machine):
    team.agent(work("echo begun > a.txt", say="<Blocked>Which way?</Blocked>"), work("echo more >> a.txt"))
    east = machine("east")
    state = planned(team, east)

    assert turn(east, state).stage == "failed"

    topic = east.topic(state)
    assert not topic.own_folder.exists() and not topic.tip()
    assert until(east, state, "review").stage == "review"
    assert hosted.pushed(team.forge, "issue-1", "a.txt") == "begun\nmore"
