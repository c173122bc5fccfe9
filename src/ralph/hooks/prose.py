"""Whether a project's checks read its prose. Only where none does may a turn that changed prose alone go unchecked."""

from pathlib import Path

from ralph import config
from ralph.commands.survey import Survey
from ralph.commands.trace import Tracer
from ralph.ecosystems import vocabulary
from ralph.gates import definitions
from ralph.gates.gate import Gate
from ralph.hooks.glance import is_prose
from ralph.run.sources import plan_checks
from ralph.system.repo.git import Git
from ralph.verify.rules.paths import is_prose as is_text
from ralph.verify.rules.paths import is_test

_TOOLS = ("prettier", "formatter", "codespell", "typos")  # the known ones that may read more than code
_NAMES_A_DOCUMENT = r"""\.(md|markdown|rst|adoc)["']"""
_RUNS_EXAMPLES = r"doctest[-_]glob|include_str!.*\.md"


def is_checked(folder: Path) -> bool:
    """Tell whether a gate, or a rule of the user's, could refuse a change to prose."""
    rules = config.load(folder).rules
    return bool(rules.protected or rules.forbidden or readers(folder))


def readers(folder: Path) -> list[Gate]:
    """Find the gates that may read prose. No gate is run for that."""
    gates = definitions.of_folder(folder, config.load(folder), plan_checks.of(folder)).gates
    tracer, git = vocabulary.tracer(Survey.of_folder(folder)), Git.require(folder)
    in_tests = any(map(is_test, _holding(git, _NAMES_A_DOCUMENT))) or not all(
        map(is_text, _holding(git, _RUNS_EXAMPLES))
    )
    return [gate for gate in gates if (in_tests and gate.kind == "tests") or _calls_a_reader(gate, tracer)]


def _calls_a_reader(gate: Gate, tracer: Tracer) -> bool:
    """A program that Ralph does not know may read anything, unless it is what runs a gate's tests."""
    programs = [trace for trace in tracer.walk(gate.command) if not trace.parts]
    families = {each.family for each in programs}
    if gate.kind == "tests" and "tests" not in families:
        families.discard("")
    is_named = any(is_prose(word) for each in programs for word in each.call.words)
    return is_named or bool(families & {"", "docs"}) or any(each.tool in _TOOLS for each in programs)


def _holding(git: Git, pattern: str) -> list[str]:
    return git.ask("grep", "-IlzE", "--untracked", pattern)[1].split("\0")[:-1]
