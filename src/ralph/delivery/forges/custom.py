"""A tracker or CI service that a project implements itself, as a class in `.wralph/`."""

import inspect
import re
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import Protocol

from ralph.delivery.forges.adapters import Builds
from ralph.delivery.forges.model import CheckFailure, CiCheck, PullRequest
from ralph.delivery.forges.services import FACTS
from ralph.errors import RalphError
from ralph.text import one_line

_EXAMPLES = {
    "download": """
    def download(self, identifier):  # was download!
        return path_of_a_markdown_file""",
    "build_status": """
    def build_status(self, pr_number, owner, repo, token, commit):
        return "success"  # or "failed", "running"; Ralph does the waiting

    def build_failures(self, pr_number, owner, repo, token, commit):
        return "the log\"""",
}


class ObjectiveAdapter(Protocol):
    """The base of a class for `objective_repository.source: custom`."""

    def download(self, identifier: str) -> str | Path:
        """The path, absolute or in the project, of a Markdown file whose first line is the title."""


class CiAdapter(Protocol):
    """The base of a class for `ci.source: custom`. `token` is `ci_api_token`, and `commit` the one that was pushed."""

    def build_status(self, pr_number: int, owner: str, repo: str, token: str, commit: str) -> str | None:
        """Return `success`, `failed`, `canceled` or `on_hold`. Any other word means running, and None no build."""

    def build_failures(self, pr_number: int, owner: str, repo: str, token: str, commit: str) -> str:
        """The log of a failed build."""


def download(folder: Path, class_name: str, issue: str) -> Path:
    """Have a project's own tracker give the path of an issue's Markdown file."""
    tracker = _UserClass(folder, class_name, "download")
    path = tracker.call("download", issue)
    if not isinstance(path, str | Path):
        path = tracker.call("local_file_path", issue)
    return folder.parent / str(path)


class CustomBuilds(Builds):
    def __init__(self, folder: Path, class_name: str, repository: str, token: str) -> None:
        self._class = _UserClass(folder, class_name, "build_status", "build_failures")
        self._name = class_name
        owner, _, name = repository.rpartition("/")
        self._arguments = (owner, name, token)

    def checks(self, pull: PullRequest, commit: str) -> list[CiCheck]:
        status = self._class.call("build_status", pull.number, *self._arguments, commit=commit, verbose=False)
        if status is None:
            return []
        state = FACTS.custom_states.get(str(status).lower(), "running")
        return [CiCheck(self._name, state, commit, summary=str(status), details=str(pull.number))]

    def failure(self, check: CiCheck) -> CheckFailure:
        text = self._class.call("build_failures", int(check.details), *self._arguments, commit=check.id, verbose=False)
        return CheckFailure(str(text or ""))


class _UserClass:
    def __init__(self, folder: Path, name: str, *methods: str) -> None:
        stem = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()
        file = folder / f"{stem}.py"
        cure = f"Write it like this:\n\nclass {name}:{_EXAMPLES[methods[0]]}"
        if not file.is_file():
            cause = f"{file} does not exist."
            if file.with_suffix(".rb").exists():
                cause = f"{stem}.rb is Ruby, and Ralph's adapters are Python: {cause}"
            raise RalphError(cause, cure)
        module = ModuleType(f"wralph_{stem}")
        self._file = module.__file__ = str(file)
        sys.modules[module.__name__] = module
        try:
            # Compiled here, since the import system would leave a __pycache__ in the user's checkout.
            exec(compile(file.read_bytes(), file, "exec"), vars(module))
            self._instance = getattr(module, name)()
        except Exception as error:
            raise self._failed(f"Loading {name}", error) from error
        for method in methods:
            if not hasattr(self._instance, method):
                raise RalphError(f"{name} in {file} has no method {method}.", cure)

    def call(self, method: str, *arguments: object, **optional: object) -> object:
        """Call a method, with those of the optional arguments that the method asks for."""
        try:
            function = getattr(self._instance, method)
            wanted = inspect.signature(function).parameters
            takes_any = any(each.kind is each.VAR_KEYWORD for each in wanted.values())
            return function(*arguments, **{key: value for key, value in optional.items() if takes_any or key in wanted})
        except Exception as error:
            raise self._failed(method, error) from error

    def _failed(self, what: str, error: Exception) -> RalphError:
        where = self._file
        for frame in traceback.extract_tb(error.__traceback__):
            if frame.filename == self._file:
                where = f"{self._file}, line {frame.lineno}"
        return RalphError(f"{what} failed in {where}: {type(error).__name__}: {one_line(str(error))}.", "Correct it.")
