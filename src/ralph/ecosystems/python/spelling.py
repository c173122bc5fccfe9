"""One spelling for Python that means the same: unittest's and pytest's, and before and after a linter's fixes."""

import ast
import re
import string

from ralph.ecosystems.syntax.words import WORD, Words, joined

_SKIP = re.compile(
    r"(?:(?:pytest|unittest|mark)\.)*(?:skip(?:if|If|Unless|Test)?|SkipTest|importorskip|xfail|expectedFailure)"
    r"|(?:pytest|sys)\.exit|os\._exit"
)
_TEXT = r"""b?(?:'{3}[\s\S]*?'{3}|"{3}[\s\S]*?"{3}|'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+")"""
_WORD = re.compile(f"{_TEXT}|{WORD}")
_ATOMS = (ast.Name, ast.Constant, ast.Attribute, ast.Call, ast.List, ast.Tuple)
_CLAIMS = {
    **dict.fromkeys(("assertEqual", "assertEquals", "assertListEqual", "assertDictEqual"), "{} == {}"),
    **dict.fromkeys(("assertSetEqual", "assertTupleEqual", "assertMultiLineEqual"), "{} == {}"),
    **dict.fromkeys(("assertNotEqual", "assertNotEquals"), "{} != {}"),
    **dict.fromkeys(("assertTrue", "assert_"), "{}"),
    "assertFalse": "! ( {} )",
    "assertIs": "{} is {}",
    "assertIsNot": "{} is ! {}",
    "assertIsNone": "{} is None",
    "assertIsNotNone": "{} is ! None",
    "assertIn": "{} in {}",
    "assertNotIn": "{} ! in {}",
    "assertGreater": "{} > {}",
    "assertGreaterEqual": "{} >= {}",
    "assertLess": "{} < {}",
    "assertLessEqual": "{} <= {}",
    "assertIsInstance": "isinstance ( {} , {} )",
    "assertNotIsInstance": "! isinstance ( {} , {} )",
}
_ALIASES = {"IOError": "OSError", "EnvironmentError": "OSError", "assertRaisesRegexp": "assertRaisesRegex"}
_NEGATED: dict[type[ast.cmpop], ast.cmpop] = {
    ast.In: ast.NotIn(),
    ast.Is: ast.IsNot(),
    ast.Eq: ast.NotEq(),
    ast.NotEq: ast.Eq(),
}


def words(node: ast.AST | None) -> Words:
    """Spell a node as words. `not` becomes `!`, as in the other languages."""
    return tuple(_spelled(node)) if node else ()


def _spelled(node: ast.AST) -> list[str]:
    """Spell the commonest nodes directly, as `ast.unparse` is slow."""
    match node:
        case ast.Name():
            return [node.id]
        case ast.Constant(str(text)):
            return [f'"{text}"']
        case ast.Constant(int() | None):
            return [str(node.value)]
        case ast.Attribute(ast.Name() | ast.Attribute() | ast.Call()):
            return [*_spelled(node.value), ".", node.attr]
        case ast.Call(ast.Name() | ast.Attribute()):
            return [*_spelled(node.func), *joined([words(part) for part in (*node.args, *node.keywords)], "()")]
        case ast.keyword(str(name)):
            return [name, "=", *_spelled(node.value)]
        case ast.List():
            return list(joined([words(item) for item in node.elts]))
        case ast.Tuple([_, _, *_]):
            return list(joined([words(item) for item in node.elts], "()"))
        case ast.Compare(left, [ast.Eq()], [right]) if isinstance(left, _ATOMS) and isinstance(right, _ATOMS):
            return [*_spelled(left), "==", *_spelled(right)]
    return [_plain_word(word) for word in _WORD.findall(ast.unparse(node))]


def _plain_word(word: str) -> str:
    if word[-1] in "'\"" and len(word) > 1:
        value = ast.literal_eval(word)
        return f'"{value}"'
    return "!" if word == "not" else word


def callee(node: ast.AST) -> str:
    """Give the dotted name that a node calls, or is."""
    node = node.func if isinstance(node, ast.Call) else node
    if isinstance(node, ast.Name):
        return node.id
    if isinstance(node, ast.Attribute):
        call = "()" if isinstance(node.value, ast.Call) else ""
        return f"{callee(node.value)}{call}.{node.attr}"
    return ""


def claim(node: ast.expr) -> Words:
    """Spell one of unittest's assertions as the operand of `assert`. Any other expression gives nothing."""
    form = _CLAIMS.get(callee(node), "")
    if not isinstance(node, ast.Call) or len(node.args) < form.count("{}"):
        return ()
    operands = iter(node.args)
    claimed: list[str] = []
    for word in form.split():
        claimed += ["(", *words(next(operands)), ")"] if word == "{}" else [word]
    return tuple(claimed)


def is_skip(node: ast.AST) -> bool:
    """Tell whether a node skips a test. A bare name counts only as the whole: `skip` is a fine name for a variable."""
    inner = (part for part in ast.walk(node) if isinstance(part, ast.Call | ast.Attribute))
    return any(_SKIP.fullmatch(callee(part)) for part in (node, *inner))


