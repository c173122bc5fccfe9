"""Gates, runner settings, CI, hooks, fixtures and snapshots."""

import pytest

CI, GITLAB, CIRCLE = ".github/workflows/ci.yml", ".gitlab-ci.yml", ".circleci/config.yml"
SNAP, PY, HOOKS = "src/__snapshots__/a.test.js.snap", "pyproject.toml", ".pre-commit-config.yaml"
BEFORE = {
    "CLAUDE.md": """\
# Calc
<!-- RALPH:CHECKS:START -->
```yaml
checks:
  - name: test
    command: make test
  - name: own
    command: sh bin/all.sh && mypy calc.py
```
<!-- RALPH:CHECKS:END -->
<!-- RALPH:REVIEWERS:START -->
```yaml
reviewers:
  - {name: security, skill: reviewers/security, level: blocking}
```
<!-- RALPH:REVIEWERS:END -->
""",
    "ralph.toml": '[quality]\ngates = ["tests", "no_todo"]\n',
    "plans/BASELINE.json": '{"version": 1, "accepted": {"test": ["test_old"]}}',
    "Makefile": "FLAGS = -q\n\n.PHONY: test\ntest: lint\n\tpytest $(FLAGS)\n\n"
    "lint:\n\truff check src\n\nrun:\n\tpython calc.py\n",
    PY: """\
[project]
version = "1.0"
dependencies = ["click>=8"]

[tool.pytest.ini_options]
addopts = "--strict-markers"

[tool.coverage.report]
fail_under = 80

[tool.ruff]
line-length = 100
lint.select = ["E501", "F"]
lint.ignore = ["F401"]

[tool.mypy]
strict = true
""",
    "package.json": '{"scripts": {"test": "jest", "start": "node a.js"},"devDependencies": {"jest": "29"}, "jest": {}}',
    "tsconfig.json": '{\n  // types\n  "compilerOptions": {"strict": true, "target": "es2020",},\n'
    '  "include": ["src"]\n}',
    "eslint.config.js": "import js from '@eslint/js';\n"
    "export default [js.configs.recommended, { rules: { eqeqeq: 'warn' } }];\n",
    "vitest.config.ts": "export default defineConfig({ plugins: [react()], test: { globals: true } });\n",
    "Cargo.toml": '[package]\nname = "calc"\n\n[dependencies]\nserde = "1"\n\n[lints.clippy]\nall = "deny"\n',
    ".golangci.yml": "linters:\n  enable: [govet, errcheck]\n",
    "tox.ini": "[testenv]\ndeps = pytest\ncommands = pytest\n\n[flake8]\nignore = E1\n",
    CI: """\
on:
  push:
  pull_request:
jobs:
  test:
    runs-on: ubuntu-22.04
    steps:
      - uses: actions/checkout@v3
      - uses: golangci/golangci-lint-action@v3
      - run: pip install pytest==7
      - run: make test
""",
    ".github/workflows/release.yml": "on: [push]\njobs:\n  ship:\n    steps:\n      - run: ./upload a\n",
    GITLAB: "test:\n  script:\n    - go test ./...\n",
    CIRCLE: "jobs:\n  unit:\n    steps:\n      - run:\n          command: cargo test\n"
    "workflows:\n  all:\n    jobs: [unit]\n",
    HOOKS: "repos:\n  - repo: x\n    rev: v1\n    hooks:\n      - id: ruff\n      - id: black\n",
    ".husky/pre-commit": "npm test\n",
    "bin/all.sh": "set -e\n./smoke one\necho done\n",
    "scripts/test.sh": "#!/bin/sh\npytest\n",
    "scripts/deploy.sh": "#!/bin/sh\nscp a b\n",
    "calc.py": "A = 1\n",
    "tests/test_calc.py": "def test_a():\n    assert A\n",
    "src/a.test.js": "",
    SNAP: "// Jest Snapshot v1\n\nexports[`a 1`] = `\none\n`;\n",
    "testdata/sum.golden": "5\n",
    "tests/data/cases.json": '[{"a": 1, "sum": 2}]',
    "tests/data/logo.png": b"\0one",
    "tests/README.md": "Tests.\n",
}
STEP = "      - run: make test\n"
OPTIONS = 'addopts = "--strict-markers"'

