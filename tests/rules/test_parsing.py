"""A changed file that no longer parses is refused."""

import pytest

from ralph import ecosystems

# A file, and the text on its second line whose loss breaks it
FILES = {
    "a.py": ("import os\nprint(os.sep)\n", ")"),
    "a.jsx": ("let a = 1;\nf(<a>see https://a.example/b, it's here</a>);\n", ")"),
    "a.ts": ("let a: number;\nf(<T>a);\n", ")"),
    "a.go": ("package a\nvar b = f(1)\n", ")"),
    "a.rs": ("use a::b;\nconst C: u8 = f(1);\n", ")"),
    "A.java": ("class A {\n  int b = 1;\n}\n", ";"),
    "A.kt": ("package a\nval b = f(1)\n", ")"),
    "a.rb": ("a = 1\nb = [a]\n", "]"),
    "A.cs": ("class A {\n  int b = 1;\n}\n", ";"),
    "a.php": ("<?php\nf(1);\n", ")"),
    "a.c": ("int f(void) {\n  return 1 + g();\n}\n", "g()"),
    "a.cpp": ("int f() {\n  return 1 + g();\n}\n", "g()"),
    "a.json": ('{\n"a": 1, "b": 2\n}\n', ","),
    "a.toml": ("[a]\nb = 1\n", "="),
    "a.yml": ("a: !Ref b\nc: 'd: e'\n", "'"),
}


@pytest.mark.parametrize("path", FILES)
def test_a_file_that_was_broken_is_named_with_its_line(trees, path):
    text, needed = FILES[path]
    (finding,) = trees.check({path: text}, {path: (needed, "")})
    assert finding.message.startswith(f"{path}:2 no longer parses: ")
    assert finding.waivable


@pytest.mark.parametrize("path", FILES)
def test_a_file_saved_on_windows_parses(path):
    assert ecosystems.syntax_error(path, "\ufeff" + FILES[path][0].replace("\n", "\r\n")) is None


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("a.py", "print 1\n", "print 2\n"),
        ("a.py", "", "type Pair[T] = tuple[T, T]\n"),
        ("tests/fixtures/a.py", "", "def (\n"),
        ("tests/samples/a.js", "", "f(\n"),
        ("tsconfig.json", "{}", '{\n// strict\n"a": 1,\n}'),
        ("chart/values.yaml", "a: 1\n", "a: 1\n{{- if .b }}\nc: 2\n{{- end }}\n"),
        ("a.cpp", "int f();\n", "LIB_BEGIN\nLIB_API int f() LIB_NOEXCEPT;\n"),
        ("a.c", "", "void f(void) {\n  list_for_each(a, b) {\n    g(a);\n  }\n}\n"),
        ("a.swift", "", "func (\n"),
    ],
)
def test_what_may_well_be_right_passes(trees, path, old, new):
    assert [finding for finding in trees.check({path: old}, {path: new}) if finding.check == "syntax"] == []


def test_an_unclosed_brace_is_no_macro(trees):
    assert "no longer parses" in trees.said({"a.c": "int f(void) {\n  return MAX_SIZE;\n}\n"}, {"a.c": ("}", "")})
