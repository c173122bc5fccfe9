"""The command `ralph doctor`."""

import contextlib
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, get_args

import click
from msgspec import Struct
from packaging.version import Version

from ralph import agents, config
from ralph.cli import common
from ralph.commands.survey import Survey
from ralph.config import Config, Role
from ralph.config.load import user_file
from ralph.delivery.forges.tokens import NoToken
from ralph.delivery.hosted_repo import HostedRepo
from ralph.errors import RalphError
from ralph.gates import definitions
from ralph.gates.definitions import Definitions
from ralph.gates.services import pages
from ralph.journal.events import GateRan
from ralph.journal.store import Journal
from ralph.system import process
from ralph.system.repo.checkout import Checkout
from ralph.system.repo.git import Git
from ralph.system.sandbox import Sandbox
from ralph.text import listing
from ralph.verify import diagnosis
from ralph.views.style import dotted
from ralph.workspace.installs import InstallPlanner

_OLDEST_GIT = Version("2.31")


Status = Literal["ok", "info", "warning", "error"]
Found = Iterator[tuple[Status, str] | tuple[Status, str, str]]  # each with its message, and maybe a cure


class Observation(Struct, frozen=True):
    topic: str
    status: Status
    message: str
    cure: str = ""


@click.command
@common.agent_options()
@common.json_option
def doctor_command(as_json: bool) -> int:
    """Check what a run needs, and say what it would bill. Spends nothing, and exits 1 if a run could not start.

    Examples:
      ralph doctor
      ralph doctor --agent codex --sandbox
      ralph doctor --json
    """
    checks = list(_examine(common.project()))
    ok = all(check.status != "error" for check in checks)
    common.present(as_json, "checks.doctor", {"ok": ok, "checks": checks})
    return 0 if ok else 1


def _examine(folder: Path) -> Iterator[Observation]:
    yield from _observed("git", _git(folder))
    try:
        settings = config.load(folder, common.flags())
    except RalphError as error:
        yield Observation("settings", "error", error.cause, error.cure)
        return
    found = [str(path) for path in (folder / config.FILE, user_file()) if path.is_file()]
    yield Observation("settings", "ok", " and ".join(found) or "the defaults; there is no ralph.toml")
    yield from _observed("agent", _agents(settings, folder))
    try:
        defined = definitions.of_folder(folder, settings)
    except RalphError as error:
        yield Observation("gates", "error", error.cause, error.cure)
    else:
        yield from _observed("gates", _gates(defined, settings, folder))
        yield from _observed("services", _services(defined, folder))
    yield from _observed("sandbox", _sandbox(settings, folder))
    yield from _observed("forge", _forge(folder))


def _observed(topic: str, found: Found) -> Iterator[Observation]:
    try:
        for each in found:
            yield Observation(topic, *each)
    except RalphError as error:
        yield Observation(topic, "error", error.cause, error.cure)


def _git(folder: Path) -> Found:
    version = process.run(process.Command(["git", "--version"], folder)).stdout.strip().removeprefix("git version ")
    if Version(re.findall(r"\d+\.\d+", version)[0]) < _OLDEST_GIT:
        yield "error", f"git {version} is too old.", f"Install git {_OLDEST_GIT} or later."
    elif git := Git.find(folder):
        yield "ok", dotted(version, str(git.root))
    else:
        yield "warning", f"{version}, but this is no repository, as `loop` needs.", "Run `ralph init`."


def _agents(settings: Config, folder: Path) -> Found:
    uses = defaultdict(list)
    for role in get_args(Role):
        choice = settings.choice(role)
        uses[choice.agent, choice.model].append(role)
    if settings.agent.fallback:
        uses[settings.agent.fallback, settings.agent.fallback_model].append("fallback")
    for (name, model), roles in uses.items():
        try:
            identity = agents.identify(name, settings, model, folder)
        except RalphError as error:
            yield "error", error.cause, error.cure
            continue
        duty = listing(roles) if len(uses) > 1 else ""
        yield "ok", dotted(f"{name} {identity.version}".strip(), model, duty, identity.billing)
        if not identity.reports_cost:
            cure = f'Give `input` and `output` under `[prices."{model or name}"]`, in dollars per million tokens.'
            yield "warning", f"{name} reports no cost, so `--max-cost` cannot hold.", cure
        if name == "claude" and "work" in roles and os.geteuid() == 0:
            yield "warning", "Claude Code refuses unattended work as root.", "Use an ordinary user."
    in_use = {name for name, _ in uses}
    if others := [name for name in agents.installed(settings, folder) if name not in in_use]:
        yield "info", f"also installed: {listing(others)}"


