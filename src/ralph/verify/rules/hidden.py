"""New source files that git ignores: the gates would see them, and the commit would lack them."""

import contextlib
import os
from collections.abc import Collection, Iterator
from pathlib import Path, PurePosixPath

from ralph.journal.events import Finding
from ralph.system import artifacts
from ralph.system.repo.checkout import Checkout
from ralph.system.repo.foreign import covering
from ralph.text import listing
from ralph.verify.rules import paths
from ralph.verify.rules.added import is_generated

_COMPILED_TO_JAVASCRIPT = (".ts", ".tsx", ".mts", ".cts", ".jsx", ".coffee")


def sources(checkout: Checkout, ignored_before: Collection[str], allowed: Collection[str] = ()) -> list[str]:
    """List the new source files that git ignores.

    `ignored_before` is `checkout.ignored()` from the start of the task; `allowed` is `[rules] allow_ignored`.
    """
    before = set(ignored_before)
    is_allowed = paths.matcher(checkout, allowed)
    found = [path for entry in checkout.ignored() for path in _sources(checkout.root, entry, before)]
    found = [path for path in found if not is_allowed(path) and path not in checkout.foreign]
    return sorted(_not_built(checkout, found)) if found else []


def finding(hidden: list[str]) -> Finding:
    cure = (
        "They would be missing from the commit. `git check-ignore -v FILE` names the rule: narrow it, or move the "
        "files. Delete them if they are scratch work. The user can list build output in `[rules] allow_ignored`."
    )
    return Finding("ignored", f"Git ignores new source files: {listing(hidden)}", cure)


def _sources(root: Path, entry: str, before: set[str]) -> Iterator[str]:
    """Find the source files at or below an ignored entry, in which a folder ends with a slash."""
    file = root / entry
    if before.intersection(covering(entry)) or file.name.startswith(".") or artifacts.find(root, entry):
        return
    with contextlib.suppress(OSError):
        if paths.is_source(entry) and file.is_file():
            above = artifacts.within(root, entry)
            with file.open(errors="replace") as stream:
                if not (above and above.kind in ("packages", "cache")) and not is_generated(stream.read(1000)):
                    yield entry
        elif entry.endswith("/") and not file.name.startswith("_") and not os.path.lexists(file / ".git"):
            for child in list(os.scandir(file)):
                yield from _sources(root, entry + child.name + "/" * child.is_dir(follow_symlinks=False), before)


def _not_built(checkout: Checkout, found: list[str]) -> Iterator[str]:
    """Leave out the files that a build made of tracked ones, as it makes lib/a.js of src/a.js, or of any a.ts."""
    tracked = checkout.tracked()
    stems = {PurePosixPath(path).stem for path in tracked if path.endswith(_COMPILED_TO_JAVASCRIPT)}
    mirrored = {path.partition("/")[2] for path in tracked if "/" in path}
    for path in found:
        if not (path.endswith("js") and (PurePosixPath(path).stem in stems or path.partition("/")[2] in mirrored)):
            yield path
