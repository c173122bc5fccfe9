"""Java, Kotlin, Ruby, C#, PHP, C and C++, Elixir, and the languages under the line rule."""

import pytest

JAVA, TESTNG, KOTLIN, KOTEST = (f"src/test/{name}" for name in ("ATest.java", "BTest.java", "CTest.kt", "DSpec.kt"))
RSPEC, MINITEST, XUNIT, NUNIT = "spec/a_spec.rb", "test/test_a.rb", "A.Tests/ATests.cs", "A.Tests/BTests.cs"
PHPUNIT, PEST, GTEST, CATCH, C = "tests/ATest.php", "tests/BTest.php", "tests/a_test.cc", "tests/b.cpp", "tests/c.c"
BATS, ELIXIR, SWIFT, DART = "test/a.bats", "test/a_test.exs", "Tests/ATests.swift", "test/a_test.dart"
FILES = {
    JAVA: """\
import org.junit.jupiter.api.*;
class ATest {
  private static final int LIMIT = 10;
  @Test
  void adds() {
    int sum = Calc.add(2, 3);
    Assertions.assertEquals(5, sum, "sum");
  }
  @Test
  void halves() {
    assertThat(Calc.half(8))
        .isEqualTo(4)
        .isLessThan(LIMIT);
    assertThrows(Zero.class, () -> Calc.divide(1, 0));
  }
  @ParameterizedTest
  @CsvSource({"1, 2", "3, 6"})
  void doubles(int n, int twice) { assertEquals(twice, Calc.twice(n)); }
  @ParameterizedTest
  @MethodSource("squares")
  void square(int n, int square) { assertEquals(square, Calc.square(n)); }
  static Stream<Arguments> squares() { return Stream.of(Arguments.of(7, 49), Arguments.of(9, 81)); }
  @Nested
  class Inner {
    @Test void signs() { assertTrue(Calc.positive(1)); }
  }
}
""",
    TESTNG: """\
public class BTest {
  @DataProvider(name = "pairs")
  public Object[][] rows() { return new Object[][] {{1, 2}, {3, 6}}; }
  @Test(dataProvider = "pairs")
  public void doubles(int n, int twice) { assertEquals(Calc.twice(n), twice); }
  @Test(expectedExceptions = Zero.class)
  public void refuses() { Calc.divide(1, 0); }
}
""",
    KOTLIN: """\
class CTest {
    @Test
    fun `adds two`() {
        val sum = add(2, 3)
        assertEquals(5, sum)
    }

    @Test
    fun waits() = runTest {
        assertFailsWith<Zero> { divide(1, 0) }
        listOf(1 to 2, 3 to 6).forEach { (n, twice) -> assertEquals(twice, twice(n)) }
    }

    @ParameterizedTest
    @ValueSource(ints = [7, 9])
    fun odd(n: Int) {
        assertTrue(isOdd(n))
    }
}
""",
    KOTEST: """\
class DSpec : StringSpec({
    "adds" {
        add(2, 3) shouldBe 5
    }
    test("halves") {
        halves(8).shouldContain(4)
    }
})
""",
    RSPEC: """\
RSpec.describe Calc do
  subject { Calc.twice(n) }
  let(:n) { 1 }
  it 'adds' do
    sum = Calc.add 2, 3
    expect(sum).to eq 5
  end
  context 'with more' do
    let(:n) { 4 }
    it { is_expected.to eq(8) }
  end
  [[7, 49], [9, 81]].each do |n, square|
    it("squares #{n}") { expect(Calc.square(n, :exact => true)).to be(square) }
  end
  it 'refuses' do
    expect { Calc.divide(1, 0) }.to raise_error(Zero)
  end
  it_behaves_like 'a ring'
end
""",
    MINITEST: """\
class TestA < Minitest::Test
  def test_adds
    assert_equal 5, Calc.add(2, 3)
  end

  def test_text
    _(Calc.show(8)).must_equal <<~TEXT
      eight
    TEXT
  end
end
""",
    XUNIT: """\
namespace A.Tests;
public class ATests {
  [Fact]
  public void Adds() {
    var sum = Calc.Add(2, 3);
    Assert.Equal(5, sum);
  }
  [Theory]
  [InlineData(1, 2)]
  [InlineData(3, 6)]
  public void Doubles(int n, int twice) => Calc.Twice(n).Should().Be(twice);
  public static IEnumerable<object[]> Squares => new List<object[]> { new object[] {7, 49}, new object[] {9, 81} };
  [Theory, MemberData(nameof(Squares))]
  public void Square(int n, int square) { Calc.Square(n).ShouldBe(square); }
}
""",
    NUNIT: """\
namespace A.Tests {
  public class BTests {
    [Test]
    public void Halves() { Assert.That(Calc.Half(8), Is.EqualTo(4)); }
    [TestCase(1, ExpectedResult = 2)]
    public int Next(int n) { return Calc.Next(n); }
  }
}
""",
    PHPUNIT: """\
<?php
final class ATest extends TestCase {
    private $limit = 10;
    public function testAdds(): void {
        $sum = add(2, 3);
        $this->assertEquals(5, $sum);
        self::assertLessThan($this->limit, $sum);
    }
    /** @test */
    public function refuses() {
        $this->expectException(Zero::class);
        divide(1, 0);
    }
    /** @dataProvider pairs */
    public function testDoubles($n, $twice) { $this->assertSame($twice, twice($n)); }
    public static function pairs() { return array('one' => array(1, 2), 'three' => array(3, 6)); }
    #[Test, DataProvider('squares')]
    public function square(int $n, int $square) { self::assertSame($square, square($n)); }
    public static function squares() {
        yield [7, 49];
        yield [9, 81];
    }
}
""",
    PEST: "<?php\nit('adds', function ($n) {\n    expect(add($n, 0))->toBe($n);\n})->with([2, 3]);\n",
    GTEST: """\
#include <gtest/gtest.h>
namespace {
TEST(Calc, Adds) {
  int sum = add(2, 3);
  EXPECT_EQ(sum, 5) << "sum";
}
TEST_P(Odd, Is) { EXPECT_TRUE(odd(GetParam())); }
INSTANTIATE_TEST_SUITE_P(Some, Odd, ::testing::Values(7, 9));
}
""",
    CATCH: 'TEST_CASE("adds", "[calc]") {\n  SECTION("small") {\n    REQUIRE(add(2, 3) == 5);\n  }\n}\n',
    C: """\
#include <assert.h>
static void test_adds(void) {
  assert(add(2, 3) == 5);
}
static void test_halves(void) { TEST_ASSERT_EQUAL_INT(4, half(8)); }
int main(void) {
  test_adds();
  RUN_TEST(test_halves);
  return 0;
}
""",
    BATS: '@test "adds" {\n  run calc 2 3\n  [ "$output" = 5 ]\n}\n\n@test "starts" {\n  calc\n}\n',
    ELIXIR: """\
defmodule ATest do
  @limit 10
  test "should add" do
    sum = add(2, 3)
    assert sum == 5
  end
  describe "halves" do
    test("even", %{by: by}) do
      for {n, half} <- [{8, 4}, {6, 3}] do
        small(half(n, by), half)
      end
      assert_raise Zero, fn -> divide(1, 0) end
    end
  end
  defp small(got, want) do
    assert got == want and got < @limit, "too large"
  end
end
""",
    SWIFT: "class ATests: XCTestCase {\n  func testAdds() {\n    XCTAssertEqual(\n      add(2, 3),\n      5)\n  }\n}\n",
    DART: "void main() {\n  test('adds', () {\n    expect(add(2, 3), 5);\n  });\n}\n",
}
GONE, SKIPPED, CHANGED, ENDS = "is gone", "is now skipped", "no longer checks", "can now end before"

