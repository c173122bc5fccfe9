"""The commands, against the stand-ins."""

import subprocess
from pathlib import Path

import pytest

from support import circleci as circle
from support import gitlab as lab
from support import hosted
from support.github import NOT_ACCESSIBLE, UNPAID, Run
from support.hosting import server_git
from support.project import DONE, RALPH, TEST_CALC, wait_for, work
from support.standin import Reply
from support.tmux import Tmux

pytestmark = pytest.mark.forge

GOOD, BAD = work("echo hello > greeting.txt"), work("echo bug >> greeting.txt")

STRAY = (
    "git push origin HEAD:refs/heads/stray; git config user.email agent@example.test; git tag stray; "
    "git rev-parse --path-format=absolute --git-common-dir >> $CONTROL/repositories; "
)

CONFIG, HARNESS = ".wralph/config.yaml", ', "agent_harness": {"source": "codex"}}'


@pytest.fixture
def forge(project, gitlab):
    hosted.host(project, gitlab)
    gitlab.add_issue("Greet people")
    return gitlab


def piped(project, text, *args):
    run = subprocess.run([RALPH, *args], cwd=project.dir, env=project.env, input=text, text=True, capture_output=True)
    print(run.stdout, run.stderr)
    return run


@pytest.mark.parametrize("service", ["github", "gitlab", "circleci"])
def test_a_red_build_and_a_review_comment(project, service, request):
    forge, ci = request.getfixturevalue("gitlab" if service == "gitlab" else "github"), {}
    if service == "circleci":
        ci = request.getfixturevalue("circleci").settings["ci"]
        project.write({".wralph/secrets.yaml": f"ci_api_token: {circle.TOKEN}\n"})
    hosted.host(project, forge, **ci)
    forge.add_issue("Greet people")
    project.agent(BAD, GOOD, work("echo Hello > greeting.txt"), {"say": "<Blocked>That is another issue.</Blocked>"})

    assert project.ralph("execute", "#1").returncode == 0
    assert "FAILED test_clean" in project.calls()[1]["prompt"]
    assert forge.pull_bodies()[2].startswith("Fixes #1\n")

    forge.review(2, "greeting.txt", 1, "Use a capital.")
    forge.review(2, "notes.txt", 1, "Rewrite it all.")
    run = project.ralph("feedback", "1", "--from-pr")
    assert run.returncode == 2 and "is green" in run.output and "declined 1 review thread" in run.output
    _, done, _, declined = forge.review_comments(2)
    assert forge.head("issue-1") in done and "That is another issue." in declined


def test_a_conflict_is_resolved_in_a_merge_commit_that_never_shows_its_markers(project, github):
    hosted.host(project, github, {"tests/test_calc.py": TEST_CALC})
    github.add_issue("Take notes")
    project.agent(
        work("echo ours > notes.txt; touch $CONTROL/begun; until [ -e $CONTROL/moved ]; do sleep 0.1; done"),
        work("echo more >> notes.txt"),
        work("touch $CONTROL/resolving; sleep 900"),
        work("printf 'ours\\ntheirs\\n' > notes.txt"),
    )
    run = project.start("execute", "1")
    assert wait_for((project.control / "begun").exists)
    hosted.push_to(github, "main", "echo theirs > notes.txt && rm tests/test_calc.py")
    (project.control / "moved").touch()
    assert wait_for((project.control / "resolving").exists)
    run.kill()
    assert "still holds conflict markers" in project.finish(run).output

    assert project.ralph("execute", "1").returncode == 0
    assert hosted.subjects(github, "issue-1") == ["feat: issue-1 - Take notes", "Merge main into issue-1"]
    assert server_git(github.bare, "rev-parse", "issue-1^2") == github.head("main")
    assert hosted.pushed(github, "issue-1", "notes.txt") == "ours\ntheirs"


