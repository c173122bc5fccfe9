"""Reads control flow: conditions, loops, handlers and exits."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ralph.ecosystems.syntax.captures import Code, captures_in
from ralph.ecosystems.syntax.outline import Statement, as_function, guarded
from ralph.ecosystems.syntax.spelling import parameters, spell, spell_until
from ralph.ecosystems.syntax.words import Words, declared_names, negated, split, unwrapped


def conditional(code: Code, later: Sequence[Code] = ()) -> Iterator[Statement]:
    """Read an `if` or a `while`. `later` holds the branches that follow an `elif` as its siblings."""
    set_up, condition = code.part("initializer"), code.part("condition") or code
    others = [*code.parts("alternative"), *later]
    branch = code.read(child for child in code.children if child not in (condition, set_up, *others))
    words = unwrapped(spell(condition))
    if code.role == "unless":
        words = negated(words)
    yield from code.read([set_up])
    if condition is not code and "assert" in condition.marks():  # as in `if assert.NoError(t, err) {`
        yield from code.read([condition])
    yield from guarded(condition.lines, words, branch)
    is_chain = others and others[0].role == "if"
    otherwise = tuple(conditional(others[0], others[1:])) if is_chain else code.read(others)
    yield from guarded(condition.lines, negated(words), otherwise)


def loop(code: Code) -> Iterator[Statement]:
    """Read a loop, or a call that runs a function for each item. One that counts has its header for a table."""
    body = code.body
    if body and body.role == "lambda":
        names, inside = parameters(body), [Statement("closure", body.lines, body=body.inside)]
    else:
        names = declared_names(spell(code.part("names", "left", "pattern", "name", "declarator")))
        inside = [*code.inside, *code.read(code.parts("alternative"))]
    table = spell(code.part("rows", "right", "value")) or unwrapped(spell_until(code, code.header_end)[1:])
    yield Statement(
        kind="loop",
        lines=code.lines,
        words=table,
        body=tuple(inside),
        name="".join(spell(code.part("index"))),
        names=names,
    )


def attempt(code: Code) -> Iterator[Statement]:
    """Read a `try`. Its handlers may swallow a failed assertion, unless they fail too."""
    tried = code.read(child for child in code.children if child.role not in ("catch", "finally"))
    is_expecting = bool(tried) and tried[-1].kind == "fail"  # the old way to expect an error
    caught: Words = ()
    handling: list[Statement] = []
    for child in code.children:
        if child.role == "finally":
            handling += code.read([child])
        elif child.role == "catch":
            body = tuple(each for each in child.inside if each.kind != "fail")
            handling += guarded(child.lines, ("caught",), body)
            if body != child.inside:
                continue
            header = spell_until(child, child.header_end)
            errors = [word for word in header if word[0].isupper()]
            caught += ("except", *errors)
            if is_expecting:
                claim = ("raises", "(", *errors, ",", *as_function(tried[:-1]), ")")
                yield Statement("assert", range(tried[0].lines.start, tried[-1].lines.stop), claim)
                yield Statement(
                    kind="bind",
                    lines=child.lines,
                    words=claim,
                    names=declared_names(header)[-1:],
                )
    if caught:
        tried = (Statement("guard", code.lines[:1], caught, tried[:-1] if is_expecting else tried),)
    yield from (*tried, *handling)


def managed(code: Code) -> Iterator[Statement]:
    """Read a block under a context manager, which may assert something of the block or swallow its failures."""
    (managers,) = code.parts("arguments")
    done = as_function(each for each in code.inside if each.kind != "assert")
    for each in code.read([managers]):
        if each.kind == "assert":
            for claim in dict.fromkeys(split(unwrapped(each.words), "&&")):
                yield replace(each, words=(*claim, ",", *done), lines=code.lines)
        else:
            yield each
    swallowing = tuple(mark.name.rpartition(".")[2] for mark in managers.marks()["swallows"])
    yield Statement("guard", managers.lines, swallowing, code.inside)


def switch(code: Code) -> Iterator[Statement]:
    """Read each arm of a `switch` as a condition."""
    inside = captures_in(code.source.readings, code.start, code.end, ("case",))
    arms = [each for each in inside if each.role == "case"]
    for arm in arms:
        if colons := [child for child in arm.node.children if child.type in (":", "=>", "->")]:
            body = [child for child in arm.children if child.start >= colons[0].end_byte]
        else:
            body = arm.parts("body") or arm.children
        header = spell_until(code, arms[0].start)[1:]
        header += spell_until(arm, body[0].start if body else arm.end)
        words = ("case", "[", *(word for word in header if word not in ("{", ":")), "]")
        yield Statement(
            kind="guard",
            lines=arm.lines,
            words=words,
            body=tuple(each for each in arm.read(body) if each.words != ("break",)),
        )


def leave(code: Code) -> Iterator[Statement]:
    """Read a `return`, a `continue` or a `break`."""
    yield from code.read(code.children)
    yield Statement("exit", code.lines, (code.settings.get("read-as", code.node.type.partition("_")[0]),))
