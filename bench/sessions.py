"""What the hook in an agent's own session costs, and what a review does."""

import json
import statistics
import subprocess
import time

from bench import rig
from bench.rig import OURS, Scratch

FUNCTION = '''

def price_{n}(amount, rate):
    """The amount with the discount of tier {n}."""
    if not 0 <= rate <= 1:
        raise ValueError(f"no rate: {{rate}}")
    return round(amount * (1 - rate) - {n}, 2)
'''
TEST = "\n\ndef test_price_{n}():\n    assert prices.price_{n}(100, HALF) == {total}\n"
CHANGE = {  # 50 lines, in a new module and its new tests
    "shop/prices.py": '"""Prices."""\n' + "".join(FUNCTION.format(n=n) for n in range(4)),
    "tests/test_prices.py": '"""Prices."""\n\nfrom shop import prices\n\nHALF = 0.5\n'
    + "".join(TEST.format(n=n, total=50 - n) for n in range(4)),
}
PYTHON = {"shop/__init__.py": "", "tests/test_shop.py": "def test_imports():\n    import shop\n"}
PUBLISHED = {".github/workflows/ci.yml": "on: push\n", "CHANGELOG.md": "# Changelog\n"}


def hook(tool):
    if tool is not OURS:
        return {}
    cells = {}
    large = {f"src/{n // 100}/{n}.py": f"N = {n}\n" for n in range(10_000)}
    for title, files in {"`ralph hook claude` when nothing changed": {}, "The same, with 10,000 files": large}.items():
        with Scratch(tool, tasks=1, work=":", files=files) as scratch:
            (scratch.project / "uncommitted.py").write_text("X = 1\n")
            _answer(scratch, "SessionStart")
            cells[title] = f"{1000 * statistics.median(_answer(scratch, 'Stop') for _ in range(21)):.0f} ms"
    return cells


def review(tool):
    if tool is not OURS:
        return {}
    cells, first_release = {}, rig.earlier("1.0", "a859bc7")
    projects = {
        "Prompt text for reviewing a 50-line Python change, against Ralph 1.0": PYTHON | PUBLISHED,
        "The same, in a project with no workflow and no changelog": PYTHON,
    }
    for title, files in projects.items():
        now, before = (_prompt_sizes(each, files) for each in (tool, first_release))
        sizes = f"{sum(now):,.0f} and {sum(before):,.0f} characters, in {len(now)} and {len(before)} calls"
        cells[title] = f"{sum(now) / sum(before):.2f}x ({sizes})"
    return cells


def _answer(scratch, name):
    event = json.dumps({"hook_event_name": name, "session_id": "bench", "cwd": str(scratch.project)}).encode()
    began = time.monotonic()
    answer = subprocess.check_output([scratch.tool.program, "hook", "claude"], input=event, env=scratch.env)
    assert not json.loads(answer).keys() & {"decision", "systemMessage"}, answer
    return time.monotonic() - began


def _prompt_sizes(tool, files):
    with Scratch(tool, tasks=1, work=":", say="<ralph-review>PASS</ralph-review>", files=files) as scratch:
        for name, text in CHANGE.items():
            (scratch.project / name).write_text(text)
        script = 'git switch -qc work && git add -A && git commit -qm Prices && "$0" review --no-fix'
        subprocess.check_output(["sh", "-c", script, tool.program], cwd=scratch.project, env=scratch.env)
        return [size for _, _, size in scratch.calls()]
