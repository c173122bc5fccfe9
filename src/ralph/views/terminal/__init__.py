"""What a terminal shows while a run goes on."""

from ralph.views.terminal.display import Terminal

__all__ = ["Terminal"]
