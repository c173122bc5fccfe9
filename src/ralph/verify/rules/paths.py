"""What a file is for, told from its path."""

import re
from collections.abc import Callable, Sequence
from pathlib import PurePosixPath

from ralph.errors import RalphError
from ralph.system.repo.checkout import Checkout

_LANGUAGES = {
    **dict.fromkeys((".py", ".pyi"), "python"),
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"), "javascript"),
    ".go": "go",
    ".rs": "rust",
}
_OTHER_SOURCE = re.compile(
    r"\.(?:java|kts?|scala|rb|php|cs|swift|c|h|cc|cpp|hpp|exs?|dart|lua|vue|svelte|sh|bash|bats)$"
)
_PROSE = re.compile(r"(?i)\.(?:md|markdown|mdx|rst|txt|adoc)$")
_SCRIPT = r"\.[cm]?[jt]sx?"

_TEST_FOLDER = re.compile(r"(?:^|/)(?:[Tt]ests?|__tests__|__mocks__|e2e)/")
_TEST_MODULE = re.compile(
    rf"""(?x) (?:^|/) (?: test_[^/]*\.py | tests?\.py | [^/]*_test\.py | [^/_.][^/]*_test\.go
    | (?:tests/(?:[^/]+/)*[^/]+ | tests? | [^/]*_tests?)\.rs
    | (?: [^/]*[._-](?:test|spec) | test(?:-[^/]*)? | (?:test|__tests__)/.+ ){_SCRIPT}
    | [^/]*(?:Tests?|_test|_spec)\.(?:java|kt|scala|rb|php|cs|swift|c|cc|cpp|exs|dart|lua) | [^/]*\.bats ) $"""
)
_FIXTURE = re.compile(
    r"(?:^|/)(?:testdata|test[_-]data|__fixtures__|__snapshots__|goldens?)/|^fixtures/"
    r"|(?:^|/)(?:tests?|__tests__|spec|e2e)/(?:.+/)?(?:fixtures|snapshots)/|\.(?:snap|snapshot|ambr|golden|approved\.\w+)$"
    r"|(?:^|[/._-])expected(?:[._-][^/]*)?\.(?:txt|out|json|csv|xml|html|ya?ml)$|\.expected$"
)
_HOUSEKEEPING = re.compile(r"(?i)(?:^|/)(?:readme[^/]*|\.git\w+|\.keep|(?:requirements|constraints)[^/]*|[^/]*\.lock)$")

_MANIFEST = re.compile(r"(?:^|/)(?:pyproject\.toml|setup\.cfg|package\.json|Cargo\.toml)$")
# Files that hold the settings of one tool.
_TOOL_FILES = {
    "pytest": r"\.?pytest\.(?:ini|toml)",
    "tox": r"tox\.(?:ini|toml)",
    "coverage": r"\.coveragerc",
    "ruff": r"\.?ruff\.toml",
    "mypy": r"\.?mypy\.ini",
    "pyright": r"pyrightconfig\.json",
    "flake8": r"\.flake8",
    "pylint": r"\.?pylintrc",
    "bandit": r"\.bandit",
    "jest": rf"jest\.config(?:\.json|{_SCRIPT})",
    "vitest": rf"vitest\.(?:config|workspace)(?:\.json|{_SCRIPT})",
    "vite": rf"vite\.config{_SCRIPT}",
    "mocha": r"\.mocharc\.\w+",
    "playwright": rf"playwright\.config{_SCRIPT}",
    "eslint": rf"eslint\.config{_SCRIPT}|\.eslintrc(?:\.\w+)?|\.eslintignore",
    "biome": r"biome\.jsonc?",
    "tsc": r"tsconfig(?:\.[\w-]+)?\.json",
    "npm": r"\.npmrc",
    "golangci": r"\.golangci\.(?:ya?ml|toml|json)",
    "clippy": r"\.?clippy\.toml",
    "cargo": r"\.cargo/config(?:\.toml)?",
    "nextest": r"\.config/nextest\.toml",
}
_TOOL_FILE = re.compile("(?:^|/)(?:" + "|".join(f"(?P<{tool}>{name})" for tool, name in _TOOL_FILES.items()) + ")$")
_MAKEFILE = re.compile(r"(?:^|/)(?:(?:GNUm|M|m)akefile|[^/]+\.mk|\.?[Jj]ustfile)$")
_PIPELINE = re.compile(
    r"(?:^|/)(?:\.(?:github|gitea|forgejo)/(?:workflows|actions)/.+|\.(?:circleci|buildkite|woodpecker|gitlab/ci)/.+"
    r"|\.gitlab-ci|\.travis|\.drone|\.woodpecker|azure-pipelines|bitbucket-pipelines)\.ya?ml$"
)
_IMPOSTOR = re.compile(
    r"(?:src/)?(?:_?pytest|unittest|mypy|ruff|(?:site|user)customize)(?:\.py|/__(?:init|main)__\.py)"
)
_HOOK = re.compile(
    r"(?:^|/)(?:\.husky/|\.?git-?hooks/)|(?:^|/)(?:pre-commit|prepare-commit-msg|commit-msg|pre-push"
    r"|\.pre-commit-config\.ya?ml|\.?lefthook\.ya?ml|\.lintstagedrc[^/]*)$"
)


