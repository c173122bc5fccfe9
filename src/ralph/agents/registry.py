"""Agents by name: the built-in ones, plug-ins, and tables under `[agents]`."""

import importlib.metadata
import pkgutil

from ralph.agents.adapter import Adapter
from ralph.agents.custom import Custom
from ralph.config import Config
from ralph.errors import RalphError
from ralph.text import nearest, one_line

ENTRY_POINTS = "ralph.agents"
BUILT_IN = {
    "claude": "ralph.agents.claude:Claude",
    "opencode": "ralph.agents.opencode:OpenCode",
    "codex": "ralph.agents.codex:Codex",
    "gemini": "ralph.agents.gemini:Gemini",
}


def names(config: Config) -> list[str]:
    return list({**BUILT_IN, **_plug_ins(), **config.agents})


def find(name: str, config: Config) -> Adapter:
    own = config.agents.get(name)
    if own is None or not own.command:
        if adapter := _load(name):
            return adapter
        if own:
            raise RalphError(f"`[agents.{name}]` has no `command`.", "Give it the command line that runs the agent.")
        raise RalphError(f"There is no agent `{one_line(name)}`.", nearest(name, names(config)))
    like = _load(own.stream or name)
    if like is None and own.stream not in ("", "text"):
        cure = nearest(own.stream, ["text", *BUILT_IN, *_plug_ins()])
        raise RalphError(f"`agents.{name}.stream` cannot be `{one_line(own.stream)}`.", cure)
    return Custom(name, own, like)


def _plug_ins() -> dict[str, str]:
    return {entry.name: f"{entry.module}:{entry.attr}" for entry in importlib.metadata.entry_points(group=ENTRY_POINTS)}


def _load(name: str) -> Adapter | None:
    target = BUILT_IN.get(name) or _plug_ins().get(name)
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
