"""The rule against secrets on added lines. No finding repeats the value."""

import re
from collections.abc import Iterator

from ralph import text
from ralph.config.rules import Rules
from ralph.journal.events import Finding
from ralph.system import secrets
from ralph.system.repo.checkout import Checkout
from ralph.system.repo.diff import Edit, File
from ralph.verify.rules import paths
from ralph.verify.rules.added import Hit, new_hits

_CURE = "Read it from the environment, and keep it out of every file. The user can list it in `[rules] allow_secrets`."
_IF_MADE_UP = " If it is made up, build it at run time or end the line with the comment `pragma: allowlist secret`."


def check(checkout: Checkout, edits: list[Edit], rules: Rules) -> Iterator[Finding]:
    """Refuse each secret that the edits add, and have `redact` hide it from now on."""
    is_exempt = paths.matcher(checkout, rules.allow_secrets_in)
    unchanged = {file.path: set(edit.old.lines).intersection(edit.new.lines) for edit in edits for file in edit}

    def search(file: File) -> Iterator[Hit]:
        if is_exempt(file.path):
            return
        for number, kind, value in _secrets(checkout, file, unchanged[file.path]):
            if not any(re.search(allowed, value.splitlines()[0]) for allowed in rules.allow_secrets):
                # A key that is only indented anew is the same key.
                yield Hit(file.path, number, text.single_spaced(value), value, kind)

    for path, number, _, value, kind in dict.fromkeys(new_hits(edits, search)):
        secrets.suspect(value)
        place = f"{path}:{number}" if number else path
        cure = _CURE if kind == secrets.KNOWN else _CURE + _IF_MADE_UP
        message = f"{place} adds what looks like a secret ({kind})."
        yield Finding("secret", message, cure, file=path, line=number, rule="secret")


def masked(prose: str, old: str = "") -> str:
    """Return an agent's words without what looks like a secret. The lines of `old` are not searched."""
    for secret in list(secrets.find(prose, set(old.split("\n")))):
        prose = prose.replace(secret.value, text.REDACTED)
    return prose


def _secrets(checkout: Checkout, file: File, unchanged: set[str]) -> Iterator[secrets.Secret]:
    if file.is_text:
        yield from secrets.find(file.text, unchanged, is_test=paths.is_test_side(file.path))
    elif text.secrets():  # a database or a large log
        content = checkout.git.ask("cat-file", "blob", file.blob)[1]
        yield from (secrets.Secret(0, secrets.KNOWN, value) for value in secrets.known_in(content))
