"""Deno."""

from collections.abc import Iterator

from ralph.commands.survey import Survey
from ralph.ecosystems.toolchains.model import Offer, Toolchain, offer

_MANIFESTS = r"deno\.jsonc?"


def offers(survey: Survey) -> Iterator[Offer]:
    """The checks of a Deno project. Beside a package.json with tests, deno.json only serves for publishing."""
    manifests = survey.find(_MANIFESTS)
    if not manifests or "test" in survey.package("scripts"):
        return
    settings = survey.table(manifests[0])
    yield offer("format", "deno fmt --check", in_use="fmt" in settings)
    yield offer("lint", "deno lint", in_use="lint" in settings)
    yield offer("types", "deno check .", in_use=False)
    yield offer("tests", "deno task test" if "test" in survey.table(manifests[0], "tasks") else "deno test -A")


DENO = Toolchain(name="deno", manifests=_MANIFESTS, offers=offers, package_name=r'"name"\s*:\s*"([^"]+)"')
