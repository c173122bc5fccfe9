"""What the rules need to know of the files that did not change. Each question is asked only when it matters."""

import posixpath
import re
from collections.abc import Iterator
from functools import cached_property

from ralph import ecosystems, skills
from ralph.commands.survey import Survey
from ralph.config import FILE, Config
from ralph.ecosystems import Language
from ralph.gates import blocks
from ralph.system.repo.checkout import Checkout
from ralph.system.repo.diff import Edit
from ralph.verify.rules import paths
from ralph.verify.rules.selection import narrows, selects
from ralph.verify.rules.weakening import Weakening

_INTERPRETER = r"(?:\b(?:sh|bash|zsh|python[\d.]*|node|tsx)(?: -\w+)* |\./|(?:command|run)\W+|[&;\t] *)"


class Surroundings:
    def __init__(self, checkout: Checkout, base: str, tree: str, config: Config) -> None:
        self.old = Survey.of_tree(checkout.git, base, checkout.root)
        self.new = Survey.of_tree(checkout.git, tree, checkout.root)
        self._prefix = checkout.prefix
        self._own_files = checkout.relative(FILE), checkout.relative(blocks.FILE)
        self._has_linter = not {"lint", "types", "clippy"}.isdisjoint(config.quality.gates)

    def how_run(self, path: str) -> list[str]:
        """List the arguments of each run of a file by a check. One that merely examines the file does not count."""
        names = "|".join(map(re.escape, {path, path.removeprefix(self._prefix)}))
        return re.findall(rf"{_INTERPRETER}(?:{names})(?![\w./-])([^\n&;|\"']*)", self._definitions)

    def is_in_use(self, folder: str, tool: str) -> bool:
        """Tell whether a tool had something to check, and was run. If not, its settings belong to a new gate."""
        language = ecosystems.of_tool(tool)
        code = [path for path in self.old.paths if path.startswith(folder) and ecosystems.of(path) is language]
        if ecosystems.TOOLS[tool].runs_tests:
            return any(paths.is_test_module(path) or language.has_inline_tests for path in code)
        is_run = self._has_linter or tool in self._definitions or tool in map(paths.tool, self.old.paths)
        return bool(code) and is_run

    def left_out(self, folder: str, before: set[str], after: set[str], *languages: Language) -> str:
        """Name a test file below a folder, from there, that some patterns selected before and no longer do."""
        if not narrows(before, after):
            return ""
        found = (path for path in self.new.paths if path.startswith(folder) and paths.is_test_module(path))
        tests = (path.removeprefix(folder) for path in found if ecosystems.of(path) in languages)
        return min((test for test in tests if selects(before, test) and not selects(after, test)), default="")

    def impostors(self, edits: list[Edit]) -> Iterator[Weakening]:
        """Find the new files that would be run in place of a runner."""
        for _, new in edits:
            hidden = {re.sub(r"(?<![^/])(?:GNU)?makefile$", name, new.path) for name in ("makefile", "Makefile")}
            is_ahead = paths.is_impostor(new.path) or any(path in self.new.paths for path in hidden - {new.path})
            if is_ahead and new.path not in self.old.paths:
                yield Weakening(new.path, "this new file would be loaded in place of, or ahead of, a check's own")

    def reviewer_skills(self, edits: list[Edit]) -> Iterator[Weakening]:
        """Find changes to a reviewer's skill. One of the project's takes the place of the bundled one of its name."""
        for file in (file for edit in edits for file in edit if file.path.endswith(f"/{skills.FILE}")):
            folder = posixpath.dirname(file.path.removeprefix(self._prefix))
            names = {folder.removeprefix(f"{root}/") for root in skills.PROJECT_FOLDERS}
            if names != {folder}:
                names.update(re.findall(r"(?im)^name *: *[\"']?([\w.-]+)", file.text)[:1])
            listed = re.findall(rf"skill: *[\"']?([\w./-]+?)(?:/{skills.FILE})?(?![\w./-])", self._definitions)
            if names.intersection([*skills.REVIEWERS, *skills.REVIEWERS.values(), *listed]):
                yield Weakening(file.path, "these are the instructions of a reviewer")

    @cached_property
    def _definitions(self) -> str:
        """All the text that says which checks run."""
        found = (path for path in self.old.paths if paths.is_runner_config(path) or paths.is_pipeline(path))
        return "\n".join(map(self.old.text, [*self._own_files, *found]))
