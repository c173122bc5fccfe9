"""Real package managers fill the room and the worktrees. The packages are local files, so no network is used."""

import io
import json
import os
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from ralph.gates.place import Subject
from support import tools
from support.project import story, work
from support.verifying import gates, messages, use_toolchain

pytestmark = pytest.mark.toolchain

UV, POETRY, PDM = "uv==0.13.15", "poetry==2.5.3", "pdm==2.29.4 hishel==1.4.0"
TEST = "import unittest\nimport shop.{0}\n\n\nclass T(unittest.TestCase):\n"
TEST += "    def test_it(self):\n        assert shop.{0}.N == 42\n"
PYTHON_FILES = {
    ".gitignore": ".venv/\n__pycache__/\n",
    "calc.py": None,
    "tests/test_calc.py": None,
    "src/shop/__init__.py": "",
    "src/shop/old.py": "from declared import N\n",
    "tests/test_old.py": TEST.format("old"),
}
PROJECT = '[project]\nname = "shop"\nversion = "1"\nrequires-python = ">=3.11"\ndependencies = ["{}"]\n'
UV_BUILD = '[build-system]\nrequires = ["uv_build"]\nbuild-backend = "uv_build"\n'
POETRY_BUILD = '[tool.poetry]\npackages = [{include = "shop", from = "src"}]\n'


def wheel(folder, name, version=1):
    path, info = folder / f"{name}-{version}-py3-none-any.whl", f"{name}-{version}.dist-info"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(f"{name}.py", f"N = 42\nVERSION = {version}\n")
        archive.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr(f"{info}/RECORD", f"{name}.py,,\n{info}/METADATA,,\n{info}/WHEEL,,\n{info}/RECORD,,\n")
    return path


def tarball(folder, name, version=1):
    path = folder / f"{name}{version}.tgz"
    with tarfile.open(path, "w:gz") as archive:
        for file, text in {
            "package.json": json.dumps({"name": name, "version": f"{version}.0.0"}),
            "index.js": f"exports.N = 42\nexports.VERSION = {version}\n",
        }.items():
            entry = tarfile.TarInfo(f"package/{file}")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return path


def sh(project, script):
    subprocess.run(["sh", "-ec", script], cwd=project.dir, env=project.env, check=True)


def add_program(project, name, package):
    launcher = project.control / name
    launcher.write_text(
        f'#!/bin/sh\nPYTHONPATH="{tools.pip(*package.split())}" exec "{sys.executable}" -S -m {name} "$@"\n'
    )
    launcher.chmod(0o755)


def python_task(name, source):
    return f"echo 'from {source} import N' > src/shop/{name}.py; printf '{TEST.format(name)}' > tests/test_{name}.py"


def node_task(folder, name, source):
    test = f"require('node:test')('{name}', () => require('assert').equal(require('./{name}').N, 42))"
    return f"""echo "exports.N = require('{source}').N" > {folder}/{name}.js; echo "{test}" > {folder}/{name}.test.js"""


def two_tasks_land_side_by_side(project, first, undeclared, repaired):
    project.agent(by_task={"US-001": [work(first)], "US-002": [work(undeclared), work(repaired)]})
    run = project.loop("--jobs", "2")
    assert run.returncode == 0 and project.passed() == ["US-001", "US-002"]
    assert "stray" in [call for call in project.calls() if call["task"] == "US-002"][1]["prompt"]
    assert [task["evidence"] for task in project.status()["tasks"]] != ["claimed"] * 2
    return run


@pytest.mark.parametrize("manager", ["uv", "poetry", "venv"])
def test_python(project, manager):
    declared, stray = wheel(project.control, "declared"), wheel(project.control, "stray")
    (project.control / "uv").symlink_to(tools.pip(UV) / "bin/uv")
    (project.control / "python").symlink_to(os.path.realpath(sys.executable))
    project.env |= {"UV_OFFLINE": "1", "POETRY_KEYRING_ENABLED": "0"}
    if manager == "poetry":
        add_program(project, "poetry", POETRY)
    manifest = PROJECT.format(f"declared @ file://{declared}") + (POETRY_BUILD if manager == "poetry" else UV_BUILD)
    set_up = {
        "uv": "uv sync -q",
        "poetry": "uv venv -q; poetry lock -q; poetry install -q",
        "venv": "uv venv -q; uv pip install -q -e .",
    }
    python = "uv run python" if manager == "uv" else ".venv/bin/python"
    stories = [story(1, dependsOn=[]), story(2, dependsOn=[])]
    files = {**PYTHON_FILES, "pyproject.toml": manifest}
    if manager != "poetry":  # uv's environments ignore themselves
        files[".gitignore"] = "__pycache__/\n"
    project.create(stories, files, f"{python} -m unittest discover -s tests")
    sh(project, f"{set_up[manager]}; uv pip install -q {stray}; git add -A; git commit -qm Lock --allow-empty")
    pointers = {file: file.read_text() for file in project.dir.glob(".venv/lib/*/site-packages/*.pth")}

    run = two_tasks_land_side_by_side(
        project, python_task("one", "declared"), python_task("two", "stray"), python_task("two", "declared")
    )
    assert ("Installing dependencies" in run.output) == (manager != "venv")
    assert pointers == {file: file.read_text() for file in pointers}, "the user's environment points elsewhere"


