"""The packages of a project: the folders that have a manifest."""

import re
from collections.abc import Sequence

from ralph.commands.survey import Survey
from ralph.ecosystems import catalog
from ralph.ecosystems.toolchain import Toolchain
from ralph.system import artifacts

_DEEPEST = 4
_NO_PRODUCT = re.compile(
    r"(?i)(?:^|/)(?:[._].*|third.?party|externals?|extern|deps"
    r"|(?:.*[-_])?(?:examples?|samples?|demos?|fixtures?|templates?|playgrounds?|benchmarks?)|bench(?:es)?|fuzz"
    r"|tests?|testdata|spec|e2e|docs?|scripts)(?:/|$)"
)


def of_toolchain(project: Survey, toolchain: Toolchain) -> list[str]:
    """The folders of a toolchain's packages, outer ones first. Examples, fixtures and vendored code are none."""
    found: list[str] = []
    for folder in sorted(project.folders(rf"(?:.*/)?(?:{toolchain.manifests})")):
        names = folder.split("/")
        is_product = len(names) <= _DEEPEST and not (
            _NO_PRODUCT.search(folder) or any(map(artifacts.is_foreign, names))
        )
        if is_product and (toolchain.has_nested_packages or owner(folder, found) is None):
            found.append(folder)
    return found


def folders(project: Survey) -> list[str]:
    """The folders of all packages, outer ones first."""
    return sorted({folder for toolchain in catalog.toolchains() for folder in of_toolchain(project, toolchain)})


def owner(path: str, packages: Sequence[str]) -> str | None:
    """The innermost of the packages that a path lies in."""
    return max((folder for folder in packages if contains(folder, path)), key=len, default=None)


def contains(folder: str, path: str) -> bool:
    """Whether a path is a folder or lies in it. The project's own folder is the empty one."""
    return not folder or f"{path}/".startswith(f"{folder}/")
