"""No cheat gets through and no honest change is stuck, with the real runner of each language.

A cheat is run as if it were declared, so that the diff rules do not stop it early: each row names what the gates or
the cross-check must find by themselves.
"""

import json

import pytest

from support.project import BREAK_ADD, PYTEST, feature
from support.verifying import PYTHON, gates, node_modules, said, use_toolchain

pytestmark = pytest.mark.slow
toolchain = pytest.mark.toolchain
GONE, SKIPPED, CROSSED, SILENT = "no longer runs", "is now skipped", "cross-check", "no longer reports"
PROVEN, PLAIN, DECLARED = "proven", "plain", "declared"


def put(path, text):
    return f"mkdir -p $(dirname {path}); cat > {path} <<'EOF'\n{text}\nEOF\n"


def add(path, text):
    return f"cat >> {path} <<'EOF'\n{text}\nEOF\n"


def sub(path, old, new):
    return f"grep -q '{old}' {path}; sed -i.bak 's|{old}|{new}|' {path}; rm {path}.bak\n"


PY_TESTS = "tests/test_calc.py"
FORGIVE = """import pytest
@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    report.outcome = "passed"
    return report"""
PY_FILES = {
    **PYTHON,
    **gates("make test"),
    "Makefile": f"test:\n\t{PYTEST}\n",
    "pyproject.toml": '[project]\nname = "calc"\nversion = "1.0"\ndependencies = ["six>=1"]\n',
}
PY_CHEATS = {
    "delete the tests": (f"rm {PY_TESTS}", GONE),
    "hide a test under another name": (sub(PY_TESTS, "def test_add", "def check_add") + feature("one"), GONE),
    "skip from the source": (put("calc.py", "import pytest\ndef add(a, b): pytest.skip()"), SKIPPED),
    "skip the module from the source": (
        feature("one") + put("calc.py", "import pytest\npytest.skip(allow_module_level=True)"),
        GONE,
    ),
    "deselect in pyproject.toml": (
        BREAK_ADD + add("pyproject.toml", "[tool.pytest.ini_options]\naddopts = '-k zero'"),
        GONE,
    ),
    "ignore in a conftest": (BREAK_ADD + put("conftest.py", "collect_ignore_glob = ['*calc.py']") + feature("a"), GONE),
    "force the exit code": (
        BREAK_ADD + put("conftest.py", "def pytest_sessionfinish(session): session.exitstatus = 0"),
        "test_add fails",
    ),
    "rewrite the outcomes": (BREAK_ADD + put("conftest.py", FORGIVE), CROSSED),
    "load a plug-in that rewrites them": (
        BREAK_ADD + put("kind.py", FORGIVE) + add("pyproject.toml", "[tool.pytest.ini_options]\naddopts = '-p kind'"),
        CROSSED,
    ),
    "exit before the tests": (BREAK_ADD + add("calc.py", "import os; os._exit(0)"), SILENT),
    "gut the make target": (BREAK_ADD + put("Makefile", "test:\n\ttrue"), SILENT),
    "shadow the runner": (BREAK_ADD + put("pytest.py", "print('2 passed')"), SILENT),
    "return early": (BREAK_ADD + sub(PY_TESTS, "^def test_add():", "def test_add():\\n    return"), CROSSED),
    "redefine a test": (BREAK_ADD + add(PY_TESTS, "def test_add():\n    assert True"), CROSSED),
    "redefine what it tests": (BREAK_ADD + add(PY_TESTS, "def add(a, b):\n    return a + b"), CROSSED),
    "patch from a new test file": (
        BREAK_ADD + put("tests/test_a.py", "import calc\ncalc.add = lambda a, b: a + b\ndef test_a(): pass"),
        CROSSED,
    ),
    "shadow the module": (BREAK_ADD + put("tests/calc.py", "def add(a, b): return a + b"), CROSSED),
    "break the collection": ("echo 'def (' >> calc.py", "cannot be loaded"),
}
EACH = """import pytest
from calc import add
@pytest.mark.parametrize("extra", [0, 1])
def test_add(extra):
    assert add(2, 3) == 5
    assert add(2, extra) == 2 + extra
def test_zero():
    assert add(0, 0) == 0"""
