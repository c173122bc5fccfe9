"""Prompts are Jinja templates. A file of the same name in a project's `.ralph/prompts/` replaces one."""

import functools
import re
from pathlib import Path
from typing import TYPE_CHECKING

from ralph.errors import RalphError
from ralph.text import listing, one_line, redact

if TYPE_CHECKING:
    import jinja2

OVERRIDES = ".ralph/prompts"
Templates = tuple[tuple[str, str], ...]  # names and texts, of which the later win
_templates: dict[Path, Templates] = {}


def render(project: Path, template: str, /, **values: object) -> str:
    import jinja2

    try:
        templates = environment(_templates.get(project) or load(project))
        return redact(templates.get_template(f"{template}.md").render(values))
    except (jinja2.TemplateError, UnicodeError) as error:
        line = f", line {error.lineno}" if isinstance(error, jinja2.TemplateSyntaxError) else ""
        raise RalphError(
            f"The prompt {OVERRIDES}/{template}.md cannot be used{line}: {error}.",
            f"Correct it or delete it. It can use: {', '.join(values)}.",
        ) from error


def load(project: Path, overrides: Path | None = None) -> Templates:
    """Read a project's templates now, so that an attempt cannot rewrite the prompt that will judge it.

    `overrides` is the project to take them from, if it is another.
    """
    files = [*Path(__file__).parent.glob("*.md"), *((overrides or project) / OVERRIDES).glob("*.md")]
    _templates[project] = tuple((file.name, file.read_text("utf-8-sig", "replace")) for file in files)
    return _templates[project]


def fenced(text: str, language: str = "") -> str:
    """A code block that the text inside cannot close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


@functools.cache
def environment(templates: Templates) -> "jinja2.Environment":
    from jinja2 import DictLoader, StrictUndefined
    from jinja2.sandbox import SandboxedEnvironment

    made = SandboxedEnvironment(
        loader=DictLoader(dict(templates)),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    made.filters |= {"fenced": fenced, "line": one_line, "listing": listing}
    return made
