"""The branch that `ralph pr` makes. Most histories are written by hand, as a loop would leave them."""

import subprocess
from pathlib import Path

import pytest

from ralph.delivery.hosted_repo import HostedRepo
from ralph.delivery.pr import proposal
from ralph.delivery.pr.plan_branch import PlanBranch
from ralph.errors import RalphError
from ralph.journal.store import Journal
from ralph.run.session.stop import Stop
from ralph.system.repo import merging
from support import hosted
from support.hosting import server_git
from support.project import feature, work

WEAKEN = "sed -i 's/== 5/> 4/' tests/test_calc.py"


class History:
    def __init__(self, project):
        self.project, self.git = project, project.git
        project.create(files={"notes.txt": "1\n2\n3\n4\n5\n6\n7\n"})
        self.git("switch", "-qc", "work")
        self.runs = 0

    def commit(self, script, message, *options, on="work"):
        self.git("switch", "-q", on)
        subprocess.run(["sh", "-c", script], cwd=self.project.dir, env=self.project.env)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message, *options)
        self.git("switch", "-q", "work")

    def task(self, id, script, said="Did it"):
        self.runs += 1
        trailers = f"Ralph-Task: {id}\nRalph-Evidence: proven\nRalph-Run: run{self.runs}"
        self.commit(f"{script}; echo {id} >> plans/PROGRESS.txt", f"feat: {id} - Task\n\n{said}\n\n{trailers}")

    def make(self, with_plan=False, name="pr"):
        repo = HostedRepo(self.project.dir)
        topic = PlanBranch(repo, name, Path(), [], draft=False)
        made = proposal.propose(topic, Journal.of(repo.root), "work", "main", online=False, with_plan=with_plan)
        proposal.adopt(made, lambda _: None)
        return made

    def conflicts(self):
        made = self.make()
        return merging.merge(made.topic.git, made.version.tip, made.work.base).conflicts

    def subjects(self):
        listed = self.git("log", "--reverse", "--format=%s", "main..pr").splitlines()
        return [subject.removeprefix("feat: ").removesuffix(" - Task") for subject in listed]

    def changed(self):
        return self.git("diff", "--name-only", "main...pr").split()

    def is_on_main(self):
        return self.git("merge-base", "main", "pr") == self.git("rev-parse", "main")


@pytest.fixture
def history(project, monkeypatch):
    monkeypatch.setenv("HOME", project.env["HOME"])
    return History(project)


def test_bookkeeping_is_left_out_and_a_persons_commit_stays_theirs(history):
    history.commit("touch ralph.toml AGENTS.md", "chore: record ralph.toml, AGENTS.md")
    history.task("A", "echo a > a; echo '{}' > plans/BASELINE.json", said="Fixes #7 [skip ci]")
    history.commit(
        "echo mine > AGENTS.md; echo >> plans/TASKS.json", "Mine, fixes #8", "--author=Other <o@example.test>"
    )
    history.task("B", "true")

    history.make()

    assert history.changed() == ["AGENTS.md", "a"]
    assert history.git("log", "-1", "--format=%an %s", "pr") == "Other Mine, fixes #8\n"
    assert "Fixes (see #7) (skip ci)" in history.git("log", "-1", "pr^")
    history.make(with_plan=True)
    assert history.subjects()[-1] == "docs: record the plan" and not history.git("diff", "work", "pr")


def test_a_second_time_adds_the_new_tasks_and_keeps_what_people_added(history):
    history.task("A", "echo a > a")
    first = history.make().version.tip
    assert history.make().version.tip == first
    history.commit("echo review > review", "A reviewer's", on="pr")
    history.task("B", "echo b > b")

    history.make()
    assert history.subjects() == ["A", "A reviewer's", "B"]

    history.commit("echo newer > newer", "Newer", on="main")
    history.make()
    assert history.subjects() == ["A", "B", "A reviewer's"] and history.is_on_main()
    assert first in history.git("rev-list", "--glob=refs/ralph/kept")


def test_a_task_that_was_done_again_is_one_commit_and_a_dropped_one_is_none(history):
    history.task("A", "echo a > a", said="Added a")
    history.task("B", "echo b > b")
    history.task("C", "echo c > c")
    history.make()
    history.task("A", "echo better > a", said="Named it")
    history.commit("rm b", "revert: drop B - Task\n\nRalph-Dropped: B")

    history.make()

    assert history.subjects() == ["A", "C"] and history.git("show", "pr^:a") == "better\n"
    assert history.git("log", "-1", "--format=%b", "pr^").split("\n\n")[:3] == [
        "Added a",
        "Named it",
        "Ralph-Task: A\nRalph-Evidence: proven\nRalph-Run: run1\nRalph-Run: run4",
    ]


