"""Settings files in any format, as plain dictionaries and lists."""

import configparser
import contextlib
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ralph.commands import survey
from ralph.ecosystems.syntax.outline import Keys
from ralph.system.repo.diff import File

if TYPE_CHECKING:
    from tree_sitter import Node
from ralph import ecosystems
from ralph.ecosystems.syntax import trees
from ralph.ecosystems.syntax.trees import Tree, field, parts


def load(file: File) -> object:
    """Parse a file of settings. Returns None if it cannot be read, and it has then lost all its settings."""
    text, suffix = file.text or "", file.path.rpartition(".")[2]
    with contextlib.suppress(ValueError, SyntaxError, RecursionError, configparser.Error):
        if suffix in ("toml", "yml", "yaml") or file.path.endswith("/config"):
            return survey.parse(file.path, text)
        if suffix == "json" and (table := survey.parse(file.path, text)):
            return table
        if re.fullmatch(r"jsonc?|[cm]?[jt]sx?", suffix) or text.lstrip().startswith("{"):
            return _script(file.path, text)
        if suffix.endswith("ignore"):
            return {"ignore": [line for line in text.split("\n") if line and line[0] != "#"]}
        parser = configparser.ConfigParser(interpolation=None, strict=False)
        parser.read_string(f"[top]\n{text}")
        return {name: dict(parser[name]) for name in parser.sections()}
    return None


def leaves(node: object, keys: Keys = ()) -> Iterator[tuple[Keys, str]]:
    """Each plain value as text, with the keys that lead to it. Its place in a list does not count."""
    if isinstance(node, dict):
        for key, value in node.items():
            yield from leaves(value, (*keys, str(key)))
    elif isinstance(node, list):
        for item in node:
            yield from leaves(item, keys)
    elif node is not None:
        yield keys, str(node).lower() if isinstance(node, bool) else str(node)


def atoms(node: object) -> list[str]:
    return [atom for _, atom in leaves(node)]


def _script(path: str, text: str) -> object:
    """Read the data in a script or in JSON with comments, also where it is wrapped, as in `defineConfig({…})`."""
    if text.lstrip().startswith("{") or "json" in path.rpartition(".")[2]:
        path, text = "data.ts", f"({text}\n)"
    tree = ecosystems.of(path).parse(path, text)
    if tree is None:
        return None
    statements = (node for node in parts(tree.root) if node.type != "import_statement")
    return [_data(tree, node) for node in statements if not re.match(r"[^{]*(?:\{[^{]*)?= *require\(", tree.text(node))]


def _data(tree: Tree, node: "Node") -> object:
    key, value = field(node, "key"), field(node, "value")
    if node.type == "pair" and key and value:
        return {tree.text(key).strip("\"'"): _value(tree, value)}
    if node.type in ("object", "array", "arguments"):
        return [_value(tree, part) for part in parts(node)]
    return [_data(tree, part) for part in parts(node)]


def _value(tree: Tree, node: "Node") -> object:
    """What holds no further data is taken as it is written."""
    text = tree.text(node)
    if trees.kind_of(node.type) == "string":
        return text.strip("\"'`")
    return _data(tree, node) if node.type == "pair" or re.search(r"[(\[{]", text) else "".join(text.split())
