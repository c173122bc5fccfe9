"""Reads a shell script as the calls that it makes, each with what may keep it from running or failing."""

from __future__ import annotations

import itertools
import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Self

from msgspec import Struct, field
from msgspec.structs import replace

from ralph.text import single_spaced

if TYPE_CHECKING:
    from tree_sitter import Node

UNKNOWN = "${UNKNOWN}"  # stands for a value that cannot be told from the files
_VARIABLE = re.compile(r"\$(?:(\w+|[@*])|\{(\w+|[@*])(?::?-([^{}]*))?\})")
_CHANGE_OF_FOLDER = re.compile(r"cd ('[^']+'|[\w@+./-]+) && ")
_QUESTION = re.compile(r"(?:! )?(?:\[|test |which |command -v )")
_LONGEST_SCRIPT = 100_000
_LONGEST_VALUE = 2000
_LONGEST_LOOP = 20
_MOST_STATEMENTS = 5000


class _Doubts(Struct, frozen=True, kw_only=True):
    """What may keep a command from running or failing.

    `conditions` are choices of the script's author, such as an `if` or `|| true`. `caveats` are easier to overlook,
    such as an earlier `exit` or the lack of `set -e`: the command is meant to count, and may not.
    """

    conditions: frozenset[str] = frozenset()
    caveats: frozenset[str] = frozenset()

    def under(self, *conditions: str) -> Self:
        return replace(self, conditions=self.conditions.union(conditions))

    def unless(self, *caveats: str) -> Self:
        return replace(self, caveats=self.caveats.union(caveats))


class Call(_Doubts, frozen=True):
    """One command of a script."""

    words: tuple[str, ...]  # as they are written, with their quotes
    place: str = ""  # the folder that it runs in
    env: tuple[tuple[str, str], ...] = ()  # all the variables that the script sets for it
    assignments: tuple[str, ...] = ()  # the variables that stand right before it, as `NAME=value`

    @property
    def text(self) -> str:
        return " ".join(self.words)

    @property
    def is_certain(self) -> bool:
        """Tell whether it is meant to run every time, and to fail the script if it fails."""
        return not self.conditions

    def given(self, env: Mapping[str, str]) -> Call:
        """Return the same call with more variables, which its own overrule."""
        return replace(self, env=(*env.items(), *self.env))


def calls(script: str, place: str = "", variables: Mapping[str, str] = {}, *, errexit: bool = False) -> list[Call]:
    """List the calls of a script that starts in `place`. A variable with no known value stays as it is written.

    With `errexit`, the script runs as after `set -e`.
    """
    errexit = errexit or bool(re.match(r"#!.*sh -\w*e", script))
    try:
        return _Shell(place, dict(variables), errexit=errexit).read(script)
    except RecursionError:
        return [Call((UNKNOWN,), place)]


def parameters(arguments: Sequence[str]) -> dict[str, str]:
    """Give the variables in which a script or a function finds its arguments."""
    numbered = {str(number): unquoted(word) for number, word in enumerate(arguments, 1)}
    return numbered | dict.fromkeys("@*", " ".join(arguments))


def unquoted(word: str) -> str:
    return word.replace('"', "").replace("'", "")


def moved(place: str, target: str) -> str:
    """Give the folder after `cd target`. One that cannot be known is given as `$`, which no project has."""
    if re.search(r"[$`~]|^/|^-$", target) or place == "$":
        return "$"
    folder = posixpath.normpath(posixpath.join(place, target))
    return "" if folder == "." else folder


def in_folder(place: str, command: str) -> str:
    """Write a command that starts in the project's folder and runs `command` in `place`."""
    return f"cd {shlex.quote(place)} && {command}" if place else command


def split_folder(command: str) -> tuple[str, str]:
    """Undo `in_folder`."""
    found = _CHANGE_OF_FOLDER.match(command)
    return (found[1].strip("'"), command[found.end() :]) if found else ("", command)


class _Position(_Doubts, frozen=True):
    """Where a statement stands in its script."""

    decides: bool = True  # its failure fails the script even without `set -e`
    is_negated: bool = False


