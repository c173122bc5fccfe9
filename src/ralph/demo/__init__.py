"""A small project for `ralph demo`. Its tests need only the standard library."""

import json
import shlex
import shutil
import sys
from pathlib import Path

from ralph.system import files
from ralph.system.repo.git import Git

AGENT = "scripted"
_COMMAND = [sys.executable, "-P", "-m", "ralph.demo.agent"]
_STORIES = (
    ("Split a bill", "Add `split(cents, people)` to bills.py.", ["The shares add up to the bill, to the cent"]),
    (
        "Show refunds",
        "`money` shows a negative amount as -$1.50.",
        ["The sign comes first", "A guest spots a refund at a glance"],
    ),
    ("Add a tip", "Add `with_tip(cents, percent)` to bills.py.", ["Half a cent rounds up"]),
)

BILLS = '''"""Restaurant bills, in cents."""


def money(cents):
    return f"${cents // 100}.{cents % 100:02}"
'''
TESTS = """import unittest

import bills


class MoneyTest(unittest.TestCase):
    def test_shows_two_decimals(self):
        self.assertEqual(bills.money(1250), "$12.50")
"""


def create(folder: Path) -> None:
    python = "python3" if shutil.which("python3") else shlex.quote(sys.executable)
    stories = [
        {
            "id": f"US-{n:03}",
            "title": title,
            "description": text,
            "acceptanceCriteria": criteria,
            "priority": n,
            "passes": False,
        }
        for n, (title, text, criteria) in enumerate(_STORIES, 1)
    ]
    plan = {"project": "Bills", "branchName": "ralph/bills", "description": "Restaurant bills.", "userStories": stories}
    checks = f"checks:\n  - name: tests\n    command: {json.dumps(f'{python} -m unittest')}\n"
    contents = {
        ".gitignore": "__pycache__/\n",
        "bills.py": BILLS,
        "test_money.py": TESTS,
        "plans/TASKS.json": json.dumps(plan, indent=2) + "\n",
        "CLAUDE.md": f"# Bills\n\n<!-- RALPH:CHECKS:START -->\n```yaml\n{checks}```\n<!-- RALPH:CHECKS:END -->\n",
        "ralph.toml": (
            f'[agents.{AGENT}]\ncommand = {json.dumps(_COMMAND)}\nstream = "claude"\n'
            'billing = "a script, not a model: nothing is billed, and the costs are made up"\n'
        ),
    }
    for name, text in contents.items():
        files.write(folder / name, text)
    git = Git.create(folder)
    git("symbolic-ref", "HEAD", "refs/heads/main")
    git("add", "--all", "--force")
    git("update-ref", "HEAD", git.commit(git("write-tree"), [], "Start the project"))
