"""Agents by name: the built-in ones, ACP agents, plug-ins, and tables under `[agents]`."""

import importlib.metadata
import pkgutil
import sys
from pathlib import PurePath

from msgspec.structs import replace

from ralph.agents.acp.adapter import Acp
from ralph.agents.adapter import Adapter
from ralph.agents.custom import Custom
from ralph.agents.programs import BUILT_IN, READY, TABLES, Program
from ralph.config import Config
from ralph.config.agent import CommandLine
from ralph.errors import RalphError
from ralph.system import template
from ralph.text import nearest, one_line

ENTRY_POINTS = "ralph.agents"


def names(config: Config) -> list[str]:
    return list({**BUILT_IN, **READY, **_plug_ins(), **config.agents})


def find(name: str, config: Config) -> Adapter:
    """Return the adapter for a name. A table with a command comes first, then Ralph's own, a plug-in, an ACP agent."""
    own = config.agents.get(name)
    if own and own.acp:
        if own.command or own.read_only_command or own.stream:
            raise RalphError(
                f"`[agents.{name}]` has `acp`, so it cannot have `command`, `read_only_command` or `stream`.",
                "Remove one or the other.",
            )
        return _acp(name, own.acp)
    if own is None or not own.command:
        if adapter := _load(name):
            return adapter
        if known := READY.get(name):
            return _acp(name, f"{known.command}{known.on_linux}" if sys.platform == "linux" else known.command)
        if own:
            raise RalphError(
                f"`[agents.{name}]` has no `command`.",
                "Give it the command line that runs the agent, or `acp` for one that speaks that protocol.",
            )
        raise RalphError(f"There is no agent `{one_line(name)}`.", nearest(name, names(config)))
    like = _load(own.stream or name)
    if like is None and own.stream not in ("", "text"):
        cure = nearest(own.stream, ["text", *BUILT_IN, *_plug_ins()])
        raise RalphError(f"`agents.{name}.stream` cannot be `{one_line(own.stream)}`.", cure)
    return Custom(name, own, like)


def _acp(name: str, command: CommandLine) -> Acp:
    """Recognise the program of a command. It may follow a launcher, as in `npx opencode-ai acp`."""
    key = f"agents.{name}.acp"
    words = [PurePath(word).name.partition("@")[0] for word in template.words(command, key)]
    candidates = (TABLES["aliases"].get(word, word) for word in (name, *words))
    known = next((READY[each] for each in candidates if each in READY), Program())
    return Acp(replace(known, command=command), key, _load(known.like) if known.like else None)


def _plug_ins() -> dict[str, str]:
    return {entry.name: f"{entry.module}:{entry.attr}" for entry in importlib.metadata.entry_points(group=ENTRY_POINTS)}


def _load(name: str) -> Adapter | None:
    if known := BUILT_IN.get(name):
        adapter: Adapter = pkgutil.resolve_name(known.adapter)(known, name)
        return adapter
    target = _plug_ins().get(name)
    if target is None:
        return None
    cure = "Update or remove its package. docs/agents.md shows how an adapter is written."
    try:
        adapter = pkgutil.resolve_name(target)()
    except Exception as error:  # a plug-in can fail in any way
        raise RalphError(f"The agent `{name}` ({target}) could not be loaded: {error!r}.", cure) from error
    if not isinstance(adapter, Adapter) or not hasattr(adapter, "program"):
        raise RalphError(f"The agent `{name}` ({target}) is not a `ralph.plugins.Adapter` with a `program`.", cure)
    return adapter
