"""PHP, with Composer's tools if the project requires them."""

from ralph.commands.survey import Survey
from ralph.ecosystems.toolchain import Toolchain


class PhpToolchain(Toolchain, frozen=True):
    def start(self, package: Survey, tool: str) -> str:
        """Prefer the project's own copy of a tool. One on PATH will do while that is not installed."""
        own = f"vendor/bin/{tool}"
        is_awaited = "composer.json" in package.paths and package.lacks(tool)
        return own if is_awaited or (package.folder / own).exists() else tool