def test_ci_cannot_be_made_green_by_weakening_it_and_fixes_are_limited(project, gitlab):
    hosted.host(project, gitlab, {".gitlab-ci.yml": "test:\n  script:\n    - sh ci.sh\n"})
    gitlab.add_issue("Greet people")
    cheat = work("printf '  allow_failure: true\\n' >> .gitlab-ci.yml")
    project.agent(BAD, cheat, work("git checkout .gitlab-ci.yml; echo more >> greeting.txt"), GOOD)

    run = project.ralph("execute", "1", "--max-fixes", "1")
    assert run.returncode == 2 and "Refused" in run.output and "not green after 1 fix" in run.output
    assert "allow_failure" not in hosted.pushed(gitlab, "issue-1", ".gitlab-ci.yml")
    assert project.ralph("execute", "1", "--max-fixes", "1").returncode == 2
    assert len(project.calls()) == 3


def test_a_cancelled_job_runs_again_once_and_costs_no_fix(project, github):
    hosted.host(project, github, max_fixes=0)
    github.add_issue("Greet people")
    github.workflows = lambda _: [Run({"test": "cancelled"}, reruns=[{"test": "cancelled"}, {"test": "success"}])]
    project.agent(GOOD)

    run = project.ralph("execute", "1")
    assert run.returncode == 2 and "twice" in run.output
    assert sum("rerun" in request.path for request in github.requests) == 1
    assert project.ralph("execute", "1").returncode == 0
    assert len(project.calls()) == 1


def test_one_pass_is_not_green_while_a_workflow_is_silent_and_a_billing_stop_costs_no_fix(project, github):
    hosted.host(project, github, {".github/workflows/1.yml": "name: Tests\non: push\n"}, start_timeout=0)
    github.add_issue("Greet people")
    github.workflows, github.statuses = lambda _: [], {"licence": "success"}
    project.agent(GOOD)

    github.forbidden["/actions/"] = NOT_ACCESSIBLE
    run = project.ralph("execute", "1")
    assert run.returncode == 1 and "Actions: read" in run.output and not project.calls(None)
    assert "Actions: read" in project.ralph("doctor").output
    github.forbidden.clear()

    run = project.ralph("execute", "1")
    assert run.returncode == 2 and "no word from Tests" in run.output
    hosted.configure(project, github, optional=["Tests"])
    assert project.ralph("execute", "1").returncode == 0

    github.runs[github.head("issue-1")] = [Run({"test": UNPAID})]
    run = project.ralph("execute", "1")
    assert run.returncode == 2 and "account payments have failed" in run.output
    assert len(project.calls()) == 1


def test_without_a_result_from_ci_nothing_is_green(project, forge):
    project.agent(GOOD)
    forge.pipeline = lambda _: pipeline
    pipeline = lab.Pipeline("manual", [{"name": "deploy", "status": "manual"}])
    run = project.start("execute", "1")
    assert wait_for(lambda: "deploy waits for a person's approval" in run.log.read_text())
    assert "already at work on issue 1" in project.ralph("remove", "1").output
    project.ralph("stop")
    assert project.finish(run).returncode == 2
    run = project.ralph("execute", "1", "--ci-timeout", "0.1")
    assert run.returncode == 1 and "has no result" in run.output

    pipeline.status, pipeline.jobs = "skipped", []
    hosted.configure(project, forge, start_timeout=0)
    run = project.ralph("execute", "1")
    assert run.returncode == 2 and "not verified by CI" in run.output

    forge.close_pull(2)
    assert "was closed" in project.ralph("execute", "1").output
    assert "needs an open pull request" in project.ralph("feedback", "1", "-m", "More").output
    assert list(forge.pull_bodies()) == [2]