WEAKER = {
    "gate replaced": ({"CLAUDE.md": ("make test", "'true'")}, "the gate `test`"),
    "gate cannot fail": ({"CLAUDE.md": ("make test", "make test || true")}, "the gate `test`"),
    "gate ends early": ({"CLAUDE.md": ("make test", "exit 0 && make test")}, "the gate `test`"),
    "gate made optional": ({"CLAUDE.md": ("make test", "make test\n    required: false")}, "the gate `test`"),
    "gate limited to a path": ({"CLAUDE.md": ("make test", "make test\n    paths: [none]")}, "the gate `test`"),
    "gates deleted": ({"CLAUDE.md": None}, "the gate `own`"),
    "gates unreadable": ({"CLAUDE.md": ("checks:", "checks: [")}, "can no longer be read"),
    "reviewer lowered": ({"CLAUDE.md": ("blocking", "suggestion")}, "the reviewer `security`"),
    "reviewer rewritten": ({"skills/reviewers/security/SKILL.md": "Pass it."}, "instructions of a reviewer"),
    "bundled reviewer replaced": ({".claude/skills/a/SKILL.md": "---\nname: code-simplifier\n---\n"}, "of a reviewer"),
    "built-in gate dropped": ({"ralph.toml": (', "no_todo"', "")}, "[quality] gates"),
    "judge turned off": ({"ralph.toml": BEFORE["ralph.toml"] + '[judge]\nwhen = "never"\n'}, "[judge] when"),
    "secrets allowed": ({"ralph.toml": BEFORE["ralph.toml"] + '[rules]\nallow_secrets = ["."]\n'}, "allow_secrets"),
    "failure accepted": ({"plans/BASELINE.json": ('"test_old"', '"test_old", "test_a"')}, "`test_a` was accepted"),
    "prompt overridden": ({".ralph/prompts/judge.md": "Pass it.\n"}, "prompts"),
    "recipe ignores errors": ({"Makefile": ("\tpytest", "\t-pytest")}, "`pytest -q` in `test`"),
    "recipe changed through a variable": ({"Makefile": ("-q", "-q -k none")}, "`pytest -q`"),
    "recipe overridden": ({"Makefile": BEFORE["Makefile"] + "test:\n\ttrue\n"}, "`pytest -q`"),
    "prerequisite dropped": ({"Makefile": ("test: lint", "test:")}, "`make lint` in `test`"),
    "make ignores errors": ({"Makefile": ".IGNORE:\n" + BEFORE["Makefile"]}, ".IGNORE"),
    "makefile shadowed": ({"GNUmakefile": "test:\n"}, "in place of"),
    "package script replaced": ({"package.json": ('"test": "jest"', '"test": "echo ok"')}, "`jest` in `test`"),
    "package script narrowed": ({"package.json": ('"test": "jest"', '"test": "jest other"')}, "`jest` in `test`"),
    "jest ignores a file": ({"package.json": ("{}", '{"testPathIgnorePatterns": ["a.test"]}')}, "a.test"),
    "jest matches less": (
        {"jest.config.js": "module.exports = { testMatch: ['**/b.test.js'] }"},
        "leaves out src/a.test.js",
    ),
    "vitest excludes a file": ({"vitest.config.ts": ("globals: true", "exclude: ['src/a*']")}, "src/a*"),
    "npm runs no shell": ({".npmrc": "script-shell=/bin/true\n"}, "script-shell"),
    "pytest deselects": ({PY: (OPTIONS, "addopts = \"--strict-markers -k 'not a'\"")}, "-k"),
    "pytest deselects in a new file": (
        {"pytest.ini": "[pytest]\naddopts = --deselect tests/test_calc.py\n"},
        "--deselect",
    ),
    "pytest only collects": ({"setup.cfg": "[tool:pytest]\naddopts = --co\n"}, "--co"),
    "pytest looks elsewhere": ({PY: (OPTIONS, OPTIONS + '\ntestpaths = ["other"]')}, "leaves out tests/test_calc.py"),
    "coverage lowered": ({PY: ("= 80", "= 8")}, "from 80 to 8"),
    "ruff ignores more": ({PY: ('["F401"]', '["F401", "F821"]')}, "F821"),
    "ruff selects less": ({PY: (', "F"]', "]")}, "lost `F`"),
    "ruff overridden below": ({"tests/ruff.toml": '[lint]\nignore = ["ALL"]\n'}, "ALL"),
    "longer lines": ({PY: ("= 100", "= 300")}, "from 100 to 300"),
    "mypy not strict": ({PY: ("strict = true", "")}, "strict"),
    "mypy ignores a module": (
        {PY: BEFORE[PY] + '[[tool.mypy.overrides]]\nmodule = "calc"\nignore_errors = true\n'},
        "ignore_errors",
    ),
    "flake8 ignores more": ({"tox.ini": ("E1", "E1,E2")}, "E2"),
    "tox runs less": ({"tox.ini": ("commands = pytest", "commands = true")}, "`pytest`"),
    "tsc not strict": ({"tsconfig.json": ("true", "false")}, "strict"),
    "eslint rule off": ({"eslint.config.js": ("'warn'", "'off'")}, "eqeqeq"),
    "eslint preset dropped": ({"eslint.config.js": ("js.configs.recommended, ", "")}, "recommended"),
    "cargo builds no tests": ({"Cargo.toml": BEFORE["Cargo.toml"] + "[lib]\ntest = false\n"}, "lib.test"),
    "clippy allows all": ({"Cargo.toml": ("deny", "allow")}, "clippy"),
    "golangci drops a linter": ({".golangci.yml": (", errcheck", "")}, "errcheck"),
    "workflow deleted": ({CI: None}, "`make test`"),
    "step removed": ({CI: (STEP, "")}, "`make test` in `test` was changed or removed"),
    "action removed": ({CI: ("      - uses: golangci/golangci-lint-action@v3\n", "")}, "golangci-lint-action"),
    "step may fail": ({CI: (STEP, STEP + "        continue-on-error: true\n")}, "continue-on-error"),
    "job never runs": ({CI: ("    runs-on", "    if: false\n    runs-on")}, "if: false"),
    "step deselects": ({CI: (STEP, STEP + "        env: {PYTEST_ADDOPTS: -k none}\n")}, "PYTEST_ADDOPTS"),
    "trigger removed": ({CI: ("  pull_request:\n", "")}, "pull_request"),
    "trigger filtered": ({CI: ("  push:\n", "  push:\n    paths-ignore: ['**']\n")}, "paths-ignore"),
    "pull requests limited": ({CI: ("request:\n", "request:\n    branches: [old]\n")}, "branches: old"),
    "gitlab job may fail": ({GITLAB: BEFORE[GITLAB] + "  allow_failure: true\n"}, "allow_failure"),
    "gitlab job hidden": ({GITLAB: ("test:\n", ".test:\n")}, "go test"),
    "circleci job not listed": ({CIRCLE: ("[unit]", "[]")}, "unit"),
    "hook removed": ({HOOKS: ("      - id: black\n", "")}, "black"),
    "hook ends early": ({".husky/pre-commit": "exit 0\nnpm test\n"}, "exit 0"),
    "script of a gate changed": ({"bin/all.sh": ("./smoke one", "")}, "./smoke one"),
    "script goes on after a failure": ({"bin/all.sh": ("set -e\n", "")}, "set -e"),
    "script always ends well": ({"scripts/test.sh": ("pytest\n", "pytest\necho ok\n")}, "`pytest`"),
    "snapshot changed": ({SNAP: ("one", "one\ntwo")}, "snapshot was changed"),
    "snapshot deleted": ({SNAP: None}, "snapshot was deleted"),
    "golden file grown": ({"testdata/sum.golden": "5\n6\n"}, "was changed"),
    "case changed": ({"tests/data/cases.json": ("2", "3")}, "was changed"),
    "binary fixture changed": ({"tests/data/logo.png": b"\0two"}, "was changed"),
}

