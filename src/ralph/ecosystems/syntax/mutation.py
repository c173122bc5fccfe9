"""Small faults to put into changed lines, to see whether a test notices.

A mutant keeps types, and tries not to crash: a test that only runs the code, or checks that it returns something,
should kill none. So no mutant negates a check for null, shifts an index, changes how long a loop runs, or touches a
string that a program reads, such as SQL or a path.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from enum import IntEnum
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct

from ralph.ecosystems.syntax import trees
from ralph.ecosystems.syntax.trees import Tree, field, parts, text_of
from ralph.text import one_line

if TYPE_CHECKING:
    from tree_sitter import Node

    from ralph.ecosystems.language import Language

_MOST_MUTANTS = 200  # each holds a copy of the file

# Patterns for the types of nodes, which the grammars name much alike
_NEVER = re.compile(
    r"ERROR|.*comment|.*(?:import|include|use_decl|using_dir|package|annotation|decorator|assert|throw|raise).*"
    r"|attribute_(?:item|list|group|declaration)|inner_attribute_item|.*_type|type(?:_\w+)?|.*pattern|switch_label"
    r"|.*subscript.*|index\w*_expression|element_(?:reference|access_expression)|array_(?:access|declarator)"
    r"|slice\w*|dimensions\w*|macro_\w+|preproc_(?:def|function_def|call)|for_clause"
)
_FUNCTION = re.compile(
    r"(?!.*(?:call|invocation|declarator|body|param)).*(?:function|method|lambda|closure|func_lit).*"
)
_CALL = re.compile(r"call|.*(?:call_expression|invocation(?:_expression)?)")
_BINARY = re.compile(r"binary(?:_expression|_operator)?|(?:comparison|boolean)_operator")
_UPDATE = re.compile(r"(?:augmented_|operator_|compound_)?assignment(?:_expression|_statement|_expr)?")
_BRANCH = re.compile(r"(?:if|elif|elsif|else_if|unless)(?:_statement|_expression|_clause|_modifier)?")
_LOOP = re.compile(r"(?:while|until|for|do|do_while)(?:_statement|_expression|_modifier)?")
_NUMBER = re.compile(r"(?:\w+_)?(?:integer|int|float|number|real|floating_point)(?:_literal)?")
_RESULT = re.compile(r"return\w*|yield\w*|arrow_expression_clause|function_body")
_ARGUMENTS = re.compile(r"(?:value_)?arguments|argument_list")

# Patterns for code
_LOGGING = re.compile(
    r"(?i)(?:[\w$@]+(?:\.|->|::))*?[$@_]*(?:\w*logger|log|logging|slog|klog|timber|tracing|console(?!\.write)|warnings"
    r"|debug|trace|warn|syslog|error_log|log_\w+|[dv]log|raise|fail|panic|abort|errors\.New|fmt\.Errorf|require\w*)"
    r"(?:\(\))?(?:\.|->|::| *[(\"'])|(?:std::)?c(?:err|log) *<<"
)
_PROTECTS = re.compile(  # a check without which the code after it may crash, or that only decides what is logged
    r"\b(?:None|null|nil|NULL|nullptr|undefined|typeof|instanceof|isinstance|err|ok|__name__|require\.main"
    r"|len|length|size|count|Length|Count|strlen|(?i:is_?\w*enabled\w*))\b"
)
_FAILS = re.compile(r"\b(?:raise|throw|panic|bail|abort|Err|errors\.New|Errorf)\b")
_RETURNS_NOTHING = re.compile(r"(?m)\breturn\b *(?:None|null|nil|NULL|nullptr|undefined)? *(?:[;}]|$| if | unless )")
_READ_BY_PROGRAM = re.compile(
    r"""(?i)["'`]\s*(?:select\b|insert into|update \S+ set|delete from|(?:create|drop|alter) (?:table|index|view)"""
    r"""|with \w+ as|pragma|(?:where|and|or|from|join|limit) \S+ *[=<>"'`]"""
    r"""|(?:order|group) by|[{[]\s*\\?["']|<\?xml|\^|\w+://)"""
)
_SENTENCE = re.compile(r"""\w*["'`]+[^\W_](?=.* )[^\\/_=<>;|*]*""")

