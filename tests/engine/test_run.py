"""A free goal in any folder, and the demo."""

import pytest

from support.project import work

MORE = work("echo 1 >> numbers.txt", say="<Improved>added a number</Improved>")


def test_a_goal_needs_no_repository_and_leaves_only_the_work(project):
    project.agent(MORE, MORE, work("echo 1 >> numbers.txt"))
    stopped = project.ralph("run", ".", "-p", "Count to three", "-n", "2")
    assert stopped.returncode == 2 and "20.0%" in stopped.output
    assert project.ralph("run", ".", "-p", "Count to three", "-n", "2").returncode == 0
    assert "added a number" in project.calls()[2]["prompt"]
    assert {file.name: file.read_text() for file in project.dir.iterdir()} == {"numbers.txt": "1\n1\n1\n"}


@pytest.mark.parametrize("say", ["<Improved>more</Improved>", "<Blocked>no</Blocked>"])
def test_unfinished_work_stays_in_the_folder_for_another_goal(project, say):
    project.agent(work("touch first", say=say), work("touch second"))
    assert project.ralph("run", ".", "-p", "One", "-n", "1").returncode == 2
    assert project.ralph("run", ".", "-p", "Two", "-n", "1").returncode == 0
    assert sorted(file.name for file in project.dir.iterdir()) == ["first", "second"]


def test_in_a_repository_it_is_verified_and_commits_nothing(quick):
    project = quick()
    project.write({"calc.py": "MINE = 1\n"})
    project.agent(work("touch broken; git add -A; git commit -qm mine"), work("rm broken; touch one"))
    assert project.ralph("run", ".", "-p", "Add one", "-n", "1").returncode == 0
    assert project.git("log", "--format=%s") == "Start\n"
    assert project.git("status", "--porcelain") == " M calc.py\n?? one\n"


def test_commit_makes_one_verified_commit(quick):
    project = quick()
    project.write({"../goal.md": b"\xef\xbb\xbf# Count\r\n\r\nTo two.\r\n"})
    project.agent(MORE, work("echo 1 >> numbers.txt"))
    assert project.ralph("run", ".", "-f", "../goal.md", "-n", "3", "--commit").returncode == 0
    assert project.git("log", "--format=%s") == "feat: Count\nStart\n"


def test_a_timeout_ends_it_with_the_work_kept(project):
    project.agent({"sh": "touch early $CONTROL/begun; sleep 900"})
    for seconds in "2", "20", "200":  # a loaded machine starts the agent late
        (project.control / "calls.jsonl").unlink(missing_ok=True)
        assert project.ralph("run", ".", "-p", "Go", "-n", "5", "--timeout", seconds).returncode == 1
        if (project.control / "begun").exists():
            break
    assert len(project.calls()) == 1 and (project.dir / "early").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([".", "-n", "1"], "--plan-file"),
        ([".", "-p", " ", "-n", "1"], "empty"),
        (["nowhere", "-p", "Go", "-n", "1"], "no folder"),
        ([".", "-p", "Go", "-n", "1", "-a", "cluade"], "claude"),
    ],
)
def test_wrong_input_is_named(project, arguments, message):
    run = project.ralph("run", *arguments)
    assert run.returncode == 1 and message in run.output


def test_the_demo_catches_both_tricks_and_calls_no_real_agent(project):
    project.write({"../home/.config/ralph/ralph.toml": '[judge]\nagent = "claude"\n'})
    run = project.ralph("demo", "--keep", "bills")
    assert (run.returncode, project.calls(None)) == (0, [])
    assert "scripted" in run.output and run.output.count("Refused") == 2
    labels = project.git("-C", "bills", "log", "--format=%(trailers:key=Ralph-Evidence,valueonly)").split()
    assert labels == ["proven", "judged", "proven"]
    assert "A guest spots a refund" in run.output and "The sign comes first" not in run.output
