"""Real test runners within reach of a gate, and one small suite for each of them."""

import json
import os
import sys
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from ralph.config import Config
from ralph.ecosystems.results import Case, Selection
from ralph.ecosystems.runners.table import belongs_to
from ralph.gates.gate import Gate
from ralph.gates.runners import running
from support import tools
from support.project import PYTEST
from support.verifying import UNITTEST, node_modules, use_toolchain

CONDA = {
    "bun": "bun=1.3.11",
    "deno": "deno=2.8.0",
    "nextest": "cargo-nextest=0.9.132",
    "golangci-lint": "golangci-lint=2.12.2",
    "gradle": "gradle=9.3.1",
}
DEBIAN = {
    "maven": {
        "/usr/bin/mvn": "maven",
        "/usr/bin/javac": "default-jdk-headless",
        "/usr/share/java/junit4.jar": "junit4",
        "/usr/share/java/surefire-junit4.jar": "libsurefire-java",
        "/usr/share/maven-repo/org/apache/maven/plugins/maven-compiler-plugin": "libmaven-compiler-plugin-java",
        "/usr/share/maven-repo/org/apache/maven/plugins/maven-resources-plugin": "libmaven-resources-plugin-java",
    },
    "ruby": {"/usr/bin/rspec": "ruby-rspec", "/usr/bin/rake": "rake", "/usr/bin/bundle": "ruby-bundler"},
    "elixir": {"/usr/bin/mix": "elixir"},
    "php": {"/usr/bin/phpunit": "phpunit"},
    "cmake": {"/usr/bin/cmake": "cmake", "/usr/bin/g++": "g++", "/usr/include/gtest": "libgtest-dev"},
}
# A short-lived JVM spends most of its time optimising code that it will not run again.
JVM_OPTIONS = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
PIP = {"tox": "tox==4.71.1", "django": "django==5.2.20 tblib==3.1.0", "black": "black==26.1.0"}


def install(monkeypatch, folder, *names):
    """Make tools available to the gates that run in a folder."""
    for name in names:
        if name in CONDA:
            monkeypatch.setenv("PATH", str(tools.conda(CONDA[name]) / "bin"), prepend=os.pathsep)
        elif name in DEBIAN:
            for path, package in DEBIAN[name].items():
                tools.debian(path, package)
        elif name in PIP:
            monkeypatch.setenv("PYTHONPATH", str(tools.pip(*PIP[name].split())), prepend=os.pathsep)
        elif name == "playwright":
            (folder / "node_modules").symlink_to(tools.npm("@playwright/test@1.64.1") / "node_modules")
        elif name == "pnpm":
            monkeypatch.setenv("PATH", str(tools.npm("pnpm@10.34.10") / "node_modules/.bin"), prepend=os.pathsep)
        else:
            use_toolchain(monkeypatch, name)
    if "node" in names:
        (folder / "node_modules").symlink_to(node_modules())
        monkeypatch.setenv("PATH", str(folder / "node_modules/.bin"), prepend=os.pathsep)
    for variable, value in {"DENO_NO_UPDATE_CHECK": "1", "DO_NOT_TRACK": "1", "VIRTUALENV_NO_SEED": "1"}.items():
        monkeypatch.setenv(variable, value)
    monkeypatch.setenv("RALPH_WORKTREE_SHARE", '["node_modules"]')  # a copy of the real tools would take seconds
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", JVM_OPTIONS)


class Folder:
    """A folder in which gates are run."""

    def __init__(self, root, monkeypatch):
        self.dir = root / "project"
        self.dir.mkdir()
        self._log = root / "gate.log"
        self._monkeypatch = monkeypatch

    def create(self, files, *needs):
        for name, text in files.items():
            (self.dir / name).parent.mkdir(parents=True, exist_ok=True)
            (self.dir / name).write_text(text)
        install(self._monkeypatch, self.dir, *needs)
        return self

    def run(self, command, name="test", report="", **options):
        return running.run(Gate(name=name, command=command, report=report), self.dir, Config(), self._log, **options)


def statuses(result):
    return {str(case): status for case, status in result.cases.items()}


@dataclass
class Suite:
    """Two test files. The first has tests that pass, fail and are skipped; the second has one more."""

    command: str  # set to stop at the first failure, where the runner can
    files: dict[str, str]  # the first is the first test file
    group: str  # what the runner calls that file
    names: tuple[str, str, str]
    other: str
    needs: tuple[str, ...] = ()
    excuses: bool = True  # an accepted failure does not fail the runner
    by_name: bool = True  # a run can be narrowed to one test of a file
    detail: str = "42"
    more: dict[str, str] = field(default_factory=dict)

    @property
    def path(self):
        return next(iter(self.files))

    @property
    def bad(self):
        return Case(self.group, self.names[1])

    @property
    def first_file(self):
        cases = (str(Case(self.group, name)) for name in self.names)
        return dict(zip(cases, ("passed", "failed", "skipped"), strict=True))

    @property
    def everything(self):
        return self.first_file | {self.other: "passed"} | self.more


