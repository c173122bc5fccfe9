"""Coding agents, each run as its own CLI."""

from ralph.agents.calling import activities, call, identify, installed, interactive, takes_effort
from ralph.agents.registry import names

__all__ = ["activities", "call", "identify", "installed", "interactive", "names", "takes_effort"]
