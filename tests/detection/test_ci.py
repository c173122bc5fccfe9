"""The checks that a project's CI runs."""

import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from ralph.commands import shell
from ralph.commands.survey import Survey
from ralph.gates.detection.detect import detect

PYTHON = {"pyproject.toml": "", "tests/unit/test_a.py": "", "tests/live/test_b.py": ""}
UNIT = "python3 -m pytest tests/unit"
USUAL = "python3 -m pytest -q"
WORKFLOW = ".github/workflows/ci.yml"


def workflow(*steps, on="[push]", **job):
    listed = [{"run": step} if isinstance(step, str) else step for step in steps]
    return {WORKFLOW: f"on: {on}\n" + yaml.safe_dump({"jobs": {"check": {"steps": listed, **job}}})}


def package(**scripts):
    return {"package.json": {"scripts": scripts}}


ALIASES = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 20}]\n" for n in range(9))
GITLAB = """
include: [{local: /ci/base.yml}]
.flags: &flags {variables: {MODE: strict}}
unit: {extends: .base, <<: *flags, script: [!reference [.base, enter], pytest tests/unit]}
wobbly: {script: [mypy .], allow_failure: true}
release: {script: [ruff check .], only: [tags]}
"""
CIRCLECI = """
commands:
  check: {parameters: {what: {type: string}}, steps: [{run: pytest << parameters.what >>}]}
jobs:
  unit: {steps: [checkout, {check: {what: tests/unit}}]}
  unused: {steps: [{run: mypy .}]}
workflows: {all: {jobs: [unit]}}
"""
INCLUDING = {
    ".gitlab-ci.yml": "include: base.yml\nvariables: {B: b}\nunit: {script: [pytest tests/unit]}",
    "base.yml": "variables: {A: a}",
}
REUSING = {
    WORKFLOW: "on: push\njobs: {a: {uses: ./called.yml, with: {what: tests/unit}}}",
    "called.yml": "on: {workflow_call: {inputs: {tool: {default: pytest}}}}\n"
    "jobs: {b: {steps: [{run: '${{ inputs.tool }} ${{ inputs.what }}'}]}}",
}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (workflow("pip install -e .", "pytest tests/unit"), [UNIT]),
        ({WORKFLOW: "\ufeff" + workflow("pytest tests/unit")[WORKFLOW].replace("\n", "\r\n")}, [UNIT]),
        ({".gitea/workflows/a.yaml": workflow("pytest tests/unit")[WORKFLOW]}, [UNIT]),
        ({".gitlab-ci.yml": GITLAB, "ci/base.yml": ".base: {enter: [echo hi]}"}, [f"MODE=strict {UNIT}"]),
        (INCLUDING, [f"A=a B=b {UNIT}"]),
        (REUSING, [UNIT]),
        ({".circleci/config.yml": CIRCLECI}, [UNIT]),
        (workflow("pytest tests/unit --cov=shop --cov-report xml --splits ${{ inputs.n }}"), [UNIT]),
        (workflow("coverage run -p -m pytest tests/unit 2>&1 | tee log"), [UNIT]),
        (workflow({"run": "pytest tests/unit", "env": {"APP": "test", "FORCE_COLOR": 1}}), [f"APP=test {UNIT}"]),
        (
            workflow("${{ matrix.do }} .", strategy={"matrix": {"do": ["mypy", "ruff check"]}}),
            ["ruff check .", "mypy .", USUAL],
        ),
        (workflow("ruff check --output-format=github .\npytest tests/unit"), ["ruff check .", UNIT]),
        (workflow({"uses": "./act"}) | {"act/action.yml": "runs: {steps: [{run: pytest tests/unit}]}"}, [UNIT]),
        (
            workflow("pytest tests/unit", "pytest -x tests/unit", "pytest tests/live"),
            [UNIT, "python3 -m pytest tests/live"],
        ),
        (workflow("py.test tests/unit", "flake8"), ["flake8 --extend-exclude=.venv,venv", UNIT]),
        (workflow("pytest tests/unit", "flake8 tests"), ["flake8 tests", UNIT]),
        # What CI does not hold a change to.
        (workflow("pytest tests/unit", on="{schedule: []}"), [USUAL]),
        (workflow("pytest tests/unit", on="{push: {tags: [v1]}}"), [USUAL]),
        (workflow("pytest tests/unit", **{"runs-on": "windows-latest"}), [USUAL]),
        (workflow({"run": "mypy .", "continue-on-error": True}, "ruff check . || true"), [USUAL]),
        ({WORKFLOW: "jobs: [unclosed"}, [USUAL]),
        ({WORKFLOW: ALIASES + "on: push\njobs: {a: {if: *a9}}"}, [USUAL]),
        # A linter that is set up is imposed only if CI, or a hook, runs it.
        (workflow("pytest tests/unit") | {"ruff.toml": ""}, [UNIT]),
        (
            workflow("pytest tests/unit", {"uses": "astral-sh/ruff-action@v3"}) | {"ruff.toml": ""},
            ["ruff check .", UNIT],
        ),
        (
            workflow("pre-commit run -a", "pytest tests/unit") | {".pre-commit-config.yaml": "- id: ruff"},
            ["ruff check .", UNIT],
        ),
    ],
)
def test_the_commands_of_a_workflow(commands, files, expected):
    assert commands(PYTHON | files) == expected