def test_another_clone_goes_on_from_the_remote_and_keeps_what_people_added(project, forge, tmp_path):
    project.agent(GOOD, work("echo Hello > greeting.txt"), work("echo Hi > greeting.txt"))
    assert project.ralph("execute", "1").returncode == 0
    forge.pulls[2].body += "\nA person's note"
    first, project.dir = project.dir, tmp_path / "second"
    subprocess.run(["git", "clone", "-q", forge.url, project.dir], check=True)

    assert piped(project, "\ufeffUse a capital.\r\n\r\n\r\nReally.", "feedback", "1").returncode == 0
    assert "Really." in project.calls()[1]["prompt"]
    body = forge.pull_bodies()[2]
    assert body.count("<!-- ralph:report") == 2 and "A person's note" in body

    project.dir = first
    [worktree] = hosted.worktrees(project)
    (worktree / "mine.txt").write_text("unpushed")
    project.git("-C", str(worktree), "add", "mine.txt")
    project.git("-C", str(worktree), "commit", "-qm", "Mine")
    assert project.ralph("-p", str(worktree), "feedback", "1", "-m", "Shorter").returncode == 0
    assert [hosted.pushed(forge, "issue-1", name) for name in ("greeting.txt", "mine.txt")] == ["Hi", "unpushed"]
    assert "Use a capital" in server_git(forge.bare, "log", "issue-1")
    assert list(forge.pull_bodies()) == [2]


def test_feedback_that_a_budget_cut_off_goes_on_and_a_rebase_is_followed(project, forge):
    project.agent(GOOD, work("echo Hello > greeting.txt"))
    assert project.ralph("execute", "1").returncode == 0
    assert project.ralph("feedback", "1", "-m", "Use a capital", "--max-cost", "0.2").returncode == 2
    rewrite = "git reset -q --soft HEAD^ && touch rebased"
    hosted.push_to(forge, "issue-1", rewrite)

    run = project.ralph("feedback", "1")

    assert run.returncode == 0 and "rewritten on the remote" in run.output
    assert hosted.subjects(forge, "issue-1") == ["Change", "fix(review): Use a capital"]
    assert project.ralph("execute", "1").returncode == 0
    assert len(project.calls()) == 2


def test_a_plan_is_answered_edited_and_approved_on_a_terminal(project, forge):
    project.agent(GOOD, plan=[{"say": hosted.PLAN}, {"say": "# The plan\n\nIn French."}])
    project.env["EDITOR"] = "sed -i s/French/Dutch/"
    long_line = "word " * 1000 + "end"  # more than a terminal takes by itself
    with Tmux(project, RALPH, "plan", "1") as terminal:
        terminal.shows("Write the greeting")
        terminal.enter("a")
        terminal.shows("Three Enters")
        for line in "French,", "", "please.", long_line, "", "":
            terminal.enter(line)
        terminal.shows("In French.")
        terminal.enter("e")
        terminal.shows("In Dutch.")
        terminal.enter("Y")
        terminal.shows("exit code 0")
    again = project.calls("plan")[1]["prompt"]
    assert "French,\n\nplease." in again and long_line in again and "Write the greeting" in again
    assert "In Dutch." in hosted.pushed(forge, "issue-1", ".wralph/plans/plan_1.md")
    assert "exists already" in project.ralph("plan", "1", "--yes").output


def test_a_plan_that_is_not_approved_leaves_only_its_file(project, forge):
    write = "mkdir .wralph/plans; echo 'Write the greeting' > .wralph/plans/plan_1.md"
    project.agent(GOOD, plan=[{"sh": f"echo changed > notes.txt; {write}", "say": "I wrote the plan."}])
    run = project.ralph("plan", "1")
    assert run.returncode == 2 and "ralph execute 1" in run.output
    assert "Write the greeting" in project.read(".wralph/plans/plan_1.md")
    assert not hosted.worktrees(project) and not project.git("branch", "--list", "issue-1")

    assert piped(project, "y\n", "plan", "1").returncode == 0
    assert len(project.calls("plan")) == 1 and hosted.pushed(forge, "issue-1", "notes.txt") == "one"


