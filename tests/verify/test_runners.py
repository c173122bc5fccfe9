"""Each real runner and linter gives its results by name."""

import json

import pytest

from support.project import PYTEST
from support.verifying import UNITTEST, gates, messages, node_modules, use_toolchain

toolchain = pytest.mark.toolchain
PYTEST_SUITE = {
    "tests/test_a.py": """import pytest
class Base:
    def test_inherited(self): pass
class TestGroup(Base):
    def test_bad(self): assert 40 + 1 == 42
@pytest.mark.parametrize("n", ["a.b", "c::d"])
def test_each(n): pass
@pytest.mark.skip
def test_later(): pass
""",
    "tests/test_broken.py": "import nowhere\n",
}
PYTEST_PASSING = {
    f"tests/test_a.py::{name}" for name in ("TestGroup::test_inherited", "test_each[a.b]", "test_each[c::d]")
}
PYTEST_RED = {"tests/test_a.py::TestGroup::test_bad fails.", "The tests in tests/test_broken.py cannot be loaded."}
JS_SUITE = """describe("sums", () => {
  test("good", () => {});
  test("bad", () => { throw new Error("not 42"); });
  test.skip("later", () => {});
});
"""


def check(repo, passing, red, detail="42"):
    standing = repo.standing()
    assert (set(standing.passing), set(messages(standing.red))) == (passing, red), standing
    assert any(detail in finding.detail for finding in standing.red)
    return standing


@pytest.mark.parametrize(
    "command",
    [
        "make test",
        f"PYTHONPATH=. {PYTEST} -x --junitxml=out/own.xml",
        f"{PYTEST} tests/test_a.py; {PYTEST} -k none || true",
    ],
    ids=["behind make", "with its own report, stopping early", "twice, with its exit code hidden"],
)
def test_pytest(repo, command):
    repo.create({**PYTEST_SUITE, **gates(command), "Makefile": f"test:\n\t{PYTEST} -x\n"})
    assert "3 passed, 2 failed, 1 skipped" in check(repo, PYTEST_PASSING, PYTEST_RED).summary


@pytest.mark.slow
def test_pytest_on_several_processes(repo):
    repo.create({**PYTEST_SUITE, **gates(f"{PYTEST} -p xdist -n 1")})
    check(repo, PYTEST_PASSING, PYTEST_RED)


def test_a_runner_that_a_test_starts_is_not_heard(repo):
    outer = f"import os, time\ndef test_outer():\n    assert os.system('{PYTEST} inner/bad.py')\n    time.sleep(0.3)\n"
    repo.create({"test_outer.py": outer, "inner/bad.py": "def test_bad(): assert 0\n", **gates(PYTEST)})
    assert (repo.standing().passing, repo.standing().red) == ({"test_outer.py::test_outer"}, ())


@pytest.mark.parametrize("command", ["make test", f"PYTHONPATH=lib {UNITTEST} discover -s tests"])
def test_unittest(repo, command):
    suite = """import os, unittest
class Sums(unittest.TestCase):
    def test_good(self): self.assertEqual(os.environ["CUSTOMISED"], "yes")
    def test_bad(self):
        for n in 42, 41:
            with self.subTest(n=n): self.assertEqual(n, 42)
    @unittest.skip("later")
    def test_later(self): pass
"""
    files = {
        "tests/test_a.py": suite,
        "tests/test_broken.py": "import nowhere\n",
        "lib/sitecustomize.py": "import os\nos.environ['CUSTOMISED'] = 'yes'\n",
        "Makefile": f"test:\n\tPYTHONPATH=$$PYTHONPATH:lib {UNITTEST} discover -s tests\n",
    }
    repo.create(files | gates(command))
    red = {"tests/test_a.py::Sums::test_bad fails.", "The tests in tests/test_broken.py cannot be loaded."}
    check(repo, {"tests/test_a.py::Sums::test_good"}, red)


