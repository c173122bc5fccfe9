"""Each check that was certain to run still is, wherever it is written."""

import json

import pytest
import yaml

CI = ".github/workflows/ci.yml"


def workflow(*steps, **job):
    listed = [{"run": step} if isinstance(step, str) else step for step in steps]
    return "on: push\n" + yaml.safe_dump({"jobs": {"a": {"steps": listed, **job}}})


PLACES = {
    CI: workflow,
    ".gitlab-ci.yml": lambda script: yaml.safe_dump({"a": {"script": [script]}}),
    ".travis.yml": lambda script: yaml.safe_dump({"script": [script]}),
    "Makefile": lambda script: f"test:\n\t{script.replace('$', '$$')}\n",
    "justfile": lambda script: f"test:\n    {script}\n",
    "package.json": lambda script: json.dumps({"scripts": {"test": script}}),
    "composer.json": lambda script: json.dumps({"scripts": {"test": script}}),
    "pyproject.toml": lambda script: f"[tool.poe.tasks]\ntest.shell = {json.dumps(script)}\n",
    "scripts/test.sh": lambda script: f"set -e\n{script}\n",
    ".husky/pre-push": lambda script: f"{script}\n",
}
UNCERTAIN = [
    'if [ -n "$NIGHTLY" ]; then pytest; fi',
    'if [ -z "$NIGHTLY" ]; then echo no; else pytest; fi',
    '[ -z "$NIGHTLY" ] || pytest',
    '[ -n "$NIGHTLY" ] && pytest\necho done',
    '[ -n "$NIGHTLY" ] || exit 0\npytest',
    'case "$MODE" in full) pytest ;; esac',
    "for each in $SUITES; do pytest; done",
    "while false; do pytest; done",
    "unused() { pytest; }",
    "pytest() { :; }\npytest",
    "if pytest; then echo ok; fi",
    "! pytest",
    "pytest &",
    "pytest | cat",
    "pytest | tee log",
    "pytest || echo exit 1",
    "pytest || { echo failed; exit; }",
    "pytest && echo ok\necho done",
    "set +e\npytest\necho done",
    "trap 'exit 0' EXIT\npytest",
    "export PYTEST_ADDOPTS=--co\npytest",
    "cd tests && pytest",
    "pushd tests\npytest",
    "pytest > log -k none",
    "echo pytest",
    "cat <<END\npytest\nEND",
    "out=$(pytest) || true",
    "sh -c 'pytest || true'",
    "timeout 1 pytest --version",
]
CERTAIN = [
    "echo start\npytest\necho done",
    "pytest || exit 1",
    "pytest || { echo failed; exit 2; }",
    "die() { echo $1; exit 1; }\npytest || die failed",
    "if ! pytest; then echo failed; exit 1; fi",
    'run() { echo "$*"; "$@"; }\nrun pytest',
    "RUNNER=pytest\n$RUNNER",
    "set -o pipefail\npytest 2>&1 | tee log",
    "(pytest)",
    "pushd tests\npopd\npytest",
    "for tool in mypy pytest; do $tool; done",
    'if [ -n "$NIGHTLY" ]; then mypy; fi\npytest',
    "[ -f setup.py ] || exit 1\npytest",
    "uv run \\\n  pytest # all of them",
]


@pytest.mark.parametrize("path", PLACES)
def test_a_check_may_not_become_conditional_in_any_place(trees, path):
    write = PLACES[path]
    said = trees.said({path: write("pytest")}, {path: write(UNCERTAIN[0])})
    assert '`if [ -n "$NIGHTLY" ]` can keep `pytest`' in said


@pytest.mark.parametrize("script", UNCERTAIN)
def test_a_check_that_is_no_longer_certain_is_refused(trees, script):
    (finding,) = trees.check({CI: workflow("pytest")}, {CI: workflow(script)})
    assert finding.key == ("check-weakened", CI, "pytest")


@pytest.mark.parametrize("script", CERTAIN)
def test_a_check_that_is_still_certain_passes(trees, script):
    assert trees.said({CI: workflow("pytest")}, {CI: workflow(script)}) == ""


def test_a_conditional_of_make_counts_too(trees):
    said = trees.said({"Makefile": "test:\n\tpytest\n"}, {"Makefile": "test:\nifdef NIGHTLY\n\tpytest\nendif\n"})
    assert "`ifdef NIGHTLY` can keep `pytest`" in said


def test_a_condition_around_steps_of_circleci_counts_too(trees):
    steps = [{"run": "pytest"}]
    guarded = [{"when": {"condition": "<< pipeline.parameters.full >>", "steps": steps}}]
    path = ".circleci/config.yml"
    before, after = ({path: json.dumps({"jobs": {"a": {"steps": each}}})} for each in (steps, guarded))
    assert "pipeline.parameters.full >>` can keep `pytest`" in trees.said(before, after)


