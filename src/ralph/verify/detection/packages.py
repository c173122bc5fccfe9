"""The packages of a project: the folders that have a manifest."""

import posixpath
import re

from ralph.verify.gates.survey import Survey
from ralph.verify.languages.toolchains.model import Toolchain

_DEEPEST = 4
_NO_PRODUCT = re.compile(
    r"(?i)(?:^|/)(?:[._].*|node_modules|vendor|third.?party|externals?|extern|deps|build|dist|target|venv"
    r"|(?:.*[-_])?(?:examples?|samples?|demos?|fixtures?|templates?|playgrounds?|benchmarks?)|bench(?:es)?|fuzz"
    r"|tests?|testdata|spec|e2e|docs?|scripts)(?:/|$)"
)


def of_toolchain(project: Survey, toolchain: Toolchain) -> list[str]:
    """The folders of a toolchain's packages, outer ones first. Examples, fixtures and vendored code are none."""
    folders = {posixpath.dirname(path) for path in project.find(rf"(?:.*/)?(?:{toolchain.manifests})")}
    found: list[str] = []
    for folder in sorted(folders):
        if folder.count("/") >= _DEEPEST or _NO_PRODUCT.search(folder):
            continue
        if toolchain.has_nested_packages or not any(contains(outer, folder) for outer in found):
            found.append(folder)
    return found


def contains(folder: str, path: str) -> bool:
    """Whether a path is a folder or lies in it. The project's own folder is the empty one."""
    return not folder or path == folder or path.startswith(f"{folder}/")
