"""Each runner tells a failed assertion from an error, and gives the cause of a failure."""

import pytest

from ralph.ecosystems.results import Case, Result, RunnerReport
from ralph.gates import baseline
from support.project import PYTEST
from support.runners import CRATE, GO_MOD, MIX, PLAYWRIGHT, PLAYWRIGHT_HEAD, statuses
from support.verifying import UNITTEST

PYTHON = """import sqlite3, unittest
class A(unittest.TestCase):
    def test_asserts(self): assert 1 == 2
    def test_raises(self): assert sqlite3.connect(":memory:").execute("SELEC") is not None
"""
JS = 'it("asserts", () => expect(1).toBe(2));\nit("raises", () => expect(JSON.parse("{")).toBe(2));\n'
NODE = 'import { it } from "node:test";\nimport assert from "node:assert";\n'
NODE += 'it("asserts", () => assert.equal(1, 2));\nit("raises", () => assert.ok(JSON.parse("{")));\n'
DENO = NODE.replace('import { it } from "node:test"', "const it = Deno.test")
GO = """package a
import "testing"
func TestAsserts(t *testing.T) { t.Error("Error: not 2") }
func TestRaises(t *testing.T) { t.Run("raises", func(t *testing.T) { var m map[int]int; m[1] = 1 }) }
"""
RUST = '#[test] fn asserts() { assert!(1 == 2, "Wanted: 2"); }\n#[test] fn raises() { "x".parse::<u8>().unwrap(); }\n'
CARGO = {"src/lib.rs": RUST, "Cargo.toml": CRATE.format("a") + "[lib]\ndoctest = false\n"}
RSPEC = 'RSpec.describe("a") do\n  it("asserts") { expect(1).to eq(2) }\n  it("raises") { 1 / 0 }\nend\n'
MINITEST = (
    'require "minitest/autorun"\nclass A < Minitest::Test\n  def test_asserts = flunk\n  def test_raises = 1 / 0\nend'
)
TEST_UNIT = MINITEST.replace("minitest/autorun", "test/unit").replace("Minitest::Test", "Test::Unit::TestCase")
PHP = """<?php class ATest extends PHPUnit\\Framework\\TestCase {
    function testAsserts() { $this->assertSame(1, 2); }
    function testRaises() { intdiv(1, 0); }
}"""
ELIXIR = """defmodule ATest do
  use ExUnit.Case
  test "asserts", do: assert(1 == 2)
  test "raises", do: assert(Map.fetch!(Map.new(), :a))
end
"""
RUNNERS = {
    "pytest": (PYTEST, {"test_a.py": PYTHON}, "", "sqlite3.OperationalError: near"),
    "unittest": (UNITTEST, {"test_a.py": PYTHON}, "", "sqlite3.OperationalError: near"),
    "jest": ("jest -i", {"a.test.js": JS, "package.json": "{}"}, "node", "SyntaxError: "),
    "vitest": ("vitest run --globals", {"a.test.js": JS}, "node", "SyntaxError: "),
    "node": ("node --test", {"a.test.mjs": NODE}, "node", "SyntaxError: "),
    "playwright": (PLAYWRIGHT, {"a.test.js": PLAYWRIGHT_HEAD + JS}, "playwright", "SyntaxError: "),
    "bun": ("bun test", {"a.test.js": JS}, "bun", "SyntaxError: "),
    "deno": ("deno test", {"a_test.js": DENO}, "deno", "error: SyntaxError: "),
    "go": ("go test -vet=off", {"a_test.go": GO, "go.mod": GO_MOD}, "go", "panic: assignment to entry in nil map"),
    "go -json": ("go test -vet=off -json", {"a_test.go": GO, "go.mod": GO_MOD}, "go", "panic: assignment"),
    "cargo": ("cargo test", CARGO, "cargo", "panicked: called `Result::unwrap()`"),
    "nextest": ("cargo nextest run", CARGO, "cargo nextest", "panicked: called `Result::unwrap()`"),
    "rspec": ("rspec", {"spec/a_spec.rb": RSPEC}, "ruby", "ZeroDivisionError: divided by 0"),
    "minitest": ("ruby a_test.rb", {"a_test.rb": MINITEST}, "ruby", "ZeroDivisionError: divided by 0"),
    "test-unit": ("ruby a_test.rb", {"a_test.rb": TEST_UNIT}, "ruby", "ZeroDivisionError: divided by 0"),
    "phpunit": ("phpunit ATest.php", {"ATest.php": PHP}, "php", "DivisionByZeroError: Division by zero"),
    "mix": ("mix test", {"test/a_test.exs": ELIXIR, **MIX}, "elixir", "KeyError: key :a not found"),
}


