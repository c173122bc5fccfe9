"""Build files as flat entries, one for each setting, in which a pattern can find what decides which tests run."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal
from xml.etree import ElementTree

from msgspec import Struct

from ralph.commands.patterns import NEVER, Alternatives
from ralph.ecosystems.syntax import lines
from ralph.text import single_spaced

_STRING = r"""(?:"(?:\\.|[^"\\\n])*+"|'[^'\n]*+')"""


class BuildFile(Struct, frozen=True, forbid_unknown_fields=True):
    """A kind of file that decides which tests run. The patterns are searched for in each of its entries.

    What a pattern's last group took, or else its whole match, is compared and quoted.
    """

    files: Alternatives  # a pattern for its path
    format: Literal["line", "option", "block", "xml", "cmake"]
    excluding: Alternatives = NEVER  # a new match keeps tests from running or failing
    running: Alternatives = NEVER  # a lost match does
    listing: Alternatives = NEVER  # so does a lost path, while the file or folder is still there
    globs: Alternatives = NEVER  # if there is any match, only the test files that one selects are run
    tags: Alternatives = NEVER  # the same, for tags or names

    def entries(self, text: str) -> Iterable[str]:
        match self.format:
            case "line":
                return map(single_spaced, lines.without(text, "comment").split("\n"))
            case "option":
                return _option_entries(text)
            case "block":
                return _block_entries(text)
            case "xml":
                return _xml_entries(text)
            case "cmake":
                return _cmake_entries(text)


def _option_entries(text: str) -> Iterator[str]:
    """Give each option in a file of command-line options, with its value."""
    plain = re.sub(r"""(?m)^\s*#.*|["']""", "", text)
    return map(single_spaced, re.split(r"\s(?=-)", plain))


def _block_entries(text: str) -> Iterator[str]:
    """Give the statements of a file with braces, each after the heads of the blocks around it: `test / a = 1`."""
    heads: list[str] = []
    for match in re.finditer(rf"((?:{_STRING}|,\s*\n|[^{{}};\n])*+)([{{}};\n]|$)", lines.without(text, "comment")):
        statement = single_spaced(match[1].replace("'", '"'))
        if statement:
            yield " / ".join([*heads, statement])
        if match[2] == "{":
            heads.append(statement)
        elif match[2] == "}" and heads:
            heads.pop()


def _cmake_entries(text: str) -> Iterator[str]:
    """Give each command on one line, less those that an `if` or a `return` has turned off."""
    code = re.sub(r'(?s)("(?:\\.|[^"\\])*+")|#\[(=*)\[.*?\]\2\]|#[^\n]*', r"\1", text)
    conditions: list[bool] = []
    for command in re.finditer(r'(\w+)\s*\(((?:"(?:\\.|[^"\\])*+"|[^()"]|\([^()]*+\))*+)\)', code):
        name, arguments = command[1].lower(), single_spaced(command[2].replace('"', ""))
        if name in ("if", "function", "macro"):
            conditions.append(arguments.upper() not in ("0", "OFF", "FALSE", "NO"))
        elif name in ("endif", "endfunction", "endmacro") and conditions:
            conditions.pop()
        elif name in ("else", "elseif") and conditions:
            conditions[-1] = True
        elif name == "return" and not conditions:
            return
        elif all(conditions):
            entry = re.sub(r"\$<TARGET_FILE:(.*?)>", r"\1", f"{name}({arguments})")
            yield "enable_testing()" if entry == "include(CTest)" else entry


def _xml_entries(text: str) -> Iterator[str]:
    """Give the texts and attributes of an XML file by their paths: `/a/b = text` and `/a/b@name = value`."""
    try:
        waiting = [("", ElementTree.fromstring(text.strip()))]
    except (ElementTree.ParseError, ValueError):  # it has then lost all its settings
        return
    while waiting:
        above, element = waiting.pop()
        # Elements of one name are told apart by the child that says what each is for, or that it turns itself on.
        label = element.findtext("{*}artifactId") or ("active" if element.findall("{*}activation") else "")
        tag = element.tag.rpartition("}")[2]
        path = f"{above}/{tag}[{label.strip()}]".removesuffix("[]")[-500:]
        yield f"{path} = {single_spaced(element.text or '')}"
        yield from (f"{path}@{name} = {value}" for name, value in element.attrib.items())
        waiting += [(path, child) for child in reversed(element)]
