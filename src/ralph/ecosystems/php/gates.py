"""PHP, with Composer's tools if the project requires them."""

import re
import shutil

from ralph.commands.survey import Survey
from ralph.ecosystems.toolchain import Toolchain

_TOOL = re.compile(
    r"(?:composer exec (?:-- )?|(?:php )?(?:\./)?vendor/bin/)?(phpunit|pest|phpstan|psalm|phpcs)(?: --)?(?!\S)"
)


class PhpToolchain(Toolchain, frozen=True):
    def localise(self, package: Survey, command: str) -> str:
        """Prefer the project's own copy of a tool. One on PATH will do while that is not installed."""
        found = _TOOL.match(command)
        if not found:
            return command
        own = f"vendor/bin/{found[1]}"
        is_awaited = "composer.json" in package.paths and not shutil.which(found[1])
        return (own if is_awaited or (package.folder / own).exists() else found[1]) + command[found.end() :]


TOOLCHAINS = {"php": PhpToolchain}