class _Shell(Struct):
    """Walks the syntax tree of a script in the order in which a shell would."""

    # What one statement leaves to the next. A subshell works on a copy of these.
    place: str
    variables: dict[str, str]
    exported: dict[str, str] = {}
    doubtful: dict[str, str] = {}  # by variable, an assignment that may or may not have been made
    pushed: list[str] = []  # the folders that `popd` goes back to
    errexit: bool = False
    pipefail: bool = False
    caveats: frozenset[str] = frozenset()  # of all later calls
    # What it shares with its subshells.
    found: list[Call] = []
    functions: dict[str, Node] = {}
    called: set[str] = set()
    statements: Iterator[int] = field(default_factory=itertools.count)

    def read(self, script: str) -> list[Call]:
        self._block(_parse(script), _Position())
        for name, body in list(self.functions.items()):
            if name not in self.called:  # an argument of the script may name it
                self._subshell([body], _Position().under(f"{name}()"))
        return self.found

    def _block(self, nodes: Sequence[Node], at: _Position) -> None:
        statements = _statements(nodes)
        for node, following in itertools.zip_longest(statements, statements[1:]):
            here = replace(at, decides="$?" in _text(following)) if following else at
            is_in_background = node.next_sibling and node.next_sibling.type == "&"
            self._chain(node, here.under("&") if is_in_background else here)

    def _subshell(self, nodes: Sequence[Node], at: _Position) -> None:
        inner = replace(
            self,
            variables={**self.variables},
            exported={**self.exported},
            doubtful={**self.doubtful},
            pushed=[*self.pushed],
        )
        inner._block(nodes, at)

    def _chain(self, node: Node, at: _Position) -> None:
        """Read pipelines that are joined by `&&` and `||`."""
        links = _links(node)
        for index, link in enumerate(links):
            here, previous, later = at, links[index - 1], links[index + 1 :]
            rescue = next((each for each in later if each.operator == "||"), None)
            if link.operator == "||" or (link.operator and not at.decides and _QUESTION.match(previous.text)):
                here = here.under(f"{previous.text} {link.operator}")
            elif link.operator and not at.decides and not previous.text.startswith("cd "):
                here = here.unless(f"{previous.text} &&")
            if rescue and self._fails(rescue.stages[-1][0]):
                here = replace(here, decides=True)
            elif rescue:
                here = here.under(f"|| {rescue.text}")
            elif later and not at.decides:  # `set -e` overlooks all but the last of a chain
                here = here.unless(f"&& {later[0].text}")
            self._pipeline(link, here)

    def _pipeline(self, link: _Link, at: _Position) -> None:
        if any(not _text(stage[0]).startswith("tee ") for stage in link.stages[1:]):
            at = at.under(link.text)
        for stage in link.stages:
            is_heeded = stage is link.stages[-1] or self.pipefail
            self._statement(stage, at if is_heeded else at.unless("a pipe without `set -o pipefail`"))

    def _statement(self, stage: Sequence[Node], at: _Position) -> None:
        if next(self.statements) >= _MOST_STATEMENTS:
            return
        node, *more_words = stage
        parts = node.named_children
        match node.type:
            case "command":
                self._command([*parts, *more_words], at)
            case "variable_assignment":
                self._assign(node, at)
            case "variable_assignments" | "declaration_command":
                for part in parts:
                    self._assign(part, at, is_export=_text(node).startswith("export"))
            case "test_command":
                self._emit([_text(node)], {}, at)
            case "negated_command":
                self._block(parts, replace(at, is_negated=not at.is_negated))
            case "subshell":
                self._subshell(parts, at)
            case "compound_statement" | "do_group":
                self._block(parts, at)
            case "function_definition":
                self.functions[_text(parts[0])] = node.child_by_field_name("body") or parts[-1]
            case "if_statement":
                self._if(node, at)
            case "for_statement":
                self._for(node, at)
            case "while_statement" | "c_style_for_statement":
                self._block(parts, at.under(_text(node).partition(" do ")[0]))
            case "case_statement":
                for item in parts[1:]:
                    self._block(item.named_children, at.under(f"case {_text(item).partition(')')[0]})"))
            case "ERROR":
                self._emit(_text(node).split(), {}, at.under("text that is no valid shell"))

    def _if(self, node: Node, at: _Position) -> None:
        """A test whose branch fails the script is a check itself, as in `if ! pytest; then exit 1; fi`."""
        clauses = [child for child in node.children if child.type in ("elif_clause", "else_clause")]
        for clause in node, *clauses:
            children = [child for child in clause.children if child not in clauses]
            then = next((index for index, child in enumerate(children) if child.type == "then"), 0)
            test, body = _statements(children[:then]), _statements(children[then:])
            header = " ".join(["if", *map(_text, test)])
            if body and self._fails(body[-1]):
                self._block(test, replace(at, decides=True, is_negated=True))
            elif clause is node and clauses and self._fails(clauses[0]):
                self._block(test, replace(at, decides=True))
            else:
                self._block(test, at.under(header))
            self._block(body, at.under(header) if test else at)
            at = at.under(f"else of {header}")

    def _for(self, node: Node, at: _Position) -> None:
        """A loop over words that are written out runs for each of them."""
        name, body = _text(node.named_children[0]), node.named_children[-1]
        values = [unquoted(word) for each in node.children_by_field_name("value") for word in self._words(each)]
        if not 0 < len(values) <= _LONGEST_LOOP or re.search(r"[$*?`{]", "".join(values)):
            self._block([body], at.under(f"for {name} in {' '.join(values)}"))
            return
        for number, value in enumerate(values, 1):
            self.variables[name] = value
            self._block([body], at if number == len(values) else replace(at, decides=False))

    def _fails(self, node: Node, depth: int = 0) -> bool:
        """Tell whether a statement always ends in failure."""
        parts = [part for part in _statements(node.children) if "redirect" not in part.type]
        if not parts or depth > 8:
            return False
        if node.type == "command":
            if body := self.functions.get(_text(parts[0])):
                return self._fails(body, depth + 1)
            passes_it_on = not depth and re.fullmatch(r"(?:exit|return)(?: \$\?)?", _text(node))
            return bool(passes_it_on or re.fullmatch(r"false|(?:exit|return) [1-9]\d*", _text(node)))
        is_sequence = node.type in ("compound_statement", "subshell", "else_clause", "redirected_statement")
        is_chain = node.type == "list" and node.children[1].type == "&&"
        return (is_sequence or is_chain) and self._fails(parts[-1], depth + 1)

    def _assign(self, node: Node, at: _Position, *, is_export: bool = False) -> None:
        name, equals, value = unquoted(self._substituted(_text(node))).partition("=")
        for inner in node.named_children:
            if inner.type == "command_substitution":
                self._subshell(inner.named_children, at.under(f"{name}=$(…)"))
        earlier = self.variables.get(name, f"${name}")
        if not equals:
            value = earlier
        if at.conditions:
            self.doubtful[name] = f"{name}={value}"
            value = earlier
        self.variables[name] = value
        if is_export or name in self.exported:
            self.exported[name] = value

    def _command(self, parts: Sequence[Node], at: _Position) -> None:
        words = [word for part in parts if "redirect" not in part.type for word in self._words(part)]
        for name in re.findall(r"\$\{?(\w+)", " ".join(map(_text, parts))):
            if name in self.doubtful:
                at = at.unless(self.doubtful[name])
                words = ["exit", f"${name}"] if words[:1] == ["exit"] else words
        own = {}
        while words and (words[0] in ("env", "cross-env") or re.match(r"[A-Za-z_]\w*=", words[0])):
            name, equals, value = unquoted(words.pop(0)).partition("=")
            if equals:
                own[name] = value
        match words:
            case [name, *arguments] if name in self.functions:
                self._call_function(name, arguments, at)
            case ["sh" | "bash", option, script] if not own and re.fullmatch(r"-[eux]*c", option):
                self._subshell(_parse(script[1:-1] if script[0] in "'\"" else script), at)
            case ["popd", *_]:
                self.place = self.pushed.pop() if self.pushed else self.place
            case ["cd" | "pushd" as verb, *_]:
                if verb == "pushd":
                    self.pushed.append(self.place)
                if not re.search(r"dirname|rev-parse", words[-1]):  # how a script finds the project that it is in
                    self.place = moved(self.place, unquoted(words[-1]))
            case _:
                self._emit(words, own, at)
                self._note_effects(" ".join(words), at)

    def _call_function(self, name: str, arguments: Sequence[str], at: _Position) -> None:
        self.called.add(name)
        variables, caveats = self.variables, self.caveats
        body = self.functions.pop(name)
        self.variables = variables | parameters(arguments)
        self._block([body], at)
        self.functions[name] = body
        self.variables = variables
        self.caveats = caveats | {caveat for caveat in self.caveats if not caveat.startswith("return")}

    def _note_effects(self, command: str, at: _Position) -> None:
        """Follow the built-in commands that change how the rest of the script runs."""
        if command.startswith("set "):
            for sign in re.findall(r" ([-+])(?:[a-z]*e|[a-z]*o errexit)", command):
                self.errexit = sign == "-" and (self.errexit or not at.conditions)
            for sign in re.findall(r" ([-+])[a-z]*o pipefail", command):
                self.pipefail = sign == "-"
        if re.match(r"(?:exit|return)(?: 0)?$|break|continue|exec |alias |trap .*exit 0|set -[a-z]*[nt]", command):
            self.caveats |= {", ".join([command, *sorted(at.conditions)])}

    def _emit(self, words: Sequence[str], own: dict[str, str], at: _Position) -> None:
        if not words:
            return
        if not (at.decides or self.errexit or words[0] == "exec"):
            at = at.unless("a later command without `set -e`")
        call = Call(
            words=("!", *words) if at.is_negated else tuple(words),
            place=self.place,
            env=tuple((self.exported | own).items()),
            conditions=at.conditions,
            caveats=at.caveats | self.caveats,
            assignments=tuple(map("=".join, own.items())),
        )
        self.found.append(call)

    def _words(self, node: Node) -> list[str]:
        """A variable without quotes around it may stand for several words, or for none."""
        written = (node.text or b"").decode(errors="replace").strip()
        if written.startswith("'"):
            return [written]
        if written in ('"$@"', '"${@}"') and "@" in self.variables:
            written = "$@"
        word = self._substituted(written)
        if _VARIABLE.fullmatch(written) and "$(" not in word:
            return word.split()
        return [] if word in ("", '""') else [word]

    def _substituted(self, text: str) -> str:
        def value(found: re.Match[str]) -> str:
            default = found[0] if found[3] is None else found[3]
            return self.variables.get(found[1] or found[2], default)[:_LONGEST_VALUE]

        return _VARIABLE.sub(value, text)


