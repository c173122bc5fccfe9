"""Reads Python's own syntax tree into an outline."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator

from ralph.ecosystems.python.spelling import Plain, callee, claim, is_skip, words
from ralph.ecosystems.syntax.outline import Body, Kind, Statement
from ralph.ecosystems.syntax.words import Words

_Function = ast.FunctionDef | ast.AsyncFunctionDef

_ASSERTION = re.compile(r"(?:^|\.)_*(?:assert\w*|raises|warns)$|^_*(?:check|expect|verify)(?:_\w+)?$|^expect\(")
_MAY_SKIP = re.compile("[sS]kip|xfail|Failure|exit")
_STUB = re.compile(r"(?:^|\.)(?:patch|patch\.object|setattr)$")
_SET_UP = re.compile(r"(?i)(?:async)?set_?up_?(?:class|module|method|function)?")
_HOOK = re.compile(r"pytest_(?:collect|ignore|runtest|pyfunc|sessionfinish|report_teststatus|cmdline|pycollect)")
_MEDDLING = re.compile(
    r"\b(?:skip(?:if)?\b|xfail|deselect|del\b|remove|clear|pop|return True|force_result)|'passed'|exitstatus =|\[:\]"
)


def parse_module(text: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):  # such as for a stray backslash
        return ast.parse(text)


def outline(text: str) -> list[Statement] | None:
    """Read a whole file. None if it does not parse."""
    try:
        return list(_block(Plain().visit(parse_module(text)).body))
    except (SyntaxError, ValueError, MemoryError):
        return None


def _block(nodes: list[ast.stmt], *, collected: bool = True) -> Body:
    """A test that is defined again, or deleted, loses its earlier definition."""
    statements: list[Statement] = []
    tests: set[str] = set()
    for node in nodes:
        for statement in _statements(node, collected):
            for name in tests.intersection(statement.names if statement.kind == "bind" else [statement.name]):
                statements = [old for old in statements if old.name != name or old.kind not in ("test", "suite")]
            statements.append(statement)
            if statement.kind in ("test", "suite"):
                tests.add(statement.name)
    return tuple(statements)


def _statements(node: ast.stmt, collected: bool) -> Iterable[Statement]:
    match node:
        case ast.Assert():
            return _assertions(node)
        case ast.Assign(targets=targets, value=value):
            return _assignment(targets, value)
        case ast.AnnAssign(target=target, value=ast.expr() as value):
            return _assignment([target], value)
        case ast.AugAssign():
            return _assignment([node.target], ast.copy_location(ast.BinOp(node.target, node.op, node.value), node))
        case ast.Expr(value=value) if not isinstance(value, ast.Constant):
            return _expression(value)
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            return _function(node, collected)
        case ast.ClassDef():
            return [_class(node)]
        case ast.Import() | ast.ImportFrom():
            return _imports(node)
        case ast.If() | ast.While():
            return _conditional(node)
        case ast.For() | ast.AsyncFor():
            loop = Statement("loop", node.lineno, words(node.iter), _block(node.body), names=_names([node.target]))
            return [loop, *_block(node.orelse)]
        case ast.Try():
            return _try(node)
        case ast.With() | ast.AsyncWith():
            return _with(node)
        case ast.Match():
            return _match(node)
        case ast.Raise():
            return _skips(node, words(node)) or [
                _at("fail" if "AssertionError" in words(node) else "do", node, words(node))
            ]
        case ast.Return(value=ast.expr() as value):
            return [*_expression(value), Statement("exit", node.lineno, ("return",))]
        case ast.Return() | ast.Continue() | ast.Break():
            return [Statement("exit", node.lineno, words(node))]
        case ast.Delete():
            return [Statement("bind", node.lineno, names=_names(node.targets))]
    return ()


def _at(kind: Kind, node: ast.stmt | ast.expr, spelled: Words, names: Words = ()) -> Statement:
    return Statement(kind, node.lineno, spelled, names=names, end=node.end_lineno or 0)


def _assertions(node: ast.Assert) -> list[Statement]:
    """`assert a and b` makes two claims."""
    test = node.test
    claims = test.values if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And) else [test]
    return [_at("assert", node, words(part)) for part in claims]


def _class(node: ast.ClassDef) -> Statement:
    has_init = any(getattr(child, "name", "") == "__init__" for child in node.body)
    body = _block(node.body, collected=bool(node.bases) or (node.name.startswith("Test") and not has_init))
    return Statement("suite", node.lineno, body=_decorated(node.decorator_list, body), name=node.name)


def _imports(node: ast.Import | ast.ImportFrom) -> Iterator[Statement]:
    module = getattr(node, "module", None) or ""
    for alias in node.names:
        yield Statement("import", node.lineno, (module, alias.name), name=alias.asname or alias.name.partition(".")[0])


def _conditional(node: ast.If | ast.While) -> Iterator[Statement]:
    condition, end = words(node.test), node.test.end_lineno or 0
    yield Statement("guard", node.lineno, condition, _block(node.body), end=end)
    if node.orelse:
        yield Statement("guard", node.lineno, ("!", "(", *condition, ")"), _block(node.orelse), end=end)


def _try(node: ast.Try) -> Iterator[Statement]:
    """A handler may swallow a failed assertion, unless it fails too."""
    caught: Words = ()
    handlers = []
    for handler in node.handlers:
        body = _block(handler.body)
        if not any(statement.kind == "fail" or statement.words == ("raise",) for statement in body):
            caught += ("except", *words(handler.type))
        handlers.append(Statement("guard", handler.lineno, ("caught",), tuple(s for s in body if s.kind != "fail")))
    yield Statement("guard", node.lineno, caught, _block([*node.body, *node.orelse]))
    yield from handlers
    yield from _block(node.finalbody)


def _match(node: ast.Match) -> Iterator[Statement]:
    for case in node.cases:
        yield Statement("guard", case.pattern.lineno, (*words(node.subject), *words(case.pattern)), _block(case.body))


def _with(node: ast.With | ast.AsyncWith) -> Iterator[Statement]:
    swallowing: Words = ()
    for item in node.items:
        manager, name = item.context_expr, callee(item.context_expr)
        if _ASSERTION.search(name):
            yield _at("assert", node, (*words(manager), *(word for part in node.body for word in words(part))))
        if re.search(r"(?i)raises|suppress", name):
            swallowing += words(manager)
        yield from _stubs(manager)
        yield _at("bind", manager, words(manager), _names([item.optional_vars] if item.optional_vars else []))
    yield Statement("guard", node.lineno, swallowing, _block(node.body))


def _function(node: _Function, collected: bool) -> Iterator[Statement]:
    line, marks = node.lineno, [callee(decorator) for decorator in node.decorator_list]
    names = tuple(arg.arg for arg in (*node.args.args, *node.args.kwonlyargs) if arg.arg not in ("self", "cls"))
    body = _decorated(node.decorator_list, _block(node.body, collected=False))
    is_fixture = any(mark.rpartition(".")[2] == "fixture" for mark in marks)
    if _HOOK.match(node.name) and _MEDDLING.search("\n".join(map(ast.unparse, node.body))):
        yield Statement("focus", line, words(node))
    elif _SET_UP.fullmatch(node.name) or (
        is_fixture and "autouse=True" in "".join(map(ast.unparse, node.decorator_list))
    ):
        yield Statement("closure", line, body=body)
    elif collected and node.name.startswith("test") and not is_fixture:
        yield Statement("test", line, body=body, name=node.name, names=names)
    else:
        if is_fixture and (result := _first_result(node)):
            yield _at("bind", result, words(result), (node.name,))
            if not any(isinstance(part, ast.Name) for part in ast.walk(result)):  # data that tests rely on
                body = (_at("assert", result, (node.name,)), *body)
        yield Statement("helper", line, body=body, name=node.name, names=names)


def _first_result(function: _Function) -> ast.expr | None:
    results = (part.value for part in ast.walk(function) if isinstance(part, ast.Return | ast.Yield))
    return next(filter(None, results), None)


def _decorated(decorators: list[ast.expr], body: Body) -> Body:
    for decorator in decorators:
        if isinstance(decorator, ast.Call) and callee(decorator).endswith("parametrize"):
            given = [*decorator.args, *(keyword.value for keyword in decorator.keywords), None, None]
            names = tuple(re.findall(r"\w+", " ".join(words(given[0]))))
            body = (Statement("loop", decorator.lineno, words(given[1]), body, names=names),)
        else:
            call = Statement("do", decorator.lineno, (*words(decorator), "(", ")"))
            body = (*(_skips(decorator, words(decorator)) or _stubs(decorator) or [call]), *body)
    return body


def _assignment(targets: list[ast.expr], value: ast.expr) -> Iterator[Statement]:
    first, name, spelled = targets[0], callee(targets[0]), words(value)
    if name.startswith("collect_ignore"):
        yield _at("focus", value, (name, *spelled))
    elif name.endswith("__test__"):
        yield _at("skip", value, (name, *spelled))
    elif name != "pytestmark" and "mark" in spelled and "mark." in callee(value):  # a decorator with a name of its own
        yield Statement("helper", value.lineno, body=tuple(_skips(value, spelled)), name=name)
    elif name == "pytestmark" or isinstance(value, ast.Call):
        yield from _skips(value, spelled)
    if isinstance(first, ast.Attribute):
        yield _at("stub", value, spelled, (first.attr,))
    elif isinstance(first, ast.Subscript):
        yield _at("do", value, (*words(first), *spelled))
    else:
        yield _at("bind", value, spelled, _names(targets))


def _expression(node: ast.expr) -> list[Statement]:
    if isinstance(node, ast.Await):
        node = node.value
    name = callee(node)
    if claimed := claim(node):
        return [_at("assert", node, claimed)]
    if name in ("fail", "pytest.fail"):
        return [_at("fail", node, ())]
    if _ASSERTION.search(name):
        return [_at("assert", node, words(node))]
    if name.startswith("collect_ignore"):
        return [_at("focus", node, words(node))]
    spelled = words(node)
    return _skips(node, spelled) or _stubs(node) or [_at("do", node, spelled)]


def _skips(node: ast.stmt | ast.expr, spelled: Words) -> list[Statement]:
    return [_at("skip", node, spelled)] if _MAY_SKIP.search(" ".join(spelled)) and is_skip(node) else []


def _stubs(node: ast.expr) -> list[Statement]:
    if not isinstance(node, ast.Call) or not _STUB.search(callee(node)):
        return []
    texts = [arg.value for arg in node.args if isinstance(arg, ast.Constant) and isinstance(arg.value, str)]
    return [_at("stub", node, words(node), tuple(text.rpartition(".")[2] for text in texts[:1]))]


def _names(targets: list[ast.expr]) -> Words:
    if len(targets) == 1 and isinstance(targets[0], ast.Name):
        return (targets[0].id,)
    return tuple(part.id for target in targets for part in ast.walk(target) if isinstance(part, ast.Name))
