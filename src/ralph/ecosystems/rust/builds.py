"""Where Cargo builds."""

from collections.abc import Mapping
from pathlib import Path

from ralph.system import files


def own_target(env: Mapping[str, str], root: Path) -> dict[str, str]:
    """Give the variable that keeps builds in the folder `root`, if the user has one target folder for all projects.

    There Cargo would take a newer build of any other copy of the project for this one's.
    """
    settings = files.read_text(Path(env.get("CARGO_HOME", Path.home() / ".cargo"), "config.toml"))
    is_shared = "target-dir" in settings or not (root / env.get("CARGO_TARGET_DIR", "")).is_relative_to(root)
    return {"CARGO_TARGET_DIR": f"{root}/target"} if is_shared else {}
