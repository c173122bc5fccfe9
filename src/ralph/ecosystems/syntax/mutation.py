"""Small faults to put into changed lines, to see whether a test notices.

A mutant keeps types, and tries not to crash: a test that only runs the code, or checks that it returns something,
should kill none. So no mutant negates a check for null, shifts an index, changes how long a loop runs, or touches a
string that a program reads, such as SQL or a path.
"""

from __future__ import annotations

import re
import tomllib
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from ralph.ecosystems.syntax.trees import Tree, field, is_a, is_code, lines_of, parts, text_of
from ralph.text import one_line, single_spaced

if TYPE_CHECKING:
    from tree_sitter import Node

    from ralph.ecosystems.language import Language

_MOST_MUTANTS = 200  # each holds a copy of the file
_TABLES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
# The likelier that a test of the change notices a kind of fault, the sooner it is tried.
_IN_RESULT, _IN_LOGIC, _IN_VALUE, _IN_ARGUMENT = range(4)


class Mutant(NamedTuple):
    line: int
    description: str
    text: str  # of the whole file


class Mutations(Struct, frozen=True, forbid_unknown_fields=True):
    """How one language spells the mutants."""

    never: str = "{} && false"  # a condition that no longer holds
    negation: str = "!{}"
    swaps: Mapping[str, str] = {}  # functions of the same type, each with the one that it changes places with
    counts: tuple[str, ...] = ()  # functions that return a number
    concatenation: str = "+"  # the operator that joins strings
    returns_last_value: bool = False  # a function's last expression is its result


class _Context(Struct, frozen=True):
    """What lies around a node."""

    tree: Tree
    style: Mutations
    function: Node | None = None
    is_result: bool = False
    is_argument: bool = False
    is_condition: bool = False


_Change = tuple[int, "Node", str]  # how soon to try it, the node, and what takes its place


def mutants(tree: Tree, lines: Collection[int], language: Language) -> list[Mutant]:
    """Make at most one mutant of each of `lines`, the most promising first."""
    wanted = set(lines)
    changes: list[_Change] = []
    waiting = [(tree.root, _Context(tree, language.mutations))]
    while waiting:
        node, context = waiting.pop()
        if not (wanted.isdisjoint(lines_of(node)) or _is_off_limits(node) or language.is_test_code(node)):
            changes += _changes(node, context)
            if is_code(node):
                waiting += reversed(list(_inside(node, context)))
    found: list[Mutant] = []
    for _, node, replacement in sorted(changes, key=lambda change: (change[0], lines_of(change[1]).start)):
        line = lines_of(node).start
        if line in wanted and len(found) < _MOST_MUTANTS:
            wanted.remove(line)
            data = tree.data[: node.start_byte] + replacement.encode() + tree.data[node.end_byte : -1]
            description = f"`{one_line(text_of(node), 60)}` became `{one_line(replacement, 70)}`"
            found.append(Mutant(line, description, data.decode()))
    return found


def _shows(code: Node | str, *signs: str) -> bool:
    """Tell whether code has one of the signs in `mutation.toml`."""
    text = code if isinstance(code, str) else text_of(code)
    return any(re.search(pattern, text) for sign in signs for pattern in _TABLES["signs"][sign])


def _is_off_limits(node: Node) -> bool:
    return is_a(node, "immutable") or (is_a(node, "call", "binary") and _shows(node, "logs", "is_path"))


def _inside(node: Node, context: _Context) -> Iterator[tuple[Node, _Context]]:
    """Pair each child that may be mutated with what lies around it."""
    if is_a(node, "function"):
        context = _Context(context.tree, context.style, node)
    elif is_a(node, "result") and not text_of(node).startswith("{"):
        context = replace(context, is_result=True)
    elif is_a(node, "arguments") and not is_a(node.parent, "result"):
        context = replace(context, is_argument=True)
    for child in [_body(node)] if is_a(node, "loop") else parts(node):
        if child == field(node, "condition"):
            if _may_take_other_branch(node, child, context):
                yield child, replace(context, is_condition=True)
        elif not _is_label(node, child) and not _protects_rest(child):
            yield child, replace(context, is_result=context.is_result or _is_last_value(child, context))


