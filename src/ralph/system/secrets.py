"""Finding secrets: those in the user's `.env` files, and those in a text. None is ever sent anywhere to be tried."""

import functools
import importlib
import math
import re
import tomllib
from collections import Counter
from collections.abc import Container, Iterator
from pathlib import Path
from typing import NamedTuple

from ralph import text
from ralph.system.repo.git import Git

KNOWN = "a value from the environment or a .env file"

_ENV_FILE = re.compile(r"(?i)\.env(?:rc)?(?:[.-].*)?|.*\.env(?:\..*)?|\.dev\.vars")
_ASSIGNMENT = re.compile(
    r"""(?mx) ^[ \t]* (?:export[ \t]+)? ([\w.-]+) [ \t]*[=:][ \t]*
    (?: "((?:\\.|[^"\\])*)" | '([^']*)' | (.*?) (?:[ \t]+\#.*|[ \t]*)$ )"""
)
_TEMPLATES = ("*.env*", "*compose*.y*ml")
_LARGEST_ENV_FILE = 2**20
# Each format in secrets.toml holds one of these, which ordinary code does not. It spares most tasks a slow import.
_SUSPECT = re.compile(r"[A-Za-z0-9]{20}|(?<![\w-])(?=[\w-]{0,99}\d)[\w-]{20}")
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----(?:\s|\\[nr]|[\"'+,]|[\w-]+: .*)*+"
    r"([A-Za-z0-9+/=]{8,}(?:(?:\s|\\[nr]|[\"'+,])++[A-Za-z0-9+/=]{32,})*)"
)
_ASSIGNED = re.compile(
    r"(?i)(?:(?:secret|token|passw(?:or)?d|(?:api|access|secret|private)[_-]?key)[\"']?\s*(?::\s*&?\w+\s*)?(?:[:=]"
    r"|:=)\s*[\"']?"
    r"|://[^\s:/@]{1,99}:(?=[^\s/@]{1,99}@))([\w+/=-]{16,})(?![\w(.])"
)
_PLACEHOLDER = re.compile(r"(?i)example|dummy|fake|test|sample|change|your|xxx|abcde|12345")
_PRAGMA = re.compile(r"pragma: ?allowlist[ -]secret")
_LONGEST_LINE = 4000  # some of the detectors take quadratic time

_suspected: set[str] = set()


class Secret(NamedTuple):
    line: int
    kind: str
    value: str


@functools.cache
def learn_env_files(folder: Path) -> None:
    """Have `redact` hide the secrets in a project's ignored `.env` files.

    A value that a committed file such as `.env.example` holds too is no secret.
    """
    git = Git.find(folder)
    ignored = (
        git.fields("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory") if git else ["."]
    )
    entries = [(git.root if git else folder) / name for name in ignored]
    candidates = [*entries, *(file for entry in entries for file in entry.glob("*.env*"))]
    variables = [pair for file in candidates if _ENV_FILE.fullmatch(file.name) for pair in _variables(file)]
    published = ""
    if git and variables:
        published = git("--no-literal-pathspecs", "grep", "-h", "-I", "-e", "", "HEAD", "--", *_TEMPLATES, check=False)
    text.learn(((name, value) for name, value in variables if value not in published), any_name=True)


def _variables(file: Path) -> list[tuple[str, str]]:
    if not file.is_file() or file.stat().st_size > _LARGEST_ENV_FILE:  # a password manager may serve it as a pipe
        return []
    try:
        content = file.read_text(encoding="utf-8-sig", errors="replace")
    except PermissionError:
        return []
    return [(name, "".join(value).replace("\\n", "\n")) for name, *value in _ASSIGNMENT.findall(content)]


def find(content: str, unchanged: Container[str] = (), *, is_test: bool = False) -> Iterator[Secret]:
    """Find the secrets in a text, outside the lines that are `unchanged`. A test may assign made-up passwords."""
    lines = content.split("\n")
    for match in _PRIVATE_KEY.finditer(content):
        start = content.count("\n", 0, match.start())
        if not _PRAGMA.search(lines[start]):
            yield Secret(start + 1, "Private Key", match[1])
    known = known_in(content)
    for number, line in enumerate(lines, 1):
        if line in unchanged:
            continue
        found = {value: KNOWN for value in known if value in line}
        if not found and not _PRAGMA.search(line):
            found = dict(_formatted(line)) if _SUSPECT.search(line) else {}
            if not found and not is_test:
                found = {value: "password or key" for value in _ASSIGNED.findall(line) if _looks_random(value)}
        yield from (Secret(number, kind, value) for value, kind in found.items())


def suspect(value: str) -> None:
    """Have `redact` hide a value that `find` found. Unlike a known secret, it can still be marked as made up."""
    before = text.secrets()
    text.conceal(value)
    _suspected.update(set(text.secrets()).difference(before))


def known_in(content: str) -> list[str]:
    """List the known secrets that a text holds, but for those such as `your-api-key-goes-here`."""
    held = (value for value in text.secrets() if value in content and value not in _suspected)
    return [
        each for each in held if text.is_generated(each) or not (text.is_ordinary(each) or _PLACEHOLDER.search(each))
    ]


def _formatted(line: str) -> Iterator[tuple[str, str]]:
    for start in range(0, len(line), _LONGEST_LINE // 2):
        for kind, pattern in _formats():
            yield from ((match[0], kind) for match in pattern.finditer(line[start : start + _LONGEST_LINE]))


@functools.cache
def _formats() -> list[tuple[str, re.Pattern[str]]]:
    table = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    formats = [(kind, re.compile(pattern)) for kind, pattern in table["formats"].items()]
    for module, name in (detector.split(".") for detector in table["detectors"]):
        detector = getattr(importlib.import_module(f"detect_secrets.plugins.{module}"), name)
        formats += [(detector.secret_type, pattern) for pattern in detector.denylist]
    # A format that starts in the middle of a word is chance, as in a checksum or an embedded image.
    return [(kind, re.compile(rf"(?<![A-Za-z0-9+])(?:{found.pattern})", found.flags)) for kind, found in formats]


def _looks_random(value: str) -> bool:
    bits = -sum(count / len(value) * math.log2(count / len(value)) for count in Counter(value).values())
    mixed = len(re.findall(r"\d[A-Za-z]|[A-Za-z]\d", value)) >= 3
    return bits > 3.2 and mixed and not _PLACEHOLDER.search(value)
