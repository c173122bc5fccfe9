"""Python: pytest, unittest and Django, the usual linters, and the environment that they are installed in."""

import fnmatch
import importlib.util
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

from ralph.commands.survey import Survey, as_list, as_table
from ralph.ecosystems import catalog
from ralph.ecosystems.python import environments
from ralph.ecosystems.toolchain import Sign, Toolchain

_MANIFESTS = catalog.MANIFESTS["python"]
_OTHER_MANIFESTS = "|".join(pattern for name, pattern in catalog.MANIFESTS.items() if name != "python")
_RUFF_FIXES = Sign(r"pyproject\.toml|\.?ruff\.toml", r"^fix\s*=\s*true", or_above=True)
_TESTS = r"(?:.*/)?(?:test[^/]*|[^/]*_test)\.py"
_MANAGERS = {each.lock: each.program for each in catalog.PACKAGES["python"].managers}
_COMPILING_BACKEND = re.compile("maturin|mesonpy|scikit_build_core")
_ONLY_PYTEST_RUNS = r"(?m)^(?:(?:async )?def test|class Test\w*(?:\(\))?:|(?:import|from) pytest\b)"
_SCRIPTS = (".venv/bin", "venv/bin")
_COVERAGE = re.compile(r" --cov(?:-[\w-]+)?(?:=\S+| (?!-|tests?\b)\S+)?(?!\S)")
_COVERAGE_RUN = re.compile(
    r"(?:python\S* -m )?coverage run"
    r"(?: --(?:source|include|omit|rcfile|data-file|context|concurrency) \S+| -(?!m )\S+)*(?= )"
)


class PythonToolchain(Toolchain, frozen=True):
    def has(self, package: Survey, trait: str) -> bool:
        """Tell whether a package has a trait that `ecosystem.toml` asks for. A single word is a tool."""
        match trait.split():
            case ["loose", "files"]:  # they count unless they are in another kind of project
                return bool(package.find(r".*\.py")) and not package.find(rf"[^/]*/(?:{_MANIFESTS})|{_OTHER_MANIFESTS}")
            case ["own", "tests"]:
                return bool(_test_files(package))
            case ["no", "tests"]:
                return not package.find(_TESTS)
            case ["tests", "for", "unittest"]:  # to import `unittest.mock` says nothing about that
                sources = "\n".join(map(package.text, _test_files(package)))
                return "TestCase" in sources and not re.search(_ONLY_PYTEST_RUNS, sources)
            case ["loose", "tests", "in", folder]:
                first = min(_test_files(package), default="")
                return first.startswith(folder) and f"{folder}__init__.py" not in package.paths
            case ["wide", "testpaths"]:  # that setting can keep pytest from the tests of the packages below
                places = _listed(package, r"pyproject\.toml|pytest\.(?:ini|toml)|setup\.cfg|tox\.ini", "testpaths")
                globs = [place.strip("[]'\"./") + "*" for place in places or [""] if place not in ("[", "]")]
                return all(any(fnmatch.fnmatch(path, glob) for glob in globs) for path in package.find(_TESTS))
        return super().has(package, trait)

    def words(self, package: Survey) -> dict[str, str]:
        """Find Sphinx's folder, and what flake8 is to leave out: its option replaces the project's own setting."""
        excluded = [*_listed(package, r"\.flake8|setup\.cfg|tox\.ini", "extend[-_]exclude"), ".venv", "venv"]
        return {
            "excluded": shlex.quote(",".join(dict.fromkeys(excluded))),
            "sphinx": next(iter(package.folders(r"docs?/(source/)?conf\.py")), ""),
        }

    def missing(self, package: Survey, tool: str) -> str:
        return "" if start(package, tool) else tool

    def preparations(self, package: Survey, tests: str) -> list[str]:
        """Compile the package's extension modules, or its tests would load those of an earlier tree."""
        if re.search(r"\b(?:tox|nox)\b", tests):  # they build the package for an environment of their own
            return []
        is_declared = package.says(r"setup\.py|pyproject\.toml", r"\b(?:ext[_-]modules|rust_extensions|cffi_modules)\b")
        backend = str(package.value("pyproject.toml", "build-system", "build-backend"))
        python = start(package, "python") or "python3"
        name = package.value("pyproject.toml", "project", "name")
        if python.startswith("uv ") and name and (is_declared or _COMPILING_BACKEND.match(backend)):
            return [f"uv sync --quiet --inexact --reinstall-package {shlex.quote(str(name))}"]
        if not is_declared:
            return []
        sites = environments.site_packages((package.folder / python).parent.parent) if "/" in python else []
        if sites and not any((site / "setuptools").exists() for site in sites):  # pip fetches it for the build
            return [f"{python} -m pip install --quiet --no-deps --editable ."]
        script = "setup.py" if "setup.py" in package.paths else "-c 'import setuptools; setuptools.setup()'"
        return [f"{python} {script} --quiet build_ext --inplace --force"]

    def localise(self, package: Survey, command: str) -> str:
        """Start a Python tool or script in the project's own environment. Coverage is measured only if it can fail."""
        if "fail-under" not in command:
            command = _COVERAGE_RUN.sub("python", _COVERAGE.sub("", command))
        command = re.sub(r"^py\.test\b", "pytest", command)
        found = re.match(self.invocation, command)
        if not found or " --with" in found[0]:
            return command
        tool, rest = found["tool"] or "python", command[found.end() :]
        if tool == "ruff" and rest.startswith(" check") and _RUFF_FIXES.is_in(package) and "--no-fix" not in rest:
            rest += " --no-fix"
        if tool == "flake8" and re.fullmatch(r"(?: \.| -(?!-extend-exclude)\S+)*", rest):  # CI has no .venv to meet
            rest += f" --extend-exclude={self.words(package)['excluded']}"
        manager = found["manager"]
        if manager and shutil.which(manager) and not any(_MANAGERS.keys() & place.paths for place in package.upwards()):
            return found[0] + rest
        return (start(package, tool) or tool) + rest


