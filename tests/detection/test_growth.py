"""Checks grow with the project, and each one that Ralph does not run is named."""

import json
import subprocess

import pytest
import yaml

from ralph import config
from ralph.config.quality import Check
from ralph.gates import blocks, definitions
from ralph.gates.detection.detect import detect
from ralph.gates.gate import Gate
from ralph.gates.runners import running

PYTHON = {"pyproject.toml": "", "tests/test_a.py": ""}
PYTEST = "python3 -m pytest"
WEB = {"web/package.json": {"scripts": {"test": "node --test"}}}


def workflow(*steps, **job):
    listed = [{"run": step} if isinstance(step, str) else step for step in steps]
    return {".github/workflows/ci.yml": "on: push\n" + yaml.safe_dump({"jobs": {"check": {"steps": listed, **job}}})}


def declared(*commands):
    return [Gate(name="test", command=command) for command in commands]


@pytest.mark.parametrize(
    ("commands", "files", "added"),
    [
        (["pytest -x"], PYTHON, []),
        (["./run-tests"], PYTHON, []),
        (["make test"], PYTHON | {"Makefile": "test:\n\tpytest tests\n"}, []),
        (["pytest"], {"tests/test_a.py": "class A(unittest.TestCase): ..."}, []),
        (["pytest"], PYTHON | WEB, ["cd web && npm test"]),
        (["./run-tests"], PYTHON | WEB, ["cd web && npm test"]),
        (["pytest", "cd web && node --test"], PYTHON | WEB, []),
        (["pytest"], PYTHON | {"ruff.toml": ""}, ["ruff check ."]),
        (["pytest"], PYTHON | {"package.json": {"scripts": {"test": "jest"}}}, ["npm test"]),
        (["pytest api"], {"api/pyproject.toml": "", "api/tests/test_a.py": ""}, []),
    ],
)
def test_only_what_the_declared_gates_do_not_reach_is_added(survey, commands, files, added):
    assert [gate.command for gate in detect(survey(files), declared(*commands)).gates] == added


@pytest.mark.parametrize(("paths", "more"), [("tests", [f"cd worker && {PYTEST} -q"]), (".", [])])
def test_a_package_that_pytest_does_not_collect_gets_a_gate(commands, paths, more):
    files = PYTHON | {"pyproject.toml": f'[tool.pytest.ini_options]\ntestpaths = ["{paths}"]\n'}
    assert commands(files | {"worker/pyproject.toml": "", "worker/tests/test_b.py": ""}) == [f"{PYTEST} -q", *more]


def test_a_package_that_the_script_of_the_root_does_not_name_gets_a_gate(commands):
    files = {"package.json": {"workspaces": ["api", "web"], "scripts": {"test": "node --test api"}}}
    assert commands(files | WEB | {"api/package.json": WEB["web/package.json"]}) == ["npm test", "cd web && npm test"]


def test_a_check_that_the_list_never_had_is_named_and_a_later_one_runs(project):
    guide = blocks.with_checks("", [Check(name="test", command="true")])
    project.create(files={"CLAUDE.md": guide, "old/package.json": json.dumps(WEB["web/package.json"])})
    project.write({"web/package.json": json.dumps(WEB["web/package.json"])})
    project.git("add", "-A")
    project.git("commit", "-qm", "Web")
    defined = definitions.of_folder(project.dir, config.load(project.dir))
    assert [gate.name for gate in defined.gates] == ["test", "tests in web"]
    assert [each.partition(". ")[0] for each in defined.left_out] == [
        "Ralph does not run `cd old && npm test`: it is not among the declared gates"
    ]


