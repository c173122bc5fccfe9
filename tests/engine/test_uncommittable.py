"""What the gates see is what is committed, and what is the user's stays theirs."""

import pytest

from support.project import work

ONE = "echo 'ONE = 1' > one.py; "
TOKEN = "ghp_" + "aB3dE5gH7jK9mN1pQ3sT5vW7yZ9bC1dE3fG5"


def test_a_repository_that_the_agent_starts_inside_hides_nothing(quick):
    project = quick()
    project.agent(work(ONE + "git init -q lib; echo 'X = 1' > lib/x.py"))
    assert project.loop().returncode == 0
    assert "lib/x.py" in project.committed()


def test_edits_inside_a_submodule_are_refused(quick, tmp_path):
    project = quick()
    project.git("clone", "-q", ".", str(tmp_path / "library"))
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(tmp_path / "library"), "library")
    project.git("commit", "-qm", "Add the library")
    project.agent(work(ONE + "echo 'NEW = 1' >> library/calc.py"))
    project.assert_refused(project.loop("1"))


@pytest.mark.parametrize("rules", [".gitignore", ".git/info/exclude"])
def test_an_ignored_source_does_not_become_the_users_by_the_next_run(quick, rules):
    project = quick()
    project.agent(
        work(ONE + f"echo helper.py >> {rules}; echo 'HELP = 1' > helper.py"), work(ONE, "<Blocked>no</Blocked>")
    )
    project.assert_refused(project.loop("--in-place"))
    assert not (project.dir / "helper.py").exists()
    assert project.recoverable("HELP = 1")


def test_a_file_that_a_gate_once_made_is_committed_when_a_task_writes_it(project):
    project.create(2, check="test -e data.json || echo '{}' > data.json")
    project.agent(work(ONE), work("echo '[1]' > data.json; touch two.txt"))
    assert project.loop().returncode == 0
    assert project.git("show", "HEAD:data.json") == "[1]\n"


@pytest.mark.parametrize("deed", ["mkdir docs; mv diary.txt docs/", "echo new > diary.txt", "git stash -qu"])
def test_the_users_untracked_file_is_put_back_and_stays_private(quick, deed):
    project = quick()
    project.write({"diary.txt": "private thoughts"})
    project.agent(work(f"{deed}; {ONE}"))
    assert project.loop("--in-place").returncode == 0
    assert project.read("diary.txt") == "private thoughts"
    assert project.git("log", "--branches", "--glob=refs/ralph", "-S", "private thoughts") == ""


def test_odd_names_land_and_a_folder_in_place_of_the_plan_gives_way(quick):
    project = quick()
    names = "touch ./-rf $'a\\nb' $'caf\\xe9'; ln -s /nowhere link; "
    project.agent(work(names + "rm -r plans; mkdir -p plans/TASKS.json"))
    assert (project.loop().returncode, project.passed()) == (0, ["US-001"])
    assert project.git("status", "--porcelain") == ""


def test_a_conflict_that_the_agent_leaves_is_refused(quick):
    project = quick()
    sides = (
        "git switch -qc x; echo 1 > calc.py; git commit -qam 1; git switch -q -; echo 2 > calc.py; git commit -qam 2"
    )
    project.agent(work(f"{sides}; git merge x"), work("true"))
    run = project.loop("1")
    project.assert_refused(run)
    assert "conflict markers" in run.output


def test_a_token_in_the_agents_notes_reaches_no_commit(quick):
    project = quick()
    project.agent(work(f"{ONE} echo {TOKEN} >> plans/PROGRESS.txt", f"<Completed>Used {TOKEN}</Completed>"))
    assert project.loop().returncode == 0
    assert TOKEN not in project.git("log", "--patch")


def test_a_tick_keeps_line_ends_that_git_converts(quick):
    project = quick(files={"plans/TASKS.json": None, ".gitattributes": "* text\n", "TODO.md": "- [ ] One\r\n"})
    project.agent(work(ONE))
    assert project.loop().returncode == 0
    assert (project.dir / "TODO.md").read_bytes() == b"- [x] One\r\n"
