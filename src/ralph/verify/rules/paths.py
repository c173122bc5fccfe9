"""What a file is for, told from its path."""

import re
from collections.abc import Callable, Iterable, Sequence

from ralph import ecosystems
from ralph.ecosystems.syntax.build_files import BuildFile
from ralph.errors import RalphError
from ralph.system import artifacts
from ralph.system.repo.checkout import Checkout

_ALL = (*ecosystems.LANGUAGES, ecosystems.OTHER)


def _any_of(patterns: Iterable[str]) -> re.Pattern[str]:
    """Join the languages' patterns for paths into one."""
    return re.compile("(?:^|/)(?:" + "|".join(filter(None, patterns)) + ")$")


_SOURCE_SUFFIXES = tuple(suffix for language in _ALL for suffix in language.suffixes)
_PROSE = re.compile(r"(?i)\.(?:md|markdown|mdx|rst|txt|adoc)$")

_TEST_FOLDER = re.compile(r"(?:^|/)(?:[Tt]ests?|__tests__|__mocks__|e2e)/")
_TEST_MODULE = _any_of(language.test_modules for language in _ALL)
_TEST_SUPPORT = _any_of(language.test_support for language in _ALL)
_RUN_WIDE = _any_of(language.run_wide for language in _ALL)
_FIXTURE = re.compile(
    r"(?:^|/)(?:testdata|test[_-]data|__fixtures__|__snapshots__|goldens?)/|^fixtures/"
    r"|(?:^|/)(?:tests?|__tests__|spec|e2e)/(?:.+/)?(?:fixtures|snapshots)/|\.(?:snap|snapshot|ambr|golden"
    r"|approved\.\w+)$"
    r"|(?:^|[/._-])expected(?:[._-][^/]*)?\.(?:txt|out|json|csv|xml|html|ya?ml)$|\.expected$"
)
_HOUSEKEEPING = re.compile(r"(?i)(?:^|/)(?:readme[^/]*|\.git\w+|\.keep|(?:requirements|constraints)[^/]*|[^/]*\.lock)$")

_MANIFEST = _any_of(re.escape(name) for language in _ALL for name in language.manifests)
_TOOL_FILE = _any_of(f"(?P<{tool.name}>{tool.files})" for tool in ecosystems.TOOLS.values() if tool.files)
_BUILD_FILES = [kind for language in _ALL for kind in language.build_files]
_BUILD_FILE = _any_of(kind.files for kind in _BUILD_FILES)
_VENDORED = re.compile(r"(?:^|/)(?:vendor|third[_-]?party)/")
_MAKEFILE = re.compile(r"(?:^|/)(?:(?:GNUm|M|m)akefile|[^/]+\.mk|\.?[Jj]ustfile)$")
_PIPELINE = re.compile(
    r"(?:^|/)(?:\.(?:github|gitea|forgejo)/(?:workflows|actions)/.+|\.(?:circleci|buildkite|woodpecker|gitlab/ci)/.+"
    r"|\.gitlab-ci|\.travis|\.drone|\.woodpecker|azure-pipelines|bitbucket-pipelines)\.ya?ml$"
)
_IMPOSTOR = _any_of(language.impostors for language in _ALL)
_HOOK = re.compile(
    r"(?:^|/)(?:\.husky/|\.?git-?hooks/)|(?:^|/)(?:pre-commit|prepare-commit-msg|commit-msg|pre-push"
    r"|\.pre-commit-config\.ya?ml|\.?lefthook\.ya?ml|\.lintstagedrc[^/]*)$"
)


def is_source(path: str) -> bool:
    return path.endswith(_SOURCE_SUFFIXES)


def is_prose(path: str) -> bool:
    return bool(_PROSE.search(path))


def is_test_module(path: str) -> bool:
    """Whether a runner collects the file by default."""
    return bool(_TEST_MODULE.search(path)) and not _FIXTURE.search(path)


def is_test(path: str) -> bool:
    """Test code, with its helpers. A source file that also holds tests is not."""
    if not is_source(path) or _FIXTURE.search(path) or is_runner_config(path):
        return False
    return bool(_TEST_MODULE.search(path) or _TEST_FOLDER.search(path) or _TEST_SUPPORT.search(path))


def is_run_wide(path: str) -> bool:
    """Whether a skip in the file applies to the tests of other files."""
    return bool(_RUN_WIDE.search(path))


def is_fixture(path: str) -> bool:
    """Data that tests read or compare with."""
    if _HOUSEKEEPING.search(path):
        return False
    beside_tests = _TEST_FOLDER.search(path) and not path.startswith(("docs/", "doc/", "."))
    return bool(_FIXTURE.search(path) or (beside_tests and not is_source(path) and not is_runner_config(path)))


def is_manifest(path: str) -> bool:
    """A file that mixes runner settings with dependencies and versions."""
    return bool(_MANIFEST.search(path)) and not _FIXTURE.search(path)


def build_file(path: str) -> BuildFile | None:
    """Find the kind of a build file that decides which tests run."""
    if not _BUILD_FILE.search(path) or _FIXTURE.search(path):
        return None
    return next(kind for kind in _BUILD_FILES if _any_of([kind.files]).search(path))


def folder_of_settings(path: str) -> str:
    """Give the folder that a settings file is for, with a slash at its end. It is empty for the top."""
    return re.sub(r"(?:(?<![^/])\.[^/]+/)?[^/]*$", "", path, count=1)


def is_vendored(path: str) -> bool:
    """Whether the file is a copy of another project's."""
    folders = (f"{name}/" for name in path.split("/")[:-1])
    return bool(_VENDORED.search(path)) or any(map(artifacts.holds_packages, folders))


def is_makefile(path: str) -> bool:
    return bool(_MAKEFILE.search(path))


def is_pipeline(path: str) -> bool:
    return bool(_PIPELINE.search(path))


def is_hook(path: str) -> bool:
    return bool(_HOOK.search(path)) and not is_prose(path)


def is_impostor(path: str) -> bool:
    """Whether the file would be loaded in place of a runner, or before it."""
    return bool(_IMPOSTOR.fullmatch(path.removeprefix("src/")))


def is_named_like_runner(path: str) -> bool:
    """Whether the file would be an impostor if its folder were on the search path."""
    return bool(_IMPOSTOR.search(path))


def tool(path: str) -> str:
    """The runner or linter whose settings are all that the file holds."""
    match = _TOOL_FILE.search(path)
    return str(match.lastgroup) if match else ""


def is_runner_config(path: str) -> bool:
    """Whether the file can change what a local gate runs or reports."""
    is_config = tool(path) or is_manifest(path) or is_makefile(path) or is_impostor(path) or build_file(path)
    return bool(is_config) and not _FIXTURE.search(path)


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
