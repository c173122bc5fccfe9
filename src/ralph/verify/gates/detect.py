"""The built-in gates for each language, and which of them a project has set up."""

import re
import shutil
from collections.abc import Collection, Iterator
from pathlib import Path

from msgspec import Struct

from ralph.verify.gates.gate import Gate
from ralph.verify.gates.survey import Survey

_PYTHON_SETTINGS = r"pyproject\.toml|setup\.cfg|tox\.ini|\.pre-commit-config\.yaml|[^/]*requirements[^/]*\.txt"
_PYTHON_TESTS = r"(?:.*/)?(?:test[^/]*|[^/]*_test)\.py"
_JS_SCRIPTS = {
    "types": ("typecheck", "type-check", "check-types", "types"),
    "lint": ("lint",),
    "format": ("format:check", "format-check", "fmt:check", "prettier:check"),
    "docs": ("docs:build",),
    "tests": ("test",),
}
FAMILIES = ("format", "lint", "clippy", "types", "docs", "security", "tests")  # cheapest first


class Offer(Struct, frozen=True):
    """How one language would run one built-in gate."""

    family: str
    command: str
    in_use: bool  # the project has set it up, so it is a gate even where none is named
    missing: str = ""  # the tool that must be installed first


def detect(folder: Path) -> list[Gate]:
    """The checks to write down for a project: those that can run, and its tests even while they cannot.

    A written list ends detection, so tests that it left out would never be run.
    """
    return [gate for gate in in_use(Survey.of_folder(folder)) if not gate.missing or gate.kind == "tests"]


def in_use(survey: Survey) -> list[Gate]:
    return [gate for gate, used in _gates(survey) if used]


def named(survey: Survey, families: Collection[str]) -> list[Gate]:
    """Built-in gates for each language of the project."""
    return [gate for gate, _ in _gates(survey) if any(stands_for(gate, family) for family in families)]


def stands_for(gate: Gate, family: str) -> bool:
    return gate.family == family or (gate.family, family) == ("clippy", "lint")


def _gates(survey: Survey) -> list[tuple[Gate, bool]]:
    """A gate has its family's name. The first language to offer it keeps that; the others add their own."""
    gates: dict[str, tuple[Gate, bool]] = {}
    for language, offered in ("python", _python), ("js", _javascript), ("go", _go), ("rust", _rust):
        for offer in offered(survey):
            name = f"{offer.family}-{language}" if offer.family in gates else offer.family
            gate = Gate(name=name, command=offer.command, family=offer.family, missing=offer.missing)
            gates[name] = gate, offer.in_use
    tested = any(used and gate.family == "tests" and not gate.missing for gate, used in gates.values())
    if not tested and survey.says("[Mm]akefile", r"^test\s*:"):
        missing = "" if shutil.which("make") else "make"
        gates["tests"] = Gate(name="tests", command="make test", family="tests", missing=missing), True
    return sorted(gates.values(), key=lambda pair: FAMILIES.index(pair[0].family))


def _python(survey: Survey) -> Iterator[Offer]:
    def offer(family: str, tool: str, arguments: str, in_use: bool) -> Offer:
        start = survey.python_tool(tool)
        return Offer(family, f"{start or tool} {arguments}".strip(), in_use, "" if start else tool)

    def uses(tool: str, files: str = "") -> bool:
        return bool(survey.find(files)) or survey.says(_PYTHON_SETTINGS, rf"^[^#\n]*\b{tool}\b(?!-)")

    tests, marked = survey.find(_PYTHON_TESTS), survey.find(r"pyproject\.toml|setup\.(py|cfg)|requirements\.txt")
    others = survey.find(r"package\.json|go\.mod|Cargo\.toml")
    if not (marked or tests or (survey.find(r".*\.py") and not others)):
        return
    ruff, flake8, black = uses("ruff", r"\.?ruff\.toml"), uses("flake8", r"\.flake8"), uses("black")
    if not ruff and (flake8 or (not survey.python_tool("ruff") and survey.python_tool("flake8"))):
        yield offer("lint", "flake8", "--extend-exclude=.venv,venv", flake8)
    else:
        yield offer("lint", "ruff", "check .", ruff)
    if black:
        yield offer("format", "black", "--check .", True)
    else:
        yield offer("format", "ruff", "format --check .", survey.says(_PYTHON_SETTINGS, r"ruff[.-]format\b"))
    mypy = uses("mypy", r"\.?mypy\.ini")
    if not mypy and uses("pyright", r"pyrightconfig\.json"):
        yield offer("types", "pyright", "", True)
    else:
        has_targets = survey.says(r"pyproject\.toml|setup\.cfg|\.?mypy\.ini", r"mypy\]\s*$[^\0]*?^files\s*=")
        yield offer("types", "mypy", "" if has_targets else ".", mypy)
    yield offer("security", "bandit", "-r . -q -ll -f custom -x ./.venv,./venv,./.git,./node_modules", False)
    if "mkdocs.yml" in survey.paths:
        yield offer("docs", "mkdocs", 'build --strict --site-dir "$RALPH_SCRATCH/site"', False)
    elif conf := survey.find(r"docs?/(source/)?conf\.py"):
        yield offer("docs", "sphinx-build", f'-q -W {Path(conf[0]).parent} "$RALPH_SCRATCH/site"', False)
    pytest = uses("pytest", r"pytest\.ini|(.*/)?conftest\.py")
    if not pytest and tests and all("unittest" in survey.text(path) for path in tests[:5]):
        folder = tests[0].partition("/")[0]
        loose = folder in ("test", "tests") and f"{folder}/__init__.py" not in survey.paths
        yield offer("tests", "unittest", f"discover -s {folder}" if loose else "", True)
    else:
        yield offer("tests", "pytest", "-q", pytest or bool(tests))