_OPPOSITES = {"==": "!=", "===": "!==", "<": ">=", ">": "<=", "in": "not in"}
_OPPOSITES |= {new: old for old, new in _OPPOSITES.items()}
_CONNECTIVES = {"&&": "||", "||": "&&", "and": "or", "or": "and"}
_TRUTHS = {"true": "false", "True": "False", "TRUE": "FALSE"}
_TRUTHS |= {new: old for old, new in _TRUTHS.items()}


class Mutant(NamedTuple):
    line: int
    description: str
    text: str  # of the whole file


class Mutations(Struct, frozen=True, forbid_unknown_fields=True):
    """How one language spells the mutants."""

    never: str = "({}) && false"  # a condition that no longer holds
    negation: str = "!({})"
    swaps: Mapping[str, str] = {}  # functions of the same type, each with the one that it changes places with
    counts: tuple[str, ...] = ()  # functions that return a number
    concatenation: str = "+"  # the operator that joins strings
    returns_last_value: bool = False  # a function's last expression is its result


class _Promise(IntEnum):
    """The likelier that a test of the change notices a kind of fault, the sooner it is tried."""

    RESULT = 0
    LOGIC = 1
    VALUE = 2
    ARGUMENT = 3


class _Change(NamedTuple):
    promise: _Promise
    node: Node
    replacement: str


class _Context(NamedTuple):
    """What lies around a node."""

    function: Node | None = None
    is_result: bool = False
    is_argument: bool = False
    is_condition: bool = False


def mutants(tree: Tree, lines: Collection[int], language: Language) -> list[Mutant]:
    """Make at most one mutant of each of `lines`, the most promising first."""
    best: dict[int, _Change] = {}
    for change in _Mutator(tree, frozenset(lines), language).changes():
        line = trees.line_of(change.node)
        if line in lines and (line not in best or change.promise < best[line].promise):
            best[line] = change
    found = []
    for line in sorted(best, key=lambda line: (best[line].promise, line))[:_MOST_MUTANTS]:
        _, node, replacement = best[line]
        data = tree.data[: node.start_byte] + replacement.encode() + tree.data[node.end_byte : -1]
        description = f"`{one_line(text_of(node), 60)}` became `{one_line(replacement, 70)}`"
        found.append(Mutant(line, description, data.decode()))
    return found


