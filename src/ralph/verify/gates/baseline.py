"""The failures that the user has accepted, in a file that a team can review."""

import functools
from collections import Counter
from collections.abc import Mapping, Sequence

import msgspec

from ralph.errors import RalphError
from ralph.text import one_line
from ralph.verify.runners.model import Result

FILE = "plans/BASELINE.json"
WHOLE = "(the whole gate)"
_VERSION = 1

Accepted = Mapping[str, Sequence[str]]  # by gate; a finding that occurs twice stands twice


class _File(msgspec.Struct):
    version: int
    accepted: dict[str, list[str]] = {}


@functools.lru_cache(maxsize=4)
def parse(data: bytes | None) -> Accepted:
    if not data or not data.strip():
        return {}
    try:
        file = msgspec.json.decode(data.decode("utf-8-sig"), type=_File)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        cure = "Correct it, or remove it with `ralph baseline clear`."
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


def widened(accepted: Accepted, red: Accepted, names: Sequence[str]) -> Accepted:
    """The entries of a gate that did not run stay as they are."""
    for name in names:
        if not any(name in gate or name in failure for gate in red for failure in red[gate]):
            raise RalphError(
                f"Nothing that is red has `{one_line(name)}` in its name.", "`ralph verify` lists what is."
            )

    def is_chosen(gate: str, failure: str) -> bool:
        return not names or failure in accepted.get(gate, ()) or any(name in gate or name in failure for name in names)

    return tidied({**accepted, **{gate: [each for each in red[gate] if is_chosen(gate, each)] for gate in red}})


def failing(result: Result) -> list[str]:
    """What is red, as the file would name it."""
    return [WHOLE] if result.unexplained else [str(failure) for failure in result.failures]


def unaccepted(result: Result, accepted: Sequence[str]) -> Counter[str]:
    return Counter(failing(result)) - Counter(accepted)
