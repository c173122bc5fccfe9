"""What runners share that name a test by its class, as those for Java, Kotlin and C# do."""

import re
from pathlib import PurePosixPath

from ralph.ecosystems.results import Case
from ralph.ecosystems.runners import junit
from ralph.ecosystems.runners.launch import Launch

JVM_SUFFIXES = (".java", ".kt", ".groovy", ".scala")
_CLASS = re.compile(r"(?:\w+\.)*([A-Z]\w*)(?:[$+`].*)?")
_CLASS_FAILURES = ("classMethod", "initializationError", "executionError")


def identify(attributes: junit.Attributes) -> Case:
    """Name a test in a JVM's report. A class that could not be set up is reported under a made-up name."""
    group, name = attributes.get("classname", ""), attributes.get("name", "")
    return Case(group or name, "" if name in (group, *_CLASS_FAILURES) else name)


def outer_class(case: Case) -> str:
    """The simple name of the top-level class that holds a test, or nothing if the test is not named by a class."""
    found = _CLASS.fullmatch(case.file)
    return found[1] if found else ""


def holds(path: str, case: Case, suffixes: tuple[str, ...]) -> bool:
    """Say whether a file is called after a test's class."""
    return path.endswith(suffixes) and PurePosixPath(path).stem == outer_class(case)


def selected(launch: Launch, suffixes: tuple[str, ...]) -> dict[str, list[str]]:
    """Map each selected class to its selected methods. It has none if all of them are to run."""
    whole = {PurePosixPath(path).stem for path in launch.only.files if path.endswith(suffixes)}
    methods: dict[str, list[str]] = {}
    for case in launch.only.cases:
        name = outer_class(case)
        if not name:  # a display name, by which no runner selects
            return {}
        if case.file.endswith(name) and re.fullmatch(r"(?:.* > )?\w+(?:\(\))?", case.name):
            methods.setdefault(name, []).append(case.function)
        else:
            whole.add(name)
    chosen: dict[str, list[str]] = methods | {name: [] for name in sorted(whole)}
    return chosen if all(re.fullmatch(r"\w+", name) for name in chosen) else {}