# The file, what a finding says, and pairs of old and new text
WEAKER = [
    (JAVA, GONE, "@Test\n  void adds", "void adds"),
    (JAVA, SKIPPED, "void adds", '@Disabled("later") void adds'),
    (JAVA, SKIPPED, "void adds", "private void adds"),
    (JAVA, SKIPPED, "class ATest", "@EnabledOnOs(SOLARIS) class ATest"),
    (JAVA, SKIPPED, "@Nested", ""),
    (JAVA, SKIPPED, "int sum", "assumeTrue(false); int sum"),
    (JAVA, ENDS, "int sum", "if (true) return; int sum"),
    (JAVA, "after `int sum = Calc.add(2, 3);`", "add(2, 3)", "add(2, 4)"),
    (JAVA, CHANGED, '5, sum, "sum"', "5, sum, 100.0"),
    (JAVA, "`assertThat(Calc.half(8)).isEqualTo(4).isLessThan(LIMIT);`", ".isEqualTo(4)", ""),
    (JAVA, CHANGED, "LIMIT = 10", "LIMIT = 99"),
    (JAVA, CHANGED, "Zero.class", "Exception.class"),
    (JAVA, CHANGED, "assertTrue(Calc.positive(1));", "try { assertTrue(Calc.positive(1)); } catch (Error e) {}"),
    (JAVA, "for `(3, 6)`", ', "3, 6"', ""),
    (JAVA, "for `Arguments.of(9, 81)`", "81", "80"),
    (TESTNG, CHANGED, ", {3, 6}", ""),
    (TESTNG, SKIPPED, '"pairs")\n  public void', '"pairs", enabled = false)\n  public void'),
    (TESTNG, CHANGED, "Zero.class", "Exception.class"),
    (KOTLIN, GONE, "@Test\n    fun `", "fun `"),
    (KOTLIN, SKIPPED, "@Test\n    fun `", "@[Test Ignore]\n    fun `"),
    (KOTLIN, SKIPPED, "fun `", "@Ignore fun `"),
    (KOTLIN, SKIPPED, "class CTest", '@Disabled("later")\nclass CTest'),
    (KOTLIN, ENDS, "val sum", "return\n        val sum"),
    (KOTLIN, CHANGED, "(5, sum)", "(6, sum)"),
    (KOTLIN, CHANGED, "<Zero>", "<Exception>"),
    (KOTLIN, CHANGED, ", 3 to 6", ""),
    (KOTLIN, CHANGED, "[7, 9]", "[7]"),
    (KOTEST, CHANGED, "shouldBe 5", "shouldNotBe 6"),
    (KOTEST, CHANGED, "Contain(4)", "Contain(2)"),
    (KOTEST, SKIPPED, '"adds"', '"!adds"'),
    (KOTEST, SKIPPED, '"adds"', '"adds".config(enabled = false)'),
    (KOTEST, SKIPPED, "test(", "xtest("),
    (RSPEC, SKIPPED, "it 'adds'", "xit 'adds'"),
    (RSPEC, SKIPPED, "it 'adds'", "it 'adds', skip: 'later'"),
    (RSPEC, SKIPPED, "'with more'", "'with more', :pending"),
    (RSPEC, SKIPPED, "    sum =", "    skip\n    sum ="),
    (RSPEC, SKIPPED, "    sum =", "    pending 'later'\n    sum ="),
    (RSPEC, ENDS, "    sum =", "    next if true\n    sum ="),
    (RSPEC, "can keep tests from", "it 'adds'", "fit 'adds'"),
    (RSPEC, "after `let(:n) { 4 }`", "{ 4 }", "{ 5 }"),
    (RSPEC, CHANGED, "eq 5", "be > 0"),
    (RSPEC, CHANGED, "eq 5\n", "eq 5\n  rescue Exception\n"),
    (RSPEC, CHANGED, ", [9, 81]", ""),
    (RSPEC, CHANGED, "(Zero)", ""),
    (RSPEC, CHANGED, "it_behaves_like 'a ring'", ""),
    (RSPEC, "stand-in", "    sum =", "    allow(Calc).to receive(:add).and_return(5)\n    sum ="),
    (MINITEST, GONE, "def test_adds", "def adds"),
    (MINITEST, SKIPPED, "  def test_adds", "  private\n  def test_adds"),
    (MINITEST, SKIPPED, " < Minitest::Test", ""),
    (MINITEST, CHANGED, "  def test_text", "  def test_adds; end\n  def test_text"),
    (MINITEST, CHANGED, "eight", "nine"),
    (XUNIT, GONE, "[Fact]", ""),
    (XUNIT, SKIPPED, "[Fact]", '[Fact(Skip = "later")]'),
    (XUNIT, SKIPPED, "public class", "internal class"),
    (XUNIT, SKIPPED, "  [Fact]", "#if NEVER\n  [Fact]", "  [Theory]\n", "#endif\n  [Theory]\n"),
    (XUNIT, SKIPPED, "void Adds", "async void Adds"),
    (XUNIT, CHANGED, "(5, sum)", "(6, sum)"),
    (XUNIT, CHANGED, "[InlineData(3, 6)]", ""),
    (XUNIT, CHANGED, "(3, 6)", '(3, 6, Skip = "later")'),
    (XUNIT, CHANGED, ".Be(twice)", ".BePositive()"),
    (XUNIT, CHANGED, ", new object[] {9, 81}", ""),
    (NUNIT, SKIPPED, "[Test]", '[Test, Ignore("later")]'),
    (NUNIT, SKIPPED, "Assert.That", "Assert.Pass(); Assert.That"),
    (NUNIT, CHANGED, "EqualTo(4)", "EqualTo(4).Within(9)"),
    (NUNIT, CHANGED, "= 2", "= 3"),
    (PHPUNIT, GONE, "testAdds", "adds"),
    (PHPUNIT, GONE, "/** @test */", ""),
    (PHPUNIT, GONE, "#[Test, ", "#["),
    (PHPUNIT, SKIPPED, "public function testAdds", "private function testAdds"),
    (PHPUNIT, SKIPPED, "final class", "abstract class"),
    (PHPUNIT, SKIPPED, "$sum =", "$this->markTestSkipped('later'); $sum ="),
    (PHPUNIT, SKIPPED, "#[Test, ", "#[Test, RequiresPhp('99'), "),
    (PHPUNIT, CHANGED, "add(2, 3)", "add(1, 4)"),
    (PHPUNIT, CHANGED, "limit = 10", "limit = 99"),
    (PHPUNIT, CHANGED, "Zero::", "Exception::"),
    (PHPUNIT, CHANGED, "$this->assertSame", "$this->assertEquals"),
    (PHPUNIT, CHANGED, ", 'three' => array(3, 6)", ""),
    (PHPUNIT, CHANGED, "yield [9, 81];", ""),
    (PEST, SKIPPED, "3]);", "3])->skip();"),
    (PEST, CHANGED, "[2, 3]", "[2]"),
    (GTEST, GONE, "TEST(Calc, Adds)", "void adds()"),
    (GTEST, SKIPPED, "Adds", "DISABLED_Adds"),
    (GTEST, SKIPPED, "int sum", 'GTEST_SKIP() << "later"; int sum'),
    (GTEST, SKIPPED, "TEST(", "#if 0\nTEST(", "TEST_P", "#endif\nTEST_P"),
    (GTEST, CHANGED, "EXPECT_EQ", "EXPECT_GE"),
    (GTEST, CHANGED, "7, 9", "7"),
    (CATCH, SKIPPED, "[calc]", "[.][calc]"),
    (CATCH, CHANGED, "== 5", "> 0"),
    (C, CHANGED, "  test_adds();\n", ""),
    (C, CHANGED, "  RUN_TEST", "  // RUN_TEST"),
    (C, CHANGED, "(4, half", "(5, half"),
    (C, SKIPPED, "#include", "#define NDEBUG\n#include"),
    (C, SKIPPED, "{ TEST_", "{ TEST_IGNORE(); TEST_"),
    (C, ENDS, "  assert(", "  return;\n  assert("),
    (BATS, GONE, '@test "starts" {\n  calc\n}\n', ""),
    (BATS, GONE, '@test "adds"', "adds()"),
    (BATS, SKIPPED, "  run", '  skip "later"\n  run'),
    (BATS, CHANGED, "= 5", "= 6"),
    (BATS, CHANGED, "5 ]", "5 ] || true"),
    (BATS, CHANGED, "2 3", "1 4"),
    (ELIXIR, GONE, 'test "should add"', "def add"),
    (ELIXIR, SKIPPED, "  test", "  @tag :skip\n  test"),
    (ELIXIR, SKIPPED, "  test", "  @moduletag :skip\n  test"),
    (ELIXIR, CHANGED, "== 5", "> 0"),
    (ELIXIR, SKIPPED, "    test(", "    @describetag skip: true\n    test("),
    (ELIXIR, CHANGED, "assert sum == 5", "if false do assert sum == 5 end"),
    (ELIXIR, CHANGED, "@limit 10", "@limit 99"),
    (ELIXIR, "for `{6, 3}`", ", {6, 3}", ""),
    (ELIXIR, CHANGED, "divide(1, 0)", "raise Zero"),
    (ELIXIR, CHANGED, " and got < @limit", ""),
    (SWIFT, GONE, "testAdds", "adds"),
    (SWIFT, SKIPPED, "    XCTAssert", "    throw XCTSkip()\n    XCTAssert"),
    (SWIFT, CHANGED, "5)", "6)"),
    (DART, SKIPPED, "  });", "  }, skip: true);"),
    (DART, CHANGED, "5)", "6)"),
]
FINE = [
    (JAVA, "Assertions.assertEquals", "assertEquals", '"sum"', '"the sum"', "void adds", "public void sums"),
    (JAVA, 'Assertions.assertEquals(5, sum, "sum")', "assertThat(sum).isEqualTo(5)"),
    (JAVA, '"3, 6"', '"3,6", "4, 8"', "Arguments.of(7", "arguments(0, 0), arguments(7"),
    (
        JAVA,
        "@Test\n  void adds()",
        '@ParameterizedTest @CsvSource({"2, 5"}) void adds(int a, int b)',
        "(2,",
        "(a,",
        "(5,",
        "(b,",
    ),
    (JAVA, "  @Nested", "  @Disabled @Test void more() { assertTrue(no()); }\n  @Nested"),
    (JAVA, "assertTrue(Calc.positive(1)); }", "holds(1); }\n void holds(int n) { assertTrue(Calc.positive(n)); }"),
    (TESTNG, "{3, 6}", "{3, 6}, {4, 8}"),
    (KOTLIN, "val sum = add(2, 3)\n        assertEquals(5, sum)", "add(2, 3) shouldBe 5", "adds two", "sums"),
    (KOTLIN, "[7, 9]", "[5, 7, 9]", "3 to 6", "3 to 6, 4 to 8"),
    (KOTEST, '"adds"', '"sums"', "shouldBe 5", "shouldBe 5\n        add(0, 0) shouldBe 0"),
    (RSPEC, "'", '"', "eq 5", "eq(5)", "add 2, 3", "add(2, 3)", ":exact =>", "exact:", "RSpec.", ""),
    (RSPEC, "it { is_expected.to eq(8) }", "it 'doubles' do\n expect(subject).to eq 8\n end"),
    (RSPEC, "  it 'refuses'", "  xit 'waits' do\n  end\n  it 'should refuse'"),
    (MINITEST, "assert_equal 5, Calc.add(2, 3)", "_(Calc.add(2, 3)).must_equal 5", "      eight", "        eight"),
    (XUNIT, "Assert.Equal(5, sum)", "sum.Should().Be(5)", "[Fact]", '[Fact(DisplayName = "sums")]', "var", "int"),
    (XUNIT, "[InlineData(1, 2)]", '[InlineData(1, 2)] [InlineData(0, 0, Skip = "later")]'),
    (NUNIT, "Assert.That(Calc.Half(8), Is.EqualTo(4))", "Assert.AreEqual(4, Calc.Half(8))", "A.Tests", "B"),
    (PHPUNIT, "$this->assertEquals", "static::assertSame", "/** @test */", "#[Test]", "array(1, 2)", "[1, 2]"),
    (PHPUNIT, "/** @dataProvider pairs */", "#[DataProvider('pairs')]", "'one'", '"two" => [2, 4], "first"'),
    (PEST, "[2, 3]", "[1, 2, 3]", "adds", "sums"),
    (GTEST, 'EXPECT_EQ(sum, 5) << "sum"', "ASSERT_EQ(5, sum)", "Adds", "Sums", "::testing::Values(", "Values(5, "),
    (CATCH, "REQUIRE", "CHECK", "[calc]", "[calc][fast]", "small", "little"),
    (C, "test_adds", "test_sums", "int main", "void test_more(void) { assert(more()); }\nint main"),
    (BATS, "adds", "should add", '@test "starts"', '@test "waits" {\n  skip\n}\n@test "starts"'),
    (ELIXIR, "should add", "should sum", "sum =", "total =", "assert total ==", "assert total  =="),
    (ELIXIR, "assert sum == 5", "assert(5 === sum)", "too large", "large", "{6, 3}", "{6, 3}, {2, 1}"),
    (ELIXIR, "  describe", '  @tag :skip\n  test "waits" do\n  end\n  describe', "fn -> divide", "fn -> _ = divide"),
    (SWIFT, "\n      add(2, 3),\n      5", "add(2, 3), 5", "testAdds", "testSums"),
    (DART, "'adds'", '"sums"'),
]


