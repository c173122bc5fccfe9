"""`.wralph/config.yaml` and `.wralph/secrets.yaml`."""

from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import Meta, Struct

from ralph.errors import RalphError
from ralph.text import conceal, nearest, one_line

FOLDER = ".wralph"
IDENTIFIER = "#{identifier}"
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
    max_fixes: Annotated[int, Meta(ge=0)] = 10
    timeout: Seconds = 3600
    poll_interval: Annotated[float, Meta(gt=0, le=86400)] = 30
    settle: Seconds = 30
    start_timeout: Seconds = 180
    required: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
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
    name, warnings = f"{FOLDER}/config.yaml", list[str]()
    if not (root / name).exists():
        warnings.append(f"{name} is missing, so the defaults apply.")
    document = _known(_read(root, name, warnings), Settings, name, warnings)
    sections = {}
    for section in msgspec.structs.fields(Settings):
        given = document.get(section.name, {})
        if not isinstance(given, dict):
            raise RalphError(f"`{section.name}` in {name} is not a section.", "Indent its settings on lines below it.")
        values = _known(given, section.type, f"`{section.name}` of {name}", warnings)
        sections[section.name] = section.type(
            **{
                key: _value(value, section.type, key, f"`{section.name}.{key}` in {name}")
                for key, value in values.items()
            }
        )
    settings = Settings(**sections)
    for title, chosen in (("objective_repository", settings.objective_repository), ("ci", settings.ci)):
        if chosen.source == "custom" and not chosen.class_name.isidentifier():
            raise RalphError(f"`{title}.source` in {name} is custom, which needs a class.", "Name it in `class_name`.")
    if IDENTIFIER not in settings.repo.branch_name:
        raise RalphError(
            f"`repo.branch_name` in {name} would give every issue the same branch.",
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
    if document is not None and not isinstance(document, dict):
        warnings.append(f"{name} does not consist of `name: value` lines, so it is ignored.")
    return document if isinstance(document, dict) else {}


def _known(given: dict[Any, Any], shape: type[Struct], where: str, warnings: list[str]) -> dict[str, Any]:
    values = {str(key).lower().replace("-", "_"): value for key, value in given.items() if value is not None}
    for key in sorted(values.keys() - shape.__struct_fields__):
        cure = "Override prompts in .ralph/prompts/." if key == "prompts" else nearest(key, shape.__struct_fields__)
        warnings.append(f"`{one_line(key, 60)}` in {where} is not a setting, so it is ignored. {cure}")
    return {key: value for key, value in values.items() if key in shape.__struct_fields__}


def _value(value: object, section: type[Struct], key: str, where: str) -> object:
    kind = section.__annotations__[key]
    if isinstance(value, str):
        value = value.strip().lower() if key == "source" else value.strip()
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError as error:
        choices = get_args(kind) if key == "source" and isinstance(value, str) else ()
        cure = nearest(str(value), choices) if choices else "See docs/pull-requests.md for what it takes."
        raise RalphError(f"{where} cannot be used: {one_line(str(error))}.", cure) from error
