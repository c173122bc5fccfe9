import shutil

import pytest

from ralph.system import watchdog
from support.project import CALC, Project, wait_for, work

CHECK = "! grep -l BUG *.py"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A real run: the first story is refused once and then lands, and the second is blocked."""
    project = Project(tmp_path_factory.mktemp("finished"))
    project.create(2, check=CHECK, files={".gitignore": "*.log\n"})
    project.agent(
        by_task={
            "US-001": [work("echo '# BUG' > one.py"), work("echo '# good' > one.py")],
            "US-002": [work("mkdir two; echo '# half' > two/part.py; rm calc.py", "<Blocked>No idea</Blocked>")],
        }
    )
    assert project.loop().returncode == 2
    return project.dir


@pytest.fixture
def ran(project, finished):
    shutil.copytree(finished, project.dir, dirs_exist_ok=True)
    project.git("update-index", "-q", "--refresh")
    return project


def ids(ralph):
    return {
        each["outcome"] if each["ref"] else each["kind"]: each["id"] for each in ralph("checkpoint", "list", "--json")
    }


def test_every_commit_and_attempt_is_listed_newest_first(ran, ralph):
    found = [each for each in ralph("checkpoint", "list", "--json") if each["kind"] != "kept"]
    assert [(each["task"], each["kind"], each["outcome"], each["verified"]) for each in found] == [
        ("US-002", "attempt", "blocked", False),
        ("US-001", "commit", "accepted", True),
        ("US-001", "attempt", "accepted", False),
        ("US-001", "attempt", "refused", False),
    ]
    assert found[1]["git_hash"] == ran.git("rev-parse", "HEAD").strip() and found[1]["git_branch"] == "ralph/calc"
    assert len(ralph("checkpoint", "list", "--task", "us-001", "--json")) == 3
    text = ralph("checkpoint", "list", "--task", "US-001", "-l", 1)
    assert "commit, judged" in text and "2 more" in text


def test_show_tells_why_an_attempt_was_refused(ran, ralph):
    found = ralph("checkpoint", "show", ids(ralph)["refused"], "--json")
    assert found["files_modified"] == ["one.py"] and found["findings"][0].startswith("test: ")
    text = ralph("checkpoint", "show", found["ref"], "--patch")
    assert "attempt 1, refused" in text and "+# BUG" in text


def test_an_attempt_in_several_steps_is_shown_whole(ran, ralph):
    last = ralph("checkpoint", "show", "US-002", "--json")
    message = ran.git("log", "-1", "--format=%s", last["ref"])
    step = ran.git("commit-tree", "-p", last["ref"], "-m", message, f"{last['ref']}^{{tree}}").strip()
    ran.git("update-ref", last["ref"], step)
    assert ralph("checkpoint", "show", step, "--json")["files_modified"] == ["calc.py", "two/part.py"]


def test_diff(ran, ralph):
    known = ids(ralph)
    found = ralph("checkpoint", "diff", known["refused"], known["accepted"], "--json", "--patch")
    assert found["changes"] == [{"path": "one.py", "added": 1, "removed": 1}] and "-# BUG\n+# good" in found["patch"]
    assert "calc.py" in ralph("checkpoint", "diff", "main", "US-002")


@pytest.mark.parametrize("name", ["nope", "", "ab", "--output=x", "HEAD:calc.py"])
def test_an_unknown_id_names_the_cure(ran, ralph, name):
    assert "ralph checkpoint list" in ralph("checkpoint", "show", "--", name, code=1)


def test_a_restore_saves_the_present_and_can_be_undone(ran, ralph):
    head = ran.git("rev-parse", "HEAD")
    ran.write({"one.py": "# staged\n", "new.py": "# new\n"})
    ran.git("add", "-A")
    ran.write({"one.py": "# my edit\n", "notes.txt": "private\n", "debug.log": "ignored\n"})

    text = ralph("checkpoint", "restore", "US-002")

    assert (ran.read("two/part.py"), ran.read("one.py")) == ("# half\n", "# good\n")
    assert not (ran.dir / "calc.py").exists() and not (ran.dir / "new.py").exists()
    assert ran.git("rev-parse", "HEAD") == head and "git commit" in text
    assert ran.recoverable("# staged") and not ran.recoverable("private") and not ran.recoverable("ignored")

    ralph("checkpoint", "restore", text.split("ralph checkpoint restore ")[1].split()[0])

    assert (ran.read("one.py"), ran.read("new.py"), ran.read("calc.py")) == ("# my edit\n", "# new\n", CALC)
    assert not (ran.dir / "two").exists()
    assert (ran.read("notes.txt"), ran.read("debug.log")) == ("private\n", "ignored\n")


@pytest.mark.parametrize("mine", ["two/part.py", "two", "two/part.py/deeper"])
@pytest.mark.parametrize("ignored", [False, True])
def test_an_untracked_file_in_the_way_is_left_alone(ran, ralph, mine, ignored):
    ran.write({mine: "private\n", ".git/info/exclude": "two\n" * ignored})
    assert ralph("checkpoint", "restore", "US-002", "--json")["left_alone"] == ["two/part.py"]
    assert ran.read(mine) == "private\n" and not ran.recoverable("private")


def test_restoring_what_is_there_saves_nothing(ran, ralph):
    before = ran.git("for-each-ref")
    assert "nothing to change" in ralph("checkpoint", "restore", "HEAD")
    assert ran.git("for-each-ref") == before


def test_no_restore_during_a_run_or_a_merge(ran, ralph):
    with watchdog.lock(ran.dir / ".git" / "ralph"):
        assert "already running" in ralph("checkpoint", "restore", "US-002", code=1)
    ran.write({".git/MERGE_HEAD": ran.git("rev-parse", "main")})
    assert "merge" in ralph("checkpoint", "restore", "US-002", code=1)
    assert ran.read("calc.py") == CALC


def test_the_work_of_an_interrupted_attempt_is_saved_and_replaced(project, ralph):
    project.create(check=CHECK)
    project.agent(work("echo '# half' > half.py; sleep 900"))
    run = project.start("loop", "--skip-review", "--in-place")
    assert wait_for(lambda: (project.dir / "half.py").exists() and project.read("half.py"))
    run.terminate()
    project.finish(run)

    saved = ralph("checkpoint", "restore", "HEAD", "--json")["saved"]

    assert project.git("status", "--porcelain") == "" and project.git("show", f"{saved}:half.py") == "# half\n"


@pytest.mark.parametrize("repository", [False, True])
def test_a_free_goal_has_checkpoints_too(project, ralph, repository):
    project.write({"essay.txt": "draft\n"})
    if repository:
        project.git("init", "-q")
    project.agent(work("echo one > essay.txt; echo x > extra.txt"), work("echo two > essay.txt"))
    assert project.ralph("run", ".", "-n", "1", "-p", "Improve it").returncode == 0
    project.write({"between.txt": "mine\n"})
    assert project.ralph("run", ".", "-n", "1", "-p", "Improve it more").returncode == 0
    project.write({"after.txt": "mine\n"})
    first = ralph("checkpoint", "list", "--json")[-1]
    assert first["description"] == "The folder as Ralph found it"

    saved = ralph("checkpoint", "restore", first["id"], "--json")["saved"]

    assert {file.name for file in project.dir.glob("*.txt")} == {"essay.txt", "between.txt", "after.txt"}
    assert project.read("essay.txt") == "draft\n"
    ralph("checkpoint", "restore", saved)
    assert (project.read("essay.txt"), project.read("extra.txt")) == ("two\n", "x\n")
    assert (
        project.git("ls-files") + project.git("for-each-ref") == ""
        if repository
        else not (project.dir / ".git").exists()
    )


def test_the_manuals_examples(ran, ralph, examples):
    for arguments in examples("checkpoints.md"):
        assert ralph(*arguments)


def test_before_the_first_run(ralph):
    assert "No checkpoints yet" in ralph("checkpoint", "list")