def test_a_drop_takes_its_task_out_whatever_the_id_and_the_subject_are_by_then(history):
    history.task("A", "touch a")
    history.task("B", "touch b")
    history.commit("rm a", "revert: drop task c\n\nRalph-Dropped: C")
    history.make()
    assert history.subjects() == ["B"]


def test_a_second_version_that_builds_on_a_later_task_stays_apart(history):
    history.task("A", "echo a > a")
    history.task("B", "echo b > a")
    history.task("A", "echo c > a")
    history.make()
    assert history.subjects() == ["A", "B", "A"] and history.git("show", "pr:a") == "c\n"


def test_a_conflict_with_the_base_is_named_and_the_users_resolution_is_kept(history):
    history.task("A", "sed -i s/1/ours/ notes.txt")
    history.commit("sed -i s/1/theirs/ notes.txt; echo >> plans/TASKS.json", "Theirs", on="main")
    assert history.conflicts() == ("notes.txt",)

    history.commit("git merge -q main; echo both > notes.txt", "Merge main")
    history.task("B", "echo b > b")

    assert history.conflicts() == ()
    assert history.git("show", "pr:notes.txt") == "both\n"
    assert history.changed() == ["b", "notes.txt"] and history.is_on_main()


def test_what_a_person_slipped_into_a_merge_survives_a_new_version(history):
    history.task("A", "echo a > a")
    history.make()
    history.commit("echo news > news", "News", on="main")
    history.commit("git merge -q --no-commit main; echo mine > mine", "Merge main, with a fix", on="pr")
    history.task("A", "echo again > a")

    history.make()

    assert history.git("show", "pr:a") == "again\n"
    assert history.changed() == ["a", "mine"]


def test_a_clean_merge_of_the_base_leaves_no_trace(history):
    history.task("A", "sed -i s/1/ours/ notes.txt")
    history.commit("sed -i s/7/theirs/ notes.txt", "Theirs", on="main")
    history.git("merge", "-q", "--no-edit", "main")
    history.make()
    assert history.subjects() == ["A"] and history.is_on_main()


def test_what_the_base_took_as_a_squash_is_not_proposed_again(history):
    history.task("A", "echo a > a")
    history.task("B", "echo b > a")
    history.make()
    history.commit("git merge -q --squash pr", "Squashed", on="main")
    with pytest.raises(Stop, match="nothing to merge"):
        history.make()

    history.task("C", "echo c > a")
    history.make()
    assert history.subjects() == ["C"]


def test_nobodys_commits_are_overwritten(history):
    history.task("A", "echo a > a")
    history.git("branch", "other", "main")
    history.commit("touch other", "Other work", on="other")
    for name, said in ("other", "holds other work"), ("main", "neither"), ("work", "neither"), ("-x", "cannot be"):
        with pytest.raises(RalphError, match=said):
            history.make(name=name)

    history.make()
    history.commit("echo mine > a", "Mine", on="pr")
    history.task("A", "echo better > a")
    with pytest.raises(RalphError, match=r"its commit \w+ \(Mine\) conflicts in a"):
        history.make()
    assert history.git("show", "pr:a") == "mine\n"


def test_work_that_was_sent_back_is_not_offered_until_it_is_dropped(project):
    project.create(stories=2)
    project.agent(by_task={"US-001": [work("touch one")], "US-002": [work("touch two")]})
    assert project.loop().returncode == 0
    project.ralph("task", "reopen", "US-002", "--reason", "This is wrong")

    run = project.ralph("pr", "--no-push")

    assert run.returncode == 2
    assert "ralph task drop US-002" in run.output
    assert not project.git("branch", "--list", "ralph/calc-pr")
    assert project.ralph("task", "drop", "US-002").returncode == 0
    assert project.ralph("pr", "--no-push").returncode == 0
    assert project.git("diff", "--name-only", "main", "ralph/calc-pr").split() == ["one"]