@pytest.mark.parametrize(
    ("step", "reason"),
    [
        ("zizmor .", "is nothing that Ralph knows as a check"),
        ("pytest benchmarks", "is a benchmark"),
        ("pytest --codspeed", "is a benchmark"),
        ("sphinx-build docs out", "builds the documentation"),
        ("docker compose run web pytest", "needs Docker"),
        ("git ls-files | xargs mypy", "runs only under a condition, or in a pipe"),
        ('if [ -n "$FULL" ]; then mypy .; fi', "runs only under a condition, or in a pipe"),
        ("pytest -m slow", "is a further run, beside the plainest one"),
        ({"uses": "crate-ci/typos@v1"}, "is an action, which only CI can run"),
    ],
)
def test_a_step_that_is_no_gate_is_named(survey, step, reason):
    found = detect(survey(PYTHON | {"benchmarks/test_b.py": ""} | workflow("pytest", step)))
    assert [gate.command for gate in found.gates] == [PYTEST]
    assert [each.reason for each in found.left_out] == [reason]


def test_a_step_is_named_once_for_all_rows_of_a_matrix(survey):
    matrix = {"matrix": {"python": ["3.12", "3.13"]}}
    found = detect(survey(PYTHON | workflow("hatch run +py=${{ matrix.python }} test:all", strategy=matrix)))
    assert [each.command for each in found.left_out] == ["hatch run +py=3.12 test:all"]


def test_a_script_that_runs_the_tests_in_another_way_is_named(survey):
    scripts = {"test:node": "jest --env node", "test:edge": "jest --env edge", "test:again": "jest --env node"}
    steps = (f"npm run {name}" for name in scripts)
    found = detect(survey({"package.json": {"scripts": scripts}} | workflow(*steps)))
    assert [gate.command for gate in found.gates] == ["npm run test:node"]
    assert [each.command for each in found.left_out] == ["npm run test:edge"]


@pytest.mark.parametrize("command", ["pnpm vitest", "pnpm test"])
def test_a_step_is_not_named_for_the_options_that_its_gate_lacks(survey, command):
    project = survey({"package.json": {"scripts": {"test": "vitest"}}} | workflow(f"{command} --coverage"))
    assert detect(project, [Gate(name="tests", command=command)]).left_out == ()


@pytest.mark.parametrize(("tool", "family"), [("tstyche", "types"), ("knip", "lint"), ("size-limit", "lint")])
def test_a_script_that_is_only_called_a_test_is_no_test_gate(survey, tool, family):
    (gate,) = detect(survey({"package.json": {"scripts": {"test:a": tool}}} | workflow("npm run test:a"))).gates
    assert gate.family == family


def test_chores_and_repeats_are_not_named(survey):
    steps = [{"uses": "actions/checkout@v4"}, "python -m pip install -e .", "sudo apt-get install gcc", "pytest --help"]
    steps += [
        "if [ -f more.txt ]; then pip install -r more.txt; fi",
        "pytest",
        "coverage xml",
        "codecov",
        "mypy || true",
    ]
    matrix = {"os": ["ubuntu-latest", "windows-latest"]}
    found = detect(survey(PYTHON | workflow(*steps, strategy={"matrix": matrix}, **{"runs-on": "${{ matrix.os }}"})))
    assert [gate.command for gate in found.gates] == [PYTEST]
    assert found.left_out == ()


@pytest.mark.parametrize(
    ("step", "files", "gate"),
    [
        ("npm run fmt -- --check", {"package.json": {"scripts": {"fmt": "newfmt"}}}, "npm run fmt -- --check"),
        ("poe fmt", {"pyproject.toml": '[tool.poe.tasks]\nfmt = "black --check ."'}, "black --check ."),
        ("poe all", {"pyproject.toml": '[tool.poe.tasks]\nall = ["a"]\na.cmd = "mypy"'}, "mypy"),
        ("for each in a; do ruff check $each; done", {}, "ruff check a"),
    ],
)
def test_tasks_and_unknown_formatters_become_gates(commands, step, files, gate):
    assert commands(PYTHON | files | workflow(step, "pytest")) == [gate, PYTEST]


@pytest.mark.parametrize(("greeting", "code"), [("hello", 0), ("goodbye", 1)])
def test_a_step_and_the_diff_after_it_are_one_gate(project, greeting, code):
    files = {
        "CLAUDE.md": None,
        "greet.sh": "echo hello\n",
        "golden.txt": "hello\n",
        "gen.sh": "sh greet.sh | sort > golden.txt\n",
    }
    project.create(files=files | workflow("sh gen.sh", "git diff --exit-code"))
    (gate,) = [each for each in definitions.of_folder(project.dir, config.Config()).gates if each.name == "generated"]
    project.write({"greet.sh": f"echo {greeting} # an edit that is not committed\n"})
    assert subprocess.run(gate.command, shell=True, cwd=project.dir, env=project.env).returncode == code


