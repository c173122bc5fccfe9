"""Ralph runs coding agents in a loop, and verifies their work before it counts.

The Python API is what `ralph.__all__` and `ralph.plugins` export. Every other module is internal.
"""

import importlib
from typing import TYPE_CHECKING

from ralph.errors import RalphError

if TYPE_CHECKING:
    from ralph.checking.branch import check
    from ralph.checking.report import GateResult, Report
    from ralph.journal.events import Concern, Finding

__version__ = "1.2.0"
__all__ = ["Concern", "Finding", "GateResult", "RalphError", "Report", "__version__", "check"]

# Imported on first use, since every command imports this module.
_LAZY = {
    "check": "ralph.checking.branch",
    "GateResult": "ralph.checking.report",
    "Report": "ralph.checking.report",
    "Concern": "ralph.journal.events",
    "Finding": "ralph.journal.events",
}


def __getattr__(name: str) -> object:
    if name not in _LAZY:
        raise AttributeError(f"module 'ralph' has no attribute {name!r}")
    return getattr(importlib.import_module(_LAZY[name]), name)
