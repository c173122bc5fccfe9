"""The ecosystems that Ralph knows. Each is a folder here, with an `ecosystem.toml`, and an entry in `NAMES`."""

import functools
import pkgutil
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

import msgspec

from ralph.commands.patterns import Alternatives
from ralph.commands.survey import Table
from ralph.ecosystems.model import Ecosystem, Phrases
from ralph.ecosystems.toolchain import Toolchain

T = TypeVar("T")
NAMES = ("python", "javascript", "go", "rust", "jvm", "ruby", "dotnet", "php", "cpp", "elixir")
FOLDER = Path(__file__).parent


def files(name: str) -> Iterator[Path]:
    """Find each ecosystem's file of a name. The one in this folder comes last, and is for any other language."""
    return filter(Path.exists, (FOLDER / folder / name for folder in (*NAMES, "")))


def load(name: str, kind: type[T]) -> Iterator[T]:
    """Read the tables in each ecosystem's file of a name. One with `like` takes what it leaves out from another."""
    for file in files(name):
        tables = _read(file)
        for key, table in tables.items():
            inherited = tables.get(table.pop("like", None), {})
            yield _build({**inherited, **table, "name": key}, kind)


def _read(file: Path) -> Table:
    return tomllib.loads(file.read_text(encoding="utf-8"))


def _build(table: Table, kind: type[T]) -> T:
    """Make an object of a table. Its `class`, such as `go.runners:GoTest`, names a subclass for what is no data."""
    fields = dict(table)
    if subclass := fields.pop("class", ""):
        kind = pkgutil.resolve_name(f"{__package__}.{subclass}")
    return msgspec.convert(fields, kind, dec_hook=Alternatives.decode)


ECOSYSTEMS = {file.parent.name: _build(_read(file), Ecosystem) for file in files("ecosystem.toml")}
PACKAGES = {name: each.packages for name, each in ECOSYSTEMS.items() if each.packages}
_TOOLCHAINS = [table for each in ECOSYSTEMS.values() for table in each.toolchains]
MANIFESTS: dict[str, str] = {table["name"]: table["manifests"] for table in _TOOLCHAINS}  # patterns for names


def _phrase(meaning: str) -> re.Pattern[str]:
    phrases = (phrase for each in ECOSYSTEMS.values() for phrase in each.phrases.get(meaning, ()))
    return re.compile("|".join(phrases), re.MULTILINE)


PHRASES = Phrases(*map(_phrase, Phrases._fields))


@functools.cache
def toolchains() -> list[Toolchain]:
    return [_build(table, Toolchain) for table in _TOOLCHAINS]
