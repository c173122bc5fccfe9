"""What counts as a check, according to one tree: never the attempt's own, which could say anything."""

import functools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import asdict, replace

from ralph import config as settings
from ralph.commands.survey import Survey
from ralph.config import Config
from ralph.config.load import parse
from ralph.config.section import Section
from ralph.ecosystems.results import Result
from ralph.errors import RalphError
from ralph.gates import baseline, blocks, result_cache
from ralph.gates.detection import detect
from ralph.gates.detection.model import FAMILIES, Detected, LeftOut, needs, sentences
from ralph.gates.gate import Gate
from ralph.system import files, process
from ralph.system.repo.checkout import Checkout
from ralph.system.repo.git import Git
from ralph.text import decoded

_SOURCES = (settings.FILE, blocks.FILE, baseline.FILE)
_PYTHON_TOOL = re.compile(r"(\S*python[\d.]*) -m (pytest|ruff|mypy|pyright|flake8|pylint|black|bandit|coverage|tox)\b")

_Sources = dict[str, bytes | None]
S = TypeVar("S", bound=Section)


class Definitions(Struct, frozen=True):
    config: Config
    gates: tuple[Gate, ...]
    accepted: baseline.Accepted = {}
    remarks: tuple[str, ...] = ()  # on built-in gates that were asked for, and have nothing to check
    left_out: tuple[str, ...] = ()  # each names a check of the project that Ralph does not run, with why and the cure
    has_detected_service: bool = False  # the service in `config` is a dev server that the user did not declare

    def accepted_for(self, gate: Gate) -> Sequence[str]:
        return self.accepted.get(gate.name, ())

    def unaccepted(self, gate: Gate, result: Result) -> Counter[str]:
        """Count what is red at a gate and not accepted."""
        return baseline.unaccepted(result, self.accepted_for(gate))

    def problems(self, folder: Path) -> list[RalphError]:
        """The required gates that cannot run for want of a tool."""
        return [
            not_installed(gate, tool)
            for gate in self.gates
            if gate.required and (tool := gate.missing or gate.missing_program(folder) or _missing_module(gate, folder))
        ]


def not_installed(gate: Gate, tool: str) -> RalphError:
    return RalphError(
        f"The gate `{gate.name}` needs `{tool}`, which is not installed.",
        "Install the project's dependencies or activate its environment; in a worktree, `[worktree] setup` does that. "
        "Or change the gate in ralph.toml or CLAUDE.md.",
    )


def of_folder(folder: Path, config: Config, checks: Sequence[str] = ()) -> Definitions:
    """Read the definitions from the files as they are on disk."""
    return _define(config, files.read(folder / blocks.FILE), checks, Survey.of_folder(folder), folder)


class DefinitionReader:
    """Reads the definitions of any tree of a checkout."""

    def __init__(self, checkout: Checkout, config: Config, checks: Sequence[str]) -> None:
        self._checkout = checkout
        self._config = config
        self._checks = checks
        self._known: dict[str, Definitions] = {}  # by the code of a tree

    def at(self, tree: str) -> Definitions:
        checkout = self._checkout
        code = result_cache.code_of(checkout, tree, including=checkout.relative(baseline.FILE))
        if code not in self._known:
            filed, untracked = self._at_start
            held = sources(checkout, tree)
            found = {name: held[name] or untracked.get(name) for name in _SOURCES}
            wanted = parse(held[settings.FILE] or b"")
            config = replace(
                self._config,
                quality=_rebased(self._config.quality, filed.quality, wanted.quality),
                rules=_rebased(self._config.rules, filed.rules, wanted.rules),
            )
            defined = _define(config, found[blocks.FILE], self._checks, survey_of(checkout, tree), checkout.folder)
            self._known[code] = replace(defined, accepted=baseline.parse(found[baseline.FILE]))
        return self._known[code]

    @functools.cached_property
    def _at_start(self) -> tuple[Config, _Sources]:
        """The settings in the project's file, and the sources that git does not hold."""
        held = sources(self._checkout, self._checkout.indexed())
        untracked = {name: files.read(self._checkout.folder / name) for name in _SOURCES if held[name] is None}
        try:
            return parse(held[settings.FILE] or b""), untracked
        except RalphError:  # an unfinished attempt broke the file, so the settings did not come from it
            return Config(), untracked


