"""A pytest plug-in that overrules `-x` where Ralph cannot take it out of the command, as in a Makefile."""

from typing import Any


def pytest_configure(config: Any) -> None:
    config.option.maxfail = 0
