"""The short form of `make mix`."""

import pytest

from support.mixing.machine import Machine


@pytest.mark.parametrize("seed", range(1, 7))
def test_random_git_actions_and_kills_break_no_promise(project, seed):
    machine = Machine(project, seed)
    machine.play()  # it asserts the promises after each start
    assert len(project.passed()) == len(machine.tasks)
