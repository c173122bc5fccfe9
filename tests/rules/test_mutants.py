"""Mutants of changed lines, in every language."""

import pytest

from ralph import ecosystems

# A file, in which line 2 logs and line 3 returns 42
ANSWERS = {
    "a.py": "def f():\n    log.info('a' + 'b', 1)\n    return 42\n",
    "a.js": "function f() {\n  console.log(1 + 2);\n  return 42;\n}\n",
    "a.ts": "function f(): number {\n  this.logger.warn(1 + 2);\n  return 42;\n}\n",
    "a.go": 'package a; func f() int {\n\tlog.Printf("a", 1+2)\n\treturn 42\n}\n',
    "a.rs": 'fn f() -> u8 {\n    info!("{}", 1 + 2);\n    42\n}\n',
    "A.java": "class A { int f() {\n  LOGGER.info(1 + 2);\n  return 42;\n} }\n",
    "A.kt": 'fun f(): Int {\n    Log.d("a", 1 + 2)\n    return 42\n}\n',
    "a.rb": "def f\n  Rails.logger.info 1 + 2\n  42\nend\n",
    "A.cs": "class A { int F() {\n  _logger.LogInformation(1 + 2);\n  return 42;\n} }\n",
    "a.php": "<?php function f() {\n  $this->logger->info(1 + 2);\n  return 42;\n}\n",
    "a.c": "int f(void) {\n  syslog(1 + 2);\n  return 42;\n}\n",
    "a.cpp": "int f() {\n  LOG(INFO) << 1 + 2;\n  return 42;\n}\n",
}
# The body of `f(a, b)`, and its arguments
PYTHON = [
    ("return 42", ()),
    ("return 'é' + a", ("x",)),
    ("return a + b", ([1], [2])),
    ("return a * b", (2, 3)),
    ("return -a", (2,)),
    ("return not a", (2,)),
    ("return a % b", (7, 3)),
    ("return len(a) > 0 and a[0] == b", ([3], 3)),
    ("return a < b", (2, 3)),
    ("return f'{a}!'", (2,)),
    ("return max(a, b)", (2, 3)),
    ("return len(a)", ("abc",)),
    ("return a.upper()", ("abc",)),
    ("return {'size': 1}['size'], 2.5", ()),
    ("if a is None:\n        return None\n    return a[0] - b", ([5], 3)),
    ("if a < 0:\n        raise ValueError('negative')\n    return a / b", (6, 3)),
    ("if a > b:\n        return 'more'\n    return 'less'", (6, 3)),
    ("if a > b:\n        return 'more'", (6, 3)),
    ("while a < 9:\n        a += b\n    return a", (1, 3)),
]


def run(text, arguments):
    names = {}
    exec(text, names)
    return names["f"](*arguments)


@pytest.mark.parametrize("path", ANSWERS)
def test_a_result_is_mutated_and_logging_is_not(path):
    (mutant,) = ecosystems.mutants(path, ANSWERS[path], range(1, 5))
    assert mutant == (3, "`42` became `43`", ANSWERS[path].replace("42", "43"))


@pytest.mark.parametrize(("body", "arguments"), PYTHON)
def test_a_check_of_the_value_kills_a_mutant_and_a_check_of_the_type_none(body, arguments):
    text = f'def f(a=0, b=0):\n    """Say 1."""\n    {body}\n'
    right = run(text, arguments)
    results = [run(mutant.text, arguments) for mutant in ecosystems.mutants("a.py", text, range(2, 9))]
    assert any(result != right for result in results)
    assert {type(result) for result in results} == {type(right)}


def test_only_the_given_lines_are_mutated_once_each_and_results_first():
    text = "def f(a):\r\n    b = 1\r\n    c = g(2, 3)\r\n    d = 4\r\n    return a + 5 > 6\r\n"
    found = ecosystems.mutants("a.py", text, {3, 4, 5})
    assert [mutant.line for mutant in found] == [5, 4, 3]
    assert all(mutant.text.count("\r\n") == 5 for mutant in found)


def test_inline_tests_are_left_alone():
    text = "fn f() -> u8 { 1 }\n#[cfg(test)]\nmod tests {\n    const N: u8 = 2;\n}\n#[test]\nfn t() { let a = 3; }\n"
    assert [mutant.line for mutant in ecosystems.mutants("src/lib.rs", text, range(9))] == [1]


