"""Text from users and agents, made safe to show and small enough to send."""

import difflib
import os
import re
from collections.abc import Iterable

_ESCAPES = re.compile(
    r"\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)?|\x1b\[[0-?]*[ -/]*[@-~]|(?:#x1B|&#27;)\[[\d;]*m"
)  # the last as JUnit reports spell it
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_SECRET_NAME = re.compile(r"(?:^|_)(?:TOKEN|SECRET|PASSWORD|API_?KEY|ACCESS_KEY|PAT)(?:_|$)")
_ABOUT_A_SECRET = re.compile(r"_(?:FILE|PATH|DIR|NAME|HEADER|TYPE|ENDPOINT)$")
_SHORTEST_SECRET = 8
_SHORTEST_PHRASE = 16
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_NO_WORD = re.compile(r"(?i)[^\w./: -]|[b-df-hj-np-tv-xz]{6}|\d{11}|\d\D+\d")
_NO_LONG_NAME = re.compile(r"[ -]|[A-Z]{2}")  # a passphrase, or a key
_LONGEST_WORD = 20
_LEAST_MEAN_WORD = 3.5
REDACTED = "[redacted]"


def is_ordinary(value: str) -> bool:
    """Tell whether a password could as well be a word, a name or a path, as `postgres` and `test_secret_1` could."""
    words = _WORD.findall(value)
    if not words or _NO_WORD.search(value) or max(map(len, words)) > _LONGEST_WORD:
        return False
    if len(value) >= _SHORTEST_PHRASE and _NO_LONG_NAME.search(value):
        return False
    return len(value) / len(words) >= _LEAST_MEAN_WORD


_passwords = {
    name: value
    for name, value in os.environ.items()
    if _SECRET_NAME.search(name) and not _ABOUT_A_SECRET.search(name) and len(value) >= _SHORTEST_SECRET
}
_secrets = {value for value in _passwords.values() if not is_ordinary(value)}


def conceal(secret: str) -> None:
    """Have `redact` hide a token that did not come from the environment."""
    global _secrets
    if len(secret) >= _SHORTEST_SECRET:
        _secrets = _secrets | {secret}


def secrets() -> set[str]:
    """Return the values that are hidden wherever they stand."""
    return _secrets


def ordinary_passwords() -> dict[str, str]:
    """Return the variables that are named like secrets, but whose values mean something else in other places."""
    return {name: value for name, value in _passwords.items() if value not in _secrets}


def redact(text: str) -> str:
    """Hide the known secrets, the longest first, since one may hold another."""
    for secret in sorted(_secrets, key=len, reverse=True):
        text = text.replace(secret, REDACTED)
    return text


def printable(text: str) -> str:
    """Return the text without terminal escapes, control characters or known secrets."""
    return redact(_CONTROLS.sub("", _ESCAPES.sub("", text)))


def one_line(text: str, limit: int = 200) -> str:
    line = " ".join(printable(text[: limit * 20]).split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def clip(text: str, limit: int) -> str:
    """Cut the middle out: output tends to name the problem at its start and sum it up at its end."""
    if len(text) <= limit:
        return text
    return f"{text[: limit // 2]}\n[… {len(text) - limit:,} characters left out …]\n{text[-(limit // 2) :]}"


def listing(names: Iterable[str], limit: int = 10) -> str:
    every = list(names)
    more = f" and {len(every) - limit:,} more" if len(every) > limit else ""
    return ", ".join(every[:limit]) + more


def statements(messages: Iterable[str], limit: int = 5) -> str:
    """List sentences within a sentence."""
    return listing((message.removesuffix(".") for message in messages), limit)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def nearest(word: str, choices: Iterable[str], otherwise: str = "") -> str:
    """Give the cure for a misspelt name."""
    known = sorted(choices)
    close = difflib.get_close_matches(word.lower(), known, n=1)
    return f"Did you mean `{close[0]}`?" if close else otherwise or f"Use one of: {listing(known, 30)}."
