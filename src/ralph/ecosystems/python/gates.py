"""Python: pytest, unittest and Django, the usual linters, and the environment that they are installed in."""

import fnmatch
import importlib.util
import posixpath
import re
import shlex
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from ralph.commands.survey import Survey, as_list
from ralph.ecosystems import catalog
from ralph.ecosystems.python import environments
from ralph.ecosystems.toolchain import Offer, Toolchain

_ALL_MANIFESTS = {entry.name: entry.manifests for each in catalog.ECOSYSTEMS for entry in each.toolchains}
_MANIFESTS = _ALL_MANIFESTS["python"]
_OTHER_MANIFESTS = "|".join(pattern for name, pattern in _ALL_MANIFESTS.items() if name != "python")
_SETTINGS = (
    r"pyproject\.toml|setup\.cfg|tox\.ini|Pipfile|\.pre-commit-config\.yaml"
    r"|[^/]*requirements[^/]*\.txt|requirements/[^/]*\.txt"
)
_TESTS = r"(?:.*/)?(?:test[^/]*|[^/]*_test)\.py"
_MANAGERS = {each.lock: each.program for each in catalog.PACKAGES["python"].managers}
_COMPILING_BACKEND = re.compile("maturin|mesonpy|scikit_build_core")
_ONLY_PYTEST_RUNS = r"^(?:(?:async )?def test|class Test\w*(?:\(\))?:|(?:import|from) pytest\b)"
_SCRIPTS = (".venv/bin", "venv/bin")
_TOOLS = "pytest|unittest|ruff|mypy|pyright|ty|flake8|pylint|black|isort|bandit|tox|nox|lint-imports|codespell"
_STARTER = r"(?:(?P<manager>uv|poetry|pdm|pipenv) run(?: --(?:(?:extra|group|python|with)[ =])?[\w.-]+)* )?"
_INVOCATION = re.compile(rf"{_STARTER}(?:(?:python[\d.]* -I?m )?(?P<tool>{_TOOLS})|python[\d.]*)(?= |$)")


class PythonToolchain(Toolchain, frozen=True):
    def offers(self, package: Survey) -> Iterator[Offer]:
        """List the checks of a package. Loose files need no manifest, unless they are in another kind of project."""
        is_loose = package.find(r".*\.py") and not package.find(rf"[^/]*/(?:{_MANIFESTS})|{_OTHER_MANIFESTS}")
        if not (package.find(_MANIFESTS) or _test_files(package) or is_loose):
            return
        yield _lint(package)
        if _uses(package, "black"):
            yield _offer(package, "format", "black --check .", in_use=True)
        else:
            is_asked_for = package.says(_SETTINGS, r"ruff[.-]format\b")
            yield _offer(package, "format", "ruff format --check .", in_use=is_asked_for)
        yield _types(package)
        yield _offer(package, "security", "bandit -r . -q -ll -f custom -x ./.venv,./venv,./.git,./node_modules")
        if package.find(r"mkdocs\.ya?ml"):
            yield _offer(package, "docs", 'mkdocs build --strict --site-dir "$RALPH_SCRATCH/site"')
        elif conf := package.find(r"docs?/(source/)?conf\.py"):
            yield _offer(package, "docs", f'sphinx-build -q -W {posixpath.dirname(conf[0])} "$RALPH_SCRATCH/site"')
        yield _tests(package)

    def preparations(self, package: Survey, tests: str) -> list[str]:
        """Compile the package's extension modules, or its tests would load those of an earlier tree."""
        if re.search(r"\b(?:tox|nox)\b", tests):  # they build the package for an environment of their own
            return []
        is_declared = package.says(r"setup\.py|pyproject\.toml", r"\b(?:ext[_-]modules|rust_extensions|cffi_modules)\b")
        backend = str(package.table("pyproject.toml", "build-system").get("build-backend"))
        python = start(package, "python") or "python3"
        name = package.table("pyproject.toml", "project").get("name")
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
        """Start a Python tool or script in the project's own environment."""
        found = _INVOCATION.match(command)
        if not found or " --with" in found[0]:
            return command
        tool, rest = found["tool"] or "python", command[found.end() :]
        if tool == "ruff" and rest.startswith(" check") and _ruff_fixes(package) and "--no-fix" not in rest:
            rest += " --no-fix"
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
            if lock in place.paths and shutil.which(manager) and (is_built_in or f'"{tool}"' in place.text(lock)):
                option = uv_option(survey, tool) if manager == "uv" else ""
                return " ".join(filter(None, [manager, "run", option, program]))
        for scripts in _SCRIPTS:
            if (place.folder / scripts / ("python" if is_built_in else tool)).exists():
                return f"{survey.path_to(place.folder / scripts)}/{program}"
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
    project = survey.table("pyproject.toml", "project")
    groups = survey.table("pyproject.toml", "dependency-groups")
    settings = survey.table("pyproject.toml", "tool", "uv")
    default_groups = settings.get("default-groups", ["dev"])
    if default_groups == "all":
        default_groups = list(groups)

    def holds(requirements: object, seen: tuple[str, ...] = ()) -> bool:
        for entry in as_list(requirements):
            if isinstance(entry, str) and re.match(rf"{re.escape(tool)}\b", entry, re.IGNORECASE):
                return True
            included = str(entry.get("include-group")) if isinstance(entry, dict) else ""
            if included and included not in seen and holds(groups.get(included), (*seen, included)):
                return True
        return False

    installed = [project.get("dependencies"), settings.get("dev-dependencies")]
    installed += [groups.get(str(name)) for name in as_list(default_groups)]
    if any(map(holds, installed)):
        return ""
    extras = survey.table("pyproject.toml", "project", "optional-dependencies")
    for option, lists in ("--group", groups), ("--extra", extras):
        for name, requirements in lists.items():
            if holds(requirements):
                return f"{option} {shlex.quote(name)}"
    return ""


