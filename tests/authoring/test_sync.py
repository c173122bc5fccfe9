import json
import os
from datetime import datetime
from pathlib import Path

import pytest


def skill(name, body="Check it."):
    return f"---\nname: {name}\ndescription: A skill\n---\n{body}\n"


@pytest.fixture
def shelf(project):
    folder = Path(project.env["HOME"], ".claude/skills")
    folder.mkdir(parents=True)
    return folder


def put(folder, text):
    folder.mkdir(parents=True)
    (folder / "SKILL.md").write_text(text)


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def manifest(shelf):
    return json.loads((shelf / ".ralph-manifest.json").read_text())


def test_bundled_skills_are_installed_and_removed(ralph, shelf):
    put(shelf / "mine", skill("mine"))
    assert ralph("sync").code == 0
    listed = manifest(shelf)
    assert (listed["version"], len(listed["installed"])) == (3, 13)
    assert listed["installed"] == sorted(set(names_in(shelf)) - {"mine", ".ralph-manifest.json"})
    assert datetime.fromisoformat(listed["syncedAt"]).tzinfo
    assert ralph("sync").output.count("unchanged") == 13
    assert "edits of yours" not in ralph("sync", "-r").output
    assert names_in(shelf) == ["mine"]
    assert "no skill" in ralph("sync", "--remove").output


def test_whole_folder_is_copied_and_updated(ralph, project, shelf):
    project.write({"skills/deep/x/SKILL.md": skill("sql"), "skills/deep/x/bin/run": "#!", "skills/deep/x/old.md": "."})
    (project.dir / "skills/deep/x/bin/run").chmod(0o755)
    ralph("sync")
    assert os.access(shelf / "sql/bin/run", os.X_OK) and (shelf / "sql/old.md").exists()
    (project.dir / "skills/deep/x/old.md").unlink()
    assert "updated" in ralph("sync").output
    assert names_in(shelf / "sql") == ["SKILL.md", "bin"]
    assert manifest(shelf)["installed"] == ["sql"]
    ralph("sync", "--bundled")
    assert {"sql", "ralph-prd"} < set(manifest(shelf)["installed"])


def test_foreign_skill_is_never_touched(ralph, shelf):
    put(shelf / "code-simplifier", "mine")
    run = ralph("sync")
    assert run.code == 0 and "code-simplifier was not installed by Ralph" in run.output
    ralph("sync", "--remove")
    assert (shelf / "code-simplifier/SKILL.md").read_text() == "mine"


@pytest.mark.parametrize("flags", [[], ["--remove"]])
def test_edited_skill_is_kept(ralph, shelf, flags):
    ralph("sync")
    (shelf / "ralph-prd/SKILL.md").write_text("my edit")
    kept = ralph("sync", *flags).output.split("it is kept in ")[1].split(".\n")[0]
    assert Path(kept, "SKILL.md").read_text() == "my edit"
    assert (shelf / "ralph-prd").exists() == (not flags)


def test_bad_skills_warn_and_the_rest_is_installed(ralph, project, shelf):
    project.write({"s/a/SKILL.md": skill("../escaped"), "s/b/SKILL.md": "nothing", "s/c/SKILL.md": skill("good")})
    run = ralph("sync", "-s", "s")
    assert (run.code, run.output.count("Skipped")) == (0, 2)
    assert names_in(shelf.parent) == ["skills"] and manifest(shelf)["installed"] == ["good"]


def test_missing_source_warns(ralph, shelf):
    run = ralph("sync", "--skills-dir", "nowhere")
    assert (run.code, names_in(shelf)) == (0, [])
    assert "nowhere is not a folder" in run.output


def test_links_are_followed_only_within_the_source(ralph, project, shelf):
    project.write({"skills/x/SKILL.md": skill("x"), "skills/shared.md": "shared", "private.txt": "private"})
    for name, target in {"in.md": "../shared.md", "out.md": "../../private.txt", "self": ".", "gone": "none"}.items():
        (project.dir / "skills/x" / name).symlink_to(target)
    ralph("sync")
    assert names_in(shelf / "x") == ["SKILL.md", "in.md"]
    assert (shelf / "x/in.md").read_text() == "shared"


def test_manifest_cannot_reach_outside_the_folder(ralph, project, shelf):
    put(shelf.parent / "other", "outside")
    put(shelf / "mine", "inside")
    (shelf / "link").symlink_to(shelf.parent)
    names = ["../other", str(shelf.parent / "other"), "link/other", "link", "", ".", "..", "mine/.."]
    (shelf / ".ralph-manifest.json").write_text(json.dumps({"version": 2, "installed": names}))
    assert ralph("sync", "--remove").code == 0
    assert (shelf / "link/other/SKILL.md").exists() and (shelf / "mine/SKILL.md").exists()


@pytest.mark.parametrize("old", [{"installed": ["old"]}, {"version": 2, "installed": ["old/language/python"]}])
def test_older_layout_is_removed_first(ralph, shelf, old):
    put(shelf / old["installed"][0], skill("python"))
    (shelf / ".ralph-manifest.json").write_text(json.dumps(old))
    ralph("sync")
    assert not (shelf / "old").exists()
    assert len(manifest(shelf)["installed"]) == 13


def test_damaged_manifest_is_set_aside_and_a_newer_one_refused(ralph, shelf):
    (shelf / ".ralph-manifest.json").write_text("{")
    assert ralph("sync").code == 0
    assert (shelf / ".ralph-manifest.json.damaged-1").read_text() == "{"
    (shelf / ".ralph-manifest.json").write_text('{"version": 4, "installed": ["ralph-prd"]}')
    assert ralph("sync", "--remove").code == 1
    assert (shelf / "ralph-prd").exists()


def test_write_error_exits_1(ralph, project, monkeypatch):
    project.write({"file": ""})
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(project.dir / "file"))
    run = ralph("sync")
    assert run.code == 1 and "file/skills" in run.output