def test_the_tip_is_verified_with_the_waivers_that_the_journal_knows(project):
    project.create(stories=2)
    allowed = "<TestChange>The task asks for it.</TestChange>\n<Completed>Loosened the test</Completed>"
    project.agent(
        work(feature("one", 1), say="<Completed>Added one</Completed>"),
        work(feature("one"), say="<Completed>Corrected a number</Completed>"),
        work(WEAKEN, say=allowed),
    )
    assert project.loop().returncode == 0
    project.write({"calc.py": "my own, unfinished", ".wralph/secrets.yaml": "forge_token:"})

    run = project.ralph("pr", "--no-push")

    assert run.returncode == 0 and "Allowed" in run.output
    assert project.git("status", "--porcelain", "--branch") == "## ralph/calc\n M calc.py\n"
    assert project.read("calc.py") == "my own, unfinished"
    assert "Added one\n\nThen: Corrected a number" in project.git("show", "-s", "--format=%B", "ralph/calc-pr^")
    project.git("switch", "-qf", "ralph/calc-pr")
    assert project.ralph("verify").returncode == 0
    project.write({"tests/test_calc.py": project.read("tests/test_calc.py").replace(" > 4", " is not None")})
    assert project.ralph("verify").returncode == 2

    before = project.git("rev-parse", "ralph/calc-pr")
    project.git("switch", "-qf", "main")
    project.write(
        {"tests/test_other.py": "import importlib.util as u\n\n\ndef test_no():\n    assert not u.find_spec('one')\n"}
    )
    project.git("add", "-A")
    project.git("commit", "-qm", "Rule that module out")
    run = project.ralph("pr", "--no-push")
    assert run.returncode == 2 and "test_no" in run.output
    assert project.git("rev-parse", "ralph/calc-pr") == before


@pytest.mark.forge
def test_a_checklist_done_on_main_that_conflicts_with_the_remote(project, github):
    hosted.host(project, github, {"PLAN.md": "# Notes\n\n- [ ] Take notes\n- [ ] Greet people\n"})
    project.agent(work("echo ours > notes.txt"), work("touch greeting.txt"), work("echo both > notes.txt"))
    assert project.loop().returncode == 0
    hosted.push_to(github, "main", "echo theirs > notes.txt")

    assert project.ralph("pr", "--branch", "notes").returncode == 0
    tip = github.head("notes")
    assert project.ralph("pr").returncode == 0

    assert hosted.subjects(github, "notes")[2:] == ["Merge main into notes"]
    assert server_git(github.bare, "diff", "--name-only", "main", "notes").split() == ["greeting.txt", "notes.txt"]
    assert (github.head("notes"), len(github.pulls), len(project.calls())) == (tip, 1, 3)
    github.close_pull(1)
    run = project.ralph("pr")
    assert run.returncode == 2 and "was closed" in run.output


@pytest.mark.parametrize(("flags", "has_plan"), [((), False), (("--with-plan",), True)])
def test_the_plan_is_on_the_branch_only_on_request(project, flags, has_plan):
    project.create(check="true")
    project.agent(work("echo a > a"))
    project.loop()
    assert project.ralph("pr", "--no-push", "--branch", "pr", *flags).returncode == 0
    assert ("plans/TASKS.json" in project.git("diff", "--name-only", "main", "pr").split()) == has_plan


def test_with_a_remote_and_no_forge_the_branch_is_pushed_also_after_a_drop(project):
    project.create(stories=2, check="true")
    remote = project.dir.with_name("remote.git")
    project.git("init", "-q", "--bare", "-b", "master", str(remote))
    project.git("remote", "add", "origin", str(remote))
    project.git("push", "-q", "origin", "main")
    project.agent(by_task={"US-001": [work("touch one")], "US-002": [work("touch two")]})

    run = project.loop("--pr")

    assert run.returncode == 0
    assert "opens no pull request" in run.output
    assert server_git(remote, "diff", "--name-only", "main", "ralph/calc-pr").split() == ["one", "two"]
    assert project.ralph("task", "drop", "US-001").returncode == 0
    assert project.ralph("pr").returncode == 0
    assert server_git(remote, "diff", "--name-only", "main", "ralph/calc-pr").split() == ["two"]


@pytest.mark.forge
def test_a_repair_that_is_cut_short_goes_on_with_the_same_flags(project, github):
    hosted.host(project, github, {"PLAN.md": "# Notes\n\n- [ ] Take notes\n"})
    project.agent(work("echo ours > notes.txt"), work("true", say="<Blocked>I cannot merge that.</Blocked>"))
    assert project.loop().returncode == 0
    hosted.push_to(github, "main", "echo theirs > notes.txt")
    run = project.ralph("pr", "--draft", "--with-plan")
    assert run.returncode == 2
    assert "--with-plan" in run.output.partition("Next:")[2]