@toolchain
@pytest.mark.parametrize(
    ("script", "head"),
    [
        ("jest", ""),
        ("NODE_OPTIONS=--experimental-vm-modules jest", ""),
        ("vitest run --globals", ""),
        ("node --test", 'const { describe, test } = require("node:test");\n'),
        ("node --test --test-reporter=dot", 'const { describe, test } = require("node:test");\n'),
    ],
)
def test_javascript_runners_behind_npm(repo, monkeypatch, script, head):
    use_toolchain(monkeypatch, "node")
    package = json.dumps({"scripts": {"test": script, "other": "node --test --test-reporter=tap"}})
    repo.create({"package.json": package, "a.test.js": head + JS_SUITE, "broken.test.js": 'require("./nowhere");\n'})
    (repo.dir / "node_modules").symlink_to(node_modules())
    red = {"a.test.js::sums > bad fails.", "The tests in broken.test.js cannot be loaded."}
    check(repo, {"a.test.js::sums > good"}, red)


@toolchain
def test_a_test_in_the_process_of_jest_sees_only_the_given_arguments(repo, monkeypatch):
    use_toolchain(monkeypatch, "node")
    suite = 'test("argv", () => expect(process.argv.slice(2)).toEqual(["-i"]));\n'
    repo.create({"package.json": json.dumps({"scripts": {"test": "jest -i"}}), "a.test.js": suite})
    (repo.dir / "node_modules").symlink_to(node_modules())
    assert repo.standing().passing == {"a.test.js::argv"}


@toolchain
def test_vitest_does_not_wait_for_changes(repo, monkeypatch):
    use_toolchain(monkeypatch, "node")
    settings = "export default { test: { globals: true, watch: true } };\n"  # as early versions have it by default
    package = json.dumps({"scripts": {"test": "vitest"}})
    repo.create({"package.json": package, "a.test.js": JS_SUITE, "vitest.config.mjs": settings})
    (repo.dir / "node_modules").symlink_to(node_modules())
    check(repo, {"a.test.js::sums > good"}, {"a.test.js::sums > bad fails."})


@toolchain
@pytest.mark.parametrize(
    ("program", "ends"), [("react-scripts", "process.env.CI"), ("ng", 'process.argv.includes("--watch=false")')]
)
def test_a_test_command_that_would_wait_for_changes_is_told_to_end(repo, monkeypatch, program, ends):
    use_toolchain(monkeypatch, "node")
    monkeypatch.delenv("CI", raising=False)
    stand_in = {f"bin/{program}.js": f"process.exit({ends} ? 0 : 1);\n"}
    repo.create(stand_in | gates(build=f"node bin/{program}.js test"))
    assert repo.standing().red == ()


@toolchain
def test_mocha(repo, monkeypatch):
    use_toolchain(monkeypatch, "node")
    repo.create({"package.json": '{"devDependencies": {"mocha": "*"}}', "test/a.js": f"const test = it;\n{JS_SUITE}"})
    (repo.dir / "node_modules").symlink_to(node_modules())
    check(repo, {"test/a.js::sums > good"}, {"test/a.js::sums > bad fails."})


@toolchain
@pytest.mark.parametrize("source", ["variable", "project", "home"])
def test_the_probe_outlives_the_node_options_of_npm(repo, monkeypatch, tmp_path, source):
    use_toolchain(monkeypatch, "node")
    suite = 'const test = it;\nif (process.title !== "kept") throw new Error("the option is lost");\n' + JS_SUITE
    files = {"package.json": '{"scripts": {"test": "npm run inner", "inner": "mocha"}}', "test/a.js": suite}
    if source == "variable":
        monkeypatch.setenv("npm_config_node_options", "--title=kept")
    elif source == "project":
        files[".npmrc"] = "node-options=--title=kept\n"
    else:
        (tmp_path / ".npmrc").write_text("node-options=--title=kept\n")
        monkeypatch.setenv("HOME", str(tmp_path))
    repo.create(files)
    (repo.dir / "node_modules").symlink_to(node_modules())
    check(repo, {"test/a.js::sums > good"}, {"test/a.js::sums > bad fails."})


@toolchain
@pytest.mark.parametrize("command", ["make test", "go test -json ./..."])
def test_go(repo, monkeypatch, command):
    use_toolchain(monkeypatch, "go")
    suite = """package calc
import ("fmt"; "testing")
func TestGood(t *testing.T) { fmt.Print("no newline"); t.Run("one case", func(t *testing.T) {}) }
func TestBad(t *testing.T) { t.Error("not 42") }
func TestLater(t *testing.T) { t.Skip() }
"""
    files = {
        "go.mod": "module example.test/calc\n\ngo 1.21\n",
        "a_test.go": suite,
        "broken/b_test.go": "package broken\nvar x = nowhere\n",
        "Makefile": "test:\n\tgo test $$(go list ./...)\n",
    }
    repo.create(files | gates(command))
    red = {"TestBad fails.", "The tests in broken cannot be loaded."}
    check(repo, {"TestGood", "TestGood/one_case"}, red)