class _Mutator:
    def __init__(self, tree: Tree, lines: frozenset[int], language: Language) -> None:
        self.tree = tree
        self.lines = lines
        self.language = language
        self.style = language.mutations
        self.swaps = {**self.style.swaps, **{other: one for one, other in self.style.swaps.items()}}

    def changes(self) -> Iterator[_Change]:
        waiting = [(self.tree.root, _Context())]
        while waiting:
            node, context = waiting.pop()
            if self.lines.isdisjoint(range(trees.line_of(node), trees.last_line_of(node) + 1)):
                continue
            if self._is_off_limits(node):
                continue
            yield from self._changes_of(node, context)
            if trees.kind_of(node.type) == "code":
                waiting += reversed(list(self._inside(node, context)))

    def _is_off_limits(self, node: Node) -> bool:
        if _NEVER.fullmatch(node.type) or self.language.is_test_code(node):
            return True
        if _CALL.fullmatch(node.type) or _BINARY.fullmatch(node.type):
            text = text_of(node)
            is_path = re.fullmatch(r"""[^"']* / f?["'].*""", text)
            return bool(is_path or _LOGGING.match(text))
        return False

    def _inside(self, node: Node, context: _Context) -> Iterator[tuple[Node, _Context]]:
        """Pair each child that may be mutated with what lies around it."""
        if _FUNCTION.fullmatch(node.type):
            context = _Context(function=node)
        elif _RESULT.fullmatch(node.type) and not text_of(node).startswith("{"):
            context = context._replace(is_result=True)
        elif _ARGUMENTS.fullmatch(node.type) and not (node.parent and _RESULT.fullmatch(node.parent.type)):
            context = context._replace(is_argument=True)
        condition = field(node, "condition")
        for child in parts(node):
            if _LOOP.fullmatch(node.type) and child != _body(node):
                continue
            if child == condition:
                if self._may_take_other_branch(node, child, context):
                    yield child, context._replace(is_condition=True)
            elif not _is_label(node, child) and not self._protects_rest(child):
                is_result = context.is_result or self._is_last_value(child, context.function)
                yield child, context._replace(is_result=is_result)

    def _protects_rest(self, child: Node) -> bool:
        """Whether a node is a check such as the first of `a != null && a.b`, without which the rest may crash."""
        after = child.next_sibling
        return after is not None and after.type in _CONNECTIVES and bool(_PROTECTS.search(text_of(child)))

    def _is_last_value(self, node: Node, function: Node | None) -> bool:
        body = field(function, "body") if function else None
        if body is None:
            return False
        if not re.search("block|statement|body", body.type):  # as in `x => x + 1`
            return node == body
        return self.style.returns_last_value and node.parent == body and node == parts(body)[-1]

    def _may_take_other_branch(self, branch: Node, condition: Node, context: _Context) -> bool:
        """Whether the other branch gives a value of the same type, as far as the text tells."""
        whole, body = text_of(branch), _body(branch)
        only_logs = _LOGGING.match(text_of(body).strip("{ \t\r\n")) and len(parts(body)) < 2
        if context.function is None or only_logs or _PROTECTS.search(text_of(condition)) or _FAILS.search(whole):
            return False
        function = text_of(context.function)
        after = self.tree.data[branch.end_byte : context.function.end_byte].decode(errors="replace")
        has_other_result = re.search(r"\belse\b", whole) or not _BRANCH.fullmatch(branch.type)
        falls_off = "return" in whole and not has_other_result and not re.search(r"\w", after.removesuffix("end"))
        return not (falls_off or _RETURNS_NOTHING.search(function) or _FAILS.search(after))

    def _changes_of(self, node: Node, context: _Context) -> Iterator[_Change]:
        promise = _Promise.RESULT if context.is_result else _Promise.VALUE
        if context.is_argument:
            promise = _Promise.ARGUMENT
        text = text_of(node) if node.end_byte - node.start_byte < 2000 else ""
        if _BRANCH.fullmatch(node.type):
            yield from self._branch(node, context)
        elif not text or _READ_BY_PROGRAM.search(text):
            return
        elif _BINARY.fullmatch(node.type) or _UPDATE.fullmatch(node.type):
            if replacement := self._operation(node):
                yield _Change(min(promise, _Promise.LOGIC), node, replacement)
        elif _NUMBER.fullmatch(node.type):
            if number := re.fullmatch(r"(-?(?:0|[1-9][\d_]{0,15}))((?:\.\d*)?(?:[fFdDmMlLuUn]*|_?[iuf]\d+))", text):
                yield _Change(promise, node, f"{int(number[1].replace('_', '')) + 1}{number[2]}")
        elif re.search("unary|not_operator", node.type) and context.is_result and not context.is_condition:
            if sign := re.match(r"-(?!-|[\d.]+$)|!(?!!)|not ", text):
                yield _Change(_Promise.VALUE, node, text[1:] if sign[0] == "-" else self.style.negation.format(text))
        elif text in _TRUTHS and not node.named_child_count:
            yield _Change(promise, node, _TRUTHS[text])
        elif trees.kind_of(node.type) == "string":
            yield from self._string(node, text, context)
        elif _CALL.fullmatch(node.type):
            yield from self._call(node, text, promise)
        if _RESULT.fullmatch(node.type) and context.function and (values := parts(node)):
            yield from self._typed_result(values[-1], context.function)
        elif context.function and self._is_last_value(node, context.function) and "statement" not in node.type:
            yield from self._typed_result(node, context.function)

    def _branch(self, branch: Node, context: _Context) -> Iterator[_Change]:
        """A check that refuses bad input is turned off. Negated, it would fail any test at all."""
        condition = field(branch, "condition")
        if condition is None or "let" in condition.type:
            return
        while condition.type in ("parenthesized_expression", "condition_clause") and len(parts(condition)) == 1:
            condition = parts(condition)[0]
        test = text_of(condition)
        if _FAILS.search(text_of(_body(branch))):
            is_needed = field(branch, "alternative") or re.search(r"[^=!<>]=[^=]|;|\berr\b", test)
            if not is_needed and not branch.type.startswith("unless"):
                yield _Change(_Promise.VALUE, condition, self.style.never.format(test))
        elif _CALL.fullmatch(condition.type) and self._may_take_other_branch(branch, condition, context):
            yield _Change(_Promise.VALUE, condition, self.style.negation.format(test))

    def _operation(self, node: Node) -> str:
        """Arithmetic applies its right side twice, which keeps the type of strings, lists and dates too."""
        operands = parts(node)
        if len(operands) != 2:
            return ""
        left, right = map(text_of, operands)
        gap = self.tree.data[operands[0].end_byte : operands[1].start_byte].decode()
        operator = " ".join(gap.split())
        if operator in _OPPOSITES and "lambda" not in operands[1].type:
            return f"{left} {_OPPOSITES[operator]} {right}"
        if operator in _CONNECTIVES:
            compares = all(_BINARY.fullmatch(operand.type) for operand in operands)
            is_safe = compares and not _PROTECTS.search(left)
            return f"{left} {_CONNECTIVES[operator]} {right}" if is_safe else ""
        if "\n" in right or right in ("0", "1", '""', "''"):
            return ""
        if operator in ("+", "*", "/", "//", self.style.concatenation):
            return f"{left}{gap}{right} {operator} {right}"
        if operator == "%" and trees.kind_of(operands[0].type) == "code":
            return f"({left}{gap}{right} + 1)"
        if operator == "-":
            return f"{left} + {right}"
        if operator in ("+=", "-=", "*="):
            return f"{left}{gap}({right}) {'*' if operator == '*=' else '+'} ({right})"
        return ""

    def _string(self, node: Node, text: str, context: _Context) -> Iterator[_Change]:
        """Lengthen a result or a sentence. Any other string may name a file, a key or a format, or be a docstring."""
        is_alone = node.parent is not None and node.parent.type in ("expression_statement", "block", "module")
        is_shown = context.is_result or (_SENTENCE.fullmatch(text) and not is_alone)
        quote = re.search(r"""("{3}|'{3}|["'`])#*$""", text)
        if quote and is_shown and not (context.is_argument or "\n" in text or re.search("char|rune|jsx", node.type)):
            promise = _Promise.RESULT if context.is_result else _Promise.ARGUMENT
            yield _Change(promise, node, f"{text[: quote.start()]}X{text[quote.start() :]}")

    def _call(self, node: Node, text: str, promise: _Promise) -> Iterator[_Change]:
        callee = field(node, "method", "name", "function") or parts(node)[0]
        name = re.search(r"\w+\??$", text_of(callee))
        if name and name[0] in self.swaps:
            end = len(self.tree.data[node.start_byte : callee.end_byte].decode())
            swapped = text[: end - len(name[0])] + self.swaps[name[0]] + text[end:]
            yield _Change(min(promise, _Promise.VALUE), node, swapped)
        elif name and name[0] in self.style.counts and promise != _Promise.ARGUMENT:
            yield _Change(promise, node, f"({text} + 1)")

    def _typed_result(self, value: Node, function: Node) -> Iterator[_Change]:
        """Where nothing in a result can be mutated, its declared type tells how to change it as a whole."""
        declared = field(function, "return_type", "result", "returns", "type")
        declared = declared or next((part for part in parts(function) if part.type == "user_type"), None)
        text = text_of(value)
        if declared is None or "\n" in text or text.startswith("{") or "*" in text_of(function).split("(")[0]:
            return
        forms = {
            r"u?int\d*|integer|long|short|[iu](?:\d+|size)|size_t|number|float\d*|double|decimal": "({}) + 1",
            "f32|f64": "({}) + 1.0",
            "bool|boolean": self.style.negation,
            "str|string|std::string": f'({{}}) {self.style.concatenation} "X"',
        }
        for types, form in forms.items():
            if re.fullmatch(types, text_of(declared).strip(": ").lower()):
                yield _Change(_Promise.ARGUMENT, value, form.format(text))


def _body(node: Node) -> Node:
    return field(node, "consequence", "body") or parts(node)[-1]


def _is_label(parent: Node, child: Node) -> bool:
    """Whether the child is a key or the value of a `case`, whose change would end in a failed look-up."""
    if re.search("case|when_entry|switch_section|keyed_element|array_element_initializer", parent.type):
        return len(parts(parent)) > 1 and child == parts(parent)[0]
    return child == field(parent, "key")