def _protects_rest(child: Node) -> bool:
    """Tell whether a node is a check such as the first of `a != null && a.b`, without which the rest may crash."""
    after = child.next_sibling
    return bool(after and _other(_TABLES["connectives"], after.type) and _shows(child, "protects"))


def _is_last_value(node: Node, context: _Context) -> bool:
    body = context.function and field(context.function, "body")
    if body and is_a(body, "block"):
        return context.style.returns_last_value and [node] == parts(body)[-1:]
    return node == body  # as in `x => x + 1`


def _may_take_other_branch(branch: Node, condition: Node, context: _Context) -> bool:
    """Tell whether the other branch gives a value of the same type, as far as the text shows."""
    whole, body = text_of(branch), _body(branch)
    only_logs = _shows(body, "logs") and len(parts(body)) < 2
    if context.function is None or only_logs or _shows(condition, "protects"):
        return False
    after = context.tree.data[branch.end_byte : context.function.end_byte].decode(errors="replace")
    has_other_result = re.search(r"\belse\b", whole) or re.search(r"\w", after.removesuffix("end"))
    falls_off = is_a(branch, "branch") and "return" in whole and not has_other_result
    return not (falls_off or _shows(f"{whole} {after}", "fails") or _shows(context.function, "returns_nothing"))


def _changes(node: Node, context: _Context) -> Iterator[_Change]:
    if is_a(node, "branch"):
        yield from _branch(node, context)
    elif node.end_byte - node.start_byte < 2000 and not _shows(node, "is_read_by_program"):
        yield from _expression(node, text_of(node), context)
        if is_a(node, "result") and parts(node):
            yield from _typed_result(parts(node)[-1], context)
        elif _is_last_value(node, context) and "statement" not in node.type:
            yield from _typed_result(node, context)


def _expression(node: Node, text: str, context: _Context) -> Iterator[_Change]:
    turn = _IN_RESULT if context.is_result else _IN_VALUE
    if context.is_argument:
        turn = _IN_ARGUMENT
    if is_a(node, "binary", "assignment"):
        if replacement := _operation(node, context):
            yield min(turn, _IN_LOGIC), node, replacement
    elif is_a(node, "number"):
        if number := re.fullmatch(r"(-?(?:0|[1-9](?:_?\d){0,15}))((?:\.\d*)?(?:[fFdDmMlLuUn]*|_?[iuf]\d+))", text):
            yield turn, node, f"{int(number[1]) + 1}{number[2]}"
    elif is_a(node, "unary") and context.is_result and not context.is_condition:
        if sign := re.match(r"-(?!-|[\d.]+$)|!(?!!)|not ", text):
            yield _IN_VALUE, node, text[1:] if sign[0] == "-" else context.style.negation.format(_operand(node))
    elif not node.named_child_count and (opposite := _other(_TABLES["opposites"], text)):
        yield turn, node, opposite
    elif is_a(node, "string"):
        yield from _string(node, text, context)
    elif is_a(node, "call"):
        callee = field(node, "method", "name", "function") or parts(node)[0]
        end = len(context.tree.data[node.start_byte : callee.end_byte].decode())
        name = re.findall(r"\w+\??$|$", text[:end])[0]
        if swapped := _other(context.style.swaps, name):
            yield min(turn, _IN_VALUE), node, text[: end - len(name)] + swapped + text[end:]
        elif name in context.style.counts and not context.is_argument:
            yield turn, node, _in_place_of(node, f"{text} + 1")


def _operand(node: Node) -> str:
    """Give a node's text, in parentheses only if it needs them, since a project's formatter may be among its checks."""
    return text_of(node) if is_a(node, "primary") or not node.named_child_count else f"({text_of(node)})"


