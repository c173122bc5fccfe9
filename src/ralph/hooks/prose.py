"""Whether a project's checks read its prose. Only where none does may a turn that changed prose alone go unchecked."""

import re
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
from ralph.verify.rules.paths import is_test

_READS_PROSE = re.compile(r"prettier|dprint|deno fmt|oxfmt|spell|typos|markdown|remark|\bvale\b|\.(?:md|rst|adoc)\b")
_NAMES_A_DOCUMENT = r"""[[:alnum:]*]\.(md|markdown|rst|adoc)["']"""
_RUNS_EXAMPLES = r"doctest[-_]glob|include_str!.*\.md"


def is_checked(folder: Path) -> bool:
    """Tell whether a gate, or a rule of the user's, could refuse a change to prose."""
    rules = config.load(folder).rules
    return bool(rules.protected or rules.forbidden or readers(folder))


def readers(folder: Path) -> list[Gate]:
    """Find the gates that may read prose. No gate is run for that."""
    gates = definitions.of_folder(folder, config.load(folder), plan_checks.of(folder)).gates
    tracer = vocabulary.tracer(Survey.of_folder(folder))
    git = Git.require(folder)
    names_a_document = any(map(is_test, _holding(git, _NAMES_A_DOCUMENT)))
    in_tests = names_a_document or not all(map(is_prose, _holding(git, _RUNS_EXAMPLES)))
    return [gate for gate in gates if (in_tests and gate.kind == "tests") or _calls_a_reader(gate, tracer)]


def _calls_a_reader(gate: Gate, tracer: Tracer) -> bool:
    """A program that Ralph does not know may read anything, unless it is a step of the tests."""
    families = {"docs"} if gate.kind == "tests" else {"docs", ""}
    programs = (trace for trace in tracer.walk(gate.command) if not trace.parts)
    return any(each.family in families or _READS_PROSE.search(each.call.text) for each in programs)


def _holding(git: Git, pattern: str) -> list[str]:
    return git.ask("grep", "-IlzE", "--untracked", pattern)[1].split("\0")[:-1]
