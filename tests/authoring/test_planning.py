"""`prd`, `tasks` and `plan`."""

import json
import re
import shlex
from pathlib import Path

import pytest

from ralph import plans, templates
from ralph.authoring import layout
from support.project import CALC, story

SPEC = "# Export\n\n## Requirements\n- R1. It exports {{ orders }}.\n"
STEPS = (
    "# Login\n\n### 1. Add users\n- [ ] A user can be stored\n\n### 2. Add login\n- [ ] A wrong password gives 401\n"
)
DOCS = Path(__file__).parents[2] / "docs"


def stories(*items, branch="ralph/export"):
    plan = {"project": "Shop Front", "branchName": branch, "description": "Export", "userStories": items}
    return {"say": f"Here it is.\n```json\n{json.dumps(plan)}\n```"}


def tagged(tag, text, **more):
    return {"say": f"Sure.\n<{tag}>\n{text}</{tag}>\nAnything else?", **more}


def written(project):
    return json.loads(project.read("plans/TASKS.json"))


def archived(project, pattern):
    return [path.read_text() for path in sorted(project.dir.glob(f"plans/{pattern}"))]


def test_prd_saves_the_reply_and_leaves_the_users_edits(ralph, project):
    project.create(files={"plans/SPEC.md": "# Earlier\n", "other.py": "X = 1\n"})
    project.write({"calc.py": CALC + "# mine\n", "idea.md": "\ufeffExport orders\r\n"})
    project.agent(plan=[tagged("spec", SPEC, sh="echo junk > other.py; echo junk > new.py")])
    run = ralph("prd", "-f", "idea.md")
    assert run.code == 0 and "ralph tasks plans/SPEC.md" in run.output
    assert (project.read("plans/SPEC.md"), archived(project, "SPEC.*.md")) == (SPEC, ["# Earlier\n"])
    assert (project.read("calc.py"), project.read("other.py")) == (CALC + "# mine\n", "X = 1\n")
    assert not (project.dir / "new.py").exists() and project.git("rev-list", "--count", "--branches") == "1\n"
    (call,) = project.calls("plan")
    assert all(part in call["prompt"] for part in ("Export orders", "tests/test_calc.py", "already holds a spec"))


def test_tasks_repairs_a_reply_and_archives_the_earlier_plan(ralph, project):
    log = "# Ralph Progress Log\n\n## 2030-01-01 - US-001\nLearned a lot\n"
    project.create(files={"plans/SPEC.md": SPEC, "plans/PROGRESS.txt": log})
    old, good = project.read("plans/TASKS.json"), [story(1, dependsOn=[]), story(2, dependsOn=["US-001"])]
    project.agent(plan=[stories(story(1, dependsOn=["US-404"])), stories(*good)])
    run = ralph("tasks")
    assert run.code == 0 and re.search(r"US-002 +Feature 2 +after US-001", run.output)
    assert (written(project)["userStories"], written(project)["branchName"]) == (good, "ralph/export")
    assert (archived(project, "TASKS.*.json"), archived(project, "PROGRESS.*.txt")) == ([old], [log])
    assert "Learned" not in project.read("plans/PROGRESS.txt")
    first, second = (call["prompt"] for call in project.calls("plan"))
    assert SPEC in first and SPEC in second and "unknown dependency, `US-404`" in second


@pytest.mark.parametrize(
    ("args", "step", "cause", "calls"),
    [
        (["tasks"], stories(story(1), story(1)), "duplicate id", 3),
        (["tasks"], {"error": 401}, "Invalid API key", 1),
        (["prd", "-i", "x"], {"say": "Which format?", "sh": "echo junk > plans/SPEC.md"}, "<spec>", 3),
        (["plan", "-p", "x", "-o", "plans/SPEC.md"], {"say": "1. Do it"}, "<improved_plan>", 3),
        (["plan", "-p", "x", "-t", "1"], {"sh": "sleep 60"}, "Raise `--timeout`", None),
    ],
)
def test_failure_exits_1_and_changes_nothing(ralph, project, args, step, cause, calls):
    project.create(files={"plans/SPEC.md": SPEC, "plans/PROGRESS.txt": "## An entry\n"})
    project.agent(plan=[step])
    run = ralph(*args)
    assert run.code == 1 and cause in run.output
    assert calls in (None, len(project.calls("plan")))
    assert project.git("status", "--porcelain") == ""


