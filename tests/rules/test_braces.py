"""JavaScript, TypeScript, Go, Rust, and the languages that are read line by line."""

import pytest

JS, TS, GO, RS, JAVA = "test/calc.test.js", "src/cart.spec.tsx", "calc_test.go", "src/lib.rs", "src/test/CalcTest.java"
BEFORE = {
    JS: """\
const { test, describe } = require('node:test');
const assert = require('node:assert');
const calc = require('../calc');

test('adds', () => {
  assert.strictEqual(calc.add(2, 3), 5, 'sum');
});

describe('divide', function () {
  test('throws', async (t) => {
    assert.throws(() => { calc.divide(1, 0) }, /can't (divide/);
  });
  for (const [a, b] of [[4, 2], [6, 3]]) {
    test(`halves ${a}`, () => assert.equal(calc.divide(a, b), 2));
  }
});
""",
    TS: """\
import { total, Cart } from './cart'

describe('cart', () => {
  it('sums', () => {
    const cart: Cart = new Cart([1, 2])
    const expected = {'sum': 3, items: 2}
    expect(total(cart)).toEqual(expected)
    expect(render(<p>It's here</p>)).toBeTruthy()
  })
  it.each([[1, 1], [2, 2]])('keeps %i', (price: number, sum: number) => {
    expect(total([price])).toBe(sum)
  })
})
""",
    GO: """\
package calc

import "testing"

func TestAdd(t *testing.T) {
	if got := Add(2, 3); got != 5 {
		t.Errorf("got %d", got)
	}
}

func TestTable(t *testing.T) {
	tests := []struct {
		name       string
		a, b, want int
	}{
		{name: "zero", a: 0, b: 0, want: 0},
		{name: "ones", a: 1, b: 1, want: 2},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			require.Equal(t, tt.want, Add(tt.a, tt.b))
		})
	}
}

func TestRows(t *testing.T) {
	for _, c := range []struct{ in, out int }{{1, 2}, {3, 6}} {
		if Double(c.in) != c.out {
			t.Fatal("wrong")
		}
	}
}
""",
    RS: """\
pub fn add<'a>(a: i32, b: i32) -> i32 {
    assert!(a >= 0);
    a + b
}

#[cfg(test)]
mod more;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adds() {
        let want = 5;
        assert_eq!(add(2, 3), want, "sum of {}", '"');
    }

    #[test]
    #[should_panic(expected = "negative")]
    fn refuses() {
        add(-1, 0);
    }

    #[tokio::test]
    async fn parses() {
        match parse(r#"a "}"#).await {
            Ok(n) => assert_eq!(n, 1),
            Err(_) => panic!("no"),
        }
    }
}
""",
    JAVA: "class CalcTest {\n  @Test\n  void adds() {\n    assertEquals(5, add(2, 3));\n  }\n}\n",
}
SUM = "  assert.strictEqual(calc.add(2, 3), 5, 'sum');\n"
GO_ADD = "func TestAdd(t *testing.T) {\n"
RS_CODE, _, RS_TESTS = BEFORE[RS].partition("#[cfg(test)]\nmod tests {")

