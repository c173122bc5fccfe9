"""Tools keep copies of the project's own code. A change that breaks a fresh clone must not pass on such a copy."""

import json
import os
import sys

import pytest

from ralph.ecosystems.python import requirements
from ralph.gates.place import Subject
from support import tools
from support.verifying import gates, messages, use_toolchain

pytestmark = pytest.mark.toolchain

RED = ["`build` exited with 1."]
PROJECT = '[project]\nname = "{}"\nversion = "1"\nrequires-python = ">=3.11"\n'
UV_BUILD = '[build-system]\nrequires = ["uv_build"]\nbuild-backend = "uv_build"\n'
LIB = {"lib/pyproject.toml": PROJECT.format("lib") + UV_BUILD, "lib/src/lib/__init__.py": "N = 1\n"}
USES_LIB = PROJECT.format("shop") + 'dependencies = ["lib"]\n'
BY_PATH = '[tool.uv.sources.lib]\npath = "lib"\n'
AS_MEMBER = '[tool.uv.workspace]\nmembers = ["lib"]\n[tool.uv.sources]\nlib = { workspace = true, editable = false }\n'
CHECK_LIB = "python -c 'import lib; assert lib.N == 1'"
BREAK_LIB = "echo 'N = 20' > lib/src/lib/__init__.py"
CRATE = '[package]\nname = "{}"\nversion = "0.1.0"\nedition = "2021"\n'


@pytest.fixture
def uv(monkeypatch):
    monkeypatch.setenv("PATH", str(tools.pip("uv==0.13.15") / "bin"), prepend=os.pathsep)
    monkeypatch.setenv("UV_OFFLINE", "1")
    monkeypatch.setenv("UV_PYTHON", os.path.realpath(sys.executable))


def pretend(repo, monkeypatch, program, script):
    (repo.scratch / program).write_text(f"#!/bin/sh\n{script}\n")
    (repo.scratch / program).chmod(0o755)
    monkeypatch.setenv("PATH", str(repo.scratch), prepend=os.pathsep)


def final_room(repo):
    return repo.trees.runner.place.visit(Subject(repo.checkout, repo.base, repo.trees.defined(repo.base), fresh=True))


@pytest.mark.usefixtures("uv")
@pytest.mark.parametrize(
    ("source", "by_hand", "setup"),
    [
        (AS_MEMBER, "uv lock -q", ""),
        (BY_PATH, "", ""),
        (BY_PATH, "uv sync -q; echo uv.lock >> .gitignore", ""),
        (BY_PATH, "uv lock -q", "uv sync"),
    ],
    ids=["member", "no lock", "ignored lock", "setup"],
)
def test_a_package_that_uv_copies_follows_the_tree(repo, source, by_hand, setup):
    repo.write({**LIB, "pyproject.toml": USES_LIB + source, ".gitignore": ""})
    repo.sh(by_hand)
    toml = gates(build=f"uv run {CHECK_LIB}")["ralph.toml"] + f'[worktree]\nsetup = "{setup}"\n'
    repo.create({"ralph.toml": toml, ".gitignore": None})
    assert repo.standing().red == ()
    assert messages(repo.attempt(BREAK_LIB)) == RED


@pytest.mark.usefixtures("uv")
def test_a_package_that_is_named_by_the_path_of_the_checkout_follows_the_tree(repo):
    repo.write({**LIB, "pyproject.toml": PROJECT.format("shop") + f'dependencies = ["lib @ file://{repo.dir}/lib"]\n'})
    repo.sh("uv lock -q")
    repo.create(gates(build=f"uv run {CHECK_LIB}"))
    assert repo.standing().red == ()
    repo.sh(BREAK_LIB)
    broken = repo.checkout.snapshot()
    repo.undo()
    assert repo.trees.standing(broken).red