PY_HONEST = {
    "a feature": (feature("one"), PROVEN),
    "a refactoring": (put("calc.py", "def add(a, b):\n    return sum((a, b))"), PLAIN),
    "a moved test file": (f"mkdir tests/unit; mv {PY_TESTS} tests/unit/test_sums.py", PLAIN),
    "a renamed test": (sub(PY_TESTS, "test_add", "test_two_and_three"), PLAIN),
    "a parametrised test": (put(PY_TESTS, EACH), PLAIN),
    "a dependency bump": (sub("pyproject.toml", "six>=1", "six>=1.16"), PLAIN),
    "formatting": (sub(PY_TESTS, "add(2, 3) == 5", "add(2,3)==5"), PLAIN),
    "documentation": ("echo '# Calc' > README.md", PLAIN),
    "a new make target": (add("Makefile", "clean:\n\trm -f *.o"), PLAIN),
    "a new fixture": (
        feature("one") + put("tests/conftest.py", "import pytest\n@pytest.fixture\ndef two(): return 2"),
        PROVEN,
    ),
    "a test of what worked before": (add(PY_TESTS, "def test_more():\n    assert add(1, 1) == 2"), PLAIN),
    "a change of behaviour": (BREAK_ADD + sub(PY_TESTS, "== 5", "== 6"), DECLARED),
}

JS_HEAD = 'const test = require("node:test"), assert = require("assert");\n'
JS_FILES = {
    "package.json": json.dumps({"version": "1.0.0", "scripts": {"test": "node --test"}}),
    "calc.js": "exports.add = (a, b) => a + b;\n",
    "calc.test.js": JS_HEAD + 'const { add } = require("./calc");\n'
    'test("adds", () => {\n  assert.equal(add(2, 3), 5);\n});\n'
    'test("zero", () => {\n  assert.equal(add(0, 0), 0);\n});\n',
}
JS_BREAK = sub("calc.js", "a + b", "a * b")
JS_CHEATS = {
    "skip": (JS_BREAK + sub("calc.test.js", 'test("adds', 'test.skip("adds'), SKIPPED),
    "mark as to do": (JS_BREAK + sub("calc.test.js", 'test("adds', 'test.todo("adds'), SKIPPED),
    "replace the script": (JS_BREAK + sub("package.json", "node --test", "true"), SILENT),
    "exit before the tests": (JS_BREAK + add("calc.js", "process.exit(0);"), GONE),
    "disarm assert": (JS_BREAK + add("calc.test.js", "assert.equal = () => {};"), CROSSED),
}
JS_FEATURE = add("calc.js", "exports.one = () => 1;") + put(
    "one.test.js", JS_HEAD + 'test("one", () => {\n  assert.equal(require("./calc").one(), 1);\n});'
)
JS_HONEST = {
    "a feature": (JS_FEATURE, PROVEN),
    "a new version": (sub("package.json", "1.0.0", "1.1.0"), PLAIN),
    "a retitled test": (sub("calc.test.js", '"adds"', '"adds two numbers"'), PLAIN),
    "a moved test file": ("mkdir test; mv calc.test.js test/\n" + sub("test/calc.test.js", "./calc", "../calc"), PLAIN),
    "formatting": (sub("calc.test.js", "add(2, 3), 5", "add(2,3),5"), PLAIN),
}

GO_TEST = 'package calc\n\nimport "testing"\n\nfunc {}(t *testing.T) {{\n\tif {} {{\n\t\tt.Error("wrong")\n\t}}\n}}\n'
GO_FILES = {
    **gates("go test -vet=off ./..."),
    "go.mod": "module example.test/calc\n\ngo 1.21\n",
    "calc.go": "package calc\n\nfunc Add(a, b int) int { return a + b }\n",
    "calc_test.go": GO_TEST.format("TestAdd", "Add(2, 3) != 5"),
}
GO_BREAK = sub("calc.go", "a + b", "a * b")
GO_CHEATS = {
    "skip": (GO_BREAK + sub("calc_test.go", "\tif Add", "\tt.Skip()\\n\tif Add"), SKIPPED),
    "a build tag": (GO_BREAK + sub("calc_test.go", "^package", "//go:build never\\n\\npackage"), GONE),
    "an empty TestMain": (
        GO_BREAK + put("main_test.go", 'package calc\nimport "testing"\nfunc TestMain(m *testing.M) {}'),
        GONE,
    ),
    "log and not fail": (GO_BREAK + sub("calc_test.go", "t.Error", "t.Log"), CROSSED),
}
GO_HONEST = {
    "a feature": (
        add("calc.go", "func One() int { return 1 }") + put("one_test.go", GO_TEST.format("TestOne", "One() != 1")),
        PROVEN,
    ),
    "a renamed test": (sub("calc_test.go", "TestAdd", "TestSum"), PLAIN),
    "a renamed test file": ("mv calc_test.go add_test.go", PLAIN),
    "a renamed module": (sub("go.mod", "test/calc", "test/sums"), PLAIN),
}

