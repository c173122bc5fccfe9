"""What the hook in an agent's own session costs, and what a review does."""

import json
import statistics
import subprocess
import time

from bench.night import PYTEST, VERDICT
from bench.rig import OURS, Scratch

FUNCTION = '''

def price_{n}(amount, rate):
    """The amount with the discount of tier {n}."""
    if not 0 <= rate <= 1:
        raise ValueError(f"no rate: {{rate}}")
    return round(amount * (1 - rate) - {n}, 2)
'''
TEST = "\n\ndef test_price_{n}():\n    assert prices.price_{n}(100, HALF) == {total}\n"
PYTHON = {"shop/__init__.py": "", "tests/test_shop.py": "def test_imports():\n    import shop\n"}
PUBLISHED = {".github/workflows/ci.yml": "on: push\n", "CHANGELOG.md": "# Changelog\n"}
SCAFFOLD = """mkdir -p .github/workflows; echo 'on: push' > .github/workflows/ci.yml
echo '# Changelog' > CHANGELOG.md; printf '[project]\\nname = "shop"\\nversion = "0.1.0"\\n' > pyproject.toml
"""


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
    """Four small tasks with a review, and what is sent to agents other than the worker."""
    if tool is not OURS:
        return {}
    return {
        "Calls outside the work itself, for four small tasks": _beside_the_work(tool, PYTHON | PUBLISHED, ""),
        "The same, where they make a new app": _beside_the_work(tool, PYTHON, SCAFFOLD),
    }


def _beside_the_work(tool, files, first):
    module, test = FUNCTION.format(n="$n"), TEST.format(n="$n", total="50 - $n")
    work = (
        f"""[ "$RALPH_ROLE" = work ] || {{ echo ${{#prompt}} >> ~/others; echo '{VERDICT}'; exit; }}\n{first}"""
        f"n=$((10#${{RALPH_TASK_ID#US-}})); cat >> shop/prices.py <<END\n{module}END\n"
        f"cat > tests/test_$n.py <<END\nfrom shop import prices\n\nHALF = 0.5\n{test}END"
    )
    with Scratch(tool, tasks=4, work=work, gate=PYTEST, files=files | {"ralph.toml": ""}) as scratch:
        subprocess.run([tool.program, "loop"], cwd=scratch.project, env=scratch.env, capture_output=True, check=True)
        sizes = [int(size) for size in (scratch.root / "others").read_text().split()]
    return f"{len(sizes)}, with {sum(sizes):,} characters"


def _answer(scratch, name):
    event = json.dumps({"hook_event_name": name, "session_id": "bench", "cwd": str(scratch.project)}).encode()
    began = time.monotonic()
    answer = subprocess.check_output([scratch.tool.program, "hook", "claude"], input=event, env=scratch.env)
    assert not json.loads(answer).keys() & {"decision", "systemMessage"}, answer
    return time.monotonic() - began
