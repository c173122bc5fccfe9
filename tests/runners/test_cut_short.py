"""An accepted failure hides nothing, or Ralph says that it may."""

import json
import sys

import pytest

from ralph.ecosystems.results import Case, Selection
from ralph.ecosystems.runners.launch import Launch
from ralph.ecosystems.runners.table import RUNNERS
from ralph.gates import baseline
from ralph.gates.gate import Gate
from ralph.gates.runners import chains
from support.project import PYTEST
from support.runners import CRATE, GO_MOD, JAVA, JS, RSPEC, maven_files, package, statuses

toolchain = pytest.mark.toolchain
OLD = {"core/test_old.py": "def test_old(): assert 0\n", "app/test_app.py": "def test_app(): pass\n"}
ACCEPTED = ["core/test_old.py::test_old"]


@pytest.mark.parametrize("command", [f"{PYTEST} core && PYTHONPATH=. {PYTEST} app", "make test"])
def test_the_steps_after_an_accepted_failure_run(folder, command):
    folder.create(OLD | {"Makefile": f"test:\n\t{PYTEST} -x core\n\t{PYTEST} app\n"})
    result = folder.run(command, accepted=ACCEPTED)
    assert statuses(result) == {ACCEPTED[0]: "failed", "app/test_app.py::test_app": "passed"}
    assert (result.ok, result.cut_short) == (True, "")


def test_a_failure_that_is_not_accepted_still_fails_the_runner(folder):
    folder.create(OLD | {"core/test_new.py": "def test_new(): assert 0\n"})
    result = folder.run(f"{PYTEST} core && {PYTEST} app", accepted=ACCEPTED)
    assert list(baseline.unaccepted(result, ACCEPTED)) == ["core/test_new.py::test_new"]
    assert (result.ok, result.passing, result.cut_short) == (False, [], "")


@pytest.mark.parametrize(("after", "conftest"), [(" && false", ""), ("", "session.testsfailed += 1")])
def test_a_second_cause_without_a_name_is_not_hidden(folder, after, conftest):
    folder.create(OLD | {"conftest.py": f"def pytest_collection_finish(session):\n    {conftest or 'pass'}\n"})
    result = folder.run(f"{PYTEST} core{after}", accepted=ACCEPTED)
    assert baseline.failing(result) == [baseline.WHOLE, *ACCEPTED]


def test_an_accepted_file_that_cannot_be_loaded(folder):
    folder.create({"test_broken.py": "import nowhere\n"})
    result = folder.run(PYTEST, accepted=["test_broken.py"])
    assert (result.ok, "unloaded" in result.cases.values(), result.asserted) == (True, True, [])


@pytest.mark.parametrize(
    ("recipe", "said"),
    [
        (f"{PYTEST} core\n\t./smoke", "such as `./smoke`. Give each step a gate of its own"),
        (f"{PYTEST} -x core app", "Take `-x` out"),
        (f"{PYTEST} core\n\t@echo done", ""),
    ],
)
def test_where_the_probe_cannot_go_ralph_says_what_may_be_hidden(folder, recipe, said):
    folder.create(OLD | {"Makefile": f"test:\n\tPYTHONPATH=. {recipe}\n"})
    result = folder.run("make test", accepted=ACCEPTED)
    assert said in result.cut_short and bool(said) == bool(result.cut_short)


def test_a_gate_that_is_accepted_as_a_whole(folder):
    assert "`./second`" in folder.run("false && ./second", accepted=[baseline.WHOLE]).cut_short
    assert folder.run("false", accepted=[baseline.WHOLE]).cut_short == ""