@pytest.mark.parametrize("manager", ["npm", "pnpm"])
def test_node_workspace(project, manager):
    (project.dir / "vendor").mkdir()
    declared, stray = tarball(project.dir / "vendor", "declared"), tarball(project.control, "stray")
    tools.program("npm")
    (project.control / "pnpm").symlink_to(tools.npm("pnpm@10.34.10") / "node_modules/.bin/pnpm")
    project.env |= {"npm_config_offline": "true", "npm_config_update_notifier": "false"}
    needs = {"declared": f"file:../vendor/{declared.name}", "core": "workspace:*" if manager == "pnpm" else "*"}
    files = {
        ".gitignore": "node_modules/\n",
        "package.json": json.dumps({"private": True, "workspaces": ["core", "app"]}),
        "pnpm-workspace.yaml": "packages: [core, app]\n" if manager == "pnpm" else None,
        "core/package.json": json.dumps({"name": "core", "version": "1.0.0"}),
        "core/index.js": "exports.N = 0\n",
        "app/package.json": json.dumps({"name": "app", "version": "1.0.0", "dependencies": needs}),
    }
    project.create([story(1, dependsOn=[]), story(2, dependsOn=[])], files, "node --test")
    by_hand = f"mkdir node_modules/stray; tar xf {stray} -C node_modules/stray --strip-components=1"
    sh(project, f"{manager} install; {by_hand}; git add -A; git commit -qm Lock")
    across_packages = "echo 'exports.N = 42' > core/index.js; " + node_task("app", "one", "core")
    two_tasks_land_side_by_side(
        project, across_packages, node_task("app", "two", "stray"), node_task("app", "two", "declared")
    )


def with_python_package(project, manager):
    """Returns the gate, the package's file, and the command that installs a version."""
    wheels = {version: wheel(project.control, "money", version) for version in (1, 2)}
    (project.control / "uv").symlink_to(tools.pip(UV) / "bin/uv")
    (project.control / "python").symlink_to(os.path.realpath(sys.executable))
    project.env |= {"UV_OFFLINE": "1", "POETRY_KEYRING_ENABLED": "0", "PDM_CHECK_UPDATE": "false"}
    if manager in ("poetry", "pdm"):
        add_program(project, manager, {"poetry": POETRY, "pdm": PDM}[manager])
    install = {
        "uv": "uv sync -q",
        "poetry": "poetry lock -q; poetry install -q",
        "pdm": "pdm install -q",
        "venv": "uv pip install -q -r requirements.txt",
    }[manager]

    def use(version):
        if manager == "venv":
            return f"echo {wheels[version]} > requirements.txt; {install}"
        no_package = (
            "[tool.poetry]\npackage-mode = false\n[tool.pdm]\ndistribution = false\n"  # a build needs a network
        )
        manifest = PROJECT.format(f"money @ file://{wheels[version]}") + no_package
        return f"test -e .venv || uv venv -q; echo '{manifest}' > pyproject.toml; {install}"

    sh(project, "uv venv -q")
    check = '.venv/bin/python -c "import money; assert money.VERSION == $(cat wanted)"'
    return check, ".venv/lib/python*/site-packages/money.py", use


def with_node_package(project, manager):
    packs = {version: tarball(project.control, "money", version) for version in (1, 2)}
    tools.program("npm")
    (project.control / "pnpm").symlink_to(tools.npm("pnpm@10.34.10") / "node_modules/.bin/pnpm")
    project.env |= {"npm_config_offline": "true", "npm_config_update_notifier": "false"}
    project.write({"package.json": "{}"})
    check = """node -e "require('assert').equal(require('money').VERSION, $(cat wanted))" """
    return check, "node_modules/money/index.js", lambda version: f"{manager} install {packs[version]}"


