import json
import shutil

import pytest

from ralph.commands.survey import Survey
from ralph.gates.detection.detect import detect

PROGRAMS = (
    "python3 pytest ruff mypy black flake8 uv npm npx pnpm node bun deno go cargo cargo-clippy make just java "
    "mvn gradle ruby bundle rspec composer phpunit dotnet cmake"
)


@pytest.fixture
def survey(tmp_path, monkeypatch):
    """Lays out a project. Its tools are only looked for, never run."""
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))

    def lay_out(files, also_installed=""):
        for name in f"{PROGRAMS} {also_installed}".split():
            (tmp_path / "bin" / name).touch(0o755)
        for name, content in files.items():
            path = tmp_path / "project" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content if isinstance(content, str) else json.dumps(content), newline="")
            path.chmod(0o755)
        return Survey.of_folder(tmp_path / "project")

    return lay_out


@pytest.fixture
def commands(survey):
    return lambda files, also_installed="": [gate.command for gate in detect(survey(files, also_installed)).gates]
