"""`.wralph/config.yaml` and `.wralph/secrets.yaml`."""

from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import Meta, Struct

from ralph.config.section import Natural, Texts
from ralph.errors import RalphError
from ralph.text import conceal, nearest, one_line

FOLDER = ".wralph"
IDENTIFIER = "#{identifier}"
_CONFIG = f"{FOLDER}/config.yaml"
_LARGEST = 100_000

Seconds = Annotated[float, Meta(ge=0, le=7 * 86400)]
Address = Annotated[str, Meta(pattern=r"^(https?://[^\s/@]+(/\S*)?)?$")]


class Objectives(Struct, frozen=True):
    source: Literal["auto", "github_issues", "markdown", "custom"] = "auto"
    class_name: str = ""
    directory: str = f"{FOLDER}/objectives"


class Ci(Struct, frozen=True):
    source: Literal["auto", "circle_ci", "custom"] = "auto"
    class_name: str = ""
    project_slug: str = ""
    api_url: Address = "https://circleci.com/api"
    max_fixes: Natural = 10
    timeout: Seconds = 3600
    poll_interval: Annotated[float, Meta(gt=0, le=86400)] = 30
    settle: Seconds = 30
    start_timeout: Seconds = 180
    required: Texts = ()
    optional: Texts = ()
    local_gates: bool = False


class Host(Struct, frozen=True):
    source: Literal["auto", "github", "gitlab", "gitea", "forgejo"] = "auto"
    api_url: Address = ""
    repository: str = ""
    token_command: str = ""


class Repo(Struct, frozen=True):
    remote: Annotated[str, Meta(pattern=r"^[^-\s]\S*$")] = "origin"
    base_remote: Annotated[str, Meta(pattern=r"^([^-\s]\S*)?$")] = ""
    base_branch: str = ""
    branch_name: str = f"issue-{IDENTIFIER}"


class Harness(Struct, frozen=True):
    source: str = ""


class Settings(Struct, frozen=True):
    objective_repository: Objectives = Objectives()
    ci: Ci = Ci()
    forge: Host = Host()
    repo: Repo = Repo()
    agent_harness: Harness = Harness()


class Secrets(Struct, frozen=True):
    forge_token: str = ""
    ci_api_token: str = ""

    def __repr__(self) -> str:
        return "Secrets(…)"


def load_settings(root: Path) -> tuple[Settings, list[str]]:
    """Read the settings, with warnings about what was ignored."""
    warnings = [] if (root / _CONFIG).exists() else [f"{_CONFIG} is missing, so the defaults apply."]
    settings: Settings = _section(_read(root, _CONFIG, warnings), Settings, "", warnings)
    for title, chosen in (("objective_repository", settings.objective_repository), ("ci", settings.ci)):
        if chosen.source == "custom" and not chosen.class_name.isidentifier():
            raise RalphError(
                f"`{title}.source` in {_CONFIG} is custom, which needs a class.",
                "Name it in `class_name`.",
            )
    if IDENTIFIER not in settings.repo.branch_name:
        raise RalphError(
            f"`repo.branch_name` in {_CONFIG} would give every issue the same branch.",
            f"Put {IDENTIFIER} in it, in quotes.",
        )
    return settings, warnings


def load_secrets(root: Path) -> tuple[Secrets, list[str]]:
    warnings: list[str] = []
    given = {str(key).lower(): value for key, value in _read(root, f"{FOLDER}/secrets.yaml", warnings).items()}
    tokens = {key: str(given.get(key) or "").strip() for key in Secrets.__struct_fields__}
    for token in tokens.values():
        conceal(token)
    return Secrets(**tokens), warnings


def _read(root: Path, name: str, warnings: list[str]) -> dict[Any, Any]:
    import yaml

    file = root / name
    if not file.exists():
        return {}
    if file.stat().st_size > _LARGEST:
        raise RalphError(f"{name} is larger than {_LARGEST // 1000} kB.", "Is it the right file?")
    try:
        document = yaml.safe_load(file.read_bytes())
    except OSError as error:
        raise RalphError(f"{name} cannot be read: {error.strerror}.", "Check its permissions.") from error
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        # The parser's own message quotes the line, which may hold a token.
        mark = getattr(error, "problem_mark", None)
        warnings.append(f"{name} is not valid YAML{f' (line {mark.line + 1})' if mark else ''}, so it is ignored.")
        return {}
    if isinstance(document, dict):
        return document
    if document is not None:
        warnings.append(f"{name} does not consist of `name: value` lines, so it is ignored.")
    return {}


def _section(given: object, shape: type, path: str, warnings: list[str]) -> Any:
    """Read the whole file or one of its sections, whatever the letter case and the hyphens of the keys."""
    if not isinstance(given, dict):
        raise RalphError(f"`{path}` in {_CONFIG} is not a section.", "Indent its settings on lines below it.")
    kinds = shape.__annotations__
    values = {}
    for spelling, value in given.items():
        if value is None:
            continue
        key = str(spelling).lower().replace("-", "_")
        dotted = one_line(f"{path}.{key}".lstrip("."), 80)
        where = f"`{dotted}` in {_CONFIG}"
        if key not in kinds:
            cure = "Override prompts in .ralph/prompts/." if key == "prompts" else nearest(key, kinds)
            warnings.append(f"{where} is not a setting, so it is ignored. {cure}")
        elif path:
            values[key] = _value(value, kinds[key], key, where)
        else:
            values[key] = _section(value, kinds[key], key, warnings)
    return shape(**values)


def _value(value: object, kind: Any, key: str, where: str) -> object:
    cure = "See docs/pull-requests.md for what it takes."
    if isinstance(value, str):
        value = value.strip()
        if key == "source":
            value = value.lower()
            cure = nearest(value, get_args(kind))
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError as error:
        raise RalphError(f"{where} cannot be used: {one_line(str(error))}.", cure) from error
