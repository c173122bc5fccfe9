"""What single runners do in their own way."""

import sys
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from ralph.ecosystems.results import Case, Selection
from support.project import PYTEST
from support.runners import (
    CMAKE,
    DENO,
    DJANGO,
    GO_MOD,
    GOOGLETEST,
    JS,
    MIX,
    PHP,
    PLAYWRIGHT,
    PLAYWRIGHT_HEAD,
    PYTHON,
    package,
    statuses,
)

pytestmark = pytest.mark.toolchain
BAD = "tests/test_a.py::Sums::test_bad"


def test_ctest_with_plain_tests_and_with_its_own_report(folder):
    lists = """cmake_minimum_required(VERSION 3.20)
project(calc NONE)
enable_testing()
add_test(NAME good.one COMMAND true)
add_test(NAME "bad one" COMMAND sh -c "echo not 42; false")
add_test(NAME off COMMAND true)
set_tests_properties(off PROPERTIES DISABLED ON)
"""
    folder.create({"CMakeLists.txt": lists}, "cmake")
    expected = {"good.one": "passed", "bad one": "failed", "off": "skipped"}
    result = folder.run(CMAKE)
    assert statuses(result) == expected and "not 42" in result.details[Case(".", "bad one")]
    assert statuses(folder.run("make -C build test")) == expected
    assert statuses(folder.run(f"{CMAKE} --output-junit own.xml", report="build/own.xml")) == expected
    assert statuses(folder.run(CMAKE, only=Selection(cases=(Case(".", "bad one"),)))) == {"bad one": "failed"}


def test_googletest_as_one_program(folder):
    folder.create(
        GOOGLETEST | {"Makefile": "test: sums\n\t./sums\nsums:\n\tg++ all.cc -o sums -lgtest_main -lgtest\n"}, "cmake"
    )
    assert folder.run("make test").summary == "2 passed, 1 failed, 1 skipped"
    narrowed = folder.run("make test", only=Selection(("tests/b_test.cc",)))
    assert statuses(narrowed) == {"tests/b_test.cc::More.Other": "passed"}


def test_bun_in_a_workspace(folder):
    files = {
        "package.json": '{"workspaces": ["a", "b"]}',
        "a/package.json": '{"name": "a", "scripts": {"test": "bun test"}}',
        "b/package.json": '{"name": "b", "scripts": {"test": "bun test"}}',
        "a/it.test.js": JS,
        "b/it.test.js": 'import "./nowhere";\n',
    }
    result = folder.create(files, "bun").run("CLAUDECODE=1 bun run --filter '*' test")
    assert {str(case): result.cases[case] for case in result.failures} == {
        "a/it.test.js::sums > bad (1+1)": "failed",
        "b/it.test.js": "unloaded",
    }
    assert result.passing == [Case("a/it.test.js", "sums > good")]


def test_deno_in_parallel_behind_a_task(folder):
    files = DENO | {
        "deno.json": '{"tasks": {"test": "deno test --parallel"}}',
        "c_test.js": 'throw new Error("early");',
    }
    result = folder.create(files, "deno").run("deno task test")
    assert result.summary == "3 passed, 2 failed, 1 skipped", result.output
    assert "early" in result.details[Case("c_test.js")] and Case("b_test.js", "other > step") in result.passing


def test_phpunit_with_a_report_of_its_own_and_set_to_stop(folder):
    folder.create(PHP | {"phpunit.xml": '<phpunit stopOnFailure="true" cacheResult="false"/>'}, "php")
    result = folder.run("phpunit --log-junit out.xml tests", accepted=["tests/SumsTest.php::App.SumsTest::testBad"])
    assert result.ok and (folder.dir / "out.xml").exists() and "Take `stopOnFailure` out" in result.cut_short


@pytest.mark.parametrize(
    ("command", "files", "needs"),
    [(f"{PYTEST} -n 1", PYTHON, ()), (f"{sys.executable} manage.py test --parallel 2", DJANGO, ("django",))],
    ids=["xdist", "django"],
)
def test_an_accepted_failure_in_another_process(folder, command, files, needs):
    result = folder.create(files, *needs).run(command, accepted=[BAD])
    assert (result.ok, result.summary) == (True, "2 passed, 1 failed, 1 skipped"), result.output


def test_a_failed_hook_is_not_excused_along_with_a_test(folder):
    suite = f'const {{ describe, it, after }} = require("node:test");\n{JS}'
    suite += 'describe("hooked", () => { it("fine", () => {}); after(() => { throw new Error("hook"); }); });\n'
    folder.create({"a.test.js": suite, "package.json": package(test="node --test")}, "node")
    result = folder.run("npm test", accepted=["a.test.js::sums > bad (1+1)"])
    assert (result.ok, [case.name for case in result.failures]) == (False, ["sums > bad (1+1)", "hooked"])


