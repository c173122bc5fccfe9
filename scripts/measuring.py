"""Runs a command, and records for coverage.py which of Ralph's statements ran in any process meanwhile.

Usage: measuring.py PACKAGE_FOLDER COMMAND...

The tests start Ralph thousands of times, and coverage.py's tracer makes each start cost half as much again. So this
fills Python's bytecode cache with code in which every statement first sets its own byte in a file that all processes
map. Nothing is loaded, saved or combined, and a process counts even if it has an empty environment or is killed.
"""

import ast
import subprocess
import sys
import tempfile
from importlib.machinery import SourceFileLoader
from importlib.util import cache_from_source
from pathlib import Path

import coverage

# A sandbox may hide the file or make it read-only. What runs there is not measured.
MAP_THE_MARKS = """
import builtins, mmap
try:
    with open({file!r}, "r+b") as file:
        builtins.__ran__ = mmap.mmap(file.fileno(), {size})
except (OSError, ValueError):
    builtins.__ran__ = bytearray({size})
"""


class Marker(ast.NodeTransformer):
    """Puts a mark on each line that coverage.py counts as a statement. Line N has the byte `offset + N`."""

    def __init__(self, offset, prologue):
        self.offset, self.prologue = offset, prologue

    def visit(self, node):
        if isinstance(node, ast.expr):
            return node
        node = super().visit(node)
        if not isinstance(node, ast.stmt):
            return node
        marks = [self.statement(each.lineno) for each in (*getattr(node, "decorator_list", ()), node)]
        return [node, *marks] if must_lead(node) else [*marks, node]

    def visit_Module(self, node):
        leading = []
        while node.body and must_lead(node.body[0]):
            leading.append(node.body.pop(0))
        prologue = parse(f"try: __ran__\nexcept NameError: exec({self.prologue!r}, {{}})", 1)
        marks = [self.statement(each.lineno) for each in leading]
        node.body = [*leading, prologue, *marks, *self.generic_visit(node).body]
        return node

    def visit_ExceptHandler(self, node):
        """Mark an `except` line when it is tried, whether or not it matches."""
        self.generic_visit(node)
        if node.type:
            node.type = ast.copy_location(ast.BoolOp(ast.Or(), [self.expression(node.lineno), node.type]), node.type)
        else:
            node.body.insert(0, self.statement(node.lineno))
        return node

    def visit_match_case(self, node):
        """Mark a `case` line when it is tried, in the guard of a case before it that never matches."""
        line = node.pattern.lineno
        anything = ast.copy_location(ast.MatchAs(), node.pattern)
        return [ast.match_case(anything, self.expression(line), [parse("pass", line)]), self.generic_visit(node)]

    def statement(self, line):
        return parse(f"__ran__[{self.offset + line}] = 1", line)

    def expression(self, line):
        return parse(f"__ran__.__setitem__({self.offset + line}, 1)", line).value


def parse(statement, line):
    return ast.increment_lineno(ast.parse(statement), line - 1).body[0]


def must_lead(node):
    """Tell whether a statement is a docstring or a `__future__` import, which nothing may come before."""
    match node:
        case ast.Expr(ast.Constant(str())) | ast.ImportFrom("__future__"):
            return True
    return False


class MarkingLoader(SourceFileLoader):
    def __init__(self, file, marker):
        super().__init__(file.stem, str(file))
        self.marker = marker

    def source_to_code(self, data, path):
        return compile(self.marker.visit(ast.parse(data, path)), path, "exec", dont_inherit=True)


def forget_bytecode(files):
    for file in files:
        Path(cache_from_source(file)).unlink(missing_ok=True)


def measure(package, command, marks):
    """Run the command, and return its exit code and the lines that ran in each file."""
    spans, size = {}, 0
    for file in package.rglob("*.py"):
        spans[file] = slice(size, size + len(file.read_bytes().splitlines()) + 1)
        size = spans[file].stop
    marks.write_bytes(bytes(size))
    prologue = MAP_THE_MARKS.format(file=str(marks), size=size)
    sys.dont_write_bytecode = False
    forget_bytecode(spans)
    try:
        for file, span in spans.items():
            MarkingLoader(file, Marker(span.start, prologue)).get_code(file.stem)
        code = subprocess.call(command)
    finally:
        forget_bytecode(spans)
    ran = marks.read_bytes()
    return code, {str(file): [line for line, mark in enumerate(ran[span]) if mark] for file, span in spans.items()}


def main(package, *command):
    with tempfile.NamedTemporaryFile(prefix="ralph-marks-") as marks:
        code, lines = measure(Path(package).resolve(), command, Path(marks.name))
    data = coverage.Coverage().get_data()
    data.erase()
    data.add_lines(lines)
    data.write()
    return code


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
