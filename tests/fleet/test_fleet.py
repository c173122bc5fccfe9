"""Workers with clones and homes of their own, a real Temporal dev server and a real Gitea."""

import json
import re
import socket
import subprocess
import sys
import time

import pytest

from support import hosted, manual
from support.hosting import STRANGER, server_git
from support.project import PATIENCE, alive, wait_for, work
from support.temporal import keep, readable, replay

pytestmark = [pytest.mark.fleet, pytest.mark.xdist_group("fleet")]
PLANNER = [{"say": hosted.PLAN}]


def service(name):
    """The arguments with which a unit in the docs starts Ralph."""
    [unit] = (text for _, text in manual.blocks("docs/queue.md") if f"{name}.service" in text)
    return re.search("^ExecStart=.*/ralph (.*)", unit, re.MULTILINE)[1].split()


def status_comment(forge, issue):
    bodies = [each["body"] for each in forge.api("GET", f"/issues/{issue}/comments")]
    found = [body for body in bodies if body.startswith("<!-- ralph:status")]
    assert len(found) <= 1
    return "".join(found)


def reaches(forge, issue, words):
    wait_for(lambda: re.search(f"{words}|Needs a person", status_comment(forge, issue)) or time.sleep(1))
    return words in status_comment(forge, issue)


def stages(project):
    run = project.ralph("fleet", "status", "--json")
    assert run.returncode == 0
    return {each["id"]: each for each in json.loads(run.output)["issues"]}


@pytest.mark.timeout(900)
def test_two_workers_finish_six_issues_through_a_kill_and_a_restart_of_the_server(project, forge, temporal, machine):
    issues = [forge.add_issue(f"Feature {number}") for number in range(1, 7)]
    for issue in issues:
        forge.label(issue, "ralph")
    project.agent(
        work("rm -f two.txt; echo done > $RALPH_TASK_ID.txt"),
        by_task={
            "issue-1": [
                work("echo first attempt on $MACHINE > half.txt", say="<Improved>Half of it.</Improved>"),
                work("echo $MACHINE > $CONTROL/victim; sleep 900"),
                work("echo finished on $MACHINE > rest.txt"),
            ],
            "issue-2": [work("echo bug > two.txt")],
        },
        plan=PLANNER,
    )
    workers = {
        name: machine(name, RALPH_QUEUE_POLL_INTERVAL="15").start(*service("ralph-worker")) for name in ("east", "west")
    }

    assert project.ralph("fleet", "submit", "--label", "ralph", "--yes").output.count("submitted") == 6
    assert project.ralph("fleet", "submit", *issues).output.count("in the fleet already") == 6
    marker = project.control / "victim"
    assert wait_for(lambda: marker.exists() and marker.read_text())
    victim = marker.read_text().strip()
    workers.pop(victim).kill()
    temporal.kill()
    temporal.start()
    [(survivor, worker)] = workers.items()

    assert all(reaches(forge, issue, "Green") for issue in issues), worker.log.read_text()
    pulls = forge.every("/pulls?state=all")
    assert sorted(pull["head"]["ref"] for pull in pulls) == [f"issue-{issue}" for issue in issues]
    assert all(forge.api("GET", f"/commits/{pull['head']['sha']}/status")["state"] == "success" for pull in pulls)
    assert [len(hosted.subjects(forge, f"issue-{issue}")) for issue in issues] == [1, 2, 1, 1, 1, 1]
    assert hosted.pushed(forge, "issue-1", "half.txt") == f"first attempt on {victim}"
    assert hosted.pushed(forge, "issue-1", "rest.txt") == f"finished on {survivor}"
    assert not server_git(forge.bare, "for-each-ref", "refs/ralph/fleet/work")
    assert wait_for(lambda: {each["stage"] for each in stages(project).values()} == {"review"})

    history = readable(histories := temporal.histories(forge.path.removeprefix("/repos")))
    assert "Feature" not in history and '"stage":"repairing"' in history
    for private in forge.env["GITEA_TOKEN"], "FAILED test_clean", "Write the greeting", str(project.dir.parent):
        assert private not in history
    keep(histories, project.control / "histories.jsonl")
    worker.terminate()
    assert project.finish(worker).returncode == 0