@pytest.mark.parametrize("manager", ["npm", "npm --no-package-lock", "pnpm", "uv", "poetry", "pdm", "venv"])
def test_an_edit_inside_a_package_is_refused_and_an_upgrade_lands(project, manager):
    check, file, use = (with_node_package if "npm" in manager else with_python_package)(project, manager)
    sh(project, use(1))
    project.create(files={".gitignore": ".venv/\nnode_modules/\n.pdm-python\n", "wanted": "1"}, check=check)
    (mine,) = project.dir.glob(file)
    before = mine.read_text()
    edit = f"echo 2 > wanted; sed s/1/2/ {file} > ../edited; cat ../edited > {file}; stat -c %h {file} > $CONTROL/links"
    project.agent(work(edit), work(use(2)))
    run = project.loop()
    assert (run.returncode, len(project.calls())) == (0, 2)
    assert (project.control / "links").read_text() == "1\n"
    assert mine.read_text() == before
    assert run.output.partition("US-001")[2].partition("says done")[0].count("Installing") == 0
    assert "your checkout still has the old ones" in run.output
    assert "environment" not in [concern["kind"] for concern in project.status()["tasks"][0]["concerns"]]


@pytest.mark.parametrize("change", ["echo money==999 > requirements.txt", "echo > requirements.txt"])
def test_a_copy_of_an_environment_does_not_vouch_for_other_requirements(project, change):
    check, _, use = with_python_package(project, "venv")
    sh(project, use(1))
    project.create(files={"wanted": "1"}, check=check)
    project.agent(work(change))
    run = project.loop("1", "--max-fix-attempts", "0")
    assert run.returncode == 2 or "environment" in [each["kind"] for each in project.status()["tasks"][0]["concerns"]]


def test_an_editable_source_outside_the_project_is_a_copy_under_uv_run_too(repo, monkeypatch):
    monkeypatch.setenv("PATH", str(tools.pip(UV) / "bin"), prepend=os.pathsep)
    monkeypatch.setenv("UV_OFFLINE", "1")
    monkeypatch.setenv("UV_PYTHON", os.path.realpath(sys.executable))
    lib = repo.dir.parent / "lib"
    bare = PROJECT.format("").replace('""', "")
    repo.write({"../lib/pyproject.toml": bare.replace("shop", "lib") + UV_BUILD, "../lib/src/lib/__init__.py": ""})
    source = f'[tool.uv.sources]\nlib = {{ path = "{lib}", editable = true }}\n'
    repo.write({"pyproject.toml": PROJECT.format("lib") + source})
    repo.sh("uv lock -q")
    repo.create(gates(build="""uv run python -c 'import lib; open(lib.__file__, "a").write("# gate")'"""))
    assert repo.standing().red == () and "Installed" in repo.notices()
    assert (lib / "src/lib/__init__.py").read_text() == ""


def test_a_package_that_uv_builds_from_the_project_is_built_from_each_tree(repo, monkeypatch):
    monkeypatch.setenv("PATH", str(tools.pip(UV) / "bin"), prepend=os.pathsep)
    monkeypatch.setenv("UV_OFFLINE", "1")
    monkeypatch.setenv("UV_PYTHON", os.path.realpath(sys.executable))
    bare = PROJECT.format("").replace('""', "")
    repo.write({"lib/pyproject.toml": bare.replace("shop", "lib") + UV_BUILD, "lib/src/lib/__init__.py": "N = 1\n"})
    repo.write({"pyproject.toml": PROJECT.format("lib") + '[tool.uv.sources]\nlib = { path = "lib" }\n'})
    repo.sh("uv lock -q")
    repo.create(gates(build="uv run python -c 'import lib; assert lib.N == 1'"))
    assert repo.standing().red == ()
    assert messages(repo.attempt("echo 'N = 20' > lib/src/lib/__init__.py")) == ["`build` exited with 1."]
    assert messages(repo.attempt("echo 'N = 2 - 1' > lib/src/lib/__init__.py")) == []


@pytest.mark.parametrize(("package", "venv"), [(".", ".venv"), ("lib", ".venv"), (".", "../shared"), ("lib", "")])
def test_the_sources_count_where_pip_has_installed_a_copy_of_them(repo, monkeypatch, package, venv):
    monkeypatch.setenv("PATH", str(tools.pip(UV) / "bin"), prepend=os.pathsep)
    monkeypatch.setenv("UV_OFFLINE", "1")
    manifest = PROJECT.format("").replace('""', "") + UV_BUILD
    repo.write({f"{package}/pyproject.toml": manifest, f"{package}/src/shop/__init__.py": "N = 1\n"})
    if venv:
        repo.sh(f"uv venv -q -p {sys.executable} {venv}; uv pip install -q -p {venv} ./{package}")
    else:  # Ralph makes the environment
        monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
        repo.write({"requirements.txt": f"./lib\n{wheel(repo.scratch, 'declared')}\n"})
    python = (repo.dir / venv).resolve() if venv.startswith("../") else ".venv"
    repo.create(gates(build=f"{python}/bin/python -c 'import shop; assert shop.N == 1'"))
    assert repo.standing().red == ()
    assert messages(repo.attempt(f"echo 'N = 20' > {package}/src/shop/__init__.py")) == ["`build` exited with 1."]