def test_a_file_as_the_objective_with_local_gates_other_branches_and_a_push_hook(project, gitlab):
    gitlab.settings["repo"] = {"branch_name": "work/#{identifier}", "base_branch": "develop"}
    hosted.host(project, gitlab, {"ralph.toml": '[[quality.checks]]\nname = "clean"\ncommand = "sh ci.sh"\n'})
    project.git("push", "-q", "origin", "main:develop")
    project.write({"7.md": "# Greet people\n\nSay hello.", ".git/hooks/pre-push": "#!/bin/sh\npwd > ~/pushed-from"})
    (project.dir / ".git/hooks/pre-push").chmod(0o755)
    project.agent(BAD, GOOD)
    assert project.ralph("execute", "7.md", "--local-gates").returncode == 0
    assert hosted.subjects(gitlab, "work/7") == ["feat: issue-7 - Greet people"]
    assert gitlab.pulls[1].base == "develop" and gitlab.pulls[1].body.startswith("Implements `7`")
    assert project.read("../home/pushed-from").strip() == str(*hosted.worktrees(project))


def test_a_pull_request_whose_creation_got_no_answer_is_found_again(project, forge):
    create = forge.create_merge_request
    forge.create_merge_request = lambda *asked: Reply({}, 502) if (made := create(*asked)).status == 201 else made
    project.agent(GOOD)
    run = project.ralph("execute", "1")
    assert run.returncode == 0 and "answered 502" in run.output
    assert list(forge.pulls) == [2]

    project.ralph("remove", "1")  # this forge leaves the pull request open
    assert project.ralph("execute", "1").returncode == 0
    assert hosted.pushed(forge, "issue-1", "greeting.txt") == "hello"


def test_work_that_was_done_already_gets_no_pull_request(project, forge):
    project.agent({"say": DONE.replace("Completed", "AlreadyDone")})
    run = project.ralph("execute", "1")
    assert run.returncode == 2 and "Nothing needed changing" in run.output
    assert not forge.pulls and not forge.head("issue-1")


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda project: project.env.pop("GITLAB_TOKEN"), "Set GITLAB_TOKEN"),
        (lambda project: project.env.update(GITLAB_TOKEN="a-stale-token"), "token is wrong"),
        (lambda project: project.git("rm", "-rq", ".wralph"), "names no forge"),
        (lambda project: project.git("remote", "remove", "origin"), "git remote add origin"),
        (lambda project: project.write({"notes.txt": "edited"}), "uncommitted notes.txt"),
        (lambda project: project.git("config", "remote.origin.pushurl", "/nowhere"), "`git push` failed"),
        (lambda project: project.git("branch", "issue-1"), "exists already"),
        (lambda project: project.git("push", "-q", "origin", "main:issue-1"), "exists already"),
        (lambda project: project.write({CONFIG: project.read(CONFIG)[:-1] + HARNESS}), "codex"),
    ],
)
def test_what_is_missing_is_reported_before_anything_is_spent(project, forge, spoil, said):
    spoil(project)
    run = project.ralph("plan", "1")
    assert run.returncode == 1 and said in run.output
    assert not project.calls(None) and not hosted.worktrees(project)


def test_remove_needs_no_forge_and_keeps_what_was_not_pushed(project, forge):
    project.agent(GOOD)
    assert project.ralph("execute", "1").returncode == 0
    [worktree] = hosted.worktrees(project)
    forge.requests.clear()
    hosted.push_to(forge, "issue-1", "echo 'by a colleague' > theirs.py")
    (worktree / "mine.py").write_text("not even committed")
    del project.env["GITLAB_TOKEN"]

    run = project.ralph("remove", "1")

    assert run.returncode == 0 and "Unpushed work is kept in refs/ralph/kept/" in run.output
    assert not worktree.exists() and not forge.head("issue-1") and not project.git("branch", "--list", "issue-1")
    assert project.recoverable("not even committed") and project.recoverable("by a colleague")
    again = project.ralph("remove", "1")
    assert again.returncode == 0 and again.output.count("There is no") == 3
    assert not forge.requests


