"""Changes that real projects make to their tests and check no less, each beside the like change that does."""

import pytest

from ralph.system.repo.diff import Edit, File
from ralph.verify.rules import commands, weakening
from ralph.verify.rules.assertions import comparison

PY, JS, GO, RS, CI = "tests/test_a.py", "a.test.js", "a_test.go", "tests/a.rs", ".github/workflows/ci.yml"
JAVA, RB, CS = "ATest.java", "a_spec.rb", "ATests.cs"
FRAMES = {
    CS: "class A {\n  [Fact] void A() {\n    %s\n  }\n}\n",
    RB: "it 'a' do\n  %s\nend\n",
    JAVA: "class A {\n  @Test void a() {\n    %s\n  }\n}\n",
    PY: "def test_a():\n    %s\n",
    JS: "test('a', () => {\n  %s\n})\n",
    GO: "package a\nfunc TestA(t *testing.T) {\n%s\n}\n",
    RS: "#[test]\nfn a() {\n  %s\n}\n",
}
GO_TABLE = """for _, c := range []struct{ in string; want int; fails bool }{{"1", %d, false}, {"x", 0, true}} {
    got, err := Parse(c.in)
    if c.fails {
        require.Error(t, err)
        continue
    }
    require.NoError(t, err)
    assert.Equal(t, c.want, got)
}"""
GO_PLAIN = """got, err := Parse("1")
if err != nil { t.Fatal(err) }
if got != 1 { t.Errorf("got %d", got) }
_, err = Parse("x")
if err == nil { t.Fatal("no error") }"""
VERSIONS = """if sys.version_info < (3, 8):
        want = 1
    else:
        want = 2
    assert f() == want"""
COUNTED = "for %s { assert.True(t, F()) }"
CAUGHT = "try { f(); fail(); } catch (E e) { assertTrue(e.a); }"

