"""JavaScript and TypeScript with package.json: npm, pnpm, Yarn and Bun, and their workspaces."""

import fnmatch
import posixpath
import re
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from ralph.commands.survey import Survey, as_list
from ralph.ecosystems import catalog
from ralph.ecosystems.toolchain import DefaultGate, Sign, Toolchain

_MANAGERS = {each.lock: each.program for each in catalog.PACKAGES["javascript"].managers}
_MANAGERS |= {"pnpm-workspace.yaml": "pnpm", "bunfig.toml": "bun"}
_SCRIPTS = {
    **dict.fromkeys(["typecheck", "type-check", "check-types", "types"], "types"),
    **dict.fromkeys(["lint:check", "lint"], "lint"),
    **dict.fromkeys(["format:check", "format-check", "fmt:check", "prettier:check"], "format"),
    **dict.fromkeys(["test", "test:unit"], "tests"),
    "docs:build": "docs",
}
_ORDER = ("lint", "format", "tests", "types", "docs", "security")
_NO_CHECK = re.compile(r"no test specified|--watch(All)?(\s|$)")
_PROGRAMS = re.compile(
    "jest|vitest|mocha|ava|tap|tape|uvu|jasmine|nyc|c8|tsx|tsc|vue-tsc|tsd|tstyche|eslint|xo|standard|biome|oxlint"
    "|stylelint|knip|sherif|publint|size-limit|prettier|svelte-check|react-scripts|next|vite|nuxt|astro|ng|nest"
    "|webpack|rollup|tsup|esbuild|prisma|turbo|nx"
)
_MODERN_YARN = Sign(r"package\.json|yarn\.lock", r'"packageManager"\s*:\s*"yarn@(?!1\.)|^__metadata:', or_above=True)
_YARN_LINKS = Sign(r"\.yarnrc\.yml", r"^nodeLinker:\W*(?:node-modules|pnpm)", or_above=True)
_TEST_FILES = r"(?:.*[./_-])?test\.[cm]?js|test/.*\.[cm]?js"


class NodeToolchain(Toolchain, frozen=True):
    def offers(self, package: Survey) -> Iterable[DefaultGate]:
        """List the checks in the order that decides their names, by which a baseline knows them."""
        return sorted(super().offers(package), key=lambda offer: _ORDER.index(offer.family))

    def candidates(self, package: Survey) -> Iterator[DefaultGate]:
        """List the checks of a package. A script of its own wins over a target of Nx, and that over a bare tool."""
        if "package.json" not in package.paths:
            return
        inside = members(package)
        scripts = package.table("package.json", "scripts")
        for name, family in _SCRIPTS.items():
            if name in scripts and not _NO_CHECK.search(str(scripts[name])):
                reaches = family != "tests" or bool(inside)
                yield DefaultGate(
                    family=family,
                    command=run_script(package, name),
                    in_use=family != "docs",
                    covers_nested=reaches,
                )
        for target in "lint", "typecheck", "test":
            if "nx.json" in package.paths and package.says(r"nx\.json|.+/(?:project|package)\.json", f'"{target}"'):
                yield DefaultGate(
                    family=_SCRIPTS[target],
                    command=f"nx run-many -t {target}",
                    in_use=("nx",),
                    tool="nx",
                )
        # The root of a workspace may hold a runner only for its members.
        is_shared = any("test" in member.table("package.json", "scripts") for member in inside)
        for gate in self.gates:
            yield replace(gate, unless=is_shared, covers_nested=bool(inside)) if gate.family == "tests" else gate
        yield replace(_runner_of_the_runtime(package), covers_nested=bool(inside))
        yield DefaultGate("security", _audit(package), in_use=False)

    def uses(self, package: Survey, tool: str) -> bool:
        """Tell whether package.json lists a dependency."""
        return any(tool in package.table("package.json", key) for key in ("dependencies", "devDependencies"))

    def localise(self, package: Survey, command: str) -> str:
        """Start a tool from the project's packages, and never from the registry. One on PATH will do in their place."""
        found = re.match(r"(npx (?:--\S+ |-y )*)?([\w-]+)", command)
        if not found or not (found[1] or _PROGRAMS.fullmatch(found[2])):
            return command
        bare = command[found.start(2) :]
        if _is_installed(package, found[2]) or package.lacks(found[2]):
            return f"{_starter(package)} {bare}"
        return bare

    def missing(self, package: Survey, tool: str) -> str:
        return "" if _PROGRAMS.fullmatch(tool) and _is_installed(package, tool) else package.lacks(tool)


def manager(survey: Survey) -> str:
    """The package manager of a package, or of the workspace that it is in."""
    for place in survey.upwards():
        declared = str(place.value("package.json", "packageManager")).partition("@")[0]
        if declared in _MANAGERS.values():
            return declared
        for lock, name in _MANAGERS.items():
            if lock in place.paths:
                return name
    return "npm"


def run_script(survey: Survey, script: str) -> str:
    """The command that runs a script of package.json."""
    name = manager(survey)
    return "npm test" if (name, script) == ("npm", "test") else f"{name} run {script}"


def members(survey: Survey) -> list[Survey]:
    """The packages of the workspace whose root this is."""
    listed = survey.value("pnpm-workspace.yaml", "packages") or survey.value("package.json", "workspaces")
    if isinstance(listed, dict):
        listed = listed.get("packages")
    patterns = [posixpath.normpath(str(each)) for each in as_list(listed or survey.value("lerna.json", "packages"))]
    if not patterns:
        return []
    found = []
    for folder in survey.folders(r".+/package\.json"):
        matching = [pattern for pattern in patterns if _matches(folder, pattern.removeprefix("!"))]
        if matching and not any(pattern.startswith("!") for pattern in matching):
            found.append(survey.at(posixpath.join(survey.place, folder)))
    return found


def _matches(folder: str, pattern: str) -> bool:
    is_as_deep = "**" in pattern or folder.count("/") == pattern.count("/")
    return is_as_deep and fnmatch.fnmatchcase(folder, pattern.replace("**/", "*"))


def _runner_of_the_runtime(survey: Survey) -> DefaultGate:
    if manager(survey) == "bun":
        return DefaultGate("tests", "bun test", in_use=(Sign(r".*[._](?:test|spec)\.[cm]?[jt]sx?"),))
    nested = tuple(path.removesuffix("package.json") for path in survey.find(r".+/package\.json"))
    has_tests = any(not path.startswith(nested) for path in survey.find(_TEST_FILES))
    return DefaultGate("tests", "node --test", in_use=has_tests)


def _audit(survey: Survey) -> str:
    if _MODERN_YARN.is_in(survey):
        return "yarn npm audit --all --recursive --severity moderate"
    name = manager(survey)
    return "yarn audit --level=moderate" if name == "yarn" else f"{name} audit --audit-level=moderate"


def _starter(survey: Survey) -> str:
    """Give the words that start an installed tool. Modern Yarn keeps no node_modules, unless it is told to."""
    return "yarn run" if _MODERN_YARN.is_in(survey) and not _YARN_LINKS.is_in(survey) else "npx --no-install"


def _is_installed(survey: Survey, tool: str) -> bool:
    installed = ".pnp.cjs" if _starter(survey) == "yarn run" else f"node_modules/.bin/{tool}"
    return any((folder / installed).exists() for folder in (survey.folder, *survey.folder.parents))


TOOLCHAINS = {"js": NodeToolchain}
