"""A secret is known by its value, and reaches nothing that Ralph stores, shows or sends."""

import json
import stat

import pytest

from ralph import text
from ralph.system import secrets
from ralph.system.repo import kept
from ralph.system.repo.git import Git
from support.project import work

# Put together here, so that this file holds nothing that a scanner would stop.
VALUE = "m4Rt8Wq2" + "Zx6Kb1Nc" + "7Hd3Vf9J"
AUTHOR = {f"GIT_{role}_{part}": "t" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}


@pytest.fixture(autouse=True)
def forget_secrets(monkeypatch):
    monkeypatch.setattr(text, "_secrets", [])
    monkeypatch.setattr(text, "_ordinary_passwords", {})


@pytest.fixture
def git(tmp_path):
    git = Git.create(tmp_path)
    (tmp_path / ".gitignore").write_text(".env\n.env.local\nprivate/\n")
    git("update-ref", "HEAD", commit(git, None))
    return git


def commit(git, parent, message="Work"):
    git("add", "-A")
    return git.commit(git("write-tree"), [parent] if parent else [], message)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("PGPASSWORD", VALUE),
        ("STRIPE_KEY", VALUE),
        ("MYSQL_PWD", VALUE),
        ("npm_config__authToken", VALUE),
        ("DATABASE_URL", f"postgres://app:{VALUE}@db/shop"),
        ("REDIS_URL", f"redis://:{VALUE}@localhost:6379"),
        ("JDBC", f"jdbc:postgresql://db/shop?user=app&password={VALUE}"),
    ],
)
def test_a_variable_that_holds_a_secret_is_hidden(name, value):
    text.learn([(name, value)])
    assert text.redact(f"refused {VALUE}.") == "refused [redacted]."


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("GITHUB_SHA", "3f2a91c07be4d5a6f8190c2b3d4e5f60718293a4"),
        ("NEXT_PUBLIC_MAPS_KEY", VALUE),
        ("TENANT_ID", "3f2a91c0-7be4-d5a6-f819-0c2b3d4e5f60"),
        ("PARTITION_KEY", "tenant-and-day-of-order"),
        ("DATABASE_URL", "postgres://postgres:postgres@localhost/shop"),
        ("MODEL", "some-model-4-5-20250929"),
    ],
)
def test_other_variables_keep_their_meaning(name, value):
    text.learn([(name, value)], any_name=True)
    assert text.redact(value) == value


def test_a_weak_password_is_hidden_in_the_address_of_a_remote_server():
    text.learn([("DATABASE_URL", "postgres://app:sunshine@db.example.test/shop")])
    assert (
        text.redact("sunshine at postgres://app:sunshine@db.example.test/") == "sunshine at postgres://app:[redacted]/"
    )


def test_a_secret_is_hidden_as_json_and_addresses_spell_it():
    text.learn([("DB_PASSWORD", 'a"b\\c/d&1e2f')])
    assert text.redact(json.dumps(['a"b\\c/d&1e2f', "a%22b%5Cc%2Fd%261e2f"])) == '["[redacted]", "[redacted]"]'


@pytest.mark.parametrize(
    ("path", "content"),
    [
        (".env", f"PAYMENTS={VALUE}"),
        (".env", f"\ufeffAPI_KEY={VALUE}\r\n\r\nMODE=dev\r\n"),
        (".env.local", f"# ours\n export api_key = '{VALUE}' # live\n"),
        ("web/.env", f"TOKEN={VALUE}  # live\n"),
        ("private/live.env", f'SIGNING_SECRET="-----BEGIN X-----\n{VALUE}\n-----END X-----"\n'),
    ],
)
def test_ignored_env_files_are_read_as_people_write_them(git, path, content):
    (git.root / path).parent.mkdir(exist_ok=True)
    (git.root / path).write_bytes(content.encode())
    secrets.learn_env_files(git.root)
    assert text.secrets() == [VALUE]


def test_a_value_of_the_committed_example_is_no_secret(git):
    for name in ".env", ".env.example":
        (git.root / name).write_text(f"SECRET_KEY={VALUE}\n")
    git("update-ref", "HEAD", commit(git, None))
    secrets.learn_env_files(git.root)
    assert text.secrets() == []


def test_no_ref_leads_to_a_secret_of_kept_commits_and_the_whole_outlives_a_collection(git):
    base, token = git.resolve("HEAD"), "ghp_" + (VALUE * 2)[:36]
    (git.root / "gone.txt").write_text(token)
    first = commit(git, base)
    (git.root / "gone.txt").unlink()
    (git.root / "app.py").write_text(f"login('{token}')\n")
    last = commit(git, first)

    copy = kept.put(git, "refs/ralph/kept/one", last, base)
    git("gc", "--quiet", "--prune=now")

    assert token not in git("log", "--all", "--patch")
    assert git.read("refs/ralph/kept/one", "app.py") == b"login('[redacted]')\n"
    assert kept.whole(git, copy) == last


def test_a_kept_ref_that_is_used_again_loses_nothing(git):
    base = git.resolve("HEAD")
    for content in "first", "second":
        (git.root / "app.py").write_text(content)
        kept.put(git, "refs/ralph/attempts/run/T/1", commit(git, base), base)
    git("gc", "--quiet", "--prune=now")
    assert git.read("refs/ralph/attempts/run/T/1@{1}", "app.py") == b"first"


def test_a_known_secret_in_a_very_large_file_is_left_out_of_a_kept_commit(git):
    base = git.resolve("HEAD")
    text.conceal(VALUE)
    (git.root / "dump").write_text("-" * 5 * 2**20 + VALUE)
    copy = kept.put(git, "refs/ralph/kept/one", commit(git, base), base)
    assert git.read(copy, "dump").endswith(b"-[redacted]")


def test_a_secret_late_in_the_message_of_a_kept_commit_is_left_out(git):
    base, token = git.resolve("HEAD"), "ghp_" + (VALUE * 2)[:36]
    made = git("commit-tree", "-p", base, "-m", "Subject", "-m", f"First line\n{token}", git.tree(base), env=AUTHOR)
    kept.put(git, "refs/ralph/kept/one", made, base)
    assert token not in git("log", "--all")


def test_a_key_of_the_env_file_stays_out_of_all_that_a_run_leaves(project):
    project.create(files={".gitignore": ".env\n"}, check="test ! -e broken || ! cat .env")
    project.write({".env": f"PAYMENTS={VALUE}\n"})
    done = f"<Completed>I used {VALUE}</Completed>"
    project.agent(work("touch broken"), work("rm broken; cp .env test.env"), work("mv test.env hi; echo hi > hi", done))

    run = project.loop()

    assert run.returncode == 0
    assert "test.env:1 adds what looks like a secret" in project.calls()[2]["prompt"]
    assert VALUE not in json.dumps(project.calls()) + run.output + project.git("log", "--all", "--patch")
    home = project.dir / ".git/ralph"
    stored = [*home.glob("journal.db*"), *(file for file in home.glob("runs/**/*") if file.is_file())]
    assert [file for file in stored if VALUE.encode() in file.read_bytes()] == []
    folders = home, project.dir.parent / "home/.local/state/ralph"
    assert [stat.S_IMODE(folder.stat().st_mode) for folder in folders] == [0o700, 0o700]
