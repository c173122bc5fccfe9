"""What single runners do in their own way."""

import sys

import pytest

from ralph.ecosystems.results import Case, Selection
from support.project import PYTEST
from support.runners import CMAKE, DENO, DJANGO, GOOGLETEST, JS, PHP, PYTHON, package, statuses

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
