"""The two places in which an agent can work."""

import pytest

BOTH_PLACES = pytest.mark.parametrize("place", [(), ("--in-place",)], ids=["private", "in place"])
