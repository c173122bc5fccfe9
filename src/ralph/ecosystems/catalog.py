"""The ecosystems that Ralph knows. Each is a folder here, with an `ecosystem.toml`, and an entry in `NAMES`."""

import functools
import importlib
import re
import tomllib
from pathlib import Path
from types import ModuleType

import msgspec

from ralph.ecosystems.model import Ecosystem, Phrases
from ralph.ecosystems.toolchain import Toolchain

NAMES = ("python", "javascript", "go", "rust", "jvm", "ruby", "dotnet", "php", "cpp", "elixir")
FOLDER = Path(__file__).parent


def _load(name: str, file: Path) -> Ecosystem:
    return msgspec.convert({"name": name, **tomllib.loads(file.read_text(encoding="utf-8"))}, Ecosystem)


# The last holds what belongs to no language, or to one without a folder.
ECOSYSTEMS = (
    *(_load(name, FOLDER / name / "ecosystem.toml") for name in NAMES),
    _load("common", FOLDER / "common.toml"),
)
PACKAGES = {each.name: each.packages for each in ECOSYSTEMS if each.packages}
MANIFESTS = {entry.name: entry.manifests for each in ECOSYSTEMS for entry in each.toolchains}  # patterns for names


def _phrase(meaning: str) -> re.Pattern[str]:
    return re.compile("|".join(phrase for each in ECOSYSTEMS for phrase in each.phrases.get(meaning, ())), re.MULTILINE)


PHRASES = Phrases(**{meaning: _phrase(meaning) for each in ECOSYSTEMS for meaning in each.phrases})


def modules(part: str) -> list[ModuleType]:
    """Import one part of each ecosystem that has it: `modules("runners")` gives every `NAME/runners.py`."""
    having = [name for name in NAMES if (FOLDER / name / f"{part}.py").exists()]
    return [importlib.import_module(f"{__package__}.{name}.{part}") for name in having]


@functools.cache
def toolchains() -> list[Toolchain]:
    """List every toolchain, each as the class that its ecosystem's `gates.py` names for it, if there is one."""
    classes = {name: kind for module in modules("gates") for name, kind in module.TOOLCHAINS.items()}
    entries = [entry for each in ECOSYSTEMS for entry in each.toolchains]
    return [classes.get(entry.name, Toolchain)(**msgspec.structs.asdict(entry)) for entry in entries]
