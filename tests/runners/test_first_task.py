"""A project that `ralph init` alone has set up takes a task to a proven commit."""

import json
import shlex

import pytest

from support.project import story, work
from support.runners import JVM_OPTIONS, MIX, install, maven_files

JAVA_TEST = """package x;
public class {0}Test {{
    @org.junit.Test public void works() {{ org.junit.Assert.assertEquals({1}, Calc.{2}()); }}
}}
"""
PHP_TEST = """<?php
require_once __DIR__ . '/../src/calc.php';
class {0}Test extends PHPUnit\\Framework\\TestCase {{
    public function testWorks() {{ $this->assertSame({1}, {2}()); }}
}}
"""
RUBY_TEST = 'require "calc"\n\nRSpec.describe "{0}" do\n  it("works") {{ expect({0}).to eq({1}) }}\nend\n'
ELIXIR_TEST = 'defmodule {0}Test do\n  use ExUnit.Case\n\n  test "works" do\n    assert Calc.{2}() == {1}\n  end\nend\n'
C_TEST = "#include <assert.h>\nint {0}(void);\nint main(void) {{\n  assert({0}() == {1});\n  return 0;\n}}\n"
C_BUILD = "cmake_minimum_required(VERSION 3.20)\nproject(calc C)\nenable_testing()\nadd_library(calc src/calc.c)\n"
C_TARGET = "add_executable({0} tests/{0}.c)\ntarget_link_libraries({0} calc)\nadd_test(NAME {0} COMMAND {0})\n"


def maven():
    source = (
        "package x;\npublic class Calc {\n  static int one() { return 1; }\n  static int answer() { return 0; }\n}\n"
    )
    files = {"src/main/java/x/Calc.java": source, "src/test/java/x/OneTest.java": JAVA_TEST.format("One", 1, "one")}
    return files | maven_files(), {"src/test/java/x/AnswerTest.java": JAVA_TEST.format("Answer", 42, "answer")}


def ruby():
    source = "def one\n  1\nend\n\ndef answer\n  return 0\nend\n"
    files = {"lib/calc.rb": source, "spec/one_spec.rb": RUBY_TEST.format("one", 1)}
    return files, {"spec/answer_spec.rb": RUBY_TEST.format("answer", 42)}


def php():
    files = {
        "src/calc.php": "<?php\nfunction one() { return 1; }\nfunction answer() { return 0; }\n",
        "tests/OneTest.php": PHP_TEST.format("One", 1, "one"),
        "phpunit.xml": '<phpunit><testsuites><testsuite name="all"><directory>tests</directory></testsuite>'
        "</testsuites></phpunit>\n",
    }
    return files, {"tests/AnswerTest.php": PHP_TEST.format("Answer", 42, "answer")}


def elixir():
    source = "defmodule Calc do\n  def one, do: 1\n\n  def answer do\n    0\n  end\nend\n"
    files = {"lib/calc.ex": source, "test/one_test.exs": ELIXIR_TEST.format("One", 1, "one"), ".gitignore": "_build\n"}
    added = {"test/answer_test.exs": ELIXIR_TEST.format("Answer", 42, "answer")}
    return files | MIX, added | {"lib/calc.ex": source.replace("0", "42")}


def cmake():
    build = C_BUILD + C_TARGET.format("one_test")
    files = {
        "src/calc.c": "int one(void) { return 1; }\nint answer(void) { return 0; }\n",
        "tests/one_test.c": C_TEST.format("one", 1),
        "CMakeLists.txt": build,
    }
    added = {
        "tests/answer_test.c": C_TEST.format("answer", 42),
        "CMakeLists.txt": build + C_TARGET.format("answer_test"),
    }
    return files, added


@pytest.mark.toolchain
@pytest.mark.parametrize(
    ("example", "proof"),
    [
        (maven, "x.AnswerTest::works"),
        (ruby, "spec/answer_spec.rb::answer > works"),
        (php, "tests/AnswerTest.php::AnswerTest::testWorks"),
        (elixir, "test/answer_test.exs::AnswerTest > works"),
        (cmake, "answer_test"),
    ],
)
def test_one_task(project, monkeypatch, example, proof):
    install(monkeypatch, project.dir, example.__name__)
    project.env["JAVA_TOOL_OPTIONS"] = JVM_OPTIONS
    files, added = example()
    project.write(files)
    project.git("init", "-q", "-b", "main")
    assert project.ralph("init", "--skip-claude").returncode == 0
    project.write({"plans/TASKS.json": json.dumps({"project": "Calc", "userStories": [story(1)]})})
    project.git("add", "-A")
    project.git("commit", "-qm", "Plan")

    source = next(iter(files))
    added.setdefault(source, files[source].replace("return 0", "return 42"))
    project.agent(work("\n".join(f"printf %s {shlex.quote(text)} > {path}" for path, text in added.items())))
    run = project.loop()
    assert run.returncode == 0 and f"{proof} went from red to green" in run.output
    assert project.status()["tasks"][0]["evidence"] == "proven"
    assert "42" in project.git("show", f"HEAD:{source}")
