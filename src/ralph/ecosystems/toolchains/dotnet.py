""".NET."""

import shlex
from collections.abc import Iterator

from ralph.commands.survey import Survey
from ralph.ecosystems.toolchains.model import Offer, Toolchain, offer

_SOLUTION = r"[^/]*\.slnx?"
_PROJECT = r"[^/]*\.[cf]sproj"


def offers(survey: Survey) -> Iterator[Offer]:
    """The checks of a solution, or of a project that belongs to none."""
    here = survey.find(f"{_SOLUTION}|{_PROJECT}")
    if not here:
        return
    # dotnet refuses to choose among several files.
    chosen = min(survey.find(_SOLUTION) or here, key=len)
    target = f" {shlex.quote(chosen)}" if len(here) > 1 else ""
    has_tests = survey.says(rf"(?:.*/)?(?:{_PROJECT}|Directory\.\w+\.props)", r"(?i)Test\.Sdk|xunit|nunit|mstest|tunit")
    yield offer("format", f"dotnet format{target} --verify-no-changes", in_use=False)
    yield offer("types", f"dotnet build{target}", in_use=not has_tests)
    yield offer("tests", f"dotnet test{target}", in_use=has_tests)


DOTNET = Toolchain(name="dotnet", manifests=f"{_SOLUTION}|{_PROJECT}", offers=offers)
