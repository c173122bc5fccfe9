"""The tools under test, and a scratch project with an agent that takes no time of its own."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import psutil

ROOT = Path(__file__).parent.parent
DONE = "<Completed>done</Completed>"

# It notes when it began and ended, so the time between two calls is the tool's own.
AGENT = r"""#!/bin/bash
case "$*" in *--version*) echo "2.1.358 (Claude Code)"; exit;; esac
began=$EPOCHREALTIME
prompt=$(cat)
{work}
usage='"usage":{{"input_tokens":1,"output_tokens":1}},"total_cost_usd":0'
said='{{"type":"assistant","message":{{"content":[{{"type":"text","text":"{say}"}}]}}}}'
case "$*" in *stream-json*) echo "$said";; esac
echo '{{"type":"result","subtype":"success","is_error":false,"result":"{say}",'$usage'}}'
echo "$began $EPOCHREALTIME ${{#prompt}}" >> {log}
"""


@dataclass(frozen=True)
class Tool:
    name: str
    program: Path

    def command(self, count):
        if self.name == "ralph-py-cli":
            return [self.program, "run", ".", "-p", "Do the work", "-n", str(count), "--no-interactive"]
        return [self.program, "loop", str(count), "--skip-review"]


OURS = Tool("Ralph", Path(sys.executable).with_name("ralph"))


def peer(name, version):
    return Tool(name, _installed(f"{name}-{version}", f"{name}=={version}"))


def _installed(name, requirement):
    """Each has a command called `ralph`, so each gets an environment of its own."""
    folder = ROOT / ".tools" / name
    if not (folder / "bin" / "ralph").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin" / "pip", "install", "-q", requirement], check=True, capture_output=True)
    return folder / "bin" / "ralph"


class Scratch:
    def __init__(self, tool, *, tasks, work, say=DONE, gate="true", files=None, independent=False):
        self._folder = tempfile.TemporaryDirectory(prefix="ralph-bench-")
        self.tool, self.tasks, self.root = tool, tasks, Path(self._folder.name)
        self.project, self.log = self.root / "project", self.root / "calls"
        self.env = {"HOME": str(self.root), "PATH": f"{self.root}:{os.defpath}", "LANG": "C.UTF-8", "NO_COLOR": "1"}
        self.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
        if tool.name == "ralph-cli" and say == DONE:  # there, the agent ticks and commits
            work += """\nsed -i '0,/"passes": false/s//"passes": true/' plans/TASKS.json"""
            work += "\ngit add -A; git commit -qm work"
        if tool.name == "ralph-py-cli" and say == DONE:  # it has no tasks, only iterations
            say = "<Improved>more</Improved>"
        story = {"description": "Add it.", "acceptanceCriteria": ["It is there"], "passes": False, "notes": ""}
        story |= {"dependsOn": []} if independent else {}
        stories = [{"id": f"US-{n:04}", "title": f"Feature {n}", "priority": n, **story} for n in range(1, tasks + 1)]
        plan = {"project": "Bench", "branchName": "ralph/bench", "description": "", "userStories": stories}
        checks = f"checks:\n  - name: test\n    command: {json.dumps(gate)}\n"
        contents = {
            "../claude": AGENT.format(work=work, say=say, log=self.log),
            "../.gitconfig": "[user]\nname = Bench\nemail = bench@example.test\n",
            ".gitignore": "__pycache__/\n.pytest_cache/\n",
            "plans/TASKS.json": json.dumps(plan, indent=2),
            "plans/PROGRESS.txt": "# Ralph Progress Log\n",
            "CLAUDE.md": f"<!-- RALPH:CHECKS:START -->\n```yaml\n{checks}```\n<!-- RALPH:CHECKS:END -->\n",
            "ralph.toml": '[judge]\nwhen = "never"\n',
        }
        for name, text in (contents | (files or {})).items():
            (self.project / name).parent.mkdir(parents=True, exist_ok=True)
            (self.project / name).write_text(text)
        (self.root / "claude").chmod(0o755)
        script = "git init -qb main && git add -A && git -c gc.auto=0 commit -qm Start && git repack -adq"
        subprocess.run(script, shell=True, cwd=self.project, env=self.env, check=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._folder.cleanup()

    def start(self, *more, count=None):
        with (self.root / "output").open("w") as output:
            argv = [*self.tool.command(count or self.tasks), *more]
            return subprocess.Popen(
                argv, cwd=self.project, env=self.env, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )

    def run(self, *more):
        """The seconds that the whole plan takes."""
        began = time.monotonic()
        self._check(self.start(*more).wait())
        return time.monotonic() - began

    def peak_memory(self):
        """In MB: the tool's own process, by the kernel's high-water mark."""
        process, peak = self.start(), 0
        status = Path(f"/proc/{process.pid}/status")
        while process.poll() is None:
            marks = [line.split()[1] for line in status.read_text().splitlines() if line.startswith("VmHWM")]
            peak = max([peak, *map(int, marks)])
            time.sleep(0.005)
        self._check(process.returncode)
        return peak / 1024

    def calls(self):
        """For each call of the agent: when it began, when it ended, and the size of its prompt."""
        return [tuple(map(float, line.split())) for line in self.log.read_text().splitlines()]

    def own_time(self, first=1, last=None):
        """The median milliseconds between the end of one call and the start of the next."""
        return 1000 * statistics.median(b[0] - a[1] for a, b in pairwise(self.calls()[first:last]))

    def _check(self, code):
        expected = 2 if self.tool.name == "ralph-py-cli" else 0
        if code != expected or len(self.calls()) < self.tasks:
            sys.exit(f"{self.tool.name} exited {code}:\n{(self.root / 'output').read_text()[-2000:]}")


def machine():
    git = subprocess.run(["git", "--version"], capture_output=True, text=True).stdout.strip()
    return f"{psutil.cpu_count()} cores, Python {sys.version.split()[0]}, {git}, load {os.getloadavg()[0]:.1f}"