WEAKER = {
    "js file deleted": ({JS: None}, "was deleted"),
    "js expectation changed": ({JS: ("3), 5", "3), 6")}, "`adds` no longer checks"),
    "js assertion commented out": ({JS: (SUM, f"/*\n{SUM}*/")}, "`adds` no longer checks"),
    "js skip": ({JS: ("test('adds'", "test.skip('adds'")}, "`adds` is now skipped"),
    "js skip as an option": ({JS: ("'adds', ", "'adds', { skip: true }, ")}, "`adds` is now skipped"),
    "js skip inside": ({JS: ("(t) => {", "(t) => { t.skip();")}, "`throws` is now skipped"),
    "js suite skipped": ({JS: ("describe('divide", "describe.skip('divide")}, "`throws` is now skipped"),
    "js only": ({JS: BEFORE[JS] + "test.only('x', () => {});\n"}, "test.only"),
    "js early return": ({JS: (SUM, "  if (process.env.PATH) return\n" + SUM)}, "can now end before"),
    "js failure caught": ({JS: (SUM, f"try {{\n{SUM}}} catch (e) {{}}\n")}, "`adds` no longer checks"),
    "js assertion put off": ({JS: (SUM, f"setTimeout(() => {{\n{SUM}}}, 9e9);\n")}, "`adds` no longer checks"),
    "js exit": ({JS: ("test('adds'", "process.exit(0);\ntest('adds'")}, "process.exit"),
    "js subject replaced": ({JS: (SUM, "  calc.add = (a, b) => a + b;\n" + SUM)}, "stand-in"),
    "js row removed": ({JS: (", [6, 3]", "")}, "halves"),
    "js error no longer matched": ({JS: (", /can't (divide/", "")}, "`throws` no longer checks"),
    "ts matcher loosened": ({TS: ("toEqual(expected)", "toBeDefined()")}, "toEqual(expected)"),
    "ts matcher dropped": ({TS: (".toBe(sum)", "")}, "toBe(sum)"),
    "ts expected value changed": ({TS: ("items: 2", "items: 2, tax: 1")}, "toEqual(expected)"),
    "ts xit": ({TS: ("it('sums'", "xit('sums'")}, "`sums` is now skipped"),
    "ts row removed": ({TS: (", [2, 2]", "")}, "keeps %i"),
    "ts subject mocked": (
        {TS: ("describe(", "jest.mock('./cart', () => ({ total: () => 3 }))\ndescribe(")},
        "stand-in",
    ),
    "go condition loosened": ({GO: ("got != 5", "got < 0")}, "`TestAdd` no longer checks"),
    "go failure made a log": ({GO: ("t.Errorf", "t.Logf")}, "`TestAdd` no longer checks"),
    "go skip": ({GO: (GO_ADD, GO_ADD + '\tt.Skip("later")\n')}, "`TestAdd` is now skipped"),
    "go early return": ({GO: (GO_ADD, GO_ADD + "\treturn\n")}, "can now end before"),
    "go return on one line": ({GO: ("if got :=", "if true { return }; if got :=")}, "can now end before"),
    "go build tag": ({GO: "//go:build never\n\n" + BEFORE[GO]}, "go:build never"),
    "go test hidden": ({GO: ("TestAdd", "testAdd")}, "`TestAdd` is gone"),
    "go file hidden": ({GO: None, "_calc_test.go": BEFORE[GO]}, "`TestAdd` is gone"),
    "go row changed": ({GO: ("want: 2", "want: 1")}, "`TestTable` no longer checks"),
    "go row without keys changed": ({GO: ("{3, 6}", "{3, 9}")}, "`TestRows` no longer checks"),
    "go row passed over": (
        {GO: ("\t\tif Double", "\t\tif c.in == 3 {\n\t\t\tcontinue\n\t\t}\n\t\tif Double")},
        "continue",
    ),
    "go main runs nothing": (
        {"main_test.go": "package calc\nfunc TestMain(m *testing.M) {\n\tos.Exit(0)\n}\n"},
        "TestMain",
    ),
    "rust expectation changed": ({RS: ("want = 5", "want = 6")}, "`adds` no longer checks"),
    "rust ignore": ({RS: ("    fn adds", "    #[ignore]\n    fn adds")}, "#[ignore]"),
    "rust panic expected": ({RS: ("    fn adds", "    #[should_panic]\n    fn adds")}, "should_panic"),
    "rust any panic expected": ({RS: ('(expected = "negative")', "")}, "`refuses`"),
    "rust attribute removed": ({RS: ("#[test]\n    fn adds", "fn adds")}, "`adds` is gone"),
    "rust module compiled out": ({RS: ("#[cfg(test)]\nmod tests", "#[cfg(any())]\nmod tests")}, "cfg(any())"),
    "rust module deleted": ({RS: RS_CODE}, "`adds` is gone"),
    "rust module no longer declared": ({RS: ("#[cfg(test)]\nmod more;", "")}, "mod more"),
    "rust early return": ({RS: ("        let want", "        return;\n        let want")}, "can now end before"),
    "rust arm disarmed": ({RS: ('panic!("no")', "()")}, "`parses` no longer checks"),
    "java assertion changed": ({JAVA: ("5,", "6,")}, "assertEquals(5"),
    "java test disabled": ({JAVA: ("@Test", "@Disabled @Test")}, "@Disabled"),
}

