"""JavaScript and TypeScript with package.json: npm, pnpm, Yarn and Bun, and their workspaces."""

import posixpath
import re

from ralph.commands.survey import Survey, as_list
from ralph.ecosystems import catalog
from ralph.ecosystems.toolchain import Sign, Toolchain

_MANAGERS = {each.lock: each.program for each in catalog.PACKAGES["javascript"].managers}
_MANAGERS |= {"pnpm-workspace.yaml": "pnpm", "bunfig.toml": "bun"}
_NO_CHECK = re.compile(r"no test specified|--watch(All)?(\s|$)")
_MODERN_YARN = Sign(r"package\.json|yarn\.lock", r'"packageManager"\s*:\s*"yarn@(?!1\.)|^__metadata:', or_above=True)
_YARN_LINKS = Sign(r"\.yarnrc\.yml", r"^nodeLinker:\W*(?:node-modules|pnpm)", or_above=True)
_TEST_FILES = r"(?:.*[./_-])?test\.[cm]?js|test/.*\.[cm]?js"


class NodeToolchain(Toolchain, frozen=True):
    def has(self, package: Survey, trait: str) -> bool:
        """Tell whether a package has a trait that `ecosystem.toml` asks for. A single word is a dependency."""
        match trait.split():
            case ["script", name]:
                script = package.value("package.json", "scripts", name)
                return script is not None and not _NO_CHECK.search(str(script))
            case ["manager", name]:
                return manager(package) == name
            case ["workspace", "members"]:
                return bool(members(package))
            case ["tested", "members"]:
                return any("test" in member.table("package.json", "scripts") for member in members(package))
            case ["own", "tests"]:
                nested = tuple(path.removesuffix("package.json") for path in package.find(r".+/package\.json"))
                return any(not path.startswith(nested) for path in package.find(_TEST_FILES))
        return any(trait in package.table("package.json", key) for key in ("dependencies", "devDependencies"))

    def words(self, package: Survey) -> dict[str, str]:
        return {"manager": manager(package)}

    def start(self, package: Survey, tool: str) -> str:
        """Start a tool from the project's packages, and never from the registry. One on PATH will do in their place."""
        if _is_installed(package, tool) or package.lacks(tool):
            return f"yarn run {tool}" if _has_no_modules(package) else f"npx --no-install {tool}"
        return tool

    def missing(self, package: Survey, tool: str) -> str:
        return "" if re.match(self.invocation, tool) and _is_installed(package, tool) else package.lacks(tool)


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
    globs = as_list(listed or survey.value("lerna.json", "packages"))
    if not globs:
        return []
    from pathspec import GitIgnoreSpec  # it is slow to load

    # As in .gitignore: a slash anchors each line, and those with `!` win by coming last.
    lines = (posixpath.normpath(f"/{glob}/package.json".replace("/!", "!/")) for glob in globs)
    found = GitIgnoreSpec.from_lines(sorted(lines, reverse=True)).match_files(survey.find(r".+/package\.json"))
    return [survey.at(posixpath.join(survey.place, posixpath.dirname(path))) for path in found]


def _has_no_modules(survey: Survey) -> bool:
    """Tell whether the manager is a modern Yarn, which keeps no node_modules unless it is told to."""
    return _MODERN_YARN.is_in(survey) and not _YARN_LINKS.is_in(survey)


def _is_installed(survey: Survey, tool: str) -> bool:
    installed = ".pnp.cjs" if _has_no_modules(survey) else f"node_modules/.bin/{tool}"
    return any((folder / installed).exists() for folder in (survey.folder, *survey.folder.parents))
