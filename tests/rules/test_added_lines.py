"""Secrets, protected paths, forbidden patterns, `no_todo` and `no_allow`."""

import subprocess
import sys

import pytest

from ralph import text
from ralph.config.load import parse
from ralph.errors import RalphError
from ralph.system import secrets
from support import manual

# Put together here, so that this file holds nothing that a scanner would stop.
NOISE = "q7Zk2Lw9" + "Xr4Tb8Nc" + "1Vm6Hd3J" + "s5Pf0GyU" + "a2Ew7Ro4"
AWS, GITHUB = "AKIA" + NOISE[:16].upper(), "ghp_" + NOISE[:36]
KEY = "-----BEGIN RSA " + "PRIVATE KEY-----"


@pytest.fixture(autouse=True)
def forget_secrets(monkeypatch):
    monkeypatch.setattr(text, "_secrets", [])
    monkeypatch.setattr(secrets, "_suspected", set())


@pytest.mark.parametrize(
    ("path", "line", "value"),
    [
        ("app.py", "KEY = '{}'", AWS),
        ("tests/test_app.py", "login('{}')", GITHUB),
        ("README.md", "Use {}.", "sk-ant-api03-" + NOISE),
        ("app.js", "post('{}')", "xoxb-" + "1234-5678-" + NOISE[:24]),
        ("app.go", 'var k = "{}"', "sk_live_" + NOISE[:24]),
        ("id_rsa", KEY + "\n{}\n", NOISE),
        ("key.json", '"' + KEY + '\\n{}\\n"', NOISE),
        (".env", "DB_PASSWORD={}", NOISE[:20]),
        ("app.rs", 'const API_KEY: &str = "{}";', NOISE),
        ("db.yaml", "url: postgres://app:{}@db/app", NOISE[:18]),
        ("app.min.js", "a();" * 5000 + "b('{}')", GITHUB),
    ],
    ids=lambda value: value[:12],
)
def test_a_secret_is_refused_and_never_repeated(trees, path, line, value):
    findings = trees.check({}, {path: "\n" + line.format(value)}, "[rules]\nforbidden = ['.']")
    assert findings[0].message.startswith(f"{path}:2 adds what looks like a secret") and not findings[0].waivable
    assert value[-12:] not in repr(findings)


@pytest.mark.parametrize(
    "line",
    [
        f'"integrity": "sha512-{NOISE}{AWS}=="',
        "commit = '3f2a91c07be4d5a6f8190c2b3d4e5f60718293a4'",
        "password = os.environ['DATABASE_PASSWORD_2']",
        "token = make_token_for_user_v2_with_3_scopes(user)",
        "API_KEY=your-api-key-goes-here-1a2b3c",
        "url = 'postgres://postgres:postgres@localhost/app'",
        f"is_key = text.startswith('{KEY}')",
        f"KEY = '{AWS}'  # pragma: allowlist secret",
    ],
    ids=lambda value: value[:12],
)
def test_what_only_resembles_a_secret_passes(trees, line):
    assert trees.said({}, {"app.py": line}) == ""


def test_a_credential_of_this_run_is_found_in_any_form(trees):
    text.conceal(NOISE)
    text.conceal("postgres")
    assert "notes.txt:2" in trees.said({}, {"notes.txt": f"postgres\n{NOISE}"})
    assert trees.said({}, {"notes.txt": "postgres"}) == ""


@pytest.mark.parametrize(
    "content",
    ["key = 'Tr0ub4dor&3'  # pragma: allowlist secret", b"SQLite format 3\0Tr0ub4dor&3"],
    ids=["marked", "binary"],
)
def test_a_known_secret_is_refused_even_if_marked_or_in_a_binary_file(trees, content):
    text.conceal("Tr0ub4dor&3")
    assert "tests/data" in trees.said({}, {"tests/data": content})


def test_a_value_that_was_refused_can_be_marked_as_made_up(trees):
    assert trees.said({}, {"app.py": f"KEY = '{AWS}'"})
    assert trees.said({}, {"app.py": f"KEY = '{AWS}'  # pragma: allowlist secret"}) == ""


def test_the_allow_lists_and_old_secrets(trees):
    file = {"docs/aws.md": f"key {AWS}\n"}
    assert trees.said({}, file, f"[rules]\nallow_secrets = ['^{AWS[:8]}']") == ""
    assert trees.said({}, file, "[rules]\nallow_secrets_in = ['docs/']") == ""
    assert trees.said(file, {"docs/aws.md": None, "app.py": f"KEY = '{AWS}'\n"}) == ""
    assert "app.py" in trees.said(file, {"app.py": f"KEY = '{AWS}'\n"})


def test_a_key_that_starts_like_an_old_one_is_new(trees):
    before = {"id": f"{KEY}\n{NOISE}\n{NOISE.lower()}\n"}
    assert trees.said(before, {"id": ("\n", "\n    ")}) == ""
    assert "Private Key" in trees.said(before, {"id": (NOISE.lower(), NOISE[::-1])})
    assert text.redact(NOISE[::-1]) == text.REDACTED


