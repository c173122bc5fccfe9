"""Files that an agent left unreadable, as a test of permissions or a container does."""

import contextlib
import os
import stat
from pathlib import Path

from ralph.system.repo.checkout import Checkout
from ralph.system.repo.foreign import parents


def allow_reading(checkout: Checkout) -> list[str]:
    """Make the changed files readable, which changes nothing for git. Returns the new ones that are another user's."""
    for path in checkout.modified():
        _allow(checkout.root, path)
    return [path for path in checkout.new_files() if not _allow(checkout.root, path)]


def _allow(root: Path, path: str) -> bool:
    for each in *parents(path), path:
        file = root / each
        with contextlib.suppress(OSError):
            mode = file.lstat().st_mode
            if stat.S_ISDIR(mode) and not os.access(file, os.R_OK | os.X_OK):
                file.chmod(mode | stat.S_IRWXU)
            elif stat.S_ISREG(mode) and not os.access(file, os.R_OK):
                file.chmod(mode | stat.S_IRUSR | stat.S_IWUSR)
    return os.access(root / path, os.R_OK, follow_symlinks=False)
