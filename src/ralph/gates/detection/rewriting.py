"""Turns a command from CI into one that runs in the user's checkout."""

import re
import shlex
import shutil
from collections.abc import Mapping, Sequence

from ralph.commands.survey import Survey
from ralph.ecosystems import catalog
from ralph.gates.detection import programs

# Options that split a run among machines, or that only serve the CI's reports and caches.
_CI_OPTIONS = re.compile(
    r" (?:--(?:shard|splits|partition|cov-report|coverage-(?:clover|html|xml)|junit-?xml|log-junit|collect|logger"
    r"|results-directory)[= :](?:\"[^\"]*\"|\S+)|-cover(?:profile|mode|pkg)[= ]\S+|--testrunner[= ]xmlrunner\S*"
    r"|--?(?:output-format|error-format|out-format|format|reporter|report|f)[= ](?:github\S*|checkstyle|gitlab)"
    r"|--(?:no-build|no-restore|coverage|coverage-text|scan|verbose|colors?=always|skip-pkg-install))(?!\S)"
)
_COVERAGE = re.compile(r" --cov(?:-[\w-]+)?(?:=\S+| (?!-|tests?\b)\S+)?(?!\S)")
_COVERAGE_RUN = re.compile(
    r"(?:python\S* -m )?coverage run"
    r"(?: --(?:source|include|omit|rcfile|data-file|context|concurrency) \S+| -(?!m )\S+)*(?= )"
)
_FLAG = re.compile(r"-[vqB]+|-race|--(?:workspace|all\S*|verbose|locked|check|no-\S+|quiet|lib|doc|release)?")
_CI_VARIABLE = re.compile(
    r"(?i)^(?:CI|PATH|HOME|TERM|LANG|LC_ALL|CC|CXX|OS|NODE|PYTHON|NODE_OPTIONS|PYTEST_ADDOPTS|GOFLAGS|RUSTFLAGS|HUSKY)$"
    r"|^(?:CI|GITHUB|GH|GIT|PIP|UV|POETRY|NPM|YARN|BUNDLE|COMPOSER|CARGO|RUSTUP|TURBO|NX|DOTNET|MAVEN|GRADLE|DOCKER|TOX)_"
    r"|_OUTPUT_FORMAT$"
    r"|COLOU?R|VERSION|CACHE|COVER|BACKTRACE|TELEMETRY|UNBUFFERED|REGISTRY|IMAGE|PROXY|MSRV|TOOLCHAIN|GO111MODULE|TOXENV"
)
_CMAKE_OPTION = re.compile(r"-D ?(\w+)=(?i:on|true|1)\b")
_SPECIAL_BUILD = re.compile(r"(?i)^CMAKE_|sani|[atm]san|valgrind|cover|fuzz|bench|cuda|werror|stack|static|shared|doc")


def local_command(here: Survey, words: Sequence[str], env: Mapping[str, str]) -> str:
    """The command with its variables, or nothing if it cannot be known what it runs."""
    program = programs.core(words)[:1]
    if not program or _is_unknown(program[0]) or _is_unknown(words[0]):
        return ""
    command = _CI_OPTIONS.sub("", " ".join(_known_words(words)))
    if "fail-under" not in command:
        command = _COVERAGE.sub("", command)
        command = _COVERAGE_RUN.sub("python", command)
    command = command.removesuffix(" --")
    for toolchain in catalog.toolchains():
        command = toolchain.localise(here, command)
    kept = {name: value for name, value in env.items() if value and _is_portable(name, value)}
    return "".join(f"{name}={shlex.quote(value)} " for name, value in kept.items()) + command


def missing_program(here: Survey, command: str) -> str:
    """The program that a command starts with, if it is not installed."""
    program = re.sub(r"""^(?:\w+=(?:'[^']*'|\S*) )*""", "", command).partition(" ")[0]
    if "/" in program:
        is_there = (here.folder / program).exists() or program.removeprefix("./") in here.paths
        return "" if is_there else program
    return "" if shutil.which(program) else program


def with_cmake_options(command: str, script: str) -> str:
    """Add the project's own switches from a CI script to a command that configures a CMake build.

    CI's build folders, compilers and sanitizers suit its machines, so its commands are not taken whole.
    """
    names = dict.fromkeys(_CMAKE_OPTION.findall(script))
    wanted = [name for name in names if not _SPECIAL_BUILD.search(name) and f"-D{name}=" not in command]
    return command.replace(" && ", "".join(f" -D{name}=ON" for name in wanted) + " && ", 1)


def _known_words(words: Sequence[str]) -> list[str]:
    """Without the arguments that only CI knows, and the options that they are the values of."""
    kept: list[str] = []
    for previous, word in zip(["", *words], words, strict=False):
        if not _is_unknown(word):
            kept.append(word)
        elif not word.startswith("-") and re.fullmatch(r"-[\w-]+", previous) and not _FLAG.fullmatch(previous):
            kept.pop()
    return kept


def _is_unknown(word: str) -> bool:
    return (not word.startswith("'") and bool(re.search(r"\$[\w({@*]|`", word))) or "${UNKNOWN}" in word


def _is_portable(name: str, value: str) -> bool:
    is_plain = name.isidentifier() and not re.search(r"[$`\n]|^[/~]", value)
    return is_plain and not _CI_VARIABLE.search(name)