def start(survey: Survey, tool: str) -> str | None:
    """How to start a Python tool: in the project's own environment if it has one. None if it is not installed."""
    is_module = tool in ("pytest", "unittest")  # `python -m` puts the project's folder on the import path
    program = f"python -m {tool}" if is_module else tool
    is_built_in = tool in ("python", "unittest")
    for place in survey.upwards():
        for lock, manager in _MANAGERS.items():
            if lock in place.paths and shutil.which(manager) and (is_built_in or _is_locked(tool, place.text(lock))):
                option = uv_option(survey, tool) if manager == "uv" else ""
                return " ".join(filter(None, [manager, "run", option, program]))
        for scripts in _SCRIPTS:
            if (place.folder / scripts / ("python" if is_built_in else tool)).exists():
                return f"{os.path.relpath(place.folder / scripts, survey.folder)}/{program}"
    with_python3 = program.replace("python", "python3", 1)
    if is_built_in:
        return with_python3 if shutil.which("python3") else None
    if found := shutil.which(tool):
        is_beside_python = shutil.which("python3") == str(Path(found).with_name("python3"))
        return with_python3 if is_module and is_beside_python else tool
    # Ralph's own environment serves only a project that has none, since it lacks that one's packages.
    has_own = any((place.folder / scripts).is_dir() for place in survey.upwards() for scripts in _SCRIPTS)
    return f"{shlex.quote(sys.executable)} -m {tool}" if importlib.util.find_spec(tool) and not has_own else None


def uv_option(survey: Survey, tool: str) -> str:
    """The option without which `uv run` would not install a tool: it leaves out extras and most groups."""
    manifest = survey.table("pyproject.toml")
    settings = as_table(manifest, "tool", "uv")
    always = as_list(manifest, "project", "dependencies") + as_list(settings, "dev-dependencies")
    default_groups = as_list(settings.get("default-groups", "dev"))

    def holds(requirements: list[str]) -> bool:
        return bool(re.search(rf"(?im)^{re.escape(tool)}\b", "\n".join(map(str, requirements))))

    options = []
    for is_extra, name, requirements in environments.optional_sets(manifest):
        if not is_extra and (name in default_groups or default_groups == ["all"]):
            always += requirements
        elif holds(requirements):
            options.append(f"{'--extra' if is_extra else '--group'} {shlex.quote(name)}")
    return "" if holds(always) else min(options, key=lambda option: option.startswith("--extra"), default="")


def _listed(survey: Survey, files: str, key: str) -> list[str]:
    """Read the items of a setting, which may go on over indented lines, from the first of some files that has it."""
    found = re.search(rf"(?m)^{key}\s*=(.*(?:\n[ \t]+.*)*)", survey.texts(files))
    return re.findall(r"[^\s,]+", re.sub(r"#.*", "", found[1])) if found else []


def _test_files(survey: Survey) -> list[str]:
    """The package's own tests: not those of the packages below it, nor the helper scripts of another language."""
    nested = survey.folders(r".+/(?:pyproject\.toml|setup\.py|manage\.py)")
    if not survey.find(_MANIFESTS):
        if survey.find(_OTHER_MANIFESTS):
            return survey.find(r"(?:tests?/)?(?:test_[^/]*|[^/]*_test)\.py")
        nested += survey.folders(rf".+/(?:{_MANIFESTS})")
    prefixes = tuple(f"{folder}/" for folder in nested if folder not in ("test", "tests"))
    return [path for path in survey.find(_TESTS) if not path.startswith(prefixes)]


def _is_locked(package: str, lock: str) -> bool:
    """Tell whether a lock file installs a package. It also names those that the extras of others would bring."""
    return f'\nname = "{package}"' in lock or f'"{package}": {{' in lock