@pytest.fixture
def running_server():
    """The port of a server that stands for the user's own."""
    with ThreadingHTTPServer(("127.0.0.1", 0), SimpleHTTPRequestHandler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield server.server_port
        server.shutdown()


def test_playwright_uses_a_running_server_only_if_it_is_a_service(folder, running_server):
    server = f"{{ command: 'false', url: 'http://127.0.0.1:{running_server}', reuseExistingServer: true }}"
    files = {"playwright.config.js": f"module.exports = {{ webServer: [{server}] }};"}
    folder.create(files | {"a.test.js": f'{PLAYWRIGHT_HEAD}it("good", () => {{}});'}, "playwright")
    refused = folder.run(PLAYWRIGHT)
    assert refused.unexplained
    assert "is already used" in refused.output
    assert folder.run(PLAYWRIGHT, env={"WEB_PORT": str(running_server)}).passing == [Case("a.test.js", "good")]


def test_go_can_leave_out_the_other_files_of_a_package(folder):
    test = 'package a\nimport "testing"\nfunc Test{}(t *testing.T) {{}}\n'
    folder.create({"go.mod": GO_MOD, "a_test.go": test.format("A"), "b_test.go": test.format("B")}, "go")
    only = Selection(("a_test.go",), own_tests_only=True)
    assert statuses(folder.run("go test -vet=off", only=only)) == {"TestA": "passed"}


BACKEND = """import pathlib, zipfile
def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    with open("builds", "a") as builds: print("built", file=builds)
    name = "calc-1-py3-none-any.whl"
    with zipfile.ZipFile(pathlib.Path(wheel_directory, name), "w") as wheel:
        wheel.write("src/calc.py", "calc.py")
        wheel.writestr("calc-1.dist-info/METADATA", "Metadata-Version: 2.1\\nName: calc\\nVersion: 1\\n")
        wheel.writestr("calc-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
        wheel.writestr("calc-1.dist-info/RECORD", "")
    return name
"""


def test_a_short_run_of_tox_tests_the_sources_without_building_them(folder):
    files = {
        "pyproject.toml": '[project]\nname = "calc"\nversion = "1"\n'
        '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
        "backend.py": BACKEND,
        "tox.ini": "[testenv]\npackage = wheel\ncommands = python -m unittest\n"
        f"install_command = {sys.executable} -m pip --python {{env_python}} install {{packages}}\n"
        "allowlist_externals = *\n",
        "src/calc.py": "ONE = 1\n",
        "test_a.py": "import calc, unittest\nclass A(unittest.TestCase):\n    def test_a(self): assert calc.ONE == 1\n",
    }
    command = f"{sys.executable} -m tox -e py --no-list-dependencies"
    whole = folder.create(files, "tox").run(command)
    assert whole.summary == "1 passed", whole.output
    short = folder.create({"src/calc.py": "ONE = 22\n"}).run(command, only=Selection(("test_a.py",)))
    assert short.summary == "1 failed", short.output
    assert (folder.dir / "builds").read_text() == "built\n"


def test_mix_in_an_umbrella_project(folder):
    files = {"mix.exs": MIX["mix.exs"].replace("Calc", "All").replace("app: :calc", 'apps_path: "apps"')}
    for app in "ab":
        files[f"apps/{app}/mix.exs"] = MIX["mix.exs"].replace("Calc", app.upper()).replace(":calc", f":{app}")
        files[f"apps/{app}/test/test_helper.exs"] = "ExUnit.start()\n"
        files[f"apps/{app}/test/it_test.exs"] = f'defmodule T{app} do\n  use ExUnit.Case\n  test "it", do: :ok\nend\n'
    first, second = Case("apps/a/test/it_test.exs", "Ta > it"), Case("apps/b/test/it_test.exs", "Tb > it")
    assert folder.create(files, "elixir").run("mix test").passing == [first, second]
    narrowed = folder.run("mix test", only=Selection((second.file,)))
    assert (narrowed.ok, narrowed.passing) == (True, [second]), narrowed.output


def test_playwright_names_a_test_in_each_project(folder):
    files = {"playwright.config.js": 'module.exports = { projects: [{ name: "one" }, { name: "two" }] };'}
    folder.create(files | {"a.test.js": f'{PLAYWRIGHT_HEAD}it("good", () => {{}});'}, "playwright")
    assert [case.name for case in folder.run(PLAYWRIGHT).passing] == ["one > good", "two > good"]
    assert folder.create({"b.test.js": 'require("./gone");'}).run(PLAYWRIGHT).unexplained
