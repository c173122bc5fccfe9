"""The YAML blocks that Ralph keeps in CLAUDE.md, such as the one between the `RALPH:CHECKS` comments."""

import functools
import re
import textwrap
from collections.abc import Iterable
from typing import Any, Literal, TypeVar

import msgspec
from msgspec.structs import asdict

from ralph import fences
from ralph.config.quality import Check
from ralph.errors import RalphError
from ralph.text import nearest, one_line

FILE = "CLAUDE.md"
SIZE_LIMIT = 100_000
_LAST_SECTION = re.compile(r"(?mi)^(?=## Project-Specific Instructions\b)")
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
    return read(text, "checks", Check)


def with_checks(text: str, checks: Iterable[Check]) -> str:
    """Put these checks into a text, in place of those that it had."""
    entries = [{key: value for key, value in asdict(each).items() if value or key == "required"} for each in checks]
    return write(text, "checks", entries)


def read(text: str, block: Block, kind: type[S]) -> tuple[S, ...] | None:
    """The entries of a block, or None if the text has no such block."""
    found = _locate(text, block)
    if found is None:
        return None
    where = f"The RALPH:{block.upper()} block of {FILE}"
    entries = _document(found[2], where)
    if isinstance(entries, dict):
        entries = {key.lower(): value for key, value in entries.items()}.get(block, entries) or []
    if not isinstance(entries, list):
        raise RalphError(f"{where} holds no list.", f"Write `{block}:` and below it one `- name: …` for each entry.")
    return tuple(_entry(entry, kind, f"{where}, entry {number}") for number, entry in enumerate(entries, 1))


def write(text: str, block: Block, entries: list[dict[str, Any]]) -> str:
    """Replace or add a block in a text. The rest stays as it is, line endings too."""
    import yaml

    newline = "\r\n" if "\r\n" in text else "\n"
    title = f"RALPH:{block.upper()}"
    listed = yaml.safe_dump(entries, sort_keys=False, allow_unicode=True, width=10_000)
    body = f"\n{textwrap.indent(listed, '  ')}" if entries else " []\n"
    # Formatters of Markdown want the blank lines.
    new = f"<!-- {title}:START -->\n\n```yaml\n{block}:{body}```\n\n<!-- {title}:END -->".replace("\n", newline)
    if found := _locate(text, block):
        return text[: found[0]] + new + text[found[1] :]
    heading = "## Quality Checks" if block == "checks" else "## Reviewers"
    if own := re.search(rf"(?mi)^{heading}[ \t]*(?=\r?$)", text):
        parts = [text[: own.end()], new, text[own.end() :].lstrip("\r\n")]
    else:
        before, *last = _LAST_SECTION.split(text, maxsplit=1)
        parts = [before.rstrip().lstrip("\r\n"), heading, new, *last]
    written = (newline * 2).join(filter(None, parts))
    return written + newline if written.endswith(new) else written


def _locate(text: str, block: Block) -> tuple[int, int, str] | None:
    """Where the block starts and ends, and its YAML. The closing fence and comment may be missing."""
    opening = re.search(rf"(?i)(?<!`)<!--\s*RALPH:{block}:START\s*-->", text)
    if not opening:
        return None
    start, end = opening.span()
    inside, *ending = re.split(rf"(?i)(<!--\s*RALPH:{block}:END\s*-->)|<!--\s*RALPH:\w+:START", text[end:], maxsplit=1)
    fenced = next(fences.blocks(inside), None)
    if ending and ending[0]:
        return start, end + len(inside + ending[0]), fenced.body if fenced else inside
    # A fence that is left open runs on into the next one.
    if not (fenced and fenced.closed) or any(fences.blocks(fenced.body)):
        inside = _HEADING.split(inside, maxsplit=1)[0].rstrip()
        fenced = next(fences.blocks(inside), None)
    if fenced:
        return start, end + fenced.end, fenced.body
    return start, end + len(inside), inside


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
    defaults = {field.name: field.default for field in msgspec.structs.fields(kind)}
    if not isinstance(entry, dict):
        raise RalphError(f"{where} has no `name:`.", "Start each entry with `- name: …`.")
    values = {}
    for written, value in entry.items():
        key = written.lower()
        if value == "":
            continue
        if key in defaults:
            match defaults[key], value:
                case bool(), str():
                    value = {"yes": True, "on": True, "no": False, "off": False}.get(value.lower(), value)
                case tuple(), str():
                    value = [value]
            values[key] = value
        elif (cure := nearest(key, defaults)).startswith("Did you mean"):
            raise RalphError(f"{where} has the unknown key `{one_line(key, 60)}`.", cure)
    try:
        return msgspec.convert(values, kind, strict=False)
    except msgspec.ValidationError as error:
        problem = str(error).replace("$.", "").replace("Object missing required field", "it has no")
        raise RalphError(f"{where} is wrong: {one_line(problem)}.", f"Its keys are {', '.join(defaults)}.") from error
