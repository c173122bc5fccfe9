"""What runners share that name a test by its class, as those for Java, Kotlin and C# do."""

import re
from pathlib import PurePosixPath

from ralph.ecosystems.results import Case
from ralph.ecosystems.runners.launch import Launch
from ralph.ecosystems.runners.runner import Runner

_CLASS = re.compile(r"(?:\w+\.)*([A-Z]\w*)(?:[$+`].*)?")


class ClassRunner(Runner, frozen=True):
    def holds(self, path: str, case: Case) -> bool:
        """Say whether a file is called after a test's class."""
        return PurePosixPath(path).stem == _outer_class(case)

    def selected(self, launch: Launch) -> dict[str, list[str]]:
        """Map each selected class to its selected methods. It has none if all of them are to run."""
        whole = {PurePosixPath(path).stem for path in launch.only.files if path.endswith(self.suffixes)}
        methods: dict[str, list[str]] = {}
        for case in launch.only.cases:
            name = _outer_class(case)
            if case.file.endswith(name) and re.fullmatch(r"(?:.* > )?\w+(?:\(\))?", case.name):
                methods.setdefault(name, []).append(case.function)
            else:
                whole.add(name)
        methods |= {name: [] for name in sorted(whole)}
        # A test with a display name has no class, and no runner selects by that.
        return methods if all(re.fullmatch(r"\w+", name) for name in methods) else {}


def _outer_class(case: Case) -> str:
    """The simple name of the top-level class that holds a test, or nothing if the test is not named by a class."""
    found = _CLASS.fullmatch(case.file)
    return found[1] if found else ""
