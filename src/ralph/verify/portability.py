"""What passes on this machine and on no other: its paths, and packages that it has and no manifest declares."""

import importlib.metadata
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from ralph import ecosystems
from ralph.ecosystems.catalog import PACKAGES
from ralph.ecosystems.javascript import imports
from ralph.ecosystems.python import environments
from ralph.gates.gate import Gate
from ralph.journal.events import Finding
from ralph.system.repo import trees
from ralph.verify.compare.comparison import DECLARE
from ralph.verify.compare.tree_diff import TreeDiff
from ralph.verify.rules import paths
from ralph.workspace import folder
from ralph.workspace.supplies import Supplies, words

_PYTHON_IMPORT = re.compile(r"^[ \t]*(?:from[ \t]+(\w+)[\w.]*[ \t]+import\b|import[ \t]+(\w[\w., \t]*))", re.MULTILINE)
_TEST_RUNNERS = {"pytest", "_pytest"}  # a test that imports one is run by it


def check(supplies: Supplies, diff: TreeDiff, gates: Sequence[Gate]) -> Iterator[Finding]:
    """Find what only this machine has. A folder outside a repository is not meant to leave it."""
    if not diff.checkout.is_user_repo:
        return
    yield from _absolute_paths(diff, [supplies.origin.root, diff.checkout.root])
    for name, path in _new_imports(diff, "python", _python_imports).items():
        if package := _undeclared_in_python(name, path, diff, supplies, gates):
            yield _finding(path, package)
    for name, path in _new_imports(diff, "javascript", imports.packages_in).items():
        if _is_undeclared_in_node(name, path, diff, supplies):
            yield _finding(path, name)


def _absolute_paths(change: TreeDiff, roots: Sequence[Path]) -> Iterator[Finding]:
    """Find added lines that name a checkout or a workspace by its absolute path."""
    for root in dict.fromkeys(map(str, (*roots, folder.home()))):
        mention = re.compile(rf"(?<![\w.-]){re.escape(root)}(?![\w-])")
        found = [path for path in change.paths if not paths.is_prose(path) and mention.search(change.added(path))]
        # A path that the project names already, such as /app, is one that its containers have too.
        if found and not change.checkout.git.ask("grep", "--quiet", "--fixed-strings", "-e", root, change.base)[0]:
            for path in found:
                cure = f"Use a path relative to the file or to the project. {DECLARE}"
                message = f"{path} holds {root}, which no other checkout has."
                yield Finding("portable", message, cure, waivable=True, file=path)


def _finding(path: str, package: str) -> Finding:
    message = f"{path} imports `{package}`, which no manifest declares, so a fresh clone lacks it."
    cure = f"Add it with the project's package manager, so that the manifest and the lock file have it. {DECLARE}"
    return Finding("dependencies", message, cure, waivable=True, file=path)


def _new_imports(change: TreeDiff, language: str, read: Callable[[str], set[str]]) -> dict[str, str]:
    """Each name that a changed file imports and did not before, with one such file."""
    found: dict[str, str] = {}
    for path in change.paths:
        if ecosystems.of(path).name == language and not paths.is_fixture(path):
            for name in sorted(read(change.text(path)) - read(change.old_text(path))):
                found.setdefault(name, path)
    return found


def _python_imports(text: str) -> set[str]:
    names = set()
    for package, modules in _PYTHON_IMPORT.findall(text):
        names |= {package} if package else {re.split(r"\W", each.strip())[0] for each in modules.split(",")}
    return names - sys.stdlib_module_names - _TEST_RUNNERS - {""}


def _undeclared_in_python(name: str, path: str, change: TreeDiff, supplies: Supplies, gates: Sequence[Gate]) -> str:
    """Name the distribution that a file needs declared for an import, if there is one."""
    tree = change.tree
    is_module = re.compile(rf"(?:^|/){name}(?:\.py|/.*\.py)$").search
    if any(map(is_module, [*change.paths, *trees.files(change.checkout.git, change.base)])):
        return ""
    theirs = (supplies.origin.root / path for path in supplies.dependencies.planner.users_folders(tree))
    sites = [site for each in theirs for site in environments.site_packages(each)] + supplies.shared_sites(gates)
    if not any((site / name).is_dir() or any(site.glob(f"{name}.*")) for site in sites):
        places = (supplies.origin.root / root for root in supplies.editable_roots(tree, gates))
        is_loose = any((each / f"{name}.py").exists() or (each / name / "__init__.py").exists() for each in places)
        return name if is_loose else ""  # a shared environment would find the user's untracked module
    installed = {}
    for distribution in importlib.metadata.distributions(path=list(map(str, sites))):
        installed[environments.normal_name(distribution.metadata["Name"] or "")] = distribution
    providers = [each for each in installed if _provides(installed[each], name)]
    manifests = "\n".join(supplies.manifests.texts(tree, PACKAGES["python"]).values())
    named = " ".join([re.sub(r"(?m)(?:^|\s)#.*", "", manifests), *words(gates)])
    roots = set(map(environments.normal_name, re.findall(r"[\w.-]+", named)))
    if not paths.is_test(path):  # what only the test runner brings is not there where the product runs
        roots = {root for root in roots if not root.startswith("pytest")}
    available = _with_requirements(roots, installed)
    statement = f"^[[:space:]]*(from|import)[[:space:]]+{name}([^[:alnum:]_]|$)"
    if not providers or available.intersection(providers) or _was_imported(change, statement):
        return ""
    return providers[0]


def _provides(distribution: importlib.metadata.Distribution, name: str) -> bool:
    listed = f"{distribution.read_text('top_level.txt') or ''}\n{distribution.read_text('RECORD') or ''}"
    return bool(re.search(rf"^{name}(?:[/.]|$)", listed, re.MULTILINE))


def _with_requirements(names: set[str], installed: dict[str, importlib.metadata.Distribution]) -> set[str]:
    """What a declared package requires is installed with it. Its extras count if a manifest has their name."""
    found = set(names)
    pending = [name for name in names if name in installed]
    while pending:
        for requirement in installed[pending.pop()].requires or ():
            name = environments.normal_name(requirement)
            extra = re.search(r"""extra\s*==\s*["'](.+?)["']""", requirement)
            if name in installed and name not in found and (not extra or environments.normal_name(extra[1]) in names):
                found.add(name)
                pending.append(name)
    return found


def _is_undeclared_in_node(name: str, path: str, change: TreeDiff, supplies: Supplies) -> bool:
    if not imports.is_installed(name, supplies.origin.root, path):
        return False
    blobs = supplies.manifests.below(change.tree, PACKAGES["javascript"])
    if any(imports.declares(supplies.manifests.text(blob), name) for blob in blobs.values()):
        return False
    literal = re.escape(name).replace(r"\-", "-")
    return not _was_imported(change, rf"""(from|import|require)[[:space:]]*\(?[[:space:]]*["']{literal}["'/]""")


def _was_imported(change: TreeDiff, pattern: str) -> bool:
    """What the base imports without declaring it is not this change's fault."""
    return change.checkout.git.ask("grep", "--quiet", "-I", "--extended-regexp", "-e", pattern, change.base)[0]