@pytest.mark.toolchain
@pytest.mark.parametrize("name", RUNNERS)
def test_an_error_is_no_failed_assertion(folder, name):
    command, files, needs, cause = RUNNERS[name]
    result = folder.create(files, *needs.split()).run(command)
    asserts, *raises = sorted(result.cases)
    assert result.asserted == [asserts], result.causes
    assert {result.cases[case] for case in raises} == {"errored"}
    assert result.shared_cause(raises[0]).startswith(cause)


@pytest.mark.parametrize("command", [PYTEST, UNITTEST])
def test_files_that_lack_one_module_have_one_cause(folder, command):
    result = folder.create({"test_a.py": "import gone\n", "test_b.py": "\nimport gone\n"}).run(command)
    assert list(result.causes.values()) == ["ModuleNotFoundError: No module named 'gone'"] * 2


@pytest.mark.parametrize(
    ("detail", "expected"),
    [
        ("Failed: DID NOT RAISE <class 'ImportError'>", "failed"),
        ("Failed: Timeout (>1.0s) from pytest-timeout.", "errored"),
        ("assert None is not None", "failed"),
        ("shop.models.Item.DoesNotExist: Item matching query does not exist.", "errored"),
        ("NotImplementedError", "errored"),
        ("NameError: name 'one' is not defined", "unloaded"),
        ("org.opentest4j.AssertionFailedError: expected: <2> but was: <1>", "failed"),
        ("org.junit.ComparisonFailure: expected:<a> but was:<b>", "failed"),
        ("java.lang.NullPointerException", "errored"),
        ("Assert.Equal() Failure: Values differ", "failed"),
        ("  Expected: 2\n  But was:  1", "failed"),
        ("System.InvalidOperationException : Sequence contains no elements", "errored"),
        ('unknown file\nC++ exception with description "no" thrown in the test body.', "errored"),
        ('Error: expected 200 "OK", got 404 "Not Found"', "failed"),
    ],
)
def test_the_kind_of_a_failure_is_read_from_its_cause(detail, expected):
    report = RunnerReport()
    report.add_case("file", "test", "failed", detail)
    assert report.cases == {Case("file", "test"): expected}


@pytest.mark.toolchain
def test_an_accepted_failure_does_not_cover_another_test_of_its_name(folder):
    tests = 'const { it } = require("node:test");\n' + 'it("same", () => require("node:assert").fail());\n' * 2
    result = folder.create({"a.test.js": tests}, "node").run("node --test", accepted=["a.test.js::same"])
    assert statuses(result) == {"a.test.js::same": "failed", "a.test.js::same (duplicate 2)": "failed"}


@pytest.mark.parametrize(
    ("stored", "case", "is_same"),
    [
        ("test_a.py::test_a", Case("api/test_a.py", "test_a"), True),
        ("example.test/calc/sums::TestA", Case("sums", "TestA"), True),
        ("example.test/calc::TestA", Case(".", "TestA"), True),
        ("x.ATest::adds two numbers", Case("x.ATest", "adds two numbers > adds()"), True),
        ("test_a.py::test_a", Case("api/test_a.py", "test_b"), False),
        ("api/test_a.py::test_a", Case("test_a.py", "test_a"), False),
        ("other::TestA", Case(".", "TestA"), False),
        ("a.test.js::sums", Case("a.test.js", "sums > add"), False),
    ],
)
def test_a_baseline_of_an_earlier_version_still_counts(stored, case, is_same):
    result = Result(ok=False, cases={case: "failed", Case("other", "TestB"): "passed"})
    assert baseline.current([stored], result) == [str(case) if is_same else stored]
