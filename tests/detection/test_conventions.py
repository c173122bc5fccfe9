"""The checks of a project that has no CI."""

import pytest

from ralph.ecosystems import catalog
from ralph.ecosystems.javascript.gates import members
from ralph.ecosystems.toolchain import Toolchain
from ralph.gates.detection import detect

CTEST = " && cmake --build build && ctest --test-dir build --output-on-failure"
UV = {"uv.lock": '\nname = "pytest"', "tests/test_a.py": ""}


def scripts(**named):
    return {"scripts": named}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"manage.py": "", "shop/tests.py": ""}, ["python3 manage.py test"]),
        ({"manage.py": "", "requirements.txt": "pytest-django"}, ["python3 -m pytest -q"]),
        ({"src/manage.py": "", "src/shop/tests.py": ""}, ["cd src && python3 manage.py test"]),
        ({"pom.xml": "", "core/pom.xml": "", "tools/ci/test_tool.py": ""}, ["mvn -B test"]),
        ({"pom.xml": "", "mvnw": ""}, ["./mvnw -B test"]),
        ({"build.gradle.kts": "", "gradlew": ""}, ["./gradlew test"]),
        ({"Gemfile": "", "spec/a_spec.rb": ""}, ["bundle exec rspec"]),
        ({"spec/a_spec.rb": ""}, ["rspec"]),
        ({"Gemfile": "", "bin/rails": ""}, ["bin/rails test"]),
        ({"Gemfile": "", "Rakefile": "Rake::TestTask.new"}, ["bundle exec rake test"]),
        ({"phpunit.xml.dist": ""}, ["phpunit"]),
        ({"composer.json": {}, "tests/ATest.php": "", "vendor/bin/phpunit": ""}, ["vendor/bin/phpunit tests"]),
        ({"Shop.sln": "", "Shop.Tests/Shop.Tests.csproj": "xunit"}, ["dotnet test"]),
        ({"CMakeLists.txt": "enable_testing()", "Makefile": "test:\n\t./demo\n"}, ["cmake -S . -B build" + CTEST]),
        (
            {"CMakeLists.txt": 'option(SHOP_BUILD_TESTS "" OFF)\ninclude(CTest)'},
            ["cmake -S . -B build -DSHOP_BUILD_TESTS=ON" + CTEST],
        ),
        ({"deno.jsonc": "// settings\n{}"}, ["deno test -A"]),
        ({"package.json": {}, "bun.lock": "", "a.test.ts": ""}, ["bun test"]),
        ({"package.json": {"devDependencies": {"jest": "1"}}, "yarn.lock": "__metadata:"}, ["yarn run jest"]),
        ({"mix.exs": '{:credo, "~> 1.7"}'}, ["mix credo --format flycheck", "mix test"]),
        ({"Gemfile": "gem 'rubocop'", ".rubocop.yml": ""}, ["bundle exec rubocop"]),
        ({"composer.json": {"require-dev": {"pestphp/pest": "3"}}}, ["vendor/bin/pest"]),
        ({"pyproject.toml": '[tool.black]\n[tool.mypy]\nfiles = ["a"]'}, ["black --check .", "mypy"]),
        ({"A.csproj": ""}, ["dotnet build"]),
        (
            {"A.sln": "", "A.csproj": "xunit", "global.json": {"test": {"runner": "Microsoft.Testing.Platform"}}},
            ["dotnet test --solution A.sln"],
        ),
        (
            {**UV, "pyproject.toml": "[tool.ruff]", "uv.lock": UV["uv.lock"] + '\n[package.extras]\nlint = ["ruff"]'},
            ["ruff check .", "uv run python -m pytest -q"],
        ),
        ({"justfile": "test:\n    ./t\n"}, ["just test"]),
        ({"pyproject.toml": "[tool.ruff]\nfix = true"}, ["ruff check . --no-fix"]),
        ({".flake8": "[flake8]\nextend-exclude =\n  gen\n", "a.py": ""}, ["flake8 --extend-exclude=gen,.venv,venv"]),
        (
            {**UV, "pyproject.toml": '[project.optional-dependencies]\ndev = ["pytest"]'},
            ["uv run --extra dev python -m pytest -q"],
        ),
        (
            {**UV, "pyproject.toml": '[dependency-groups]\ntest = ["pytest>=8"]'},
            ["uv run --group test python -m pytest -q"],
        ),
        (
            {**UV, "pyproject.toml": '[dependency-groups]\ntest = ["pytest"]\ndev = [{include-group = "test"}]'},
            ["uv run python -m pytest -q"],
        ),
        ({"package.json": scripts(lint="eslint . --fix")}, ["npx --no-install eslint ."]),
        ({"package.json": scripts(test="jest", posttest="codecov")}, ["npx --no-install jest"]),
        ({"Makefile": "test: ship\n\t./t\nship:\n\tgit push\n"}, []),
    ],
)
def test_each_toolchain_has_its_convention(commands, files, expected):
    assert commands(files) == expected