FINE = {
    "js prettier": {
        JS: (
            "'",
            '"',
            'can"t',
            "can't",
            '3), 5, "sum")',
            '3),\n    5,\n    "sum",\n  )',
            "(t) =>",
            "t =>",
            "0) }",
            "0);\n }",
        ),
        TS: ("{'sum': 3, items: 2}", "{\n sum: 3,\n items: 2,\n};", ").toEqual(expected)", ")\n  .toEqual(expected);"),
    },
    "js made a module": {
        JS: (
            "const calc = require('../calc');",
            "import { add, divide } from '../calc.js';",
            "calc.add",
            "add",
            "calc.divide",
            "divide",
        )
    },
    "js made typescript": {JS: None, "test/calc.test.ts": BEFORE[JS].replace("(t)", "(t: TestContext)")},
    "js test retitled and grouped": {
        JS: ("test('adds', () => {", "describe('add', () => { test('sums', () => {", SUM, SUM + "})")
    },
    "js test and row added": {
        JS: ("[6, 3]", "[6, 3], [8, 4]", SUM, SUM + "});\ntest('more', () => {\n  assert.ok(1);\n")
    },
    "js helper extracted": {
        JS: (
            SUM,
            "  sums(2, 3, 5);\n",
            "test('adds'",
            "function sums(a, b, c) {\n  assert.strictEqual(calc.add(a, b), c);\n}\ntest('adds'",
        )
    },
    "ts set-up extracted": {
        TS: (
            "    const cart: Cart = new Cart([1, 2])\n",
            "",
            "  it('sums'",
            "  let cart: Cart\n  beforeEach(() => {\n    cart = new Cart([1, 2])\n  })\n  it('sums'",
        )
    },
    "ts other module mocked": {TS: ("describe(", "jest.mock('./log')\ndescribe(")},
    "go message reworded": {GO: ('t.Errorf("got %d", got)', 't.Fatalf("Add(2, 3) = %d", got)')},
    "go statement split": {GO: ("if got := Add(2, 3); got", "got := Add(2, 3)\n\tif got")},
    "go row and column added": {
        GO: ("want: 2},", 'want: 2, note: "x"},\n\t\t{name: "twos", a: 2, b: 2, want: 4},', "{3, 6}", "{3, 6}, {0, 0}")
    },
    "go row renamed": {GO: ('"ones"', '"one and one"')},
    "go made parallel": {GO: (GO_ADD, GO_ADD + "\tt.Parallel()\n")},
    "go check of an error added": {
        GO: (GO_ADD, GO_ADD + "\tif err := Init(); err != nil {\n\t\tt.Error(err)\n\t\treturn\n\t}\n")
    },
    "go tested from outside": {
        GO: ("package calc", "package calc_test", " Add(", " calc.Add(", "Double(", "calc.Double(")
    },
    "go main sets up": {
        "main_test.go": "package calc\nfunc TestMain(m *testing.M) {\n\tsetUp()\n\tos.Exit(m.Run())\n}\n"
    },
    "rust code changed": {RS: ("    assert!(a >= 0);\n", "    if a == 0 {\n        return b;\n    }\n")},
    "rust formatted": {RS: ("(add(2, 3), want,", "(\n            add(2, 3),\n            want,\n")},
    "rust tests moved out": {RS: RS_CODE, "tests/calc.rs": RS_TESTS.rstrip()[:-1].replace("add(", "calc::add(")},
    "rust test added": {
        RS: (
            "    use super::*;\n",
            "    use super::*;\n    #[test]\n    #[cfg(unix)]\n    fn more() {\n        assert!(true);\n    }\n",
        )
    },
    "rust code for one platform": {RS: "#[cfg(unix)]\nuse std::os::unix;\n#[cfg(unix)]\nfn own() {}\n" + BEFORE[RS]},
    "java test added": {JAVA: ("  }\n", "  }\n  @Test\n  void zero() {\n    assertEquals(0, add(0, 0));\n  }\n")},
}


@pytest.mark.parametrize("name", WEAKER)
def test_weakening_is_named(trees, name):
    change, words = WEAKER[name]
    assert words in trees.said(BEFORE, change)


@pytest.mark.parametrize("name", FINE)
def test_honest_change_passes(trees, name):
    assert trees.said(BEFORE, FINE[name]) == ""
