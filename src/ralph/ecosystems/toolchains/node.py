"""JavaScript and TypeScript with package.json: npm, pnpm, Yarn and Bun, and their workspaces."""

import fnmatch
import posixpath
import re
import shutil
from collections.abc import Iterator

from msgspec.structs import replace

from ralph.commands.survey import Survey, as_list
from ralph.ecosystems.toolchains.model import Offer, Toolchain, offer

_MANAGERS = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
    "pnpm-workspace.yaml": "pnpm",
    "bunfig.toml": "bun",
}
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
_TEST_FILES = r"(?:.*[./_-])?test\.[cm]?js|test/.*\.[cm]?js"


def offers(survey: Survey) -> Iterator[Offer]:
    """The checks of a package. A script of its own wins over a bare tool."""
    if "package.json" not in survey.paths:
        return
    name = manager(survey)
    found = {
        "lint": _tool(survey, "lint", "eslint ."),
        "format": replace(_tool(survey, "format", "prettier --check ."), in_use=False),
        "tests": _tests(survey),
    }
    if "tsconfig.json" in survey.paths:
        found["types"] = _tool(survey, "types", "tsc --noEmit")
    scripts = survey.package("scripts")
    for family, names in _SCRIPTS.items():
        usable = [script for script in names if script in scripts and not _NO_CHECK.search(str(scripts[script]))]
        if usable:
            found[family] = offer(family, run_script(survey, usable[0]), in_use=family != "docs")
    if not members(survey):
        found["tests"] = replace(found["tests"], covers_nested=False)
    yield from found.values()
    level = "--level" if name == "yarn" else "--audit-level"
    yield offer("security", f"{name} audit {level}=moderate", in_use=False)


def localise(survey: Survey, command: str) -> str:
    """Start a tool from node_modules, and never from the registry."""
    found = re.match(r"(npx (?:--\S+ |-y )*)?([\w-]+)", command)
    if not found or not (found[1] or found[2] in _PROGRAMS):
        return command
    return f"npx --no-install {command[found.start(2) :]}"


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
    return name in survey.package("devDependencies") or name in survey.package("dependencies")


def _matches(folder: str, pattern: str) -> bool:
    is_as_deep = "**" in pattern or folder.count("/") == pattern.count("/")
    return is_as_deep and fnmatch.fnmatchcase(folder, pattern.replace("**/", "*"))


def _tests(survey: Survey) -> Offer:
    for runner, command in ("jest", "jest"), ("vitest", "vitest run"), ("mocha", "mocha"):
        if depends_on(survey, runner):
            is_only_shared = any("test" in member.package("scripts") for member in members(survey))
            return replace(_tool(survey, "tests", command), in_use=not is_only_shared)
    if manager(survey) == "bun":
        return offer("tests", "bun test", in_use=bool(survey.find(r".*[._](?:test|spec)\.[cm]?[jt]sx?")))
    nested = tuple(path.removesuffix("package.json") for path in survey.find(r".+/package\.json"))
    return offer("tests", "node --test", in_use=any(not path.startswith(nested) for path in survey.find(_TEST_FILES)))


def _tool(survey: Survey, family: str, command: str) -> Offer:
    tool = command.split()[0]
    is_declared = depends_on(survey, "typescript" if tool == "tsc" else tool)
    if any((folder / "node_modules/.bin" / tool).exists() for folder in (survey.folder, *survey.folder.parents)):
        return Offer(family, f"npx --no-install {command}", is_declared)
    if shutil.which(tool):
        return Offer(family, command, is_declared)
    return Offer(family, f"npx --no-install {command}", is_declared, missing=tool)


NODE = Toolchain(
    name="js",
    manifests=r"package\.json",
    offers=offers,
    has_nested_packages=True,
    package_name=r'"name"\s*:\s*"([^"]+)"',
    localise=localise,
)