def sources(checkout: Checkout, tree: str) -> _Sources:
    """Read the files of a tree that define its gates. CLAUDE.md is often a link to AGENTS.md."""
    return {name: checkout.git.read(tree, checkout.relative(name), follow_links=True) for name in _SOURCES}


def _rebased(loaded: S, filed: S, wanted: S) -> S:
    """Take from `wanted` what came from the project's file. What a flag or the user's own file set stays."""
    names = (name for name in loaded.__struct_fields__ if getattr(loaded, name) == getattr(filed, name))
    return replace(loaded, **{name: getattr(wanted, name) for name in names})


def survey_of(checkout: Checkout, tree: str) -> Survey:
    return Survey.of_tree(checkout.git, tree, checkout.folder)


@functools.cache
def _before_ralph(folder: Path) -> Survey:
    """Survey the project as it was before the commit that first declared gates, or as of HEAD if none has yet."""
    git = Git.find(folder)
    if not git or not (head := git.resolve("HEAD")):
        return Survey.of_folder(folder)
    files = (str(folder / name) for name in (settings.FILE, blocks.FILE))
    declares = r"RALPH:CHECKS:START|^\[+quality"
    commits = git("log", "--format=%H", "--no-textconv", "-i", "-G", declares, "HEAD", "--", *files).split()
    if commits:
        head = git.resolve(f"{commits[-1]}^") or commits[-1]
    return Survey.of_tree(git, head, folder)


def _define(config: Config, guide: bytes | None, checks: Sequence[str], project: Survey, origin: Path) -> Definitions:
    quality = config.quality
    declared = (*(blocks.checks(decoded(guide or b"")) or ()), *quality.checks)
    gates = [Gate(**asdict(check)) for check in declared]
    families = [name for name in quality.gates if name in FAMILIES]
    if families:
        gates += detect.named(project, families)
    idle = [name for name in families if not any(detect.stands_for(gate, name) for gate in gates)]
    found = Detected()
    if quality.detect:
        found = detect.detect(project, gates, quality.prepare, lambda: _before_ralph(origin))
    prepare = (*quality.prepare, *found.prepare) if gates or not quality.prepare else quality.prepare
    gates += [gate for gate in found.gates if not gate.missing]
    gates += [Gate(name=command, command=command) for command in checks]
    cure = "Install the dependencies or activate the environment, and start again."
    left_out = [LeftOut(gate.command, needs(gate.missing), cure) for gate in found.gates if gate.missing]
    left_out += found.left_out
    services = quality.services or found.dev_servers
    if services != quality.services and len(services) > 1:
        cure = "Declare those that the app needs as `[[quality.services]]` in ralph.toml."
        left_out += [LeftOut(each.command, "is one of several dev servers", cure) for each in services]
        services = ()
    skipped = {"tests": quality.skip_tests, "security": quality.skip_security}
    chosen = (
        replace(gate, required=False) if {gate.name, gate.family} & set(quality.optional) else gate
        for gate in gates
        if not skipped.get(gate.kind)
    )
    return Definitions(
        replace(config, quality=replace(quality, prepare=tuple(dict.fromkeys(prepare)), services=services)),
        tuple(_distinct(chosen)),
        remarks=tuple(f"The gate `{name}` has nothing to check in this project yet." for name in idle),
        left_out=tuple(sentences(left_out)),
        has_detected_service=services != quality.services,
    )


def _distinct(gates: Iterable[Gate]) -> Iterator[Gate]:
    """Each command once, at its strictest, and each under a name of its own."""
    by_command: dict[str, Gate] = {}
    for gate in gates:
        first = by_command.setdefault(gate.command, gate)
        paths = first.paths and gate.paths and tuple(dict.fromkeys(first.paths + gate.paths))
        by_command[gate.command] = replace(first, required=first.required or gate.required, paths=paths)
    seen: Counter[str] = Counter()
    for gate in by_command.values():
        seen[gate.name] += 1
        number = seen[gate.name]
        yield gate if number == 1 else replace(gate, name=f"{gate.name} ({number})")


def _missing_module(gate: Gate, folder: Path) -> str:
    started = _PYTHON_TOOL.match(gate.body)
    if not started or not (folder / gate.folder).is_dir():
        return ""
    python, module = started.groups()
    probe = f"import importlib.util as u, sys; sys.exit(42 * (not u.find_spec('{module}')))"
    outcome = process.run(process.Command(["sh", "-c", f'{python} -c "{probe}"'], folder / gate.folder))
    return module if outcome.code == 42 else ""