PYTHON_CLASS = """from {0} import {1} as Base
from unittest import skip
class Sums(Base):
    def test_bad(self): self.assertEqual(41, 42)
    def test_good(self): pass
    @skip("later")
    def test_later(self): pass
"""
PYTHON_OTHER = "import unittest\nclass More(unittest.TestCase):\n    def test_other(self): pass\n"
PYTHON = {"tests/test_a.py": PYTHON_CLASS.format("unittest", "TestCase"), "tests/test_b.py": PYTHON_OTHER}
DJANGO = {
    **PYTHON,
    "tests/test_a.py": PYTHON_CLASS.format("django.test", "SimpleTestCase"),
    "tests/__init__.py": "",
    "manage.py": "from django.conf import settings\nfrom django.core import management\n"
    "settings.configure()\nmanagement.execute_from_command_line()\n",
}
TOX = f"""[testenv]
skip_install = true
allowlist_externals = *
set_env = PYTHONPATH = lib
    PYTEST_ADDOPTS = -x
commands = {PYTEST}
"""


def python(command, files=PYTHON, needs=()):
    names = ("Sums::test_good", "Sums::test_bad", "Sums::test_later")
    return Suite(command, files, "tests/test_a.py", names, "tests/test_b.py::More::test_other", needs)


JS = """describe("sums", () => {
  it("bad (1+1)", () => require("node:assert").equal(41, 42));
  it("good", () => {});
  it.skip("later", () => {});
});
"""
JS_NAMES = ("sums > good", "sums > bad (1+1)", "sums > later")


def javascript(command, head="", needs=("node",), **options):
    files = {"a.test.js": head + JS, "b.test.js": f'{head}it("other", () => {{}});\n', "package.json": "{}"}
    return Suite(command, files, "a.test.js", JS_NAMES, "b.test.js::other", needs, **options)


DENO = {
    "a_test.js": 'import assert from "node:assert";\nDeno.test("bad", () => assert.equal(41, 42));\n'
    'Deno.test("good", () => console.log("fake ... ok (1ms)"));\nDeno.test.ignore("later", () => {});\n',
    "b_test.js": 'Deno.test("other", (t) => t.step("step", () => {}));\n',
}
GO_MOD = "module example.test/calc\n\ngo 1.21\n"
GO = {
    "a/a_test.go": 'package a\nimport "testing"\nfunc TestBad(t *testing.T) { t.Error("not 42") }\n'
    "func TestGood(t *testing.T) {}\nfunc TestLater(t *testing.T) { t.Skip() }\n",
    "b/b_test.go": 'package b\nimport "testing"\nfunc TestOther(t *testing.T) {}\n',
    "go.mod": GO_MOD,
}
CRATE = '[package]\nname = "{}"\nversion = "0.1.0"\nedition = "2021"\n'
RUST = {
    "core/src/sums.rs": "#[test] fn bad() { assert_eq!(41, 42); }\n#[test] fn good() {}\n"
    "#[test] #[ignore] fn later() {}\n",
    "core/src/lib.rs": "mod sums;\n",
    "core/tests/outer.rs": "#[test] fn other() {}\n",
    "core/Cargo.toml": CRATE.format("my-core") + "[lib]\ndoctest = false\n",
    "Cargo.toml": '[workspace]\nmembers = ["core"]\nresolver = "2"\n',
}


def rust(command, *needs):
    names = tuple(f"my_core::sums::{name}" for name in ("good", "bad", "later"))
    return Suite(command, RUST, "core/src/lib.rs", names, "core/tests/outer.rs::other", needs, excuses=False)


def maven_files(body="", packaging="jar"):
    """A pom that builds with Debian's offline repository, and the options for that."""
    repository = Path("/usr/share/maven-repo/org/apache/maven/plugins")
    plugins = ""
    for name in "maven-resources-plugin", "maven-compiler-plugin", "maven-surefire-plugin":
        versions = [path.name for path in (repository / name).glob("[0-9]*")] or ["0"]
        newest = max(versions, key=lambda version: [int(part) for part in version.split(".")])
        plugins += f"<plugin><artifactId>{name}</artifactId><version>{newest}</version></plugin>\n"
    pom = f"""<project><modelVersion>4.0.0</modelVersion>
<groupId>x</groupId><artifactId>calc</artifactId><version>1</version><packaging>{packaging}</packaging>{body}
<properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
<dependencies>
<dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version><scope>test</scope></dependency>
</dependencies>
<build><plugins>
{plugins}</plugins></build></project>
"""
    options = "--offline\n-Dmaven.repo.local=/usr/share/maven-repo\n-DforkCount=0\n"  # a fork costs ten seconds
    return {"pom.xml": pom, ".mvn/maven.config": options}


