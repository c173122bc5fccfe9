import re
import shlex
import subprocess
from pathlib import Path

import pytest

from support import manual
from support.forges import circleci, github, store
from support.project import RALPH

__all__ = ["circleci", "github", "store"]

_NEEDS_NO_SHELL = re.compile(r"ralph [^|&;<>$`*~\n]*")


@pytest.fixture
def typed(project):
    """Types a line into a shell in the project, checks its exit code, and returns what it printed."""
    project.env["PATH"] = project.env["PATH"].replace(":", f":{Path(RALPH).parent}:", 1)

    def run(line, code=0, stdin=""):
        if project.forks and _NEEDS_NO_SHELL.fullmatch(line) and not stdin:
            done = project.ralph(*shlex.split(line, comments=True)[1:])
            output = done.output
        else:
            done = subprocess.run(
                ["bash", "-c", line], cwd=project.dir, env=project.env, input=stdin, text=True, capture_output=True
            )
            output = done.stdout + done.stderr
        assert code in (done.returncode, None), f"`{line}` exited {done.returncode}:\n{output}"
        assert "Traceback" not in output and "hit a bug" not in output, output
        return output

    return run


@pytest.fixture
def follow(project, typed):
    """Does what a section of the docs says, and returns the output of each line.

    A line exits 0 unless its comment says `exits N`. Each line of a `text` block must start a line that the
    block before it printed.
    """

    def run(page, section, answers=None):
        outputs, printed = {}, ""
        for language, text in manual.blocks(f"docs/{page}", section):
            if language == "text":
                for line in text.splitlines():
                    assert re.search(f"^{re.escape(line)}", printed, re.MULTILINE), f"{line!r} is not in:\n{printed}"
            elif language == "sh":
                printed = ""
                for line in text.splitlines():
                    if line.startswith("cd "):
                        project.dir /= line.removeprefix("cd ")
                        continue
                    code = re.search(r"# exits (\d+)", line)
                    outputs[line] = typed(line, int(code[1]) if code else 0, (answers or {}).get(line, ""))
                    printed += outputs[line]
        assert outputs, f"{page} has no commands under {section}"
        return outputs

    return run


@pytest.fixture
def quick(project):
    """Creates a project whose one gate costs nothing: it fails while a file named `broken` exists."""
    return lambda stories=1, files=None: project.create(stories, files, check="test ! -e broken")
