"""Text from users and agents, made safe to show and small enough to send."""

import difflib
import json
import os
import re
import unicodedata
from collections.abc import Iterable
from urllib.parse import quote, unquote

_ESCAPES = re.compile(
    r"\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)?|\x1b\[[0-?]*[ -/]*[@-~]|(?:#x1B|&#27;)\[[\d;]*m"
)  # the last as JUnit reports spell it
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_SECRET_NAME = re.compile(
    r"(?:^|_)(?:TOKEN|SECRET|API_?KEY|ACCESS_KEY|PRIVATE_KEY|PAT)(?:_|$)|PASS(?:WORD|WD|PHRASE)(?:_|$)|_(?:PASS|PWD)$"
)
_MAY_BE_SECRET = re.compile(r"(?:KEY|TOKEN|SECRET|AUTH|CREDENTIALS?|SALT|DSN|WEBHOOK|WEBHOOK_URL|CONNECTION_STRING)$")
_ABOUT_A_SECRET = re.compile(r"_(?:FILE|PATH|DIR|NAME|HEADER|TYPE|ENDPOINT)$|PUBLIC|PUBLISHABLE")
_IDENTIFIER = re.compile(r"(?:^|_)(?:ID|UUID|SHA|HASH|COMMIT|REF|VERSION|ADDRESS)$")
_KEY = re.compile(r"[\w+/=-]{20,}")
_GENERATED = re.compile(r"[A-Za-z0-9]{16}|(?:\d[A-Za-z].*?){3}")
_URL_PASSWORD = re.compile(r"://[^\s:/@]*:([^\s/]+)(@[\w.-]*)")
_REMOTE_HOST = re.compile(r"@(?!127\.|0\.0\.0\.0)[\w-]+\..+")
_PARAMETER = re.compile(r"(?i)[?&; ](?:password|pwd|token|secret|sig|\w*key)=([^&;\s]+)")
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


def is_generated(value: str) -> bool:
    """Tell whether a value looks as if a machine made it up."""
    return bool(_GENERATED.search(value)) and not is_ordinary(value)


_secrets: list[str] = []  # the longest first, since one may hold another
_ordinary_passwords: dict[str, str] = {}


def learn(variables: Iterable[tuple[str, str]], *, any_name: bool = False) -> None:
    """Have `redact` hide the secrets among some variables. With `any_name`, a key is one whatever it is called."""
    for name, value in variables:
        for password, host in _URL_PASSWORD.findall(value):
            if len(password) >= _SHORTEST_SECRET and not is_ordinary(password):
                conceal(password)
                conceal(unquote(password))
            elif _REMOTE_HOST.match(host):
                conceal(password + host)
        for parameter in _PARAMETER.findall(value):
            if not is_ordinary(parameter):
                conceal(parameter)
        if _is_secret(name.upper(), value, any_name=any_name):
            if is_ordinary(value):
                _ordinary_passwords[name] = value
            else:
                conceal(value)


def _is_secret(name: str, value: str, *, any_name: bool) -> bool:
    if len(value) < _SHORTEST_SECRET or _ABOUT_A_SECRET.search(name) or value.startswith(("${", "$(")):
        return False
    if value.startswith("/") and os.access(value, os.F_OK):
        return False
    if _SECRET_NAME.search(name):
        return True
    is_key = any_name and _KEY.fullmatch(value) and not _IDENTIFIER.search(name)
    return bool(is_key or _MAY_BE_SECRET.search(name)) and is_generated(value)


def conceal(secret: str) -> None:
    """Have `redact` hide a value, also as JSON and URLs spell it. Output is read by lines, so each line counts."""
    global _secrets
    lines = secret.splitlines()
    if len(lines) > 1:
        lines = [line.strip() for line in lines if is_generated(line) and not line.startswith("-----")]
    spellings = {
        spelling
        for line in lines
        if len(line) >= _SHORTEST_SECRET
        for spelling in (line, json.dumps(line)[1:-1], quote(line, safe="", errors="replace"))
    }
    _secrets = sorted({*_secrets, *spellings}, key=len, reverse=True)


def secrets() -> list[str]:
    """Return the values that are hidden wherever they stand."""
    return _secrets


def ordinary_passwords() -> dict[str, str]:
    """Return the variables that are named like secrets, but whose values mean something else in other places."""
    return _ordinary_passwords


def redact(text: str) -> str:
    """Hide the known secrets. Everything that Ralph stores, shows or sends passes through here."""
    for secret in _secrets:
        text = text.replace(secret, REDACTED)
    return text


learn(os.environ.items())


def decoded(data: bytes) -> str:
    """Read a file's bytes as text, without a byte-order mark and with plain line ends."""
    return data.decode("utf-8-sig", "replace").replace("\r\n", "\n")


def printable(text: str) -> str:
    """Return the text without terminal escapes, control characters or known secrets."""
    return redact(_CONTROLS.sub("", _ESCAPES.sub("", text)))


def single_spaced(text: str) -> str:
    return " ".join(text.split())


def one_line(text: str, limit: int = 200) -> str:
    line = single_spaced(printable(redact(text)[: limit * 20]))
    return line if len(line) <= limit else line[: limit - 1] + "…"


def clip(text: str, limit: int) -> str:
    """Cut the middle out: output tends to name the problem at its start and sum it up at its end."""
    text = redact(text)  # half a secret would not be known
    if len(text) <= limit:
        return text
    return f"{text[: limit // 2]}\n[… {len(text) - limit:,} characters left out …]\n{text[-(limit // 2) :]}"


def invisible_character(text: str) -> str:
    """Name the first character that looks like a space or like nothing, such as "U+00A0 NO-BREAK SPACE"."""
    for character in text:
        if character not in " \t\r\n" and unicodedata.category(character) in ("Zs", "Zl", "Zp", "Cf", "Cc"):
            return f"U+{ord(character):04X} {unicodedata.name(character, 'CONTROL CHARACTER')}"
    return ""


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
