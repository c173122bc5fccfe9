"""What `ralph init` writes. The files end in `.in` so that no agent takes one for this project's own."""

from pathlib import Path
from string import Template


def render(file: str, /, **values: str) -> str:
    return Template(Path(__file__).with_name(f"{file.lower()}.in").read_text("utf-8")).substitute(values)
