"""Python's virtual environments, and what is installed in them."""

import json
import os
import re
import shlex
import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path

from ralph.ecosystems.model import Manager
from ralph.system import files, process

_ASK_FOR_PATH = "import json, site, sys; print(json.dumps([*sys.path, site.getusersitepackages()]))"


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


def search_path(python: Path) -> list[Path]:
    """Ask a Python for the folders in which it looks for packages."""
    if not python.exists():
        return []
    answer = process.run(process.Command([str(python), "-I", "-B", "-c", _ASK_FOR_PATH], python.parent))
    found = json.loads(answer.stdout) if answer.ok and answer.stdout.startswith("[") else []
    return [Path(folder) for folder in found if folder.endswith("-packages")]


def editable_roots(sites: Iterable[Path], origin: Path) -> list[Path]:
    """Find the folders of a checkout that editable installs put on the import path, relative to it."""
    mention = re.compile(rf"{re.escape(str(origin))}(/[^'\"\n]*)?(?=['\"\n]|$)")
    roots = []
    for site in sites:
        for pointer in (*site.glob("*.pth"), *site.glob("*.egg-link"), *site.glob("*editable*.py")):
            for inside in mention.findall(os.fsdecode(files.read(pointer) or b"")):
                named = Path(inside.lstrip("/"))
                roots.append(named.parent if pointer.suffix == ".py" else named)  # a finder names the package itself
    return list(dict.fromkeys(roots))
