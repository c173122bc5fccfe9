"""The tools that are too heavy for CI, replayed from their real reports. `heavy_tools.py` runs the tools themselves."""

import os
import tempfile
from pathlib import Path

import pytest

from ralph.ecosystems.results import Case, Selection
from ralph.ecosystems.runners.table import belongs_to
from support.runners import statuses

RECORDED = Path(__file__).with_name("recorded")


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    def install(name, script):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)

    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    return install


def test_gradle(folder, stand_in):
    reports = "app/build/test-results/test"
    copy = f'test -e {reports}/TEST-x.SumsTest.xml || cp "{RECORDED}"/TEST-* {reports}'  # else it is up to date
    stand_in("gradle", f'mkdir -p {reports}; {copy}; echo "$2"; cat "${{3%/*}}/tests"; exit 1')
    folder.create({"settings.gradle": "", "app/build.gradle": ""})
    for only in Selection(), Selection(("app/src/test/kotlin/MoreTest.kt",), (Case("x.SumsTest", "bad()"),)):
        result = folder.run("gradle test", only=only)
        assert result.failures == [Case("x.SumsTest", "bad")]
        assert result.passing == [Case("x.MoreTest", "other"), Case("x.SumsTest", "good")]
    assert result.output == "--init-script\n*SumsTest.bad\n*MoreTest*"


def test_gradle_s_own_wrapper_gets_the_init_script_and_goes_on(folder):
    folder.create({"build.gradle": "", "gradlew": 'test -f "$2" && echo "$1 $3 $4"'})
    assert folder.run("sh ./gradlew test --fail-fast -q").output == "--init-script test -q"


def test_a_probe_is_found_though_the_temporary_folder_has_a_space(folder, stand_in, tmp_path, monkeypatch):
    (tmp_path / "my files").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "my files"))
    stand_in("rspec", 'for option in $RUBYOPT; do :; done; test -f "${option#-r}"')
    assert folder.run("rspec").ok


@pytest.mark.parametrize(
    ("printed", "finding"),
    [
        ("./a.py:3:1: F401 [*] unused", "a.py: F401 unused"),
        ("would reformat a.py", "a.py: would reformat"),
        ("error: cannot format a.py: Cannot parse: 1:2", "a.py: Cannot parse"),
        ("a.js\n  1:2  error  no  good", "a.js: error: no good"),
        ("a.ts(1,2): error TS1: bad", "a.ts: error TS1: bad"),
        ("[warn] a.md", "a.md: is not formatted"),
        ("error: unused\n --> a.rs:1:2\nnote: see\n --> b.rs:1:2", "a.rs: error: unused"),
        ("Diff in a.rs:12:", "a.rs: Diff"),
    ],
)
def test_each_layout_of_a_finding(folder, printed, finding):
    result = folder.create({"printed": f"{printed}\n"}).run("cat printed", name="lint")
    assert list(map(str, result.lints)) == [finding]


def test_dotnet(folder, stand_in):
    copy = f'mkdir "$VSTestResultsDirectory"; cp "{RECORDED}/dotnet.$VSTestLogger" "$VSTestResultsDirectory"'
    stand_in("dotnet", f'{copy}; echo "$VSTestTestCaseFilter"; exit 1')
    result = folder.run("dotnet test", only=Selection(("Tests/SumsTests.cs",)))
    assert statuses(result) == {
        "App.SumsTests::Bad": "failed",
        "App.SumsTests::Good": "passed",
        "App.SumsTests::Later": "skipped",
        "App.MoreTests::Other": "passed",
    }
    assert (list(result.details.values()), result.output) == (["not 42"], "FullyQualifiedName~SumsTests")


def test_gradle_cases_of_one_name_stay_apart_in_any_order(folder, stand_in):
    stand_in("gradle", "mkdir -p build/test-results/test; cp made.xml build/test-results/test/TEST-x.A.xml; exit 1")
    for bodies in ("", "<failure/>"), ("<failure/>", ""):
        cases = "".join(f'<testcase name="[1] 1" classname="x.A">{body}</testcase>' for body in bodies)
        result = folder.create({"build.gradle": "", "made.xml": f"<testsuite>{cases}</testsuite>"}).run("gradle test")
        assert statuses(result) == {"x.A::[1] 1": "failed", "x.A::[1] 1 (duplicate 2)": "passed"}


