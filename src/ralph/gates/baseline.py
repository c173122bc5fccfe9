"""The failures that the user has accepted, in a file that a team can review."""

import functools
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from ralph.ecosystems.results import Case, Result
from ralph.errors import RalphError
from ralph.text import one_line

FILE = "plans/BASELINE.json"
WHOLE = "(the whole gate)"
_VERSION = 1
_METHOD = r" > \w+\(.*"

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
    """Write the file's content, or None if there is nothing to keep a file for."""
    file = _File(_VERSION, tidied(accepted))
    return msgspec.json.format(msgspec.json.encode(file), indent=2) + b"\n" if file.accepted else None


def tidied(accepted: Accepted) -> dict[str, list[str]]:
    return {gate: sorted(names) for gate, names in sorted(accepted.items()) if names}


def widened(accepted: Accepted, red: Accepted, names: Sequence[str]) -> Accepted:
    """Accept what is red; with `names`, only what contains one. The entries of a gate that did not run stay."""
    for name in names:
        if not any(name in gate or name in failure for gate in red for failure in red[gate]):
            problem = f"Nothing that is red has `{one_line(name)}` in its name."
            raise RalphError(problem, "`ralph verify` lists what is.")

    def is_chosen(gate: str, failure: str) -> bool:
        is_named = any(name in gate or name in failure for name in names)
        return is_named or not names or failure in accepted.get(gate, ())

    chosen = {gate: [each for each in red[gate] if is_chosen(gate, each)] for gate in red}
    return tidied({**accepted, **chosen})


def failing(result: Result) -> list[str]:
    """List what is red, as the file would name it."""
    names = [str(failure) for failure in result.failures]
    if result.unexplained:
        return [WHOLE, *(name for name in names if name in result.excused)]
    return names


def current(accepted: Sequence[str], result: Result) -> list[str]:
    """Give accepted failures the names that they have today, where an earlier Ralph stored another."""
    known = set(map(str, result.cases))
    if known.issuperset(accepted):
        return list(accepted)
    files = {case.file for case in result.cases}
    red = [case for case in result.failed if str(case) not in accepted]

    def renamed(name: str) -> str:
        file, _, test = name.partition("::")
        if file in files:  # Ralph 1.1 knew a test of Gradle's by its display name alone
            found = [case for case in red if case.file == file and re.fullmatch(re.escape(test) + _METHOD, case.name)]
        else:
            found = [case for case in red if case.name == test and _was_called(case, file)]
        return str(found[0]) if len(found) == 1 else name

    return [name if name in known else renamed(name) for name in accepted]


def _was_called(case: Case, file: str) -> bool:
    """Ralph 1.0 named a file from its package, and a Go package by the path that imports it."""
    new, old = Path(case.file), Path(file)
    if new.suffix:
        return case.file.endswith(f"/{file}")
    has_domain = "/" in file and "." in old.parts[0]  # then it may be a whole module, in a folder of any name
    return new.name in (old.name, "") or (has_domain and not old.suffix and bool(case.name))


def unaccepted(result: Result, accepted: Sequence[str]) -> Counter[str]:
    """Count what is red and not accepted."""
    return Counter(failing(result)) - Counter(current(accepted, result))


def described(accepted: Accepted) -> list[str]:
    """List the accepted failures for a reader who does not see which gate each belongs to."""
    failures = (
        f"`{gate}` exits with an error that names no test" if name == WHOLE else name
        for gate, names in accepted.items()
        for name in names
    )
    return list(dict.fromkeys(failures))
