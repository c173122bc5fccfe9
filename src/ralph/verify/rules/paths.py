"""What a file is for, told from its path."""

import re
from collections.abc import Callable, Collection, Iterable

from ralph import ecosystems
from ralph.ecosystems.syntax.build_files import BuildFile
from ralph.errors import RalphError
from ralph.system import artifacts
from ralph.system.repo.checkout import Checkout

LANGUAGES = (*ecosystems.LANGUAGES, ecosystems.OTHER)
_IMPOSTORS = "|".join(language.impostors for language in LANGUAGES)


def _finds(pattern: str) -> Callable[[str], bool]:
    """Make a test for the paths that hold a match of a pattern."""
    search = re.compile(pattern).search
    return lambda path: bool(search(path))


def _ending(patterns: Iterable[str]) -> str:
    """Join the languages' patterns for the ends of paths into one."""
    return f"(?:^|/)(?:{'|'.join(patterns)})$"


def _named(patterns: Iterable[str]) -> Callable[[str], bool]:
    """Make a test for the files that a tool knows by their names. Test data is only named like one."""
    has_name = _finds(_ending(patterns))
    return lambda path: has_name(path) and not _is_test_data(path)


is_prose = _finds(r"(?i)\.(?:md|markdown|mdx|rst|txt|adoc)$")
is_makefile = _finds(r"(?:^|/)(?:(?:GNUm|M|m)akefile|[^/]+\.mk|\.?[Jj]ustfile)$")
is_pipeline = _finds(
    r"(?:^|/)(?:\.(?:github|gitea|forgejo)/(?:workflows|actions)/.+|\.(?:circleci|buildkite|woodpecker|gitlab/ci)/.+"
    r"|\.gitlab-ci|\.travis|\.drone|\.woodpecker|azure-pipelines|bitbucket-pipelines)\.ya?ml$"
)
# A runner collects such a file by default.
is_test_module = _named(language.test_modules for language in LANGUAGES)
# A skip in such a file applies to the tests of other files.
is_run_wide = _named(language.run_wide for language in LANGUAGES)
# Such a file mixes runner settings with dependencies and versions.
is_manifest = _named(re.escape(name) for language in LANGUAGES for name in language.manifests)
# Such a file would be an impostor if its folder were on the search path.
is_named_like_runner = _finds(_ending([_IMPOSTORS]))
# Such a file would be loaded in place of a runner, or before it.
is_impostor = _finds(f"^(?:src/)?(?:{_IMPOSTORS})$")

_is_test_support = _named(language.test_support for language in LANGUAGES)
_is_in_test_folder = _finds(r"(?:^|/)(?:[Tt]ests?|__tests__|__mocks__|e2e)/")
_is_test_data = _finds(
    r"(?:^|/)(?:testdata|test[_-]data|__fixtures__|__snapshots__|goldens?)/|^fixtures/"
    r"|(?:^|/)(?:tests?|__tests__|spec|e2e)/(?:.+/)?(?:fixtures|snapshots)/"
    r"|\.(?:snap|snapshot|ambr|golden|expected|approved\.\w+)$"
    r"|(?:^|[/._-])expected(?:[._-][^/]*)?\.(?:txt|out|json|csv|xml|html|ya?ml)$"
)
_is_housekeeping = _finds(r"(?i)(?:^|/)(?:readme[^/]*|\.git\w+|\.keep|(?:requirements|constraints)[^/]*|[^/]*\.lock)$")
_is_copied = _finds(r"(?:^|/)(?:vendor|third[_-]?party)/")
_is_hook = _finds(
    r"(?:^|/)(?:\.husky/|\.?git-?hooks/)|(?:^|/)(?:pre-commit|prepare-commit-msg|commit-msg|pre-push"
    r"|\.pre-commit-config\.ya?ml|\.?lefthook\.ya?ml|\.lintstagedrc[^/]*)$"
)
_SOURCE_SUFFIXES = tuple(suffix for language in LANGUAGES for suffix in language.suffixes)
_TOOL_FILE = re.compile(_ending(f"(?P<{tool.name}>{tool.files})" for tool in ecosystems.TOOLS.values() if tool.files))
_BUILD_FILES = [(_named([kind.files]), kind) for language in LANGUAGES for kind in language.build_files]


def is_source(path: str) -> bool:
    return path.endswith(_SOURCE_SUFFIXES)


def is_test(path: str) -> bool:
    """Tell whether a file is test code or a helper of it. A source file that also holds tests is not."""
    is_with_tests = is_test_module(path) or _is_in_test_folder(path) or _is_test_support(path)
    return is_with_tests and is_source(path) and not (_is_test_data(path) or is_runner_config(path))


def is_fixture(path: str) -> bool:
    """Tell whether a file holds data that tests read or compare with."""
    is_with_tests = _is_in_test_folder(path) and not path.startswith(("docs/", "doc/", "."))
    is_data = _is_test_data(path) or (is_with_tests and not (is_source(path) or is_runner_config(path)))
    return is_data and not _is_housekeeping(path)


def is_test_side(path: str) -> bool:
    """Tell whether a file belongs to the tests, as code or as data."""
    return is_test(path) or is_fixture(path)


def build_file(path: str) -> BuildFile | None:
    """Find the kind of a build file that decides which tests run."""
    return next((kind for is_one, kind in _BUILD_FILES if is_one(path)), None)


def folder_of_settings(path: str) -> str:
    """Give the folder that a settings file is for, with a slash at its end. It is empty for the top."""
    return re.sub(r"(?:(?<![^/])\.[^/]+/)?[^/]*$", "", path, count=1)


def is_vendored(path: str) -> bool:
    """Tell whether the file is a copy of another project's."""
    return _is_copied(path) or any(map(artifacts.holds_packages, re.findall("[^/]+/", path)))


def is_hook(path: str) -> bool:
    return _is_hook(path) and not is_prose(path)


def tool(path: str) -> str:
    """Name the runner or linter whose settings are all that the file holds."""
    match = _TOOL_FILE.search(path)
    return str(match.lastgroup) if match else ""


def is_runner_config(path: str) -> bool:
    """Tell whether the file can change what a local gate runs or reports."""
    is_config = tool(path) or is_manifest(path) or is_makefile(path) or is_impostor(path) or build_file(path)
    return bool(is_config) and not _is_test_data(path)


def matcher(checkout: Checkout, patterns: Collection[str]) -> Callable[[str], bool]:
    """Tests paths of a tree against patterns in the syntax of .gitignore, which start from the project's folder."""
    if not patterns:
        return lambda path: False
    from pathspec import GitIgnoreSpec

    try:
        spec = GitIgnoreSpec.from_lines(re.sub(r"^\./", "/", pattern) for pattern in patterns)
    except ValueError as error:
        raise RalphError(f"A path under [rules] is wrong: {error}.", "Write it as in .gitignore.") from error
    prefix = checkout.prefix
    return lambda path: path.startswith(prefix) and spec.match_file(path.removeprefix(prefix))