TOX = """
[tox]
envlist = py{311,312}, style
[testenv]
commands = pytest {posargs:tests/unit}
[testenv:style]
commands = flake8
"""
RAKEFILE = "RSpec::Core::RakeTask.new\nRuboCop::RakeTask.new\ntask default: %i[spec rubocop]"
NOX = '@nox.session\ndef tests(session):\n    session.install(".")\n    session.run("pytest", "tests/unit")\n'


@pytest.mark.parametrize(
    ("command", "files", "installed", "expected"),
    [
        ("make ci", {"Makefile": "ci: a b\na:\n\truff check .\nb:\n\t@pytest\n"}, "", ["make a", "make b"]),
        ("make ci", {"Makefile": "T = tests/unit\nci:\n\tpytest $(T)\n\ttwine upload x\n"}, "", [UNIT]),
        ("make ci", {"Makefile": "ci: ci\n\tpytest\n"}, "", ["make ci"]),
        ("just ci", {"justfile": "ci: tidy\n    pytest tests/unit\ntidy:\n    black .\n"}, "", [UNIT]),
        ("tox", {"tox.ini": TOX}, "tox", ["tox -e style", "tox -e py"]),
        ("tox -e py${{ matrix.python }}", {"tox.ini": TOX}, "", [UNIT]),
        ("tox -e 3.12", {"tox.toml": '[env_run_base]\ncommands = [["pytest", "tests/unit"]]'}, "", [UNIT]),
        (
            "tox -e py,next",
            {"tox.ini": TOX + "[testenv:next]\nignore_outcome = True\ncommands = pytest -W error"},
            "",
            [UNIT],
        ),
        (
            "tox",
            {"tox.ini": "[testenv]\ncommands = pytest --doctest-modules {envsitepackagesdir}/shop {env:MORE}"},
            "",
            ["python3 -m pytest --doctest-modules shop"],
        ),
        ("coverage run -p --source shop -m pytest tests/unit", {}, "", [UNIT]),
        ("nox -s tests-3.12", {"noxfile.py": NOX}, "nox", ["nox -s tests"]),
        ("nox", {"noxfile.py": NOX}, "", [UNIT]),
        ("./ci.sh", {"ci.sh": "set -e\npytest tests/unit\n"}, "", ["./ci.sh"]),
        ("./ci.sh", {"ci.sh": 'pytest tests/unit\nif [ "$TAG" ]; then\n  git push\nfi\n'}, "", [UNIT]),
        ("python check.py", {"check.py": 'run(["pytest"])\nrun(["ruff", "check", "--fix"])'}, "", [USUAL]),
    ],
)
def test_scripts_are_followed(commands, command, files, installed, expected):
    assert commands(PYTHON | workflow(command) | files, installed) == expected


@pytest.mark.parametrize(
    ("command", "files", "expected"),
    [
        (
            "npm run ci",
            package(ci="npm run lint && npm test", lint="eslint .", test="jest"),
            ["npm run lint", "npm test"],
        ),
        ("npm run ci", package(ci="run-p check:*", **{"check:a": "tsc --noEmit"}), ["npm run check:a"]),
        (
            "npm run ci",
            package(
                preci="npm run clean",
                clean="rimraf dist",
                ci="concurrently -k npm:test npm:lint",
                lint="eslint .",
                test="jest",
            ),
            ["npm run lint", "npm test"],
        ),
        ("npm run tidy", package(tidy="prettier --write ."), ["npx --no-install prettier . --check"]),
        ("npm run build", package(build="vite build"), ["npm run build"]),
        ("mvn -B clean install", {"pom.xml": ""}, ["mvn -B verify"]),
        ("mvn --update-snapshots verify", {"pom.xml": ""}, ["mvn --update-snapshots verify"]),
        ("pnpm run '/^test:.*/'", package(**{"test:a": "jest", "test:b": "jest -u"}), ["pnpm run test:a"]),
        ("mvn -B test deploy", {"pom.xml": ""}, ["mvn -B test"]),
        ("mvn package -DskipTests", {"pom.xml": ""}, ["mvn -B test"]),
        ("dotnet test --no-build -c Release", {"A.sln": ""}, ["dotnet test -c Release"]),
        ("cargo fmt\ncargo test --features x\ncargo test", {"Cargo.toml": ""}, ["cargo test"]),
        (
            "bundle exec rake",
            {
                "Gemfile": "",
                "Rakefile": RAKEFILE,
            },
            ["bundle exec rake rubocop", "bundle exec rake spec"],
        ),
        (
            "composer ci",
            {"composer.json": {"scripts": {"ci": ["@fix", "@unit"], "fix": "php-cs-fixer fix", "unit": "phpunit"}}},
            ["composer unit"],
        ),
        (
            "cmake -B /tmp/b -DSHOP_TESTING=ON -DWITH_ASAN=ON\ncd /tmp/b && make && make test",
            {"CMakeLists.txt": "enable_testing()", "Makefile": "test:\n\t./demo"},
            [
                "cmake -S . -B build -DSHOP_TESTING=ON && cmake --build build"
                " && ctest --test-dir build --output-on-failure"
            ],
        ),
    ],
)
def test_other_toolchains(commands, command, files, expected):
    assert commands(workflow(command) | files) == expected


