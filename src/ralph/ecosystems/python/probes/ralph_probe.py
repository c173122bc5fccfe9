"""What the probes for pytest and unittest share: their side of the protocol in `probing.py`.

It runs in the project's Python, which may be older than Ralph's and cannot import it.
"""

from __future__ import annotations

from pathlib import Path


class Probe:
    """What Ralph asks of one runner."""

    def __init__(self, folder: str, runner: str) -> None:
        self.stem = Path(folder, runner)
        self.root = self._read(".root").pop()
        self.accepted = self._read(".accepted")
        self.files = self._read(".files")
        self.tests = self._read(".tests")
        self.is_narrowed = bool(self.files or self.tests)

    def _read(self, suffix: str) -> set[str]:
        path = self.stem.with_suffix(suffix)
        return set(path.read_text(encoding="utf-8").split("\n")[:-1]) if path.exists() else set()

    def selects(self, name: str) -> bool:
        """Tell whether a test is asked for, by its name or with its whole file."""
        file = name.partition("::")[0]
        return name in self.tests or any(f"/{path}".endswith(f"/{file}") for path in self.files)

    def excuse(self, name: str) -> bool:
        """Tell whether a failure is accepted, and if so let Ralph know that it was seen."""
        if name in self.accepted:
            with self.stem.with_suffix(".excused").open("a", encoding="utf-8") as stream:
                print(name, file=stream)
        return name in self.accepted