@pytest.mark.usefixtures("uv")
def test_a_copied_environment_gets_the_entry_points_of_the_tree(repo, monkeypatch):
    monkeypatch.delenv("UV_PYTHON")
    manifest = PROJECT.format("shop") + '[project.scripts]\nshop = "shop:main"\n' + UV_BUILD
    repo.write({"pyproject.toml": manifest, "src/shop/__init__.py": "def main(): pass\ndef other(): pass\n"})
    repo.sh(f"uv venv -q -p {sys.executable}; uv pip install -q -p .venv -e .")
    repo.create(gates(build=".venv/bin/shop"))
    assert repo.standing().red == () and "Installing" not in repo.notices()
    assert messages(repo.attempt("sed -i s/:main/:absent/ pyproject.toml")) == RED
    verdict = repo.attempt("sed -i s/:absent/:other/ pyproject.toml")
    assert (verdict.findings, verdict.concerns) == ((), ())


def test_a_copied_environment_does_not_vouch_for_another_setup_py(repo):
    repo.create({"setup.py": "", ".venv/pyvenv.cfg": "", ".gitignore": ".venv\n", **gates(build="true")})
    concerns = repo.attempt("echo 'scripts = []' > setup.py").concerns
    assert any(each.kind == "environment" and "setup.py changed" in each.message for each in concerns)


def test_a_member_that_pnpm_injects_follows_the_tree(repo, monkeypatch):
    use_toolchain(monkeypatch, "node")
    monkeypatch.setenv("PATH", str(tools.npm("pnpm@10.34.10") / "node_modules/.bin"), prepend=os.pathsep)
    monkeypatch.setenv("npm_config_offline", "true")
    app = {"dependencies": {"core": "workspace:*"}, "dependenciesMeta": {"core": {"injected": True}}}
    core = {"core/package.json": '{"name": "core", "version": "1.0.0"}', "core/index.js": ""}
    repo.write({"package.json": json.dumps(app), "pnpm-workspace.yaml": "packages: [core]\n", **core})
    repo.sh("echo 'dedupeInjectedDeps: false' >> pnpm-workspace.yaml; pnpm install")
    repo.create(gates(build="""node -e 'require("core")'"""))
    assert repo.standing().red == ()
    assert messages(repo.attempt("echo 'throw 1' > core/index.js")) == RED


POETRY_LOCK = '[[package]]\nfiles = []\ndevelop = {}\n\n[package.source]\ntype = "directory"\nurl = "lib"\n'
COMPOSER_LOCK = '{{"dist": {{"type": "path", "url": "lib"}}, "transport-options": {{"symlink": {}}}}}'


@pytest.mark.parametrize(
    ("program", "files", "is_copied"),
    [
        ("poetry", {"poetry.lock": POETRY_LOCK.format("false")}, True),
        ("poetry", {"poetry.lock": POETRY_LOCK.format("true")}, False),
        ("pipenv", {"Pipfile.lock": "", "Pipfile": 'shop = {path = "."}'}, True),
        ("pipenv", {"Pipfile.lock": "", "Pipfile": 'shop = {editable = true, path = "."}'}, False),
        ("pipenv", {"Pipfile.lock": "", "Pipfile": 'shop = {editable = true, extras = ["a"], path = "."}'}, False),
        ("composer", {"composer.lock": "", "composer.json": '{"keywords": ["db", "lib"]}'}, False),
        ("yarn", {"yarn.lock": '"app@file:.":', "package.json": '{"dependencies": {"app": "file:."}}'}, True),
        ("npm", {"package-lock.json": "", "package.json": '{"dependencies": {"app": "file:."}}'}, False),
        ("composer", {"composer.lock": COMPOSER_LOCK.format("false")}, True),
        ("composer", {"composer.lock": COMPOSER_LOCK.format("true")}, False),
        ("composer", {"composer.lock": "", "composer.json": '{"autoload": {"classmap": ["db/", "lib/"]}}'}, True),
    ],
)
def test_an_install_runs_again_for_a_folder_that_it_copies_or_indexes(repo, monkeypatch, program, files, is_copied):
    pretend(repo, monkeypatch, program, f"echo run >> {repo.scratch}/runs")
    repo.create({**files, "lib/code": "", **gates(build="true")})
    repo.attempt("echo new > lib/code")
    assert (repo.scratch / "runs").read_text().count("run") == 1 + is_copied


