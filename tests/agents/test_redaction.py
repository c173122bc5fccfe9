"""Tokens are hidden wherever they stand, and words that happen to be passwords keep their meaning."""

import base64
import random
import subprocess
import sys

import pytest

from ralph.text import is_ordinary

ORDINARY = (
    "postgres password changeme Password1 test_password_123 mysecretpassword my-secret-pw minioadmin 12345678 "
    "adminAdmin development /run/secrets/db_password postgresql test_secret_key_for_ci"
)


@pytest.mark.parametrize("value", ORDINARY.split())
def test_words_names_and_paths_are_ordinary(value):
    assert is_ordinary(value)


@pytest.mark.parametrize("value", ["ghp_" + "a" * 36, "correct-horse-battery-staple", "Tr0ub4dor&3", "xkqzpwmfhtrb"])
def test_tokens_and_strong_passwords_are_not(value):
    assert not is_ordinary(value)


def test_no_generated_token_is_ordinary():
    chance = random.Random(1)
    for _ in range(2000):
        data = chance.randbytes(chance.randint(16, 40))
        for token in data.hex(), base64.urlsafe_b64encode(data).decode().rstrip("="), base64.b32encode(data).decode():
            assert not is_ordinary(token), token


def test_output_keeps_names_and_loses_secrets(tmp_path):
    token = random.Random(2).randbytes(16).hex()
    code = (
        "from pathlib import Path; from ralph.system import process\n"
        "line = 'echo test_postgres x$MY_TOKEN $TOKEN_FILE; env'\n"
        "print(process.run(process.Command(['/bin/sh', '-c', line], Path(), log=Path('log'))).stdout)"
    )
    env = {"DB_PASSWORD": "postgres", "MY_TOKEN": token, "TOKEN_FILE": "/run/a1b2c3/x", "PATH": "/usr/bin:/bin"}
    shown = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=env, text=True)
    log = (tmp_path / "log").read_text()
    for text in shown, log:
        assert text.startswith("test_postgres x[redacted] /run/a1b2c3/x\n") and token not in text
    assert "DB_PASSWORD=[redacted]" in log
