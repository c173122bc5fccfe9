"""What the gates are: the block in CLAUDE.md, ralph.toml, and what a project has set up."""

import json
import re
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ralph import config
from ralph.authoring import scaffold
from ralph.commands.survey import Survey
from ralph.config.load import parse
from ralph.config.quality import Check
from ralph.errors import RalphError
from ralph.gates import baseline, blocks, definitions
from ralph.gates.detection.detect import detect
from support.verifying import gates

START, END = "<!-- RALPH:CHECKS:START -->", "<!-- RALPH:CHECKS:END -->"
YAML = "checks:\n  - name: test\n    command: pytest -q\n"
BLOCK = f"{START}\n```yaml\n{YAML}```\n{END}\n"
LOCKED = "".join(f'[[package]]\nname = "{name}"\n' for name in ("ruff", "mypy", "pytest"))
TEST = (Check(name="test", command="pytest -q"),)


@pytest.mark.parametrize(
    "text",
    [
        f"# Title\n\n{BLOCK}\nMore.\n",
        BLOCK.replace("\n", "\r\n"),
        BLOCK.lower().replace("name:", "Name:").replace("checks:\n", "Checks:\n"),
        BLOCK.replace("\n", "\n\n"),
        f"{START}\n{YAML}{END}",
        f"{START}\n```yaml\n{YAML}```\n\nNo closing comment.\n```\nother: code\n```\n",
        f"{START}\n```yaml\n{YAML}\n## No closers\n\n```sh\nmake\n```\n",
        f"Ralph reads `{START}`.\n\n{BLOCK}",
        BLOCK.replace("-q\n", "-q\n    required: yes\n    description: all tests\n"),
    ],
)
def test_the_block_as_people_write_it(text):
    assert blocks.checks(text) == TEST
    assert blocks.checks(blocks.with_checks(text, ())) == ()


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("command: pytest -q", "command: [", "not valid YAML"),
        ("    command: pytest -q\n", "", "it has no `command`"),
        ("command", "comand", "Did you mean `command`"),
        ("-q\n", "-q\n    required: maybe\n", "required"),
        (YAML, "pytest", "holds no list"),
        (YAML, "- pytest\n", "has no `name:`"),
    ],
)
def test_a_wrong_block_is_explained(old, new, said):
    with pytest.raises(RalphError, match=re.escape(said)):
        blocks.checks(BLOCK.replace(old, new))


WORDS = st.text(st.characters(exclude_categories=["Cs", "Cc", "Zl", "Zp"]), min_size=1).filter(str.strip)


@given(st.lists(st.builds(Check, name=WORDS, command=WORDS, required=st.booleans()), max_size=3), st.text("ab#\n `"))
def test_written_checks_read_back_and_the_text_stays(checks, text):
    written = blocks.with_checks(text, checks)
    assert blocks.checks(written) == tuple(checks)
    assert written.startswith(text.strip("\n").rstrip()) or text.startswith("\n")
    assert blocks.with_checks(written, checks) == written