JAVA = {
    "src/test/java/x/SumsTest.java": """package x;
import org.junit.*;
public class SumsTest {
    @Test public void bad() { Assert.assertEquals(42, 41); }
    @Test public void good() {}
    @Ignore @Test public void later() {}
}
""",
    "src/test/java/x/MoreTest.java": "package x;\npublic class MoreTest { @org.junit.Test public void other() {} }\n",
}
RSPEC = {
    "spec/a_spec.rb": 'RSpec.describe "sums" do\n  it("bad (1+1)") { expect(41).to eq(42) }\n'
    '  it("good") { Dir.chdir("spec") }\n  xit("later") {}\nend\n',
    "spec/b_spec.rb": 'RSpec.describe("more") { it("ö \\"ther\\"") {} }\n',
    ".rspec": "--fail-fast\n",
    "Gemfile": 'gem "rspec"\n',
}
MINITEST = {
    "test/a_test.rb": 'require "minitest/autorun"\nclass SumsTest < Minitest::Test\n'
    "  def test_bad = assert_equal(42, 41)\n  def test_good = Dir.chdir(__dir__)\n  def test_later = skip\nend\n",
    "test/b_test.rb": 'require "minitest/autorun"\ndescribe("more") { it("is other") {} }\n',
    "Rakefile": 'require "rake/testtask"\nRake::TestTask.new { |task| task.pattern = "test/*_test.rb" }\n',
}
TEST_UNIT = MINITEST | {
    "test/a_test.rb": 'require "test/unit"\nclass SumsTest < Test::Unit::TestCase\n'
    "  def test_bad = assert_equal(42, 41)\n  def test_good = notify('so')\n  def test_later = omit\nend\n",
    "test/b_test.rb": 'require "test/unit"\nclass More < Test::Unit::TestCase\n  test("is other") {}\nend\n',
}
PHP = {
    "tests/SumsTest.php": """<?php
namespace App;
class SumsTest extends \\PHPUnit\\Framework\\TestCase {
    public function testBad() { $this->assertSame(42, 41); }
    public function testGood() { $this->assertTrue(true); }
    public function testLater() { $this->markTestSkipped(); }
}
""",
    "tests/MoreTest.php": """<?php
class MoreTest extends PHPUnit\\Framework\\TestCase {
    public static function rows() { return [[1]]; }
    /** @dataProvider rows */
    public function testOther($n) { $this->assertSame(1, $n); }
}
""",
}
CMAKE = "cmake -S . -B build && cmake --build build && ctest --test-dir build"
GOOGLETEST = {
    "tests/a_test.cc": "#include <gtest/gtest.h>\nTEST(Sums, Bad) { EXPECT_EQ(41, 42); }\nTEST(Sums, Good) {}\n"
    "TEST(Sums, Later) { GTEST_SKIP(); }\n",
    "tests/b_test.cc": "#include <gtest/gtest.h>\nTEST(More, Other) {}\n",
    "all.cc": '#include "tests/a_test.cc"\n#include "tests/b_test.cc"\n',
    "CMakeLists.txt": """cmake_minimum_required(VERSION 3.20)
project(calc CXX)
enable_testing()
include(GoogleTest)
add_executable(sums all.cc)
target_link_libraries(sums gtest_main gtest pthread)
gtest_discover_tests(sums DISCOVERY_TIMEOUT 300)
""",
}
PLAYWRIGHT = "node_modules/.bin/playwright test --workers 1"
PLAYWRIGHT_HEAD = 'const { test: it, expect } = require("@playwright/test");\nconst { describe } = it;\n'
MIX = {
    "mix.exs": """defmodule Calc.MixProject do
  use Mix.Project
  def project, do: [app: :calc, version: "0.1.0"]
end
""",
    "test/test_helper.exs": "ExUnit.start(max_failures: 1)\n",
}
ELIXIR = {
    "test/a_test.exs": """defmodule ATest do
  use ExUnit.Case
  describe "sums" do
    test "bad (1+1)", do: assert(41 == 42)
    test "good", do: :ok
    @tag :skip
    test "later", do: :ok
  end
end
""",
    "test/b_test.exs": 'defmodule BTest do\n  use ExUnit.Case\n  test "ö \\"ther\\"", do: :ok\nend\n',
    **MIX,
}
PLAIN = ("good", "bad", "later")
SUITES = {
    "pytest": python(f"{PYTEST} -x"),
    "unittest": python(f"{UNITTEST} discover -f -s tests"),
    "django": python(f"{sys.executable} manage.py test --failfast", DJANGO, ("django",)),
    "tox": python(f"{sys.executable} -m tox -e py --no-list-dependencies", PYTHON | {"tox.ini": TOX}, ("tox",)),
    "jest": javascript("jest --bail -i"),
    "vitest": javascript("vitest run --globals --bail 1 --outputFile=own.json"),
    "mocha": javascript("mocha --bail --no-warnings '*.test.js'"),
    "mocha in parallel": javascript("mocha --bail --parallel --jobs 2 '*.test.js'"),
    "node": javascript("node --test", 'const { describe, it } = require("node:test");\n', by_name=False),
    "playwright": javascript(f"{PLAYWRIGHT} -x", PLAYWRIGHT_HEAD, ("playwright",), by_name=False),
    "mix": Suite(
        "mix test --max-failures 1", ELIXIR, "test/a_test.exs", tuple(f"ATest > {name}" for name in JS_NAMES),
        'test/b_test.exs::BTest > ö "ther"', ("elixir",), excuses=False, by_name=False,
    ),
    "bun": javascript("bun test --bail", needs=("bun",), excuses=False, by_name=False),
    "deno": Suite(
        "deno test --fail-fast", DENO, "a_test.js", PLAIN, "b_test.js::other", ("deno",),
        excuses=False, by_name=False, more={"b_test.js::other > step": "passed"},
    ),
    "go": Suite(
        "go test -vet=off -failfast ./...", GO, "a", ("TestGood", "TestBad", "TestLater"), "b::TestOther", ("go",),
        excuses=False,
    ),
    "cargo": rust("cargo -q test", "cargo"),
    "nextest": rust("cargo nextest run --max-fail 1", "cargo", "nextest"),
    "rspec": Suite(
        "bundle exec rspec", RSPEC, "spec/a_spec.rb", JS_NAMES, 'spec/b_spec.rb::more > ö "ther"', ("ruby",),
    ),
    "minitest": Suite(
        "rake test", MINITEST, "test/a_test.rb", tuple(f"SumsTest::test_{name}" for name in PLAIN),
        "test/b_test.rb::more::is other", ("ruby",),
    ),
    "test-unit": Suite(
        "rake test", TEST_UNIT, "test/a_test.rb", tuple(f"SumsTest::test_{name}" for name in PLAIN),
        "test/b_test.rb::More::test: is other", ("ruby",),
    ),
    "phpunit": Suite(
        "phpunit --stop-on-failure --do-not-cache-result tests", PHP, "tests/SumsTest.php",
        tuple(f"App.SumsTest::test{name.title()}" for name in PLAIN),
        "tests/MoreTest.php::MoreTest::testOther with data set #0", ("php",),
    ),
    "ctest": Suite(
        f"{CMAKE} --stop-on-failure", GOOGLETEST, "tests/a_test.cc", tuple(f"Sums.{name.title()}" for name in PLAIN),
        "tests/b_test.cc::More.Other", ("cmake",), excuses=False, by_name=False,
    ),
}  # fmt: skip


def each_suite():
    return [pytest.param(name, marks=[pytest.mark.toolchain] if SUITES[name].needs else []) for name in SUITES]


def package(**scripts):
    return json.dumps({"scripts": scripts})


def check_contract(folder, suite):
    """Hold a runner to all that Ralph asks of it, in three runs."""
    folder.create(suite.files, *suite.needs)

    whole = folder.run(f"{suite.command} && sort -o later /dev/null", accepted=[str(suite.bad)])
    assert statuses(whole) == suite.everything, whole.output
    assert suite.detail in whole.details[suite.bad]
    assert (whole.ok, (folder.dir / "later").exists()) == (suite.excuses, suite.excuses), whole.output
    assert ("sort -o later" in whole.cut_short) != suite.excuses
    assert {str(case) for case in whole.cases if belongs_to(case, suite.path)} == set(suite.first_file)

    by_file = folder.run(suite.command, only=Selection(files=(suite.path,)))
    assert statuses(by_file) == suite.first_file, by_file.output
    assert by_file.failures == by_file.asserted == [suite.bad]

    if suite.by_name:
        by_name = folder.run(suite.command, only=Selection(cases=(suite.bad,)))
        assert statuses(by_name) == {str(suite.bad): "failed"}, by_name.output
