"""Ralph runs coding agents in a loop, and verifies their work before it counts.

The Python API is what `ralph.__all__` and `ralph.plugins` export. Every other module is internal.
"""

from ralph.errors import RalphError

__version__ = "1.0.0"
__all__ = ["RalphError", "__version__"]
