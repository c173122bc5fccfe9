"""Reads a syntax tree into an outline. It knows no language: a query gives each node its role."""

from __future__ import annotations

import functools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING

from ralph.ecosystems.syntax import captures, spelling, trees
from ralph.ecosystems.syntax.captures import LAST_NAME, Capture, Captures
from ralph.ecosystems.syntax.outline import FUNCTION, Body, Kind, Statement, as_function, flattened, guarded, walk
from ralph.ecosystems.syntax.spelling import Speller
from ralph.ecosystems.syntax.trees import Tree, last_line_of, line_of, parts, text_of
from ralph.ecosystems.syntax.words import (
    OPENERS,
    Words,
    declared_names,
    find,
    is_constant,
    is_member,
    is_string,
    joined,
    negated,
    rows,
    split,
    split_line,
    unwrapped,
)

if TYPE_CHECKING:
    from tree_sitter import Node

    from ralph.ecosystems.language import Language

_FUNCTIONS = ("function", "method")
_CLOSED = ("lambda", "table", "row")  # the marks inside these say nothing of what is around them
_NOTES = ("skip", "skip.if", "focus", "stub", "import", "runs")


def outline(tree: Tree, language: Language) -> Body:
    """Read a whole file."""
    return _Reader(tree, language).body(tree.root.named_children)


def _at(kind: Kind, node: Node, words: Words = (), *, name: str = "", names: Words = ()) -> Statement:
    return Statement(kind, line_of(node), words, name=name, names=names, end=last_line_of(node))


def _having(marks: Iterable[Capture], *roles: str) -> list[Capture]:
    return [mark for mark in marks if mark.role in roles]


