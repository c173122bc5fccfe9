"""The agent works in a workspace of Ralph's. Only a tree comes back, and the user may go on working."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support import tools
from support.places import BOTH_PLACES
from support.project import RALPH, story, work

HALF = work("echo 'HALF = 1' > half.py", say="<Improved>half</Improved>")


def as_user(project, commands):
    """Shell commands for the agent's script that stand for what the user does meanwhile."""
    return f"(cd {project.dir}; {commands})\n"


def folder_of_unfinished_work(run):
    return Path(re.search(r"Unfinished work lies in\s+(\S+)\.", run.output)[1])


def add_origin(project):
    project.git("clone", "-q", "--bare", ".", "../origin.git")
    project.git("remote", "add", "origin", str(project.dir.parent / "origin.git"))
    project.git("fetch", "-q")


def test_nothing_of_the_users_is_within_the_agents_reach(quick):
    project = quick(files={".gitignore": ".env\n", ".env": "mine\n"})
    add_origin(project)
    before = project.read(".git/config"), project.git("ls-remote", "origin"), project.git("rev-parse", "main")
    deeds = "echo its > .env; git config user.email bot@example.test; git commit -qm x --allow-empty; "
    project.agent(work(f"grep mine .env && touch one; {deeds} git push origin HEAD:main; git branch -f main HEAD"))
    assert project.loop().returncode == 0
    assert project.read(".env") == "mine\n"
    assert (project.read(".git/config"), project.git("ls-remote", "origin"), project.git("rev-parse", "main")) == before
    assert list((project.dir.parent / "home").rglob(".env")) == []


@pytest.mark.parametrize(
    ("deed", "named"),
    [
        ("git config user.email bot@example.test", "user.email"),
        ("env -u GIT_CONFIG_PARAMETERS git push -q origin HEAD:new", "origin/new"),
    ],
)
def test_in_place_a_changed_setting_or_a_push_is_named(quick, deed, named):
    project = quick()
    add_origin(project)
    project.agent(work(f"touch one; {deed}"))
    assert named in project.loop("--in-place").output


@pytest.mark.parametrize(
    "command", [("loop", "--in-place", "--skip-review"), ("run", ".", "-n", "1", "-p", "Make one")]
)
def test_in_place_the_agent_can_fetch_and_cannot_push(quick, command):
    project = quick()
    add_origin(project)
    origin = str(project.dir.parent / "origin.git")
    project.git("remote", "add", "split", "elsewhere")
    project.git("config", "remote.split.pushurl", "../origin.git")
    project.git("config", "remote.origin.pushurl", project.git("remote", "get-url", "origin").strip())
    project.git("remote", "add", "short", "short:origin.git")
    project.git("config", f"url.{project.dir.parent}/.pushInsteadOf", "short:")
    before = project.read(".git/config"), project.git("ls-remote", "origin")
    pushes = "".join(f"git push {remote} HEAD:refs/heads/new; " for remote in ("origin", "split", "short", origin))
    of_a_test = "git clone -q --bare . ../a; git clone -q ../a ../b; git -C ../b push -q origin HEAD:new"
    project.agent(work(f"{pushes} {of_a_test} && git fetch -q origin && touch one"))
    assert project.ralph(*command).returncode == 0
    assert (project.dir / "one").exists()
    assert (project.read(".git/config"), project.git("ls-remote", "origin")) == before


def test_in_place_the_user_learns_where_each_version_of_an_ignored_file_is(quick):
    project = quick(files={".gitignore": ".env\n", ".env": "old\n"})
    project.agent(work(as_user(project, "echo new >> .env") + "touch one"))
    said = " ".join(project.loop("--in-place").output.split())
    assert "Your checkout has the change" in said
    assert project.read(".env") == "old\nnew\n"
    assert Path(re.search(r"the version in (\S+)\.", said)[1], ".env").read_text() == "old\n"


def test_the_users_edit_and_commit_during_a_call_stay_theirs(quick):
    project = quick(files={"a.txt": "", "b.txt": ""})
    project.agent(work(as_user(project, "echo 1 > a.txt; git commit -qam Mine; echo 2 > b.txt") + "touch one"))
    assert project.loop().returncode == 0
    assert project.git("log", "--format=%s") == "feat: US-001 - Feature 1\nMine\nStart\n"
    assert project.git("status", "--porcelain") == " M b.txt\n"


@pytest.mark.parametrize(("then", "branch"), [("true", "mine"), ("git switch -q ralph/calc", "ralph/calc")])
def test_the_run_goes_on_when_the_user_switches_branch(quick, then, branch):
    project = quick(2)
    away = as_user(project, "git switch -qc mine main; echo '# mine' >> calc.py")
    project.agent(work(away + "touch one"), work(as_user(project, then) + "touch two"))
    assert project.loop().returncode == 0
    assert project.git("status", "--porcelain", "--branch") == f"## {branch}\n M calc.py\n"
    assert {"one", "two"} <= set(project.git("ls-tree", "--name-only", "ralph/calc").split())
    stories = json.loads(project.git("show", "ralph/calc:plans/TASKS.json"))["userStories"]
    assert [each["passes"] for each in stories] == [True, True]


