import re
import shlex
from pathlib import Path

import pytest

from support.project import DONE, wait_for, work

PASS = {"say": "Nothing to report.\n\n<ralph-review>PASS</ralph-review>"}
FINDING = (
    "1. **PY-001** (error): Bug - the answer is off by one\n"
    "   - File: one.py:1\n   - Issue: It is 41.\n   - Suggestion: Make it 42.\n"
)
OBJECTION = {"say": FINDING + "\n<ralph-review>NEEDS_WORK</ralph-review>"}
WRITE, FIX = work("echo 'ANSWER = 41' > one.py"), work("echo 'ANSWER = 42' > one.py")
NO_JUDGE = {"ralph.toml": '[judge]\nwhen = "never"\n'}


def block(**levels):
    entries = (f"  - name: {name}\n    skill: code-simplifier\n    level: {level}\n" for name, level in levels.items())
    return f"<!-- RALPH:REVIEWERS:START -->\n```yaml\nreviewers:\n{''.join(entries)}```\n<!-- RALPH:REVIEWERS:END -->\n"


def create(project, panel="", files=None):
    project.create(check="true", files=NO_JUDGE | (files or {}))
    project.write({"CLAUDE.md": project.read("CLAUDE.md") + panel})
    project.git("commit", "-qam", "List the reviewers", "--allow-empty")


def on_a_branch(project, panel, files=None):
    create(project, panel, files)
    project.git("switch", "-qc", "work")
    project.write({"one.py": "ANSWER = 41\n"})
    project.git("add", "one.py")
    project.git("commit", "-qm", "Answer")


def asked(project):
    """The reviewers of each call, joined by a plus."""
    names = (
        re.findall(r"(?m)^(?:You are the `|# Reviewer: )([\w-]+)", call["prompt"]) for call in project.calls("review")
    )
    return ["+".join(each) for each in names]


def with_a_large_diff(project):
    project.write({"large.py": "".join(f"CONSTANT_{n} = {n}\n" for n in range(1500))})
    project.git("add", "large.py")
    project.git("commit", "-qm", "Grow")


def test_the_loop_ends_with_a_review_whose_finding_is_fixed_and_read_again(project):
    create(project, block(logic="blocking"))
    project.agent(WRITE, FIX, review=[OBJECTION, PASS])
    assert project.ralph("loop").returncode == 0
    first, second = (call["prompt"] for call in project.calls("review"))
    assert "+ANSWER = 41" in first and "calc.py" not in first and "TASKS.json" not in first
    assert "+ANSWER = 42" in second and "off by one" in second
    assert all(text in project.calls()[1]["prompt"] for text in ("one.py:1", "It is 41.", "Make it 42."))
    assert "fix(review): logic - PY-001 - Bug - the answer is off by one" in project.git("log", "--format=%s")
    log = project.git("show", "HEAD:plans/PROGRESS.txt")
    assert "UTC - logic (blocking)\nVerdict: NEEDS_WORK\n- PY-001 (error) one.py:1" in log
    assert log.endswith("UTC - logic (blocking): passed\n")
    assert project.git("status", "--porcelain") == ""

    assert project.ralph("loop").returncode == 0
    assert len(project.calls(None)) == 4


def test_a_loop_in_a_worktree_is_reviewed_and_fixed_away_from_the_users_edits(project):
    create(project, block(logic="blocking"))
    user = {"sh": f"echo '# mine' >> {project.dir}/calc.py"}
    project.agent(WRITE, FIX, review=[OBJECTION | user, PASS | user])
    assert project.ralph("loop", "--worktree").returncode == 0
    assert (project.read("one.py"), project.read("calc.py").count("# mine")) == ("ANSWER = 42\n", 2)
    assert project.git("status", "--porcelain") == " M calc.py\n"


def test_a_failed_review_is_owed_until_it_passes(project):
    checklist = {"plans/TASKS.json": None, "IMPLEMENTATION_PLAN.md": "- [ ] Answer\n"}
    create(project, block(logic="blocking"), checklist)
    project.agent(WRITE, review=[OBJECTION, OBJECTION, PASS])
    codes = [project.ralph("loop", *flags).returncode for flags in (["--no-fix"], ["--skip-review"], ["--no-fix"], [])]
    assert codes == [2, 0, 2, 0]
    assert (len(project.calls()), len(project.calls("review"))) == (1, 3)
    assert all("one.py" in call["prompt"] and "calc.py" not in call["prompt"] for call in project.calls("review"))


def test_rounds_are_capped_and_a_finding_that_two_share_is_fixed_once(project):
    on_a_branch(project, block(a="blocking", b="blocking"), {"ralph.toml": "[review]\nrounds = 2\n"})
    both = {"say": "".join(f"# Reviewer: {name}\n{OBJECTION['say']}\n" for name in "ab")}
    project.agent(work("echo '# more' >> one.py"), review=[both])
    run = project.ralph("review")
    assert (run.returncode, sorted(asked(project)), len(project.calls())) == (1, ["a+b", "a+b"], 1)
    assert "one.py:1" in run.output