def test_a_version_that_a_shared_python_lacks_is_a_concern(repo):
    repo.create({"requirements.txt": "pytest\n", **gates(build=f"{sys.executable} -V")})
    assert repo.attempt("echo packaging >> requirements.txt").concerns == ()
    (concern,) = repo.attempt("echo packaging==999.0 >> requirements.txt").concerns
    assert "packaging==999.0" in concern.message


@pytest.mark.parametrize("installer", ["npm", "setup"])
def test_a_change_to_a_script_that_the_install_runs_is_noticed(repo, monkeypatch, installer):
    use_toolchain(monkeypatch, "npm")
    manifest = {"package.json": json.dumps({"scripts": {"postinstall": "sh tools/set-up"}}), "tools/set-up": ""}
    toml = gates(build="true")["ralph.toml"]
    if installer == "npm":
        repo.write(manifest)
        repo.sh("npm install --offline")
    else:
        toml += '[worktree]\nsetup = "sh tools/set-up"\n'
    repo.create({**manifest, "ralph.toml": toml})
    assert "fails in a clean checkout" in messages(repo.attempt("mv tools bin"))[0]


def test_a_fresh_visit_installs_again_what_a_gate_has_edited(repo):
    toml = gates(build="echo edited > deps/a")["ralph.toml"] + '[worktree]\nsetup = "mkdir deps; echo new > deps/a"\n'
    repo.create({"ralph.toml": toml}).standing()
    subject = Subject(repo.checkout, repo.base, repo.trees.defined(repo.base), fresh=True)
    with repo.trees.runner.place.visit(subject) as site:
        assert (site.folder / "deps/a").read_text() == "new\n"


def test_yarn_without_node_modules(repo, monkeypatch):
    use_toolchain(monkeypatch, "node")
    monkeypatch.setenv("PATH", str(tools.npm("@yarnpkg/cli-dist@4.19.0") / "node_modules/.bin"), prepend=os.pathsep)
    monkeypatch.setenv("YARN_ENABLE_TELEMETRY", "0")
    repo.write({"package.json": json.dumps({"dependencies": {"declared": "file:./declared1.tgz"}})})
    tarball(repo.dir, "declared")
    repo.sh("yarn install --no-immutable")
    repo.create({**gates(build="""yarn node -e 'require("declared")'"""), ".gitignore": ".pnp.*\n.yarn/\n"})
    assert repo.standing().red == () and "Installed" in repo.notices()


def test_a_new_dependency_is_installed_and_a_stale_lock_file_is_refused(repo, monkeypatch):
    use_toolchain(monkeypatch, "npm")
    monkeypatch.setenv("npm_config_offline", "true")
    added = tarball(repo.scratch, "added")
    repo.write({"package.json": "{}"})
    repo.sh("npm install")
    repo.create(gates(build="test ! -e app.js || node app.js"))
    manifest = json.dumps({"dependencies": {"added": f"file:{added}"}})
    stale = repo.attempt(files={"package.json": manifest, "app.js": "require('added')\n"})
    assert messages(stale) == ["`npm ci --prefer-offline --no-audit --no-fund` fails in a clean checkout."]
    assert repo.attempt("npm install").findings == ()


@pytest.mark.parametrize(
    ("installs", "change", "runs", "concerns"),
    [
        ("true", {"package.json": '{"version": "2.0.0", "exports": "./a.js"}'}, 1, 0),
        ("true", {"package.json": '{"overrides": {}}'}, 2, 0),
        ("echo ENOTFOUND; false", {"package.json": '{"overrides": {}}'}, 1, 1),
        ("echo ENOTFOUND; test -s yarn.lock", {"yarn.lock": "new"}, 2, 0),
    ],
)
def test_an_install_runs_again_only_where_that_can_matter(repo, monkeypatch, installs, change, runs, concerns):
    manager = repo.scratch / "yarn"
    manager.write_text(f"#!/bin/sh\necho run >> {repo.scratch}/runs; {installs}\n")
    manager.chmod(0o755)
    monkeypatch.setenv("PATH", str(repo.scratch), prepend=os.pathsep)
    repo.create({"package.json": "{}", "yarn.lock": "", **gates(build="true")}).standing()
    assert len(repo.attempt(files=change).concerns) == concerns
    assert (repo.scratch / "runs").read_text().count("run") == runs


