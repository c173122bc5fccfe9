"""The command `ralph doctor`."""

import contextlib
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Literal, get_args

import click
from msgspec import Struct

from ralph import agents, config
from ralph.cli import common
from ralph.commands.survey import Survey
from ralph.config import Config, Role
from ralph.config.load import user_file
from ralph.errors import RalphError
from ralph.system import process
from ralph.system.repo.git import Git
from ralph.system.sandbox import Sandbox
from ralph.text import listing
from ralph.views import style

if TYPE_CHECKING:
    from ralph.gates.definitions import Definitions

_OLDEST_GIT = (2, 31)


class Observation(Struct, frozen=True):
    topic: str
    status: Literal["ok", "info", "warning", "error"]
    message: str
    cure: str = ""


@click.command(epilog=common.examples("ralph doctor", "ralph doctor --agent codex --sandbox", "ralph doctor --json"))
@common.agent_options()
@common.json_option
def doctor_command(as_json: bool) -> int:
    """Check what a run needs, and say what it would bill. Spends nothing, and exits 1 if a run could not start."""
    checks = list(_examine(common.project()))
    ok = all(check.status != "error" for check in checks)
    if as_json:
        common.print_json({"ok": ok, "checks": checks})
    else:
        style.show(_lines(checks))
    return 0 if ok else 1


def _examine(folder: Path) -> Iterator[Observation]:
    yield from _guarded("git", lambda: _git(folder))
    try:
        settings = config.load(folder, common.flags())
    except RalphError as error:
        yield Observation("settings", "error", error.cause, error.cure)
        return
    found = [str(path) for path in (folder / config.FILE, user_file()) if path.is_file()]
    yield Observation("settings", "ok", " and ".join(found) or "the defaults; there is no ralph.toml")
    yield from _agents(settings, folder)
    yield from _guarded("gates", lambda: _gates(settings, folder))
    yield from _guarded("sandbox", lambda: _sandbox(settings, folder))
    yield from _forge(folder)


def _guarded(topic: str, checks: Callable[[], Iterator[Observation]]) -> Iterator[Observation]:
    try:
        yield from checks()
    except RalphError as error:
        yield Observation(topic, "error", error.cause, error.cure)


def _git(folder: Path) -> Iterator[Observation]:
    version = process.run(process.Command(["git", "--version"], folder)).stdout.strip().removeprefix("git version ")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST_GIT:
        raise RalphError(f"git {version} is too old.", "Install git {}.{} or later.".format(*_OLDEST_GIT))
    if git := Git.find(folder):
        yield Observation("git", "ok", style.dotted(version, str(git.root)))
    else:
        yield Observation(
            "git", "warning", f"{version}, but this is no repository, as `loop` needs.", "Run `ralph init`."
        )


def _agents(settings: Config, folder: Path) -> Iterator[Observation]:
    uses: dict[tuple[str, str], list[str]] = {}
    for role in get_args(Role):
        choice = settings.choice(role)
        uses.setdefault((choice.agent, choice.model), []).append(role)
    if settings.agent.fallback:
        uses.setdefault((settings.agent.fallback, settings.agent.fallback_model), []).append("fallback")
    for (name, model), roles in uses.items():
        try:
            identity = agents.identify(name, settings, model, folder)
        except RalphError as error:
            yield Observation("agent", "error", error.cause, error.cure)
            continue
        duty = listing(roles) if len(uses) > 1 else ""
        yield Observation(
            "agent", "ok", style.dotted(f"{name} {identity.version}".strip(), model, duty, identity.billing)
        )
        if not identity.reports_cost:
            cure = f'Give `input` and `output` under `[prices."{model or name}"]`, in dollars per million tokens.'
            yield Observation("agent", "warning", f"{name} reports no cost, so `--max-cost` cannot hold.", cure)
        if name == "claude" and "work" in roles and os.geteuid() == 0:
            yield Observation(
                "agent", "warning", "Claude Code refuses unattended work as root.", "Use an ordinary user."
            )
    in_use = {name for name, _ in uses}
    if others := [name for name in agents.installed(settings, folder) if name not in in_use]:
        yield Observation("agent", "info", f"also installed: {listing(others)}")