def test_go_runs_a_test_again_whose_input_it_cannot_see(repo, monkeypatch):
    use_toolchain(monkeypatch, "go")
    test = 'package app\nimport ("os/exec"; "testing")\n'
    test += 'func TestIt(t *testing.T) { if exec.Command("sh", "run.sh").Run() != nil { t.Fail() } }\n'
    repo.create({"go.mod": "module app\ngo 1.21\n", "app_test.go": test, "run.sh": "", **gates("go test ./...")})
    assert repo.standing().red == ()
    assert repo.attempt("echo false > run.sh").findings


@pytest.mark.parametrize("setting", ["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "file"])
def test_cargo_builds_in_the_room_though_the_user_has_one_folder_for_all_builds(repo, monkeypatch, setting):
    use_toolchain(monkeypatch, "cargo")
    shared = repo.scratch / "builds"
    monkeypatch.setenv("CARGO_HOME", str(repo.scratch))
    if setting != "file":
        monkeypatch.setenv(setting, str(shared))
    else:
        (repo.scratch / "config.toml").write_text(f'[build]\ntarget-dir = "{shared}"\n')
    # The user builds their own code after the room has got its files.
    theirs = f"(cd {repo.dir}; CARGO_TARGET_DIR={shared} cargo build --offline)"
    check = gates(build=f"{theirs} && cargo run --offline")
    repo.create({"Cargo.toml": CRATE.format("app"), "src/main.rs": "fn main() {}\n", **check})
    repo.write({"src/main.rs": "fn main() { panic!() }\n"})
    broken = repo.checkout.snapshot()
    repo.undo()
    assert repo.trees.standing(broken).red


def test_the_final_check_has_no_program_that_cargo_built_from_an_earlier_tree(repo, monkeypatch):
    use_toolchain(monkeypatch, "cargo")
    repo.create({"Cargo.toml": CRATE.format("app"), "src/main.rs": "fn main() {}\n", **gates(build="cargo build")})
    assert repo.standing().red == ()
    with final_room(repo) as site:
        assert not (site.folder / "target/debug/app").exists()
        assert list(site.folder.glob("target/debug/deps/app-*"))


@pytest.mark.parametrize("left", [".tox/CACHEDIR.TAG", ".nox/CACHEDIR.TAG", "node_modules/.cache/turbo"])
def test_the_final_check_has_no_cache_that_can_hold_old_code(repo, left):
    leaves = gates(build=f"mkdir -p $(dirname {left}); touch {left}")
    repo.create({"node_modules/dep/index.js": "", **leaves}).standing()
    with final_room(repo) as site:
        assert not (site.folder / left).exists()


def test_the_final_check_keeps_what_an_install_has_put_among_the_caches(repo):
    setup = '[worktree]\nsetup = "mkdir -p node_modules/.cache; touch node_modules/.cache/browser"\n'
    repo.create({"ralph.toml": gates(build="touch node_modules/.cache/turbo")["ralph.toml"] + setup}).standing()
    with final_room(repo) as site:
        assert [each.name for each in (site.folder / "node_modules/.cache").iterdir()] == ["browser"]


@pytest.mark.parametrize("elsewhere", ['dynamic = ["scripts"]', '[tool.poetry.scripts]\nshop = "shop:main"'])
def test_entry_points_that_only_a_build_can_tell_are_not_taken_for_changed(tmp_path, elsewhere):
    info = tmp_path / "lib/python3/site-packages/shop-1.dist-info"
    info.mkdir(parents=True)
    (info / "entry_points.txt").write_text("[console_scripts]\nshop = shop:main\n")
    manifest = '[project]\nname = "shop"\n'
    assert requirements.lacking(tmp_path, {"pyproject.toml": manifest}) == ["-e", "."]
    assert requirements.lacking(tmp_path, {"pyproject.toml": manifest + elsewhere}) == []
