"""What holds for every command."""

import json
import re
import shlex

import click
import pytest

from ralph.cli.main import cli
from support.project import RALPH, work
from support.tmux import Tmux


def walk(group=cli, path="ralph"):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        yield f"{path} {name}", command
        if isinstance(command, click.Group):
            yield from walk(command, f"{path} {name}")


def examples(command):
    return re.findall(r"^  (.+)", command.epilog or "", re.MULTILINE)


def options():
    found = ((path, param) for path, command in walk() for param in command.params)
    return [(path, param) for path, param in found if isinstance(param, click.Option) and not param.hidden]


def test_each_command_has_a_summary_and_examples_of_itself():
    for path, command in walk():
        assert command.help and examples(command), path
        assert all(path in example for example in examples(command)), path


def test_each_option_is_explained_in_a_sentence():
    assert [(path, each.opts) for path, each in options() if not re.fullmatch(r"\S.*\.", each.help or "")] == []


def test_an_option_takes_the_same_kind_of_value_everywhere():
    kinds = {}
    for _, option in options():
        name = max(option.opts, key=len)
        kinds.setdefault(name, set()).add("flag" if option.is_flag else option.metavar or option.type.name.upper())
    inherited = {"--sessions"}  # a flag after `analytics costs` and a number after `analytics dashboard`
    assert {name: kind for name, kind in kinds.items() if len(kind) > 1 and name not in inherited} == {}


def test_outside_a_project_each_command_works_or_says_what_to_do(project, typed):
    project.env["BROWSER"] = "true"
    project.forks = False  # each command must import all that it needs
    for path, command in walk():
        if not isinstance(command, click.Group) and path.removeprefix("ralph ") not in (
            "browse",
            "demo",
            "init",
            "run",
            "ui",
        ):
            output = typed(examples(command)[0], code=None)
            assert "has the options" not in output and "\x1b" not in output, path
            assert not output.startswith("Error:") or len(output.splitlines()) >= 2, f"{path} names no cure"


def test_json_is_all_that_goes_to_stdout(project, quick, typed):
    quick()
    project.agent(work("touch done.txt"))
    typed("ralph loop --skip-review")
    needs = {"ralph checkpoint show": ["US-001"], "ralph checkpoint restore": ["US-001"]}
    needs["ralph checkpoint diff"] = ["main", "US-001"]
    for path, option in options():
        if "--json" in option.opts and not path.startswith("ralph fleet"):
            typed(f"{path} {shlex.join(needs.get(path, []))} --json --verbose > ../output.json")
            assert isinstance(json.loads(project.read("../output.json")), dict | list), path


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("stauts", "Did you mean `status`?"),
        ("help", "ralph --help"),
        ("status --jsno", "`ralph status --help` has the options"),
        ("analytics", "dashboard"),
        ("zzz", "`ralph --help` lists them."),
        ("doctor --agent zzz", "claude"),
        ("loop 0", "a whole number >= 1"),
        ("loop 3 -m 4", "`loop.max_iterations` twice"),
        ("loop --worktree --in-place", "`loop.workspace` twice"),
        ("loop plan --phase build", "The phase is given twice"),
    ],
)
def test_a_mistake_exits_1_with_its_cure(quick, typed, line, said):
    quick()
    assert said in typed(f"ralph {line}", 1)


@pytest.mark.parametrize("no_color", ["", "1"])
def test_an_error_is_red_on_a_terminal_unless_colour_is_off(project, no_color):
    with Tmux(project, "env", f"NO_COLOR={no_color}", RALPH, "status", "--jsno") as terminal:
        terminal.shows("Error:", "exit code 1")
        assert ("\x1b[31m" in terminal("capture-pane", "-p", "-e")) == (not no_color)
