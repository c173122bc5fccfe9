"""Settings files in any format, as flat lists of keys and values."""

import configparser
import contextlib
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ralph import ecosystems
from ralph.commands import survey
from ralph.ecosystems.syntax.trees import field, is_a, parts, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

_IMPORT = re.compile(r"import\b|[^{]*(?:\{[^{]*)?= *require\(")


def entries(path: str, text: str) -> list[tuple[str, str]]:
    """List each plain value of a file as text, after its keys joined by dots. A file that cannot be read has none."""
    with contextlib.suppress(ValueError, RecursionError, configparser.Error):
        return list(_leaves(_load(path, text), ""))
    return []


def _load(path: str, text: str) -> object:
    if path.endswith((".toml", ".yml", ".yaml", "/config")):
        return survey.parse(path, text)
    if path.endswith((".json", ".jsonc")) or text.lstrip().startswith("{"):
        return survey.parse(path, text) or _script("data.ts", f"({text}\n)")
    if re.search(r"\.[cm]?[jt]sx?$", path):
        return _script(path, text)
    if path.endswith("ignore"):
        return {"ignore": re.findall(r"(?m)^[^#\n].*", text)}
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read_string(f"[top]\n{text}")
    return {name: dict(parser[name]) for name in parser.sections()}


def _leaves(node: object, key: str) -> Iterator[tuple[str, str]]:
    """Flatten a document. Places in a list do not count, and mypy's overrides go by module, as in its ini file."""
    if isinstance(node, list):
        for item in node:
            yield from _leaves(item, key)
    elif isinstance(node, dict) and key.endswith(".overrides") and "module" in node:
        for module in survey.as_list(node["module"]):
            yield from _leaves(node, f"{key}.{module}")
    elif isinstance(node, dict):
        for name, value in node.items():
            yield from _leaves(value, f"{key}.{name}")
    elif node is not None:
        yield key[1:], str(node)


def _script(path: str, text: str) -> object:
    """Read the data in a script or in JSON with comments, also where it is wrapped, as in `defineConfig({…})`."""
    tree = ecosystems.of(path).parse(path, text)
    return tree and [_data(node) for node in parts(tree.root) if not _IMPORT.match(text_of(node))]


def _data(node: "Node", *, is_value: bool = False) -> object:
    """Read the data in a node. A value that holds no further data is taken as it is written."""
    key = field(node, "key")
    value = field(node, "value")
    text = text_of(node)
    if key and value:
        return {text_of(key).strip("\"'"): _data(value, is_value=True)}
    if is_value and is_a(node, "string"):
        return text.strip("\"'`")
    if is_value and not re.search(r"[(\[{]", text):
        return "".join(text.split()).removeprefix("...")
    return [_data(part, is_value=node.type in ("object", "array", "arguments")) for part in parts(node)]
