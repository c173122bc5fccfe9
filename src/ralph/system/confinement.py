"""Confinement for code that Ralph has made wrong: it may write only its own folder, and reach no network."""

import functools
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from ralph.system import process


def wrap(argv: Sequence[str], writable: Iterable[Path]) -> list[str]:
    """Give the command line that runs `argv` confined."""
    return [
        *("bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/run"),
        *("--unshare-pid", "--unshare-net", "--unshare-ipc", "--die-with-parent", "--cap-drop", "ALL"),
        *(word for path in writable for word in ("--bind", str(path), str(path))),
        "--",
        *argv,
    ]


@functools.cache
def is_proven() -> bool:
    """Tell whether a confined program on this machine can write inside its folder, and not outside it."""
    if not shutil.which("bwrap"):
        return False
    with tempfile.TemporaryDirectory(prefix="ralph-probe-") as name:
        outside = Path(name).resolve()
        inside = outside / "inside"
        inside.mkdir()
        argv = wrap(["sh", "-c", "touch mark ../mark"], [inside])
        process.run(process.Command(argv, inside, process.environment(), timeout=60))
        return (inside / "mark").exists() and not (outside / "mark").exists()
