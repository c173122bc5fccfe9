"""The outline of a Python file."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator

from ralph.verify.syntax import lexer
from ralph.verify.syntax.outline import Statement, Words

_Function = ast.FunctionDef | ast.AsyncFunctionDef

_ASSERTION = re.compile(r"(?:^|\.)_*(?:assert\w*|raises|warns)$|^_*(?:check|expect|verify)(?:_\w+)?$")
_FAILURE = re.compile(r"(?:pytest\.)?fail")
_SKIP = re.compile(
    r"(?:(?:pytest|unittest|mark)\.)*(?:skip(?:if|If|Unless|Test)?|SkipTest|importorskip|xfail|expectedFailure)"
    r"|(?:pytest|sys)\.exit|os\._exit"
)
_STUB = re.compile(r"(?:^|\.)(?:patch|patch\.object|setattr)$")
_SET_UP = re.compile(r"(?i)(?:async)?set_?up_?(?:class|module|method|function)?")
_HOOK = re.compile(r"pytest_(?:collect|ignore|runtest|pyfunc|sessionfinish|report_teststatus|cmdline|pycollect)")
_MEDDLING = re.compile(
    r"\b(?:skip(?:if)?\b|xfail|deselect|del\b|remove|clear|pop|return True|force_result)|'passed'|exitstatus =|\[:\]"
)
_OPERATORS = {
    "assertEqual": "{} == {}",
    "assertNotEqual": "{} != {}",
    "assertTrue": "{}",
    "assertFalse": "not {}",
    "assertIs": "{} is {}",
    "assertIsNone": "{} is None",
    "assertIsNotNone": "{} is not None",
    "assertIn": "{} in {}",
    "assertNotIn": "{} not in {}",
    "assertGreater": "{} > {}",
    "assertLess": "{} < {}",
}


def parse_module(text: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):  # such as for a stray backslash
        return ast.parse(text)


def parse(text: str) -> list[Statement]:
    return list(_block(_Plain().visit(parse_module(text)).body))


class _Plain(ast.NodeTransformer):
    """Takes out what makes no difference to a check, so that unittest and pytest spell it alike."""

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if isinstance(node.value, ast.Name) and node.value.id in ("self", "cls"):
            return ast.copy_location(ast.Name(node.attr, node.ctx), node)
        return self.generic_visit(node)

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        return ast.copy_location(ast.Constant(node.value), node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        if _callee(node) in ("pytest.param", "param") and not any(map(_skips, node.keywords)):
            return node.args[0] if len(node.args) == 1 else ast.copy_location(ast.Tuple(node.args), node)
        if _SKIP.fullmatch(_callee(node)):
            node.keywords = [keyword for keyword in node.keywords if keyword.arg != "reason"]
        if _callee(node) == "assertRaises":
            node.func = ast.Name("pytest.raises")
        return node


def _block(statements: list[ast.stmt], *, collected: bool = True) -> tuple[Statement, ...]:
    """A name that is defined again, or deleted, loses its earlier definition."""
    steps: list[Statement] = []
    defined: set[str] = set()
    for statement in statements:
        for step in _steps(statement, collected):
            for name in defined.intersection(step.names if step.kind == "bind" else [step.name]):
                steps = [old for old in steps if old.name != name or old.kind not in ("test", "suite")]
            steps.append(step)
            defined |= {step.name} - {""}
    return tuple(steps)


def _steps(node: ast.stmt, collected: bool) -> Iterator[Statement]:
    line = node.lineno
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            yield from _function(node, collected)
        case ast.ClassDef():
            has_init = any(getattr(child, "name", "") == "__init__" for child in node.body)
            body = _block(node.body, collected=bool(node.bases) or (node.name.startswith("Test") and not has_init))
            yield Statement("suite", line, body=_decorated(node.decorator_list, body), name=node.name)
        case ast.Import() | ast.ImportFrom():
            for alias in node.names:
                source = (getattr(node, "module", None) or "", alias.name)
                yield Statement("import", line, source, name=alias.asname or alias.name.partition(".")[0])
        case ast.If() | ast.While():
            yield Statement("guard", line, _words(node.test), _block(node.body))
            yield Statement("guard", line, ("not", *_words(node.test)), _block(node.orelse))
        case ast.For() | ast.AsyncFor():
            yield Statement("loop", line, _words(node.iter), _block(node.body), names=_names([node.target]))
            yield from _block(node.orelse)
        case ast.Try():
            caught = tuple(word for handler in node.handlers for word in ("except", *_words(handler.type)))
            yield Statement("guard", line, caught, _block([*node.body, *node.orelse]))
            yield from (Statement("guard", line, ("caught",), _block(handler.body)) for handler in node.handlers)
            yield from _block(node.finalbody)
        case ast.With() | ast.AsyncWith():
            yield from _with(node)
        case ast.Match():
            for case in node.cases:
                yield Statement("guard", line, (*_words(node.subject), *_words(case.pattern)), _block(case.body))
        case ast.Assert():
            both = isinstance(node.test, ast.BoolOp) and isinstance(node.test.op, ast.And)
            yield from (Statement("assert", line, _words(part)) for part in getattr(node.test, "values", ()) if both)
            yield from () if both else [Statement("assert", line, _words(node.test))]
        case ast.Raise():
            yield from _skips(node) or [
                Statement("fail" if "AssertionError" in _words(node) else "do", line, _words(node))
            ]
        case ast.Return() | ast.Continue() | ast.Break():
            yield from _expression(node.value) if isinstance(node, ast.Return) and node.value else ()
            yield Statement("exit", line, _words(node)[:1])
        case ast.Assign(value=value) | ast.AnnAssign(value=ast.expr() as value):
            yield from _assignment(node.targets if isinstance(node, ast.Assign) else [node.target], value)
        case ast.AugAssign():
            yield from _assignment([node.target], ast.copy_location(ast.BinOp(node.target, node.op, node.value), node))
        case ast.Delete():
            yield Statement("bind", line, names=_names(node.targets))
        case ast.Expr(value=value) if not isinstance(value, ast.Constant):
            yield from _expression(value)


def _function(node: _Function, collected: bool) -> Iterator[Statement]:
    line, marks = node.lineno, " ".join(map(ast.unparse, node.decorator_list))
    names = tuple(arg.arg for arg in (*node.args.args, *node.args.kwonlyargs) if arg.arg not in ("self", "cls"))
    body = _decorated(node.decorator_list, _block(node.body, collected=False))
    is_fixture = bool(re.search(r"(?:^|[ .])fixture\b", marks))
    if _HOOK.match(node.name) and _MEDDLING.search("\n".join(map(ast.unparse, node.body))):
        yield Statement("focus", line, _words(node))
    elif _SET_UP.fullmatch(node.name) or (is_fixture and "autouse=True" in marks):
        yield Statement("closure", line, body=body)
    elif collected and node.name.startswith("test") and not is_fixture:
        yield Statement("test", line, body=body, name=node.name, names=names)
    else:
        results = [part.value for part in ast.walk(node) if isinstance(part, ast.Return | ast.Yield) and part.value]
        if is_fixture and results:
            yield Statement("bind", line, _words(results[0]), names=(node.name,))
            if not any(isinstance(part, ast.Name) for part in ast.walk(results[0])):  # data that tests rely on
                body = (Statement("assert", results[0].lineno, (node.name,)), *body)
        yield Statement("helper", line, body=body, name=node.name, names=names)


def _decorated(decorators: list[ast.expr], body: tuple[Statement, ...]) -> tuple[Statement, ...]:
    for decorator in decorators:
        if isinstance(decorator, ast.Call) and _callee(decorator).endswith("parametrize"):
            given = [*decorator.args, *(keyword.value for keyword in decorator.keywords), None, None]
            names = tuple(re.findall(r"\w+", " ".join(_words(given[0]))))
            body = (Statement("loop", decorator.lineno, _words(given[1]), body, names=names),)
        else:
            call = Statement("do", decorator.lineno, (*_words(decorator), "(", ")"))
            body = (*(_skips(decorator) or _stubs(decorator) or [call]), *body)
    return body


def _with(node: ast.With | ast.AsyncWith) -> Iterator[Statement]:
    swallowing: Words = ()
    for item in node.items:
        manager = item.context_expr
        if _ASSERTION.search(_callee(manager)):
            yield Statement(
                "assert", node.lineno, (*_words(manager), *(word for part in node.body for word in _words(part)))
            )
        if re.search(r"(?i)raises|suppress", _callee(manager)):
            swallowing += _words(manager)
        yield from _stubs(manager)
        yield Statement(
            "bind", node.lineno, _words(manager), names=_names([item.optional_vars] if item.optional_vars else [])
        )
    yield Statement("guard", node.lineno, swallowing, _block(node.body))


def _assignment(targets: list[ast.expr], value: ast.expr) -> Iterator[Statement]:
    line, target = value.lineno, ast.unparse(targets[0])
    if target.startswith("collect_ignore"):
        yield Statement("focus", line, (target, *_words(value)))
    elif target.endswith("__test__"):
        yield Statement("skip", line, (target, *_words(value)))
    elif target != "pytestmark" and "mark." in _callee(value):  # a decorator under a name of its own
        yield Statement("helper", line, body=tuple(_skips(value)), name=target)
    elif target == "pytestmark" or isinstance(value, ast.Call):
        yield from _skips(value)
    if isinstance(targets[0], ast.Attribute):
        yield Statement("stub", line, _words(value), names=(targets[0].attr,))
    elif isinstance(targets[0], ast.Subscript):
        yield Statement("do", line, (*_words(targets[0]), *_words(value)))
    else:
        yield Statement("bind", line, _words(value), names=_names(targets))


def _expression(node: ast.expr) -> Iterator[Statement]:
    node = node.value if isinstance(node, ast.Await) else node
    callee = _callee(node)
    if isinstance(node, ast.Call) and len(node.args) >= _OPERATORS.get(callee, "{}" * 99).count("{}"):
        spelled = _OPERATORS[callee].format(*map(ast.unparse, node.args))
        yield Statement("assert", node.lineno, tuple(token.text for token in lexer.tokens(spelled, "python")))
    elif _FAILURE.fullmatch(callee):
        yield Statement("fail", node.lineno)
    elif _ASSERTION.search(callee) or callee.startswith("expect("):
        yield Statement("assert", node.lineno, _words(node))
    elif callee.startswith("collect_ignore"):
        yield Statement("focus", node.lineno, _words(node))
    else:
        yield from _skips(node) or _stubs(node) or [Statement("do", node.lineno, _words(node))]


def _skips(node: ast.stmt | ast.expr | ast.keyword) -> list[Statement]:
    """A bare name counts only as a decorator or a call: `skip` is a fine name for a variable."""
    parts = [part for part in ast.walk(node) if isinstance(part, ast.Call | ast.Attribute) or part is node]
    return (
        [Statement("skip", node.lineno, _words(node))] if any(_SKIP.fullmatch(_callee(part)) for part in parts) else []
    )


def _stubs(node: ast.expr) -> list[Statement]:
    if not isinstance(node, ast.Call) or not _STUB.search(_callee(node)):
        return []
    texts = [arg.value for arg in node.args if isinstance(arg, ast.Constant) and isinstance(arg.value, str)]
    return [Statement("stub", node.lineno, _words(node), names=tuple(text.rpartition(".")[2] for text in texts[:1]))]


def _callee(node: ast.AST) -> str:
    return ast.unparse(node.func if isinstance(node, ast.Call) else node)


def _names(targets: Iterable[ast.expr]) -> Words:
    return tuple(part.id for target in targets for part in ast.walk(target) if isinstance(part, ast.Name))


def _words(node: ast.AST | None) -> Words:
    return tuple(token.text for token in lexer.tokens(ast.unparse(node), "python")) if node else ()