@pytest.mark.parametrize(
    ("command", "files", "said"),
    [
        ("mvn -B compile && go test ./... && echo done", {}, ""),
        ("go test ./...; two # && three", {}, "`two`"),
        ("npm test", {"package.json": package(test="npm run a", a="go test .", posttest="two")}, "`two`"),
        ("make all", {"Makefile": "GO := go\r\nall: a\r\n\t@two\r\na:\r\n\t$(GO) test .\r\n"}, "`two`"),
        ("make a", {"Makefile": "all: a\n\ttwo\na:\n\tone\n\tgo test .\n"}, ""),
        ("./ci", {"ci": "#!/bin/sh\nset -e\nfor p in */; do\n  (cd $p && go test .)\ndone\n"}, "rest of its loop"),
        ("sh ./gradlew test", {"gradlew": "#!/bin/sh\none\ntwo\n"}, ""),
        ("./mvnw test", {"mvnw": "#!/bin/sh\nwhile x; do one; done\ntwo\n"}, ""),
        (
            "turbo test",
            {"package.json": '{"workspaces": ["*"]}', **{f"{p}/package.json": package(test="go test .") for p in "ab"}},
            "`go test .` in b",
        ),
    ],
)
def test_what_a_failure_of_go_may_hide(folder, command, files, said):
    text = "\n".join([command, *files.values()])
    launch = Launch(command=command, scripts=text, env={}, folder=folder.create(files).dir, scratch=folder.dir)
    failed = [runner.program for runner in RUNNERS if runner.name == "go"]
    hidden = chains.hidden(Gate(name="test", command=command), launch, failed, "")
    assert said in hidden and bool(said) == bool(hidden)


def test_python_packages_with_tests_of_one_name(folder):
    tests = {"a/test_it.py": "def test_it(): assert 0\n", "b/test_it.py": "def test_it(): pass\n"}
    folder.create(tests | {"a/pytest.ini": "", "b/pytest.ini": ""})
    result = folder.run(f"(cd a && {PYTEST}) && {PYTEST} b", accepted=["a/test_it.py::test_it"])
    assert statuses(result) == {"a/test_it.py::test_it": "failed", "b/test_it.py::test_it": "passed"}
    assert not baseline.unaccepted(result, ["test_it.py::test_it"]), "the name that Ralph 1.0 wrote"
    narrowed = folder.run(f"{PYTEST} b && {PYTEST} a", only=Selection(files=("a/test_new.py",)))
    assert narrowed.ok and narrowed.empty


@toolchain
def test_a_pnpm_workspace(folder):
    files = {
        "package.json": package(test="pnpm -r run test"),
        "pnpm-workspace.yaml": "packages: [a, b]\nverifyDepsBeforeRun: false\n",
        "a/package.json": json.dumps({"name": "a", "scripts": {"test": "vitest run --globals"}}),
        "a/it.test.js": JS,
        "b/package.json": json.dumps({"scripts": {"test": "jest -i"}, "dependencies": {"a": "workspace:*"}}),
        "b/new.test.js": JS,
    }
    folder.create(files, "node", "pnpm")
    whole = folder.run("pnpm test")
    assert whole.failures == [Case(file, "sums > bad (1+1)") for file in ("a/it.test.js", "b/new.test.js")]
    assert not whole.ok
    assert baseline.current(["it.test.js::sums > bad (1+1)"], whole) == [str(whole.failures[0])]
    narrowed = folder.run("pnpm test", only=Selection(files=("b/new.test.js",)), accepted=[str(whole.failures[1])])
    assert (narrowed.ok, {case.file for case in narrowed.cases}) == (True, {"b/new.test.js"})


@toolchain
@pytest.mark.parametrize("command", ["pnpm run inner", "pnpm -r test", "pnpm --filter a run test"])
def test_pnpm_going_on_turns_no_failure_into_a_success(folder, command):
    files = {
        "package.json": package(inner="exit 3"),
        "pnpm-workspace.yaml": "packages: [a]\n",
        "a/package.json": json.dumps({"name": "a", "scripts": {"test": "pnpm run inner", "inner": "exit 3"}}),
    }
    assert folder.create(files, "pnpm").run(command).unexplained


@toolchain
def test_jest_still_fails_for_too_little_coverage(folder):
    settings = {"jest": {"coverageThreshold": {"global": {"functions": 100}}}}
    files = {"package.json": json.dumps(settings), "a.test.js": f'require("./a");\n{JS}', "a.js": "function f() {}\n"}
    accepted = ["a.test.js::sums > bad (1+1)"]
    result = folder.create(files, "node").run("jest -i --coverage", accepted=accepted)
    assert baseline.failing(result) == [baseline.WHOLE, *accepted]


@toolchain
def test_rspec_runs_the_files_that_load(folder):
    folder.create(RSPEC | {"spec/a_spec.rb": 'require "nowhere"\n'}, "ruby")
    result = folder.run("rspec", accepted=["spec/a_spec.rb"])
    assert (result.ok, result.cases[Case("spec/a_spec.rb")], len(result.passing)) == (True, "unloaded", 1)