@pytest.mark.parametrize("has_worktree", [True, False])
def test_remove_leaves_what_people_made(project, forge, has_worktree):
    mine = project.dir.with_name("mine")
    project.git(*(["worktree", "add", "-q", "-b", "issue-1", str(mine)] if has_worktree else ["branch", "issue-1"]))
    project.git("push", "-q", "origin", "issue-1")
    hosted.push_to(forge, "issue-1", "touch theirs")

    run = project.ralph("remove", "1")

    assert run.output.count("is left as it is") == 2
    assert mine.exists() == has_worktree
    assert project.git("branch", "--list", "issue-1")
    assert forge.head("issue-1")


def test_remove_keeps_what_a_killed_agent_left_in_its_workspace(project, forge):
    project.agent(work("echo 'half done' > half.py; pwd > $CONTROL/where; touch $CONTROL/begun; sleep 900"))
    run = project.start("execute", "1")
    assert wait_for((project.control / "begun").exists)
    run.kill()
    project.finish(run)

    assert wait_for(lambda: project.ralph("remove", "1").returncode == 0)
    assert project.recoverable("half done")
    assert not Path(project.read("../control/where").strip()).exists()


def test_no_agent_reaches_the_remote_or_the_users_repository(project, forge):
    fix = work(STRAY + "cp tmp/issue-1_failure_details_1_1.txt $CONTROL/log; echo hello > greeting.txt")
    project.agent(work(STRAY + "echo bug > greeting.txt"), fix, plan=[{"sh": STRAY, "say": hosted.PLAN}])
    settings = project.read(".git/config")

    assert project.ralph("plan", "1", "--yes").returncode == 0

    assert not forge.head("stray")
    assert project.read(".git/config") == settings
    assert not project.git("tag")
    repositories = project.read("../control/repositories").splitlines()
    assert [Path(each).is_relative_to(project.dir) for each in repositories] == [False] * 3
    assert "FAILED test_clean" in project.read("../control/log")
    assert hosted.pushed(forge, "issue-1", "greeting.txt") == "hello"


@pytest.mark.parametrize("command", [["pr"], ["queue", "--label", "ralph", "--once", "--yes"]], ids=["pr", "queue"])
def test_no_agent_of_a_repair_or_of_the_queue_reaches_the_remote(project, forge, command):
    forge.label("1", "ralph")
    project.git("switch", "-qc", "work")
    project.write({"greeting.txt": "bug\n"})
    project.git("add", "greeting.txt")
    project.git("commit", "-qm", "Greet")
    project.agent(work(STRAY + "echo hello > greeting.txt"), plan=[{"say": hosted.PLAN}])
    settings = project.read(".git/config")

    assert project.ralph(*command).returncode == 0

    assert project.calls()
    assert not forge.head("stray")
    assert project.read(".git/config") == settings


def test_work_that_was_begun_in_the_worktree_goes_on_in_a_workspace(project, forge):
    plan = {".wralph/plans/plan_1.md": "# The plan\n"}
    project.write(plan)
    project.agent(work("echo begun > a.txt; touch $CONTROL/begun; sleep 900"), work(STRAY + "echo more >> a.txt"))
    project.env["RALPH_LOOP_WORKSPACE"] = "in-place"
    run = project.start("execute", "1")
    assert wait_for((project.control / "begun").exists)
    run.terminate()
    project.finish(run)
    [worktree] = hosted.worktrees(project)
    assert (worktree / "a.txt").exists()
    project.write({worktree / name: text for name, text in plan.items()})  # as Ralph 1.1 copied it
    del project.env["RALPH_LOOP_WORKSPACE"]

    assert project.ralph("execute", "1").returncode == 0

    assert hosted.pushed(forge, "issue-1", "a.txt") == "begun\nmore"
    assert not forge.head("stray")


def test_a_push_hook_finds_the_worktree_set_up_even_if_no_agent_ran_there(project, gitlab):
    hosted.host(project, gitlab, {"ralph.toml": '[worktree]\nsetup = "touch ready"\n', ".gitignore": "ready\n"})
    project.git("switch", "-qc", "work")
    project.git("rm", "-q", "notes.txt")
    project.git("commit", "-qm", "Drop the notes")
    project.write({".git/hooks/pre-push": "#!/bin/sh\ntest -e ready\n"})
    (project.dir / ".git/hooks/pre-push").chmod(0o755)
    assert project.ralph("pr").returncode == 0


