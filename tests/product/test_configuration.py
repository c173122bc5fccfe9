"""The layers of settings, and what is said about a wrong one."""

import pytest

from ralph import config
from ralph.errors import RalphError

LADDER = '[[ladder]]\nmodel = "small"\n[[ladder]]\nmodel = "large"\neffort = "max"\n'


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "own"))

    def load(text, flags=None):
        (tmp_path / "ralph.toml").write_bytes(text.encode())
        return config.load(tmp_path, flags)

    return load


def test_each_layer_wins_over_the_ones_below_it(load, tmp_path, monkeypatch):
    (tmp_path / "own/ralph").mkdir(parents=True)
    (tmp_path / "own/ralph/ralph.toml").write_text("[loop]\njobs = 1\nahead = 1\nbatch = 1\nrace = 1\n")
    monkeypatch.setenv("RALPH_LOOP_BATCH", "3")
    monkeypatch.setenv("RALPH_LOOP_RACE", "3")
    loop = load("\ufeff[loop]\r\nahead = 2\r\nbatch = 2\r\nrace = 2\r\n", {"loop.race": 4}).loop
    assert (loop.jobs, loop.ahead, loop.batch, loop.race) == (1, 2, 3, 4)


def test_a_model_on_the_command_line_replaces_the_ladder(load):
    assert load(LADDER, {"agent.model": "mine"}).ladder is None


def test_an_effort_on_the_command_line_holds_on_every_rung(load):
    assert [rung.effort for rung in load(LADDER, {"agent.effort": "low"}).ladder] == ["low", "low"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[loop]\njbos = 2", "there is no setting `loop.jbos`. Did you mean `jobs`?"),
        ("[loop]\njobs =\xa02", "U+00A0 NO-BREAK SPACE"),
        ("max_cost = 2", "`max_cost` belongs under [budget]."),
        ("[roles.juge]", "`roles` cannot be `juge`. Did you mean `judge`?"),
        ('[roles.plan]\neffort = "hihg"', "`roles.plan.effort` cannot be `hihg`. Did you mean `high`?"),
        ('[[ladder]]\nmodle = "a"', "Did you mean `model`?"),
        ('[rules]\nforbidden = [{patern = "a"}]', "Did you mean `pattern`?"),
        ('[loop]\njobs = "two"', "`loop.jobs` is wrong: expected a whole number, got text."),
    ],
)
def test_a_wrong_setting_is_named_with_its_cure(load, text, said):
    with pytest.raises(RalphError) as error:
        load(text)
    assert said in str(error.value)
