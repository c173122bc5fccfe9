"""Each real runner names its results, goes on after a failure, and can be narrowed."""

import pytest

from support.runners import SUITES, check_contract, each_suite


@pytest.mark.parametrize("name", each_suite())
def test_runner(folder, name):
    check_contract(folder, SUITES[name])
