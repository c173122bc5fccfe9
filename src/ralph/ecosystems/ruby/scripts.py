"""Reads Rakefiles."""

import re

from ralph.commands.scripts import EcosystemScripts, Script, embedded, lines, operands
from ralph.commands.shell import Call
from ralph.commands.survey import Survey

# The tasks that libraries define: the class, its task's usual name, and a command that does the same.
_LIBRARY_TASKS = (
    ("RSpec::Core::RakeTask", "spec", "rspec"),
    ("TestTask", "test", "rails test"),
    ("RuboCop::RakeTask", "rubocop", "rubocop"),
)


def _read(here: Survey, call: Call) -> Script | None:
    """Say what `rake TASK` runs: the tasks that it needs, and then the commands in its block."""
    text = here.texts(r"Rakefile|(?:lib/tasks|rakelib|tasks)/[^/]*\.rake")
    rake = "bundle exec rake" if "Gemfile" in here.paths else "rake"
    names = [word for word in operands(call.words) if "=" not in word] or ["default"]
    if len(names) > 1:
        return Script(" ".join(names), lines(here, (f"{rake} {each}" for each in names)))
    (name,) = names
    for library, usual, command in _LIBRARY_TASKS:
        defined = re.findall(rf"""{library}\.(?:new|create)[ (]*(?:[:"']([\w:]+))?""", text)
        if name in [each or usual for each in defined]:
            return Script(
                name=name,
                calls=[each.under(library) for each in lines(here, [command])],
                source=text,
                brings_tools=True,
            )
    calls = []
    header = rf"""^(?P<indent> *)task[ (]+[:"']?{re.escape(name.rpartition(":")[2])}\b["']?(?P<needs>.*)"""
    for task in re.finditer(rf"{header}(?P<body>(?:\n+(?P=indent) +.*)*)", text, re.MULTILINE):
        needs = re.findall(r"\w+(?::\w+)*", re.sub(r"%[iw]|\bdo\b.*|[{#].*", "", task["needs"]))
        needs += re.findall(r"""Rake::Task\[[:"']([\w:]+)""", task["body"])
        calls += lines(here, (f"{rake} {need}" for need in needs))
        calls += embedded(here, task["needs"] + task["body"])
    return Script(
        name="test" if name == "default" else name,
        calls=calls,
        source=text,
        brings_tools=True,
    )


def _dev_server(package: Survey) -> str:
    return "bin/rails server -p $PORT --pid tmp/pids/$PORT.pid" if "bin/rails" in package.paths else ""


SCRIPTS = EcosystemScripts(readers={"rake": _read}, dev_server=_dev_server)