@toolchain
def test_cargo_quiet_and_behind_make(repo, monkeypatch):
    use_toolchain(monkeypatch, "cargo")
    lib = """/// ```
/// assert!(true);
/// ```
pub fn f() {}
#[test] fn bad() { assert_eq!(41, 42); }
#[test] #[ignore = "later"] fn later() {}
#[test] #[should_panic] fn panics() { panic!() }
"""
    files = {
        "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/lib.rs": lib,
        "tests/outer.rs": "#[test] fn good() {}\n",
        "Makefile": "test:\n\tcargo test -q\n",
    }
    repo.create(files | gates("make test"))
    passing = {"src/lib.rs::calc::panics", "tests/outer.rs::good", "doc::src/lib.rs - f"}
    check(repo, passing, {"src/lib.rs::calc::bad fails."})


def test_any_junit_report(repo):
    xml = """<testsuites><testsuite><testcase classname="org.Calc" name="adds"/>
    <testcase classname="org.Calc" name="bad"><error message="not 42">at Calc.java:3</error></testcase>
    </testsuite></testsuites>"""
    gate = {"command": "mkdir -p out/a && cp made.xml out/a/TEST-1.xml", "report": "out/**/*.xml"}
    repo.create({"made.xml": xml, **gates(gate)})
    repo.write({"out/stale.xml": '<testsuite><testcase classname="Stale" name="old"/></testsuite>'})
    check(repo, {"org.Calc::adds"}, {"org.Calc::bad fails."})


CARGO = {"Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n'}
GO = {"go.mod": "module example.test/calc\n\ngo 1.21\n"}
ESLINT = {"eslint.config.mjs": 'export default [{ rules: { "no-unused-vars": "error" } }];\n', "package.json": "{}"}
TSC = {
    "tsconfig.json": '{"compilerOptions": {"lib": ["es5"], "types": [], "skipLibCheck": true}}',
    "package.json": "{}",
}
LINTERS = [
    ("lint", "", {"ruff.toml": '[lint]\nselect = ["F"]\n'}, "a.py", "import os\n", "F401"),
    ("format", "", {}, "a.py", "x=1\n", "format"),
    ("types", "", {}, "a.py", "x: int = ''\n", "[assignment]"),
    ("security", "", {}, "a.py", "eval(input())\n", "B307"),
    ("lint", "node", ESLINT, "a.js", "const unused = 1;\n", "no-unused-vars"),
    ("format", "node", {"package.json": "{}\n"}, "a.js", "x=1\n", "format"),
    ("types", "node", TSC, "a.ts", "const x: number = '';\n", "TS2322"),
    ("lint", "go", GO, "a.go", "package calc\n\nfunc f(x int) { x = x }\n", "self-assignment"),
    ("format", "go", GO, "a.go", "package   calc\n", "format"),
    ("format", "go", GO, "b.go", "package calc\n\n}\n", "expected declaration"),
    ("clippy", "cargo", CARGO, "src/lib.rs", "pub fn f() -> i32 {\n    return 1;\n}\n", "unneeded `return`"),
    ("format", "cargo", CARGO, "src/lib.rs", "pub fn   f() {}\n", "Diff"),
    ("docs", "cargo", CARGO, "src/lib.rs", "/// [nowhere]\npub fn f() {}\n", "unresolved link"),
]


@pytest.mark.parametrize(
    ("gate", "tool", "files", "path", "source", "expected"),
    [pytest.param(*row, id=f"{row[0]} {row[3]}", marks=[toolchain] if row[1] else []) for row in LINTERS],
)
def test_built_in_linters(repo, monkeypatch, gate, tool, files, path, source, expected):
    repo.create({**files, path: source, **gates(quality=f'gates = ["{gate}"]')})
    if tool:
        use_toolchain(monkeypatch, tool)
    if tool == "node":
        (repo.dir / "node_modules").symlink_to(node_modules())
    repo.trees.preflight(repo.base)
    (message,) = messages(repo.standing().red)
    assert message.startswith(f"{path}: ") and expected in message