def test_unfinished_work_can_be_opened_and_edited(quick):
    project = quick()
    project.agent(HALF, work("touch rest"))
    folder = folder_of_unfinished_work(project.loop("1"))
    (folder / "half.py").write_text((folder / "half.py").read_text() + "MINE = 1\n")
    project.ralph("clean")
    assert project.loop().returncode == 0
    assert project.read("half.py") == "HALF = 1\nMINE = 1\n"


def test_work_that_was_begun_in_place_goes_on_privately(quick):
    project = quick()
    project.agent(HALF, work("test -e half.py && touch rest"))
    assert project.loop("1", "--in-place").returncode == 2
    assert project.loop().returncode == 0
    assert {"half.py", "rest"} <= set(project.committed())


def test_what_the_agent_left_in_a_stash_is_kept(quick):
    project = quick()
    project.agent(work("echo 'IDEA = 1' >> calc.py; git stash -q; touch one"))
    assert "refs/ralph/kept" in project.loop().output
    assert project.recoverable("IDEA = 1")


def test_a_new_file_that_the_user_has_untracked_is_refused_at_the_claim(quick):
    project = quick()
    project.write({"notes.txt": "mine"})
    project.agent(work("touch notes.txt"), work("mv notes.txt other.txt"))
    assert project.loop().returncode == 0
    assert "notes.txt is the user's untracked file" in project.calls()[1]["prompt"]


def test_the_agent_has_generated_code_and_a_plan_that_git_ignores(quick):
    toml = '[quality]\nprepare = ["echo 1 > made.txt"]\n'
    project = quick(files={".gitignore": "plans/\n"}, toml=toml)
    project.agent(work("cat made.txt plans/TASKS.json > $RALPH_TASK_ID"))
    assert project.loop().returncode == 0
    assert project.read("US-001").startswith("1\n{")
    assert "made.txt" not in project.committed()


@pytest.mark.parametrize(("flags", "code", "calls"), [((), 0, 1), (("--worktree",), 1, 0), (("--jobs", "2"), 1, 0)])
def test_a_project_that_needs_a_sibling_folder_falls_back_before_anything_is_spent(project, flags, code, calls):
    project.create([story(1, dependsOn=[])], {"../shared/rate": ""}, check="test -e ../shared/rate")
    project.agent(work("test -e ../shared/rate && touch one"))
    assert (project.loop(*flags).returncode, len(project.calls())) == (code, calls)


def test_a_red_base_is_tried_in_the_checkout_without_harm_to_the_users_files(project):
    theirs = {"app.db": "1000 rows", "uploads/cat.png": "cat", "notes.txt": "untracked"}
    check = "echo 0 > app.db; echo 0 > notes.txt; rm -f uploads/*; test -e one"
    project.create(files={".gitignore": "app.db\nuploads/\n"}, check=check)
    project.write(theirs)
    project.agent(work("touch one"))
    run = project.loop()
    assert run.returncode == 0
    assert {path: project.read(path) for path in theirs} == theirs
    assert "Ralph put it back" not in run.output


def test_a_project_with_files_of_the_users_falls_back_too(project):
    project.create(files={"../shared/rate": "", ".gitignore": ".env\n"}, check="test -e ../shared/rate -a -s .env")
    project.write({".env": "MODE=1\n"})
    project.agent(work("test -e ../shared/rate && touch one"))
    assert project.loop().returncode == 0


@pytest.mark.parametrize("flags", [("--in-place", "--worktree"), ("--in-place", "--jobs", "2")])
def test_flags_that_exclude_each_other(quick, flags):
    project = quick([story(1, dependsOn=[])])
    assert (project.loop(*flags).returncode, project.calls(None)) == (1, [])


@BOTH_PLACES
def test_droppings_are_no_work_and_stay_out_of_the_commit(quick, place):
    project = quick()
    droppings = "touch app.db server.log .aider.chat.history.md; install -m 444 /dev/null .bashrc"
    project.agent(work(droppings), work("mkdir tests/fixtures; touch .gitkeep tests/fixtures/a.db"))
    run = project.loop(*place)
    added = project.git("diff", "--name-only", "--diff-filter=A", "main").split()
    assert added == [".gitkeep", "tests/fixtures/a.db"]
    assert "app.db" in run.output


