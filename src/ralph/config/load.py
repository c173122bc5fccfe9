"""Reading the layers of configuration, and saying exactly what is wrong with one."""

import contextlib
import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec
from msgspec import inspect

from ralph.config.schema import Config
from ralph.errors import RalphError
from ralph.text import nearest, one_line

FILE = "ralph.toml"
SIZE_LIMIT = 2**20
_TYPE_NAMES = {
    "object": "a table",
    "array": "a list",
    "str": "text",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
}
_SHORT_NAMES = {"RALPH_AGENT": "agent.name", "RALPH_MODEL": "agent.model"}

Table = dict[str, Any]


def load(
    folder: Path, flags: Mapping[str, object] | None = None, defaults: Mapping[str, object] | None = None
) -> Config:
    """Merge the defaults, the user's file, the project's file, the environment and the flags.

    `flags` maps dotted keys, such as `agent.model`, to values; None means that the flag was not given.

    `defaults` are a command's own, in the same form.
    """
    layers = [_nested(key, value) for key, value in (defaults or {}).items()]
    layers += [_read(user_file()), _read(folder / FILE), *_from_environment()]
    given = {key: value for key, value in (flags or {}).items() if value is not None}
    layers += [_checked(_nested(key, value), "The command line") for key, value in given.items()]
    merged: Table = {}
    for layer in layers:
        merged = _merged(merged, layer)
    if given.keys() & {"agent.name", "agent.model"} and "ladder" not in given:  # the command line wins over the ladder
        merged.pop("ladder", None)
    elif "agent.effort" in given and isinstance(ladder := merged.get("ladder"), list):
        merged["ladder"] = [rung | {"effort": given["agent.effort"]} for rung in ladder]
    return _hiding_holdout(msgspec.convert(merged, Config), folder)


def parse(data: bytes, name: str = FILE) -> Config:
    """Read one file alone, such as `ralph.toml` in an earlier commit."""
    return msgspec.convert(_table(data, name), Config)


def user_file() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "ralph" / FILE


def _hiding_holdout(config: Config, folder: Path) -> Config:
    if not config.quality.holdout:
        return config
    hidden = (*config.sandbox.hidden, str(folder / Path(config.quality.holdout).expanduser()))
    return msgspec.structs.replace(config, sandbox=msgspec.structs.replace(config.sandbox, hidden=hidden))


def _read(path: Path) -> Table:
    if not path.is_file():
        return {}
    with path.open("rb") as file:
        return _table(file.read(SIZE_LIMIT + 1), str(path))


def _table(data: bytes, name: str) -> Table:
    if len(data) > SIZE_LIMIT:
        raise RalphError(f"{name} is larger than 1 MB.", "Check that it is the right file.")
    try:
        return _checked(tomllib.loads(data.decode("utf-8-sig")), name)
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise RalphError(f"{name} is not valid TOML: {error}.", "Correct it, and save it as UTF-8.") from error
    except RecursionError:
        raise RalphError(
            f"{name} nests lists, tables or a pattern's groups too deeply.", "Flatten that setting."
        ) from None


def _from_environment() -> Iterator[Table]:
    """`RALPH_LOOP_MAX_ITERATIONS=5` sets `[loop] max_iterations`. A value that is not text is written as in TOML."""
    keys = dict(_SHORT_NAMES)
    for section in msgspec.structs.fields(Config):
        if isinstance(section.default, msgspec.Struct):
            dotted = (f"{section.name}.{name}" for name in section.default.__struct_fields__)
            keys |= {f"RALPH_{key.replace('.', '_').upper()}": key for key in dotted}
    for variable, key in keys.items():
        if text := os.environ.get(variable):
            table = _nested(key, text)
            try:
                msgspec.convert(table, Config)
            except msgspec.ValidationError:
                with contextlib.suppress(tomllib.TOMLDecodeError):
                    table = tomllib.loads(f"{key} = {text}")
            yield _checked(table, variable)


def _nested(key: str, value: object) -> Table:
    first, _, rest = key.partition(".")
    return {first: _nested(rest, value) if rest else value}


def _merged(under: Table, over: Table) -> Table:
    both = {key for key in over if isinstance(over[key], dict) and isinstance(under.get(key), dict)}
    return under | over | {key: _merged(under[key], over[key]) for key in both}


def _checked(table: Table, origin: str) -> Table:
    try:
        msgspec.convert(table, Config)
    except msgspec.ValidationError as error:
        if misspelling := next(_misspellings(table, inspect.type_info(Config), ""), None):
            cause, cure = misspelling
            raise RalphError(f"{origin}: {cause}", cure) from error
        problem, _, place = str(error).partition(" - at ")
        setting = re.sub(r"\$\.?", "", place) or "the top level"
        problem = re.sub(r"`([\w |]+)`", _in_words, problem.replace(" | null", ""))
        raise RalphError(
            f"{origin}: {setting} is wrong: {problem[0].lower()}{problem[1:]}.",
            "docs/configuration.md lists every setting and its type.",
        ) from error
    return table


def _in_words(types: re.Match[str]) -> str:
    return " or ".join(_TYPE_NAMES.get(name, f"`{name}`") for name in types[1].split(" | "))


def _misspellings(value: object, kind: inspect.Type, path: str) -> Iterator[tuple[str, str]]:
    """Unknown keys and unknown choices, each with the nearest right one."""
    if isinstance(kind, inspect.Metadata):
        yield from _misspellings(value, kind.type, path)
    elif isinstance(kind, inspect.UnionType) and isinstance(value, dict | list):
        for member in kind.types:
            yield from _misspellings(value, member, path)
    elif isinstance(kind, inspect.LiteralType) and value not in kind.values:
        yield f"`{path}` cannot be `{one_line(str(value))}`.", nearest(str(value), map(str, kind.values))
    elif isinstance(kind, inspect.CollectionType) and isinstance(value, list):
        for item in value:
            yield from _misspellings(item, kind.item_type, path)
    elif isinstance(kind, inspect.DictType) and isinstance(value, dict):
        for key, item in value.items():
            yield from _misspellings(key, kind.key_type, path)
            yield from _misspellings(item, kind.value_type, f"{path}.{key}")
    elif isinstance(kind, inspect.StructType) and isinstance(value, dict):
        known = {field.encode_name: field.type for field in kind.fields}
        for key, item in value.items():
            dotted = f"{path}.{key}".lstrip(".")
            if key in known:
                yield from _misspellings(item, known[key], dotted)
            else:
                yield f"there is no setting `{one_line(dotted)}`.", _home_of(key) or nearest(key, known)


def _home_of(key: str) -> str:
    """The cure for a right key in the wrong table."""
    homes = [
        f"[{section.name}]"
        for section in msgspec.structs.fields(Config)
        if key in getattr(section.default, "__struct_fields__", ())
    ]
    return f"`{key}` belongs under {' or '.join(homes)}." if homes else ""
