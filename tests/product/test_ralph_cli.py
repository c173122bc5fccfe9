"""The command lines of ralph-cli."""

import json
from pathlib import Path

import pytest

from ralph import __version__
from support.project import story, work

SPEC = {"say": "<spec>\n# Export\n- R1. Orders come out as CSV.\n</spec>"}
STORIES = {"say": json.dumps({"userStories": [story(1), story(2)]})}
STEP = work("echo done > $RALPH_TASK_ID.txt")
FINDING = "### Verdict: NEEDS_WORK\n1. **RS-001**: Layout - a stray file\n   - File: old/a.txt:1\n   - Issue: Stray."
SKILL = "---\nname: house\ndescription: Our rules.\n---\nBe brief.\n"


def reviewers(level):
    entry = f"reviewers:\n  - name: repo-structure\n    skill: reviewers/repo-structure\n    level: {level}\n"
    checks = "checks:\n  - name: test\n    command: 'true'\n"
    blocks = {"CHECKS": checks, "REVIEWERS": entry}.items()
    return {
        "CLAUDE.md": "".join(f"<!-- RALPH:{n}:START -->\n```yaml\n{t}```\n<!-- RALPH:{n}:END -->\n" for n, t in blocks)
    }


def skills(project):
    return Path(project.env["HOME"], ".claude/skills")


def test_the_everyday_commands(project, follow):
    project.agent(STEP, plan=[SPEC, STORIES])

    follow("migrating.md", "ralph-cli")

    assert project.read("CLAUDE.md").startswith("# Shop") and "RALPH:REVIEWERS:START" in project.read("CLAUDE.md")
    assert "Export orders as CSV" in project.calls("plan")[0]["prompt"] and "R1." in project.read("plans/SPEC.md")
    assert project.git("branch", "--show-current") == "ralph/export\n" and project.passed() == ["US-001", "US-002"]
    assert "feat: US-002 - Feature 2" in project.git("log", "--format=%s")
    assert "US-001" in project.read("plans/PROGRESS.txt") and "[Review]" in project.read("plans/PROGRESS.txt")
    manifest = json.loads((skills(project) / ".ralph-manifest.json").read_text())
    assert manifest["version"] == 3 and len(manifest["installed"]) == 13
    assert all((skills(project) / name / "SKILL.md").exists() for name in manifest["installed"])


def test_the_version(typed):
    assert typed("ralph --version") == typed("ralph -V") == f"ralph {__version__}\n"


def test_init(project, typed):
    project.write({"main.py": "print(1)\n"})
    project.agent(plan=[{"say": "<notes>main.py prints.</notes>"}])
    typed("ralph init")
    assert project.read("CLAUDE.md").startswith("# project") and "main.py prints." in project.read("CLAUDE.md")
    assert {"plans/SPEC.md", "plans/TASKS.json", "plans/PROGRESS.txt", "AGENTS.md", "CHANGELOG.md"} <= set(
        project.committed()
    )
    assert json.loads(project.read("plans/TASKS.json"))["userStories"] == []
    assert project.git("check-ignore", ".ralph-review-state.json")

    for flags, name in ("-f -n", "One"), ("--force --name", "Two"):
        typed(f"ralph init --skip-claude {flags} {name}")
        assert json.loads(project.read("plans/TASKS.json"))["project"] == name
    assert len(project.calls(None)) == 1


def test_prd(project, typed):
    project.write({"idea.md": "An idea in a file", "empty.md": ""})
    project.agent(plan=[SPEC])
    assert "plans/" in typed("ralph prd -i idea", 1)
    (project.dir / "plans").mkdir()
    for wrong in "-i idea -f idea.md", "-f missing.md", "--file empty.md":
        typed(f"ralph prd {wrong}", 1)
    assert not project.calls(None)

    typed("ralph prd -v -i 'A typed idea' -o plans/a.md && ralph prd --verbose -f idea.md --output plans/b.md")
    first, second = project.calls("plan")
    assert "A typed idea" in first["prompt"] and "An idea in a file" in second["prompt"]
    assert "R1." in project.read("plans/a.md") == project.read("plans/b.md")


def test_tasks(project, typed, quick):
    quick(files={"spec.md": "Export the orders.", "empty.md": "", "plans/PROGRESS.txt": "# Log\n\n## 10:00 - US-001\n"})
    project.agent(plan=[STORIES, STORIES, {"say": "No JSON."}])
    typed("ralph tasks missing.md", 1)
    typed("ralph tasks empty.md", 1)

    typed("ralph tasks spec.md -v -b ralph/mine")
    assert json.loads(project.read("plans/TASKS.json"))["branchName"] == "ralph/mine"
    [archive] = project.dir.glob("plans/PROGRESS.????????_??????.txt")
    assert "US-001" in archive.read_text() and "US-001" not in project.read("plans/PROGRESS.txt")

    typed("ralph tasks spec.md -o other.json")
    written = project.read("other.json")
    assert json.loads(written)["branchName"].startswith("ralph/")
    typed("ralph tasks spec.md --output other.json", 1)
    assert project.read("other.json") == written


def test_once(project, typed, quick):
    quick()
    project.agent(work("touch broken"), work("touch broken again"), work("rm broken"))
    typed("ralph once --max-fix-attempts 1", 1)
    assert len(project.calls()) == 2 and not project.passed()
    typed("ralph once -v && ralph once --verbose")
    assert len(project.calls()) == 3 and project.passed() == ["US-001"]
    assert project.git("branch", "--show-current") == "main\n"


def test_loop(project, typed, quick):
    quick(2)
    project.agent(work("touch broken"), work("rm -f broken; touch $RALPH_TASK_ID.txt"))
    typed("ralph loop 1 --max-fix-attempts 0", 2)
    assert len(project.calls()) == 1 and project.git("branch", "--show-current") == "ralph/calc\n"
    assert "iteration 1 of 10" in typed("ralph loop -v --skip-review")
    assert project.passed() == ["US-001", "US-002"] and not project.calls("review")


@pytest.mark.parametrize(("command", "failed"), [("loop", 2), ("review", 1)])
def test_the_review_flags(project, typed, command, failed):
    project.create(files=reviewers("warning"))
    objection, verdict = {"say": FINDING}, {"say": "### Verdict: PASSED"}
    project.agent(
        work("mkdir old; echo done > old/a.txt"), work("echo tidy > old/a.txt"), review=[objection, objection, verdict]
    )
    if command == "review":
        typed("ralph loop --skip-review")

    assert "RS-001" in typed(f"ralph {command} --strict --no-fix", failed)
    assert len(project.calls()) == 1

    typed(f"ralph {command} --strict --resume-review -v")
    assert "fix(review): repo-structure - RS-001" in project.git("log", "--format=%s")


def test_sync(project, typed):
    project.write({"skills/a/SKILL.md": SKILL, "team/deep/b/SKILL.md": SKILL.replace("house", "team")})
    typed("ralph sync && ralph sync -s team && ralph sync --skills-dir missing")
    assert {folder.name for folder in skills(project).glob("*/")} == {"house", "team"}
    typed("ralph sync -r")
    assert not list(skills(project).iterdir())
    typed("ralph sync && ralph sync --remove")
    assert not list(skills(project).iterdir())