class _Link(Struct):
    """A pipeline in a chain."""

    operator: str  # `&&` or `||`; empty for the first
    stages: list[list[Node]]  # each a statement, with the words that follow one of its redirections

    @property
    def text(self) -> str:
        return " | ".join(" ".join(map(_text, stage)) for stage in self.stages)


def _links(node: Node) -> list[_Link]:
    """Group a chain as the shell does. The grammar lets a redirection bind too loosely, as in `a && b 2>&1 | c`."""
    links = [_Link("", [[]])]
    for token in _tokens(node):
        if token.type in ("&&", "||"):
            links.append(_Link(token.type, [[]]))
        elif token.type in ("|", "|&"):
            links[-1].stages.append([])
        else:
            links[-1].stages[-1].append(token)
    return [link for link in links if all(link.stages)]


def _tokens(node: Node) -> Iterator[Node]:
    if node.type in ("list", "pipeline", "redirected_statement", "heredoc_redirect"):
        for child in node.children:
            yield from _tokens(child)
    elif node.type == "file_redirect":
        yield from node.children_by_field_name("destination")[1:]
    elif not node.type.startswith(("comment", "here", "<<")):
        yield node


def _statements(nodes: Iterable[Node]) -> list[Node]:
    return [node for node in nodes if node.is_named and node.type != "comment"]


def _text(node: Node) -> str:
    return single_spaced((node.text or b"").decode(errors="replace"))


def _parse(script: str) -> list[Node]:
    import tree_sitter
    import tree_sitter_bash

    text = script[:_LONGEST_SCRIPT].removeprefix("\ufeff").replace("\r\n", "\n").replace("\\\n", " ") + "\n"
    parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_bash.language()))
    return parser.parse(text.encode(errors="replace")).root_node.named_children