@pytest.mark.parametrize(("body", "lines"), [("", []), ("    b = 1\n    c = 2\n", [3, 4])])
def test_the_body_of_a_loop_in_ruby_is_no_loop(body, lines):
    text = f"def f\n  while g do\n{body}  end\nend\n"
    assert [mutant.line for mutant in ecosystems.mutants("a.rb", text, range(9))] == lines


def test_a_declared_type_gives_a_mutant_where_nothing_else_does():
    (mutant,) = ecosystems.mutants("A.java", "class A {\n  boolean f() {\n    return open;\n  }\n}\n", [3])
    assert "return !open;" in mutant.text


@pytest.mark.parametrize(
    ("line", "mutated"),
    [
        ("if (!re.test(a)) throw b", "if (!re.test(a) && false) throw b"),
        ("if (re.test(a)) throw b", "if (re.test(a) && false) throw b"),
        ("if (a || b) throw b", "if ((a || b) && false) throw b"),
        ("a += b.c", "a += b.c + b.c"),
        ("return a.indexOf(b)", "return a.indexOf(b) + 1"),
        ("return a.indexOf(b).c", "return (a.indexOf(b) + 1).c"),
    ],
)
def test_a_mutant_has_only_the_parentheses_that_a_formatter_keeps(line, mutated):
    (mutant,) = ecosystems.mutants("a.js", f"function f(a, b) {{\n  {line}\n}}\n", [2])
    assert mutated in mutant.text


def test_an_unknown_language_has_no_mutants():
    assert ecosystems.mutants("a.lua", "return 42\n", [1]) == []


@pytest.mark.parametrize(
    "line",
    [
        "sql = 'SELECT name FROM users ORDER BY name'",
        "return 'select 1'",
        "return a + ' WHERE id = ?'",
        "a += ' ORDER BY name'",
        "return '{\"size\": 1}'",
        "return a / 'data'",
        "encoding = 'utf-8'",
        "path = 'my files/a.txt'",
    ],
)
def test_a_string_that_a_program_reads_is_not_broken(line):
    found = ecosystems.mutants("a.py", f"def f(a):\n    {line}\n", [2])
    assert [mutant.description for mutant in found] == []


def test_a_sentence_is_mutated_wherever_it_is_kept():
    (mutant,) = ecosystems.mutants("a.py", "GREETING = 'Good day!'\n", [1])
    assert mutant.text == "GREETING = 'Good day!X'\n"


@pytest.mark.parametrize(
    ("path", "old", "same", "other"),
    [
        ("a.py", '__version__ = "0.15.0"', '__version__ = "0.15.1"', 'MIN = "0.15.1"'),
        (
            "a.go",
            'package a\nconst Version = "1.0"',
            'package a\n\nconst Version = "1.1"',
            "package a\nconst Version = V",
        ),
        ("a.py", "f('a', [1,2])", 'f(\n    "a",\n    [1, 2,],\n)  # why', "f('a', [12])"),
        ("a.py", "a = (b + c) * d", "a = (\n  (b + c) * d\n)", "a = b + c * d"),
        ("a.py", "if a:\n  b()\n  c()", "if a:\n    b()\n    c()", "if a:\n  b()\nc()"),
        ("a.py", "def f(a=1): pass", "import os\ndef f(a: int = 1) -> None:\n  'Do.'\n  pass", "def f(a=2): pass"),
        ("a.py", "", "if TYPE_CHECKING:\n    A = int", "if DEBUG:\n    A = int"),
        ("a.ts", "export interface A { a: 1 }", "export interface A { b?: 2 }\ntype B = A", "export const a = 1"),
        ("a.ts", "const f = a => g(a)", "const f = (a: A): B => g<A>(a);", "const f = a => g(b)"),
        ("a.ts", "", "export type { A } from './a'", "export { A } from './a'"),
        ("a.lua", "a = 1", "a  =  1 -- one", "a = 2"),
    ],
)
def test_only_what_runs_is_behaviour(path, old, same, other):
    behaviour = ecosystems.of(path).behaviour
    assert behaviour(path, same) == behaviour(path, old)
    assert behaviour(path, other) != behaviour(path, old)


@pytest.mark.parametrize("path", ["a.d.ts", "a.d.cts", "a.test-d.ts", "a.pyi"])
def test_a_file_for_the_type_checker_has_no_behaviour(path):
    assert ecosystems.of(path).behaviour(path, "a = f(1)") == ()
