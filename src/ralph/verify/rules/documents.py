"""Settings files in any format, as plain dictionaries and lists."""

import configparser
import contextlib
import json
import re
import tomllib
from collections.abc import Iterator

from ralph.system.repo.diff import File
from ralph.verify.syntax.outline import Keys
from ralph.verify.syntax.statements import Items, find, flat, nest, split, statements


def load(file: File) -> object:
    """None for a file that cannot be read, which has then lost all its settings."""
    text, suffix = file.text or "", file.path.rpartition(".")[2]
    with contextlib.suppress(ValueError, SyntaxError, RecursionError, configparser.Error):
        if suffix == "toml" or file.path.endswith(".cargo/config"):
            return tomllib.loads(text)
        if suffix in ("yml", "yaml"):
            return _yaml(text)
        if file.path.endswith("package.json"):
            return json.loads(text)
        if re.fullmatch(r"jsonc?|[cm]?[jt]sx?", suffix) or text.lstrip().startswith("{"):
            parts = statements(nest(text, "javascript"), "javascript")
            return [
                _literal(part)
                for part in parts
                if any(item.inside for item in part) and "require" not in flat(part)[:9] and part[0].text != "import"
            ]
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


def _yaml(text: str) -> object:
    import yaml

    try:
        # Each alias can double what there is to walk. As text, `on:` stays a word.
        return yaml.load(text, yaml.BaseLoader) if len(re.findall(r"(?<=[\s\[,])\*\w", text)) < 500 else None
    except yaml.YAMLError as error:
        raise ValueError(error) from error


def _literal(items: Items) -> object:
    """The data in a JavaScript expression, also where it is wrapped, as in `defineConfig({…})`."""
    groups = [item for item in items if item.inside or item.text in ("[", "{")]
    if not groups:
        return "".join(flat(items)).strip('"')
    if len(groups) > 1:
        return [_literal([group]) for group in groups]
    parts = split(groups[0].inside)
    if groups[0].text != "{":
        return list(map(_literal, parts))
    return [{part[0].text.strip('"'): _literal(part[2:])} if find(part, ":") == 1 else _literal(part) for part in parts]
