import json

from support.project import CALC, TEST_CALC, story, work


def module(name, body, call, expected):
    """Shell commands that write a function and its test."""
    test = (
        f"import unittest\nfrom {name} import {name}\n\nclass {name.title()}Test(unittest.TestCase):\n"
        f"    def test_blank_text(self):\n        self.assertEqual({call}, {expected})\n"
    )
    return (
        f"cat > {name}.py <<'END'\ndef {name}(text):\n    return {body}\nEND\ncat > test_{name}.py <<'END'\n{test}END\n"
    )


def test_a_new_project(project, follow):
    stories = [
        story(1, title="Count the words", dependsOn=[]),
        story(2, title="Find the commonest word", dependsOn=["US-001"]),
    ]
    project.agent(
        work(
            module("count", "len(text.split(' '))", "count('')", 0),
            "<Completed>Added count. All tests pass.</Completed>",
        ),
        work(module("count", "len(text.split())", "count('')", 0)),
        work(module("commonest", "max(text.split(), key=text.split().count, default='')", "commonest('a b a')", "'a'")),
        plan=[{"say": "<spec>\n# Words\n- R1. Count them.\n</spec>"}, {"say": json.dumps({"userStories": stories})}],
    )

    outputs = follow("tutorial.md", "A new project")

    assert "US-001" in outputs["ralph loop --dry-run"] and "1 attempt refused" in outputs["ralph report"]
    assert project.git("branch", "--show-current") == "main\n"
    assert {"count.py", "commonest.py", "plans/SPEC.md"} <= set(project.committed())
    assert project.calls("judge") and project.calls("review")


def test_a_project_with_a_failing_test(project, follow):
    project.write(
        {
            "pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["."]\n',
            ".gitignore": "__pycache__/\n",
            "calc.py": CALC,
            "tests/test_calc.py": TEST_CALC + "\n\ndef test_legacy():\n    assert add(1, 1) == 3\n",
        }
    )
    for command in "init -qb main", "add -A", "commit -qm Start":
        project.git(*command.split())
    adds = "printf '\\n\\ndef {0}(a, b):\\n    return a {1} b\\n' >> calc.py\n"
    adds += "printf 'import calc\\n\\n\\ndef test_{0}():\\n    assert calc.{0}(5, 3) == {2}\\n' > tests/test_{0}.py"
    project.agent(
        work("touch draft.txt", "<Blocked>May the result be negative?</Blocked>"),
        work(adds.format("sub", "-", 2)),
        work(adds.format("mul", "*", 15)),
    )

    outputs = follow("tutorial.md", "A project that you have")

    assert "tests/test_calc.py::test_legacy" in project.read("plans/BASELINE.json")
    assert "May the result be negative?" in outputs["ralph logs US-001"]
    assert "Negative results are fine" in project.calls()[1]["prompt"]
    assert project.passed() == ["US-001"] and not (project.dir / "draft.txt").exists()
    assert project.git("status", "--porcelain") == " M calc.py\n?? tests/test_mul.py\n"
