"""Rakefiles."""

import re

from ralph.commands.survey import Survey
from ralph.gates.detection import shell
from ralph.gates.detection.scripts.model import Script, embedded_commands, operands
from ralph.gates.detection.shell import Call

# The tasks that libraries define: the class, its task's usual name, and a command that does the same.
_LIBRARY_TASKS = (
    ("RSpec::Core::RakeTask", "spec", "rspec"),
    ("TestTask", "test", "rails test"),
    ("RuboCop::RakeTask", "rubocop", "rubocop"),
)


def read(here: Survey, words: list[str]) -> Script | None:
    """What `rake TASK` runs: the tasks that it needs, and then the commands in its block."""
    text = "\n".join(map(here.text, here.find(r"Rakefile|(?:lib/tasks|rakelib|tasks)/[^/]*\.rake")))
    names = [word for word in operands(words) if "=" not in word] or ["default"]
    if len(names) > 1:
        return Script(" ".join(names), [_call(here, name) for name in names])
    name = names[0]
    for library, usual, command in _LIBRARY_TASKS:
        defined = re.findall(rf"""{library}\.(?:new|create)[ (]*(?:[:"']([\w:]+))?""", text)
        if name in [each or usual for each in defined]:
            return Script(name, [Call(tuple(command.split()), here.place, is_certain=False)], brings_tools=True)
    calls = []
    header = rf"""^(?P<indent> *)task[ (]+[:"']?{re.escape(name.rpartition(":")[2])}\b["']?(?P<needs>.*)"""
    for task in re.finditer(rf"{header}(?P<body>(?:\n+(?P=indent) +.*)*)", text, re.MULTILINE):
        needs = re.findall(r"\w+(?::\w+)*", re.sub(r"%[iw]|\bdo\b.*|[{#].*", "", task["needs"]))
        needs += re.findall(r"""Rake::Task\[[:"']([\w:]+)""", task["body"])
        calls += [_call(here, need) for need in needs]
        calls += shell.calls("\n".join(embedded_commands(task["needs"] + task["body"])), here.place)
    return Script("test" if name == "default" else name, calls, brings_tools=True)


def _call(here: Survey, task: str) -> Call:
    bundle = ("bundle", "exec") if "Gemfile" in here.paths else ()
    return Call((*bundle, "rake", task), here.place)