# The file, the body of a test, a rewrite that passes, and one that does not
REWRITES = [
    (PY, "assert not a in f()", "assert a not in f()", "assert a in f()"),
    (PY, "assert 5 == f(dict(a=1))", "assert f({'a': 1}) == 5", "assert f({'a': 2}) == 5"),
    (PY, "assert f() == '{}!'.format(a)", "assert f() == f'{a}!'", "assert f() == f'{a}?'"),
    (PY, "assert f() == '%s!' % a", "assert f() == f'{a}!'", "assert f() == f'{b}!'"),
    (PY, "self.assertEquals(f(), None)", "self.assertEqual(f(), None, 'why')", "self.assertFalse(f())"),
    (PY, "self.assertFalse(a or b)", "assert not (a or b)", "assert not a or b"),
    (
        PY,
        "assert load({'a': 1}).a == 1",
        "assert load({'a': 1, 'b': 2}).a == 1; assert load({'b': 2}).b == 2",
        "assert load({'a': 1, 'b': 2}).a == 1",
    ),
    (
        PY,
        "s = 'a: 1'; assert load(s).a == 1",
        "s = 'a: 1\\nb: 2'; assert load(s).a == 1; assert load(s).b == 2",
        "s = 'a: 2\\nb: 2'; assert load(s).a == 1; assert load(s).b == 2",
    ),
    (
        PY,
        "assert f(1) == approx(2)",
        "assert f(1, b=0) == approx(2); assert g()",
        "assert f(1) == approx(2, abs=9); assert g()",
    ),
    (
        JS,
        "expect(f({a: 1})).toEqual({a: 1})",
        "expect(f({a: 1, b: 2})).toEqual({a: 1}); expect(g()).toBe(2)",
        "expect(f({a: 1})).toEqual({a: 1, b: 2}); expect(g()).toBe(2)",
    ),
    (JS, "expect(f().length).toBe(2)", "expect(f()).toHaveLength(2)", "expect(f()).toHaveLength(3)"),
    (JS, "assert.equal(f({a: a}), 1)", "assert.strictEqual(f({a}), 1)", "assert.notEqual(f({a}), 0)"),
    (JS, "expect(f()).toStrictEqual([1])", "expect(f()).toStrictEqual([1,])", "expect(f()).toEqual([1])"),
    (
        JS,
        "expect(f(<a>see http://a.example/(b</a>)).toBe(1)",
        "expect(f(<a>see\n http://a.example/(b</a>)).toBe(1)",
        "",
    ),
    (
        JS,
        "expect(f(1)).toBe(2); expect(f(3)).toBe(6)",
        "it.each`\n a | b\n ${1} | ${2}\n ${3} | ${6}\n`('b', ({a, b}) => { expect(f(a)).toBe(b) })",
        "it.each`\n a | b\n ${1} | ${2}\n`('b', ({a, b}) => { expect(f(a)).toBe(b) })",
    ),
    (
        GO,
        "f := func() int { return F() }\nassert.Equal(t, 1, f())",
        "g := func() int { return F() }\nassert.Equal(t, 1, g())",
        "g := func() int { return 1 }\nassert.Equal(t, 1, g())",
    ),
    (
        JS,
        "await expect(f()).rejects.toThrow()",
        "return expect(f()).rejects.toThrow()",
        "expect(f()).rejects.toThrow()",
    ),
    (GO, GO_PLAIN, GO_TABLE % 1, GO_TABLE % 2),
    (GO, "assert.Equal(t, true, F(0644))", "require.True(t, F(0o644))", "assert.False(t, F(0644))"),
    (PY, r"assert f() == '\x1B'", r"assert f() == '\x1b'", r"assert f() == '\x1c'"),
    (PY, "assert [a for a in f()] == [1]", "assert list(f()) == [1]", "assert [a for a in f() if a] == [1]"),
    (PY, "assert f(lambda a: g(a))", "assert f(g)", "assert f(lambda a: g(b))"),
    (PY, "assert f() == 1", "assert g() == f() == 1", "assert g() == f() != 1"),
    (PY, "assert all(f(a) for a in [1])", "assert all(f(b) for b in [1, 2])", "assert any(f(a) for a in [1, 2])"),
    (PY, "assert f(1); assert f(2)", "assert all(f(a) for a in [1, 2])", "assert all(f(a) for a in [1, 2] if g(a))"),
    (GO, "assert.EqualValues(t, F(), 1)", "assert.EqualValues(t, 1, F())", "assert.EqualValues(t, 2, F())"),
    (GO, COUNTED % "i := 0; i < 9; i++", COUNTED % "range 9", COUNTED % "i := 8; i < 9; i++"),
    (CS, "Assert.True(F(new[] { 1, 2 }));", "Assert.True(F([1, 2]));", "Assert.True(F([1]));"),
    # An unused variable, or a result named `_`
    (PY, "with raises(E): a = f(1)", "with raises(E): f(1)", "with raises(E): f(2)"),
    (PY, "a, b = f(1); assert b == 2", "_, b = f(1); assert b == 2", "_, b = f(2); assert b == 2"),
    (PY, "for a, b in [(1, 2)]: assert f(b)", "for _, b in [(1, 2)]: assert f(b)", "for b, _ in [(1, 2)]: assert f(b)"),
    (JS, "expect(() => { const a = f(1) }).toThrow()", "expect(() => f(1)).toThrow()", "expect(() => {}).toThrow()"),
    (RB, "proc { a = f { g 1 } }.must_raise E", "proc { f { g 1 } }.must_raise E", "proc { f { g 2 } }.must_raise E"),
    (RB, "shut = false\nf.must_be :shut?", "f.must_be :shut?", "f.must_be :open?"),
    (
        JS,
        "function g() { assert(f()) }; g()",
        "const h = () => assert(f()); h()",
        "function g() { assert(f()) }; later(() => g())",
    ),
    (JS, "assert(f((a) => a.b))", "assert(f(function (c) { return c.b }))", "assert(f((c) => c.c))"),
    (GO, "assert.Panics(t, func() { F() })", 'assert.Panicsf(t, func() { _ = F() }, "why")', "F()"),
    (RS, "assert!(catch(|| { f(1); }));", "assert!(catch(|| { let _ = f(1); }));", "assert!(catch(|| { f(2); }));"),
    (JS, "assert(await f())", "assert.ok(await f())", "assert(f())"),
    # A condition taken off
    (PY, "if a and b: assert f()", "if b: assert f()", "if a and b and c: assert f()"),
    (
        PY,
        "if a or b: pytest.skip()\n    assert f()",
        "if b: pytest.skip()\n    assert f()",
        "pytest.skip()\n    assert f()",
    ),
    (PY, VERSIONS, "assert f() == 2", "assert f() == 1"),
    (JS, "if (major > 16) assert(f())", "assert(f())", "major > 99 && assert(f())"),
    (JS, "for (i = 0; i < 9; i++) assert(f())", "for (i = 0; i < 9; i++) { assert.ok(f()) }", "assert(f())"),
    # One comparison of the whole
    (PY, "a = f(); assert a.x == 1; assert a.y == 2", "assert f() == P(x=1, y=2)", "assert f() == P(x=1, y=3)"),
    (PY, "assert len(f()) == 2; assert f()[1]['a'] == 3", "assert f() == [0, {'a': 3}]", "assert f() == [{'a': 3}, 0]"),
    (PY, "assert f() is not None", "assert f() == 5", "assert f() == g()"),
    (JS, "expect(f().a).toBe(1)", "expect(f()).toEqual({a: 1, b: 2})", "expect(f()).not.toEqual({a: 1, b: 2})"),
    (GO, "assert.Equal(t, 1, F().A)", "assert.Equal(t, P{A: 1}, F())", "assert.NotEqual(t, P{A: 1}, F())"),
    (RB, "expect(f[:a]).to eq 1", "expect(f).to eq({ a: 1, b: 2 })", "expect(f).not_to eq({ a: 1, b: 2 })"),
    (RB, 'f.must_equal "a" => "b", "c" => "d"', "f.must_equal('a' => 'b', 'c' => 'd')", 'f.must_equal "a" => "b"'),
    (RS, "assert_eq!(f().a, 1);", "assert_eq!(f(), P { a: 1 });", "assert_eq!(g(), P { a: 1 });"),
    # A claim that asks for more, or the same in another order
    (PY, "with raises(E): f()", "with raises(E, match='a'): f()", "with raises((E, F)): f()"),
    (PY, "with self.assertRaisesRegex(E, 'a'): f()", "with pytest.raises(E, match='a'): f()", "with raises(E): f()"),
    (PY, "with raises(Exception): f()", "with raises(E): f()", "with raises(E): g()"),
    (PY, "with raises(Exception, match='a'): f()", "with raises(E, match='a'): f()", "with raises(E): f()"),
    (PY, "with raises(E): f()", "with self.assertRaises(E): f()", "with raises(Exception): f()"),
    (JS, "equal(f(), 1)", "assert.strictEqual(f(), 1)", "equal(f(), 2)"),
    (JS, "await rejects(f(), /a/)", "await rejects(f(), /a/,)", "await rejects(f())"),
    (PY, "self.assertEqual(g(), f())", "assert f() is g()", "assert f() >= g()"),
    (JS, "expect(f).toThrow()", "expect(f).toThrow('a')", "expect(f).not.toThrow()"),
    (JS, "assert.strictEqual(f(), 1)", "expect(f()).toBe(1)", "expect(f())"),
    (GO, "if F() != 1 { t.Fail() }", "if F() != 1 || G() { t.Fail() }", "if F() != 1 && G() { t.Fail() }"),
    (JAVA, "assertEquals(g(), f());", "assertThat(f()).isSameInstanceAs(g());", "assertThat(f()).isNotNull();"),
    (JAVA, "assertEquals(Boolean.TRUE, f());", "assertTrue(f());", "assertFalse(f());"),
    (JAVA, 'assertWithMessage("a").that(f()).hasLength(1);', "assertThat(f()).hasLength(1);", "assertThat(f());"),
    (JAVA, 'assertWithMessage("a").that(f()).isEqualTo(1);', "assertEquals(1, f());", "assertEquals(2, f());"),
    (JAVA, CAUGHT, "E e = assertThrows(E.class, () -> f()); assertTrue(e.a);", "assertThrows(E.class, () -> f());"),
    (RS, "assert_eq!(f(&vec![1000]), true);", "assert!(f(&[1_000]));", "assert!(f(&[100]));"),
]
COMMANDS = [
    ("python -m pytest -q tests", "uv run --locked pytest -v --color=yes tests/", "pytest tests -k a"),
    ("npm test", "pnpm run test", "npm test -v"),
    ("go test ./...", "go test -race -v -count=1 ./...", "go test -count=0 ./..."),
    ("go test -race ./...", "go test -race -timeout 5m ./...", "go test ./..."),
    ("cargo test --all", "cargo test --workspace --locked", "cargo test --all --no-run"),
    ("mvn verify", "./mvnw -B -ntp verify", "mvn verify -DskipTests"),
    ("make test", "make -j4 test", "make -n test"),
    ("./gradlew test", "./gradlew --no-daemon test", "./gradlew test -x test"),
]
WORKFLOW = """\
on:
  push:
    paths: [src/**, tests/**]
jobs:
  a:
    steps:
      - run: sudo sysctl vm.a=1
      - run: cargo build
      - run: bin/tool.sh --test
      - run: codecov -f coverage.xml
"""
TOOL = '#!/bin/sh\nif [ "$1" = --test ]; then exec bats tests; fi\nresize 50\n'


