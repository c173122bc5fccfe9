import msgspec
import pytest

from ralph.errors import RalphError
from ralph.gates import blocks
from ralph.run.review import panel
from ralph.run.review.panel import Reviewer
from ralph.system.repo.checkout import Entry, FileChange

EVERYTHING = ["a.py", "infra/main.bicep", ".github/workflows/ci.yml", "tests/test_a.py", "CHANGELOG.md"]
OLD, NEW = Entry("100644", "a"), Entry("100644", "b")


def block(entries):
    return f"<!-- RALPH:REVIEWERS:START -->\n```yaml\nreviewers:\n{entries}\n```\n<!-- RALPH:REVIEWERS:END -->\n"


@pytest.mark.parametrize(
    ("paths", "extra"),
    [
        (["README.md", "docs/CHANGELOG.md", "docs/workflows/ci.yml"], []),
        (["src/a_test.py"], ["python-code", "test-quality"]),
        (["src/a.test.ts", ".github/workflows/ci.yaml"], ["typescript-code", "github-actions", "test-quality"]),
        (["server.js"], ["javascript-code"]),
        (["eslint.config.mjs", "src/a.ts"], ["typescript-code"]),
        (["cmd/main.go", "src/lib.rs"], ["go-code", "rust-code"]),
        (EVERYTHING, ["python-code", "bicep", "github-actions", "test-quality", "release"]),
    ],
)
def test_detection(paths, extra):
    assert [reviewer.name for reviewer in panel.detect(paths)] == ["code-simplifier", "repo-structure", *extra]


def test_the_list_is_read_back_and_the_rest_of_the_file_stays():
    text, chosen = "\ufeff# Shop\r\n\r\n## Project-Specific Instructions\r\nBe kind.\r\n", panel.detect(EVERYTHING)
    written = blocks.write(text, "reviewers", msgspec.to_builtins(chosen))
    assert panel.listed(written) == chosen
    assert written.startswith("\ufeff# Shop\r\n\r\n## Reviewers\r\n") and written.endswith(text[9:])


def test_a_renamed_reviewer_is_not_missing():
    chosen = [Reviewer("tidy", "reviewers/code-simplifier", "warning")]
    assert [reviewer.name for reviewer in panel.missing(chosen, panel.detect([]))] == ["repo-structure"]


@pytest.mark.parametrize(
    ("languages", "path", "reads"),
    [("[Python]", "a/b.py", True), ("[python, go]", "b.rs", False), ("[]", "b.rs", True), ("zig", "b.rs", True)],
)
def test_languages(languages, path, reads):
    (reviewer,) = panel.listed(block(f"- {{name: a, skill: b, level: Blocking, languages: {languages}}}"))
    assert panel.reads(reviewer, FileChange(path, OLD, NEW), {""}) == reads


@pytest.mark.parametrize(
    ("path", "old", "new", "readers"),
    [
        ("src/a.py", OLD, NEW, "code-simplifier python-code"),
        ("src/a.py", None, NEW, "code-simplifier python-code"),
        ("lib/a.py", None, NEW, "code-simplifier repo-structure python-code"),
        ("src/a.go", OLD, None, "code-simplifier repo-structure go-code"),
        ("src/a.test.tsx", OLD, NEW, "typescript-code test-quality"),
        ("src/lib.rs", OLD, NEW, "code-simplifier rust-code test-quality"),
        ("src/history.py", OLD, NEW, "code-simplifier python-code"),
        ("Cargo.toml", OLD, NEW, "repo-structure rust-code release"),
        ("db/migrations/1.sql", OLD, NEW, "code-simplifier release"),
        (".github/workflows/ci.yml", OLD, NEW, "github-actions"),
        ("CHANGELOG.md", OLD, NEW, "release"),
        (".env", None, NEW, "repo-structure"),
        ("README.md", OLD, NEW, ""),
    ],
)
def test_each_reviewer_reads_the_files_of_its_kind(path, old, new, readers):
    chosen = panel.detect([*EVERYTHING, "a.ts", "a.go", "a.rs"])
    asked = [each.name for each in chosen if panel.reads(each, FileChange(path, old, new), {"", "src"})]
    assert asked == readers.split()


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ("- {name: a, skill: b, level: blockin}", "Did you mean `blocking`"),
        ("- {name: a, level: warning}", "no `skill`"),
        ("- {name: a, skill: b, level: warning}\n- {name: a, skill: c, level: warning}", "names `a` twice"),
    ],
)
def test_a_wrong_entry_is_named(entries, message):
    with pytest.raises(RalphError, match=message):
        panel.listed(block(entries))
