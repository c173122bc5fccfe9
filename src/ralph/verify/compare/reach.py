"""Which gates a change can reach: those whose `paths` it touches, and those of the packages that depend on it."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from ralph.commands.survey import Survey, as_table
from ralph.ecosystems import catalog
from ralph.gates import definitions
from ralph.gates.detection import packages
from ralph.gates.gate import Gate
from ralph.system.repo.checkout import Checkout
from ralph.verify.rules import paths

_DECLARATIONS = r"[jt]sconfig[^/]*\.json|[^/]*requirements[^/]*\.txt"  # beside the manifests
_NO_INPUT = re.compile(r"(?:plans|docs?|\.(?:github|gitea|circleci|changeset|w?ralph))/.*|LICEN[CS]E[^/]*|ralph\.toml")
# These are for people, a forge or git's hooks. A plain text file of any other name may well be data.
_BESIDE_THE_CODE = re.compile(
    r"(?:LICEN[CS]E|COPYING|NOTICE|AUTHORS|CONTRIBUTORS|CHANGE(?:LOG|S)|HISTORY|NEWS|README|CODEOWNERS)(?:\.txt)?"
    r"|\.(?:github|gitea|forgejo)/(?:CODEOWNERS|.+\.ya?ml)|\.(?:pre-commit-config|readthedocs)\.ya?ml|\.mailmap"
)
_NO_IMPORTS = (":!*.md", ":!*.lock", ":!*-lock.*", ":!*.svg", ":!*.map", ":!*.min.js")
_RELATIVE_PATH = r"\.\./[A-Za-z0-9_@./-]+"


def unreached(checkout: Checkout, tree: str, changed: Sequence[str], gates: Sequence[Gate]) -> list[Gate]:
    """The gates whose result the change cannot have altered. `changed` are paths in the repository."""
    matchers = {gate: paths.matcher(checkout, gate.paths) for gate in gates if gate.paths}
    untouched = [gate for gate, matches in matchers.items() if not any(map(matches, changed))]
    if not untouched:
        return []
    project = definitions.survey_of(checkout, tree)
    folders = packages.folders(project)
    if not any(folders):
        return untouched
    prefix = checkout.prefix
    own = [path for path in changed if path.startswith(prefix)]
    edited = {packages.owner(path.removeprefix(prefix), folders) for path in own}
    reached = _dependents(edited, _uses(checkout, tree, project, folders))
    unclaimed = [path.removeprefix(prefix) for path in own if not any(matches(path) for matches in matchers.values())]
    if any(_is_shared(path, folders) for path in unclaimed):
        reached |= _sharing_the_root(project, folders)
    affected = [prefix + path for path in project.paths if packages.owner(path, folders) in reached]
    return [gate for gate in untouched if not any(map(matchers[gate], affected))]


def is_beside_the_code(path: str) -> bool:
    """Tell whether a file is prose or a setting of CI, which tests and compilers hardly ever read."""
    is_prose = paths.is_prose(path) and not path.endswith(".txt")
    is_beside = is_prose or paths.is_pipeline(path) or _BESIDE_THE_CODE.fullmatch(path)
    return bool(is_beside) and not paths.is_test_side(path)


def _is_shared(path: str, folders: Sequence[str]) -> bool:
    """Whether a file lies outside the packages and may be read by them, as a lock file or common settings are."""
    is_text = paths.is_prose(path) and not re.search(r"requirements|constraints|CMakeLists", path)
    return not (packages.owner(path, folders) or is_text or _NO_INPUT.fullmatch(path))


def _sharing_the_root(project: Survey, folders: Sequence[str]) -> set[str]:
    """If the root is a package itself, its files matter only to the packages of its own kind."""
    if "" not in folders:
        return set(folders)
    kinds = [packages.of_toolchain(project, toolchain) for toolchain in catalog.toolchains()]
    return {folder for kind in kinds if "" in kind for folder in kind if folder}


def _dependents(edited: set[str | None], uses: dict[str, set[str]]) -> set[str]:
    """The packages that use the edited ones, directly or through others."""
    reached: set[str] = set()
    while more := {user for user, used in uses.items() if used & (edited | reached)} - reached:
        reached |= more
    return reached


def _uses(checkout: Checkout, tree: str, project: Survey, folders: Sequence[str]) -> dict[str, set[str]]:
    """For each package, the others that its manifests name or that its files import."""
    names = {name: folder for folder in folders for name in _names(project.at(folder))}
    uses: dict[str, set[str | None]] = defaultdict(set)
    for folder in folders:
        uses[folder] |= {names.get(_normal(word)) for word in _declared(project.at(folder))}
    for file, text in _references(checkout, tree, names):
        user = packages.owner(file, folders)
        if user is None:
            continue
        if text.startswith("."):
            uses[user].add(packages.owner(posixpath.normpath(posixpath.join(posixpath.dirname(file), text)), folders))
        else:
            uses[user].add(names.get(_normal(re.split("""["']""", text)[1].rstrip("/"))))
    return {user: {each for each in used if each and each != user} for user, used in uses.items()}


def _names(package: Survey) -> Iterator[str]:
    for toolchain in catalog.toolchains():
        if not toolchain.package_name:
            continue
        for manifest in package.find(toolchain.manifests):
            if found := re.search(toolchain.package_name, package.text(manifest), re.MULTILINE):
                yield _normal(found[1])


def _declared(package: Survey) -> Iterator[str]:
    """The words of a package's manifests that may name a dependency."""
    for file in package.find("|".join([_DECLARATIONS, *(toolchain.manifests for toolchain in catalog.toolchains())])):
        if file.endswith(".json") and not re.fullmatch(_DECLARATIONS, file):
            tables = [value for key, value in package.table(file).items() if re.search("(?i)depend|require", key)]
            yield from (name for table in tables for name in as_table(table))
        else:
            yield from re.findall(r"[\w@/.-]+", package.text(file))


def _references(checkout: Checkout, tree: str, names: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each relative path and each import of a package in the tree, with its file. Not all use is declared."""
    imports = "|".join(name.replace("-", "[-_.]") for name in names if re.fullmatch(r"[\w@/-]+", name))
    patterns = ["-e", _RELATIVE_PATH]
    if imports:
        patterns += ["-e", f"""(from|import|require) ?\\(?["']({imports})["'/]"""]
    scope = [f":(literal){checkout.prefix or '.'}", *_NO_IMPORTS]
    options = ("--no-color", "--no-line-number", "--no-column", "-I", "-o", "-z", "-E")
    _, found = checkout.git.ask("--no-literal-pathspecs", "grep", *options, *patterns, tree, "--", *scope)
    for line in found.split("\n"):
        file, _, text = line.removeprefix(f"{tree}:{checkout.prefix}").partition("\0")
        if text:
            yield file, text


def _normal(name: str) -> str:
    """Python takes `a_b`, `a.b` and `A-b` for one name."""
    return re.sub(r"[_.]", "-", name.lower())