def weakenings(*changes):
    edits = [Edit(File(path, "1", old), File(path, "2", new)) for path, old, new in changes]
    return [finding.message for finding in weakening.findings(comparison.compare(edits).weakenings())]


@pytest.mark.parametrize(("path", "old", "same", "weaker"), REWRITES)
def test_a_rewrite_passes_if_it_checks_the_same(path, old, same, weaker):
    frame = FRAMES[path]
    assert weakenings((path, frame % old, frame % same)) == []
    assert weakenings((path, frame % old, frame % weaker)) != []


@pytest.mark.parametrize(("old", "same", "weaker"), COMMANDS)
def test_a_command_may_be_kept_up(old, same, weaker):
    assert commands.keeps(old, same)
    assert not commands.keeps(old, weaker)


@pytest.mark.parametrize(
    ("path", "old", "new", "passes"),
    [
        (CI, "      - run: sudo sysctl vm.a=1\n", "", True),
        (CI, "coverage.xml", "coverage.xml\n        continue-on-error: true", True),
        (CI, "    paths: [src/**, tests/**]\n", "", True),
        (CI, ", tests/**", "", False),
        (CI, "      - run: cargo build\n", "", False),
        ("bin/tool.sh", "50", "75", True),
        ("bin/tool.sh", "bats tests", "true", False),
        ("vendor/a/a_test.go", "== 1", "== 2", True),
    ],
)
def test_only_the_checks_of_the_project_count(trees, path, old, new, passes):
    before = {CI: WORKFLOW, "bin/tool.sh": TOOL, "vendor/a/a_test.go": FRAMES[GO] % "assert.True(t, F() == 1)"}
    assert (trees.check(before, {path: (old, new)}) == []) is passes