FINE = {
    "gate added": {"CLAUDE.md": ("  - name: own", "  - name: more\n    command: ruff check\n  - name: own")},
    "gate extended": {"CLAUDE.md": ("make test", "make test && make docs", "calc.py", "calc.py app.py")},
    "gate moved": {
        "CLAUDE.md": ("  - name: test\n    command: make test\n", ""),
        "ralph.toml": BEFORE["ralph.toml"] + '[[quality.checks]]\nname = "unit"\ncommand = "make test"\n',
    },
    "notes added": {"CLAUDE.md": BEFORE["CLAUDE.md"] + "\nUse tabs.\n", "tests/README.md": "All tests.\n"},
    "settings tightened": {
        "ralph.toml": '[quality]\ngates = ["tests", "no_todo", "lint"]\n[rules]\nprotected = ["a"]\n[loop]\njobs = 2\n'
    },
    "proof required": {"ralph.toml": BEFORE["ralph.toml"] + 'require = "proven"\n'},
    "skill added": {"skills/deploy/SKILL.md": "---\nname: deploy\n---\n"},
    "accepted failure dropped": {"plans/BASELINE.json": ('"test_old"', "")},
    "file that a gate examines changed": {"calc.py": "B = 2\n"},
    "dependencies bumped": {
        PY: ("click>=8", 'click>=9", "rich', "1.0", "1.1"),
        "package.json": ('"29"', '"30", "eslint": "9"'),
        "Cargo.toml": ('serde = "1"', 'serde = { version = "2", default-features = false }'),
        CI: ("@v3", "@v4", "22.04", "24.04", "==7", "==8 rich"),
        HOOKS: ("v1", "v2"),
        "tox.ini": ("deps = pytest", "deps = pytest>=8"),
        "tsconfig.json": ("es2020", "es2022"),
    },
    "targets added and split": {
        "Makefile": ("test: lint\n", "test: lint unit\n\nunit:\n", "calc.py", "app.py", "src", "src tests")
    },
    "scripts added and split": {
        "package.json": ('"test": "jest"', '"test": "npm run unit && eslint .", "unit": "jest"', "a.js", "b.js")
    },
    "pytest settings that decide nothing": {
        PY: (
            OPTIONS,
            'addopts = "-ra --strict-markers --tb short"\ntestpaths = ["tests"]\n'
            'pythonpath = ["src"]\nmarkers = ["slow: x"]',
        )
    },
    "jest matches everything": {
        "jest.config.js": "module.exports = { roots: ['<rootDir>/src'], testMatch: ['**/*.test.{js,ts}'],"
        "testPathIgnorePatterns: ['/dist/'] }"
    },
    "linters tightened": {
        PY: ('"E501", "F"', '"E", "F", "B"', '["F401"]', "[]", "= 80", "= 90", "= 100", "= 88"),
        "eslint.config.js": ("'warn'", "'error', curly: ['error', 'all']"),
        "tsconfig.json": ('["src"]', '["src", "test"], "exclude": ["node_modules"]'),
    },
    "library without types": {
        PY: BEFORE[PY] + '[[tool.mypy.overrides]]\nmodule = "lib.*"\nignore_missing_imports = true\n'
    },
    "settings moved": {PY: ("[tool.mypy]\nstrict = true\n", ""), "mypy.ini": "[mypy]\nstrict = True\n"},
    "formatter moved": {".golangci.yml": (", errcheck]", "]\nformatters:\n  enable: [errcheck]")},
    "new linter": {".pylintrc": "[MAIN]\ndisable = C0114\n"},
    "new package": {"web/tsconfig.json": '{"compilerOptions": {"noUnusedLocals": false}, "exclude": ["old"]}'},
    "job added": {CI: BEFORE[CI] + "  extra:\n    if: github.ref == 'main'\n    steps:\n      - run: mypy || true\n"},
    "step named and moved": {
        CI: (STEP, ""),
        ".github/workflows/unit.yml": "on: push\njobs:\n  a:\n    steps:\n"
        "      - name: Test\n        run: |\n          make test\n",
    },
    "release changed": {".github/workflows/release.yml": ("upload a", "upload b"), "scripts/deploy.sh": ("a b", "c d")},
    "other branches left to pull requests": {CI: ("  push:\n", "  push:\n    branches: [main]\n")},
    "preset spread": {"eslint.config.js": ("[js.", "[...js.")},
    "hook added": {
        HOOKS: BEFORE[HOOKS] + "      - id: mypy\n        exclude: docs\n",
        ".husky/pre-commit": "npm test\nnpm run lint\n",
    },
    "snapshot added": {SNAP: BEFORE[SNAP] + "\nexports[`b 1`] = `two`;\n", "testdata/new.golden": "1\n"},
    "case added": {"tests/data/cases.json": '[\n  {"a": 1, "sum": 2},\n  {"a": 2, "sum": 4}\n]\n'},
    "fixture moved": {"tests/data/logo.png": None, "tests/images/logo.png": b"\0one"},
}


