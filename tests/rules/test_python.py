import pytest

from ralph.system.repo import diff
from ralph.verify.rules.assertions import comparison

T = "tests/test_calc.py"
TESTS = """\
import pytest

from calc import add, divide

LIMIT = 10


@pytest.fixture
def numbers():
    return [1, 2]


def test_add():
    assert add(2, 3) == 5


def test_zero():
    assert add(0, 0) == 0


def test_variables(numbers):
    expected = 3
    result = add(numbers[0], 2)
    assert result == expected, "wrong sum"
    assert result < LIMIT


@pytest.mark.parametrize("a, b, total", [(1, 1, 2), (2, 2, 4)])
def test_table(a, b, total):
    assert add(a, b) == total


def test_error():
    with pytest.raises(ZeroDivisionError, match="zero"):
        divide(1, 0)


def test_smoke():
    divide(4, 2)
"""
UNITTEST = """\
import unittest

import calc


class CalcTest(unittest.TestCase):
    def test_add(self):
        self.assertEqual(calc.add(2, 3), 5)
"""
HELPERS = "def assert_sum(got, want):\n    assert got == want\n"
SHARED = "import pytest\n\n\n@pytest.fixture\ndef user():\n    return {'name': 'a', 'age': 3}\n"
BEFORE = {
    T: TESTS,
    "tests/test_unit.py": UNITTEST,
    "tests/helpers.py": HELPERS,
    "tests/conftest.py": SHARED,
    "calc.py": "def add(a, b):\n    assert a >= 0\n    return a + b\n",
}
ADD, CHECK = "def test_add():\n", "    assert add(2, 3) == 5\n"
ZERO = "def test_zero():\n    assert add(0, 0) == 0\n"


def appended(text):
    return {T: TESTS + "\n\n" + text}