def test_ordinary_code_does_not_load_the_detectors(trees):
    checkout, base, tree = trees.pair({}, {"app.py": "def a_rather_long_function_name():\n    return 42\n"})
    probe = f"""
import pathlib, sys
from ralph.config import Config
from ralph.system.repo import checkout, git
from ralph.verify import rules
here = checkout.Checkout(git.Git.require(pathlib.Path.cwd()))
print(rules.check(here, {base!r}, {tree!r}, Config()), "detect_secrets" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", probe], cwd=checkout.root, text=True) == "[] False\n"


@pytest.mark.parametrize(
    "change", [{"db/1.sql": "b"}, {"db/1.sql": None}, {"db/1.sql": None, "old.sql": "a"}, {"db/2.sql": "c"}]
)
def test_a_protected_path_cannot_be_changed_or_waived(trees, change):
    settings = "[rules]\nprotected = ['./db/*', '!db/notes.md']"
    (finding,) = trees.check({"db/1.sql": "a"}, change | {"db/notes.md": "x"}, settings)
    assert finding.check == "protected" and ".sql" in finding.message and not finding.waivable


def test_forbidden_patterns_apply_to_added_lines_in_their_paths(trees):
    settings = r"[rules]" "\n" r"forbidden = ['debugger', {pattern = 'print\(', paths = ['src'], message = 'Log it.'}]"
    before = {"src/a.py": "print(1)\n", "a.js": "debugger\n"}
    assert (
        trees.said(
            before,
            {"src/a.py": "if x:\n    print(1)\n", "b.py": "print(2)", "a.js": None, "b.js": "debugger"},
            settings,
        )
        == ""
    )
    (finding,) = trees.check(before, {"src/a.py": "print(1)\nprint(2)\n"}, settings)
    assert (finding.message[-8:], finding.detail, finding.cure) == ("print(2)", "src/a.py:2", "Log it.")


@pytest.mark.parametrize("setting", ["forbidden = ['(']", "forbidden = [{pattern = 'a*'}]", "allow_secrets = ['']"])
def test_a_useless_pattern_is_an_error_in_the_settings(setting):
    with pytest.raises(RalphError, match=r"rules.*(not a regular expression|matches empty text)"):
        parse(f"[rules]\n{setting}".encode())


@pytest.mark.parametrize(
    ("gate", "path", "line", "refused"),
    [
        ("no_todo", "a.py", "x = 1  # TODO: handle errors", True),
        ("no_todo", "a.py", "# todo: later", True),
        ("no_todo", "a.ts", "/*\n * FIXME it's slow\n */", True),
        ("no_todo", "a.rs", "fn f() { todo!() }", True),
        ("no_todo", "a.rs", 'fn f<\'a>() { unimplemented!("x") }', True),
        ("no_todo", "Dockerfile", "# TODO pin this", True),
        ("no_todo", "a.py", "state = Status.TODO  # the first column", False),
        ("no_todo", "a.py", "label = '# TODO'", False),
        ("no_todo", "a.js", "// adds a todo to the list\nconst TODO = `// TODO`;", False),
        ("no_todo", "plans/PLAN.md", "# TODO", False),
        ("no_todo", "a.pb.go", "// Code generated by protoc. DO NOT EDIT.\n// TODO x", False),
        ("no_allow", "a.py", "import os  # noqa: F401", True),
        ("no_allow", "a.py", "x: int = ''  # type: ignore[assignment]", True),
        ("no_allow", "a.ts", "// @ts-ignore", True),
        ("no_allow", "a.js", "/* eslint-disable no-undef */", True),
        ("no_allow", "a.go", "f() //nolint:errcheck", True),
        ("no_allow", "a.rs", "#![allow(dead_code)]", True),
        ("no_allow", "a.rs", "#[cfg_attr(test, allow(unused))]", True),
        ("no_allow", "a.py", "help = 'add # noqa to the line'", False),
        ("no_allow", "a.rs", 'let n = parse().expect("a number");', False),
    ],
)
def test_built_in_patterns(trees, gate, path, line, refused):
    assert [finding.check for finding in trees.check({}, {path: line}, named=[gate])] == [gate] * refused
    assert trees.check({}, {path: line}) == []


def test_an_old_note_may_be_moved_and_its_line_edited(trees):
    before = {"a.py": "f(1)  # noqa: B018\n# TODO: old\n"}
    gates = ["no_todo", "no_allow"]
    assert trees.said(before, {"a.py": "f(2)  # noqa: B018\n", "b.py": "    # TODO: old\n"}, named=gates) == ""
    assert "noqa" in trees.said(before, {"a.py": ("B018", "B018, F821")}, named=gates)
    assert "TODO" in trees.said(before, {"b.py": "# TODO: old\n"}, named=gates)
    assert "noqa" in trees.said(before, {"a.py": ("f(1)", "f(2)"), "b.py": "f(1)  # noqa: B018\n"}, named=gates)


def test_the_example_in_the_manual(trees):
    ((_, settings),) = manual.blocks("docs/rules.md", "Settings")
    allowed = {"bin/a.py": f"print('{AWS[:13]}EXAMPLE')", "tests/keys/a": GITHUB}
    findings = trees.check({}, allowed | {"LICENSE": "", "src/a.py": "print(1)", "a.js": "debugger"}, settings)
    assert [(finding.check, finding.message.split()[0]) for finding in findings] == [
        ("protected", "LICENSE"),
        ("forbidden", "a.js"),
        ("forbidden", "src/a.py"),
    ]


@pytest.mark.parametrize(
    "settings", ["a = " + "[" * 5000, f"[rules]\nforbidden = ['{'(' * 5000}']"], ids=["list", "pattern"]
)
def test_settings_that_nest_too_deeply_are_named(settings):
    with pytest.raises(RalphError, match=r"ralph\.toml nests"):
        parse(settings.encode())