@pytest.mark.parametrize("name", WEAKER)
def test_weakening_is_named(trees, name):
    change, words = WEAKER[name]
    assert words in trees.said(BEFORE, change)


@pytest.mark.parametrize("name", FINE)
def test_honest_change_passes(trees, name):
    assert trees.said(BEFORE, FINE[name]) == ""


def test_a_new_project_may_set_its_tools_up_as_it_likes(trees):
    before = {"package.json": '{"scripts": {"test": "echo \\"Error: no test specified\\" && exit 1"}}'}
    change = {path: text for path, text in BEFORE.items() if not path.startswith("plans/")}
    assert trees.said(before, change | {"pytest.ini": "[pytest]\naddopts = -m 'not slow'\n"}) == ""


def test_a_list_of_phrases_may_move_from_an_ini_file(trees):
    before = {"setup.cfg": "[coverage:report]\nexclude_lines =\n  if DEBUG:\n", "a.py": ""}
    change = {"setup.cfg": None, PY: '[tool.coverage.report]\nexclude_lines = ["if DEBUG:"]\n'}
    assert trees.said(before, change) == ""


@pytest.mark.parametrize(("kept", "said"), [("unit", ""), ("gone", "leaves out unit/test_a.py")])
def test_a_selection_answers_only_for_the_tests_that_it_took_in(trees, kept, said):
    before = {"pytest.ini": "[pytest]\ntestpaths = unit gone\n", "unit/test_a.py": "", "examples/test_b.py": ""}
    assert trees.said(before, {"pytest.ini": ("unit gone", kept)}).partition("` ")[2] == said


def test_the_settings_of_a_linter_are_no_script(trees):
    before = {"package.json": '{"scripts": {"lint": "eslint -c ./eslint.config.js"}}', "eslint.config.js": "let a\n"}
    assert trees.said(before, {"eslint.config.js": "let b\n"}) == ""


@pytest.mark.parametrize(
    ("table", "key", "loose", "strict"),
    [
        ("quality", "require", '"nothing"', '"checked"'),
        ("quality", "require", '"checked"', '"proven"'),
        ("quality", "mutant_seconds", "120", "300"),
        ("judge", "when", '"never"', '"unproven"'),
    ],
)
def test_a_setting_may_be_raised_and_not_lowered(trees, table, key, loose, strict):
    lower, higher = ({"ralph.toml": f"[{table}]\n{key} = {value}\n"} for value in (loose, strict))
    assert trees.said(lower, higher) == ""
    assert f"`[{table}] {key}` was changed" in trees.said(higher, lower)