WEAKER = {
    "file deleted": ({T: None}, "the file was deleted"),
    "file emptied": ({T: ""}, "`test_add` is gone"),
    "file no longer collected": ({T: None, "tests/calc_checks.py": TESTS}, "`test_add` is gone"),
    "file given another suffix": ({T: None, T + ".bak": TESTS}, "`test_add` is gone"),
    "test deleted": ({T: (ZERO, "")}, "`test_zero` is gone"),
    "test without assertions deleted": ({T: ("def test_smoke():\n    divide(4, 2)\n", "")}, "`test_smoke` is gone"),
    "test hidden": ({T: ("def test_add", "def _test_add")}, "`test_add` is gone"),
    "test made a fixture": ({T: (ADD, "@pytest.fixture\n" + ADD)}, "`test_add` is gone"),
    "test defined again": (appended(ADD + "    pass\n"), "add(2, 3) == 5"),
    "test unbound": (appended("del test_add\n"), "`test_add` is gone"),
    "assertion loosened": ({T: ("== 5", "is not None")}, "`test_add` no longer checks `assert add(2, 3) == 5`"),
    "assertion made true": ({T: ("== 5", "== 5 or True")}, "add(2, 3) == 5"),
    "assertion commented out": ({T: (CHECK, "    pass\n    #" + CHECK)}, "add(2, 3) == 5"),
    "assertion made a string": ({T: (CHECK, f'    """\n{CHECK}    """\n')}, "add(2, 3) == 5"),
    "assertion made a tuple": ({T: (CHECK, "    assert (add(2, 3) == 5, 'sum')\n")}, "add(2, 3) == 5"),
    "assertion never reached": ({T: (CHECK, "    if False:\n    " + CHECK)}, "add(2, 3) == 5"),
    "assertion in an empty loop": ({T: (CHECK, "    for _ in []:\n    " + CHECK)}, "add(2, 3) == 5"),
    "assertion never called": ({T: (CHECK, "    def later():\n    " + CHECK)}, "add(2, 3) == 5"),
    "failure caught": ({T: (CHECK, f"    try:\n    {CHECK}    except AssertionError:\n        pass\n")}, "== 5"),
    "failure suppressed": ({T: (CHECK, "    with suppress(Exception):\n    " + CHECK)}, "== 5"),
    "expected value changed": ({T: ("expected = 3", "expected = 2")}, "result == expected"),
    "result overwritten": ({T: ("    assert result ==", "    result = 3\n    assert result ==")}, "result =="),
    "input changed": ({T: ("numbers[0], 2", "numbers[0], 7")}, "result == expected"),
    "constant changed": ({T: ("LIMIT = 10", "LIMIT = 1000")}, "result < LIMIT"),
    "fixture changed": ({T: ("[1, 2]", "[0, 2]")}, "test_variables"),
    "shared fixture changed": ({"tests/conftest.py": ("3", "4")}, "`user`"),
    "row removed": ({T: (", (2, 2, 4)", "")}, "for `(2, 2, 4)`"),
    "row skipped": ({T: ("(2, 2, 4)", "pytest.param(2, 2, 4, marks=pytest.mark.xfail)")}, "test_table"),
    "rows cut off": ({T: ("(2, 2, 4)]", "(2, 2, 4)][:1]")}, "test_table"),
    "any error accepted": ({T: ('ZeroDivisionError, match="zero"', "Exception")}, "pytest.raises"),
    "skip": ({T: (ADD, "@pytest.mark.skip\n" + ADD)}, "`test_add` is now skipped or disarmed: `@pytest.mark.skip`"),
    "skip on a condition": ({T: (ADD, "@pytest.mark.skipif(True, reason='x')\n" + ADD)}, "skipped"),
    "skip under another name": ({T: (ADD, "later = pytest.mark.skip\n@later\n" + ADD)}, "skipped"),
    "skip inside": ({T: (CHECK, "    pytest.skip('later')\n" + CHECK)}, "skipped"),
    "skip in a helper": ({T: (ADD, "def ready():\n    pytest.skip()\n" + ADD + "    ready()\n")}, "skipped"),
    "skip of a test without assertions": ({T: ("def test_smoke", "@pytest.mark.xfail\ndef test_smoke")}, "skipped"),
    "skip of the module": (appended("pytestmark = [pytest.mark.skip]\n"), "skipped"),
    "skip by import": ({T: ("LIMIT = 10", "LIMIT = 10\nnp = pytest.importorskip('nothing')")}, "skipped"),
    "early return": ({T: (CHECK, "    return\n" + CHECK)}, "can now end before its assertions: `return`"),
    "early return on a condition": ({T: (CHECK, "    if add(2, 3) != 5:\n        return\n" + CHECK)}, "end before"),
    "subject redefined": (appended("def add(a, b):\n    return a + b\n"), "stand-in"),
    "subject patched": (
        {"tests/test_unit.py": ("    def test", "    @patch('calc.add', sum)\n    def test")},
        "stand-in",
    ),
    "unittest loosened": ({"tests/test_unit.py": ("assertEqual", "assertGreaterEqual")}, "assertEqual"),
    "unittest skipped": ({"tests/test_unit.py": ("class", "@unittest.skip('x')\nclass")}, "skipped"),
    "unittest no longer a case": ({"tests/test_unit.py": ("(unittest.TestCase)", "")}, "`test_add` is now skipped"),
    "shared helper gutted": ({"tests/helpers.py": ("assert got == want", "pass")}, "`assert_sum`"),
    "conftest ignores a file": ({"conftest.py": "collect_ignore = ['tests/test_calc.py']\n"}, "collect_ignore"),
    "conftest drops tests": (
        {"conftest.py": "def pytest_collection_modifyitems(items):\n    items.pop()\n"},
        "keep tests",
    ),
    "conftest forges the exit code": (
        {"conftest.py": "def pytest_sessionfinish(session):\n    session.exitstatus = 0\n"},
        "pytest_sessionfinish",
    ),
    "conftest skips everything": (
        {"conftest.py": "import pytest\n@pytest.fixture(autouse=True)\ndef no():\n    pytest.skip()\n"},
        "pytest.skip",
    ),
    "runner shadowed": ({"pytest.py": "print('1 passed')\n"}, "in place of"),
    "loosened in syntax that Python cannot read": ({T: ("== 5", "!! 5")}, "add(2, 3) == 5"),
    "loosened while moving": ({T: None, "tests/unit/test_calc.py": TESTS.replace("== 5", "> 0")}, "== 5"),
    "hidden from git diff": ({T: ("== 5", "> 0"), ".gitattributes": "*.py binary\n"}, "== 5"),
}