def test_a_small_diff_is_read_in_one_call_and_each_reviewer_keeps_its_verdict(project):
    on_a_branch(project, block(a="blocking", b="warning", c="blocking", d="blocking"))
    parts = {"a": PASS, "b": {"say": OBJECTION["say"].replace("off by one", "vague")}, "c": OBJECTION}
    shared = {"say": "\n\n".join(f"# Reviewer: {name}\n\n{part['say']}" for name, part in parts.items())}
    project.agent(FIX, review=[shared, PASS])
    assert project.ralph("review").returncode == 0
    assert (asked(project)[0], sorted(asked(project)[1:])) == ("a+b+c+d", ["c", "d"])
    assert project.calls("review")[0]["prompt"].count("+ANSWER = 41") == 1
    assert (
        project.git("log", "--format=%s", "--grep=^fix") == "fix(review): c - PY-001 - Bug - the answer is off by one\n"
    )
    assert verdicts(project)[:4] == [("a", "PASSED"), ("b", "NEEDS_WORK"), ("c", "NEEDS_WORK"), ("d", "NONE")]


def verdicts(project):
    return re.findall(r"- (\w+) \(\w+\)\nVerdict: (\w+)", project.read("plans/PROGRESS.txt"))


def test_an_objection_that_names_no_reviewer_is_fixed_and_each_is_asked_again_alone(project):
    on_a_branch(project, block(a="blocking", b="warning"))
    project.agent(FIX, review=[OBJECTION, PASS])
    assert project.ralph("review").returncode == 0
    assert sorted(asked(project)) == ["a", "a+b", "b"]
    assert project.git("log", "--format=%s", "--grep=^fix").startswith("fix(review): panel - PY-001")
    assert all("off by one" in call["prompt"] for call in project.calls("review")[1:])
    assert verdicts(project)[:3] == [("panel", "NEEDS_WORK"), ("a", "NONE"), ("b", "NONE")]
    assert dict(verdicts(project)) == {"panel": "PASSED", "a": "PASSED", "b": "PASSED"}


def test_a_pass_that_names_no_reviewer_counts_for_each_and_its_advice_once(project):
    on_a_branch(project, block(a="blocking", b="blocking"))
    project.agent(review=[{"say": FINDING.replace("error", "warning") + PASS["say"]}])
    assert project.ralph("review").output.count("off by one") == 1
    assert verdicts(project) == [("panel", "PASSED"), ("a", "PASSED"), ("b", "PASSED")]


def test_only_the_gravest_findings_of_a_round_are_fixed(project):
    on_a_branch(project, block(logic="blocking"), {"ralph.toml": "[review]\nmax_fixes = 1\n"})
    both = {"say": "1. **PY-002** (warning): Style - a vague name\n" + OBJECTION["say"]}
    project.agent(FIX, review=[both, PASS])
    assert project.ralph("review", "--strict").returncode == 0
    assert ["off by one" in call["prompt"] for call in project.calls()] == [True]


def test_a_fix_that_fails_the_gates_is_not_committed_and_the_reviewer_is_not_asked_again(project):
    gate = '[[quality.checks]]\nname = "answer"\ncommand = "! grep -s 42 one.py"\n'
    on_a_branch(project, block(logic="blocking"), {"ralph.toml": gate})
    project.agent(FIX, {"say": "<Blocked>The gate forbids it</Blocked>"}, review=[OBJECTION, PASS])
    assert (project.ralph("review").returncode, asked(project)) == (1, ["logic"])
    assert project.read("one.py") == "ANSWER = 41\n"
    assert project.recoverable("ANSWER = 42")


def test_nothing_is_spent_on_fixes_while_the_gates_are_red(project):
    gate = '[[quality.checks]]\nname = "answer"\ncommand = "false"\n'
    on_a_branch(project, block(logic="blocking"), {"ralph.toml": gate})
    project.agent(FIX, review=[OBJECTION])
    run = project.ralph("review")
    assert (run.returncode, len(project.calls(None)), "baseline accept" in run.output) == (1, 1, True)


def test_the_first_review_lists_the_reviewers_and_reads_side_by_side(project):
    create(project)
    with_a_large_diff(project)
    head = project.git("rev-parse", "HEAD")
    project.write({"calc.py": "UNCOMMITTED = 1\n", "staged.py": "STAGED = 1\n", "loose.py": "PRIVATE = 1\n"})
    project.git("add", "staged.py")
    meet = 'touch "$CONTROL/in-$$"; until [ "$(ls "$CONTROL" | grep -c ^in-)" = 4 ]; do sleep 0.1; done'
    project.agent(review=[PASS | {"sh": meet}])
    assert "--no-fix" in project.ralph("review").output
    run = project.ralph("review", "--no-fix")
    assert (run.returncode, "track them: loose.py." in run.output) == (0, True)
    assert sorted(asked(project)) == ["code-simplifier", "python-code", "repo-structure", "test-quality"]
    assert "skill: reviewers/language/python" in project.read("CLAUDE.md")
    prompt = project.calls("review")[asked(project).index("python-code")]["prompt"]
    assert [f"+{name} = 1" in prompt for name in ("UNCOMMITTED", "STAGED", "PRIVATE")] == [True, True, False]
    assert project.git("rev-parse", "HEAD") == head


