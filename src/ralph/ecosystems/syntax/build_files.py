"""Build files as flat entries, one for each setting, in which a pattern can find what decides which tests run."""

import re
from collections.abc import Callable, Iterable, Iterator
from xml.etree import ElementTree

from msgspec import Struct

from ralph.ecosystems.syntax import lines

_NEVER = "(?!)"
IS_ON = r" = (?!(?i:false|0|no)$|\$)"  # ends a pattern for an XML switch
_STRING = r"""(?:"(?:\\.|[^"\\\n])*+"|'[^'\n]*+')"""


class BuildFile(Struct, frozen=True):
    """A kind of file that decides which tests run. The patterns are searched for in each of its entries.

    What a pattern's last group took, or else its whole match, is compared and quoted.
    """

    files: str  # a pattern for its path
    entries: Callable[[str], Iterable[str]]
    excluding: str = _NEVER  # a new match keeps tests from running or failing
    running: str = _NEVER  # a lost match does
    listing: str = _NEVER  # so does a lost path, while the file or folder is still there
    globs: str = _NEVER  # if there is any match, only the test files that one selects are run
    tags: str = _NEVER  # the same, for tags or names


def line_entries(text: str) -> list[str]:
    """Give the lines of a file, without comments."""
    return [" ".join(line.split()) for line in lines.without(text, "comment").split("\n")]


def option_entries(text: str) -> list[str]:
    """Give each option in a file of command-line options, with its value."""
    plain = re.sub(r"""(?m)^\s*#.*|["']""", "", text)
    return [" ".join(option.split()) for option in re.split(r"\s(?=-)", plain)]


def block_entries(text: str) -> Iterator[str]:
    """Give the statements of a file with braces, each after the heads of the blocks around it: `test / a = 1`."""
    heads: list[str] = []
    for match in re.finditer(rf"((?:{_STRING}|,\s*\n|[^{{}};\n])*+)([{{}};\n]|$)", lines.without(text, "comment")):
        statement = " ".join(match[1].replace("'", '"').split())
        if statement:
            yield " / ".join([*heads, statement])
        if match[2] == "{":
            heads.append(statement)
        elif match[2] == "}" and heads:
            heads.pop()


def xml_entries(text: str) -> Iterator[str]:
    """Give the texts and attributes of an XML file by their paths: `/a/b = text` and `/a/b@name = value`."""
    try:
        waiting = [("", ElementTree.fromstring(text.strip()))]
    except (ElementTree.ParseError, ValueError):  # it has then lost all its settings
        return
    while waiting:
        above, element = waiting.pop()
        path = f"{above}/{_tag(element)}{_label(element)}"[-500:]
        yield f"{path} = {' '.join((element.text or '').split())}"
        yield from (f"{path}@{name} = {value}" for name, value in element.attrib.items())
        waiting += [(path, child) for child in reversed(element)]


def _tag(element: ElementTree.Element) -> str:
    return element.tag.rpartition("}")[2]


def _label(element: ElementTree.Element) -> str:
    """Tell elements of one name apart by the child that says what each is for, or that it turns itself on."""
    for child in element:
        if _tag(child) == "artifactId":
            return f"[{(child.text or '').strip()}]"
        if _tag(child) == "activation":
            return "[active]"
    return ""
