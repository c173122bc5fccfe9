"""The packages that JavaScript imports, and where they are installed and declared."""

import re
from pathlib import Path

_IMPORT = re.compile(r"""\b(?:from|import|require)\s*\(?\s*["']((?:@[\w.-]+/)?\w[\w.-]*)(?:/[^"'\n]*)?["']""")


def packages_in(source: str) -> set[str]:
    """Name the packages that a source file imports."""
    return set(_IMPORT.findall(source))


def is_installed(name: str, root: Path, importer: str) -> bool:
    """Tell whether Node would find a package from a file under `root`."""
    return any((root / above / "node_modules" / name).exists() for above in Path(importer).parents)


def declares(manifest: str, name: str) -> bool:
    """Tell whether the text of a manifest or a lock file has a package, as a dependency or as its own name."""
    name = re.escape(name)
    mention = rf"""["']{name}["']\s*:|node_modules/{name}"|[\s"'/]{name}@|"name"\s*:\s*"{name}\""""
    return bool(re.search(mention, manifest))
