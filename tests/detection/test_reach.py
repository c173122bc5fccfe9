"""Which packages' gates a change reaches."""

import json
from pathlib import Path

import pytest

from ralph.gates.gate import Gate
from ralph.verify.compare import reach
from support import tools
from support.project import work
from support.verifying import Repo


def package(name, *needs):
    return json.dumps({"name": name, "scripts": {"core": "x"}, "dependencies": dict.fromkeys(needs, "*")})


FILES = {
    "package.json": '{"workspaces": ["js/*"]}',
    "js/core/package.json": package("core"),
    "js/ui/package.json": package("@shop/ui", "core"),
    "js/app/package.json": package("app", "@shop/ui"),
    "js/sly/package.json": package("sly"),
    "js/sly/a.js": 'import "@shop/ui/button";',
    "js/alone/package.json": package("alone"),
    "py/lib/pyproject.toml": '[project]\nname = "shop_lib"',
    "py/api/pyproject.toml": '[project]\nname = "api"\ndependencies = ["Shop-Lib>=1"]',
    "py/api/schema.py": 'open("../../js/alone/schema.json")',
}
FOLDERS = ["js/core", "js/ui", "js/app", "js/sly", "js/alone", "py/lib", "py/api"]
GATES = [Gate(name=folder[3:], command=folder, paths=(f"/{folder}/",)) for folder in FOLDERS]


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    made = Repo(tmp_path_factory.mktemp("reach"))
    made.create(FILES)
    return made


@pytest.mark.parametrize(
    ("changed", "reached"),
    [
        ("js/app/a.js", "app"),
        ("js/core/a.js", "core ui app sly"),
        ("js/alone/schema.json", "alone api"),
        ("py/lib/a.py", "lib api"),
        ("package-lock.json", "core ui app sly alone"),
        ("README.md", ""),
        ("plans/TASKS.json", ""),
    ],
)
def test_a_change_reaches_its_package_and_the_dependents(repo, changed, reached):
    spared = reach.unreached(repo.checkout, repo.base, [changed], GATES)
    assert [gate.name for gate in GATES if gate not in spared] == reached.split()


@pytest.mark.toolchain
def test_a_workspace_set_up_by_init_runs_only_the_gates_that_a_task_reaches(project):
    node = Path(tools.program("node")).parent
    project.env["PATH"] += f":{node}"
    ran = project.control / "ran"
    files = {"package.json": '{"workspaces": ["p/*"]}', "PLAN.md": "- [ ] Change the core\n"}
    for name, needs in ("core", {}), ("app", {"core": "*"}), ("alone", {}):
        manifest = {"name": name, "scripts": {"test": f"echo {name} >> {ran}"}, "dependencies": needs}
        files[f"p/{name}/package.json"] = json.dumps(manifest)
    project.write(files)
    assert project.ralph("init", "--skip-claude").returncode == 0
    project.agent(work(f"echo 'exports.a = 1' > p/core/a.js; rm {ran}"))
    assert project.loop().returncode == 0
    runs = ran.read_text().split()
    assert sorted(runs[:2]) == ["app", "core"]
    assert sorted(runs[2:]) == ["alone", "app", "core"]  # the final check
