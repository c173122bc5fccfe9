"""Reads a shell script as the list of commands that it runs. Nothing is executed."""

import posixpath
import re
from collections.abc import Iterator, Mapping

from msgspec import Struct

_QUOTED = r"""'[^']*'|"(?:[^"\\]|\\.)*"|`[^`]*`|\$\((?:[^()]|\([^()]*\))*\)|\$\{[^}]*\}|\\."""
_WORD = rf"""(?:{_QUOTED}|[<>]&|&>|[^\s;&|()'"`\\])+"""
_TOKEN = re.compile(rf"#[^\n]*|{_WORD}|&&|\|\||[\n;&|()]")
_HERE_DOCUMENT = re.compile(r"""(?<!<)<<-?\s*["']?([A-Za-z_]\w*)["']?""")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)(?::?-([^{}]*))?\})")
_REDIRECTION = re.compile(r"[\d&]?(?:>>?|<)(.*)")
_OPERATORS = ("&&", "||", "\n", ";", "&", "|", "(", ")")
_OPENERS = ("if", "for", "while", "until", "case", "{")
_CLOSERS = ("fi", "done", "esac", "}")
_JOINERS = ("then", "else", "elif", "do", "!", "function")
_LONGEST_SCRIPT = 100_000
_LONGEST_VALUE = 2000


class Call(Struct, frozen=True):
    """One command of a script."""

    words: tuple[str, ...]  # as they are written, with their quotes
    place: str = ""  # the folder that it runs in
    env: tuple[tuple[str, str], ...] = ()  # the variables that the script sets for it
    is_certain: bool = True  # it runs every time, and the script fails if it does

    @property
    def text(self) -> str:
        """The command without its variables."""
        return " ".join(self.words)


def calls(script: str, place: str = "", variables: Mapping[str, str] | None = None) -> list[Call]:
    """The commands of a script that starts in `place`. Variables with no known value stay as they are written."""
    reader = _Reader(place, dict(variables or {}))
    text = "\n".join(_without_here_documents(script[:_LONGEST_SCRIPT])).replace("\\\n", " ")
    statements = list(_statements(text))
    for index, (words, operator) in enumerate(statements):
        previous = statements[index - 1][1] if index else ""
        following = [word for later, _ in statements[index + 1 : index + 4] for word in later]
        if operator == "||":
            counts = "exit" in following and following[following.index("exit") + 1 :][:1] != ["0"]
        elif operator == "|":
            counts = following[:1] == ["tee"]
        else:
            counts = operator != "&"
        reader.read(words, operator, is_certain=counts and previous not in ("||", "|"))
    return reader.found


def unquoted(word: str) -> str:
    """A word without its quotation marks."""
    return word.replace('"', "").replace("'", "")


def substitute(text: str, variables: Mapping[str, str]) -> str:
    """Put in the value of each variable that has a known one."""

    def value(found: re.Match[str]) -> str:
        default = found[0] if found[3] is None else found[3]
        return variables.get(found[1] or found[2], default)[:_LONGEST_VALUE]

    return _VARIABLE.sub(value, text)


def moved(place: str, target: str) -> str:
    """The folder after `cd target`. One that cannot be known is given as `$`, which no project has."""
    if re.search(r"[$`~]|^/|^-$", target) or place == "$":
        return "$"
    folder = posixpath.normpath(posixpath.join(place, target))
    return "" if folder == "." else folder


def _without_here_documents(script: str) -> Iterator[str]:
    """The lines of a script. A `<<WORD` that no later line closes is only text, as in `echo "notes<<END"`."""
    lines = script.split("\n")
    last_seen = {line.strip(): number for number, line in enumerate(lines)}
    closer = ""
    for number, line in enumerate(lines):
        if closer:
            closer = "" if line.strip() == closer else closer
        elif (opener := _HERE_DOCUMENT.search(line)) and last_seen.get(opener[1], 0) > number:
            closer = opener[1]
            yield line[: opener.start()] + line[opener.end() :]
        else:
            yield line


def _statements(script: str) -> Iterator[tuple[list[str], str]]:
    """Each list of words, with the operator that ends it."""
    words: list[str] = []
    previous = ""
    for token in _TOKEN.findall(script + "\n"):
        if token.startswith("#"):
            continue
        if token not in _OPERATORS:
            words.append(token)
        elif words or token in "()" or previous == ")":
            yield words, token
            words = []
        previous = token


class _Reader:
    """Follows the folder, the variables and the nesting from one statement to the next."""

    def __init__(self, place: str, variables: dict[str, str]) -> None:
        self.found: list[Call] = []
        self._place = place
        self._variables = variables
        self._exported: dict[str, str] = {}
        self._outer_places: list[str] = []
        self._depth = 0

    def read(self, words: list[str], operator: str, *, is_certain: bool) -> None:
        while words and words[0] in (*_OPENERS, *_CLOSERS, *_JOINERS):
            keyword, *words = words
            if keyword in _OPENERS:
                self._depth += 1
            elif keyword in _CLOSERS:
                self._depth = max(0, self._depth - 1)
            if keyword in ("for", "case"):
                words = []
        self._command(self._expanded(words), is_certain=is_certain and not self._depth)
        if operator == "(":
            self._outer_places.append(self._place)
        elif operator == ")" and self._outer_places:
            self._place = self._outer_places.pop()

    def _expanded(self, words: list[str]) -> list[str]:
        expanded: list[str] = []
        remaining = iter(words)
        for word in remaining:
            if redirection := _REDIRECTION.fullmatch(word):
                if not redirection[1]:
                    next(remaining, "")
            elif word.startswith("'") or "$" not in word:
                expanded.append(word)
            elif _ASSIGNMENT.match(word):
                expanded.append(substitute(word, self._variables))
            else:
                expanded += re.findall(_WORD, substitute(word, self._variables))
        return [word for word in expanded if word != '""']

    def _command(self, words: list[str], *, is_certain: bool) -> None:
        is_export = words[:1] == ["export"]
        if is_export or words[:1] in (["env"], ["cross-env"]):
            words = words[1:]
        own = {}
        while words and (assignment := _ASSIGNMENT.fullmatch(words[0])):
            own[assignment[1]] = unquoted(assignment[2])
            words = words[1:]
        if is_export or not words:
            if not self._depth:
                self._variables |= own
                self._exported |= own if is_export else {}
        elif words[0] in ("cd", "pushd"):
            self._change_folder(words)
        elif words[0] == "popd" and self._outer_places:
            self._place = self._outer_places.pop()
        else:
            self.found.append(Call(tuple(words), self._place, tuple((self._exported | own).items()), is_certain))

    def _change_folder(self, words: list[str]) -> None:
        if words[0] == "pushd":
            self._outer_places.append(self._place)
        target = unquoted(words[-1])
        if not re.search(r"dirname|rev-parse", target):  # how a script finds the project that it is in
            self._place = moved(self._place, target)
