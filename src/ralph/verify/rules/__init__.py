"""The rules that read a change without running anything."""

from collections.abc import Iterator
from itertools import chain

from ralph.config import Config
from ralph.journal.events import Finding
from ralph.system.repo import diff
from ralph.system.repo.checkout import Checkout
from ralph.system.repo.diff import Edit, File
from ralph.text import printable
from ralph.verify.rules import (
    added,
    builds,
    commands,
    fixtures,
    own,
    parsing,
    paths,
    secrets,
    settings,
    weakening,
)
from ralph.verify.rules.assertions import comparison
from ralph.verify.rules.surroundings import Surroundings


def check(checkout: Checkout, base: str, tree: str, config: Config) -> list[Finding]:
    """Find what is wrong with the change from `base`, the last verified tree."""
    edits = diff.edits(checkout, base, tree)
    surroundings = Surroundings(checkout, base, tree, config)
    ours = list(_without_vendored(edits))
    weakenings = chain(
        comparison.compare(ours).weakenings(),
        fixtures.weakenings(ours),
        builds.weakenings(ours, surroundings),
        own.weakenings(ours),
        commands.weakenings(ours, surroundings),
        settings.weakenings(ours, surroundings),
        surroundings.impostors(ours),
        surroundings.reviewer_skills(ours),
    )
    return [
        *secrets.check(checkout, edits, config.rules),
        *_protected(checkout, edits, config),
        *parsing.check(edits),
        *added.check(checkout, edits, config),
        *weakening.findings(weakenings),
    ]


def _without_vendored(edits: list[Edit]) -> Iterator[Edit]:
    """Leave out vendored code, whose tests and settings check another project. What moves there is gone."""
    for old, new in edits:
        if not paths.is_vendored(new.path):
            yield Edit(old, new)
        elif not paths.is_vendored(old.path):
            yield Edit(old, File(old.path))


def _protected(checkout: Checkout, edits: list[Edit], config: Config) -> Iterator[Finding]:
    is_protected = paths.matcher(checkout, config.rules.protected)
    for path in dict.fromkeys(printable(file.path) for edit in edits for file in edit if is_protected(file.path)):
        cure = "Undo that; it is in `[rules] protected`. If the task needs it, answer <Blocked>why</Blocked>."
        yield Finding("protected", f"{path} is protected, and was changed.", cure, file=path, rule="protected")