def _gates(defined: Definitions, settings: Config, folder: Path) -> Found:
    if not defined.gates:
        cure = "Ralph finds checks as the project gains them. You can also list yours in CLAUDE.md or ralph.toml."
        yield "warning", "There are none yet, so nothing runs the agent's work.", cure
    installs = _installs(settings, folder)
    for command in *installs, *defined.config.quality.prepare:
        yield "info", f"first, to set up: {command}"
    for gate in defined.gates:
        match Definitions(settings, (gate,)).problems(folder):
            case [problem] if installs:
                yield "warning", problem.cause, "If the set-up does not install it, a run will stop."
            case [problem]:
                yield "error", problem.cause, problem.cure
            case _:
                yield "ok", dotted(f"{gate.name}: {gate.command}", "" if gate.required else "optional")
    for remark in defined.remarks + defined.left_out:
        yield "warning", remark
    for fault in diagnosis.faults(Survey.of_folder(folder), defined.gates, _last_summaries(folder)):
        yield "warning", fault.cause, fault.cure


def _installs(settings: Config, folder: Path) -> list[str]:
    """List the commands that give the clean room its dependencies."""
    git = Git.find(folder)
    if git and settings.quality.where != "checkout" and (tree := git.resolve("HEAD^{tree}")):
        return [str(each) for each in InstallPlanner(Checkout(git, folder), settings).plan(tree) if each.command]
    return []


def _last_summaries(folder: Path) -> dict[str, str]:
    """Tell what each gate reported when it last ran whole."""
    with contextlib.closing(Journal.of(folder)) as journal:
        events = [record.event for record in journal.read(GateRan, last=200)]
    return {event.name: event.summary for event in events if event.stage in ("baseline", "attempt", "tip")}


def _services(defined: Definitions, folder: Path) -> Found:
    for service in defined.config.quality.services:
        yield "ok", dotted(f"{service.name}: {service.command}", listing(service.pages))
    if pages.are_wanted(defined.config):
        try:
            pages.check_browser(folder)
            yield "ok", "Chromium starts"
        except RalphError as error:  # a run goes on without the pages of a server that the user did not declare
            yield "warning" if defined.has_detected_service else "error", error.cause, error.cure


def _sandbox(settings: Config, folder: Path) -> Found:
    Sandbox(settings.sandbox, folder).check()
    if settings.sandbox.enabled:
        yield "ok", "your wrapper command" if settings.sandbox.command else "bubblewrap"
    else:
        yield "info", "off, so agents and gates have your full rights; `--sandbox` confines them"


def _forge(folder: Path) -> Found:
    """Try the token's permissions and a push, if there is a remote. Nothing is an error: a loop needs no forge."""
    git = Git.find(folder)
    if not (git and git("remote")):
        return
    try:
        repo = HostedRepo(folder, wait=_give_up)
        for warning in repo.warnings:
            yield "warning", warning
        try:
            repository = repo.location.repository
        except RalphError as error:
            yield "info", error.cause, error.cure
            return
        warnings = repo.probe("write" if repo.is_set_up else "none")
        repo.rehearse_push()
        yield "ok", dotted(repo.forge.client.service.name, repository, f"as {repo.forge.me}")
        for warning in warnings:
            yield "warning", warning
    except NoToken as error:
        yield "info", f"{error.cause} Only pull requests need one.", error.cure
    except RalphError as error:
        yield "warning", f"No pull request can be made. {error.cause}", error.cure


def _give_up(seconds: float, reason: str) -> None:
    raise RalphError(f"{reason}.", "Try again later.")