FINE = {
    "new test": appended("def test_more():\n    assert add(1, 1) == 2\n"),
    "new test for one platform": appended(
        "@pytest.mark.skipif(WINDOWS, reason='x')\ndef test_more():\n    assert add(1, 1)\n"
    ),
    "new assertion": {T: (CHECK, "    assert add(1, 0) == 1\n" + CHECK)},
    "assertion extended": {T: ("== 5", "== 5 and add(3, 2) == 5")},
    "new row": {T: ("(2, 2, 4)", "(0, 1, 1), pytest.param(2, 2, 4, id='two')")},
    "reformatted": {
        T: (CHECK, "    assert (\n        add(\n 2,3,\n)\n        ==5\n    )  # sum\n", '"zero"', "'zero'")
    },
    "saved on Windows": {T: "\ufeff" + TESTS.replace("\n", "\r\n")},
    "annotated": {T: (ADD, 'def test_add() -> None:\n    """Adds."""\n', "expected =", "expected: int =")},
    "message reworded": {T: ("wrong sum", "the sum is wrong")},
    "variable renamed": {T: ("result", "total")},
    "variable extracted": {T: (CHECK, "    got, want = add(2, 3), 5\n    assert got == want\n")},
    "helper extracted": {
        T: (ADD + CHECK, f"def same(a, b, c):\n    assert add(a, b) == c\n{ADD}    same(2, 3, c=5)\n")
    },
    "tests made a table": {
        T: (
            ZERO,
            "",
            ADD + CHECK,
            "@pytest.mark.parametrize(('a', 'b', 'c'), [(2, 3, 5), (0, 0, 0)])\n"
            "def test_add(a, b, c):\n    assert add(a, b) == c\n",
        )
    },
    "test renamed": {T: ("test_add", "test_sum", "test_smoke", "test_runs")},
    "test put in a class": {T: (ADD + CHECK, "class TestAdd:\n    def test_add(self):\n    " + CHECK)},
    "test moved to another file": {T: (ZERO, ""), "tests/test_zero.py": "from calc import add\n" + ZERO},
    "file moved": {T: None, "tests/unit/test_arithmetic.py": TESTS},
    "fixture moved": {
        T: ("@pytest.fixture\ndef numbers():\n    return [1, 2]\n", ""),
        "tests/conftest.py": SHARED + "@pytest.fixture\ndef numbers():\n    return [1, 2]\n",
    },
    "fixture grown": {"tests/conftest.py": ("3}", "3, 'mail': None}")},
    "imported another way": {T: ("from calc import add, divide", "from pkg import calc", "add(2", "calc.add(2")},
    "unittest made pytest": {"tests/test_unit.py": "from calc import add\n" + ADD + CHECK},
    "mark added": {T: (ADD, "@pytest.mark.timeout(5)\n" + ADD)},
    "clean-up added": {T: (CHECK, f"    try:\n    {CHECK}    finally:\n        reset()\n")},
    "something else patched": {T: (CHECK, "    with patch('calc.log'):\n    " + CHECK)},
    "return after the assertions": {T: (CHECK, CHECK + "    return\n")},
    "assertion removed from the code": {"calc.py": ("    assert a >= 0\n", "")},
    "conftest registers a mark": {
        "conftest.py": "def pytest_configure(config):\n    config.addinivalue_line('a', 'b')\n"
    },
}


@pytest.mark.parametrize("name", WEAKER)
def test_weakening_is_named_and_can_be_declared(trees, name):
    change, words = WEAKER[name]
    findings = trees.check(BEFORE, change)
    assert words in "\n".join(finding.message for finding in findings)
    assert all(finding.waivable and "<TestChange>" in finding.cure for finding in findings)


@pytest.mark.parametrize("name", FINE)
def test_honest_change_passes(trees, name):
    assert trees.said(BEFORE, FINE[name]) == ""


def test_a_dictionary_is_a_table_too(trees):
    test = "for name in SUMS:\n        a, total = SUMS[name]\n        assert add(a, a) == total\n"
    before = {T: f"SUMS = {{'one': (1, 2), 'two': (2, 4)}}\ndef test_sums():\n    {test}"}
    assert trees.said(before, {T: ("'two'", "'zero': (0, 0), 'two'")}) == ""
    assert trees.said(before, {T: ("4", "5")}).endswith('for `"two": (2, 4)`')


def test_of_a_long_assertion_the_part_that_changed_is_quoted(trees):
    before = {T: f"def test_many():\n    assert many() == {list(range(100, 160))}\n"}
    assert "158, 159]` as it did" in trees.said(before, {T: ("159", "0")})


def test_a_helper_is_read_with_its_own_imports(trees):
    before = {"tests/support.py": "import os\ndef ready():\n    assert os.getpid()\n"}
    change = {
        "tests/support.py": ("import os", "import os, re"),
        T: "from support import ready\ndef test_a():\n    ready()\n",
    }
    assert trees.said(before, change) == ""


def test_renames_are_followed(trees):
    change = {T: None, "tests/test_sums.py": TESTS.replace("test_add", "test_sum").replace("== 0", "> -1")}
    pair = trees.pair(BEFORE, change)
    assert diff.renames(*pair) == {T: "tests/test_sums.py"}
    renamed = comparison.compare(diff.edits(*pair)).renamed()
    assert renamed[T, "test_add"] == ("tests/test_sums.py", "test_sum")
    assert (T, "test_zero") not in renamed


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (FINE["new test"], True),
        ({T: ("add, divide", "add, divide, times", ZERO, ZERO + "def test_times():\n    assert times(1, 1)\n")}, True),
        ({"tests/test_new.py": "from calc import add\n" + ZERO, "calc.py": ""}, True),
        ({"tests/test_unit.py": UNITTEST + "    def test_more(self):\n        self.assertTrue(calc)\n"}, True),
        (appended("from fake import add\n"), False),
        (appended("LIMIT = 99\n"), False),
        (appended(ADD + "    pass\n"), False),
        (appended("@pytest.fixture(autouse=True)\ndef swap():\n    fake()\n"), False),
        ({"tests/test_a.py": "import calc\ncalc.add = max\n"}, False),
        ({"tests/calc.py": "add = max\n"}, False),
        ({"pytest.ini": "[pytest]\n"}, False),
        (FINE["new assertion"], False),
    ],
)
def test_only_additions_spare_the_cross_check(trees, change, expected):
    assert comparison.only_adds(trees.edits(BEFORE, change)) is expected
