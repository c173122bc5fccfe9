"""Agents by name: the built-in ones, ACP agents, plug-ins, and tables under `[agents]`."""

import pkgutil
import sys
from importlib.metadata import EntryPoint, entry_points
from pathlib import PurePath

from msgspec.structs import replace

from ralph.agents.acp.adapter import Acp
from ralph.agents.adapter import Adapter
from ralph.agents.custom import Custom
from ralph.agents.programs import BUILT_IN, READY, TABLES, Program
from ralph.config import Config
from ralph.config.agent import CommandLine, CustomAgent
from ralph.errors import RalphError
from ralph.system import template
from ralph.text import nearest, one_line


def names(config: Config) -> list[str]:
    return list({**BUILT_IN, **READY, **_plug_ins(), **config.agents})


def find(name: str, config: Config) -> Adapter:
    """Return the adapter for a name. A table with a command comes first, then Ralph's own, a plug-in, an ACP agent."""
    own = config.agents.get(name, CustomAgent())
    if own.acp:
        if own.command or own.read_only_command or own.stream:
            raise RalphError(
                f"`[agents.{name}]` has `acp`, so it cannot have `command`, `read_only_command` or `stream`.",
                "Remove one or the other.",
            )
        return _acp(name, own.acp)
    if not own.command:
        if adapter := _load(name):
            return adapter
        if known := READY.get(name):
            return _acp(name, f"{known.command}{known.on_linux}" if sys.platform == "linux" else known.command)
        if name in config.agents:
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


def _plug_ins() -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in entry_points(group="ralph.agents")}


def _load(name: str) -> Adapter | None:
    if known := BUILT_IN.get(name):
        adapter: Adapter = pkgutil.resolve_name(known.adapter)(known, name)
        return adapter
    entry = _plug_ins().get(name)
    if entry is None:
        return None
    subject = f"The agent `{name}` ({entry.value})"
    cure = "Update or remove its package. docs/agents.md shows how an adapter is written."
    try:
        adapter = entry.load()()
    except Exception as error:  # a plug-in can fail in any way
        raise RalphError(f"{subject} could not be loaded: {error!r}.", cure) from error
    if not isinstance(adapter, Adapter) or not hasattr(adapter, "program"):
        raise RalphError(f"{subject} is not a `ralph.plugins.Adapter` with a `program`.", cure)
    return adapter
