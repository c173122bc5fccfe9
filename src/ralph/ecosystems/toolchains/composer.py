"""PHP, with Composer's tools if the project requires them."""

import re
import shutil
from collections.abc import Iterator

from ralph.commands.survey import Survey
from ralph.ecosystems.toolchains.model import Offer, Toolchain, offer

_PHPUNIT_SETTINGS = r"phpunit(?:\.dist)?\.xml(?:\.dist)?"


def offers(survey: Survey) -> Iterator[Offer]:
    """The checks of a PHP package."""
    if survey.find(r"phpstan(?:\.dist)?\.neon(?:\.dist)?"):
        yield _tool(survey, "types", "phpstan analyse --no-progress --error-format=raw")
    elif survey.find(r"psalm\.xml(?:\.dist)?"):
        yield _tool(survey, "types", "psalm --no-progress --output-format=emacs")
    if survey.find(r"\.?phpcs\.xml(?:\.dist)?"):
        yield _tool(survey, "lint", "phpcs --report=emacs")
    if "pestphp/pest" in survey.table("composer.json", "require-dev"):
        yield _tool(survey, "tests", "pest")
    elif survey.find(_PHPUNIT_SETTINGS):
        yield _tool(survey, "tests", "phpunit")
    elif "test" in survey.table("composer.json", "scripts"):
        yield offer("tests", "composer test")
    elif tests := survey.find(r"tests?/.*Test\.php"):
        yield _tool(survey, "tests", f"phpunit {tests[0].partition('/')[0]}")


def localise(survey: Survey, command: str) -> str:
    """Start one of Composer's tools from where it is installed."""
    starter = r"composer exec (?:-- )?|(?:php )?(?:\./)?vendor/bin/"
    found = re.match(rf"(?:{starter})?(phpunit|pest|phpstan|psalm|phpcs)(?: --)?(?!\S)", command)
    return _tool(survey, "", found[1] + command[found.end() :]).command if found else command


def _tool(survey: Survey, family: str, command: str) -> Offer:
    """Prefer the project's own copy of a tool. One on PATH will do while that is not installed."""
    tool = command.split()[0]
    if (survey.folder / "vendor/bin" / tool).exists():
        return Offer(family, f"vendor/bin/{command}")
    if shutil.which(tool) or "composer.json" not in survey.paths:
        return offer(family, command)
    return Offer(family, f"vendor/bin/{command}", missing=f"vendor/bin/{tool}")


COMPOSER = Toolchain(
    name="php",
    manifests=rf"composer\.json|{_PHPUNIT_SETTINGS}",
    offers=offers,
    localise=localise,
    package_name=r'"name"\s*:\s*"([^"]+)"',
)
