"""A changed file that parsed before must still parse."""

import re
from collections.abc import Iterator

from ralph import ecosystems
from ralph.journal.events import Finding
from ralph.system.repo.diff import Edit
from ralph.text import one_line, printable
from ralph.verify.rules import added, paths

_MAY_BE_BROKEN = re.compile(
    r"(?i)(?:^|/)(?:fixtures?|templates?|compile[-_]fail|tests/ui|test[-_]?cases)/"
    r"|(?:^|/)(?:tests?|__tests__|spec)/(?:.+/)?(?:(?:data|samples?|resources|inputs?|cases)/"
    r"|(?!test)[^/]*(?:invalid|broken|malformed|bad|syntax[-_]?error)(?![^/]*(?:test|spec)))"
)
_CURE = (
    "Fix the syntax. If the file is right and Ralph's parser is behind the language, or the file is broken on purpose, "
    "say so in your final message: <TestChange>why</TestChange>."
)


def check(edits: list[Edit]) -> Iterator[Finding]:
    """Find the files that the change broke. Test data may be broken on purpose, and a conflict has its own rule."""
    for old, new in edits:
        if not (old and old.is_text and new and new.is_text) or old.blob == new.blob:
            continue
        if paths.is_fixture(new.path) or _MAY_BE_BROKEN.search(new.path) or re.search(added.CONFLICT, new.text):
            continue
        error = ecosystems.syntax_error(new.path, new.text)
        if error and not ecosystems.syntax_error(new.path, old.text):
            path = printable(new.path)
            message = f"{path}:{error.line} no longer parses: {one_line(error.message, 120)}."
            yield Finding("syntax", message, _CURE, waivable=True, file=path, line=error.line, rule="syntax")