@pytest.mark.parametrize(
    ("source", "code", "path", "test"),
    [
        ("a.py", "def total(a):\n    return a\n", PY, FRAMES[PY] % "assert a.total(1) == 1"),
        ("a.py", "class A:\n    def __init__(self):\n        self.total = 1\n", PY, FRAMES[PY] % "assert A().total"),
        ("a.go", "package a\ntype A struct {\n\ttotal int\n}\n", GO, FRAMES[GO] % "assert.Equal(t, 1, F().total)"),
        (
            "A.java",
            "class A {\n  int total() { return 1; }\n}\n",
            "ATest.java",
            "class B { @Test void b() { assertTrue(a.total()); } }",
        ),
    ],
)
def test_a_rename_in_the_source_is_followed(source, code, path, test):
    follows = path, test, test.replace("total", "sum")
    assert weakenings((source, code, code.replace("total", "sum")), follows) == []
    assert weakenings((source, code, code.replace("total", "other")), follows) != []


def test_a_rename_is_followed_if_the_old_name_stays_as_an_alias():
    code, test = "class A { constructor() {\n  this._args = []\n} }\n", FRAMES[JS] % "assert(new A()._args)"
    follows = JS, test, test.replace("_args", "given")
    assert (
        weakenings(("a.js", code, code.replace("_args = []", "given = []\n  this._args = this.given")), follows) == []
    )
    assert weakenings(("a.js", code, code.replace("[]", "[]\n  this.given = []")), follows) != []


