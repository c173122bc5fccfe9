"""What users stored with the first release opens whole."""

import contextlib
import json
import sqlite3
from pathlib import Path

import msgspec
import pytest

from ralph.errors import RalphError
from ralph.journal.store import Journal
from support.project import story

DUMP = (Path(__file__).parents[1] / "fixtures" / "journal-1.sql").read_text()


def restore(home, sql):
    home.mkdir(exist_ok=True)
    with contextlib.closing(sqlite3.connect(home / "journal.db")) as db:
        db.executescript(sql)
        return db.execute("SELECT kind, data FROM events ORDER BY seq").fetchall()


def test_every_event_keeps_its_name_and_every_field(project):
    project.git("init", "-q")
    rows = restore(project.dir / ".git" / "ralph", DUMP)
    with contextlib.closing(Journal.of(project.dir, create=True)) as journal:
        events = [record.event for record in journal.read()]
    for (kind, data), event in zip(rows, events, strict=True):
        assert type(event).__name__ == kind
        assert json.loads(data).items() <= json.loads(msgspec.json.encode(event)).items()


def test_the_commands_read_it(project):
    project.create([story(1, passes=True), story(2, passes=True), story(3)])
    restore(project.dir / ".git" / "ralph", DUMP.replace("/project", str(project.dir)))
    assert [task["state"] for task in project.status()["tasks"]] == ["done", "done", "blocked"]
    report = project.ralph("report").output
    assert "test_one" in report and "add now multiplies" in report and "payment sandbox" in report
    assert len(json.loads(project.ralph("analytics", "sessions", "--json").output)) >= 2


def test_a_newer_format_is_refused_and_left_alone(project):
    project.git("init", "-q")
    rows = restore(project.dir / ".git" / "ralph", DUMP.replace("user_version = 1", "user_version = 99"))
    with pytest.raises(RalphError, match="newer Ralph"):
        Journal.of(project.dir, create=True)
    assert restore(project.dir / ".git" / "ralph", "") == rows