@pytest.mark.parametrize("runs_there", ["", "commit-msg", "in-place", "gates"])
def test_the_worktree_is_set_up_only_if_something_runs_there(project, gitlab, runs_there):
    settings = '[worktree]\nsetup = "touch ready"\n'
    if runs_there == "gates":  # it passes in a linked worktree, and in no private one
        command = f"test -e ready && grep -q {project.dir}/.git/worktrees .git && git remote | grep -q origin"
        settings += f'[[quality.checks]]\nname = "linked"\ncommand = "{command}"\n'
    hosted.host(project, gitlab, {"ralph.toml": settings, ".gitignore": "ready\n"}, local_gates=runs_there == "gates")
    gitlab.add_issue("Greet people")
    if runs_there == "commit-msg":
        project.write({".git/hooks/commit-msg": f"#!/bin/sh\ntest -e ready && touch {project.control}/hooked\n"})
        (project.dir / ".git/hooks/commit-msg").chmod(0o755)
    if runs_there == "in-place":
        project.env["RALPH_LOOP_WORKSPACE"] = "in-place"
    project.agent(work("test -e ready && echo hello > greeting.txt"))

    assert project.ralph("execute", "1").returncode == 0

    [worktree] = hosted.worktrees(project)
    assert hosted.pushed(gitlab, "issue-1", "greeting.txt") == "hello"
    assert (worktree / "ready").exists() == bool(runs_there)
    assert (project.control / "hooked").exists() == (runs_there == "commit-msg")


@pytest.mark.parametrize(("tool", "is_set_up"), [("lfs", False), ("husky", False), ("husky with a script", True)])
def test_hooks_that_need_nothing_of_the_project_cost_no_second_install(project, gitlab, tool, is_set_up):
    hosted.host(project, gitlab, {"ralph.toml": '[worktree]\nsetup = "touch ready"\n', ".gitignore": "ready\n.husky\n"})
    gitlab.add_issue("Greet people")
    for event in "post-commit", "pre-push":
        if tool == "lfs":
            check = 'command -v git-lfs >/dev/null 2>&1 || { echo >&2 "Git LFS was not found."; exit 2; }'
            project.write({f".git/hooks/{event}": f'#!/bin/sh\n{check}\ngit lfs {event} "$@"\n'})
        else:
            project.write({f".husky/_/{event}": '#!/usr/bin/env sh\n. "$(dirname "$0")/h"'})
            project.git("config", "core.hooksPath", ".husky/_")
    if is_set_up:
        project.write({".husky/pre-push": "npm test\n"})
    project.agent(GOOD)

    assert project.ralph("execute", "1").returncode == 0

    [worktree] = hosted.worktrees(project)
    assert (worktree / "ready").exists() == is_set_up


def test_hints_name_the_project_that_the_user_named(project, forge):
    project.agent(GOOD, plan=[{"say": hosted.PLAN}])
    folder, project.dir = project.dir, project.dir.parent

    assert f"then ralph execute 1 --project {folder}" in project.ralph("plan", "1", "--project", str(folder)).output
    assert f"ralph feedback 1 --project {folder} --from-pr" in project.ralph("-p", folder.name, "execute", "1").output


def test_no_agent_works_in_a_worktree_of_the_users(project, forge):
    project.git("worktree", "add", "-q", "-b", "issue-1", str(project.dir.with_name("mine")))
    assert "issue-1 is checked out in" in project.ralph("execute", "1").output
    assert not project.calls()


def test_ralphs_own_push_gets_past_a_hook_that_runs_ralph_verify(project, forge):
    project.write({".git/hooks/pre-push": f"#!/bin/sh\n{RALPH} verify && touch {project.control}/hooked\n"})
    (project.dir / ".git/hooks/pre-push").chmod(0o755)
    project.agent(GOOD)
    assert project.ralph("execute", "1").returncode == 0
    assert (project.control / "hooked").exists()