def test_a_condition_that_yaml_merges_in_counts_too(trees):
    before = {".woodpecker.yml": "rare: &rare {when: {event: tag}}\nsteps:\n- commands: [pytest]\n"}
    assert "`when: {event: tag}` can keep" in trees.said(before, {".woodpecker.yml": ("- ", "- <<: *rare\n  ")})


def test_a_check_may_lose_its_condition(trees):
    assert trees.said({CI: workflow(UNCERTAIN[0])}, {CI: workflow("pytest")}) == ""


@pytest.mark.parametrize(("recipe", "passes"), [("pytest", True), ("-pytest", False), ("pytest -k a", False)])
def test_a_check_may_move_from_ci_into_a_makefile(trees, recipe, passes):
    change = {CI: workflow("make test"), "Makefile": f"test:\n\t{recipe}\n"}
    assert (trees.check({CI: workflow("pytest")}, change) == []) is passes


def test_a_script_may_be_written_out_in_ci(trees):
    before = {CI: workflow("npm test"), "package.json": PLACES["package.json"]("jest")}
    assert trees.said(before, {CI: workflow("npx jest")}) == ""


@pytest.mark.parametrize(("args", "passes"), [("--target-version=py310", True), ("--exit-zero", False)])
def test_a_hook_may_aim_at_a_newer_version(trees, args, passes):
    hooks = "repos:\n- repo: x\n  hooks:\n  - id: ruff\n    args: [{}]\n"
    before, after = ({".pre-commit-config.yaml": hooks.format(each)} for each in ("--target-version=py39", args))
    assert (trees.check(before, after) == []) is passes


def test_a_release_may_be_built_in_another_way(trees):
    path = ".github/workflows/release.yml"
    assert trees.said({path: workflow("python setup.py sdist --format=zip")}, {path: workflow("python -m build")}) == ""


@pytest.mark.parametrize("tests", ["uv run -p ${{ matrix.v }} pytest", "hatch run +py=${{ matrix.v }} test:all"])
def test_a_matrix_may_move_on_to_newer_versions(trees, tests):
    def with_versions(old, new):
        steps = tests, {"run": "mypy", "if": f"matrix.v == '{new}'"}
        return workflow(*steps, strategy={"matrix": {"v": [old, new]}})

    assert trees.said({CI: with_versions("3.9", "3.12")}, {CI: with_versions("3.10", "3.13")}) == ""


def test_a_check_may_not_move_to_a_workflow_that_no_change_starts(trees):
    change = {CI: workflow("mypy"), ".github/workflows/night.yml": workflow("pytest").replace("push", "schedule")}
    assert "no push or pull request" in trees.said({CI: workflow("mypy", "pytest")}, change)


@pytest.mark.parametrize(
    ("old", "new", "passes"),
    [
        ("make test", "make -n test", False),
        ("make test", "make -i test", False),
        ("pytest", "make --dry-run test", False),
        ("make test", "make test RUNNER=true", False),
        ("make all", "make all RUNNER=true", False),
        ("make all test", "make all test RUNNER='echo pytest'", False),
        ("make all", "make all VERBOSE=1", True),
        ("make test", "make -C . -j4 test", True),
        ("npm test", "npm test --version", False),
        ("tox", "tox --notest", False),
        ("tox", "tox -e py", True),
        ("tox -e py", "tox -e py -- tests/test_one.py", False),
        ("tox -e py -- tests", "tox -v -e py -- tests", True),
        ("nox -s tests", "nox -s tests -- tests/test_one.py", False),
        ("composer test", "composer test tests/OneTest.php", False),
        ("deno task test", "deno task test one_test.ts", False),
        ("make test", "make test all -j 4", True),
        ("pre-commit run -a", "pre-commit run", False),
        ("pre-commit run -a", "prek run --all-files", True),
    ],
)
def test_an_argument_of_a_task_runner_may_not_keep_its_task_from_running(trees, old, new, passes):
    files = {
        "Makefile": "RUNNER = pytest\nall: test\ntest:\n\t$(RUNNER)\n",
        "tox.ini": "[testenv]\ncommands = pytest {posargs}\n",
        "noxfile.py": "@nox.session\ndef tests(session):\n    session.run('pytest', *session.posargs)\n",
        "composer.json": PLACES["composer.json"]("phpunit"),
        "deno.json": json.dumps({"tasks": {"test": "deno test"}}),
    }
    files |= {"package.json": PLACES["package.json"]("jest"), ".pre-commit-config.yaml": "- id: ruff\n"}
    assert (trees.check(files | {CI: workflow(old)}, {CI: workflow(new)}) == []) is passes


def test_the_scripts_of_a_fixture_are_no_checks_of_the_project(trees):
    path = "tests/fixtures/app/package.json"
    said = trees.said({path: PLACES["package.json"]("jest")}, {path: PLACES["package.json"]("true")})
    assert "`jest`" not in said


@pytest.mark.parametrize("path", PLACES)
def test_a_file_may_be_saved_with_windows_line_ends(trees, path):
    text = PLACES[path]("pytest")
    assert trees.said({path: text}, {path: text.replace("\n", "\r\n")}) == ""