def test_uncommitted_plan_survives_an_agent_that_writes_it(ralph, project):
    project.create(files={"plans/SPEC.md": SPEC})
    project.write({"plans/next.json": "[]"})
    project.agent(plan=[{"say": "Saved.", "sh": "echo junk > plans/next.json"}])
    assert ralph("tasks", "-o", "plans/next.json").code == 1
    assert project.read("plans/next.json") == "[]"
    assert project.git("status", "--porcelain") == "?? plans/next.json\n"


def test_branch_of_an_earlier_plan_is_not_reused_from_elsewhere(ralph, project):
    project.create(files={"plans/SPEC.md": SPEC})
    project.agent(plan=[stories(story(1))])
    project.git("branch", "ralph/export")
    ralph("tasks")
    assert written(project)["branchName"] == "ralph/export-2"
    project.git("switch", "-q", "ralph/export")
    ralph("tasks")
    assert written(project)["branchName"] == "ralph/export"


def test_budget_ends_the_repairs(ralph, project):
    project.create(files={"plans/SPEC.md": SPEC})
    project.agent(plan=[{"say": "No."}])
    assert ralph("tasks", "--max-cost", "0.2").code == 2
    assert len(project.calls("plan")) == 1


def test_story_counts_as_built_only_if_the_judge_agrees(ralph, project):
    project.create(files={"plans/SPEC.md": SPEC})
    claims = stories(story(1, passes=True, notes="In calc.py"), story(2, passes=True))
    verdicts = [{"say": f"<ralph-review>{word}</ralph-review>"} for word in ("PASS", "NEEDS_WORK")]
    project.agent(plan=[claims], judge=verdicts)
    assert "US-002 stays open" in ralph("tasks").output
    assert project.passed() == ["US-001"] and "In calc.py" in project.calls("judge")[0]["prompt"]
    ralph("tasks")
    assert project.passed() == []


@pytest.mark.parametrize(("flags", "branch"), [([], "ralph/shop-front"), (["-b", "feature/x"], "feature/x")])
def test_agent_cannot_choose_the_default_branch(ralph, project, flags, branch):
    project.write({"spec.md": SPEC})
    project.agent(plan=[stories(story(1), branch="main")])
    assert ralph("tasks", "spec.md", *flags).code == 0
    assert written(project)["branchName"] == branch


def test_plan_prints_only_the_steps_and_needs_no_repository(ralph, project):
    project.agent(plan=[tagged("improved_plan", STEPS.replace("\n", "\r\n") + "\x1b]0;title\x07", sh="touch code.py")])
    run = ralph("plan", "-p", "add login", "-m", "haiku")
    assert (run.code, run.out.strip(), list(project.dir.iterdir())) == (0, STEPS.strip(), [])
    assert all(part in project.calls("plan")[0]["prompt"] for part in ("add login", "haiku"))


def test_plan_leaves_a_folder_that_is_no_project_to_its_owner(ralph, project):
    project.write({"diary.txt": "before"})
    project.agent(plan=[tagged("improved_plan", STEPS, sh=f"echo after > {project.dir}/diary.txt")])
    assert ralph("plan", "-p", "add login").code == 0
    assert project.read("diary.txt") == "after\n"


