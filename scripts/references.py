"""Write the generated half of docs/commands.md and docs/configuration.md. Run it with `make docs`."""

import ast
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from inspect import cleandoc, getsource
from itertools import pairwise
from pathlib import Path

import click
from msgspec import NODEFAULT, inspect

from ralph.cli import main
from ralph.config import Config

DOCS = Path(__file__).parents[1] / "docs"
MARK = "<!-- `make docs` writes the rest of this page from the code. -->"
GLOBAL_OPTIONS = {"--project", "--verbose", "--help"}
BOUNDS = {"gt": ">", "ge": "≥", "le": "≤"}
SCALARS = {
    inspect.StrType: "text",
    inspect.BoolType: "boolean",
    inspect.IntType: "integer",
    inspect.FloatType: "number",
}


def pages() -> dict[Path, str]:
    """Each page as it should be. What stands above the mark is written by hand."""
    generated = {DOCS / "commands.md": command_blocks(), DOCS / "configuration.md": setting_blocks()}
    return {
        page: "\n\n".join([page.read_text(encoding="utf-8").partition(MARK)[0] + MARK, *filter(None, blocks)]) + "\n"
        for page, blocks in generated.items()
    }


def command_blocks() -> Iterator[str]:
    root = click.Context(main.cli, info_name="ralph")
    yield table(
        ("Subject", "Commands"),
        ((title, ", ".join(f"[`{name}`](#ralph-{name})" for name in group)) for title, group in main.GROUPS.items()),
    )
    for title, group in main.GROUPS.items():
        yield f"## {title}"
        for name in group:
            yield from describe_command(root, name)


def describe_command(parent: click.Context, name: str) -> Iterator[str]:
    assert isinstance(parent.command, click.Group)
    command = parent.command.get_command(parent, name)
    assert command
    context = click.Context(command, parent, info_name=name)
    yield f"{'#' * (2 + len(context.command_path.split()[1:]))} {context.command_path}"
    yield f"`{' '.join([context.command_path, *command.collect_usage_pieces(context)])}`"
    yield cleandoc(command.help or "").replace("\b\n", "")
    options = (param for param in command.params if isinstance(param, click.Option))
    records = (option.get_help_record(context) for option in options if GLOBAL_OPTIONS.isdisjoint(option.opts))
    yield table(("Option", "Meaning"), ((f"`{names}`", text) for names, text in filter(None, records)))
    yield "\n".join(["```sh", *re.findall(r"^  (.+)", command.epilog or "", re.MULTILINE), "```"])
    if isinstance(command, click.Group):
        for child in command.list_commands(context):
            yield from describe_command(context, child)


def setting_blocks() -> Iterator[str]:
    root = inspect.type_info(Config)
    assert isinstance(root, inspect.StructType)
    for field in root.fields:
        kind, name = members(field.type)[0], field.encode_name
        if isinstance(kind, inspect.CollectionType):
            kind, name = kind.item_type, f"[{name}]"
        if isinstance(kind, inspect.DictType):
            kind, name = kind.value_type, f"{name}.NAME"
        assert isinstance(kind, inspect.StructType)
        yield from describe_table(f"[{name}]", kind)


def describe_table(header: str, kind: inspect.StructType) -> Iterator[str]:
    yield f"## `{header}`"
    rows = ((f"`{each.name}`", in_words(each.type), default(each), description(kind, each)) for each in kind.fields)
    yield table(("Key", "Type", "Default", "Meaning"), rows)
    for field in kind.fields:
        if isinstance(items := bare(field.type), inspect.CollectionType):
            for member in members(items.item_type):
                if isinstance(member, inspect.StructType):
                    yield from describe_table(f"[[{header.strip('[]')}.{field.encode_name}]]", member)


def bare(kind: inspect.Type) -> inspect.Type:
    return kind.type if isinstance(kind, inspect.Metadata) else kind


def members(kind: inspect.Type) -> list[inspect.Type]:
    """What a value may be. TOML has no null."""
    choices = union.types if isinstance(union := bare(kind), inspect.UnionType) else [kind]
    return [bare(choice) for choice in choices if not isinstance(choice, inspect.NoneType)]


def in_words(kind: inspect.Type) -> str:
    def name(member: inspect.Type) -> str:
        if isinstance(member, inspect.LiteralType):
            return ", ".join(f"`{json.dumps(value)}`" for value in member.values)
        if isinstance(member, inspect.CollectionType):
            return f"list of {in_words(member.item_type)}"
        if isinstance(member, inspect.StructType):
            return "tables"
        limits = ((sign, getattr(member, bound, None)) for bound, sign in BOUNDS.items())
        bounds = ", ".join(f"{sign} {limit:g}" for sign, limit in limits if limit is not None)
        return f"{SCALARS[type(member)]} {bounds}".strip()

    return " or ".join(map(name, members(kind)))


def default(field: inspect.Field) -> str:
    if field.required:
        return "required"
    return "" if field.default in (None, "", (), NODEFAULT) else f"`{json.dumps(field.default)}`"


def description(kind: inspect.StructType, field: inspect.Field) -> str:
    """Return the docstring below a setting, in its class or in one that it inherits from."""
    owner = next(each for each in kind.cls.__mro__ if field.name in each.__annotations__)
    for pair in pairwise(ast.iter_child_nodes(ast.parse(getsource(owner)).body[0])):
        match pair:
            case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))) if name == field.name:
                return text
    raise SystemExit(f"The setting `{field.name}` needs a docstring below it.")


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Nothing if there are no rows."""
    lines = ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in (header, *rows)]
    return "\n".join([lines[0], "|-" * len(header) + "|", *lines[1:]]) if lines[1:] else ""


if __name__ == "__main__":
    for page, text in pages().items():
        page.write_text(text, encoding="utf-8")