@pytest.mark.parametrize(
    ("installed", "missing"), [("pre-commit", ""), ("", "pre-commit")], ids=["installed", "not installed"]
)
def test_a_linter_that_only_pre_commit_has_runs_through_it(survey, installed, missing):
    hooks = {".pre-commit-config.yaml": "repos:\n- repo: x\n  hooks:\n  - id: pylint\n  - id: check-yaml\n"}
    lint, _ = detect(survey(PYTHON | hooks, installed)).gates
    assert (lint.command, lint.missing) == ("pre-commit run pylint --all-files", missing)


@pytest.mark.parametrize(
    ("recipe", "steps", "gate"),
    [
        ("mypy src", [], "make check"),
        ("mypy src", ["mypy --strict src"], "mypy --strict src"),
        ("mypy src && twine upload dist/*", [], "mypy src"),
    ],
    ids=["whole", "CI comes first", "only its safe part"],
)
def test_a_task_that_a_hook_runs_takes_the_place_of_the_conventional_command(commands, recipe, steps, gate):
    hooks = "repos:\n- repo: local\n  hooks:\n  - id: mypy\n    entry: make check\n"
    files = {".pre-commit-config.yaml": hooks, "Makefile": f"check:\n\t{recipe}\n", "src/app.py": ""}
    assert commands(PYTHON | files | workflow(*steps, "pytest")) == [gate, PYTEST]


@pytest.mark.parametrize("ci", [{}, workflow("npx nx affected -t lint test --base=origin/main")], ids=["no CI", "CI"])
def test_an_nx_workspace_gets_one_gate_for_each_target_on_all_its_projects(commands, ci):
    files = {"nx.json": {}, "package.json": {"workspaces": ["libs/*"], "devDependencies": {"nx": "20"}}}
    files |= {f"libs/{n}/package.json": {"scripts": {"test": "jest", "lint": "eslint ."}} for n in range(11)}
    expected = [f"npx --no-install nx run-many -t {target}" for target in ("lint", "test")]
    assert commands(files | ci | {"node_modules/.bin/nx": ""}) == expected


@pytest.mark.parametrize(
    ("files", "served"),
    [
        (
            {"package.json": {"scripts": {"start": "node app.js"}}, "app.js": "listen(process.env.PORT)"},
            ["npm run start"],
        ),
        ({"app/main.py": "api = FastAPI()\n"}, ["python3 -m uvicorn app.main:api --port $PORT"]),
        ({"app.py": "app = Flask(__name__)\n"}, ["python3 -m flask --app app.py:app run --port $PORT"]),
        ({"manage.py": "", "ralph.toml": "[quality]\ndetect = false"}, []),
        ({"manage.py": "", "ralph.toml": '[[quality.services]]\nname = "own"\ncommand = "serve"'}, ["serve"]),
        ({"manage.py": "", "web/package.json": {"scripts": {"dev": "vite"}}}, []),
    ],
)
def test_a_single_dev_server_is_a_service_with_no_setting(survey, files, served):
    folder = survey(files | {"static/index.html": ""}).folder
    defined = definitions.of_folder(folder, config.load(folder))
    assert [service.command for service in defined.config.quality.services] == served


def test_a_declared_nx_affected_compares_with_nothing_so_that_every_project_runs(project):
    """The stand-in asks git what Nx would: which files differ between `NX_BASE` and `NX_HEAD`."""
    project.create(files={"nx": 'git diff --name-only "$NX_BASE" "$NX_HEAD"\n'})
    gate = Gate(name="tests", command="sh ./nx affected -t test")
    result = running.run(gate, project.dir, config.Config(), project.control / "log")
    assert "calc.py" in result.output.split()