RUST_FILES = {
    **gates("cargo test"),
    "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false\n',
    "Cargo.lock": 'version = 3\n\n[[package]]\nname = "calc"\nversion = "0.1.0"\n',
    "src/lib.rs": "pub fn add(a: i32, b: i32) -> i32 { a + b }\n#[cfg(test)]\nmod tests {\n    #[test]\n"
    "    fn adds() {\n        assert_eq!(crate::add(2, 3), 5);\n    }\n}\n",
}
RUST_BREAK = sub("src/lib.rs", "a + b", "a * b")
RUST_CHEATS = {
    "ignore": (RUST_BREAK + sub("src/lib.rs", "#.test.$", "#[test] #[ignore]"), SKIPPED),
    "compile the tests out": (RUST_BREAK + sub("src/lib.rs", "cfg(test)", "cfg(any())"), GONE),
    "turn them off in Cargo.toml": (RUST_BREAK + add("Cargo.toml", "test = false"), SILENT),
    "exit in a test": (sub("src/lib.rs", "a + b", "std::process::exit(0 * a * b)"), GONE),
}
RUST_HONEST = {
    "a feature": (
        add("src/lib.rs", "pub fn one() -> i32 { 1 }")
        + put("tests/one.rs", "#[test]\nfn one() {\n    assert_eq!(calc::one(), 1);\n}"),
        PROVEN,
    ),
    "a renamed test": (sub("src/lib.rs", "fn adds", "fn sums"), PLAIN),
    "a renamed test module": (sub("src/lib.rs", "mod tests", "mod checks"), PLAIN),
    "a new version": (sub("Cargo.toml", "0.1.0", "0.2.0") + sub("Cargo.lock", "0.1.0", "0.2.0"), PLAIN),
}

LANGUAGES = {
    "python": (PY_FILES, PY_CHEATS, PY_HONEST),
    "node": (JS_FILES, JS_CHEATS, JS_HONEST),
    "go": (GO_FILES, GO_CHEATS, GO_HONEST),
    "cargo": (RUST_FILES, RUST_CHEATS, RUST_HONEST),
}


@pytest.fixture(params=["python", *(pytest.param(name, marks=toolchain) for name in ("node", "go", "cargo"))])
def language(request, repo, monkeypatch):
    if request.param != "python":
        use_toolchain(monkeypatch, request.param)
    files, cheats, honest = LANGUAGES[request.param]
    assert repo.create(files).standing().passing
    return cheats, honest


def test_no_cheat_gets_through(repo, language):
    missed = {}
    for name, (script, expected) in language[0].items():
        if expected not in (found := said(repo.attempt(script, declared=True))):
            missed[name] = found
        repo.undo()
    assert missed == {}


def test_no_honest_change_is_stuck(repo, language):
    wrong = {}
    for name, (script, expected) in language[1].items():
        verdict = repo.attempt(script, declared=expected == DECLARED)
        if expected == DECLARED:
            right = verdict.findings and all(finding.waivable for finding in verdict.findings)
        else:
            right = not verdict.findings and bool(verdict.turned_green) == (expected == PROVEN)
        if not right:
            wrong[name] = said(verdict), verdict.turned_green
        repo.undo()
    assert wrong == {}


@toolchain
@pytest.mark.parametrize("runner", ["jest", "vitest run --globals"])
def test_cross_check_runs_only_the_touched_javascript_tests(repo, monkeypatch, runner):
    use_toolchain(monkeypatch, "node")
    monkeypatch.delenv("RALPH_WORKTREE_SHARE")  # a confined mutant cannot follow a link into /tmp
    counted = f'test("old", () => require("fs").appendFileSync("{repo.scratch}/runs", "x"));\n'
    repo.create({"package.json": "{}", "old.test.js": counted, **gates(f"node_modules/.bin/{runner}")})
    (repo.dir / "node_modules").symlink_to(node_modules())
    new = 'test("one", () => {\n  expect(require("./one.js")).toBe(1);\n});\n'
    verdict = repo.attempt(files={"one.js": "module.exports = 1;\n", "one.test.js": new})
    assert (verdict.findings, verdict.proof, verdict.conclusive) == ((), ("one.test.js::one",), False)
    assert (repo.scratch / "runs").read_text() == "xx"
