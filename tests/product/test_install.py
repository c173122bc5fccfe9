"""Ralph as people get it. The dependencies are borrowed from this environment, so nothing is downloaded."""

import ast
import re
import shutil
import sys
import sysconfig
import tomllib
import venv
from importlib.metadata import packages_distributions

import pytest

from support.manual import ROOT

PIP = "env/bin/python -m pip --disable-pip-version-check"
OFFLINE = "--quiet --no-index --no-deps --no-build-isolation"
FRESH = "--ignore-installed --no-compile"
WAYS = {
    "wheel": f"{PIP} wheel {OFFLINE} ./source && {PIP} install {OFFLINE} {FRESH} ralph_foreman-*.whl",
    "git URL": f'{PIP} install {OFFLINE} {FRESH} "git+file://$PWD/source"',
}


def files_in(package):
    return {path.relative_to(package) for path in package.rglob("*") if path.is_file() and path.suffix != ".pyc"}


@pytest.mark.parametrize("way", WAYS)
def test_an_installed_ralph_runs_the_demo(project, typed, way):
    shutil.copytree(ROOT / "src", project.dir / "source/src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in "pyproject.toml", "README.md", "LICENSE", ".gitignore":
        shutil.copy(ROOT / name, project.dir / "source")
    typed("cd source && git init -q && git add -A && git commit -qm Release")
    venv.create(project.dir / "env", symlinks=True)
    [packages] = project.dir.glob("env/lib/python*/site-packages")
    # A folder that a .pth file names is not searched for more of them, so the editable Ralph stays out of reach.
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    assert "No module named 'ralph'" in typed("env/bin/python -c 'import ralph' 2>&1 | tail -n 1")

    typed(WAYS[way])
    assert files_in(packages / "ralph") == files_in(project.dir / "source/src/ralph")
    shutil.rmtree(project.dir / "source")

    output = typed("env/bin/wralph --version && env/bin/ralph demo")
    assert output.count("Refused") == 2 and output.count("Done, proven") == 2


def test_every_imported_library_is_declared():
    """What the borrowed dependencies would hide."""

    def canonical(requirement):
        return re.match(r"[\w-]+", requirement)[0].lower().replace("_", "-")

    about = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [each for name, wanted in about["optional-dependencies"].items() if name != "dev" for each in wanted]
    declared = set(map(canonical, about["dependencies"] + extras))
    imported = set()
    probes = set(ROOT.glob("src/ralph/ecosystems/*/probes/*.py"))  # they run inside the project's test runner
    for source in set(ROOT.glob("src/ralph/**/*.py")) - probes:
        for node in ast.walk(ast.parse(source.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [node.module] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]
                imported |= {name.partition(".")[0] for name in names}
    providers = packages_distributions()
    libraries = imported - sys.stdlib_module_names - {"ralph"}
    assert {canonical(providers[name][0]) for name in libraries} - declared == set()
