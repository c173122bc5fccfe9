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
_PLACE = re.compile(r"(?s)(.*)(?:: | \(at )(?:line (\d+)|end of document)")  # as `json` and `tomllib` give it
_TEMPLATE_TAG = re.compile(r"(?<!\$)\{\{|\{%|<%")


def syntax_error(path: str, text: str) -> ParseError | None:
    """Find the first error in a data file. Any other file has none, and neither has a template for one."""
    error = None
    try:
        if path.endswith(".json") and not _LENIENT_JSON.search(path):
            json.loads(text)
        elif path.endswith(".toml"):
            tomllib.loads(text)
        elif path.endswith((".yml", ".yaml")):
            error = _yaml_error(text)
    except (RecursionError, ValueError) as failure:
        if found := _PLACE.match(str(failure)):  # else it is too deep, or has a number too long, for Python to read
            error = ParseError(int(found[2] or text.rstrip("\n").count("\n") + 1), found[1])
    if not error:
        return None
    nearby = text.split("\n")[max(error.line - 3, 0) : error.line + 1]
    return None if any(map(_TEMPLATE_TAG.search, nearby)) else error


def _yaml_error(text: str) -> ParseError | None:
    """Find an error in the syntax alone, so that a program's own tags, such as `!Ref`, pass."""
    import yaml

    try:
        for _ in yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
            pass
    except yaml.MarkedYAMLError as error:
        return ParseError(error.problem_mark.line + 1 if error.problem_mark else 1, str(error.problem))
    except yaml.YAMLError as error:
        return ParseError(1, str(error).partition("\n")[0])
    return None