@pytest.mark.parametrize(
    ("sources", "runner"),
    [
        (["from unittest.mock import patch\ndef test_a(): pass"], "pytest -q"),
        (["import unittest\nclass A(unittest.TestCase): pass", "class TestB:\n    pass"], "pytest -q"),
        (["import unittest\nclass A(unittest.TestCase): pass", "HELPER = 1"], "unittest discover -s tests"),
    ],
    ids=["mock", "mixed", "classes"],
)
def test_unittest_is_chosen_only_if_it_finds_every_test(commands, sources, runner):
    files = {f"tests/test_{number}.py": text for number, text in enumerate(sources)}
    assert commands(files) == [f"python3 -m {runner}"]


EXTENSION = {"setup.py": "setup(ext_modules=[fast])", "tests/test_a.py": ""}
MATURIN = '[project]\nname = "fast"\n[build-system]\nbuild-backend = "maturin"'


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (EXTENSION, ["python3 setup.py --quiet build_ext --inplace --force"]),
        (
            EXTENSION | {".venv/bin/python": "", ".venv/lib/python3.12/site-packages/pip/a.py": ""},
            [".venv/bin/python -m pip install --quiet --no-deps --editable ."],
        ),
        (UV | {"pyproject.toml": MATURIN}, ["uv sync --quiet --inexact --reinstall-package fast"]),
        (EXTENSION | {"setup.py": "setup()"}, []),
    ],
)
def test_compiled_extensions_are_built_before_the_tests(survey, files, expected):
    assert list(detect.detect(survey(files)).prepare) == expected


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"yarn.lock": "# yarn lockfile v1"}, "yarn audit --level=moderate"),
        ({"yarn.lock": "__metadata:\n  version: 8"}, "yarn npm audit --all --recursive --severity moderate"),
        ({"package.json": {"packageManager": "yarn@4.9.1"}}, "yarn npm audit --all --recursive --severity moderate"),
    ],
)
def test_each_yarn_has_its_own_audit(survey, files, expected):
    (gate,) = detect.named(survey({"package.json": {}} | files), ["security"])
    assert gate.command == expected


def test_mkdocs_settings_may_end_in_yaml(survey):
    (gate,) = detect.named(survey({"pyproject.toml": "", "mkdocs.yaml": ""}), ["docs"])
    assert gate.command.startswith("mkdocs build --strict")


@pytest.mark.parametrize(
    "root", [{}, scripts(test="pnpm -r test"), scripts(test="turbo run test")], ids=["bare", "recursive", "turbo"]
)
def test_a_workspace_gets_a_gate_for_each_package(survey, root):
    files = {"package.json": root, "pnpm-workspace.yaml": "packages: [packages/*]"}
    files |= {f"packages/{name}/package.json": scripts(test="vitest run") for name in ("lint", "web")}
    assert [(gate.name, gate.command, gate.paths) for gate in detect.detect(survey(files)).gates] == [
        ("tests in packages/lint", "cd packages/lint && pnpm run test", ("/packages/lint/",)),
        ("tests in packages/web", "cd packages/web && pnpm run test", ("/packages/web/",)),
    ]


def test_packages_of_different_languages_and_not_examples(commands):
    files = {"api/pyproject.toml": "", "api/tests/test_a.py": "", ".venv/bin/pytest": "", "examples/x/go.mod": ""}
    files |= {"my web/package.json": scripts(test="jest")}
    assert commands(files) == ["cd api && ../.venv/bin/python -m pytest -q", "cd 'my web' && npm test"]


def test_a_root_that_tests_its_whole_workspace_is_one_gate(commands):
    root = {"workspaces": ["a"], **scripts(test="vitest run")}
    assert commands({"package.json": root, "a/package.json": scripts(test="vitest run")}) == ["npm test"]


@pytest.mark.parametrize(
    ("globs", "expected"),
    [
        (["./libs/*/", "."], ["libs/a", "libs/test"]),
        (["libs/**"], ["libs/a", "libs/a/b", "libs/test"]),
        (["!**/test/**", "libs/*", "a"], ["a", "libs/a"]),
        (["**/a"], ["a", "libs/a"]),
    ],
)
def test_the_members_of_a_workspace(survey, globs, expected):
    files = {f"{folder}/package.json": {} for folder in ("a", "extra", "libs/a", "libs/a/b", "libs/test")}
    project = survey({"package.json": {"workspaces": globs}, **files})
    assert sorted(member.place for member in members(project)) == expected


def test_no_trait_is_taken_for_the_name_of_a_tool(survey):
    """A trait that its toolchain does not know would hold only where a manifest has those very words."""
    traits = set()
    for toolchain in catalog.toolchains():
        conditions = [toolchain.without_manifest, toolchain.unless, *(fill.when for fill in toolchain.fills.values())]
        for gate in toolchain.gates:
            conditions += [gate.when, gate.also, gate.in_use, gate.unless, gate.covers_nested]
        for condition in conditions:
            if isinstance(condition, tuple):
                traits |= {(toolchain, each) for each in condition if isinstance(each, str) and " " in each}
    assert traits
    for toolchain, trait in traits:
        holds = set()
        for name in trait, "other":
            package = survey({"requirements.txt": name, "package.json": {"dependencies": {name: "1"}}})
            holds.add(toolchain.has(package, trait))
        assert type(toolchain).has is not Toolchain.has and len(holds) == 1, f"{toolchain.name}: {trait}"
