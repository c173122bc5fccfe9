"""The line rule: the outline of tests in a language without a grammar, or in a file that does not parse."""

import re
from collections.abc import Iterator
from itertools import dropwhile, filterfalse

from ralph.ecosystems.syntax import trees
from ralph.ecosystems.syntax.outline import Body, Statement
from ralph.ecosystems.syntax.words import STRING, Words, is_string, split_line, without_text

_COMMENT = (
    r"(?<!\S)(?:(?:#(?!expect|require|if\b|endif|\[)|//|-- |;; )[^\n]*|/\*[\s\S]*?(?:\*/|\Z))|<!--[\s\S]*?(?:-->|\Z)"
)
_SPAN = re.compile(f"(?P<comment>{_COMMENT})|(?P<string>{STRING})".encode())
_LONGEST_STATEMENT = 40  # in lines

# These are matched against a line's words, joined by spaces, with its strings left empty.
_TITLED_TEST = re.compile(
    r"(?:[@(] )?(?:x(?=it|test|spec))?"
    r'(?:test(?:Widgets|_that|set|Case)?|[iI]t|specify|property|scenario|subtest|ignore|pending) (?:\( )?""'
    r'|(?:""|it|they) (?:(?:should|must|can) "" )?(?:in|ignore) \{|def "" \('
)
_SKIPPED_TEST = re.compile(r'(?:[@(] )?(?:x(?:it|test|spec)|ignore |pending )|.*"" ignore \{')
_ANNOTATION = re.compile(r"(?!.*module|# if\b)[@[#]")
_NAMED_TEST = re.compile(
    r"(?:(?:@ \w+|public|async|override|static) )*(?:func|function|def|void|sub|fun|fn|\( deftest) (?P<name>\w+)"
    r"|(?P<shell>test\w+) \( \) \{"
)
_TEST_MARK = re.compile(r"(?:@|\[|# \[) (?:\w*[tT]est|Fact|Theory)\b")
_SKIP = re.compile(
    r"(?:@|\[|# \[) (?:Disabled|Ignore|ignore|Skip|Fact \( Skip|(?:module|describe)?tag (?:: )?(?:skip|pending))\b"
    r"|\. disabled \(|\bskip : (?!false)|^ExUnit .* exclude :|^(?:try |throw |\w+ \. )?(?:skip(?:_\w+)?|pending"
    r"|cancel|markTestSkipped"
    r"|GTEST_SKIP|XCTSkip\w*|XCTExpectFailure|withKnownIssue|startSkipping)\b(?! [=.])"
    r"|^# if false|^x(?:describe|context) "
)
_ASSERTION = re.compile(
    r"(?i:\b(?:\w*assert|expect(?!ed)|should|must(?:be|equal|_| )|require_|refute|verify\b))"
    r"|\bXCT(?:Unwrap|Fail)|# require"
    r"|^(?:! )?(?:\[ .* \]|test -|grep |diff |cmp )|^run (?:!|- \d)|^\( (?:is|are) |^@ test"
    r"|^(?:is|isnt|ok|like|unlike|is_deeply|cmp_ok|fail|flunk|intercept) (?![=.])"
)
_HEADING = re.compile(
    r'(?:import|using|use|from|load|package|class|defmodule|describe|context|group)\b|# include|"" should \{'
)
_BINDING = re.compile(r"(?:(?:let|var|val|local|final|const|my) )?([\w$]+) (?:: [^=]* )?= ")


def without(text: str, *kinds: str) -> str:
    """Blank out what looks like a `comment` or a `string` in most languages, or the other `code`."""
    data = text.encode(errors="replace")
    spans = ((str(match.lastgroup), *match.span()) for match in _SPAN.finditer(data))
    return trees.blanked(data, spans, kinds)


def outline(text: str) -> Body:
    """Pick out the lines that look like the start of a test, an assertion or a skip.

    A test ends where the indentation falls back. A skip outside a test belongs to the test right below, or to all.
    """
    outside: list[Statement] = []
    skips: list[Statement] = []  # those that wait for their test
    tests = []
    current, test_indent, is_marked = outside, 0, False
    for lines, indent, words in _logical_lines(text):
        shape = without_text(words)
        if words[0] == "}" and indent == test_indent and _SKIP.search(shape):  # as in `}, skip: true);`
            current.insert(0, Statement("skip", lines, ("skipped",)))
        elif _SKIP.search(shape):
            skips.append(Statement("skip", lines, tuple(filterfalse(is_string, words))))
        if indent < test_indent or (indent == test_indent and words[0] in ("}", "end", "@")):
            current = outside
        is_marked = is_marked or bool(_TEST_MARK.match(shape))
        if name := _test_name(words, shape, is_marked):
            current = [Statement("skip", lines, ("skipped",))] if _SKIPPED_TEST.match(shape) else []
            tests.append((name, lines, current))
            test_indent, is_marked = indent, False
            words = tuple(dropwhile(lambda word: word not in ("{", "do"), words))[1:]  # a test may be on one line
        if current is not outside or not _ANNOTATION.match(shape):
            current += skips
            skips = []
        current += _statements(words, lines)
    return (*outside, *skips, *(Statement("test", lines, body=tuple(body), name=name) for name, lines, body in tests))


def _logical_lines(text: str) -> Iterator[tuple[range, int, Words]]:
    """Give the numbers, indentation and words of each. An assertion goes on until its brackets close."""
    rows = enumerate(without(text, "comment").split("\n"), 1)
    for first, row in rows:
        last, words = first, split_line(row)
        shape = without_text(words)
        if _ASSERTION.search(shape) and not _test_name(words, shape, is_marked=True):
            while words[-1] != "{" and _is_open(words) and last < first + _LONGEST_STATEMENT:
                last, more = next(rows, (last + 1, ""))
                words += split_line(more)
        if words:
            yield range(first, last + 1), len(row) - len(row.lstrip()), words


def _is_open(words: Words) -> bool:
    return sum(map(words.count, "([{")) > sum(map(words.count, ")]}"))


def _test_name(words: Words, shape: str, is_marked: bool) -> str:
    if _TITLED_TEST.match(shape):
        return " ".join(word.strip('"') for word in words[:5] if is_string(word))
    match = _NAMED_TEST.match(re.sub(r"^@ Test \(.*?\) (?=func)", "", shape))
    name = (match["name"] or match["shell"]) if match else ""
    return name if is_marked or name.lower().startswith("test") or "deftest" in words else ""


def _statements(words: Words, lines: range) -> Iterator[Statement]:
    shape = without_text(words)
    if not words or _HEADING.match(shape) or _NAMED_TEST.match(shape):
        return
    if _ASSERTION.search(shape):
        if words[0] == "[":  # the shell's test
            words = tuple("==" if word == "=" else word for word in words)
        yield Statement("assert", lines, words)
    elif binding := _BINDING.match(shape):
        yield Statement(
            kind="bind",
            lines=lines,
            words=words[words.index("=") + 1 :],
            names=_spellings(binding[1]),
        )
    elif words[0] == "run":  # bats keeps the outcome of a command in these
        yield Statement(
            kind="bind",
            lines=lines,
            words=words[1:],
            names=_spellings("status") + _spellings("output"),
        )
    elif re.fullmatch("return(?: [;0])?|exit 0", shape):
        yield Statement("exit", lines, ("return",))


def _spellings(name: str) -> Words:
    """List the ways to use a variable, the shell's among them."""
    return name, f"${name}", f'"${name}"'
