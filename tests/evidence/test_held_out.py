"""Held-out tests decide, and agents learn only their names."""

import pytest

from ralph.errors import RalphError
from support.project import PYTEST, feature, work
from support.verifying import PYTHON, gates, said, use_toolchain

HELD = """import pytest, calc
@pytest.mark.parametrize("large", [70001])
def test_large_sums(large):
    assert calc.add(large, 1) == 70002
def test_negation():
    assert calc.negate(70001) == -70001
"""


def test_a_broken_one_refuses_and_one_that_never_passed_is_owed_at_the_end(project):
    folder = project.control / "scenarios"
    (folder / "tests").mkdir(parents=True)
    (folder / "tests/test_held.py").write_text(HELD)
    project.create(files={"ralph.toml": f'[quality]\nholdout = "{folder}"\n'})
    project.agent(
        work(f"sed -i 's/a + b/min(a + b, 99)/' calc.py; ralph verify > {project.control}/told || true"),
        work("git checkout calc.py\n" + feature("one")),
        work("echo 'def negate(n): return -n' >> calc.py"),
    )

    run = project.loop()

    assert run.returncode == 0 and project.passed() == ["US-001"] and "negate" in project.read("calc.py")
    _, repair, last = (call["prompt"] for call in project.calls())
    told = (project.control / "told").read_text()
    assert "test_large_sums" in repair and "test_large_sums" in told and "test_negation" not in repair
    assert "test_negation" in last
    assert "70001" not in told + run.output + "".join(call["prompt"] for call in project.calls(None))
    kept = [*project.dir.rglob("*"), *(project.dir.parent / "home/.local/state/ralph/rooms").rglob("*")]
    assert not [file for file in kept if file.is_file() and b"== 70002" in file.read_bytes()]


@pytest.mark.parametrize(
    ("file", "setting", "message"),
    [
        ("held/test_held.py", "../nowhere", "There is no folder"),
        ("project/held/test_held.py", "held", "lie with the project"),
        ("held/notes.txt", "../held", "holds no tests"),
        ("held/test_held.py", "../held", "No gate runs these held-out tests: test_held.py"),
    ],
)
def test_a_folder_that_would_check_nothing_is_an_error(repo, file, setting, message):
    repo.dir.mkdir()
    repo.create({**PYTHON, f"../{file}": HELD, **gates(f"{PYTEST} tests", quality=f'holdout = "{setting}"')})
    with pytest.raises(RalphError, match=message):
        repo.trees.preflight(repo.base)


@pytest.mark.toolchain
def test_go_tests_in_one_package_are_told_apart(repo, monkeypatch):
    def check(name, condition):
        body = f'if !({condition}) {{\n\t\tt.Fatal("wrong")\n\t}}'
        return f'package calc\n\nimport "testing"\n\nfunc Test{name}(t *testing.T) {{\n\t{body}\n}}\n'

    def function(signature, result):
        return f"package calc\n\nfunc {signature} int {{\n\treturn {result}\n}}\n"

    use_toolchain(monkeypatch, "go")
    repo.dir.mkdir()
    files = {
        "go.mod": "module example.test/calc\n\ngo 1.21\n",
        "calc.go": function("Add(a, b int)", "a + b"),
        "calc_test.go": check("Add", "Add(2, 3) == 5"),
        "../held/held_test.go": check("LargeSums", "Add(70001, 1) == 70002"),
    }
    repo.create(files | gates("go test ./...", quality='holdout = "../held"'))

    twice = {"twice.go": function("Twice(n int)", "n * 2"), "twice_test.go": check("Twice", "Twice(4) == 8")}
    verdict = repo.attempt(files=twice)
    assert (said(verdict), verdict.concerns, len(verdict.proof)) == ("", (), 1)
    assert "held-out tests: 1 pass, 0 do not" in verdict.standing.summary

    (finding,) = repo.attempt(files={"calc.go": function("Add(a, b int)", "min(a+b, 99)")}).findings
    assert "held_test.go::TestLargeSums" in finding.message and not (finding.detail or finding.log)
