"""The adapter for ACP agents."""

import sys

from ralph.agents.acp.stream import AcpReader
from ralph.agents.adapter import Environment
from ralph.agents.described import Wrapper
from ralph.agents.model import Request


class Acp(Wrapper):
    """An agent that speaks ACP. `like` knows the settings and the logins of the same program's own interface."""

    notice = 3.0

    def launcher(self, request: Request) -> list[str]:
        model = "" if "{model}" in str(self.words) else request.model
        return [sys.executable, "-P", "-m", "ralph.agents.acp.client", model, "read" if request.read_only else "write"]

    def reader(self) -> AcpReader:
        return AcpReader(self.like.reader(), mixes_notices=self._known.mixes_notices)

    def billing(self, env: Environment, model: str) -> str:
        return self.like.billing(env, model)
