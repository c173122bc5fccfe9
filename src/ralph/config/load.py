"""Reading the layers of configuration, and saying exactly what is wrong with one."""

import contextlib
import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from functools import reduce
from pathlib import Path
from typing import Any

import msgspec
from msgspec import inspect
from msgspec.structs import asdict, replace

from ralph.config.schema import Config
from ralph.errors import RalphError
from ralph.text import invisible_character, nearest, one_line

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
_SETTINGS = [
    (section, key) for section, table in asdict(Config()).items() for key in getattr(table, "__struct_fields__", ())
]

Table = dict[str, Any]


def load(
    folder: Path, flags: Mapping[str, object] | None = None, defaults: Mapping[str, object] | None = None
) -> Config:
    """Merge the defaults, the user's file, the project's file, the environment and the flags.

    `flags` maps dotted keys, such as `agent.model`, to values. `defaults` are a command's own, in the same form.
    """
    layers = [_nested(key, value) for key, value in (defaults or {}).items()]
    layers += [_read(user_file()), _read(folder / FILE), *_from_environment()]
    given = flags or {}
    layers += [_checked(_nested(key, value), "The command line") for key, value in given.items()]
    merged = reduce(_merged, layers)
    if given.keys() & _SHORT_NAMES.values() and "ladder" not in given:  # the command line wins over the ladder
        merged.pop("ladder", None)
    if "agent.effort" in given:
        for rung in merged.get("ladder") or ():
            rung["effort"] = given["agent.effort"]
    config = msgspec.convert(merged, Config)
    if not config.quality.holdout:
        return config
    hidden = (*config.sandbox.hidden, str(folder / Path(config.quality.holdout).expanduser()))
    return replace(config, sandbox=replace(config.sandbox, hidden=hidden))


def parse(data: bytes, name: str = FILE) -> Config:
    """Read one file alone, such as `ralph.toml` in an earlier commit."""
    return msgspec.convert(_table(data, name), Config)


def user_file() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "ralph" / FILE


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
        cause = f"{name} is not valid TOML: {error}."
        if character := invisible_character(data.decode("utf-8-sig", "ignore")):
            cause += f" It holds an invisible character, {character}."
        raise RalphError(cause, "Correct it, and save it as UTF-8.") from error
    except RecursionError:
        raise RalphError(
            f"{name} nests lists, tables or a pattern's groups too deeply.", "Flatten that setting."
        ) from None


def _from_environment() -> Iterator[Table]:
    """`RALPH_LOOP_MAX_ITERATIONS=5` sets `[loop] max_iterations`. A value that is not text is written as in TOML."""
    keys = _SHORT_NAMES | {f"RALPH_{section}_{key}".upper(): f"{section}.{key}" for section, key in _SETTINGS}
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


def _merged(under: Any, over: Any) -> Any:
    if isinstance(under, dict) and isinstance(over, dict):
        return under | {key: _merged(under.get(key), over[key]) for key in over}
    return over


def _checked(table: Table, origin: str) -> Table:
    try:
        msgspec.convert(table, Config)
    except msgspec.ValidationError as error:
        _check_spelling(table, inspect.type_info(Config), origin, "")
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


def _check_spelling(value: Any, kind: inspect.Type, origin: str, path: str) -> None:
    """Raise at the first unknown key or choice, with the nearest right one."""
    match kind, value:
        case inspect.UnionType(types=members), dict() | list():
            for member in members:
                _check_spelling(value, member, origin, path)
        case inspect.LiteralType(values=choices), _ if value not in choices:
            word = str(value)
            raise RalphError(f"{origin}: `{path}` cannot be `{one_line(word)}`.", nearest(word, map(str, choices)))
        case inspect.CollectionType(item_type=inner), list():
            for item in value:
                _check_spelling(item, inner, origin, path)
        case inspect.DictType(key_type=keys, value_type=inner), dict():
            for key in value:
                _check_spelling(key, keys, origin, path)
                _check_spelling(value[key], inner, origin, f"{path}.{key}")
        case inspect.StructType(fields=fields), dict():
            known = {field.name: field.type for field in fields}
            for key in value:
                dotted = f"{path}.{key}".lstrip(".")
                if key not in known:
                    homes = " or ".join(f"[{section}]" for section, name in _SETTINGS if name == key)
                    cure = f"`{key}` belongs under {homes}." if homes else nearest(key, known)
                    raise RalphError(f"{origin}: there is no setting `{one_line(dotted)}`.", cure)
                _check_spelling(value[key], known[key], origin, dotted)
