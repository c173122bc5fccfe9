"""The outline of a JavaScript, TypeScript, Go or Rust file."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ralph.verify.syntax.outline import Statement, Words, is_name
from ralph.verify.syntax.statements import Item, Items, find, flat, nest, split, statements, undecorated

# These are matched against a statement's words, joined by spaces, with its strings left empty.
_ASSERTION = re.compile(
    r"(?:^|(?<!\.) )(?:\w*(?:assert|Assert)\w*|expect\w*|require(?= \. [A-Z])"
    r"|(?:check|verify)(?:[A-Z_]\w*)?|Expect) [(!.<]"
    r"|\. (?:should|assert\w*|Assert\w*) [.(]|\) \. expect \( \d"
    r"|^t \. (?:is|not|true|false|ok|\w*[eE]qual|throws\w*) \("
)
_FAILURE = re.compile(r"^(?:\w+ \. (?:Error|Fatal|Fail)(?:f|Now)? \(|(?:panic|unreachable) [!(]|throw |fail \()")
_SKIP = re.compile(
    r"^(?:\w+ \. Skip(?:f|Now)?|(?:t|this|ctx|context|test) \. (?:skip|todo|fixme)|pending|process \. exit"
    r"|os \. Exit(?= \( 0)|(?:std :: )?process :: exit|runtime \. Goexit) \("
)
_STUB = re.compile(r"^(?:jest|vi|(?:t \. )?mock|sinon) \. (?:mock|doMock|spyOn|method|module|stub) \(")
_SET_UP = re.compile(r"^(?:(?:before|after)(?:Each|All)?|\w+ \. Run|test \. before\w+) \(")
_DECLARATION = re.compile(
    r"(?:(?:t|Deno) \. )?(?P<prefix>[xf]?)(?P<kind>test|it|specify|describe|suite|context)(?: \. \w+)*"
)
_SKIPPING = {"x", "skip", "skipIf", "runIf", "todo", "failing", "fails", "fixme"}
_TEST_ATTRIBUTE = re.compile(r"(?:\w+ :: )*(?:test|rstest|test_case|wasm_bindgen_test|quickcheck)(?: \(.*)?")
_SKIP_ATTRIBUTE = re.compile(r"ignore\b|should_panic\b|cfg \( (?!test \)$)|cfg_attr .*\bignore\b")
_KEYWORDS = {"let", "const", "var", "static", "mut", "ref", "_"}
# How many arguments come before the message.
_OPERANDS = {"assert": 1, "ok": 1} | dict.fromkeys(
    ("assert_eq", "assert_ne", "equal", "strictEqual", "deepEqual", "deepStrictEqual"), 2
)


def parse(text: str, language: str) -> list[Statement]:
    steps = list(_Reader(language).block(nest(text, language)))
    if language == "go" and (constraint := re.search(r"(?m)^// ?(?:go:|\+)build (.*)", text)):
        steps.append(Statement("skip", text.count("\n", 0, constraint.start()) + 1, tuple(constraint[1].split())))
    return steps


class _Reader:
    def __init__(self, language: str) -> None:
        self.language = language

    def block(self, items: Items) -> tuple[Statement, ...]:
        steps: list[Statement] = []
        for statement in statements(items, self.language):
            if statement[0].text == "catch" and steps:
                steps[-1] = replace(steps[-1], words=("try",))
            steps += self._statement(statement)
        return tuple(steps)

    def _statement(self, statement: Items) -> Iterator[Statement]:
        attributes, items = undecorated(statement)
        line, marks = statement[0].line, {" ".join(flat(item.inside)): item for item in attributes}
        skips = tuple(
            Statement("skip", item.line, (mark,)) for mark, item in marks.items() if _SKIP_ATTRIBUTE.match(mark)
        )
        first, is_block = items[0].text if items else "", bool(items) and items[-1].text == "{"
        if first in ("import", "use", "package") or _is_require(items):
            yield from _imports(items)
        elif first in ("fn", "func", "function") and is_block:
            yield from self._function(items, marks, skips)
        elif first == "mod" and not is_block:
            is_tests = "cfg ( test )" in marks
            yield Statement(
                "suite", line, body=(*skips, Statement("assert" if is_tests else "do", items[0].line, flat(items)))
            )
        elif first == "mod" or (is_block and [item.text for item in items[1:-1]] == ["!"]):
            yield Statement("suite", line, body=(*skips, *self.block(items[-1].inside)), name=items[1].text)
        elif first in ("impl", "class", "struct", "enum", "trait", "type", "interface", "macro_rules"):
            yield Statement("helper", line, body=tuple(self._simple(items)), name=" ".join(flat(items[:2])))
        else:
            yield from skips if not items or first not in ("const", "static") else ()
            yield from self._control(items) if items else ()

    def _control(self, items: Items) -> Iterator[Statement]:
        first, line = items[0].text, items[0].line
        braceless = self.language == "javascript" and len(items) > 2 and items[1].text == "(" and items[2].text != "{"
        header, body = (items[:2], items[2:]) if braceless else (items[:-1], items[-1].inside)
        is_compound = braceless or items[-1].text == "{"
        if first == "for" and is_compound:
            header = header[-1].inside if self.language == "javascript" else header[1:]
            at = find(header, "of", "in", "range")
            rows = flat(header[at + 1 :] or header)
            yield Statement("loop", line, rows, self.block(body), names=_names(header[:at]) if header[at:] else ())
        elif first in ("if", "else", "while", "catch") and is_compound:
            *setup, condition = split(header[1:], ";") or [header]
            yield from (step for part in setup for step in self._simple(part[1:] if part[0].text == "if" else part))
            yield Statement("guard", line, flat(condition), self.block(body))
        elif first in ("try", "finally", "do", "loop", "{") and is_compound:
            yield Statement("guard", line, (), self.block(body))
        elif self.language == "javascript" and (declared := list(self._declaration(items))):
            yield from declared
        else:
            yield from self._simple(items)

    def _function(self, items: Items, marks: dict[str, Item], skips: tuple[Statement, ...]) -> Iterator[Statement]:
        at = next((index for index in range(1, len(items)) if is_name(items[index].text)), 0)
        name, line, body = items[at].text, items[0].line, (*skips, *self.block(items[-1].inside))
        names = _parameters(items[at + find(items[at:], "(") :][:1])
        if rows := [item.inside[-1] for mark, item in marks.items() if re.match(r"(?:test_)?case\b", mark)]:
            table = ("[", *(word for row in rows for word in (*flat([row]), ",")), "]")
            body = (Statement("loop", line, table, body, names=names),)
        body = (*(Statement("assert", line, (mark,)) for mark in marks if mark.startswith("should_panic")), *body)
        if name == "TestMain":
            words = flat(items)
            is_honest = "Run" in words and "Exit ( 0 )" not in " ".join(words)
            yield Statement("do" if is_honest else "focus", line, words)
        elif any(map(_TEST_ATTRIBUTE.fullmatch, marks)) or (
            self.language == "go" and re.match(r"(?:Test|Example|Fuzz)(?![a-z])", name)
        ):
            yield Statement("test", line, body=body, name=name, names=names)
        else:
            yield Statement("closure" if name == "init" else "helper", line, body=body, name=name, names=names)

    def _declaration(self, items: Items) -> Iterator[Statement]:
        """Such as `test("adds", () => …)`, `describe.skip(…)` or `it.each(rows)("adds", (a, b) => …)`."""
        callee = [item.text for item in items if is_name(item.text) or item.text == "."]
        match = _DECLARATION.fullmatch(" ".join(callee))
        arguments = split(items[-1].inside) if items[-1].text == "(" else []
        function = next(filter(None, map(self._lambda, arguments[1:])), None)
        if not match or not function:
            return
        line, (names, body) = items[0].line, function
        options = [word for argument in arguments[1:] if argument[0].text == "{" for word in flat(argument)]
        marks = {match["prefix"], *callee, *(options if "false" not in options else ())}
        skips = (Statement("skip", line, (*flat(items[:-1]), *options)),) if marks & _SKIPPING else ()
        name = " ".join(flat(arguments[0])).strip('"')
        if marks & {"f", "only"}:
            yield Statement("focus", line, (*callee, name))
        if marks & {"each", "for"}:
            names, body = (), (Statement("loop", line, flat(items[-2].inside or items[-2:-1]), body, names=names),)
        is_test = match["kind"] in ("test", "it", "specify")
        yield Statement("test" if is_test else "suite", line, body=(*skips, *body), name=name, names=names)

    def _lambda(self, items: Items) -> tuple[Words, tuple[Statement, ...]] | None:
        """The parameters and the body, if the items are a function."""
        items = items[1:] if items and items[0].text in ("async", "move") else items
        if len(items) < 2:
            return None
        if self.language == "javascript" and (arrow := find(items, "=>")) < len(items) - 1:
            if arrow > 1 and items[0].text != "(":
                return None
            body = items[arrow + 1 :]
            return _parameters(items[:1]), self.block(body[0].inside if body[0].text == "{" else body)
        if items[0].text in ("func", "function", "|", "||") and items[-1].text == "{":
            return _parameters(items[find(items, "(") :][:1] or items[1:-1]), self.block(items[-1].inside)
        return None

    def _simple(self, items: Items) -> Iterator[Statement]:
        line, first, equals = items[0].line, items[0].text, find(items, "=", ":=")
        if first in ("return", "continue", "break"):
            yield from self._simple(undecorated(items[1:])[1]) if undecorated(items[1:])[1] else ()
            yield Statement("exit", line, (first,))
            return
        target, value = items[:equals], items[equals + 1 :]
        names = _names(target[: find(target, ":")]) if value and find(target, ".") == len(target) else ()
        if names and (function := self._lambda(value)):
            yield Statement("helper", line, body=function[1], name=names[0], names=function[0])
            return
        closures = {
            id(part[0]): (part, function)
            for item in items
            for part in (split(item.inside) if item.text == "(" else ())
            if (function := self._lambda(part))
        }
        inner = {id(item) for part, _ in closures.values() for item in part}
        outer = flat(replace(item, inside=[part for part in item.inside if id(part) not in inner]) for item in items)
        spelled = " ".join('""' if word[0] == '"' else word for word in outer)
        if _FAILURE.match(spelled):
            yield Statement("fail", line)
        elif _SKIP.match(spelled):
            yield Statement("skip", line, outer[: outer.index("(")])
        elif _STUB.match(spelled) or (value and not names):
            replaced = flat(target[-1:]) if value else flat(items[find(items, "(")].inside[1:])
            yield Statement("stub", line, flat(items), names=tuple(word.strip('"') for word in replaced))
            if function := self._lambda(value):
                yield Statement("closure", line, flat(target), function[1])
        elif first in ("match", "switch", "select") and (_ASSERTION.search(spelled) or _fails(outer)):
            yield Statement("assert", line, tuple(word for word in flat(items) if word not in ("{", "}", ",")))
        elif _ASSERTION.search(spelled):
            yield Statement("assert", line, _without_message(items))
        elif closures:
            for _, (parameters, body) in closures.values():
                if len(items) > 3 and items[-2].text in ("forEach", "for_each"):
                    yield Statement(
                        "loop", line, flat(items[:-3]), (Statement("closure", line, body=body),), names=parameters
                    )
                else:
                    yield Statement("closure", line, () if _SET_UP.match(spelled) else outer[: outer.index("(")], body)
        elif not names:
            yield Statement("do", line, outer)
        if names:
            yield Statement("bind", line, flat(value), names=names)


def _fails(words: Words) -> bool:
    return any(_FAILURE.match(" ".join(words[index : index + 4])) for index in range(len(words)))


def _without_message(items: Items) -> Words:
    names = [item.text for item in items if is_name(item.text)]
    if items[-1].text != "(" or not names or names[-1] not in _OPERANDS or find(items, "(") != len(items) - 1:
        return flat(items)
    operands = split(items[-1].inside)[: _OPERANDS[names[-1]]]
    return (*flat(items[:-1]), "(", *(word for operand in operands for word in (*flat(operand), ",")), ")")


def _is_require(items: Items) -> bool:
    value = [item.text for item in items[find(items, "=") + 1 :]]
    return value[:2] == ["require", "("] and "(" not in value[2:]


def _imports(items: Items) -> Iterator[Statement]:
    words = flat(items[1:])
    sources = tuple(word for word in words if word[0] == '"')
    names = [word for word in words if is_name(word) and word not in ("from", "as", "require")]
    packages = [source.strip('"').rpartition("/")[2] for source in sources if len(sources) > 1 or not names]
    for name in (*names, *packages):
        yield Statement("import", items[0].line, sources if len(sources) == 1 else (), name=name.removesuffix("_test"))


def _names(items: Items) -> Words:
    return tuple(word for word in flat(items) if is_name(word) and word not in _KEYWORDS)


def _parameters(items: Items) -> Words:
    """Without their types. A pattern such as `{a, b}` gives each of its names."""
    parts = split(items[0].inside if items and items[0].text == "(" else items)
    plain = (undecorated(part)[1] or part for part in parts)
    return tuple(name for part in plain for name in (_names(part[:1]) or _names(part)[:1] or ("_",)))
