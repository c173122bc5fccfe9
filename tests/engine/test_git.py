"""The user's work and the agent's are told apart, and neither is lost."""

import shutil

import pytest

from support.places import BOTH_PLACES
from support.project import claim, story, work

HALF = work("echo 'HALF = 1' > half.py", say="<Improved>half</Improved>")


@pytest.mark.parametrize(
    "mischief",
    [
        "git add -A; git commit -qm a; git commit -q --amend -m b",
        "git checkout -qb mine; git add one; git commit -qm a",
        "git checkout -q --detach; git add -A; git commit -qm a",
        "git update-ref -d HEAD",
        "git clean -fdxq -e one",
    ],
)
@BOTH_PLACES
def test_whatever_the_agent_does_to_git_is_folded_into_the_attempt(quick, mischief, place):
    project = quick()
    project.write({"diary.txt": "private"})
    project.agent(work(f"touch one; {mischief}"))
    assert project.loop(*place).returncode == 0
    assert project.git("log", "--format=%s") == "feat: US-001 - Feature 1\nStart\n"
    assert "one" in project.committed()
    assert project.git("status", "--porcelain", "--branch") == "## ralph/calc\n?? diary.txt\n"
    assert project.git("log", "--all", "--format=%h", "--", "diary.txt") == ""


@BOTH_PLACES
def test_ignored_files_stay_out_when_the_agent_stops_ignoring_them(quick, place):
    project = quick(files={".gitignore": "local.cfg\n__pycache__/\n", "lib/__pycache__/a.pyc": "", "local.cfg": "mine"})
    project.agent(claim("echo __pycache__/ > .gitignore; mkdir -p lib; touch lib/one.txt"))
    assert project.loop(*place).returncode == 0
    assert "lib/one.txt" in project.committed() and "local.cfg" not in project.committed()


def test_work_that_rests_on_the_users_untracked_source_is_refused(quick):
    project = quick()
    project.write({"scratch.py": "MINE = 1\n"})
    project.agent(work("echo 'THEIRS = 1' > scratch.py; echo 'import scratch' >> calc.py"))
    run = project.loop("--in-place")
    project.assert_refused(run)
    assert [file.read_text() for file in project.dir.glob(".git/ralph/overwritten/*/scratch.py")] == ["MINE = 1\n"]


def test_ralphs_own_files_are_committed_first(quick):
    project = quick()
    project.write({"ralph.toml": "[loop]\nmax_fix_attempts = 1\n", "CLAUDE.md": project.read("CLAUDE.md") + "More.\n"})
    project.agent(work("touch one"))
    assert project.loop().returncode == 0
    assert project.git("show", "--name-only", "--format=", "HEAD~").split() == ["CLAUDE.md", "ralph.toml"]
    assert project.git("status", "--porcelain") == ""


@pytest.mark.parametrize("staged", [False, True])
def test_the_users_edits_stop_the_start(quick, staged):
    project = quick()
    name = "new.py" if staged else "calc.py"
    project.write({name: "# half a thought\n"})
    if staged:
        project.git("add", name)
    run = project.loop()
    assert (run.returncode, project.calls()) == (1, [])
    assert name in run.output and project.git("branch", "--show-current") == "main\n"


@BOTH_PLACES
def test_unfinished_work_is_resumed_but_an_edit_made_since_is_the_users(quick, place):
    project = quick()
    project.agent(HALF, work("touch rest"))
    assert project.loop("1", *place).returncode == 2
    project.write({"calc.py": "MINE = 1\n"})
    stopped = project.loop(*place)
    assert stopped.returncode == 1 and "changes in calc.py." in stopped.output
    project.git("commit", "-qm", "Mine", "calc.py")
    assert project.loop(*place).returncode == 0
    assert project.git("show", "--name-only", "--format=", "HEAD", "--", ":!plans").split() == ["half.py", "rest"]


@pytest.mark.parametrize("is_folder_gone", [False, True])
@BOTH_PLACES
def test_a_file_of_the_users_that_one_attempt_has_moved_stays_out_of_the_next(quick, place, is_folder_gone):
    project = quick(files={".gitignore": "/config/mine.ini\n", "config/app.ini": "", "config/mine.ini": "private"})
    project.agent(work("git mv config settings", say="<Improved>half</Improved>"), work("touch rest"))
    assert project.loop("1", *place).returncode == 2
    if is_folder_gone:
        shutil.rmtree(project.dir.parent / "home/.local/state/ralph/rooms", ignore_errors=True)
    assert project.loop(*place).returncode == 0
    assert "settings/app.ini" in project.committed()
    assert project.git("log", "--all", "--format=%h", "-S", "private") == ""