@pytest.mark.parametrize(
    ("complaint", "reason"),
    [("getaddrinfo ENOTFOUND", "has no network"), ("ENOENT $(dirname $PWD)/lib.tgz", "outside the repository")],
)
def test_packages_that_cannot_be_had_are_borrowed_and_the_room_has_its_own_code(repo, monkeypatch, complaint, reason):
    manager = repo.scratch / "yarn"
    manager.write_text(f"#!/bin/sh\necho {complaint}; exit 1\n")
    manager.chmod(0o755)
    monkeypatch.setenv("PATH", str(repo.scratch), prepend=os.pathsep)
    check = "cat node_modules/left/index.js node_modules/sibling/yarn && grep good node_modules/core/state"
    repo.create(
        {
            "package.json": "{}",
            "yarn.lock": "",
            "core/state": "good",
            "node_modules/left/index.js": "",
            **gates(build=check),
        }
    )
    repo.sh("ln -s ../core node_modules/core; ln -s ../../scratch node_modules/sibling")
    assert repo.standing().red == () and reason in repo.notices()
    repo.write({"core/state": "bad"})
    broken = repo.checkout.snapshot()
    repo.undo()
    assert repo.trees.standing(broken).red


@pytest.mark.parametrize(("place", "is_activated"), [("../scratch/env", False), (".venv", False), (".direnv/py", True)])
def test_an_editable_install_that_is_used_where_it_is_imports_the_code_of_the_room(
    repo, monkeypatch, place, is_activated
):
    environment = (repo.dir / place).resolve()
    python = "python3" if is_activated else f"{environment}/bin/python"
    if is_activated:
        monkeypatch.setenv("PATH", str(environment / "bin"), prepend=os.pathsep)
    repo.write(
        {"pyproject.toml": PROJECT.format("").replace('""', "") + UV_BUILD, "src/shop/__init__.py": "GOOD = 1\n"}
    )
    uv = f"{tools.pip(UV)}/bin/uv --offline -q"
    repo.sh(f"{uv} venv -p {sys.executable} {environment}; {uv} pip install -p {environment} -e .")
    repo.create(gates(build=f"{python} -c 'import shop; assert shop.GOOD'"))
    repo.standing()
    repo.write({"src/shop/__init__.py": "GOOD = 0\n"})
    broken = repo.checkout.snapshot()
    repo.undo()
    assert repo.trees.standing(broken).red
    repo.write({"src/mine.py": ""})
    repo.checkout.foreign.add(["src/mine.py"])
    assert "imports `mine`" in messages(repo.attempt("echo 'import mine' >> src/shop/__init__.py"))[0]


def test_cargo_builds_warm_and_still_sees_each_change(repo, monkeypatch):
    use_toolchain(monkeypatch, "cargo")
    files = {
        "Cargo.toml": '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n'
        '[dependencies]\nbase = { path = "base" }\n',
        "base/Cargo.toml": '[package]\nname = "base"\nversion = "0.1.0"\nedition = "2021"\n',
        "base/src/lib.rs": "pub const N: i32 = 42;\n",
        "src/main.rs": "fn main() { assert_eq!(base::N, 42); }\n",
    }
    repo.create({**files, **gates(build=f"cargo run --offline 2>> {repo.scratch}/built")})
    assert repo.attempt("sed -i 's/42/43/' src/main.rs").findings
    assert repo.attempt("sed -i 's/43/6 * 7/' src/main.rs").findings == ()
    assert (repo.scratch / "built").read_text().count("Compiling base") == 1
    assert not (repo.dir / "target").exists()


def test_a_package_that_only_the_test_runner_brings_is_for_tests_only(repo):
    repo.create({"requirements.txt": "pytest\n", **gates(build=f"{sys.executable} -V")})
    assert repo.attempt(files={"tests/test_a.py": "import iniconfig\n"}).findings == ()
    assert "imports `pluggy`" in messages(repo.attempt(files={"app.py": "import pluggy\n"}))[0]


def test_packages_that_the_user_shares_are_linked_and_nothing_is_installed_into_them(repo):
    toml = gates(build="test -L node_modules")["ralph.toml"] + '[worktree]\nshare = ["node_modules/"]\n'
    repo.create({"ralph.toml": toml, "package.json": "{}", "package-lock.json": "{}", "node_modules/a/index.js": ""})
    assert repo.standing().red == ()
    assert "Installing" not in repo.notices()