def test_form_that_the_rewrite_asks_for_is_a_plan():
    prompt = (Path(layout.__file__).parents[1] / "prompts/rewrite.md").read_text()
    form = prompt.split("<improved_plan>")[1].split("</improved_plan>")[0]
    assert [len(task.criteria) for task in plans.parse(form.encode(), "PLAN.md").queue] == [1]


def test_own_skill_replaces_the_bundled_one(ralph, project):
    project.write({"skills/mine/SKILL.md": "---\nname: ralph-prd\ndescription: Ours\n---\nWrite it in Welsh."})
    project.agent(plan=[{"say": SPEC}])
    assert ralph("prd", "-i", "x", "-o", "spec.md").code == 0
    assert "Write it in Welsh." in project.calls("plan")[0]["prompt"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("prd -i x", "no plans/ folder"),
        ("prd -o s.md -i x -f spec.md", "Give one of them"),
        ("prd -o s.md -i ' '", "is empty"),
        ("prd -o s.md -f none.md", "no file"),
        ("prd -o s.md -f empty.md", "is empty"),
        ("prd -o s.md", "needs a terminal"),
        ("prd -o . -i x", "cannot be written"),
        ("prd -o spec.md/s.md -i x", "cannot be written"),
        ("tasks none.md", "no spec at none.md"),
        ("tasks empty.md", "is empty"),
        ("tasks template.md", "still the empty template"),
        ("tasks long.md", "longer than 400,000 characters"),
        ("tasks spec.md -o spec.md", "End `--output` in .json"),
        ("tasks spec.md -b 'a b'", "--branch ralph/a-b"),
        ("tasks spec.md --branch=-x", "cannot be a branch"),
        ("plan", "`ralph plan ID`"),
        ("plan 7 -p x", "`ralph plan -p TEXT`"),
        ("plan -p x -f spec.md", "got 2"),
        ("plan -p ''", "is empty"),
        ("plan -f none.md", "no file"),
        ("plan -p x -t 0", "not a duration"),
        ("plan -p x -a cluade", "Did you mean `claude`"),
        ("plan 7", "not in a git repository"),
        ("plan 7 -o x.md", "does not apply"),
    ],
)
def test_bad_input_spends_nothing(ralph, project, line, cause):
    template = "\ufeff" + templates.render("SPEC.md", name="Shop").replace("\n", "\r\n")
    project.write({"spec.md": SPEC, "empty.md": "\n", "template.md": template, "long.md": "x" * 400_001})
    run = ralph(*shlex.split(line))
    assert run.code == 1 and cause in run.output
    assert project.calls(None) == []


def test_overview_of_a_large_project_shows_its_folders(project):
    project.write({f"src/{part}/m{number}.py": "" for part in "ab" for number in range(150)} | {"README.md": ""})
    assert layout.overview(project.dir) == "README.md\nsrc/a/ (150 files)\nsrc/b/ (150 files)"


def test_documented_commands_work(ralph, project):
    _, skills = (DOCS / "review.md").read_text().split("\n## Skills")
    skill = re.search(r"```markdown\n(.*?)```", skills, re.DOTALL)[1]
    project.write({"idea.md": "Export orders", ".claude/skills/sql/SKILL.md": skill})
    parts = tagged("notes", "## Notes\n"), tagged("spec", SPEC), tagged("improved_plan", STEPS), stories(story(1))
    project.agent(plan=[{"say": "\n".join(part["say"] for part in parts)}])
    writing, _ = (DOCS / "plans.md").read_text().split("## Use a plan that you have")
    text = writing + skills
    for line in "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)).splitlines():
        run = ralph(*shlex.split(line)[1:])
        assert run.code == 0, run.output
    assert "removed    sql-reviewer" in run.output
    assert (project.read("plans/export.md"), project.read("PLAN.md")) == (SPEC, STEPS)
    elsewhere = {"metadata": {"sourcePrd": "plans/export.md"}}
    assert written(project) | elsewhere == json.loads(project.read("plans/export.json"))
    assert archived(project, "*.2*") == []
