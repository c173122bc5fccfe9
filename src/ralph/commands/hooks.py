"""Reads the hooks of pre-commit."""

import re

from ralph.commands.scripts import Script, operands
from ralph.commands.shell import Call
from ralph.commands.survey import Survey

_HOOK = re.compile(r"(?ms)^[ -]*id: *[\"']?([\w.-]+)(.*?)(?=^[ -]*(?:id|repo):|\Z)")


def pre_commit_hooks(project: Survey) -> dict[str, Call]:
    """Give, for the id of each hook, a call of the tool that the id or its `entry` names."""
    hooks = {}
    for name, settings in _HOOK.findall(project.text(".pre-commit-config.yaml")):
        entry = re.search(r"(?m)^ *entry: *[\"']?(\w[^\"'\n]*)", settings)
        command = entry[1] if entry else re.sub(r"-(check|format|lint|vet|fmt)$", r" \1", name)
        if not re.search("manual|docker", name + settings):
            words = command.replace("golangci lint", "golangci-lint").split()
            hooks[name] = Call(tuple(words)).under(f"the hook {name}")
    return hooks


def read_pre_commit(here: Survey, call: Call) -> Script | None:
    """Say what `pre-commit run` runs. It installs the tools itself, so none of them can be taken out of it."""
    verb, *asked = operands(call.words, ("--color", "--hook-stage", "--from-ref", "--to-ref")) or ["run"]
    if verb != "run":
        return Script("install")
    calls = [each for name, each in pre_commit_hooks(here.project).items() if not asked or name in asked]
    if not {"-a", "--all-files"}.intersection(call.words):
        calls = [each.under("a run on only some files") for each in calls]
    return Script("lint", calls, is_isolated=True, brings_tools=True)
