"""A tox plug-in that carries Ralph's probes into each environment, whatever its `pass_env` and `set_env` say."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path
from typing import Any

with contextlib.suppress(ImportError):  # tox 3 has other hooks
    from tox.plugin import impl  # type: ignore[import-not-found, unused-ignore]

    @impl  # type: ignore[untyped-decorator, unused-ignore]
    def tox_before_run_commands(tox_env: Any) -> None:
        env = tox_env.environment_variables
        env["RALPH_PROBE"] = os.environ.get("RALPH_PROBE", "")
        env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(Path(__file__).parent), env.get("PYTHONPATH")]))
        asked = os.environ.get("PYTEST_ADDOPTS", "")
        if asked not in env.get("PYTEST_ADDOPTS", ""):
            env["PYTEST_ADDOPTS"] = f"{env.get('PYTEST_ADDOPTS', '')} {asked}"
