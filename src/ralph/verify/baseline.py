"""The failures that the user has accepted, in a file that a team can review."""

from collections import Counter
from collections.abc import Mapping, Sequence

import msgspec

from ralph.errors import RalphError
from ralph.verify.results.model import Result

FILE = ".ralph/baseline.json"
WHOLE = "(the whole gate)"
_VERSION = 1

Accepted = Mapping[str, Sequence[str]]  # by gate; a finding that occurs twice stands twice


class _File(msgspec.Struct):
    version: int
    accepted: dict[str, list[str]] = {}


def parse(data: bytes | None) -> Accepted:
    if not data or not data.strip():
        return {}
    try:
        file = msgspec.json.decode(data.decode("utf-8-sig"), type=_File)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        cure = "Correct it, or run `ralph baseline accept` to write it anew."
        raise RalphError(f"{FILE} cannot be read: {error}.", cure) from error
    if file.version > _VERSION:
        raise RalphError(f"{FILE} was written by a newer Ralph.", "Upgrade Ralph.")
    return tidied(file.accepted)


def render(accepted: Accepted) -> bytes | None:
    """None if there is nothing to keep a file for."""
    file = _File(_VERSION, tidied(accepted))
    return msgspec.json.format(msgspec.json.encode(file), indent=2) + b"\n" if file.accepted else None


def tidied(accepted: Accepted) -> dict[str, list[str]]:
    return {gate: sorted(names) for gate, names in sorted(accepted.items()) if names}


def failing(result: Result) -> list[str]:
    """What is red, as the file would name it."""
    return [WHOLE] if result.unexplained else [str(failure) for failure in result.failures]


def unaccepted(result: Result, accepted: Sequence[str]) -> Counter[str]:
    return Counter(failing(result)) - Counter(accepted)