def test_a_formatter_that_the_lint_script_runs_is_no_second_gate(commands):
    files = package(lint="eslint . && prettier -c src test", fix="prettier -w src test")
    files |= {"src/a.js": "", "test/a.js": "", "node_modules/.bin/prettier": ""}
    assert commands(files | workflow("npm run lint", "npm run fix")) == ["npm run lint", "node --test"]


def test_folders_and_preparing_steps(survey):
    steps = "npm ci", "npx prisma generate", "npm run build", "npm test", "cd ../api && go test -race ./..."
    files = workflow(*steps, defaults={"run": {"working-directory": "web"}})
    files |= {"web/package.json": {"scripts": {"build": "tsc", "test": "jest"}}, "api/go.mod": ""}
    found = detect(survey(files))
    assert [(gate.name, gate.command, gate.paths) for gate in found.gates] == [
        ("tests in web", "cd web && npm test", ("/web/",)),
        ("tests in api", "cd api && go test -race ./...", ("/api/",)),
    ]
    assert found.prepare == ("cd web && npx --no-install prisma generate", "cd web && npm run build")


@pytest.mark.parametrize(
    "step",
    [
        {"run": "npm test", "env": {"STRIPE": "${{ secrets.STRIPE }}"}},
        {"run": "npm test -- --key=${{ secrets.KEY }}"},
        {"run": "STRIPE=$STRIPE_API_KEY npm test"},
    ],
)
def test_tests_that_need_a_secret_do_not_come_back_by_convention(survey, step):
    found = detect(survey(workflow(step) | package(test="jest")))
    assert found.gates == ()
    assert {each.reason for each in found.left_out} == {"needs a secret"}


def test_a_broken_workflow_is_reported(survey):
    found = detect(survey({WORKFLOW: "jobs:\n\ta: b", ".gitlab-ci.yml": "# nothing yet\n"}))
    assert [each.command for each in found.left_out] == [WORKFLOW]


def test_a_secret_for_the_ci_s_own_tools_is_no_obstacle(commands):
    files = workflow("npm test", env={"CODECOV_TOKEN": "${{ secrets.CODECOV_TOKEN }}"})
    assert commands(files | package(test="jest")) == ["npm test"]


def test_containers_are_reported_and_their_addresses_left_out(survey):
    files = workflow("pytest tests/unit", services={"postgres": {}}, env={"DB_HOST": "postgres", "APP_ENV": "test"})
    found = detect(survey(PYTHON | files))
    assert (found.gates[0].command, found.containers) == (f"APP_ENV=test {UNIT}", ("postgres",))


def test_a_script_is_read_as_the_shell_would():
    script = """A="x y"
cat <<TEXT
no command
TEXT
(cd web && B=1 t $A \\
  z) # no
u "a;b" > out
if v; then w; fi
x || exit 1"""
    assert [(call.text, call.place, call.env, call.is_certain) for call in shell.calls(script)] == [
        ("cat", "", (), True),
        ("t x y z", "web", (("B", "1"),), True),
        ('u "a;b"', "", (), True),
        ("v", "", (), False),
        ("w", "", (), False),
        ("x", "", (), True),
        ("exit 1", "", (), False),
    ]


PIECES = "make tox nox npm pnpm just rake run test -e -C -r cd .. $X ${{ }} \" ' ( ) && || if fi uv pytest sh"
NAMES = "jobs steps run script env uses with strategy matrix include extends << workflows a"
WORDS = st.sampled_from([*PIECES.split(), "\n"])
KEYS = st.sampled_from(NAMES.split())
NODES = st.recursive(WORDS, lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner), max_leaves=6)


@settings(max_examples=40)
@given(st.lists(WORDS, max_size=8).map(" ".join), NODES)
def test_no_file_makes_detection_fail(tmp_path_factory, command, node):
    job = {"steps": [{"run": command}, node], "script": command, "env": node, "strategy": node}
    files = dict.fromkeys(["Makefile", "justfile", "tox.ini", "Rakefile", "package.json"], f"test:\n\t{command}")
    for name in WORKFLOW, ".gitlab-ci.yml", ".circleci/config.yml":
        files[name] = json.dumps({"on": "push", "jobs": {"a": job, "b": node}, "c": job, "include": node})
    found = detect(Survey(tmp_path_factory.getbasetemp(), files.keys, lambda path: files.get(path, "").encode()))
    assert len({gate.name for gate in found.gates}) == len(found.gates)
