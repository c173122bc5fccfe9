"""New source files that git ignores: the gates would see them, and the commit would lack them."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path, PurePosixPath

from ralph.journal.events import Finding
from ralph.system import artifacts
from ralph.system.repo.checkout import Checkout
from ralph.text import listing
from ralph.verify.rules import paths
from ralph.verify.rules.added import is_generated

_COMPILED_TO_JAVASCRIPT = (".ts", ".tsx", ".mts", ".cts", ".jsx", ".coffee")


def sources(checkout: Checkout, ignored_before: Collection[str], allowed: Collection[str] = ()) -> list[str]:
    """List the new source files that git ignores.

    `ignored_before` is `checkout.ignored()` from the start of the task; `allowed` is `[rules] allow_ignored`.
    """
    before, is_allowed = set(ignored_before), paths.matcher(checkout, list(allowed))
    entries = [entry for entry in checkout.ignored() if not _within(entry, before)]
    found = {path for entry in entries for path in _sources(checkout.root, entry) if not _within(path, before)}
    found = {path for path in found if not is_allowed(path) and path not in checkout.foreign}
    return sorted(found - _built(checkout, found)) if found else []


def finding(hidden: list[str]) -> Finding:
    cure = (
        "They would be missing from the commit. `git check-ignore -v FILE` names the rule: narrow it, or move the "
        "files. Delete them if they are scratch work. The user can list build output in `[rules] allow_ignored`."
    )
    return Finding("ignored", f"Git ignores new source files: {listing(hidden)}", cure)


def _within(path: str, entries: set[str]) -> bool:
    return path in entries or any(f"{folder}/" in entries for folder in PurePosixPath(path).parents)


def _sources(root: Path, entry: str) -> Iterator[str]:
    file = root / entry
    if file.name.startswith(".") or artifacts.find(root, entry):
        return
    if not entry.endswith("/"):
        above = artifacts.within(root, entry)
        if paths.is_source(entry) and not (above and above.kind in ("packages", "cache")) and _is_written(file):
            yield entry
    elif not file.name.startswith("_") and os.access(file, os.R_OK | os.X_OK) and not os.path.lexists(file / ".git"):
        for child in file.iterdir():
            yield from _sources(root, entry + child.name + ("/" if child.is_dir() and not child.is_symlink() else ""))


def _is_written(file: Path) -> bool:
    if not file.is_file() or not os.access(file, os.R_OK):
        return False
    with file.open(errors="replace") as stream:
        return not is_generated(stream.read(1000))


def _built(checkout: Checkout, found: set[str]) -> set[str]:
    """Pick the files that a build made of tracked ones, as it makes lib/a.js of src/a.js, or of any a.ts."""
    tracked = [PurePosixPath(path) for path in checkout.tracked()]
    stems = {file.stem for file in tracked if file.suffix in _COMPILED_TO_JAVASCRIPT}
    mirrored = {file.parts[1:] for file in tracked if file.parts[1:]}
    scripts = (PurePosixPath(path) for path in found if path.endswith("js"))
    return {str(file) for file in scripts if file.stem in stems or file.parts[1:] in mirrored}
