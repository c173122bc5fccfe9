"""The examples in docs/agents.md and docs/security.md."""

import re
import sys
import tomllib
from pathlib import Path

import pytest

from ralph import agents
from ralph.config import Config
from ralph.config.load import parse
from ralph.errors import RalphError
from ralph.system import process
from ralph.system.sandbox import Sandbox
from support import tools
from support.real_agents import PACKAGES

DOCS = Path(__file__).parents[2] / "docs"


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


@pytest.fixture
def program(tmp_path, monkeypatch):
    def program(name, script):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)

    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    return program


def test_tested_versions_are_the_pinned_ones():
    for package, _, version in (pin.rpartition("@") for pin in PACKAGES.values()):
        assert f"`{package}` | {version} |" in (DOCS / "agents.md").read_text()


def test_settings():
    roles, prices = (parse(text.encode()) for text in examples("agents.md", "toml")[:2])
    assert roles.choice("review").agent == "gemini" and prices.prices["codex"].output == 8
    assert parse(examples("security.md", "toml")[0].encode()).sandbox.enabled


def test_command_template(ask, program):
    program("aider", 'echo "$1"; cat "$3"')
    table = tomllib.loads(examples("agents.md", "toml")[3])["agents"]["aider"]
    assert ask(table).text == "--yes-always\nDo it."


def test_plug_in(ask, program, tmp_path, monkeypatch):
    points = tomllib.loads(examples("agents.md", "toml")[4])["project"]["entry-points"]["ralph.agents"]
    (tmp_path / "ralph_acme.py").write_text(examples("agents.md", "python")[0])
    (tmp_path / "ralph_acme-1.dist-info").mkdir()
    (tmp_path / "ralph_acme-1.dist-info/METADATA").write_text("Name: ralph-acme\nVersion: 1\n")
    entries = f"[ralph.agents]\nacme = {points['acme']}\nbroken = ralph_acme:Missing\n"
    (tmp_path / "ralph_acme-1.dist-info/entry_points.txt").write_text(entries)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "ralph_acme", raising=False)

    program("acme", """echo '{"type": "answer", "text": "Done.", "tokens": 7}'""")
    reply = ask({}, name="acme")
    assert (reply.text, reply.usage.output) == ("Done.", 7)
    assert "acme" in agents.installed(Config(), tmp_path)
    program("acme", """echo '{"type": "error", "text": "Busy.", "status": 503}'""")
    assert ask({}, name="acme").failure.kind == "outage"
    with pytest.raises(RalphError, match="could not be loaded"):
        agents.identify("broken", Config())


@pytest.mark.slow
def test_wrapper(program, tmp_path):
    program("confine", "")
    (tmp_path / "confine").write_text(examples("security.md", "bash")[0])
    tools.program("bwrap", debian="bubblewrap")
    (Path.home() / ".ssh").mkdir()
    (Path.home() / ".ssh/key").touch()
    sandbox = Sandbox(parse(examples("security.md", "toml")[1].encode()).sandbox, tmp_path)
    sandbox.check()
    argv = sandbox.wrap(["sh", "-c", "touch inside ~/outside; ls ~/.ssh"])
    assert process.run(process.Command(argv, tmp_path)).stdout == ""
    assert (tmp_path / "inside").exists() and not (Path.home() / "outside").exists()