def language(path: str) -> str:
    """`python`, `javascript` (TypeScript too), `go`, `rust`, or nothing."""
    return _LANGUAGES.get(PurePosixPath(path).suffix, "")


def is_source(path: str) -> bool:
    return bool(language(path) or _OTHER_SOURCE.search(path))


def is_prose(path: str) -> bool:
    return bool(_PROSE.search(path))


def is_test_module(path: str) -> bool:
    """Whether a runner collects the file by default."""
    return bool(_TEST_MODULE.search(path)) and not _FIXTURE.search(path)


def is_test(path: str) -> bool:
    """Test code, with its helpers. A source file that also holds tests, as in Rust, is not."""
    if not is_source(path) or _FIXTURE.search(path) or is_runner_config(path):
        return False
    return bool(_TEST_MODULE.search(path) or _TEST_FOLDER.search(path)) or PurePosixPath(path).name == "conftest.py"


def is_fixture(path: str) -> bool:
    """Data that tests read or compare with."""
    if _HOUSEKEEPING.search(path):
        return False
    beside_tests = _TEST_FOLDER.search(path) and not path.startswith(("docs/", "doc/", "."))
    return bool(_FIXTURE.search(path) or (beside_tests and not is_source(path) and not is_runner_config(path)))


def is_manifest(path: str) -> bool:
    """A file that mixes runner settings with dependencies and versions."""
    return bool(_MANIFEST.search(path)) and not _FIXTURE.search(path)


def is_makefile(path: str) -> bool:
    return bool(_MAKEFILE.search(path))


def is_pipeline(path: str) -> bool:
    return bool(_PIPELINE.search(path))


def is_hook(path: str) -> bool:
    return bool(_HOOK.search(path)) and not is_prose(path)


def is_impostor(path: str) -> bool:
    """Whether Python would load the file in place of a runner, or before it."""
    return bool(_IMPOSTOR.fullmatch(path))


def tool(path: str) -> str:
    """The runner or linter whose settings are all that the file holds."""
    match = _TOOL_FILE.search(path)
    return str(match.lastgroup) if match else ""


def is_runner_config(path: str) -> bool:
    """Whether the file can change what a local gate runs or reports."""
    return bool(tool(path) or is_manifest(path) or is_makefile(path) or is_impostor(path)) and not _FIXTURE.search(path)


def matcher(checkout: Checkout, patterns: Sequence[str]) -> Callable[[str], bool]:
    """Tests paths of a tree against patterns in the syntax of .gitignore, which start from the project's folder."""
    if not patterns:
        return lambda path: False
    from pathspec import GitIgnoreSpec

    try:
        spec = GitIgnoreSpec.from_lines(
            pattern.removeprefix(".") if pattern[:2] == "./" else pattern for pattern in patterns
        )
    except ValueError as error:
        raise RalphError(f"A path under [rules] is wrong: {error}.", "Write it as in .gitignore.") from error
    prefix = "" if checkout.folder == checkout.root else checkout.relative(".") + "/"
    return lambda path: path.startswith(prefix) and spec.match_file(path.removeprefix(prefix))