@toolchain
@pytest.mark.parametrize("flag", ["", "-json"])
def test_go_packages_that_panic(folder, flag):
    head = 'package a\nimport "testing"\n'
    files = {
        "svc/go.mod": GO_MOD,
        "svc/a/a_test.go": head + 'func init() { panic("early") }\nfunc TestA(t *testing.T) {}\n',
        "svc/b/b_test.go": head + 'func TestB(t *testing.T) { panic("late") }\nfunc TestC(t *testing.T) {}\n',
    }
    accepted = ["example.test/calc/a", "svc/b::TestB"]
    result = folder.create(files, "go").run(f"cd svc && go test -vet=off {flag} ./...", accepted=accepted)
    assert statuses(result) == {"svc/a": "unloaded", "svc/b::TestB": "errored"}
    assert "panics, which hides the later tests" in result.cut_short


@toolchain
def test_maven_goes_on_to_later_modules_and_a_crash_there_counts(folder):
    parent = "<parent><groupId>x</groupId><artifactId>calc</artifactId><version>1</version></parent>"
    files = {}
    for module, (path, text) in zip("ab", JAVA.items(), strict=True):
        pom = f"<project><modelVersion>4.0.0</modelVersion>{parent}<artifactId>{module}</artifactId></project>"
        files |= {f"{module}/pom.xml": pom, f"{module}/{path}": text}
    plugin = "<artifactId>maven-surefire-plugin</artifactId><configuration><forkCount>1</forkCount></configuration>"
    forked = f"<build><plugins><plugin>{plugin}</plugin></plugins></build>"
    crash = "package x;\npublic class DiesTest { @org.junit.Test public void dies() { System.exit(0); } }\n"
    files["c/src/test/java/x/DiesTest.java"] = crash
    files["c/pom.xml"] = files["b/pom.xml"].replace(">b</artifactId>", f">c</artifactId>{forked}")
    stale = '<testsuite><testcase classname="x.GoneTest" name="old"/></testsuite>'
    folder.create(files | {"b/target/surefire-reports/TEST-x.GoneTest.xml": stale}, "maven")
    folder.create(maven_files("<modules><module>a</module><module>b</module><module>c</module></modules>", "pom"))
    result = folder.run("mvn -B test", accepted=["x.SumsTest::bad"])
    assert sorted(map(str, result.passing)) == ["x.MoreTest::other", "x.SumsTest::good"]
    assert "Surefire's JVM" in baseline.unaccepted(result, ["x.SumsTest::bad"])


@toolchain
def test_clippy_lints_the_dependents_of_a_library_that_it_fails(folder):
    source = "pub fn f() -> i32 {\n    return 1;\n}\n"
    files = {
        "Cargo.toml": '[workspace]\nmembers = ["a", "b"]\nresolver = "2"\n',
        "a/Cargo.toml": CRATE.format("a"),
        "b/Cargo.toml": CRATE.format("b") + '[dependencies]\na = { path = "../a" }\n',
    }
    folder.create(files | {"a/src/lib.rs": source, "b/src/lib.rs": source}, "cargo")
    result = folder.run("cargo clippy --workspace -- -D warnings", name="lint")
    assert sorted(map(str, result.failures)) == [
        f"{name}/src/lib.rs: error: unneeded `return` statement" for name in "ab"
    ]


@toolchain
def test_a_file_that_black_cannot_parse_is_a_finding(folder):
    folder.create({"a.py": "x=1\n", "b.py": "def (\n"}, "black")
    result = folder.run(f"{sys.executable} -m black --check --workers 1 .", name="format")
    assert sorted(lint.file for lint in result.failures) == ["a.py", "b.py"], result.output


def test_a_runner_that_ralph_does_not_reach_and_that_bails(folder):
    report = '<testsuite><testcase classname="C" name="bad"><failure/></testcase></testsuite>'
    folder.create({"run.py": f"open('r.xml', 'w').write('{report}')\nexit(1)\n"})
    result = folder.run(f"{sys.executable} run.py --bail", report="r.xml", accepted=["C::bad"])
    assert "Take `--bail` out" in result.cut_short