def _javascript(survey: Survey) -> Iterator[Offer]:
    def offer(family: str, tool: str, arguments: str) -> Offer:
        declared = survey.depends_on("typescript" if tool == "tsc" else tool)
        local = any(
            (folder / "node_modules/.bin" / tool).exists() for folder in (survey.folder, *survey.folder.parents)
        )
        command = f"{'npx --no-install ' if local else ''}{tool} {arguments}".strip()
        return Offer(family, command, declared and family != "format", "" if local or shutil.which(tool) else tool)

    if "package.json" not in survey.paths:
        return
    manager, scripts = survey.js_manager, survey.package("scripts")
    absent = "" if shutil.which(manager) else manager
    found = {"lint": offer("lint", "eslint", "."), "format": offer("format", "prettier", "--check .")}
    if "tsconfig.json" in survey.paths:
        found["types"] = offer("types", "tsc", "--noEmit")
    if runner := next(filter(survey.depends_on, ("jest", "vitest", "mocha")), None):
        found["tests"] = offer("tests", runner, "run" if runner == "vitest" else "")
    else:
        in_use = bool(survey.find(r"(.*[./_-])?test\.[cm]?js|test/.*\.[cm]?js"))
        found["tests"] = Offer("tests", "node --test", in_use, "" if shutil.which("node") else "node")
    for family, names in _JS_SCRIPTS.items():
        script = next((name for name in names if name in scripts), None)
        if script and not re.search(r"no test specified|--watch(All)?(\s|$)", str(scripts[script])):
            command = "npm test" if (manager, script) == ("npm", "test") else f"{manager} run {script}"
            found[family] = Offer(family, command, family != "docs", absent)
    yield from found.values()
    level = "--level" if manager == "yarn" else "--audit-level"
    yield Offer("security", f"{manager} audit {level}=moderate", False, absent)


def _go(survey: Survey) -> Iterator[Offer]:
    if "go.mod" not in survey.paths:
        return
    if survey.find(r"\.golangci\.\w+") and shutil.which("golangci-lint"):
        yield _offer("lint", "golangci-lint run", True)
    else:
        yield _offer("lint", "go vet ./...", True)
    yield _offer("format", "gofmt -l . | awk '{print \"Would reformat: \" $0} END {exit (NR > 0)}'", False)
    yield _offer("types", "go build -o /dev/null ./...", False)
    yield _offer("security", "govulncheck ./...", False)
    yield _offer("tests", "go test ./...", True)


def _rust(survey: Survey) -> Iterator[Offer]:
    if "Cargo.toml" not in survey.paths:
        return
    scope = " --workspace" if survey.says(r"Cargo\.toml", r"^\[workspace\]") else ""
    yield _offer("format", "cargo fmt --all --check", bool(survey.find(r"\.?rustfmt\.toml")), "cargo-fmt")
    yield _offer("clippy", f"cargo clippy{scope} --all-targets -- -D warnings", True, "cargo-clippy")
    yield _offer("types", f"cargo check{scope} --all-targets", False)
    yield _offer("docs", f"RUSTDOCFLAGS='-D warnings' cargo doc{scope} --no-deps", False, "cargo")
    yield _offer("security", "cargo audit", False, "cargo-audit")
    yield _offer("tests", f"cargo test{scope}", True)


def _offer(family: str, command: str, in_use: bool, tool: str = "") -> Offer:
    tool = tool or command.split()[0]
    return Offer(family, command, in_use, "" if shutil.which(tool) else tool)
