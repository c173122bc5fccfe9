"""The ecosystems that Ralph knows. Each is a folder here, with an `ecosystem.toml`, and an entry in `NAMES`."""

import importlib
import re
import tomllib
from collections.abc import Callable, Iterable
from pathlib import Path
from types import ModuleType

import msgspec

from ralph.ecosystems.model import Ecosystem, Phrases

NAMES = ("python", "javascript", "go", "rust", "jvm", "ruby", "dotnet", "php", "cpp")
FOLDER = Path(__file__).parent


def _load(name: str, file: Path) -> Ecosystem:
    return msgspec.convert({"name": name, **tomllib.loads(file.read_text(encoding="utf-8"))}, Ecosystem)


# The last holds what belongs to no language, or to one without a folder.
ECOSYSTEMS = (
    *(_load(name, FOLDER / name / "ecosystem.toml") for name in NAMES),
    _load("common", FOLDER / "common.toml"),
)
PACKAGES = {each.name: each.packages for each in ECOSYSTEMS if each.packages}


def modules(part: str) -> list[ModuleType]:
    """Import one part of each ecosystem that has it: `modules("runners")` gives every `NAME/runners.py`."""
    having = [name for name in NAMES if (FOLDER / name / f"{part}.py").exists()]
    return [importlib.import_module(f"{__package__}.{name}.{part}") for name in having]


def any_phrase(meaning: Callable[[Phrases], Iterable[str]]) -> re.Pattern[str]:
    """Join every ecosystem's phrases of one meaning into one pattern."""
    return re.compile("|".join(phrase for each in ECOSYSTEMS for phrase in meaning(each.phrases)), re.MULTILINE)
