"""JavaScript and TypeScript with package.json: npm, pnpm, Yarn and Bun, and their workspaces."""

import fnmatch
import posixpath
import re
import shutil
from collections.abc import Iterator

from msgspec.structs import replace

from ralph.commands.survey import Survey, as_list
from ralph.ecosystems import catalog
from ralph.ecosystems.toolchain import Offer, Sign, Toolchain

_MANAGERS = {each.lock: each.program for each in catalog.PACKAGES["javascript"].managers}
_MANAGERS |= {"pnpm-workspace.yaml": "pnpm", "bunfig.toml": "bun"}
_SCRIPTS = {
    "types": ("typecheck", "type-check", "check-types", "types"),
    "lint": ("lint:check", "lint"),
    "format": ("format:check", "format-check", "fmt:check", "prettier:check"),
    "docs": ("docs:build",),
    "tests": ("test", "test:unit"),
}
_NO_CHECK = re.compile(r"no test specified|--watch(All)?(\s|$)")
_PROGRAMS = (
    *("jest", "vitest", "mocha", "ava", "tap", "tape", "uvu", "jasmine", "nyc", "c8", "tsx", "tsc", "vue-tsc", "tsd"),
    *("eslint", "xo", "standard", "biome", "oxlint", "stylelint", "prettier", "svelte-check", "react-scripts"),
    *("next", "vite", "nuxt", "astro", "ng", "nest", "webpack", "rollup", "tsup", "esbuild", "prisma", "turbo", "nx"),
)
_MODERN_YARN = Sign(r"package\.json|yarn\.lock", r'"packageManager"\s*:\s*"yarn@(?!1\.)|^__metadata:', or_above=True)
_YARN_LINKS = Sign(r"\.yarnrc\.yml", r"^nodeLinker:\W*(?:node-modules|pnpm)", or_above=True)
_TEST_FILES = r"(?:.*[./_-])?test\.[cm]?js|test/.*\.[cm]?js"


class NodeToolchain(Toolchain, frozen=True):
    def offers(self, package: Survey) -> Iterator[Offer]:
        """List the checks of a package. A script of its own wins over a bare tool."""
        if "package.json" not in package.paths:
            return
        found = {
            "lint": _tool(package, "lint", "eslint ."),
            "format": replace(_tool(package, "format", "prettier --check ."), in_use=False),
            "tests": _tests(package),
        }
        if "tsconfig.json" in package.paths:
            found["types"] = _tool(package, "types", "tsc --noEmit")
        found |= _nx_targets(package)
        scripts = package.table("package.json", "scripts")
        for family, names in _SCRIPTS.items():
            usable = [name for name in names if name in scripts and not _NO_CHECK.search(str(scripts[name]))]
            if usable:
                found[family] = _on_path(family, run_script(package, usable[0]), in_use=family != "docs")
        if not members(package):
            found["tests"] = replace(found["tests"], covers_nested=False)
        yield from found.values()
        yield _on_path("security", _audit(package), in_use=False)

    def localise(self, package: Survey, command: str) -> str:
        """Start a tool from the project's packages, and never from the registry."""
        found = re.match(r"(npx (?:--\S+ |-y )*)?([\w-]+)", command)
        if not found or not (found[1] or found[2] in _PROGRAMS):
            return command
        return f"{_starter(package)} {command[found.start(2) :]}"


def manager(survey: Survey) -> str:
    """The package manager of a package, or of the workspace that it is in."""
    for place in survey.upwards():
        declared = str(place.table("package.json").get("packageManager", "")).partition("@")[0]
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
    listed = survey.table("pnpm-workspace.yaml").get("packages") or survey.table("package.json").get("workspaces")
    if isinstance(listed, dict):
        listed = listed.get("packages")
    patterns = [posixpath.normpath(str(each)) for each in as_list(listed or survey.table("lerna.json").get("packages"))]
    if not patterns:
        return []
    found = []
    for manifest in survey.find(r".+/package\.json"):
        folder = posixpath.dirname(manifest)
        matching = [pattern for pattern in patterns if _matches(folder, pattern.removeprefix("!"))]
        if matching and not any(pattern.startswith("!") for pattern in matching):
            found.append(survey.at(posixpath.join(survey.place, folder)))
    return found


def depends_on(survey: Survey, name: str) -> bool:
    """Whether package.json lists a dependency."""
    return name in survey.table("package.json", "devDependencies") or name in survey.table(
        "package.json", "dependencies"
    )


def _matches(folder: str, pattern: str) -> bool:
    is_as_deep = "**" in pattern or folder.count("/") == pattern.count("/")
    return is_as_deep and fnmatch.fnmatchcase(folder, pattern.replace("**/", "*"))


def _tests(survey: Survey) -> Offer:
    for runner, command in ("jest", "jest"), ("vitest", "vitest run"), ("mocha", "mocha"):
        if depends_on(survey, runner):
            is_only_shared = any("test" in member.table("package.json", "scripts") for member in members(survey))
            return replace(_tool(survey, "tests", command), in_use=not is_only_shared)
    if manager(survey) == "bun":
        return _on_path("tests", "bun test", in_use=bool(survey.find(r".*[._](?:test|spec)\.[cm]?[jt]sx?")))
    nested = tuple(path.removesuffix("package.json") for path in survey.find(r".+/package\.json"))
    return _on_path(
        "tests", "node --test", in_use=any(not path.startswith(nested) for path in survey.find(_TEST_FILES))
    )


def _nx_targets(survey: Survey) -> dict[str, Offer]:
    """Offer one gate for each kind of check in an Nx workspace, since Nx finds and orders the projects' tasks."""
    found = {}
    for family, target in ("lint", "lint"), ("types", "typecheck"), ("tests", "test"):
        if "nx.json" in survey.paths and survey.says(r"nx\.json|.+/(?:project|package)\.json", f'"{target}"'):
            found[family] = _tool(survey, family, f"nx run-many -t {target}")
    return found


def _audit(survey: Survey) -> str:
    if _MODERN_YARN.is_in(survey):
        return "yarn npm audit --all --recursive --severity moderate"
    name = manager(survey)
    return "yarn audit --level=moderate" if name == "yarn" else f"{name} audit --audit-level=moderate"


def _starter(survey: Survey) -> str:
    """Give the words that start an installed tool. Modern Yarn keeps no node_modules, unless it is told to."""
    return "yarn run" if _MODERN_YARN.is_in(survey) and not _YARN_LINKS.is_in(survey) else "npx --no-install"


def _tool(survey: Survey, family: str, command: str) -> Offer:
    tool = command.split()[0]
    is_declared = depends_on(survey, "typescript" if tool == "tsc" else tool)
    starter = _starter(survey)
    installed = ".pnp.cjs" if starter == "yarn run" and is_declared else f"node_modules/.bin/{tool}"
    if any((folder / installed).exists() for folder in (survey.folder, *survey.folder.parents)):
        return Offer(family, f"{starter} {command}", is_declared)
    if shutil.which(tool):
        return Offer(family, command, is_declared)
    return Offer(family, f"{starter} {command}", is_declared, missing=tool)


def _on_path(family: str, command: str, *, in_use: bool) -> Offer:
    tool = command.split()[0]
    return Offer(family, command, in_use, "" if shutil.which(tool) else tool)


TOOLCHAINS = {"js": NodeToolchain}