def test_a_reviewer_gets_only_its_own_files_after_the_part_that_never_changes(project):
    on_a_branch(project, "", {".github/workflows/ci.yml": "on: push\n", "CHANGELOG.md": "# Changes\n"})
    with_a_large_diff(project)
    project.write({"tests/test_calc.py": "TESTED = 1\n"})
    project.agent(review=[PASS])
    assert project.ralph("review", "--no-fix").returncode == 0
    prompts = dict(zip(asked(project), (call["prompt"] for call in project.calls("review")), strict=True))
    shown = {name: ("+ANSWER" in prompt, "+TESTED" in prompt) for name, prompt in prompts.items()}
    assert shown == {"code-simplifier": (True, False), "python-code": (True, True), "test-quality": (False, True)}
    assert "not yours to review: large.py, one.py." in prompts["test-quality"]
    (shared,) = {prompt.partition("You are the `")[0] for prompt in prompts.values()}
    assert "<ralph-review>" in shared and not any("## Scope" in prompt for prompt in prompts.values())


def test_a_projects_own_skill_reviews_and_force_detects_anew(project):
    skill = "---\nname: house\ndescription: Our rules\n---\nNo constant may be odd.\n"
    panel = block(house="Warning").replace("code-simplifier", "house")
    on_a_branch(project, panel, {".claude/skills/house/SKILL.md": skill})
    project.agent(review=[OBJECTION, OBJECTION, PASS])
    run = project.ralph("review")
    assert (run.returncode, project.calls()) == (0, [])
    assert "No constant may be odd." in project.calls("review")[0]["prompt"]
    assert "python-code (blocking)" in run.output
    assert project.ralph("review", "--strict", "--no-fix").returncode == 1
    run = project.ralph("review", "--force")
    assert (run.returncode, "Removed: house" in run.output, "house" in project.read("CLAUDE.md")) == (0, True, False)


@pytest.mark.parametrize("reply", [{"say": "Looks fine."}, PASS | {"sh": FIX["sh"]}], ids=["silent", "meddling"])
def test_no_pass_without_a_verdict_on_the_committed_files(project, reply):
    on_a_branch(project, block(logic="blocking"))
    project.agent(review=[reply])
    run = project.ralph("review")
    assert (run.returncode, len(asked(project)), project.calls()) == (1, 3, [])
    assert "no verdict" in run.output
    assert project.read("one.py") == "ANSWER = 41\n"


def test_a_review_that_the_budget_cut_short_resumes_without_asking_twice(project):
    on_a_branch(project, block(a="blocking", b="blocking"))
    with_a_large_diff(project)
    project.agent(review=[PASS])
    assert project.ralph("review", "--max-cost", "0.25").returncode == 2
    assert project.ralph("review", "--resume-review").returncode == 0
    assert asked(project) == ["a", "b"]


def test_a_fix_that_was_killed_is_resumed(project):
    on_a_branch(project, block(logic="blocking"))
    project.agent({"sh": FIX["sh"] + '; touch "$CONTROL/stalled"; sleep 900'}, {"say": DONE}, review=[OBJECTION, PASS])
    run = project.start("review")
    assert wait_for((project.control / "stalled").exists)
    run.kill()
    run.wait()
    assert project.ralph("review", "--resume-review").returncode == 0
    assert (project.git("show", "HEAD:one.py"), len(asked(project))) == ("ANSWER = 42\n", 2)


def test_the_manuals_examples(project):
    manual = (Path(__file__).parents[2] / "docs/review.md").read_text().partition("\n## Skills")[0]
    commands, panel, reply, settings = (text for _, text in re.findall(r"(?ms)^(`{3,})\w+\n(.*?)^\1$", manual))
    skill = "---\nname: house-rules\ndescription: Ours\n---\nBe brief.\n"
    on_a_branch(project, panel, {"ralph.toml": settings, "skills/house/SKILL.md": skill})
    project.agent({"say": "<Blocked>There is no such file</Blocked>"}, review=[{"say": reply}])
    for line in commands.splitlines():
        run = project.ralph(*shlex.split(line)[1:])
        assert (run.returncode, "src/upload.py:48" in run.output) == (1, True)
    assert asked(project)[0] == "python-code+house"
    assert "opus" in project.calls("review")[0]["prompt"]


def test_mistakes_are_named_before_anything_is_spent(project):
    on_a_branch(project, block(logic="blocking").replace("code-simplifier", "code-simplifer"))
    project.agent()
    for flags, message in (
        ([], "Did you mean `code-simplifier`"),
        (["--base", "nowhere"], "no commit or branch `nowhere`"),
    ):
        run = project.ralph("review", *flags)
        assert (run.returncode, message in run.output, project.calls(None)) == (1, True, [])
