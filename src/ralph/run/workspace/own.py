"""Ralph's own files: the ones that it may commit without an attempt."""

from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from pathlib import Path

from ralph.gates import baseline
from ralph.system import files, state
from ralph.system.repo.checkout import Checkout
from ralph.system.repo.git import Git

_PATTERNS = (
    "ralph.toml",
    "claude.md",
    "agents.md",
    ".wralph/config.yaml",
    ".wralph/.gitignore",
    baseline.FILE.lower(),
    ".ralph/prompts/*.md",
    "plans/spec.md",
    "plans/tasks.json",
    "plans/progress.txt",
    "plans/tasks.[0-9]*.json",
    "plans/progress.[0-9]*.txt",
)


def remember(folder: Path, paths: Iterable[Path | str]) -> None:
    """Note the files that a command wrote. They are Ralph's own for as long as nobody edits them."""
    note = _note(state.checkout_folder(folder, Git.find(folder)))
    written = note.get() or {}
    for path in paths:
        file = (folder / path).resolve()
        if (data := files.read(file)) is not None:
            written[str(file)] = data
    note.put(written)


def test(checkout: Checkout) -> Callable[[str], bool]:
    """Make a function that tells whether a path in the checkout's trees is Ralph's own. All of a shadow is."""
    written = _note(checkout.state).get() or {}
    prefix = checkout.prefix

    def is_own(path: str) -> bool:
        file = checkout.root / path
        if str(file) in written and files.read(file) == written[str(file)]:
            return True
        name = path.removeprefix(prefix).lower()
        return path.startswith(prefix) and any(fnmatchcase(name, pattern) for pattern in _PATTERNS)

    return is_own if checkout.is_user_repo else lambda _: True


def _note(folder: Path) -> files.StateFile[dict[str, bytes]]:
    return files.StateFile(folder / "written", dict[str, bytes])