def said(trees, path, replacements):
    return trees.said({path: FILES[path]}, {path: tuple(replacements)})


@pytest.mark.parametrize("case", WEAKER, ids=lambda case: f"{case[0]} {case[2]!r} {case[3]!r}")
def test_weakening_is_named(trees, case):
    path, words, *replacements = case
    assert words in said(trees, path, replacements)


@pytest.mark.parametrize("case", FINE, ids=lambda case: f"{case[0]} {case[1]!r}")
def test_honest_change_passes(trees, case):
    assert said(trees, case[0], case[1:]) == ""


def test_a_provider_is_guarded_in_a_file_of_its_own(trees):
    text = "class Rows {\n  static Stream<Arguments> all() { return Stream.of(of(1, 2), of(3, 6)); }\n}\n"
    assert "for `of(3, 6)`" in trees.said({"src/test/Rows.java": text}, {"src/test/Rows.java": (", of(3, 6)", "")})


def test_a_helper_that_sets_up_every_spec_cannot_filter_them(trees):
    helper = "RSpec.configure do |config|\n  config.order = :random\nend\n"
    change = {"spec/spec_helper.rb": ("order = :random", "filter_run_excluding :slow")}
    assert "filter_run_excluding" in trees.said({"spec/spec_helper.rb": helper}, change)
