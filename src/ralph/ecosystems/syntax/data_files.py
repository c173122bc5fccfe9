"""Whether a JSON, TOML or YAML file parses, where its name leaves no doubt about the format."""

import json
import re
import tomllib

from ralph.ecosystems.syntax.trees import ParseError

# The programs that read these files take comments and last commas.
_LENIENT_JSON = re.compile(
    r"(?:^|/)(?:\.[^/]+|\.(?:vscode|devcontainer|zed)/.*"
    r"|(?:[tj]sconfig|deno|biome|turbo|nx|typedoc|tslint|cspell|renovate|wrangler|devcontainer|pyrightconfig|rush"
    r"|api-extractor|(?:app|launch)[sS]ettings|global|language-configuration)[^/]*)\.json$"
)
_TEMPLATE_TAG = re.compile(r"(?<!\$)\{\{|\{%|<%")


def syntax_error(path: str, text: str) -> ParseError | None:
    """Find the first error in a data file. Any other file has none, and neither has a template for one."""
    try:
        if path.endswith(".json") and not _LENIENT_JSON.search(path):
            return _unless_template(_json_error(text), text)
        if path.endswith(".toml"):
            return _unless_template(_toml_error(text), text)
        if path.endswith((".yml", ".yaml")):
            return _unless_template(_yaml_error(text), text)
    except (RecursionError, ValueError):  # too deep, or a number too long, for Python to read
        return None
    return None


def _unless_template(error: ParseError | None, text: str) -> ParseError | None:
    if error is None:
        return None
    nearby = text.split("\n")[max(error.line - 3, 0) : error.line + 1]
    return None if any(map(_TEMPLATE_TAG.search, nearby)) else error


def _json_error(text: str) -> ParseError | None:
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        return ParseError(error.lineno, error.msg)
    return None


def _toml_error(text: str) -> ParseError | None:
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        message, _, place = str(error).rpartition(" (at ")
        line = re.match(r"line (\d+)", place)
        return ParseError(int(line[1]) if line else text.rstrip("\n").count("\n") + 1, message)
    return None


def _yaml_error(text: str) -> ParseError | None:
    """Only the syntax is read, so a program's own tags, such as `!Ref`, are no error."""
    import yaml

    try:
        for _ in yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
            pass
    except yaml.MarkedYAMLError as error:
        return ParseError(error.problem_mark.line + 1 if error.problem_mark else 1, str(error.problem))
    except yaml.YAMLError as error:
        return ParseError(1, str(error).partition("\n")[0])
    return None