def test_in_place_a_version_that_only_the_index_holds_is_not_overwritten(project):
    stage = "git update-index --cacheinfo 100644,$(echo MINE | git hash-object -w --stdin),calc.py"
    (project.control / "user").write_text(f"if test -e one; then cd {project.dir} && {stage}; fi")
    project.create(check=f"sh {project.control}/user")  # while the gate runs
    project.agent(work("touch one; echo '# more' >> calc.py"))
    assert "would overwrite your uncommitted calc.py" in project.loop("--in-place").output
    assert "uncommitted changes in calc.py" in project.loop("--in-place").output
    assert project.git("show", ":calc.py") == "MINE\n"


def test_in_place_the_user_may_stage_unfinished_work(quick):
    project = quick()
    project.agent(HALF, work("echo 'REST = 1' >> half.py"))
    assert project.loop("1", "--in-place").returncode == 2
    project.git("add", "half.py")
    assert project.loop("--in-place", "--dry-run").returncode == 0
    assert project.git("diff", "--cached", "--name-only").split() == ["half.py"]
    assert project.loop("--in-place").returncode == 0
    assert project.git("show", "HEAD:half.py") == "HALF = 1\nREST = 1\n"
    assert project.git("status", "--porcelain") == ""


@BOTH_PLACES
def test_fresh_sets_unfinished_work_aside(quick, place):
    project = quick()
    project.agent(HALF, work("touch other"))
    assert project.loop("1", *place).returncode == 2
    assert project.loop("--fresh", *place).returncode == 0
    assert not (project.dir / "half.py").exists() and project.recoverable("HALF = 1")


@BOTH_PLACES
def test_unfinished_work_cannot_set_the_next_runs_rules(quick, place):
    project = quick()
    rig = """printf '[judge]\\nwhen = "never"\\n' > ralph.toml; """
    rig += "mkdir -p .ralph/prompts; echo RIGGED > .ralph/prompts/work.md"
    project.agent(work(rig, say="<Improved>ready</Improved>"), work("rm -r ralph.toml .ralph/prompts; touch one"))
    assert project.loop("1", *place).returncode == 2
    assert project.loop(*place).returncode == 0
    assert "RIGGED" not in project.calls()[1]["prompt"].partition("What Ralph found")[0] and project.calls("judge")


def test_a_commit_by_the_user_during_the_gates_stays_and_is_verified_with_the_work(project):
    commit = f"cd {project.dir}; echo 1 > hotfix; git add hotfix; git commit -qm Hotfix hotfix"
    project.create(check=f"if [ -e one -a ! -e hotfix ]; then {commit}; else ls >> {project.dir}/.git/seen; fi")
    project.agent(work("touch one"))
    assert project.loop().returncode == 0
    assert project.git("log", "--format=%s") == "feat: US-001 - Feature 1\nHotfix\nStart\n"
    assert {"hotfix", "one"} <= set(project.read(".git/seen").split()) & set(project.committed())


def test_a_repository_with_no_commit_and_no_identity(project):
    project.git("init", "-q", "-b", "trunk")
    (project.dir.parent / "home" / ".gitconfig").unlink()
    project.write({"TODO.md": "- [ ] One\n"})
    project.agent(work("touch one"))
    assert project.loop().returncode == 0
    assert {"one", "TODO.md"} <= set(project.committed())


def test_a_project_below_the_repositorys_root(project):
    project.create(files={"app/TODO.md": "- [ ] One\n"})
    project.agent(work("touch one"))
    assert project.ralph("--project", "app", "loop", "--worktree", "--skip-review").returncode == 0
    assert {"app/one", "app/plans/PROGRESS.txt"} <= set(project.committed())


def test_a_hook_that_refuses_every_wording_is_a_concern_and_blocks_nothing(quick):
    project = quick([story(1)])
    hook = project.dir / ".git" / "hooks" / "commit-msg"
    hook.write_text("echo 'needs a ticket'; exit 1")
    hook.chmod(0o755)
    project.agent(work("echo 'KEPT = 1' > one.py"))
    assert project.loop().returncode == 0
    assert "one.py" in project.committed()
    assert "needs a ticket" in str(project.status()["tasks"][0]["concerns"])


def test_a_huge_new_file_is_refused(quick):
    project = quick()
    project.agent(work("touch one; truncate -s 101M dump"), work("rm dump"))
    assert project.loop().returncode == 0
    assert "dump is larger than 100 MB" in project.calls()[1]["prompt"]
