import os
import time

import pytest

from ralph.journal import events as e
from ralph.run.workspace.drafts import Draft, Drafts, Tip
from ralph.system import watchdog
from ralph.system.repo import kept
from ralph.system.repo.checkout import Checkout
from ralph.system.repo.git import Git

DAY = 86400


@pytest.fixture
def past(project, journal):
    """Leaves what a run leaves: events, a transcript and a kept attempt, all some days old."""

    def past(run, days, reason, folder=project.dir):
        at = time.time() - days * DAY
        journal.append(run, e.RunStarted("loop", str(folder), os.getpid()), at)
        journal.append(run, e.RunStopped(reason, "") if reason else e.AttemptStarted(1), at + 60)
        project.write({f".git/ralph/runs/{run}/001.jsonl": "x" * 1000, "work.txt": run})
        project.git("add", "work.txt")
        project.env["GIT_COMMITTER_DATE"] = f"@{int(at + 30)} +0000"
        tree = project.git("write-tree").strip()
        project.git("update-ref", f"refs/ralph/attempts/{run}/A/1", project.git("commit-tree", "-m", run, tree).strip())
        return tree

    return past


def left(project):
    """The runs that still have both their logs and their ref. None may have only one."""
    logs = sorted(folder.name for folder in (project.dir / ".git/ralph/runs").iterdir())
    assert [ref.split("/")[3] for ref in project.git("for-each-ref", "refs/ralph/attempts").splitlines()] == logs
    return logs


def test_only_what_is_old_enough_goes_and_a_dry_run_only_tells(project, ralph, past, journal):
    past("a", 40, "complete")
    past("b", 10, "limit")
    project.git("branch", "mine", "refs/ralph/attempts/a/A/1")

    text = ralph("clean", "--dry-run")
    assert "refs/ralph/attempts/a/A/1" in text and "Would remove" in text and left(project) == ["a", "b"]
    assert ralph("clean", "--json").items() >= {"logs": ["a"], "bytes": 1000, "dry_run": False}.items()
    assert left(project) == ["b"] and "Nothing is old enough" in ralph("clean")
    assert "Removed the logs of 1 run" in ralph("clean", "--older-than", "7d")
    assert left(project) == [] and project.git("branch") and len(journal.read(e.RunStarted)) == 2


def test_an_old_commit_that_was_kept_today_is_not_old(project, ralph, past):
    past("a", 400, "complete")
    commit = project.git("rev-parse", "refs/ralph/attempts/a/A/1").strip()
    project.git("update-ref", kept.ref_for(commit), commit)
    project.git("update-ref", "refs/ralph/kept/20200101-120000-abcdef0", commit)
    removed = ralph("clean", "--json")["refs"]
    assert removed == ["refs/ralph/attempts/a/A/1", "refs/ralph/kept/20200101-120000-abcdef0"]


@pytest.mark.parametrize("reason", ["interrupted", None])
def test_a_run_that_can_be_resumed_keeps_everything(project, ralph, past, reason):
    past("gone-worktree", 60, reason, project.dir / "gone")
    past("superseded", 50, reason)
    past("resumable", 40, reason)
    assert "still needs 2" in ralph("clean") and left(project) == ["resumable"]


def test_a_live_run_keeps_everything(project, ralph, past):
    past("live", 50, None)
    past("beside", 40, "complete")
    with watchdog.lock(project.dir / ".git/ralph"):
        assert "live" in ralph("clean", "--json")["spared"]
    assert (project.dir / ".git/ralph/runs/live").exists() and project.git("for-each-ref", "refs/ralph/attempts/live")


def test_work_that_the_next_run_takes_up_stays_with_the_log_it_cites(project, ralph, past):
    tree = past("blocked", 50, "blocked")
    past("later", 40, "complete")
    finding = e.Finding("test", "fails", log=str(project.dir / ".git/ralph/runs/blocked/001.jsonl"))
    Drafts(project.dir / ".git/ralph/drafts").save(Draft("A", Tip("", ""), tree, findings=(finding,)))
    ralph("clean")
    assert left(project) == ["blocked"]


def test_a_shadow_repository_is_cleaned_too(project, ralph, monkeypatch):
    project.write({"essay.txt": "draft"})
    shadow = Checkout.shadow(project.dir.resolve(), Git.find(project.dir))
    monkeypatch.setenv("GIT_COMMITTER_DATE", "@1700000000 +0000")
    ref = "refs/ralph/kept/20231114-221320-abcdef0"
    shadow.keep(shadow.snapshot(), None, ref, "Old")
    assert ralph("clean", "--json")["refs"] == [ref]
    assert shadow.git("for-each-ref") == "" and project.read("essay.txt") == "draft"


def test_a_bad_age_is_refused(ralph):
    assert "not a duration" in ralph("clean", "--older-than", "soon", code=1)
