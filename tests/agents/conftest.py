import msgspec
import pytest

from ralph import agents
from ralph.agents.model import Request
from ralph.config import Config


@pytest.fixture
def ask(tmp_path):
    """Call an agent given by its table under `[agents]`. `ask.seen` holds what it was seen doing."""

    def ask(table, *, name="mine", settings=None, prompt="Do it.", timeout=600, idle_timeout=600, **request):
        config = msgspec.convert({"agents": {name: table}, **(settings or {})}, Config)
        request = Request(prompt, ask.folder, tmp_path / "logs/1.jsonl", timeout, idle_timeout, **request)
        return agents.call(name, config, request, ask.seen.append)

    ask.seen, ask.folder = [], tmp_path / "work"
    ask.folder.mkdir()
    return ask