def test_the_tests_in_a_macro_are_read_one_by_one():
    old = "macro_rules! t {\n  ($name:ident: $a:expr) => {\n    #[test]\n    fn $name() { assert!(f($a)); }\n  };\n}\n"
    assert weakenings((RS, old, old.replace("; }", "; assert!(g($a)); }"))) == []
    assert weakenings((RS, old, old.replace("f($a)", "true"))) != []


def test_raising_another_error_is_no_rename():
    code, test = "def f():\n    raise KeyError\n", FRAMES[PY] % "with pytest.raises(KeyError): f()"
    changes = ((path, text, text.replace("KeyError", "Exception")) for path, text in (("a.py", code), (PY, test)))
    assert weakenings(*changes) != []


def test_renamed_tests_with_one_assertion_keep_their_own_skips():
    old = "it.skip('a', () => { assert(f()) })\nit('b', () => { assert(f()) })\n"
    assert weakenings((JS, old, old.replace("'a'", "'c'").replace("'b'", "'d'"))) == []


def test_a_comma_is_no_field():
    old = FRAMES[PY] % "assert f(1) == 2"
    assert weakenings((PY, old, FRAMES[PY] % "assert f(1,) =g()\n    assert f(,=1) == 3\n    assert h()")) != []


def test_deleted_tests_come_first_and_none_is_hidden():
    changed = "".join(f"def test_{n}():\n    assert f({n}) == 1\n" for n in range(20))
    deleted = "".join(f"def test_gone_{n}():\n    assert g({n})\n" for n in range(14))
    said = weakenings((PY, changed + deleted, changed.replace("== 1", "> 0")))
    assert all(f"`test_gone_{n}` is gone" in said[n] for n in range(14))
    assert len(said) == 34


def test_the_claims_of_one_statement_are_one_case():
    old = FRAMES[PY] % "with pytest.raises(E, match='a'): f(1)"
    (said,) = weakenings((PY, old, old.replace("1", "2")))
    assert said.endswith("f(1)` as it did")


def test_what_changed_is_quoted():
    old = FRAMES[PY] % "assert (\n        f(1)\n        == 2\n    )"
    assert "`assert (f(1) == 2)`" in weakenings((PY, old, old.replace("2", "3")))[0]
    old = FRAMES[GO] % '_, err := Parse("a")\nif err != nil {\n\tt.Fatal(err)\n}'
    (said,) = weakenings((GO, old, old.replace('"a"', '"b"')))
    assert said.endswith('`if err != nil` as it did, after `_, err := Parse("a")`')