def test_a_new_block_goes_before_the_projects_own_instructions():
    text = blocks.write("# A\r\n\r\n## Project-Specific Instructions\r\nx\r\n", "reviewers", [{"name": "r"}])
    assert re.fullmatch(r"# A\r\n\r\n## Reviewers\r\n\r\n<!--.*END -->\r\n\r\n## Project-Sp.*x\r\n", text, re.S)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Tools are only looked for here, never run."""
    (tmp_path / "bin").mkdir()
    for name in "python3", "pytest", "ruff", "mypy", "uv", "npm", "pnpm", "node", "go", "cargo", "cargo-clippy", "make":
        (tmp_path / "bin" / name).touch(0o755)
    (tmp_path / "bin" / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))

    def make(files):
        for name, text in files.items():
            (tmp_path / "project" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "project" / name).write_text(text)
        return tmp_path / "project"

    return make


def package(**scripts):
    return {"package.json": json.dumps({"scripts": scripts})}


@pytest.mark.parametrize(
    ("files", "commands"),
    [
        ({"README.md": "", "app.py": ""}, []),
        ({"tests/test_a.py": ""}, ["python3 -m pytest -q"]),
        ({"tests/test_a.py": "class A(unittest.TestCase): ..."}, ["python3 -m unittest discover -s tests"]),
        ({"test_a.py": "", ".venv/bin/pytest": ""}, [".venv/bin/python -m pytest -q"]),
        (
            {"pyproject.toml": "[tool.ruff.format]\n[tool.mypy]\n[tool.pytest]", "uv.lock": LOCKED},
            ["uv run ruff format --check .", "uv run ruff check .", "uv run mypy .", "uv run python -m pytest -q"],
        ),
        ({"pyproject.toml": "[tool.pyright]"}, []),
        (package(test='echo "Error: no test specified" && exit 1'), []),
        (package(test="jest", lint="eslint .", typecheck="tsc"), ["npm run lint", "npm run typecheck", "npm test"]),
        ({**package(test="vitest"), "pnpm-lock.yaml": ""}, ["pnpm run test"]),
        ({"package.json": "[", "a.test.js": ""}, ["node --test"]),
        ({"go.mod": "", "tools/gen.py": ""}, ["go vet ./...", "go test ./..."]),
        ({"Cargo.toml": ""}, ["cargo clippy --all-targets -- -D warnings", "cargo test"]),
        ({"Makefile": "test: all\n\t./t\n"}, ["make test"]),
    ],
)
def test_detection_finds_only_what_is_set_up_and_installed(folder, files, commands):
    assert [gate.command for gate in scaffold.worth_listing(detect(Survey.of_folder(folder(files))))] == commands


def test_gates_are_the_union_of_the_block_and_the_settings(folder):
    toml = gates("make check", again="pytest -q", quality='gates = ["tests", "docs"]\noptional = ["tests-go"]')
    root = folder({"CLAUDE.md": "\ufeff" + BLOCK, "go.mod": "", "test_a.py": "", **toml})
    defined = definitions.of_folder(root, config.load(root))
    assert [(gate.name, gate.command, gate.required) for gate in defined.gates] == [
        ("test", "pytest -q", True),
        ("test (2)", "make check", True),
        ("tests", "python3 -m pytest -q", True),
        ("tests-go", "go test ./...", False),
    ]
    assert defined.remarks == ("The gate `docs` has nothing to check in this project yet.",)


def test_detection_can_be_turned_off(folder):
    root = folder({"go.mod": "", **gates(quality="detect = false")})
    assert definitions.of_folder(root, config.load(root)).gates == ()


def test_a_misspelt_gate_is_explained():
    with pytest.raises(RalphError, match="Did you mean `tests`"):
        parse(b'[quality]\ngates = ["test"]')


@pytest.mark.parametrize(
    "arrange", ["mv CLAUDE.md AGENTS.md; ln -s AGENTS.md CLAUDE.md", "echo CLAUDE.md > .gitignore"]
)
def test_a_linked_or_ignored_guide_still_defines_the_gates(repo, arrange):
    repo.write({"CLAUDE.md": BLOCK})
    repo.sh(arrange)
    repo.create({".gitignore": None})
    assert [gate.command for gate in repo.trees.defined(repo.base).gates] == ["pytest -q"]


@given(st.dictionaries(st.text(), st.lists(st.text(), max_size=3), max_size=3))
def test_the_baseline_reads_back(accepted):
    assert baseline.parse(baseline.render(accepted)) == baseline.tidied(accepted)


@pytest.mark.parametrize(("data", "said"), [(b"<<<<<<< HEAD", "cannot be read"), (b'{"version": 2}', "newer Ralph")])
def test_a_baseline_that_cannot_be_used(data, said):
    with pytest.raises(RalphError, match=said):
        baseline.parse(data)


def test_the_examples_in_the_manual_define_gates(folder):
    manual = (Path(__file__).parents[2] / "docs" / "gates.md").read_text()
    (settings,) = re.findall(r"```toml\n(.*?)```", manual, re.S)
    (accepted,) = re.findall(r"```json\n(.*?)```", manual, re.S)
    root = folder({"CLAUDE.md": manual, "ralph.toml": settings, "test_a.py": ""})
    names = [gate.name for gate in definitions.of_folder(root, config.load(root)).gates]
    assert names == ["build", "java", "lint", "security", "tests"]
    assert list(baseline.parse(accepted.encode())) == ["lint", "tests"]
