""".NET's solutions and projects."""

import shlex

from ralph.commands.survey import Survey
from ralph.ecosystems.toolchain import Toolchain


class DotnetToolchain(Toolchain, frozen=True):
    def words(self, package: Survey) -> dict[str, str]:
        """Name a solution or project where there are several, since dotnet refuses to choose."""
        here = package.find(self.manifests)
        chosen = min(package.find(r"[^/]*\.slnx?") or here, key=len)
        if len(here) == 1:
            return {"target": "", "tested": ""}
        # With Microsoft.Testing.Platform, `dotnet test` takes the file only as an option.
        is_platform = any(place.says(r"global\.json", r"Microsoft\.Testing\.Platform") for place in package.upwards())
        option = " --project" if chosen.endswith("proj") else " --solution"
        target = f" {shlex.quote(chosen)}"
        return {"target": target, "tested": option + target if is_platform else target}


TOOLCHAINS = {"dotnet": DotnetToolchain}