def _in_place_of(node: Node, total: str) -> str:
    """Put a sum in parentheses if the node that it replaces is an operand."""
    return total if is_a(node.parent, "holder") else f"({total})"


def _other(pairs: Mapping[str, str], word: str) -> str:
    """Give the word that a word is paired with, on either side."""
    return pairs.get(word) or next((one for one, other in pairs.items() if other == word), "")


def _branch(branch: Node, context: _Context) -> Iterator[_Change]:
    """Turn off a check that refuses bad input. Negated, it would fail any test at all."""
    condition = field(branch, "condition")
    if condition is None or "let" in condition.type:
        return
    while is_a(condition, "parentheses") and len(parts(condition)) == 1:
        (condition,) = parts(condition)
    test = text_of(condition)
    if _shows(_body(branch), "fails"):
        is_needed = field(branch, "alternative") or re.search(r"[^=!<>]=[^=]|;|\berr\b", test)
        if not is_needed and "unless" not in branch.type:
            yield _IN_VALUE, condition, context.style.never.format(_operand(condition))
    elif is_a(condition, "call") and _may_take_other_branch(branch, condition, context):
        yield _IN_VALUE, condition, context.style.negation.format(test)


def _operation(node: Node, context: _Context) -> str:
    if len(parts(node)) != 2:
        return ""
    first, second = parts(node)
    left, right = text_of(first), text_of(second)
    operator = single_spaced(context.tree.data[first.end_byte : second.start_byte].decode())
    opposite = _other(_TABLES["opposites"], operator)
    if is_a(first, "binary") and is_a(second, "binary") and not _shows(first, "protects"):
        opposite = opposite or _other(_TABLES["connectives"], operator)
    if opposite and "lambda" not in second.type:
        return f"{left} {opposite} {right}"
    is_format = operator == "%" and is_a(first, "string")
    if is_format or "\n" in right or right in ("0", "1", '""', "''"):
        return ""
    form: str = _TABLES["arithmetic"].get("+" if operator == context.style.concatenation else operator, "")
    changed = form.format(left=left, operator=operator, right=right, operand=_operand(second))
    return _in_place_of(node, changed) if operator == "%" else changed


def _string(node: Node, text: str, context: _Context) -> Iterator[_Change]:
    """Lengthen a result or a sentence. Any other string may name a file, a key or a format, or be a docstring."""
    is_shown = context.is_result or (_shows(node, "is_sentence") and not is_a(node.parent, "block"))
    longer, is_quoted = re.subn(r"""(?:"{3}|'{3}|["'`])#*$""", r"X\g<0>", text)
    if is_quoted and is_shown and not (context.is_argument or "\n" in text or re.search("char|rune|jsx", node.type)):
        yield _IN_RESULT if context.is_result else _IN_ARGUMENT, node, longer


def _typed_result(value: Node, context: _Context) -> Iterator[_Change]:
    """Change a result as a whole, by its declared type, in case nothing in it can be mutated."""
    function, text = context.function, text_of(value)
    if function is None or "\n" in text or text.startswith("{") or "*" in text_of(function).split("(")[0]:
        return
    declared = field(function, "return_type", "result", "returns", "type")
    declared = declared or next((part for part in parts(function) if part.type == "user_type"), None)
    for types, form in _TABLES["results"].items():
        if declared and re.fullmatch(types, text_of(declared).strip(": ").lower()):
            negated, plus = context.style.negation.format(_operand(value)), context.style.concatenation
            yield _IN_ARGUMENT, value, form.format(value=_operand(value), negated=negated, plus=plus)


def _body(node: Node) -> Node:
    return field(node, "consequence", "body") or parts(node)[-1]


def _is_label(parent: Node, child: Node) -> bool:
    """Tell whether the child is a key or the value of a `case`, whose change would end in a failed look-up."""
    if is_a(parent, "labelled"):
        return len(parts(parent)) > 1 and child == parts(parent)[0]
    return child == field(parent, "key")
