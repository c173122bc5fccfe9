"""Coding agents, each run as its own CLI."""

from ralph.agents.calling import activities, call, identify, installed, interactive
from ralph.agents.registry import names

__all__ = ["activities", "call", "identify", "installed", "interactive", "names"]
