"""The time that the diff rules take on a commit that changes 5,000 lines of tests, in each language."""

import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

LINES = 5000
# The file, its frame, and a test with five lines in which the number N stands
TESTS = {
    "Python": ("tests/test_a.py", "%s", "def test_T():\n    a = Cart(N)\n    b = a.add([N, 2], tax=True)\nXXX\n"),
    "TypeScript": ("a.test.ts", "%s", "it('T', () => {\n  const a = new Cart(N)\n  const b = a.add([N, 2])\nXXX})\n"),
    "Go": ("a_test.go", "package a\n%s", "func TestT(t *testing.T) {\n\ta := Cart(N)\n\tb := a.Add(N, 2)\nXXX}\n"),
    "Rust": ("tests/a.rs", "%s", "#[test]\nfn tT() {\n    let a = cart(N);\n    let b = a.add(&[N, 2]);\nXXX}\n"),
    "Java": ("ATest.java", "class A {\n%s}\n", "@Test void tT() {\n  var a = cart(N);\n  var b = a.add(N, 2);\nXXX}\n"),
    "Kotlin": ("ATest.kt", "class A {\n%s}\n", "@Test fun tT() {\n  val a = Cart(N)\n  val b = a.add(N, 2)\nXXX}\n"),
    "Ruby": ("a_spec.rb", "describe A do\n%send\n", "it 'T' do\n  a = Cart.new N\n  b = a.add [N, 2]\nXXXend\n"),
    "C#": ("ATests.cs", "class A {\n%s}\n", "[Fact] void tT() {\n  var a = Cart(N);\n  var b = a.Add(N, 2);\nXXX}\n"),
    "PHP": ("ATest.php", "<?php class A {\n%s}\n", "function testT() {\n  $a = of(N);\n  $b = $a->add(N, 2);\nXXX}\n"),
    "C++": ("a_test.cc", "%s", "TEST(A, tT) {\n  auto a = Cart(N);\n  auto b = a.add({N, 2});\nXXX}\n"),
}
ASSERTIONS = {
    "Python": "assert b.total(N) == 1",
    "TypeScript": "expect(b.total(N)).toEqual({ sum: 1 })",
    "Go": "assert.Equal(t, 1, b.Total(N))",
    "Rust": "assert_eq!(b.total(N), 1);",
    "Java": "assertThat(b.total(N)).isEqualTo(1);",
    "Kotlin": "assertEquals(1, b.total(N))",
    "Ruby": "expect(b.total(N)).to eq 1",
    "C#": "Assert.Equal(1, b.Total(N));",
    "PHP": "$this->assertSame(1, $b->total(N));",
    "C++": "EXPECT_EQ(b.total(N), 1);",
}


def text(language, shift):
    """Five lines of each test change with `shift`, so that no assertion finds its match early."""
    _, frame, test = TESTS[language]
    test = test.replace("XXX", f"    {ASSERTIONS[language]}\n" * 3)
    named = (re.sub(r"(?<![A-Z.])T(?=\W)", str(number), test) for number in range(LINES // 5))
    return frame % "".join(each.replace("N", str(number + shift)) for number, each in enumerate(named))


def seconds(language):
    """Measure in a new process, which has to load the grammar as a run does."""
    return float(subprocess.check_output([sys.executable, "-m", "bench.diffs", language]))


def _measure(language):
    from ralph.config import Config
    from ralph.system.repo.checkout import Checkout
    from ralph.system.repo.git import Git
    from ralph.verify import rules

    with tempfile.TemporaryDirectory(prefix="ralph-bench-") as folder:
        checkout, path = Checkout(Git.create(Path(folder))), TESTS[language][0]
        blobs = (checkout.store(path, text(language, shift).encode()) for shift in (0, LINES))
        old, new = (checkout.overlay(checkout.git("mktree"), {path: blob}) for blob in blobs)
        began = time.monotonic()
        findings = rules.check(checkout, old, new, Config())
        assert len(findings) == LINES // 5, findings
        return time.monotonic() - began


if __name__ == "__main__":
    print(_measure(sys.argv[1]))
