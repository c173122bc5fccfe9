"""The names and words that Ralph knows in plans, which `conventions.toml` lists."""

import re
import tomllib
from collections.abc import Iterable
from pathlib import Path
from string import Template

CONVENTIONS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
WORDS = CONVENTIONS["words"]


def compiled(pieces: Iterable[str]) -> re.Pattern[str]:
    return re.compile(Template("".join(pieces)).safe_substitute(CONVENTIONS["parts"]))


class _Phrases:
    """The table of phrases. Each is compiled when it is first used."""

    def __getattr__(self, name: str) -> re.Pattern[str]:
        vars(self)[name] = pattern = compiled(CONVENTIONS["phrases"][name])
        return pattern


SAYS = _Phrases()
