"""A run that was killed in place under an earlier release resumes under this one."""

import pytest

from support import killed_run
from support.project import work


@pytest.mark.parametrize("fixture", ["killed-1.0.txt", "power-cut-1.0.txt", "killed-1.1.txt", "power-cut-1.1.txt"])
def test_it_goes_on_under_its_id_with_the_work_so_far(project, fixture):
    killed_run.restore(project, fixture)
    project.agent(work("touch two"))
    run = project.loop()
    assert run.returncode == 0 and "diary.txt" in run.output
    assert [call["task"] for call in project.calls()] == ["US-002"]
    assert {"one", "half.py", "two"} <= set(project.committed())
    assert len(set(project.git("log", "--format=%(trailers:key=Ralph-Run,valueonly)").split())) == 1
    assert (project.git("status", "--porcelain"), project.read("diary.txt")) == ("?? diary.txt\n", "private\n")
    assert not list(project.dir.rglob("*.damaged-*"))
