"""Where Cargo builds."""

from collections.abc import Mapping
from pathlib import Path

from ralph.commands.survey import Survey


def own_target(env: Mapping[str, str], root: Path) -> dict[str, str]:
    """Give the variable that keeps builds in the folder `root`, if the user has one target folder for all projects.

    There Cargo would take a newer build of any other copy of the project for this one's.
    """
    settings = Survey.of_folder(Path(env.get("CARGO_HOME", Path.home() / ".cargo"))).table("config.toml", "build")
    target = env.get("CARGO_TARGET_DIR") or env.get("CARGO_BUILD_TARGET_DIR")
    is_shared = not (root / target).is_relative_to(root) if target else "target-dir" in settings
    return {"CARGO_TARGET_DIR": f"{root}/target"} if is_shared else {}
