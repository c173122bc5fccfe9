"""Python's virtual environments, and what is installed in them."""

import re
import shlex
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from ralph.commands.survey import Survey, Table, as_list, as_table
from ralph.ecosystems.model import Manager
from ralph.system import files, process
from ralph.system.loose_json import at

_ASK_FOR_PATH = "import site, sys; print(*sys.path, site.getusersitepackages(), sep='\\n')"
_POINTERS = ("*.pth", "*.egg-link", "*editable*.py", "*.dist-info/direct_url.json")
_EDITABLE_URL = re.compile(r'(?s)\A(?=.*"editable":\s*true).*"file://(/[^"]*)"')
_BUILT_URL = re.compile(r'(?s)\A(?!.*"editable":\s*true).*"file://(/[^"]*)"')
_PATH_LINE = re.compile(r"(?m)^/.*\S")


def site_packages(environment: Path) -> list[Path]:
    return list(environment.glob("lib/python*/site-packages"))


def normal_name(requirement: str) -> str:
    """Give the name in a Python requirement, spelled as package indexes compare it."""
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement.strip())[0]).lower()


class OptionalSet(NamedTuple):
    """An extra or a group of dependencies in a pyproject.toml."""

    is_extra: bool
    name: str
    requirements: list[str]


def optional_sets(manifest: Table) -> list[OptionalSet]:
    """List the extras of a pyproject.toml and then its groups, each with the groups that it includes."""
    groups, poetry = as_table(manifest, "dependency-groups"), as_table(manifest, "tool", "poetry")

    def expanded(entries: object, seen: tuple[str, ...] = ()) -> Iterator[str]:
        for entry in as_list(entries):
            if isinstance(entry, str):
                yield entry
            elif (included := str(at(entry, "include-group"))) not in seen:
                yield from expanded(groups.get(included), (*seen, included))

    extras = as_table(manifest, "project", "optional-dependencies") or as_table(poetry, "extras")
    found = [OptionalSet(True, name, list(expanded(entries))) for name, entries in extras.items()]
    found += [OptionalSet(False, name, list(expanded(entries))) for name, entries in groups.items()]
    for name, group in as_table(poetry, "group").items():
        if at(group, "optional"):
            found.append(OptionalSet(False, name, list(as_table(group, "dependencies"))))
    return found


def options_in_use(manager: Manager, folder: Path, environments: list[Path]) -> str:
    """Give the options for the extras and groups that the user has installed, which a plain install leaves out."""
    sites = [site for environment in environments for site in site_packages(environment)]
    installed = {normal_name(info.name.partition("-")[0]) for site in sites for info in site.glob("*.dist-info")}
    chosen = []
    for is_extra, name, requirements in optional_sets(Survey.of_folder(folder).table("pyproject.toml")):
        always = {normal_name(each) for each in requirements if ";" not in each}
        if manager.extra and always and always <= installed:
            chosen.append(f" {manager.extra if is_extra else manager.group} {shlex.quote(name)}")
    return "".join(dict.fromkeys(chosen))


def search_path(python: Path) -> list[Path]:
    """Ask a Python for the folders in which it looks for packages."""
    if not python.exists():
        return []
    answer = process.run(process.Command([str(python), "-I", "-B", "-c", _ASK_FOR_PATH], python.parent))
    return [Path(line) for line in answer.stdout.splitlines() if line.startswith("/") and line.endswith("-packages")]


def editable_roots(sites: Iterable[Path], origin: Path) -> list[Path]:
    """Find the folders of a checkout that editable installs put on the import path, relative to it."""
    mention = re.compile(rf"(?<!file://){re.escape(str(origin))}(/[^'\"\n]*)?(?=['\"\n]|$)")
    roots = []
    for pointer in pointers(sites):
        for inside in mention.findall(files.read_text(pointer)):
            named = Path(inside.lstrip("/"))
            roots.append(named.parent if pointer.suffix == ".py" else named)  # a finder names the package itself
    return list(dict.fromkeys(roots))


def built_roots(sites: Iterable[Path], origin: Path) -> list[Path]:
    """Find the folders of a checkout whose code an install has copied, as `pip install .` does, relative to it."""
    roots = []
    for record in (file for site in sites for file in site.glob("*.dist-info/direct_url.json")):
        url = _BUILT_URL.match(files.read_text(record))
        project = Path(unquote(url[1])).resolve() if url else None
        if project and project.is_relative_to(origin):
            modules = re.findall(r"(?m)^\w[^,]*\.py(?=,)", files.read_text(record.with_name("RECORD")))
            folders = (project / "src", project, *sorted(project.glob("*/")))
            holders = (folder for folder in folders if any((folder / module).is_file() for module in modules))
            roots += [folder.relative_to(origin) for folder in islice(holders, 1)]
    return roots


def pointers(sites: Iterable[Path]) -> list[Path]:
    """List the files by which editable installs name their code."""
    return [file for site in sites for pattern in _POINTERS for file in site.glob(pattern)]


def editable_folders(environment: Path) -> list[Path]:
    """Find the projects and the folders of code that an environment uses where they are, outer ones first."""
    named: set[str] = set()
    for pointer in pointers(site_packages(environment)):
        text = files.read_text(pointer)
        named.update(map(unquote, _EDITABLE_URL.findall(text)), _PATH_LINE.findall(text))
    return sorted(folder for folder in map(Path, named) if not folder.name.endswith("-packages"))