class Plain(ast.NodeTransformer):
    """Takes out what makes no difference to a check."""

    def generic_visit(self, node: ast.AST) -> ast.AST:
        """Visit the children, as the inherited method does, but pass over the many that have no fields."""
        for name in node._fields:
            value = getattr(node, name, None)
            if isinstance(value, list):
                value[:] = [self.visit(item) if isinstance(item, ast.AST) else item for item in value]
            elif isinstance(value, ast.AST) and value._fields:
                setattr(node, name, self.visit(value))
        return node

    def visit_Name(self, node: ast.Name) -> ast.AST:
        node.id = _ALIASES.get(node.id, node.id)
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if isinstance(node.value, ast.Name) and node.value.id in ("self", "cls"):
            return ast.copy_location(ast.Name(_ALIASES.get(node.attr, node.attr), node.ctx), node)
        return self.generic_visit(node)

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        node.kind = None
        return node

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.AST:
        self.generic_visit(node)
        return ast.copy_location(_text(node.values), node)

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        template = _string(node.left)
        if not isinstance(node.op, ast.Mod) or template is None or re.search("%[^sdr]|[{}]", template):
            return node
        values = node.right.elts if isinstance(node.right, ast.Tuple) else [node.right]
        return _formatted(re.sub("%[sd]", "{}", template).replace("%r", "{!r}"), values, node)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        self.generic_visit(node)
        match node:
            case ast.UnaryOp(ast.Not(), ast.Compare(ops=[operator]) as comparison) if type(operator) in _NEGATED:
                comparison.ops = [_NEGATED[type(operator)]]
                return comparison
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        match node.ops, node.comparators:
            case [ast.Eq() | ast.NotEq() as operator], [ast.Constant(None)]:
                node.ops = [ast.Is() if isinstance(operator, ast.Eq) else ast.IsNot()]
            case [ast.In() | ast.NotIn()], [ast.List(items) | ast.Set(items)]:
                node.comparators = [ast.Tuple(items)]
            case [ast.In() | ast.NotIn()], [ast.Call(ast.Attribute(mapping, "keys"), [])]:
                node.comparators = [mapping]
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        name = callee(node)
        if _SKIP.fullmatch(name):
            node.keywords = [keyword for keyword in node.keywords if keyword.arg != "reason"]
        elif name in ("assertRaises", "assertRaisesRegex"):
            node.func = ast.Attribute(ast.Name("pytest"), "raises")
            if name == "assertRaisesRegex" and len(node.args) == 2:
                node.keywords.append(ast.keyword("match", node.args.pop()))
        value = _literal(name, node)
        return node if value is node else ast.copy_location(value, node)


def _literal(name: str, call: ast.Call) -> ast.expr:
    """Write a call that only builds a value as that value."""
    match name, call.args:
        case "pytest.param" | "param", arguments if not any(map(is_skip, call.keywords)):
            return arguments[0] if len(arguments) == 1 else ast.Tuple(arguments)
        case "dict", [] if all(keyword.arg for keyword in call.keywords):
            return ast.Dict([ast.Constant(each.arg) for each in call.keywords], [each.value for each in call.keywords])
        case "list", []:
            return ast.List([])
        case "tuple", []:
            return ast.Tuple([])
        case "set", [ast.List([_, *_] as items) | ast.Tuple([_, *_] as items)]:
            return ast.Set(items)
        case "any" | "all" | "sum" | "set" | "sorted" | "tuple" | "min" | "max", [ast.ListComp(item, generators)]:
            call.args = [ast.GeneratorExp(item, generators)]
        case ".format", arguments if isinstance(call.func, ast.Attribute) and not call.keywords:
            return _formatted(_string(call.func.value), arguments, call)
    return call


def _formatted(template: str | None, values: list[ast.expr], original: ast.expr) -> ast.expr:
    """Write `"{}".format(a)` as an f-string, where that is simple."""
    if template is None or re.search(r"[{}]", re.sub(r"\{\d?(?:![rs])?\}", "", template)):
        return original
    pieces: list[ast.expr] = []
    for position, (text, index, _, conversion) in enumerate(string.Formatter().parse(template)):
        pieces.append(ast.Constant(text))
        if index is not None:
            if int(index or position) >= len(values):
                return original
            pieces.append(ast.FormattedValue(values[int(index or position)], ord(conversion) if conversion else -1))
    return ast.copy_location(_text(pieces), original)


def _text(pieces: list[ast.expr]) -> ast.expr:
    """Write an f-string as a sum, so that its variables are words like any other."""
    total: ast.expr | None = None
    for piece in pieces:
        if isinstance(piece, ast.FormattedValue):
            shown = ast.Name("repr" if piece.conversion == ord("r") else "str")
            piece = ast.Call(shown, [piece.value, *filter(None, [piece.format_spec])], [])
        if _string(piece) != "":
            total = ast.BinOp(total, ast.Add(), piece) if total else piece
    return total or ast.Constant("")


def _string(node: ast.expr) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None
