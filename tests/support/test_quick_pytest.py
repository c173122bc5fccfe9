"""The stand-in for pytest, against the real one."""

import pytest

from support.project import PYTEST, QUICK_PYTEST, feature, work

SPY = "import os, sys\nprint('pluggy' in sys.modules, file=open(os.environ['SPIED'], 'a'))\n"


@pytest.mark.parametrize(("check", "is_real"), [(QUICK_PYTEST, "False"), (PYTEST, "True")], ids=["quick", "real"])
def test_a_run_goes_the_same_way_with_either_runner(project, check, is_real):
    project.env["SPIED"] = str(project.control / "spied")
    project.create(files={"tests/test_spy.py": SPY}, check=check)
    project.agent(work(feature("one", returns=41)), work(feature("one")))
    assert project.loop().returncode == 0
    assert "assert 41 == 42" in project.calls()[1]["prompt"]
    assert project.status()["tasks"][0]["evidence"] == "proven"
    assert set((project.control / "spied").read_text().split()) == {is_real}
