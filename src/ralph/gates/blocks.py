"""The YAML blocks that Ralph keeps in CLAUDE.md, such as the one between the `RALPH:CHECKS` comments."""

import functools
import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypeVar

import msgspec

from ralph import fences
from ralph.config.quality import Check
from ralph.errors import RalphError
from ralph.text import nearest, one_line

FILE = "CLAUDE.md"
SIZE_LIMIT = 100_000
_LAST_SECTION = re.compile(r"^## Project-Specific Instructions\b", re.MULTILINE | re.IGNORECASE)
_HEADING = re.compile(r"\n\r?\n#{1,6} ")

Block = Literal["checks", "reviewers"]
S = TypeVar("S", bound=msgspec.Struct)


class Reviewer(msgspec.Struct, frozen=True, omit_defaults=True):
    name: str
    skill: str
    level: str
    languages: tuple[str, ...] = ()


@functools.lru_cache(maxsize=8)
def checks(text: str) -> tuple[Check, ...] | None:
    found = read(text, "checks", Check)
    return None if found is None else tuple(found)


def with_checks(text: str, checks: Iterable[Check]) -> str:
    """Put these checks into a text, in place of those that it had."""
    entries = []
    for check in checks:
        values = {key: getattr(check, key) for key in Check.__struct_fields__}
        entries.append({key: value for key, value in values.items() if value or key == "required"})
    return write(text, "checks", entries)


def read(text: str, block: Block, kind: type[S]) -> list[S] | None:
    """The entries of a block, or None if the text has no such block."""
    found = _locate(text, block)
    if found is None:
        return None
    where = f"The RALPH:{block.upper()} block of {FILE}"
    entries = _document(found[2], where)
    if isinstance(entries, dict):
        entries = _lower_keys(entries).get(block, entries) or []
    if not isinstance(entries, list):
        raise RalphError(f"{where} holds no list.", f"Write `{block}:` and below it one `- name: …` for each entry.")
    return [_entry(entry, kind, f"{where}, entry {number}") for number, entry in enumerate(entries, 1)]


def write(text: str, block: Block, entries: Sequence[Mapping[str, object]]) -> str:
    """Replace or add a block in a text. The rest stays as it is, line endings too."""
    import yaml

    newline = "\r\n" if "\r\n" in text else "\n"
    title = f"RALPH:{block.upper()}"
    listed = yaml.safe_dump([dict(entry) for entry in entries], sort_keys=False, allow_unicode=True, width=10_000)
    body = f"\n{textwrap.indent(listed, '  ')}" if entries else " []\n"
    # Formatters of Markdown want the blank lines.
    new = f"<!-- {title}:START -->\n\n```yaml\n{block}:{body}```\n\n<!-- {title}:END -->".replace("\n", newline)
    if found := _locate(text, block):
        return text[: found[0]] + new + text[found[1] :]
    heading = "## Quality Checks" if block == "checks" else "## Reviewers"
    if own := re.search(rf"^{heading}[ \t]*(?=\r?$)", text, re.MULTILINE | re.IGNORECASE):
        before, after = text[: own.end()], text[own.end() :].lstrip("\r\n")
    else:
        last = _LAST_SECTION.search(text)
        place = last.start() if last else len(text)
        before = (text[:place].rstrip() + newline * 2).lstrip("\r\n") + heading
        after = text[place:]
    if after:
        return (newline * 2).join([before, new, after])
    return before + newline * 2 + new + newline


def _locate(text: str, block: Block) -> tuple[int, int, str] | None:
    """Where the block starts and ends, and its YAML. The closing fence and comment may be missing."""
    start = re.search(rf"(?<!`)<!--\s*RALPH:{block}:START\s*-->", text, re.IGNORECASE)
    if not start:
        return None
    rest = text[start.end() :]
    marker = re.search(rf"<!--\s*RALPH:(?:(?P<own>{block}:END\s*-->)|\w+:START)", rest, re.IGNORECASE)
    inside = rest[: marker.start()] if marker else rest
    fenced = next(fences.blocks(inside), None)
    if marker and marker["own"]:
        return start.start(), start.end() + marker.end(), fenced.body if fenced else inside
    # A fence that is left open runs on into the next one.
    if not (fenced and fenced.closed) or any(fences.blocks(fenced.body)):
        inside = _HEADING.split(inside, maxsplit=1)[0].rstrip()
        fenced = next(fences.blocks(inside), None)
    if fenced:
        return start.start(), start.end() + fenced.end, fenced.body
    return start.start(), start.end() + len(inside), inside


def _document(source: str, where: str) -> object:
    import yaml

    if len(source) > SIZE_LIMIT:
        raise RalphError(f"{where} is larger than {SIZE_LIMIT // 1000} kB.", "Check that it is closed.")
    try:
        # Every value is read as text, or `command: true` would be a boolean.
        return yaml.load(source, yaml.BaseLoader) or []
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        raise RalphError(
            f"{where} is not valid YAML{f', on its line {mark.line + 1}' if mark else ''}.",
            "Indent with spaces, and put a command that holds `: ` or starts with a symbol in quotes.",
        ) from error


def _entry(entry: object, kind: type[S], where: str) -> S:
    fields = {field.name: field for field in msgspec.structs.fields(kind)}
    if not isinstance(entry, dict):
        raise RalphError(f"{where} has no `name:`.", "Start each entry with `- name: …`.")
    values = {key: value for key, value in _lower_keys(entry).items() if value != ""}
    for key, value in values.items():
        if key not in fields and (cure := nearest(key, fields)).startswith("Did you mean"):
            raise RalphError(f"{where} has the unknown key `{one_line(key, 60)}`.", cure)
        if key in fields and isinstance(value, str):
            default = fields[key].default
            if isinstance(default, bool):
                values[key] = {"yes": True, "on": True, "no": False, "off": False}.get(value.lower(), value)
            elif isinstance(default, tuple):
                values[key] = [value]
    try:
        return msgspec.convert({key: values[key] for key in values.keys() & fields}, kind, strict=False)
    except msgspec.ValidationError as error:
        problem = str(error).replace("$.", "").replace("Object missing required field", "it has no")
        raise RalphError(f"{where} is wrong: {one_line(problem)}.", f"Its keys are {', '.join(fields)}.") from error


def _lower_keys(table: dict[Any, Any]) -> dict[str, Any]:
    return {str(key).lower(): value for key, value in table.items()}
