"""What a Python project without a lock file requires, and the commands that install it."""

import contextlib
import importlib.metadata
import re
import shlex
import shutil
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from ralph.commands.survey import as_list, as_table, parse
from ralph.ecosystems.python.environments import normal_name, optional_sets, search_path, site_packages

_MAIN = ("requirements.txt", "pyproject.toml")
_WHEEL = re.compile(r"([\w.]+)-(\d[^-/]*)-[^/\s]*\.whl")

Texts = Mapping[str, str]  # the manifests, by path from the project's folder


def declared(texts: Texts) -> set[Requirement]:
    """Gather the requirements in a project's requirements files and its pyproject.toml."""
    return {requirement for path, text in texts.items() for requirement in _read(path, text)}


def names(texts: Texts) -> set[str]:
    return {normal_name(requirement.name) for requirement in declared(texts)}


def unmet(requirements: Iterable[Requirement], sites: Iterable[Path]) -> list[str]:
    """Pick the requirements that the packages in some folders do not meet."""
    versions = _versions(sites)
    return sorted(str(each) for each in requirements if not _is_met(each, versions))


def lacking(environment: Path, texts: Texts) -> list[str]:
    """Give the arguments with which pip would add to a virtual environment what the manifests require.

    A file of which the environment has no package at all is taken to be for something else, such as the manual.
    """
    versions = _versions(search_path(environment / "bin" / "python")) if declared(texts) else {}
    arguments = []
    for path, text in texts.items():
        required = _read(path, text)
        missing = [str(each) for each in required if not _is_met(each, versions)]
        if missing and (path in _MAIN or any(normal_name(each.name) in versions for each in required)):
            arguments += ["-r", path] if path.endswith(".txt") else missing
    if _has_other_entry_points(environment, texts):
        arguments += ["-e", "."]
    return arguments


def install_command(name: str, arguments: list[str], *, has_pip: bool = False) -> str:
    """Give the command, for the folder that holds a virtual environment, that installs packages into it."""
    python = f"{name}/bin/python"
    if shutil.which("uv") and not has_pip:
        return shlex.join(["uv", "pip", "install", "--python", python, *arguments])
    return shlex.join([python, "-m", "pip", "install", "--retries", "1", *arguments])


def create_command(name: str, texts: Texts) -> str:
    """Give the command that makes a virtual environment with all that the manifests require."""
    arguments = [word for path in texts if path.endswith(".txt") and _read(path, texts[path]) for word in ("-r", path)]
    manifest = parse("pyproject.toml", texts.get("pyproject.toml", ""))
    if "project" in manifest:
        arguments += map(str, _read("pyproject.toml", texts["pyproject.toml"], ("dev", "test", "tests")))
    if "setup.py" in texts or "build-system" in manifest:
        arguments += ["-e", "."]
    create = f"uv venv --quiet {name}" if shutil.which("uv") else f"python3 -m venv {name}"
    return f"{create} && {install_command(name, arguments)}" if arguments else create


def _read(path: str, text: str, wanted: Collection[str] = ()) -> list[Requirement]:
    """Read the requirements in one manifest, with those of the `wanted` extras and groups."""
    lines: list[object] = []
    if path == "pyproject.toml":
        manifest = parse(path, text)
        lines += as_list(manifest, "project", "dependencies")
        lines += (line for each in optional_sets(manifest) if each.name in wanted for line in each.requirements)
    elif re.fullmatch(r"[^/]*requirements[^/]*\.txt", path):
        lines += (re.split(r"(?:^|\s)(?:#|--|\\)", line)[0].strip() for line in text.splitlines())
    found = []
    for line in map(str, lines):
        if path.endswith(".txt") and (wheel := _WHEEL.search(line)):
            line = f"{wheel[1]}=={wheel[2]}"
        with contextlib.suppress(InvalidRequirement):  # an option, or a folder
            found.append(Requirement(line))
    return found


def _has_other_entry_points(environment: Path, texts: Texts) -> bool:
    """Tell whether the project is installed in an environment with other commands or plug-ins than it declares."""
    manifest = parse("pyproject.toml", texts.get("pyproject.toml", ""))
    project = as_table(manifest, "project")
    is_dynamic = re.search("scripts|entry-points", str(project.get("dynamic")))
    if is_dynamic or as_table(manifest, "tool", "poetry").keys() & {"scripts", "plugins"}:  # only the build can tell
        return False
    groups = project.get("scripts"), project.get("gui-scripts"), *as_table(project, "entry-points").values()
    wanted = {name: target for group in groups for name, target in as_table(group).items()}
    sites = list(map(str, site_packages(environment)))
    found = importlib.metadata.distributions(name=str(project.get("name")), path=sites)
    return any({point.name: point.value for point in each.entry_points} != wanted for each in found)


def _versions(sites: Iterable[Path]) -> dict[str, str]:
    found = importlib.metadata.distributions(path=list(map(str, sites)))
    return {normal_name(each.metadata["Name"] or ""): each.version for each in reversed(list(found))}


def _is_met(requirement: Requirement, versions: Mapping[str, str]) -> bool:
    if requirement.marker and not requirement.marker.evaluate():
        return True
    version = versions.get(normal_name(requirement.name))
    if wheel := _WHEEL.search(requirement.url or ""):
        return version == wheel[2]
    return version is not None and requirement.specifier.contains(version, prereleases=True)
