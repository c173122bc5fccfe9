"""Answering one event of an agent's session."""

import json
import os
from pathlib import Path
from typing import Any

from ralph.errors import RalphError, explain
from ralph.hooks import glance, memory
from ralph.hooks.glance import Glance
from ralph.hooks.memory import Memory
from ralph.hooks.protocols import AGENTS, SESSION_START, Protocol

LONGEST_EVENT = 50 * 2**20
Answer = dict[str, str]


def is_inside_run() -> bool:
    """Tell whether Ralph itself started this agent or commit hook, and so verifies the work anyway."""
    return "RALPH_ROLE" in os.environ or "RALPH_SHEPHERD" in os.environ


def answer(agent: str, data: bytes, folder: Path) -> Answer:
    """Give the reply to an event. Whatever goes wrong is told to the user, and holds nothing up."""
    if is_inside_run():
        return {}
    try:
        return _answer(agent, _parse(data), folder)
    except Exception as error:
        return {"systemMessage": excuse(error)}


def excuse(error: Exception) -> str:
    from ralph.text import printable

    return printable(f"Ralph has not checked this work. {explain(error)}")


def _parse(data: bytes) -> dict[str, Any]:
    try:
        event = json.loads(data) if len(data) <= LONGEST_EVENT else None
    except ValueError:
        event = None
    if not isinstance(event, dict):
        raise RalphError("The hook's input is not a JSON object of up to 50 MB.", "By hand, use `ralph verify`.")
    return event


def _answer(agent: str, event: dict[str, Any], folder: Path) -> Answer:
    protocol = AGENTS[agent]
    name = event.get("hook_event_name", protocol.turn_end)
    if name not in (SESSION_START, protocol.turn_start, protocol.turn_end):
        return {}
    cwd = Path(event.get("cwd") or folder).resolve()
    seen = glance.take(cwd)
    if seen is None:
        return {}
    file = memory.file(seen.git_dir, agent, str(event.get("session_id", "")))
    known = file.get()
    if known and name == SESSION_START:  # it was resumed, or compacted in the middle of a turn
        return {}
    if known is None:
        memory.forget_old(seen.git_dir)
        known = _at_head(seen, _project(cwd, seen.root, protocol))
    is_unchanged = bool(seen.stamp) and seen.stamp == known.stamp

    reply: Answer = {}
    if name != protocol.turn_end:
        if not (is_unchanged or known.in_turn):
            from ralph.hooks import bases

            bases.take_in_outside_changes(known, seen)
        known.in_turn |= name == protocol.turn_start
    elif is_unchanged:
        known.in_turn, known.refusals = False, 0
    else:
        from ralph.hooks import turns

        reply = turns.end(known, seen, str(event.get(protocol.message) or ""))
    file.put(known)  # a refusal that cannot be counted is not given
    return reply


def _at_head(seen: Glance, project: Path) -> Memory:
    stamp = seen.stamp if seen.is_clean else ""
    moves = glance.moves(seen.root)
    return Memory(os.fsencode(project), seen.head, head=seen.head, moves=moves, settled=seen.head, stamp=stamp)


def _project(cwd: Path, root: Path, protocol: Protocol) -> Path:
    """Find the nearest folder that has Ralph's settings or the hook's, and else the top of the repository."""
    for folder in cwd, *cwd.parents:
        if folder == root or (folder / "ralph.toml").exists() or (folder / protocol.settings).exists():
            return folder
    return root