@pytest.mark.parametrize(
    ("program", "set_up", "stored"),
    [
        ("git-crypt", "git-crypt init; echo 'vault* filter=git-crypt' > .gitattributes", b"\0GITCRYPT"),
        ("git-lfs", "git lfs install --local; git lfs track 'vault*'", b"version "),
    ],
)
def test_files_behind_a_filter_are_plain_in_a_workspace(project, program, set_up, stored):
    tools.program(program, debian=program)
    project.create(check="! grep -L open vault* | grep .")
    script = f"{set_up}; echo open > vault; git add -A; git commit -qm Vault"
    subprocess.run(["sh", "-ec", script], cwd=project.dir, env=project.env, check=True)
    project.agent(work('rm vault; git checkout vault; test -z "$(git status --porcelain)" && cp vault vault2'))
    assert project.loop().returncode == 0
    assert project.read("vault2") == "open\n"
    assert subprocess.check_output(["git", "cat-file", "blob", "HEAD:vault2"], cwd=project.dir).startswith(stored)


def test_a_full_disk_under_the_workspaces_is_named(quick):
    project = quick(files={"large.txt": "x\n" * 10**6})
    state = project.control / "state"
    state.mkdir()
    small = [tools.program("bwrap", "bubblewrap"), "--dev-bind", "/", "/", "--size", str(2**20), "--tmpfs", str(state)]
    env = project.env | {"XDG_STATE_HOME": str(state)}
    run = subprocess.run([*small, RALPH, "loop"], cwd=project.dir, env=env, input="", text=True, capture_output=True)
    assert "The disk is full" in run.stdout + run.stderr


def test_clean_frees_the_workspaces_of_a_deleted_project_and_says_how_much(quick):
    project = quick(files={".gitignore": "*.wav\n", "take.wav": b"x" * 3 * 10**6})
    project.git("clone", "-q", ".", "../other")
    project.agent(work("touch one"))
    assert project.loop().returncode == 0
    shutil.rmtree(project.dir)
    project.dir = project.dir.with_name("other")
    assert "Removed 6.0 MB" in project.ralph("clean").output
    assert list((project.dir.parent / "home").rglob("*.wav")) == []


@BOTH_PLACES
def test_a_rename_that_changes_only_case_is_committed(quick, place):
    project = quick(files={"Notes.md": "1", "Docs/a.md": "2"})
    project.git("config", "core.ignoreCase", "true")
    project.agent(work("mv Notes.md notes.md; mv Docs docs"))
    assert project.loop(*place).returncode == 0
    assert [path for path in project.committed() if path.endswith(".md")] == ["CLAUDE.md", "docs/a.md", "notes.md"]


def test_in_place_an_edit_to_the_users_packages_is_a_concern(project):
    files = {".gitignore": "node_modules/\n", "node_modules/a/index.js": "old"}
    project.create(files=files, check="test ! -e one || grep new node_modules/a/index.js")
    project.agent(work("touch one; echo new > node_modules/a/index.js"))
    assert project.loop("--in-place").returncode == 0
    assert "the agent has changed" in str(project.status()["tasks"][0]["concerns"])


def test_the_users_own_instructions_and_hook_settings_hold_in_a_workspace(quick):
    project = quick(files={".gitignore": "guard.py\n", ".claude/guard.py": ""})
    hook = "! git grep -q --cached $(git config words.banned || echo .)"
    project.write({".claude/settings.json": "{}", ".git/hooks/pre-commit": hook})
    (project.dir / ".git/hooks/pre-commit").chmod(0o755)
    project.git("config", "words.banned", "xyzzy")
    project.agent(work("cat .claude/settings.json .claude/guard.py && echo xyzzy > one"), work("echo fine > one"))
    assert project.loop().returncode == 0
    assert "pre-commit hook failed" in project.calls()[1]["prompt"]
    assert ".claude/settings.json" not in project.committed()


@pytest.mark.parametrize("damage", ["echo half > ../../git/ralph/index", "rm -rf .git", "rm -rf ../../../1"])
def test_unfinished_work_outlives_damage_to_its_workspace(quick, damage):
    project = quick()
    project.agent(HALF, work("touch rest"))
    subprocess.run(["sh", "-ec", damage], cwd=folder_of_unfinished_work(project.loop("1")), check=True)
    assert project.loop().returncode == 0
    assert {"half.py", "rest", "calc.py"} <= set(project.committed())


def test_a_project_whose_refs_are_in_a_reftable(project):
    project.env["PATH"] = f"{project.control}:{tools.conda('git=2.56.0') / 'bin'}:{project.env['PATH']}"
    project.git("config", "--global", "init.defaultRefFormat", "reftable")
    project.create(2, check="git describe --always")
    away = as_user(project, "git switch -q main")
    project.agent(work("git log -1 main && touch one"), work(away + "touch two"))
    assert project.loop().returncode == 0
    assert {"one", "two"} <= set(project.git("ls-tree", "--name-only", "ralph/calc").split())


def test_a_sandboxed_agent_can_read_the_history(quick):
    tools.program("bwrap", "bubblewrap")
    project = quick()
    project.agent(work("git log --format=%s > one"))
    settings = f'[sandbox]\nwritable = ["{project.control}"]\n'
    project.write({"ralph.toml": settings})
    assert project.loop("--sandbox").returncode == 0
    assert "Start" in project.read("one")