def _offer(survey: Survey, family: str, command: str, *, in_use: bool = False) -> Offer:
    tool = command.split()[0]
    starter = start(survey, tool)
    return Offer(family, (starter or tool) + command.removeprefix(tool), in_use, "" if starter else tool)


def _uses(survey: Survey, tool: str, own_files: str = "") -> bool:
    return bool(survey.find(own_files)) or survey.says(_SETTINGS, rf"^[^#\n]*\b{tool}\b(?!-)")


def _ruff_fixes(survey: Survey) -> bool:
    return any(place.says(r"pyproject\.toml|\.?ruff\.toml", r"^fix\s*=\s*true") for place in survey.upwards())


def _lint(survey: Survey) -> Offer:
    ruff = _uses(survey, "ruff", r"\.?ruff\.toml")
    flake8 = _uses(survey, "flake8", r"\.flake8")
    if ruff or not (flake8 or (start(survey, "flake8") and not start(survey, "ruff"))):
        command = "ruff check . --no-fix" if _ruff_fixes(survey) else "ruff check ."
        return _offer(survey, "lint", command, in_use=ruff)
    # The option replaces the project's own setting, so it has to repeat that.
    settings = "\n".join(survey.text(name) for name in (".flake8", "setup.cfg", "tox.ini"))
    own = re.search(r"^extend[-_]exclude\s*=(.*(?:\n[ \t]+.*)*)", settings, re.MULTILINE)
    excluded = re.findall(r"[^\s,]+", re.sub(r"#.*", "", own[1])) if own else []
    patterns = ",".join(dict.fromkeys([*excluded, ".venv", "venv"]))
    return _offer(survey, "lint", f"flake8 --extend-exclude={shlex.quote(patterns)}", in_use=flake8)


def _types(survey: Survey) -> Offer:
    mypy = _uses(survey, "mypy", r"\.?mypy\.ini")
    if not mypy and _uses(survey, "pyright", r"pyrightconfig\.json"):
        return _offer(survey, "types", "pyright", in_use=True)
    has_targets = survey.says(r"pyproject\.toml|setup\.cfg|\.?mypy\.ini", r"mypy\]\s*$[^\0]*?^files\s*=")
    return _offer(survey, "types", "mypy" if has_targets else "mypy .", in_use=mypy)


def _tests(survey: Survey) -> Offer:
    tests = _test_files(survey)
    pytest = _uses(survey, "pytest", r"pytest\.ini|(.*/)?conftest\.py") or survey.says(_SETTINGS, "pytest-django")
    if not pytest and "manage.py" in survey.paths:
        return _offer(survey, "tests", "python manage.py test", in_use=True)
    if not pytest and _are_for_unittest([survey.text(path) for path in tests]):
        folder = tests[0].partition("/")[0]
        is_loose = folder in ("test", "tests") and f"{folder}/__init__.py" not in survey.paths
        offer = _offer(survey, "tests", f"unittest discover -s {folder}" if is_loose else "unittest", in_use=True)
        return replace(offer, covers_nested=False)
    only_packages_have_tests = not tests and bool(survey.find(_TESTS))
    offer = _offer(survey, "tests", "pytest -q", in_use=bool(tests) or (pytest and not only_packages_have_tests))
    return replace(offer, covers_nested=_collects_all_tests(survey))


def _collects_all_tests(survey: Survey) -> bool:
    """Tell whether pytest finds the tests of the packages below, which the setting `testpaths` can keep it from."""
    settings = "\n".join(map(survey.text, survey.find(r"pyproject\.toml|pytest\.(?:ini|toml)|setup\.cfg|tox\.ini")))
    found = re.search(r"(?m)^testpaths\s*=(.*(?:\n[ \t]+.*)*)", settings)
    globs = [f"{path.strip('./')}*" for path in re.findall(r"[\w.*/-]+", found[1])] if found else ["*"]
    return all(any(fnmatch.fnmatch(path, glob) for glob in globs) for path in survey.find(_TESTS))


def _are_for_unittest(sources: list[str]) -> bool:
    """Tell whether unittest would find every test. To import `unittest.mock` says nothing about that."""
    has_cases = any("TestCase" in text for text in sources)
    return has_cases and not any(re.search(_ONLY_PYTEST_RUNS, text, re.MULTILINE) for text in sources)


def _test_files(survey: Survey) -> list[str]:
    """The package's own tests: not those of the packages below it, nor the helper scripts of another language."""
    if survey.find(_OTHER_MANIFESTS) and not survey.find(_MANIFESTS):
        return survey.find(r"(?:tests?/)?(?:test_[^/]*|[^/]*_test)\.py")
    nested = [posixpath.dirname(path) for path in survey.find(r".+/(?:pyproject\.toml|setup\.py|manage\.py)")]
    if not survey.find(_MANIFESTS):
        nested += [posixpath.dirname(path) for path in survey.find(rf".+/(?:{_MANIFESTS})")]
    prefixes = tuple(f"{folder}/" for folder in nested if folder not in ("test", "tests"))
    return [path for path in survey.find(_TESTS) if not path.startswith(prefixes)]


TOOLCHAINS = {"python": PythonToolchain}
