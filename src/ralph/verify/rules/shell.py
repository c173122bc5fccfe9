"""Shell commands that check a project, and whether a new one still does all that an old one did."""

import re
from collections.abc import Callable

_VERSION = re.compile(r"(?<=\w)(?:@|[=~>]=)(?:v?\d[\w.]*|[0-9a-f]{40}|latest|stable|main|master)\b")
_PATH = re.compile(r"[\w*.][\w*./-]*")
# Ways to start the same program
_LAUNCHER = re.compile(
    r"^(?:(?:uv|poetry|pdm|pipenv|pipx|rye|hatch) run(?: --(?:group|extra|python|with) \S+| --[\w=.-]+)*|uvx|bunx"
    r"|xvfb-run"
    r"|npx(?: --[\w-]+)*|(?:npm|pnpm|yarn|bundle) exec(?: --)?|(?:\S*/)?python[\d.]*(?: -[IBu])* -m|time) "
    r"|^(?:\./)?(?:\.?venv/bin|node_modules/\.bin|vendor/bin)/"
)
_SAME_PROGRAM: dict[str, str | Callable[[re.Match[str]], str]] = {
    r"^(?:npm|pnpm|yarn|bun(?= run))(?: run(?:-script)?)? ": "npm run ",
    r"^\./(mvn|gradle)w\b": r"\1",
    r"^python3\b": "python",
    r"^py\.test\b": "pytest",
    r"^ruff (?!check|format)": "ruff check ",
    r"^cargo \+\d\S+": "cargo +version",
    # With most other programs, these print the version and check nothing.
    r"^(?:pytest|unittest|tox|nox|mypy|go|cargo|golangci-lint) .*": lambda match: re.sub(r" -v+(?= |$)", "", match[0]),
    r"^((?:mvn|ctest) .*?)(?<= )-V+(?: |$)": r"\1",
    r"(?<=^cargo )(.*)--all(?!\S)": r"\1--workspace",
    r"^(?:ba)?sh (?:\./)?(?=\S+\.sh)|^\./(?=\S+\.sh)": "",
    r" (?:-- *)?$": "",
}
# Options that decide only how fast a check runs, and what it prints or writes
_NEUTRAL = re.compile(
    r" (?:-q+|-B|-ntp|-r[a-zA-Z]+(?<!-run)(?<!-race)|(?:-j|-n(?= ?(?:\d|auto))|--jobs|--parallel"
    r"|--numprocesses)(?:[ =]?(?:\d+|auto|\$\S+))?"
    r"|--(?:verbose|quiet|silent|no-progress|progress|batch-mode|no-transfer-progress|no-daemon|stacktrace|info|locked"
    r"|frozen|offline|output-on-failure|no-fail-fast|show-diff-on-failure|showlocals|runInBand|nologo|no-restore|ci"
    r"|no-colou?r|no-cache|cache|pretty|show-error-codes)"
    r"|--?(?:colou?rs?|verbosity)(?:=\w+| (?:always|never|auto|yes|no|normal|minimal|detailed))?"
    r"|--?(?:tb|durations|junit-?xml|log-junit|reporters?|logger|(?:output-|out-|message-)format|cov-report|maxWorkers"
    r"|coverprofile|covermode|coverage-(?:clover|xml|html)|timeout|console|count(?==[1-9]))[ =]\S+)(?= |$)"
)
# Options that ask for more: one may be added, but not dropped
_STRICTER = re.compile(
    r"--?(?:race|cover|coverage|cov(?:=\S+|-branch)?|strict[\w-]*|workspace|all(?:-features|-targets|-files)?"
    r"|shuffle=on"
    r"|Werror|doctest-modules|warnings-as-errors|max-warnings=0|cov-fail-under=\d+)"
)


def split(script: str) -> list[str]:
    """List the commands that must all succeed. `a; b` and `a || b` are one each, since `b` decides how they end."""
    parts = re.split(r"\n|&&", script.replace("\\\n", " "))
    plain = (" ".join(re.sub(r"[\"']|\s#.*", "", _VERSION.sub("", part)).split()) for part in parts)
    return [part.removeprefix("@") for part in plain if part]


def covers(new: str, old: str) -> bool:
    """Tell whether `new` runs the check `old`: perhaps started in another way, stricter, or on more paths."""
    if new == old:
        return True
    before, after = _essence(old), _essence(new)
    after = [word for word in after if word in before or not _STRICTER.fullmatch(word)]
    if len(before) < 2 or not _is_path(before[-1]):
        return after == before
    more = after[len(before) :]
    return after[: len(before)] == before and all(map(_PATH.fullmatch, more))


def _essence(command: str) -> list[str]:
    for _ in range(2):  # as in `uv run python -m pytest`
        command = _LAUNCHER.sub("", command)
    if not re.search(r"[|;]|\bgrep\b", command):
        command = _NEUTRAL.sub("", command)
    for pattern, replacement in _SAME_PROGRAM.items():
        command = re.sub(pattern, replacement, command)
    return [word.rstrip("/") or word for word in command.split()]


def _is_path(word: str) -> bool:
    return bool(_PATH.fullmatch(word) and re.search(r"[./]|^(?:src|lib|tests)$", word))