def test_waiting_holds_no_worker_and_a_cancelled_issue_rests_until_it_is_asked_for(project, forge, temporal, machine):
    project.env["RALPH_FLEET_HEARTBEAT_TIMEOUT"] = str(PATIENCE)  # no worker dies here, but one may be starved
    waiting, hanging, strange = (forge.add_issue(title) for title in ("Waits", "Hangs", "Strange"))
    forge.label(waiting, "ralph")
    forge.label(hanging, "ralph")
    forge.api("PUT", f"/collaborators/{STRANGER}", permission="write")
    forge.label(strange, "ralph", STRANGER)
    forge.api("PUT", f"/collaborators/{STRANGER}", permission="read")
    hang = work("echo begun > a.txt; env > $CONTROL/environment; sleep 900")
    project.agent(work("echo hello > b.txt"), by_task={"issue-2": [hang, work("echo ended >> a.txt")]}, plan=PLANNER)

    submitted = project.ralph(*service("ralph-submit")).output
    assert "stranger, who has no write access" in submitted and "No worker is running" in submitted
    worker = (east := machine("east")).start("fleet", "worker", "--jobs", "1", "--max-daily-cost", "50")
    assert reaches(forge, waiting, "waits for approval") and reaches(forge, hanging, "waits for approval")
    forge.say(hanging, "/ralph approve")
    assert wait_for((project.control / "environment").exists)
    assert re.search(rf"#2 +Implementing .* on {worker.pid}@", project.ralph("fleet", "status").output)
    assert not re.search("TEMPORAL_|GITEA_TOKEN=.", (project.control / "environment").read_text())

    assert project.ralph("fleet", "cancel", hanging).returncode == 0
    assert reaches(forge, hanging, "Cancelled") and not alive(project.calls()[0]["pid"])
    assert wait_for(lambda: not stages(project)[hanging]["running"])
    assert project.ralph("fleet", "cancel", hanging).returncode == 1
    assert "not taken: cancelled" in project.ralph("fleet", "submit", "--label", "ralph").output

    assert "submitted" in project.ralph("fleet", "submit", f"#{hanging}").output
    assert reaches(forge, hanging, "Green") and hosted.pushed(forge, "issue-2", "a.txt") == "begun\nended"
    [number] = forge.pull_bodies()
    forge.api("POST", f"/pulls/{number}/merge", Do="squash")
    forge.unlabel(waiting, "ralph")
    assert reaches(forge, hanging, "Merged") and reaches(forge, waiting, "the label was removed")
    assert wait_for(lambda: not any(each["running"] for each in stages(project).values()))
    assert not hosted.worktrees(east) and not server_git(forge.bare, "branch", "--list", "issue-*")
    assert server_git(forge.bare, "for-each-ref", "refs/ralph/fleet/spent")
    replay(histories := temporal.histories(forge.path.removeprefix("/repos")))
    keep(histories, project.control / "histories.jsonl")


def test_bad_input_and_a_missing_server_are_explained(project, forge):
    def error(*arguments, **env):
        project.env |= env
        run = project.ralph("fleet", *arguments)
        assert run.returncode == 1 and "Traceback" not in run.output and "a bug" not in run.output
        return run.output

    assert "not the number of an issue" in error("submit", "1; rm")
    assert "Give either" in error("submit")
    forge.api("PATCH", f"/issues/{forge.add_issue('Done')}", state="closed")
    assert "the issue is closed" in error("submit", "1")
    assert "404" in error("submit", "99")
    assert "not working on #99" in error("status", "99")
    assert "elsewhere" in error("status", TEMPORAL_NAMESPACE="elsewhere")
    # The dev server speaks no TLS, which a key turns on.
    refused = error("status", TEMPORAL_NAMESPACE="ralph", TEMPORAL_API_KEY="made-up-for-this-test")
    assert "cannot be reached" in refused and "made-up" not in refused
    project.env["TEMPORAL_TLS"] = "false"
    assert project.ralph("fleet", "status").returncode == 0
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        assert f"Temporal at {address} cannot be reached" in error("status", TEMPORAL_ADDRESS=address)


def test_without_the_extra_the_commands_say_how_to_install_it(project, temporal):
    script = "import sys; sys.modules['temporalio'] = None; from ralph.cli.main import main; main()"
    for arguments in ["worker"], ["submit", "1"], ["status"], ["cancel", "1"]:
        command = [sys.executable, "-c", script, "fleet", *arguments]
        done = subprocess.run(command, cwd=project.dir, env=project.env | temporal.env, capture_output=True, text=True)
        assert done.returncode == 1 and "pip install '.[fleet]'" in done.stderr
