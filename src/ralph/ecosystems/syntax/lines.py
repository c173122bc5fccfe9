"""The line rule: the outline of tests in a language without a grammar, or in a file that does not parse."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from ralph.ecosystems.syntax import trees
from ralph.ecosystems.syntax.outline import Statement
from ralph.ecosystems.syntax.words import STRING, Words, is_balanced, is_string, split_line, without_text

_COMMENT = (
    r"(?<!\S)(?:(?:#(?!expect|require|if\b|endif|\[)|//|-- |;; )[^\n]*|/\*[\s\S]*?(?:\*/|\Z))|<!--[\s\S]*?(?:-->|\Z)"
)
_SPAN = re.compile(f"(?P<comment>{_COMMENT})|(?P<string>{STRING})".encode())
_LONGEST_STATEMENT = 40  # in lines

# These are matched against a line's words, joined by spaces, with its strings left empty.
_TITLED_TEST = re.compile(
    r"(?:[@(] )?(?P<skipped>x(?=it|test|spec)|(?=ignore |pending ))?"
    r'(?:test(?:Widgets|_that|set|Case)?|[iI]t|specify|property|scenario|subtest|ignore|pending) (?:\( )?""'
    r'|(?:""|it|they) (?:(?:should|must|can) "" )?(?:in|(?P<ignored>ignore)) \{|def "" \('
)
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
_IMPORT = re.compile(r"(?:import|using|use|from|load|package|class|defmodule|describe|context|group)\b|# include")
_BINDING = re.compile(r"(?:(?:let|var|val|local|final|const|my) )?([\w$]+) (?:: [^=]* )?= ")


@dataclass
class _Test:
    name: str
    line: int
    indent: int
    body: list[Statement] = field(default_factory=list)


def without(text: str, *kinds: str) -> str:
    """Blank out what looks like a `comment` or a `string` in most languages, or the other `code`."""
    data = text.encode(errors="replace")
    spans = (trees.Span(str(match.lastgroup), *match.span()) for match in _SPAN.finditer(data))
    return trees.blanked(data, spans, kinds)


def outline(text: str) -> list[Statement]:
    """Pick out the lines that look like the start of a test, an assertion or a skip.

    A test ends where the indentation falls back. A skip outside a test belongs to the test right below, or to all.
    """
    outside: list[Statement] = []
    tests: list[_Test] = []
    current: _Test | None = None
    skips: list[Statement] = []
    is_marked = False
    for line, end, indent, words in _logical_lines(text):
        shape = without_text(words)
        if current and _ends_test(words, indent - current.indent):
            if words[0] == "}" and _SKIP.search(shape):  # as in `}, skip: true);`
                current.body.insert(0, Statement("skip", line, ("skipped",)))
                shape = ""
            current = None
        if _SKIP.search(shape):
            skip = Statement("skip", line, tuple(word for word in words if not is_string(word)))
            (current.body if current and indent > current.indent else skips).append(skip)
        is_marked = is_marked or bool(_TEST_MARK.match(shape))
        if name := _test_name(words, shape, is_marked):
            current = _Test(name, line, indent, [*skips, *_skips_in_title(words, shape, line)])
            tests.append(current)
            skips, is_marked = [], False
            words = _after_title(words)
        elif words[0] not in ("@", "[", "#") or "module" in shape or words[:2] == ("#", "if"):
            outside += skips
            skips = []
        (current.body if current else outside).extend(_statements(words, line, end))
    return [*outside, *skips, *(Statement("test", test.line, body=tuple(test.body), name=test.name) for test in tests)]


def _ends_test(words: Words, depth: int) -> bool:
    """`depth` is how much further the line is indented than the test's first."""
    return depth < 0 or (depth == 0 and words[0] in ("}", "end", "@"))


def _logical_lines(text: str) -> Iterator[tuple[int, int, int, Words]]:
    """Give the first line, last line, indentation and words of each. An assertion goes on until its brackets close."""
    rows = without(text, "comment").split("\n")
    index = 0
    while index < len(rows):
        first, found = index, split_line(rows[index])
        index += 1
        shape = without_text(found)
        if not is_balanced(found) and _ASSERTION.search(shape) and not _test_name(found, shape, is_marked=True):
            while found[-1] != "{" and not is_balanced(found) and index < min(len(rows), first + _LONGEST_STATEMENT):
                found += split_line(rows[index])
                index += 1
        if found:
            yield first + 1, index, len(rows[first]) - len(rows[first].lstrip()), found


def _test_name(words: Words, shape: str, is_marked: bool) -> str:
    if _TITLED_TEST.match(shape):
        return " ".join(word.strip('"') for word in words[:5] if is_string(word))
    match = _NAMED_TEST.match(re.sub(r"^@ Test \(.*?\) (?=func)", "", shape))
    name = (match["name"] or match["shell"]) if match else ""
    return name if is_marked or name.lower().startswith("test") or "deftest" in words else ""


def _skips_in_title(words: Words, shape: str, line: int) -> list[Statement]:
    match = _TITLED_TEST.match(shape)
    is_skipped = match and (match["skipped"] is not None or match["ignored"])
    return [Statement("skip", line, ("skipped",))] if is_skipped else []


def _after_title(words: Words) -> Words:
    """Give the body of a test that is written on one line."""
    start = next((index for index, word in enumerate(words) if word in ("{", "do")), len(words))
    return words[start + 1 :]


def _statements(words: Words, line: int, end: int) -> Iterator[Statement]:
    shape = without_text(words)
    if not words or _IMPORT.match(shape) or _NAMED_TEST.match(shape) or shape.startswith('"" should {'):
        return
    if _ASSERTION.search(shape):
        if words[0] == "[":  # the shell's test
            words = tuple("==" if word == "=" else word for word in words)
        yield Statement("assert", line, words, end=end)
    elif binding := _BINDING.match(shape):
        yield Statement("bind", line, words[words.index("=") + 1 :], names=_spellings(binding[1]), end=end)
    elif words[0] == "run":  # bats keeps the outcome of a command in these
        yield Statement("bind", line, words[1:], names=_spellings("status", "output"), end=end)
    elif shape in ("return", "return ;", "return 0", "exit 0"):
        yield Statement("exit", line, ("return",))


def _spellings(*names: str) -> Words:
    """List the ways to use some variables, the shell's among them."""
    return tuple(spelling for name in names for spelling in (name, f"${name}", f'"${name}"'))
