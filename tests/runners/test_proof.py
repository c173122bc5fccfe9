"""Which new tests count as proof, beyond those in a test file of their own."""

import pytest

from ralph.ecosystems.results import Case
from ralph.verify.compare.old_code import asserts
from support.project import PYTEST
from support.runners import CMAKE, CRATE, install
from support.verifying import Repo, gates, messages, use_toolchain

LIB = """pub fn half(n: i32) -> i32 {{
    {}
}}

#[cfg(test)]
mod tests {{
    #[test]
    fn zero() {{ assert_eq!(super::half(0), 0); }}
{}}}
"""
TEST = "    #[test]\n    fn {}() {{ assert_eq!(super::half({}), {}); }}\n"


@pytest.mark.toolchain
def test_tests_inside_rust_sources(tmp_path, monkeypatch):
    use_toolchain(monkeypatch, "cargo")
    files = {
        "Cargo.toml": CRATE.format("calc") + "[lib]\ndoctest = false\n",
        "Cargo.lock": 'version = 3\n\n[[package]]\nname = "calc"\nversion = "0.1.0"\n',
        "src/lib.rs": "pub mod old;\n",
        "src/old.rs": LIB.format("n", ""),
    }
    repo = Repo(tmp_path).create(files | gates("cargo test", quality='gates = ["tdd"]'))
    only_a_test = repo.attempt(files={"src/old.rs": LIB.format("n", TEST.format("always_held", 0, 0))})
    assert (messages(only_a_test), only_a_test.proof) == ([], ())
    changed = {
        "src/old.rs": LIB.format("n / 2", TEST.format("halves", 4, 2) + TEST.format("always_held", 0, 0)),
        "src/new.rs": LIB.format("n / 2", ""),
        "src/lib.rs": "pub mod new;\npub mod old;\n",
    }
    verdict = repo.attempt(files=changed)
    assert messages(verdict) == []
    halves = "src/lib.rs::calc::old::tests::halves"
    assert set(verdict.turned_green) == {halves, "src/lib.rs::calc::new::tests::zero"}
    assert verdict.proof == (halves,)
    assert verdict.conclusive


def test_an_accepted_failure_that_moves_still_hides_nothing(tmp_path):
    files = {"a/test_old.py": "def test_old():\n    assert 1 == 2\n", "b/test_b.py": "def test_b():\n    assert 2\n"}
    repo = Repo(tmp_path).create(files | gates(f"{PYTEST} a && {PYTEST} b"))
    repo.accept()
    verdict = repo.attempt("mv a/test_old.py a/test_older.py")
    assert (messages(verdict), verdict.standing.passing) == ([], {"b/test_b.py::test_b"})


@pytest.mark.parametrize(
    ("source", "name", "expected"),
    [
        ("  void sums() {\n    assertThat(sum).isEqualTo(5);\n  }\n", "sums()", True),
        ("  void sums() {\n    add(2, 3);\n  }\n  void b() {\n    assertEquals(5, sum);\n  }\n", "sums", False),
        ("  public void Sums()\n  {\n    Assert.Equal(5, sum);\n  }\n", "Sums(n: 1)", True),
        ("  public void Sums()\n  {\n    Assert.True(true);\n  }\n", "Sums", False),
        ('  it "sums" do\n    _(sum).must_equal 5\n  end\n', "Calc::sums", True),
        ("TEST(Calc, Sums) {\n  EXPECT_EQ(sum, 5);\n}\n", "Calc.Sums", True),
        ("TEST(Calc, Sums) {\n  EXPECT_TRUE(true);\n}\n", "Calc.Sums", False),
        ("#[test]\n#[should_panic]\nfn sums() {\n    half(1);\n}\n", "calc::sums", True),
    ],
)
def test_a_test_must_assert_something(source, name, expected):
    assert asserts(source, Case("file", name)) == expected


UNITY = """#include <assert.h>
#define TEST_ASSERT_EQUAL(a, b) assert(a == b)
#define RUN_TEST(test) test()
int one(void), twice(int);
static void test_one(void) {{ TEST_ASSERT_EQUAL(1, one()); }}
{}
int main(void) {{
  RUN_TEST(test_one);
{}
}}
"""


@pytest.mark.toolchain
def test_a_program_that_gains_a_test_is_proof(tmp_path, monkeypatch):
    install(monkeypatch, tmp_path, "cmake")
    build = "cmake_minimum_required(VERSION 3.20)\nproject(calc C)\nenable_testing()\n"
    build += "add_executable(calc_test tests/calc_test.c calc.c)\nadd_test(NAME calc_test COMMAND calc_test)\n"
    one = "int one(void) { return 1; }\n"
    files = {"CMakeLists.txt": build, "calc.c": one, "tests/calc_test.c": UNITY.format("", ""), ".gitignore": "build/"}
    repo = Repo(tmp_path).create(files | gates(CMAKE))
    test = UNITY.format("static void test_twice(void) { TEST_ASSERT_EQUAL(8, twice(4)); }", "  RUN_TEST(test_twice);")
    verdict = repo.attempt(files={"calc.c": one + "int twice(int n) { return n * 2; }\n", "tests/calc_test.c": test})
    assert (verdict.findings, verdict.proof, verdict.concerns) == ((), ("calc_test",), ())


def test_each_of_thousands_of_tests_in_a_file_is_read_by_itself():
    bodies = ["assert one() == 1", "one()"] * 5000
    source = "".join(f"def test_{number}():\n    {body}\n\n\n" for number, body in enumerate(bodies))
    found = [asserts(source, Case("tests/test_all.py", f"test_{number}")) for number in range(len(bodies))]
    assert found == [True, False] * 5000
