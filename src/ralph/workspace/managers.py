"""The package managers that install a project's dependencies from its lock file into its own folder.

Cargo, Go, Maven, Gradle, Bundler and .NET are not here: they fetch or check what is declared whenever they run.
"""

import re
import shlex
import tomllib
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from ralph.system import files


class Ecosystem(Struct, frozen=True):
    manifests: str  # a pattern for the names of the files that decide what is installed
    folders: tuple[str, ...]  # where it is installed, beside a manifest
    marker: str = ""  # a file that tells such a folder from another of its name


class Manager(Struct, frozen=True):
    ecosystem: Ecosystem
    lock: str
    command: str
    extra: str = ""  # the option that adds a Python extra
    group: str = ""  # and a dependency group

    @property
    def program(self) -> str:
        return self.command.split()[0]


PYTHON = Ecosystem(
    r"pyproject\.toml|setup\.(?:py|cfg)|.*requirements.*\.(?:txt|in)|Pipfile|environment\.ya?ml|\.python-version",
    (".venv", "venv", "env"),
    "pyvenv.cfg",
)
NODE = Ecosystem(r"package\.json|pnpm-workspace\.yaml|\.npmrc|\.yarnrc(?:\.yml)?|.*\.patch", ("node_modules",))
PHP = Ecosystem(r"composer\.json", ("vendor",), "autoload.php")
ECOSYSTEMS = (PYTHON, NODE, PHP)

# Where a folder has several lock files of one ecosystem, the first counts.
MANAGERS = (
    Manager(PYTHON, "uv.lock", "uv sync --locked", extra="--extra", group="--group"),
    Manager(PYTHON, "poetry.lock", "poetry install --sync --no-interaction", extra="--extras", group="--with"),
    Manager(PYTHON, "pdm.lock", "pdm sync --clean", extra="--group", group="--group"),
    Manager(PYTHON, "Pipfile.lock", "pipenv install --dev --deploy"),
    Manager(NODE, "pnpm-lock.yaml", "pnpm install --frozen-lockfile --prefer-offline"),
    Manager(NODE, "yarn.lock", "yarn install --frozen-lockfile"),
    Manager(NODE, "bun.lock", "bun install --frozen-lockfile"),
    Manager(NODE, "bun.lockb", "bun install --frozen-lockfile"),
    Manager(NODE, "package-lock.json", "npm ci --prefer-offline --no-audit --no-fund"),
    Manager(NODE, "npm-shrinkwrap.json", "npm ci --prefer-offline --no-audit --no-fund"),
    Manager(PHP, "composer.lock", "composer install --no-interaction"),
)
# With these, every Python manager works in the folder's own `.venv`, and never in an environment of the user's.
OWN_ENVIRONMENT = {
    "UV_PROJECT_ENVIRONMENT": ".venv",
    "POETRY_VIRTUALENVS_CREATE": "true",
    "POETRY_VIRTUALENVS_IN_PROJECT": "true",
    "PIPENV_VENV_IN_PROJECT": "1",
}
ACTIVATION = ("VIRTUAL_ENV", "CONDA_PREFIX", "CONDA_DEFAULT_ENV")
NO_NETWORK = re.compile(
    r"ENOTFOUND|EAI_AGAIN|ECONNREFUSED|ECONNRESET|ETIMEDOUT|ENETUNREACH|ENOTCACHED|NO_OFFLINE|ConnectionRefused"
    r"|dns error|error sending request|[Cc]onnection refused|Network connectivity is disabled|Could not resolve host"
    r"|All attempts to connect|Max retries exceeded|failure in name resolution|trouble with your network"
)
_ANY_MANIFEST = re.compile(
    "|".join([*(each.manifests for each in ECOSYSTEMS), *(re.escape(each.lock) for each in MANAGERS)])
)


def is_manifest(path: str) -> bool:
    """Tell whether a file can decide what is installed, in any ecosystem."""
    return bool(_ANY_MANIFEST.fullmatch(path.rpartition("/")[2]))


def belongs_to(path: str, ecosystem: Ecosystem) -> bool:
    """Tell whether a file is a manifest or a lock file of an ecosystem."""
    name = path.rpartition("/")[2]
    is_lock = any(name == each.lock for each in MANAGERS if each.ecosystem is ecosystem)
    return is_lock or bool(re.fullmatch(ecosystem.manifests, name))


def installed_in(folder: Path, ecosystem: Ecosystem) -> list[str]:
    """Name the folders of installed packages that lie in a folder."""
    return [name for name in ecosystem.folders if (folder / name / ecosystem.marker).exists()]


def site_packages(environment: Path) -> list[Path]:
    return list(environment.glob("lib/python*/site-packages"))


def normal_name(requirement: str) -> str:
    """Give the name in a Python requirement, spelled as package indexes compare it."""
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement.strip())[0]).lower()


def options_in_use(manager: Manager, folder: Path, environments: list[Path]) -> str:
    """Give the options for the extras and groups that the user has installed, which a plain install leaves out."""
    if not manager.extra:
        return ""
    sites = [site for environment in environments for site in site_packages(environment)]
    installed = {normal_name(info.name.partition("-")[0]) for site in sites for info in site.glob("*.dist-info")}
    chosen = []
    for is_extra, name, requirements in _optional_sets(folder):
        always = {normal_name(each) for each in requirements if isinstance(each, str) and ";" not in each}
        if always and always <= installed:
            chosen.append(f" {manager.extra if is_extra else manager.group} {shlex.quote(name)}")
    return "".join(dict.fromkeys(chosen))


def _optional_sets(folder: Path) -> Iterator[tuple[bool, str, list[object]]]:
    try:
        project = tomllib.loads((files.read(folder / "pyproject.toml") or b"").decode("utf-8-sig", "replace"))
    except tomllib.TOMLDecodeError:  # the manager will say so
        return
    poetry = project.get("tool", {}).get("poetry", {})
    for name, requirements in (
        project.get("project", {}).get("optional-dependencies") or poetry.get("extras", {})
    ).items():
        yield True, name, requirements
    for name, requirements in project.get("dependency-groups", {}).items():
        yield False, name, requirements
    for name, group in poetry.get("group", {}).items():
        if group.get("optional"):
            yield False, name, list(group.get("dependencies", ()))
