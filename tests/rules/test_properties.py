"""The readers take any text, and a file that only moved has lost nothing."""

from pathlib import Path
from types import SimpleNamespace

from hypothesis import given, settings
from hypothesis import strategies as st

from ralph.commands.survey import Survey
from ralph.system.repo.diff import Edit, File
from ralph.verify.rules import commands, fixtures, own
from ralph.verify.rules import settings as tool_settings
from ralph.verify.rules.assertions import comparison

CODE = ["test_a.py", "a.test.ts", "a_test.go", "src/a.rs", "ATest.java", "ATest.kt", "a_spec.rb"]
CODE += ["ATests.cs", "ATest.php", "a_test.c", "a_test.cc", "a.bats", "a_test.exs"]
SETTINGS = ["Makefile", "package.json", "pyproject.toml", "tox.ini", "jest.config.js", ".gitlab-ci.yml", "ralph.toml"]
WORDS = """( ) () [ ] [] { } {} , ; : . = := => ! # | "a" ' ` / a 1 test it describe each only expect assert assert_eq
def func fn function mod const let if else for in of range try catch match return import require #[test] TestA t.Run
t.Error forEach jest.mock on: jobs: run: - hooks: [tool.ruff] [pytest] addopts "scripts" test: workflows: env:
<?php class void @Test [Fact] TEST do end -> #if $a"""
texts = st.lists(st.sampled_from([*WORDS.split(), "\n", "\n    ", "\n\t"]), max_size=14).map(" ".join)


def survey(file):
    return Survey(Path(), lambda: [file.path], {file.path: file.text.encode()}.get)


def weakenings(*edits):
    edits = list(edits)
    old, new = map(survey, edits[0])
    around = SimpleNamespace(old=old, new=new, how_run=lambda _: [""], is_in_use=lambda *_: True)
    around.left_out = lambda *_: ""
    return [
        *comparison.compare(edits).weakenings(),
        *fixtures.weakenings(edits),
        *own.weakenings(edits),
        *commands.weakenings(edits, around),
        *tool_settings.weakenings(edits, around),
    ]


@settings(max_examples=400)
@given(st.sampled_from(CODE + SETTINGS), texts, texts)
def test_any_change_is_reported_in_its_own_file(path, old, new):
    found = weakenings(Edit(File(path, "1", old), File(path, "2", new)))
    assert {weakening.path for weakening in found} <= {path}


@settings(max_examples=300)
@given(st.sampled_from(CODE), texts)
def test_a_move_loses_nothing(path, text):
    assert weakenings(Edit(File(path, "1", text), File(f"moved/{path}", "1", text))) == []
