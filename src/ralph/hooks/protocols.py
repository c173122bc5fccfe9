"""How each agent's hooks are set up and spoken to. All read and write one JSON object, and differ in names."""

from typing import NamedTuple

SESSION_START = "SessionStart"


class Protocol(NamedTuple):
    settings: str  # the project's file that lists the hooks
    turn_start: str  # the names of the events
    turn_end: str
    message: str  # the key of the agent's last message
    project_variable: str  # holds the folder in which the session began, wherever its shell has gone since
    ticks_per_second: int  # of a time-out
    advice: str  # what the user has to do after installing


AGENTS = {
    "claude": Protocol(
        settings=".claude/settings.json",
        turn_start="UserPromptSubmit",
        turn_end="Stop",
        message="last_assistant_message",
        project_variable="CLAUDE_PROJECT_DIR",
        ticks_per_second=1,
        advice="It applies from the next session of Claude Code.",
    ),
    "codex": Protocol(
        settings=".codex/hooks.json",
        turn_start="UserPromptSubmit",
        turn_end="Stop",
        message="last_assistant_message",
        project_variable="",
        ticks_per_second=1,
        advice="Codex runs it once you trust the project, and the hooks under /hooks.",
    ),
    "gemini": Protocol(
        settings=".gemini/settings.json",
        turn_start="BeforeAgent",
        turn_end="AfterAgent",
        message="prompt_response",
        project_variable="GEMINI_PROJECT_DIR",
        ticks_per_second=1000,
        advice="It applies from the next session of Gemini CLI, in a folder that you trust.",
    ),
}
