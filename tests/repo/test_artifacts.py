import subprocess

import pytest

from ralph.system import artifacts


def make(root, *paths):
    for path in paths:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).touch()


@pytest.mark.parametrize(
    ("path", "neighbours", "kind", "warm"),
    [
        ("web/node_modules/left-pad/index.js", [], "packages", True),
        ("tools/bin/python", ["tools/pyvenv.cfg"], "packages", True),
        ("vendor/autoload.php", ["composer.json"], "packages", False),
        ("vendor/lib.go", ["go.mod"], "scratch", False),
        ("target/debug/app", ["target/CACHEDIR.TAG"], "cache", True),
        ("target/classes/App.class", ["pom.xml"], "cache", False),
        (".pytest_cache/v/cache/lastfailed", [".pytest_cache/CACHEDIR.TAG"], "cache", False),
        (".mypy_cache/3.11/app.json", [], "cache", True),
        ("app/obj/project.assets.json", ["app/App.csproj"], "cache", True),
        ("dist/index.js", [], "output", False),
        ("tmp/native/speedups.so", [], "output", False),
        ("image_cache/cat.png", [], "scratch", False),
    ],
)
def test_what_a_tool_made_is_known_by_its_name_and_its_neighbours(tmp_path, path, neighbours, kind, warm):
    make(tmp_path, path, *neighbours)
    row = artifacts.within(tmp_path, path)
    assert (row.kind, row.warm) == (kind, warm)


@pytest.mark.parametrize("path", [".env", "data/users.csv", "bin/deploy", "build", "src/cached.py", "distance/a.py"])
def test_other_files_are_no_artifacts(tmp_path, path):
    make(tmp_path, path)
    assert artifacts.within(tmp_path, path) is None


def test_git_reads_the_patterns_as_ralph_does(tmp_path):
    paths = ["a/__pycache__/m.pyc", "m.pyo", "m.py", "target/debug/x", "a/target/debug/x", "a/.ralph/session.json.1"]
    paths += [".coverage", ".coveragerc", "a/node_modules/b/c.js", "node_modules", ".ruff_cache/x", "my_cache/x"]
    make(tmp_path, *paths)
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    options = [f"--exclude={pattern}" for pattern in artifacts.NEVER_COMMITTED]
    listed = subprocess.check_output(["git", "ls-files", "--others", *options], cwd=tmp_path, text=True).split()
    assert listed == sorted(path for path in paths if not artifacts.is_never_committed(path))