ON_PLATFORM = {"global.json": '{"test": {"runner": "Microsoft.Testing.Platform"}}'}
XUNIT = '<PackageReference Include="xunit.v3" />'
BRIDGED = "<TestingPlatformDotnetTestSupport>true</TestingPlatformDotnetTestSupport>"


@pytest.mark.parametrize(
    ("files", "start"),
    [
        (ON_PLATFORM | {"A.csproj": XUNIT}, "test --report-xunit-trx"),
        (ON_PLATFORM | {"A.csproj": '<Project Sdk="MSTest.Sdk/4.0.1">'}, "test --report-trx"),
        ({"A.csproj": XUNIT + BRIDGED}, "test -- --report-xunit-trx"),
    ],
)
def test_the_testing_platform_is_asked_for_its_report(folder, stand_in, files, start):
    stand_in("dotnet", f'for last do :; done; mkdir "$last"; cp "{RECORDED}/dotnet.trx" "$last"; echo "$@"; exit 2')
    result = folder.create(files).run("dotnet test")
    assert result.output.startswith(f"{start} --results-directory ")
    assert result.failures == [Case("App.SumsTests", "Bad")]


def test_vstest_is_given_no_option_of_the_platform(folder, stand_in):
    stand_in("dotnet", 'echo "$@"')
    assert folder.create({"A.csproj": XUNIT}).run("dotnet test").output == "test"


def test_golangci_lint_is_given_no_limits(folder, stand_in):
    stand_in("golangci-lint", 'echo "$@"')
    lifted = "--max-same-issues=0 --max-issues-per-linter=0 --allow-serial-runners"
    output = folder.run("golangci-lint version; golangci-lint run ./...", name="lint").output
    assert output == f"version\nrun ./... {lifted}"


def test_a_wrapper_keeps_every_other_word_as_it_is(folder, stand_in):
    stand_in("cargo", r"""printf '%s|' "$@"; command -v cargo | grep -c ralph-gate""")
    only = Selection(cases=(Case("src/lib.rs", "calc::it's *"),))
    output = folder.run("cargo +stable -q test --x='a  $b' --y=* -- --quiet --nocapture '-\"'", only=only).output
    assert output == "+stable|test|--x=a  $b|--y=*|--no-fail-fast|--|--nocapture|-\"|it's *|0"


@pytest.mark.parametrize("command", ["cargo test -p a unit", "bun test src/", "deno test -A src/"])
def test_narrowing_adds_nothing_to_a_command_that_chooses_its_tests(folder, stand_in, command):
    stand_in(command.split()[0], 'echo "$@"')
    files = {"e2e/slow.test.ts": "", "src/slow.rs": ""}
    assert "slow" not in folder.create(files).run(command, only=Selection(tuple(files))).output


@pytest.mark.parametrize(
    ("case", "path", "expected"),
    [
        (Case("x.NegTest", "a"), "src/test/java/x/NegTest.java", True),
        (Case("x.NegTest$Inner", "a"), "m/src/test/kotlin/NegTest.kt", True),
        (Case("x.NegTest", "a"), "src/main/java/x/Neg.java", False),
        (Case("App.SumsTests+Inner", "A"), "Tests/SumsTests.cs", True),
        (Case("a/src/lib.rs", "a::x::y::tests::t"), "a/src/x/y.rs", True),
        (Case("a/src/lib.rs", "a::x::tests::t"), "a/src/x/mod.rs", True),
        (Case("a/src/lib.rs", "a::x::tests::t"), "b/src/x.rs", False),
        (Case("a/src/lib.rs", "a::x::tests::t"), "a/src/y.rs", False),
        (Case("svc/a", "TestA"), "svc/a/a_test.go", True),
        (Case("svc/a", "TestA"), "svc/b/a_test.go", False),
    ],
)
def test_which_file_holds_a_test(case, path, expected):
    assert belongs_to(case, path) == expected