class _Reader:
    def __init__(self, tree: Tree, language: Language) -> None:
        self._tree, self._language = tree, language
        found = list(captures.find(tree))
        readings = [each for each in found if each.role == "lambda" or each.role not in spelling.ROLES]
        self._roles = {each.node.id: each for each in reversed(readings)}
        self._marks = Captures(readings)
        self._insides: dict[int, Body] = {}
        self._outer = Speller(tree.data, Captures(filter(spelling.applies, found)), language, lambda _: (FUNCTION,))

    @property
    def _whole(self) -> Speller:
        """A speller that also reads the functions inside expressions. If it were kept, it would make a cycle."""
        return self._outer._replace(function_words=self._function_words)

    def body(self, nodes: Iterable[Node], until: str | None = None) -> Body:
        """Read statements that stand side by side, up to one with the role `until`."""
        found: list[Statement] = []
        prefix: Node | None = None
        remaining = iter(nodes)
        for node in remaining:
            role = self._role(node)
            if role == until:
                break
            if role == "prefix":
                prefix = prefix or node
            elif role == "region":
                found += guarded(node, self._whole.words(node), self.body(remaining, until="region.end"))
            elif role or trees.kind_of(node.type) != "comment":
                found += self._statements(node, (prefix or node).start_byte)
                prefix = None
        return self._last_definitions(found)

    def _last_definitions(self, statements: list[Statement]) -> Body:
        """Leave out each test whose name is given to something else later, where the language allows that."""
        if not self._language.redefinable or len(statements) < 2:
            return tuple(statements)
        last = {name: each for each in statements for name in (each.names if each.kind == "bind" else [each.name])}
        return tuple(
            each
            for each in statements
            if each.kind not in ("test", "suite")
            or last[each.name] is each
            or not each.name.startswith(self._language.redefinable)
        )

    def _statements(self, node: Node, start: int) -> Iterable[Statement]:
        """Read one node. `start` is the byte at which its annotations begin."""
        capture = self._roles.get(node.id)
        if capture is None:
            return self._simple(node, start)
        match capture.role:
            case "nothing" | "region.end":
                return ()
            case "block" | "finally":
                return self.body(node.named_children)
            case "declarations":
                return self.body(part for part in parts(node) if self._role(part) in ("bind", "declarations"))
            case "function" | "method" | "class":
                return self._definition(capture, start)
            case "if" | "unless":
                return self._conditional(capture, [])
            case "loop":
                return [self._loop(capture)]
            case "try":
                return self._attempt(node)
            case "with":
                return self._with(capture)
            case "switch":
                return self._switch(node)
            case "bind":
                return self._binding(capture)
            case "lazy":
                return [_at("lazy", node, self._whole.words(capture.part("right")), name=self._name(capture))]
            case "exit":
                how = capture.settings.get("read-as", node.type.partition("_")[0])
                return [*self.body(parts(node)), Statement("exit", line_of(node), (how,))]
            case "embedded":
                text = "\n" * (line_of(node) - 1) + text_of(capture.parts["body"][0])[1:-1]
                inside = outline(trees.parse(self._tree.grammar, text), self._language)
                return [Statement("suite", line_of(node), body=inside, name=self._name(capture))]
        return self._simple(node, start)

    # The parts of a node

    def _role(self, node: Node | None) -> str:
        capture = self._roles.get(node.id) if node else None
        return capture.role if capture else ""

    def _marks_between(self, start: int, end: int) -> list[Capture]:
        return [mark for _, mark in self._marks.between(start, end, _CLOSED)]

    def _marks_in(self, node: Node) -> list[Capture]:
        return self._marks_between(node.start_byte, node.end_byte)

    def _body_of(self, capture: Capture) -> Node | None:
        last = parts(capture.node)[-1:]
        return capture.part("body") or next((node for node in last if self._role(node) == "block"), None)

    def _end_of_header(self, capture: Capture) -> int:
        body = self._body_of(capture)
        return body.start_byte if body else capture.node.end_byte

    def _inside(self, capture: Capture) -> Body:
        """Read the body of a function, a class, a loop or a handler."""
        node, body = capture.node, self._body_of(capture)
        if node.id not in self._insides:
            self._insides[node.id] = self.body(parts(node) if body == node else filter(None, [body]))
        return self._insides[node.id]

    def _function_words(self, function: Capture) -> Words:
        """Spell a function by what it does. Its parameters are numbered, so that their names make no difference."""
        numbers = {name: f"<{index}>" for index, name in enumerate(self._parameters(function))}
        words = as_function(self._inside(function))
        return tuple(word if before == "." else numbers.get(word, word) for before, word in pairwise(("", *words)))

    def _name(self, capture: Capture) -> str:
        name = capture.part("name")
        texts = capture.texts(name) if name else []
        return texts[0].strip("`") if texts else ""

    def _parameters(self, function: Capture) -> Words:
        """Name a function's parameters. A pattern such as `{a, b}` gives each of its names."""
        holder = function.part("parameters", "parameter")
        holder = holder or next((part for part in parts(function.node) if part.type.endswith("parameters")), None)
        if holder is None:
            return tuple(function.settings.get("implicit-parameter", "").split())
        names: list[str] = []
        for each in parts(holder) or [holder]:
            if self._role(each) != "prefix":
                for part in each.children_by_field_name("name") or [trees.field(each, "pattern", "left") or each]:
                    names += declared_names(self._outer.words(part))
        return tuple(names)

    # Definitions

    def _definition(self, capture: Capture, start: int) -> Iterator[Statement]:
        node, name, names = capture.node, self._name(capture), self._parameters(capture)
        marks = self._marks_between(start, self._end_of_header(capture))
        line, body = line_of(capture.part("name") or node), self._inside(capture)
        definition = Statement("helper", line, body=body, name=name, names=names)
        if capture.role == "class":
            in_header = (each for function in _having(marks, "lambda") for each in self._inside(function))
            yield self._marked(replace(definition, kind="suite", body=(*in_header, *body), names=()), marks)
            return
        definition.text = self._tree.data[start : node.end_byte]
        if _having(marks, "setup"):
            yield replace(self._marked(definition, marks), kind="closure")
        elif _having(marks, "test") and not _having(marks, "fixture") and not self._is_in_function(node):
            yield self._marked(replace(definition, kind="test"), marks)
        else:
            # A method is called only through its receiver, so its name hides no function.
            definition.name = f".{name}" if capture.role == "method" else name
            definition.body = (*self._notes(_having(marks, "do", "stub"), None), *body)
            yield from self._helper(definition, node, marks)

    def _is_in_function(self, node: Node) -> bool:
        parent = node.parent
        return parent is not None and (self._role(parent) in _FUNCTIONS or self._is_in_function(parent))

    def _helper(self, helper: Statement, node: Node, marks: list[Capture]) -> Iterator[Statement]:
        """Read a helper, and bind the value of a fixture or the rows of a data provider.

        Where the tests that use such data may be in another file, the data itself is asserted.
        """
        inside = self._marks_in(node)
        results = [self._whole.words(mark.node) for mark in _having(inside, "result")]
        table = [self._whole.words(mark.node) for mark in _having(inside, "result.row")]
        if results and _having(marks, "fixture"):
            yield _at("bind", _having(inside, "result")[0].node, results[0], names=(helper.name,))
            if is_constant(results[0]):
                helper.body = (_at("assert", node, (helper.name,)), *helper.body)
        elif table := table or (results and rows(results[-1])) or []:
            names = [helper.name, *(name for mark in _having(marks, "alias") for name in _names(mark))]
            for name in names:
                yield _at("bind", node, joined(table), names=(_rows_of(name),))
            if _having(marks, "supplier") and all(self._uses[name] < 2 for name in names):
                helper.body = (_for_each_row(helper, joined(table), ("row",), ()),)
        yield helper

    def _marked(self, definition: Statement, marks: list[Capture]) -> Statement:
        """Add to a test or a suite what its marks say: its skips, an expected error, and loops over its rows."""
        body, tables = definition.body, []
        for mark in _having(marks, "throws"):
            body = (_at("assert", mark.node, (*self._said(mark)[0], *flattened(body))), *body)
        if single := [row for mark in _having(marks, "row") for row in self._said(mark)]:
            tables.append(joined(single))
        for mark in _having(marks, "provider"):
            tables += [(_rows_of(name),) for name in _names(mark)]
        for mark in _having(marks, "table"):
            if "names" in mark.parts:  # each such table multiplies the others
                names = tuple(re.findall(r"\w+", text_of(mark.parts["names"][0])))
                body = (Statement("loop", line_of(mark.node), self._whole.words(mark.node), body, names=names),)
            else:
                tables += self._said(mark)
        loops = [_for_each_row(definition, table, definition.names or ("row",), body) for table in tables]
        if _having(marks, "hidden-if-unused") and self._uses[definition.name] < 2:
            loops = [Statement("skip", definition.line, ("unused",)), *(loops or body)]
        return replace(definition, body=(*self._notes(_having(marks, "do", *_NOTES), None), *(loops or body)))

    def _declaration(self, node: Node, declared: Capture, marks: list[Capture]) -> Statement | None:
        """Read a call such as `test("adds", …)` or `describe.each(rows)("adds", …)`. None if it declares nothing."""
        arguments = declared.part("arguments")
        title_node = declared.part("name") or next(iter(parts(arguments) if arguments else ()), None)
        title = unwrapped(self._outer.words(title_node))
        title = () if FUNCTION in title or title[:1] == ("{",) else title
        name = title[0][1:-1] if len(title) == 1 and is_string(title[0]) else " ".join(title)
        kind: Kind = "test" if declared.role == "test" else "suite"
        definition = Statement(kind, line_of(node), name=name, text=(node.text or b"") if kind == "test" else b"")
        if functions := _having(self._marks_in(declared.node), "lambda"):
            definition.body, definition.names = self._inside(functions[-1]), self._parameters(functions[-1])
            definition.name = name or " ".join(flattened(definition.body))
        elif not _having(marks, "table"):  # it is still to be written, or its function is defined elsewhere
            return _at("do", node, self._outer.words(node)) if title and is_string(title[0]) else None
        return self._marked(definition, marks)

    @functools.cached_property
    def _uses(self) -> Counter[str]:
        """How often each name stands in the file, be it in a string or a comment."""
        return Counter(re.findall(r"\w+", self._tree.data.decode(errors="replace")))

    @functools.cached_property
    def _function_names(self) -> set[str]:
        return {self._name(each) for each in self._roles.values() if each.role in _FUNCTIONS}

    # Simple statements

    def _simple(self, node: Node, start: int) -> Iterator[Statement]:
        """Read a statement by the marks inside it."""
        marks = self._marks_in(node)
        roles = {mark.role for mark in marks}
        if "test" in roles or "suite" in roles:
            declared = _having(marks, "test", "suite")[0]
            if declaration := self._declaration(node, declared, self._marks_between(start, node.end_byte)):
                yield declaration
                return
        notes = list(self._notes(_having(marks, *_NOTES), node))
        yield from notes
        if "import" in roles:
            return
        if not notes and any(mark.role == "fail" and mark.node.start_byte == node.start_byte for mark in marks):
            yield _at("fail", node, self._whole.words(node))
        elif "lambda" in roles and "inline" in roles:
            yield from self._closures(_having(marks, "lambda"), ())
        elif "assert" in roles:
            assertion = _at("assert", node, self._whole.words(node))
            yield from guarded(node, ("unawaited",), (assertion,)) if "unawaited" in roles else [assertion]
        elif not notes and (words := self._outer.words(node)):
            yield _at("do", node, self._whole.words(node) if "lambda" in roles else words)
            yield from self._closures(_having(marks, "lambda"), words[: find(words, *OPENERS, FUNCTION)] or ("later",))

    def _notes(self, marks: list[Capture], statement: Node | None) -> Iterator[Statement]:
        """Make a statement of each mark that says something by itself, in a statement or in a header."""
        for mark in marks:
            node = statement or mark.node
            match mark.role:
                case "skip":  # the reason that it gives may change
                    words = self._outer.words(node) if statement else self._said(mark)[0]
                    yield _at("skip", node, tuple(word for word in words if not is_string(word) and word not in "(),"))
                case "skip.if":
                    for words in self._said(mark):
                        yield from guarded(mark.node, words, (_at("skip", mark.node),))
                case "focus":
                    yield _at("focus", node, self._whole.words(node) if statement else ("only", text_of(node)))
                case "stub":
                    yield _at("stub", node, self._whole.words(node), names=_names(mark))
                case "import":
                    origin = (word for part in mark.parts.get("source", ()) for word in self._outer.words(part))
                    yield _at("import", node, (*origin, *_names(mark)), name="".join(_names(mark)))
                case "runs" if text_of(mark.node) in self._function_names:
                    yield _at("assert", mark.node, ("runs", text_of(mark.node)))
                case "do":
                    yield _at("do", node, self._outer.words(node))

    def _said(self, mark: Capture) -> list[Words]:
        """Give the words of a mark. One with `extract` may say several things."""
        if "read-as" in mark.settings:
            return [(mark.settings["read-as"],)]
        if "extract" in mark.settings:
            return [split_line(text) for text in mark.texts(mark.node)]
        return [unwrapped(self._whole.words(mark.node))]

    def _closures(self, functions: list[Capture], runner: Words) -> Iterator[Statement]:
        for function in functions:
            yield Statement("closure", line_of(function.node), runner, self._inside(function))

    def _binding(self, capture: Capture) -> Iterator[Statement]:
        node, value = capture.node, capture.part("right", "value")
        target = capture.part("left", "name", "pattern", "declarator")
        if target is None or (value is None and "unbinds" not in capture.settings):
            return
        written, words = self._outer.words(target), self._whole.words(value)
        names = declared_names(written)
        if value and self._role(value) == "lambda" and names and not is_member(written):
            function = self._roles[value.id]
            parameters, body = self._parameters(function), self._inside(function)
            yield Statement("helper", line_of(node), body=body, name=names[0], names=parameters)
            return
        if value and self._marks_in(value):
            yield from (each for each in self.body([value]) if each.kind != "do")
        if is_member(written):
            yield _at("stub", node, (*written, *words), names=(written[-1 - (written[-1] == "]")].strip('"'),))
            return
        operator = self._tree.data[target.end_byte : value.start_byte].strip() if value else b""
        if re.fullmatch(rb"[-+*/|&%]=", operator):
            words = (*written, operator.decode()[0], *words)
        elif len(split(words)) > 1:
            words = ("(", *words, ")")
        if otherwise := capture.part("alternative"):  # as in `let Some(a) = b else { … }`
            yield from guarded(target, negated((*written, "=", *words)), self.body([otherwise]))
        yield _at("bind", node, words, names=names)

    # Control flow

    def _conditional(self, capture: Capture, later: list[Node]) -> Iterator[Statement]:
        """Read an `if` or a `while`. `later` holds the branches that follow an `elif` as its siblings."""
        node, set_up = capture.node, capture.part("initializer")
        condition = capture.part("condition") or node
        others = [*capture.parts.get("alternative", node.children_by_field_name("alternative")), *later]
        branch = [part for part in parts(node) if part not in (condition, set_up, *others)]
        words = unwrapped(self._whole.words(condition))
        words = negated(words) if capture.role == "unless" else words
        yield from self.body(filter(None, [set_up]))
        if condition != node and _having(self._marks_in(condition), "assert"):  # as in `if assert.NoError(t, err) {`
            yield from self.body([condition])
        yield from guarded(condition, words, self.body(branch))
        if others and self._role(others[0]) == "if":
            otherwise = tuple(self._conditional(self._roles[others[0].id], others[1:]))
        else:
            otherwise = self.body(others)
        yield from guarded(condition, negated(words), otherwise)

    def _loop(self, capture: Capture) -> Statement:
        """Read a loop, or a call that runs a function for each item. One that counts has its header for a table."""
        node, body = capture.node, self._body_of(capture)
        if body and self._role(body) == "lambda":
            function = self._roles[body.id]
            names, inside = self._parameters(function), tuple(self._closures([function], ()))
        else:
            names = declared_names(self._outer.words(capture.part("names", "left", "pattern", "name", "declarator")))
            inside = (*self._inside(capture), *self.body(node.children_by_field_name("alternative")))
        if table := capture.part("rows", "right", "value"):
            words = self._whole.words(table)
        else:
            words = unwrapped(self._whole.between(node.start_byte, self._end_of_header(capture))[1:])
        index = "".join(self._outer.words(capture.parts["index"][0])) if "index" in capture.parts else ""
        return Statement("loop", line_of(node), words, inside, name=index, names=names)

    def _attempt(self, node: Node) -> Iterator[Statement]:
        """Read a `try`. Its handlers may swallow a failed assertion, unless they fail too."""
        children = node.named_children
        tried = self.body(part for part in children if self._role(part) not in ("catch", "finally"))
        is_expecting = bool(tried) and tried[-1].kind == "fail"  # the old way to expect an error
        caught: Words = ()
        handling: list[Statement] = []
        for handler in (self._roles[part.id] for part in children if self._role(part) == "catch"):
            body = self._inside(handler)
            header = self._outer.between(handler.node.start_byte, self._end_of_header(handler))
            if not any(statement.kind == "fail" for statement in body):
                errors = tuple(word for word in header if word[0].isupper())
                caught += ("except", *errors)
                if is_expecting:
                    claim = ("raises", "(", *errors, ",", *as_function(tried[:-1]), ")")
                    yield Statement("assert", tried[0].line, claim, end=tried[-1].line)
                    yield _at("bind", handler.node, claim, names=declared_names(header)[-1:])
            handling += guarded(handler.node, ("caught",), tuple(each for each in body if each.kind != "fail"))
        if caught:
            tried = (Statement("guard", line_of(node), caught, tried[:-1] if is_expecting else tried),)
        yield from tried
        yield from handling
        yield from self.body(part for part in children if self._role(part) == "finally")

    def _with(self, capture: Capture) -> Iterator[Statement]:
        """Read a block under a context manager, which may assert something of the block or swallow its failures."""
        managers, body = capture.parts["arguments"][0], self._inside(capture)
        done, end = as_function(each for each in body if each.kind != "assert"), last_line_of(capture.node)
        for each in self.body([managers]):
            if each.kind == "assert":
                claims = split(unwrapped(each.words), "&&")
                yield from (replace(each, words=(*claim, ",", *done), end=end) for claim in claims)
            else:
                yield each
        swallowing = _having(self._marks_in(managers), "swallows")
        words = tuple(word for mark in swallowing for word in self._outer.words(mark.parts["name"][0]))
        yield Statement("guard", line_of(managers), words, body)

    def _switch(self, node: Node) -> Iterator[Statement]:
        inside = trees.walk(node, lambda part: self._role(part) != "case")
        arms = [part for part in inside if self._role(part) == "case"]
        subject = self._whole.between(node.start_byte, arms[0].start_byte)[1:] if arms else ()
        for arm in arms:
            ends = [child.end_byte for child in arm.children if child.type in (":", "=>", "->")]
            body = [part for part in parts(arm) if part.start_byte >= ends[0]] if ends else None
            body = (arm.children_by_field_name("body") or parts(arm)) if body is None else body
            label = self._whole.between(arm.start_byte, body[0].start_byte if body else arm.end_byte)
            words = tuple(word for word in (*subject, *label) if word not in ("{", ":"))
            statements = tuple(each for each in self.body(body) if each.words != ("break",))
            yield Statement("guard", line_of(arm), ("case", *joined([words])), statements)


def _names(mark: Capture) -> Words:
    """Give the names that a mark holds, such as that of the function in `patch("calc.add")`."""
    return tuple(name for node in mark.parts.get("names", [mark.node]) for name in mark.texts(node, LAST_NAME))


def _rows_of(provider: str) -> str:
    """Name the variable that holds the rows of a data provider."""
    return f"rows_of_{provider}"


def _for_each_row(test: Statement, table: Words, names: Words, body: Body) -> Statement:
    """Run a body for each row of a table. One without assertions still checks that it runs for each."""
    if not any(each.kind in ("assert", "fail") for each in walk(body)):
        body = (Statement("assert", test.line, ("runs", *names)), *body)
    return Statement("loop", test.line, table, body, names=names)
