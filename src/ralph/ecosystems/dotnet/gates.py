""".NET's solutions and projects."""

import shlex

from ralph.commands.survey import Survey
from ralph.ecosystems.toolchain import Sign, Toolchain

ON_TESTING_PLATFORM = Sign(r"global\.json", says=r"Microsoft\.Testing\.Platform", or_above=True)


class DotnetToolchain(Toolchain, frozen=True):
    def words(self, package: Survey) -> dict[str, str]:
        """Name a solution or project where there are several, since dotnet refuses to choose."""
        here = package.find(self.manifests)
        chosen = min(package.find(r"[^/]*\.slnx?") or here, key=len)
        if len(here) == 1:
            return {"target": "", "tested": ""}
        # With Microsoft.Testing.Platform, `dotnet test` takes the file only as an option.
        option = " --project" if chosen.endswith("proj") else " --solution"
        target = f" {shlex.quote(chosen)}"
        return {"target": target, "tested": option + target if ON_TESTING_PLATFORM.is_in(package) else target}