def _gates(settings: Config, folder: Path) -> Iterator[Observation]:
    from ralph.gates import definitions
    from ralph.verify import diagnosis

    defined = definitions.of_folder(folder, settings)
    if not defined.gates:
        cure = "List them in CLAUDE.md or ralph.toml; `ralph init` does so for the checks that it finds."
        yield Observation("gates", "warning", "There are none yet, so nothing runs the agent's work.", cure)
    installs = _installs(settings, folder)
    for command in *installs, *defined.config.quality.prepare:
        yield Observation("gates", "info", f"first, to set up: {command}")
    for gate in defined.gates:
        problems = definitions.Definitions(settings, (gate,)).problems(folder)
        if problems and installs:
            yield Observation(
                "gates", "warning", problems[0].cause, "If the set-up does not install it, a run will stop."
            )
            continue
        yield from (Observation("gates", "error", problem.cause, problem.cure) for problem in problems)
        if not problems:
            yield Observation(
                "gates", "ok", style.dotted(f"{gate.name}: {gate.command}", "" if gate.required else "optional")
            )
    yield from (Observation("gates", "warning", remark) for remark in defined.remarks + defined.left_out)
    for fault in diagnosis.faults(Survey.of_folder(folder), defined.gates, _last_summaries(folder)):
        yield Observation("gates", "warning", fault.cause, fault.cure)
    yield from _services(defined, folder)


def _installs(settings: Config, folder: Path) -> list[str]:
    """The commands that give the clean room its dependencies."""
    from ralph.system.repo.checkout import Checkout
    from ralph.workspace.installs import InstallPlanner

    git = Git.find(folder)
    tree = git.resolve("HEAD^{tree}") if git else None
    if not (git and tree) or settings.quality.where == "checkout":
        return []
    return [str(each) for each in InstallPlanner(Checkout(git, folder), settings).plan(tree) if each.command]


def _last_summaries(folder: Path) -> dict[str, str]:
    """What each gate reported when it last ran whole."""
    from ralph.journal.events import GateRan
    from ralph.journal.store import Journal

    with contextlib.closing(Journal.of(folder)) as journal:
        events = [record.event for record in journal.read(GateRan, last=200)]
    return {event.name: event.summary for event in events if event.stage in ("baseline", "attempt", "tip")}


def _services(defined: "Definitions", folder: Path) -> Iterator[Observation]:
    from ralph.gates.services import pages

    for service in defined.config.quality.services:
        yield Observation("services", "ok", style.dotted(f"{service.name}: {service.command}", listing(service.pages)))
    if pages.are_wanted(defined.config):
        try:
            pages.check_browser(folder)
            yield Observation("services", "ok", "Chromium starts")
        except RalphError as error:  # a run goes on without the pages of a server that the user did not declare
            yield Observation(
                "services", "warning" if defined.has_detected_service else "error", error.cause, error.cure
            )


def _sandbox(settings: Config, folder: Path) -> Iterator[Observation]:
    Sandbox(settings.sandbox, folder).check()
    if settings.sandbox.enabled:
        yield Observation("sandbox", "ok", "your wrapper command" if settings.sandbox.command else "bubblewrap")
    else:
        yield Observation(
            "sandbox", "info", "off, so agents and gates have your full rights; `--sandbox` confines them"
        )


def _forge(folder: Path) -> Iterator[Observation]:
    from ralph.delivery.diagnosis import diagnose

    yield from (Observation("forge", *each) for each in diagnose(folder))


def _lines(checks: list[Observation]) -> Iterator[style.Line]:
    marks = {"ok": style.PASS, "info": style.SKIP, "warning": style.WARN, "error": style.FAIL}
    width = max(len(check.topic) for check in checks) + 2
    for check in checks:
        yield [marks[check.status], style.bold(check.topic.ljust(width)), check.message]
        if check.cure:
            yield [" " * (width + 2), style.NEXT, check.cure]
