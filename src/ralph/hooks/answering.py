"""Answering one event of an agent's session."""

import json
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ralph.errors import RalphError, explain
from ralph.hooks import glance, memory
from ralph.hooks.glance import Glance, Stamp
from ralph.hooks.memory import Memory, Seen, Watched
from ralph.hooks.protocols import AGENTS, SESSION_START, Protocol

LONGEST_EVENT = 50 * 2**20
_MOST_OWN_COMMITS = 5000
# These edit files and end, unlike a server in a shell. A teammate does not: it is listed as running while it idles.
_AWAITED = {"subagent", "workflow"}
_RULES = """Ralph checks your work whenever you end a turn, and sends you back if it does not pass.
- The project's tests and checks must pass, but for those that failed before.
- Do not delete, skip or weaken an existing test or check. If the request needs one changed, change it, and end your \
message with <TestChange>why</TestChange> on a line of its own.
- If you cannot make the work pass, end with <Blocked>why</Blocked> on a line of its own."""

_Object = Mapping[str, Any]  # of JSON: an event, or the reply to it


def is_inside_run() -> bool:
    """Tell whether Ralph itself started this agent or commit hook, and so verifies the work anyway."""
    return "RALPH_ROLE" in os.environ or "RALPH_SHEPHERD" in os.environ


def answer(agent: str, data: bytes, folder: Path) -> _Object:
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


def _parse(data: bytes) -> _Object:
    with suppress(ValueError):
        if len(data) <= LONGEST_EVENT and isinstance(event := json.loads(data), dict):
            return event
    raise RalphError("The hook's input is not a JSON object of up to 50 MB.", "By hand, use `ralph verify`.")


def _answer(agent: str, event: _Object, folder: Path) -> _Object:
    protocol = AGENTS[agent]
    name = event.get("hook_event_name", protocol.turn_end)
    if name not in (SESSION_START, protocol.turn_start, protocol.turn_end):
        return {}
    cwd = Path(event.get("cwd") or folder).resolve()
    home = Path(os.environ.get(protocol.project_variable) or cwd).resolve()
    seen = glance.take(home)
    if seen is None and home != cwd:  # the session began above the repository
        home = cwd
        seen = glance.take(cwd)
    if seen is None:
        return {}
    file = memory.file(seen.common, agent, str(event.get("session_id", "")))
    known = file.get() or Memory()
    is_new = not known.checkouts
    if is_new:
        memory.forget_old(seen.common)
        project = _project(home, seen.root, protocol)
        known = Memory([_watch(project, seen.stamp.head, seen.branch)], glance.tips(seen), time.time())
    checkouts = _look_around(known, seen, cwd)

    reply: _Object = {}
    if name == protocol.turn_end:
        reply = _end_turn(known, checkouts, event, protocol)
    elif not known.in_turn and (is_new or name == protocol.turn_start):  # not for a session that is resumed
        _begin_turn(known, checkouts)
        known.in_turn = name == protocol.turn_start
    if name == SESSION_START:
        from ralph.hooks import prose

        for watched in known.checkouts:
            with suppress(RalphError):  # the first check reports it
                watched.may_check_prose = prose.is_checked(watched.folder)
        reply = {"hookSpecificOutput": {"hookEventName": name, "additionalContext": _RULES}}
    file.put(known)  # a refusal that cannot be counted is not given
    return reply


def _look_around(known: Memory, seen: Glance, cwd: Path) -> Seen:
    """Look at each checkout of the session. It gains one when its shell goes to another worktree of the repository."""
    found = []
    for watched in known.checkouts:
        now = seen if _top(watched.folder) == seen.root else glance.take(watched.folder)
        if now and watched.folder.is_dir():
            found.append((watched, now))
    is_watched = any(each.root == _top(cwd) for _, each in found)
    if not is_watched and (here := glance.take(cwd)) and here.common == seen.common:
        first = known.checkouts[0]
        project = here.root / first.folder.relative_to(_top(first.folder) or first.folder)
        # During a turn, it may have been made and committed to in that turn.
        start = (first.head, first.branch) if known.in_turn else (here.stamp.head, here.branch)
        found.append((_watch(project, *start), here))
    known.checkouts = [watched for watched, _ in found]
    return found


def _begin_turn(known: Memory, checkouts: Seen) -> None:
    for watched, seen in checkouts:
        if seen.stamp != watched.stamp:
            from ralph.hooks import bases

            bases.take_in_outside_changes(watched)
            watched.head = seen.stamp.head
            watched.stamp = seen.stamp
            watched.may_check_prose = True
        watched.branch = seen.branch
    known.tips = _tips(checkouts)
    known.began = time.time()


def _end_turn(known: Memory, checkouts: Seen, event: _Object, protocol: Protocol) -> _Object:
    tasks = event.get("background_tasks") or []
    running = {task.get("type") for task in tasks if task.get("status") in ("running", "pending")}
    if running & _AWAITED:
        known.in_turn = True  # the work is half done, and what follows is still the session's
        return {}
    tips = _tips(checkouts)
    written = glance.written(checkouts[0][1], tips, known.tips, known.began) if checkouts else []
    known.own = list(dict.fromkeys(known.own + written))[-_MOST_OWN_COMMITS:]
    reply = {}
    if changed := [(watched, seen) for watched, seen in checkouts if _needs_check(watched, seen)]:
        from ralph.hooks import turns

        reply = turns.end(known, changed, str(event.get(protocol.message) or ""))
    known.in_turn = "decision" in reply or "teammate" in running  # whose edits between turns are the session's too
    if "decision" not in reply:
        known.refusals = 0
        known.tips = tips
        known.began = time.time()
        for watched, seen in checkouts:
            watched.stamp = seen.stamp
    return reply


def _needs_check(watched: Watched, seen: Glance) -> bool:
    if seen.stamp == watched.stamp:
        return False
    documents = None if watched.may_check_prose else glance.changed_prose(seen, watched.stamp)
    if documents is None:
        return True
    from ralph.hooks import leaks

    return leaks.is_suspect(watched.folder, watched.stamp.head, documents)


def _tips(checkouts: Seen) -> list[str]:
    return list(dict.fromkeys(tip for _, seen in checkouts for tip in glance.tips(seen)))


def _watch(project: Path, head: str, branch: bytes) -> Watched:
    return Watched(os.fsencode(project), base=head, head=head, branch=branch, settled=head, stamp=Stamp(head))


def _top(folder: Path) -> Path | None:
    return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)


def _project(cwd: Path, root: Path, protocol: Protocol) -> Path:
    """Find the nearest folder that has Ralph's settings or the hook's, and else the top of the repository."""
    for folder in cwd, *cwd.parents:
        if folder == root or (folder / "ralph.toml").exists() or (folder / protocol.settings).exists():
            return folder
    return root
